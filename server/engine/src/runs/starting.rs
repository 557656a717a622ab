//! Chooses between going on with the latest run and starting a new one, and starts it.

use std::fs;

use anyhow::{Context, Result, bail, ensure};

use super::Loop;
use crate::contract::Contract;
use crate::freshness::Success;
use crate::git::{Commit, Listing, Mode, Repo, Untracked};
use crate::journal::Journal;
use crate::machine::workspaces_dir;
use crate::paths::as_path;
use crate::record::{Event, Lock, Log, Outcome, Question, Reason, Start};
use crate::status::{Outdated, RunStatus};
use crate::steering::Inbox;
use crate::task_list::{PLAN, seen};
use crate::workspace::Workspace;
use crate::{os, text, untrusted};

const MOST_UNAPPLIED_RUNS: usize = 3;

pub(super) struct Chosen {
    pub number: u64,
    pub journal: Journal,
    /// The working tree, if the run has only just taken its snapshot of it.
    pub listing: Option<Listing>,
    /// It is a finished queue, whose list may have new tasks.
    pub looks_for_new_tasks: bool,
}

impl Loop {
    pub(super) fn choose_run(&self, contract: &Contract, is_fresh: bool, lock: &Lock) -> Result<Chosen> {
        let next_number = self.latest_number().unwrap_or(0) + 1;
        let latest = if is_fresh { None } else { self.current()? };
        let Some((number, log)) = latest else { return self.begin(contract, next_number) };
        if has_spent_nothing(&log) && lock.inherited.as_ref().is_none_or(|last| last.spend.tokens == 0) {
            return self.begin_again(contract, number, log);
        }
        let resume = |log, looks_for_new_tasks| {
            Ok(Chosen { number, journal: self.journal(log), listing: None, looks_for_new_tasks })
        };
        // A note that had to wait for a raised cap is about this run's result.
        let has_notes = !Inbox::of(&self.dir).notes().is_empty();
        let Some(success) = Success::of(&log).filter(|_| !has_notes) else { return resume(log, false) };
        match self.change_since(&success, contract)? {
            None => resume(log, false),
            Some(Outdated::TaskList) if !RunStatus::of(&log).has_unapplied_changes() => {
                let chosen = self.begin(contract, next_number)?;
                seen::carry_over_finished_tasks(&log, chosen.journal.log())?;
                Ok(chosen)
            }
            // New items may need the work of the finished ones, which only this run has.
            Some(Outdated::TaskList) if !success.has_checkout_changed(&self.repo)? => resume(log, true),
            Some(_) => self.begin(contract, next_number),
        }
    }

    /// The run as it is, whatever has changed since.
    pub(super) fn resume(&self) -> Result<Chosen> {
        let (number, log) = self.current()?.context(Self::NEVER_RUN)?;
        Ok(Chosen { number, journal: self.journal(log), listing: None, looks_for_new_tasks: false })
    }

    fn change_since(&self, success: &Success, contract: &Contract) -> Result<Option<Outdated>> {
        if !success.work_digests().contains(&contract.work.spec) {
            return Ok(Some(Outdated::Spec));
        }
        // Only running its command tells whether such a list has changed.
        let has_listing_command = contract.spec.queue.run.is_some();
        Ok(success.outdated_by_files(&self.repo)?.or(has_listing_command.then_some(Outdated::TaskList)))
    }

    /// Starts from the working tree once more, where the user has mended what blocked the run. An approval stands.
    fn begin_again(&self, contract: &Contract, number: u64, log: Log) -> Result<Chosen> {
        let finished_tasks = seen::finished_tasks(&log);
        let approved = log.history.gates.approved_start.clone();
        self.journal(log).delete_unused_branches()?;
        let mut chosen = self.begin(contract, number)?;
        seen::set_finished_tasks(chosen.journal.log(), finished_tasks)?;
        if let Some(contract) = approved {
            chosen.journal.note(Event::Approved { question: Question::Start, contract, again: false })?;
        }
        Ok(chosen)
    }

    fn begin(&self, contract: &Contract, number: u64) -> Result<Chosen> {
        let mut unapplied_runs = Vec::new();
        // `--fresh` is the way out of a damaged log, so that is no error here.
        if let Ok(Some((previous, log))) = self.current() {
            unapplied_runs = unapplied_runs_after(&RunStatus::of(&log));
            self.remove_workspace(previous, log)?;
        }
        // The worktrees of one repository share their branches, and two must not take the same number.
        let numbering = fs::File::create(self.repo.common_dir().join("loopspec.lock"))?;
        numbering.lock()?;
        let name = self.name(contract);
        let branch = self.free_branch(&text::slug(&name))?;
        create_workspaces_dir()?;
        Workspace::remove(&self.workspace_dir(number))?;
        let (snapshot, listing, untracked) = take_snapshot(&self.repo, contract)?;

        let dir = self.run_dir(number);
        untrusted::remove(&dir)?;
        fs::create_dir_all(&dir)?;
        untracked.write(&dir)?;
        let mut journal = self.journal(Log::read(&dir)?);
        journal.note(Event::Started(Start {
            name,
            spec: self.spec.clone(),
            branch,
            snapshot,
            queue: None,
            unapplied_runs,
        }))?;
        journal.create_branch()?;
        Ok(Chosen { number, journal, listing: Some(listing), looks_for_new_tasks: false })
    }

    /// A gated push from another clone may have taken a number too.
    fn free_branch(&self, slug: &str) -> Result<String> {
        let prefix = format!("loop/{slug}");
        let taken = self.repo.refs(&[
            "refs/heads/loop",
            &format!("refs/loopspec/{slug}"),
            &format!("refs/remotes/*/{prefix}/*"),
        ])?;
        let mut branches = taken.iter().filter_map(|name| name.strip_prefix("refs/heads/"));
        if let Some(blocker) = branches.find(|branch| *branch == "loop" || *branch == prefix) {
            bail!("results go on branches under `{prefix}/`, and the branch `{blocker}` is in the way: rename it");
        }
        let folders = [format!("/{prefix}/"), format!("refs/loopspec/{slug}/")];
        let number_in = |name: &String| {
            let (_, rest) = folders.iter().find_map(|folder| name.split_once(folder))?;
            rest.split(['/', '-']).next()?.parse::<u64>().ok()
        };
        Ok(format!("{prefix}/{}", taken.iter().filter_map(number_in).max().unwrap_or(0) + 1))
    }
}

/// Of the working tree, with the holdouts even if git ignores them.
pub(super) fn take_snapshot(repo: &Repo, contract: &Contract) -> Result<(Commit, Listing, Untracked)> {
    let mut listing = repo.list_working_tree()?;
    for path in repo.ignored_matching(&listing.ignored, &Vec::from_iter(contract.spec.hidden()), &contract.dir, true) {
        if let Some(mode) = repo.root.join(as_path(&path)).symlink_metadata().ok().as_ref().and_then(Mode::of) {
            listing.files.push((path.clone(), mode));
        }
        listing.untracked.insert(path);
    }
    let (snapshot, untracked) = repo.snapshot(&listing)?;
    Ok((snapshot, listing, untracked))
}

/// The runs whose results wait to be applied, once this one is replaced.
fn unapplied_runs_after(status: &RunStatus) -> Vec<u64> {
    let mut runs = status.history.start.unapplied_runs.clone();
    let has_succeeded = status.reason().is_some_and(Reason::is_success);
    if has_succeeded && status.has_unapplied_changes() && status.history.gates.actions.is_empty() {
        runs.push(status.number);
    }
    runs.split_off(runs.len().saturating_sub(MOST_UNAPPLIED_RUNS))
}

/// The agent was never called, and starting again would lose nothing.
pub(super) fn has_spent_nothing(log: &Log) -> bool {
    let history = &log.history;
    history.iterations == 0
        && history.spend.tokens == 0
        && history.draft.tries == 0
        && history.notes.is_empty()
        && history.gates.note.is_none()
        && history.items.values().all(|item| item.branch.is_none() || item.ending.is_some())
        && !log.dir.join(PLAN).exists()
        && history.reason().is_none_or(|reason| reason.outcome() == Outcome::Blocked || reason == Reason::AlreadyDone)
}

pub(super) fn create_workspaces_dir() -> Result<()> {
    ensure!(cfg!(unix), loopspec_sandbox::USE_WSL);
    let dir = workspaces_dir();
    let created = fs::create_dir_all(&dir).and_then(|()| os::set_mode(&dir, 0o700));
    created.with_context(|| {
        format!("cannot make {}: set XDG_CACHE_HOME to a folder that you can write to", dir.display())
    })?;
    // Backup tools skip such a folder, and so does the snapshot of a repository that holds it.
    Ok(fs::write(dir.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?)
}
