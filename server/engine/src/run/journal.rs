//! Keeps the log, the branch and `STATUS.md` in step.

use anyhow::Result;

use super::Runner;
use crate::git;
use crate::record::{Event, Liveness, Summary};

impl Runner<'_> {
    /// Records an event that may move the head, and has the branch follow.
    pub(super) fn advance(&mut self, event: Event) -> Result<()> {
        let before = self.log.history.head.id.clone();
        self.record(event)?;
        if self.log.history.head.id == before { Ok(()) } else { self.move_branch(&before) }
    }

    /// The branch never lags the log by more than one iteration, which is as much as a resumed run mends.
    pub(super) fn record(&mut self, event: Event) -> Result<()> {
        if !matches!(event, Event::IterationStarted { .. }) {
            self.await_branch()?;
        }
        self.log.append(self.control.elapsed(), self.control.spend(), event)
    }

    pub(super) fn await_branch(&mut self) -> Result<()> {
        self.moving.take().map(git::finish).transpose().map(drop)
    }

    pub(super) fn move_branch(&mut self, from: &str) -> Result<()> {
        let history = &self.log.history;
        self.repo.ensure_not_checked_out(&history.start.branch)?;
        self.moving = Some(self.repo.start_setting_ref(&history.start.reference(), &history.head.id, Some(from))?);
        Ok(())
    }

    /// Keeps a commit reachable that is not on the branch, and gives the ref.
    pub(super) fn preserve(&self, label: &str, commit: &str) -> Result<String> {
        let history = &self.log.history;
        let name = format!("{}/{}-{label}", history.start.own_refs(), history.iterations);
        self.repo.set_ref(&name, commit, None)?;
        Ok(name)
    }

    pub(super) fn summary(&self) -> Summary {
        Summary::new(&self.log, Liveness::Idle, None)
    }

    pub(super) fn announce(&self) -> Result<()> {
        self.control.observer.result(&self.write_status(Liveness::Running)?);
        Ok(())
    }

    pub(super) fn announce_work(&self) {
        self.control.observer.at_work(&Summary::new(&self.log, Liveness::Running, None));
    }

    pub(super) fn write_status(&self, runner: Liveness) -> Result<Summary> {
        let summary = Summary::new(&self.log, runner, None);
        self.log.write_status(&summary)?;
        Ok(summary)
    }
}
