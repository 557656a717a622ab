//! Gets a queue's items from its file, its command or its planner, and merges them with those that are known.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::list::{self, Entry};
use super::listed;
use crate::record::{AgentEnding, Event, Item, Reason};
use crate::run::call::{Errand, REPORT};
use crate::run::control::Listener;
use crate::run::{Halt, Runner, Site, outside};
use crate::workspace::untrusted;
use crate::{os, prompt, text};
use anyhow::Result;
use loopspec_sandbox::Job;
use loopspec_spec::format::Agent;

/// The planner's items, in the run's folder.
pub const PLAN: &str = "plan.json";

#[derive(Default)]
struct Stdout(Vec<u8>);

impl Listener for Stdout {
    fn stdout(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }

    fn should_end(&mut self) -> bool {
        self.0.len() > list::MAX_BYTES
    }
}

fn blocked(reason: Reason, detail: String) -> anyhow::Error {
    Halt::blocked(reason.because(detail)).into()
}

impl Runner<'_> {
    /// Items that were started stay, with their numbers. One that was not, and has left the list, is dropped.
    pub(super) fn list_items(&mut self) -> Result<()> {
        let (mut listed, queue) = (self.read_list()?, &self.contract.spec.queue);
        if !self.is_rehearsal {
            listed::remember(&self.log, &self.contract.spec, &listed)?;
        }
        let finished = listed::finished_tasks(&self.log);
        listed.retain(|(key, entry)| {
            !finished.contains(key) && !finished.contains(&listed::fingerprint(&self.contract.spec, key, entry))
        });
        let (history, most, mut past_the_cap) =
            (&self.log.history, queue.max_items.map_or(0, |most| most.0) as usize, 0);
        if let (number, count @ 2..) = self.contract.shard {
            past_the_cap = listed.split_off(most.min(listed.len())).len();
            // A command may give each machine a slightly different list, and an item must still go to only one.
            let lot = |place: u64, key: &str| {
                if queue.file.is_some() { place } else { u64::from_str_radix(key, 16).unwrap_or_default() }
            };
            listed = listed
                .into_iter()
                .zip(0..)
                .filter(|((key, _), place)| lot(*place, key) % count + 1 == number)
                .map(|(entry, _)| entry)
                .collect();
        }
        if queue.file.is_some() {
            self.take_in_rewordings(&mut listed)?;
        }
        let keys: HashSet<_> = listed.iter().map(|(key, _)| key).collect();
        let mut items: Vec<_> =
            history.items.values().filter(|item| item.branch.is_some() || keys.contains(&item.key)).cloned().collect();
        let known: HashSet<_> = items.iter().map(|item| item.key.clone()).collect();
        let room = most.saturating_sub(items.len());
        let new: Vec<_> = listed.iter().filter(|(key, _)| !known.contains(key)).collect();
        let first = history.items.keys().next_back().map_or(1, |last| last + 1);
        for (number, (key, Entry { id, title, body, .. })) in (first..).zip(new.iter().take(room)) {
            let clean = |text| self.control.secrets.clean(text);
            let dir = self.log.item_dir(key);
            std::fs::create_dir_all(&dir)?;
            std::fs::write(dir.join(super::ITEM_FILE), clean(body))?;
            items.push(Item { number, key: key.clone(), id: clean(id), title: clean(title), ..Item::default() });
        }
        let mut beyond = past_the_cap + new.len().saturating_sub(room);
        while items.len() > most && items.pop_if(|item| item.branch.is_none()).is_some() {
            beyond += 1;
        }
        if history.queue_spend.is_none() || beyond != history.beyond || !items.iter().eq(history.items.values()) {
            self.record(Event::Queued { items, beyond })?;
        }
        Ok(())
    }

    pub fn lists_tasks_unknown_to(mut self, log: &crate::record::Log) -> Result<bool> {
        let entries = self.read_list()?;
        Ok(listed::has_unknown_task(log, &self.contract.spec, &entries))
    }

    /// Where `queue.run` runs. To find new tasks for a finished queue, it must see the checkout as it is now.
    fn folder_for_listing(&self) -> Result<std::path::PathBuf> {
        if !self.relists {
            return self.origin();
        }
        let root = self.workspace_dir.join("listing");
        let (checkout, _) = self.repo.snapshot(&self.repo.list_working_tree()?)?;
        let hidden = loopspec_spec::Globs::new(&self.contract.dir, self.contract.spec.hidden());
        self.repo.check_out_snapshot(&root, &checkout.id, &hidden)?;
        Ok(root)
    }

    /// A reworded task that is still open gets its new text. One that is done becomes a new item.
    fn take_in_rewordings(&self, entries: &mut [(String, Entry)]) -> Result<()> {
        let known: HashMap<_, _> = self.log.history.items.values().map(|item| (&item.key, item)).collect();
        for (key, entry) in entries {
            let Some(item) = known.get(key) else { continue };
            let body = self.control.secrets.clean(&entry.body);
            if listed::wording(&std::fs::read_to_string(self.item_file(item))?) == listed::wording(&body) {
                continue;
            }
            if item.is_done() || item.is_at_gate {
                *key = listed::fingerprint(&self.contract.spec, key, entry);
            } else {
                std::fs::write(self.item_file(item), body)?;
            }
        }
        Ok(())
    }

    fn read_list(&mut self) -> Result<Vec<(String, Entry)>> {
        let queue = &self.contract.spec.queue;
        self.control.enter("listing the items");
        let (list, name) = match (queue.file.text(), queue.run.text(), &*queue.planner) {
            (Some(file), ..) => {
                let text = listed::read_file(&self.repo.root, &self.contract.spec, file);
                (text.map_err(|error| blocked(Reason::SetupFailed, format!("{error:#}.")))?, file)
            }
            (_, Some(command), _) => {
                let (job, mut stdout) = (
                    Job { parts_streams: true, ..self.outside(&self.folder_for_listing()?, command)? },
                    Stdout::default(),
                );
                let finished = self.control.run_heard(&job, outside::TIMEOUT, &self.workspace_dir, &mut stdout)?;
                self.require_success("`queue.run`", &finished)?;
                (String::from_utf8_lossy(&stdout.0).into_owned(), "")
            }
            (.., planner) => (planner.iter().map(|planner| self.plan(planner)).collect::<Result<_>>()?, PLAN),
        };
        let unreadable =
            |error| format!("The queue's list cannot be read: {}", text::one_line(&format!("{error:#}"), 300));
        list::parse(&list, &name.to_lowercase()).map_err(|error| blocked(Reason::SetupFailed, unreadable(error)))
    }

    /// The planner is asked once in a run.
    fn plan(&mut self, planner: &Agent) -> Result<String> {
        let stored = self.log.dir.join(PLAN);
        if let Ok(plan) = std::fs::read_to_string(&stored) {
            return Ok(plan);
        }
        if let Some(ending) = self.terms().shared_cap(self.log.history.used()) {
            return Err(Halt::blocked(ending).into());
        }
        self.require_presets()?;
        let (site, _) = Site::open(self)?;
        let prompt = prompt::for_planner(self.contract, self.read_data(&site)?, &self.control.secrets);
        let files = site.workspace.check_out_for_judge(&self.log.history.head.id)?;
        let timeout = self.contract.spec.backstop.iteration_timeout.0;
        let errand =
            Errand { agent: planner, number: 0, label: "planner", prompt: &prompt, timeout, judged: Some(&files) };
        let answer = self.call(&site, &errand)?;
        if answer.is_unmetered {
            return Err(blocked(
                Reason::Unmetered,
                "A spend cap is set, and the planner reported no usage.".to_owned(),
            ));
        }
        let report = untrusted::read_beneath(&answer.exchange, Path::new(REPORT), list::MAX_BYTES).unwrap_or_default();
        let report: serde_json::Value = serde_json::from_slice(&report).unwrap_or_default();
        if answer.ending != AgentEnding::Finished || report["items"].as_array().is_none_or(Vec::is_empty) {
            let detail = format!("The planner wrote no `items` to its report.\n{}", answer.ending.output());
            return Err(blocked(Reason::AgentError, detail));
        }
        let plan = self.control.secrets.clean(&report["items"].to_string());
        os::write_whole(&stored, &plan)?;
        Ok(plan)
    }
}
