//! `rewind` and `update`: a person puts other files in the place of a run's head. What was there stays reachable.

use anyhow::{Result, ensure};

use super::Loop;
use super::diffs::started_item;
use super::starting::take_snapshot;
use crate::abandoned;
use crate::contract::Contract;
use crate::git::{Change, Commit};
use crate::journal::Journal;
use crate::record::{Event, History, Liveness, Status};
use crate::text;
use crate::workspace::Workspace;

pub struct Moved {
    /// The ref that keeps the head from before.
    pub kept_in: String,
    /// The files whose conflicts the agent is to resolve.
    pub conflicts: Vec<String>,
}

impl Loop {
    /// Goes back to the files of an iteration, even one that was rolled back. The counters stand.
    pub fn rewind(&self, iteration: u64, item: Option<usize>) -> Result<Moved> {
        let is_queue = !self.require_log()?.history.items.is_empty();
        ensure!(item.is_some() || !is_queue, "each item of a queue counts its own iterations: name one with `--item`");
        self.change_head(item, |journal| self.rewind_run(journal, iteration))
    }

    /// Lets `change` give the run, or one of its items, another head.
    pub(super) fn change_head<T>(
        &self,
        item: Option<usize>,
        change: impl FnOnce(&mut Journal) -> Result<T>,
    ) -> Result<T> {
        let (_lock, mut journal) = self.lock_run()?;
        let workspace_dir = self.workspace_of(&journal);
        let Some(number) = item else {
            self.settle(&mut journal, &workspace_dir)?;
            let outcome = change(&mut journal)?;
            return journal.write_status(self.wording, Liveness::Idle).map(|_| outcome);
        };
        let item = started_item(journal.history(), number)?.clone();
        let mut own = self.journal(journal.log().of_item(&item)?);
        let is_under_others = own.history().start.is_stacked()
            && (item.is_done() || own.history().start.snapshot != journal.history().head);
        ensure!(
            !is_under_others,
            "item {number} is part of the stack by now: `loopspec apply --item` takes the stack up to an item"
        );
        self.settle(&mut own, &workspace_dir.join(item.folder_name()))?;
        let outcome = change(&mut own)?;
        own.write_status(self.wording, Liveness::Idle)?;
        journal.note(Event::Item { item: item.updated(own.history()).into(), checks: Vec::new(), head: None })?;
        journal.note(Event::Reopened)?;
        journal.write_status(self.wording, Liveness::Idle)?;
        Ok(outcome)
    }

    fn rewind_run(&self, journal: &mut Journal, iteration: u64) -> Result<Moved> {
        let past = self.past(journal.log(), iteration)?;
        let history = journal.history();
        let origin = history.start.origin();
        let carried = self.repo.carry(&past.snapshot.id, &past.files, &origin.id)?;
        let wanted = self.repo.with_files(origin, &carried.files)?;
        let files: Vec<_> = self.repo.changes(&history.head.id, &wanted.id)?.iter().map(Change::outcome).collect();
        let (head, _) =
            self.repo.commit(Some(&history.head.id), false, &format!("Back to iteration {iteration}"), &files)?;
        let kept_in = journal.preserve(&format!("before-rewind-{}", &history.head.id[..8]), &history.head.id)?;
        let was_done = past.iteration.is_some_and(|past| past.status == Status::Done);
        journal.note(Event::Rewound { iteration, head, was_done, conflicts: carried.conflicts.clone() })?;
        Ok(Moved { kept_in, conflicts: carried.conflicts })
    }

    /// Moves the work onto the checkout as it is now. The next `run` takes the baseline again.
    pub fn update(&self, contract: &Contract) -> Result<Moved> {
        let (_lock, mut journal) = self.lock_run()?;
        let workspace_dir = self.workspace_of(&journal);
        ensure_queue_can_move(journal.history(), contract)?;
        self.settle(&mut journal, &workspace_dir)?;
        let history = journal.history();
        let (snapshot, _, untracked) = take_snapshot(&self.repo, contract)?;
        let carry = |work: &Commit, message: &str| {
            let carried = self.repo.carry(&history.start.snapshot.id, &work.id, &snapshot.id)?;
            let (commit, _) = self.repo.commit(Some(&snapshot.id), false, message, &carried.files)?;
            anyhow::Ok((if commit.tree == snapshot.tree { snapshot.clone() } else { commit }, carried.conflicts))
        };
        let (basis, in_tests) = carry(&history.basis, "Tests for the goal")?;
        let (head, conflicts) = carry(&history.head, "The work so far, on the updated checkout")?;
        let unresolvable = if history.items.is_empty() { &in_tests } else { &conflicts };
        ensure!(
            unresolvable.is_empty(),
            "nothing was updated, as the checkout conflicts with finished work in {}: start a fresh run from it",
            text::some_of(unresolvable)
        );
        let kept_in = journal.preserve(&format!("before-update-{}", &history.head.id[..8]), &history.head.id)?;
        journal.secure_snapshot(&snapshot.id, &untracked)?;
        // The checkout's installed packages may have changed too.
        Workspace::remove(&workspace_dir)?;
        let all_conflicts = [&history.conflicts[..], &conflicts].concat();
        journal.note(Event::Updated { snapshot, basis, head, conflicts: all_conflicts })?;
        journal.write_status(self.wording, Liveness::Idle)?;
        Ok(Moved { kept_in, conflicts })
    }

    /// Mends what a runner that died has left.
    fn settle(&self, journal: &mut Journal, workspace_dir: &std::path::Path) -> Result<()> {
        ensure!(
            journal.history().gates.actions.is_empty(),
            "a gated action has already run on this result, so it must stay as it is"
        );
        self.repo.ensure_not_checked_out(&journal.history().start.branch)?;
        journal.mend_branch()?;
        abandoned::save_work(&self.repo, journal, workspace_dir).map(drop)
    }
}

fn ensure_queue_can_move(history: &History, contract: &Contract) -> Result<()> {
    let mut started = history.items.values().filter(|item| item.branch.is_some());
    if !contract.spec.queue.stack.get() {
        ensure!(
            started.next().is_none(),
            "the items of this queue have branches of their own, which `update` cannot move: `loopspec apply` merges them \
             into the checkout as it is now"
        );
    }
    if let Some(open) = started.find(|item| !item.is_done() && !item.has_failed()) {
        anyhow::bail!("item {0} is half done: finish it first, with `loopspec run --item {0}`", open.number);
    }
    Ok(())
}
