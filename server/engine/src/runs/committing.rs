//! `commit`: puts a result on a new branch of the user's own. The checkout, the index and `HEAD` stay as they are.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::selection::Part;
use super::{Loop, Selection};
use crate::apply::Unverified;
use crate::contract::recorded_spec;
use crate::git;
use crate::record::{Event, History, Liveness, Log};
use crate::text;

const MAX_SUBJECT_BYTES: usize = 72;
const MAX_LISTED_STEPS: usize = 20;

pub struct Committed {
    pub branch: String,
    pub commits: usize,
    /// Files that git does not track in the checkout, and whose changes the commits therefore lack.
    pub left_out: Vec<String>,
    pub unverified: Option<Unverified>,
}

impl Loop {
    /// One commit for each item, on the user's `HEAD`.
    pub fn commit(&self, selection: &Selection, branch: Option<&str>) -> Result<Committed> {
        let (_lock, mut journal) = self.lock_run()?;
        let log = journal.log();
        let snapshot = &log.history.start.snapshot.id;
        let base = self
            .repo
            .resolve("HEAD")?
            .context("the repository has no commit yet: make the first one, or use `apply`")?;
        let branch = self.new_branch(branch, log)?;
        selection.ensure_no_conflicts(&log.history)?;
        let parts = self.parts(log, selection)?;
        let mut committed = Committed {
            branch,
            commits: 0,
            left_out: Vec::new(),
            unverified: self.lack_of_verification(log, &parts, selection)?,
        };
        let mut tip = base.clone();
        for (files, story) in self.steps(log, &parts, selection)? {
            let mut changes = self.repo.changes(snapshot, &files)?;
            changes.retain(|change| {
                selection.includes(change) && !log.history.gates.returned.values().any(|path| change.path == *path)
            });
            let moved = self.repo.transplant(&changes, snapshot, &base)?;
            ensure!(
                moved.entangled.is_empty(),
                "nothing was committed, as the change conflicts with your later commits or your uncommitted work in {}. \
                 Commit your own work, and use `loopspec update`",
                text::some_of(&moved.entangled)
            );
            committed.left_out = moved.left_out;
            let changed: Vec<_> = self.repo.changes(&tip, &moved.tree)?.iter().map(git::Change::name).collect();
            if !changed.is_empty() {
                tip = self.repo.commit_as_user(&moved.tree, &tip, &message(&story.history, &changed))?;
                committed.commits += 1;
            }
        }
        ensure!(committed.commits > 0, "nothing was committed, as the result changes no file of your `HEAD`");
        journal.create_users_branch(&committed.branch, &tip, &base)?;
        let head = if selection.is_whole() { log.history.head.id.clone() } else { String::new() };
        journal.note(Event::Committed { branch: committed.branch.clone(), head })?;
        journal.write_status(self.wording, Liveness::Idle)?;
        Ok(committed)
    }

    /// The files after each commit, and the run that it tells of.
    fn steps(&self, whole: &Log, parts: &[Part], selection: &Selection) -> Result<Vec<(String, Log)>> {
        let snapshot = &whole.history.start.snapshot;
        let mut steps = Vec::new();
        if parts.iter().any(Part::is_separate) {
            let mut so_far = BTreeMap::new();
            for (item, part) in parts.iter().filter_map(|part| Some((part.holder.item.as_ref()?, part))) {
                so_far.insert(item.number, &*part.commit);
                steps.push((self.combine(&snapshot.id, &so_far)?, whole.of_item(item)?));
            }
            return Ok(steps);
        }
        let Some(last) = parts.first() else { return Ok(steps) };
        let mut stacked = Vec::new();
        Log::replay(&whole.dir, &mut |line| {
            if let Event::Item { item, head: Some(head), .. } = &line.event {
                stacked.push((item.clone(), head.id.clone()));
            }
        })?;
        let top = stacked.iter().rposition(|(item, _)| selection.item.is_none_or(|number| number == item.number));
        let is_whole_stack = last.holder.item.is_none();
        for (item, head) in &stacked[..top.unwrap_or(stacked.len())] {
            let own = whole.of_item(item)?;
            let carried = self.repo.carry(&own.history.start.origin().id, head, &snapshot.id)?;
            if carried.conflicts.is_empty() {
                steps.push((self.repo.with_files(snapshot, &carried.files)?.id, own));
            }
        }
        let story = match top.filter(|_| is_whole_stack) {
            Some(top) => whole.of_item(&stacked[top].0)?,
            None => Log::read(&last.holder.log.dir)?,
        };
        steps.push((last.commit.clone(), story));
        Ok(steps)
    }

    fn new_branch(&self, wanted: Option<&str>, log: &Log) -> Result<String> {
        let is_free = |name: &str| anyhow::Ok(self.repo.refs(&[&format!("refs/heads/{name}")])?.is_empty());
        if let Some(name) = wanted {
            let is_valid = git::run(self.repo.git().args(["check-ref-format", &format!("refs/heads/{name}")])).is_ok();
            ensure!(
                is_valid && !name.starts_with('-') && name != "HEAD",
                "`{}` cannot be the name of a branch",
                text::one_line(name, 100)
            );
            ensure!(is_free(name)?, "the branch `{name}` is already there: name another with `--branch`");
            return Ok(name.to_owned());
        }
        let name = text::slug(&log.history.start.name);
        let mut number = 1;
        while !is_free(&format!("{name}-{number}"))? {
            number += 1;
        }
        Ok(format!("{name}-{number}"))
    }
}

/// The task, then what the agent said of each step that was kept, then the files.
fn message(history: &History, changed: &[String]) -> String {
    let spec = recorded_spec(history);
    let goal = spec.goal.objective.text().unwrap_or_default().trim();
    let task = history.start.queue.as_ref().map_or(goal, |item| &item.title);
    let subject = text::one_line(task.lines().next().unwrap_or_default().trim_end_matches('.'), MAX_SUBJECT_BYTES);
    let kept = history.attempts.iter().filter(|attempt| attempt.rollback.is_none() && attempt.changed_files > 0);
    let mut steps: Vec<_> = kept.filter_map(|attempt| Some(format!("- {}", attempt.summary.as_ref()?))).collect();
    steps.dedup();
    let whole_task = if task.trim_end_matches('.') == subject { "" } else { task };
    let steps = steps[steps.len().saturating_sub(MAX_LISTED_STEPS)..].join("\n");
    let files = format!("Changes {}.", text::first_of(changed, MAX_LISTED_STEPS));
    let paragraphs = [&*subject, whole_task, &steps, &files];
    paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n")
}
