//! Keeps the log, the branch and `STATUS.md` in step.

use anyhow::Result;

use super::Runner;

use crate::record::{Event, Liveness, Summary};

/// Where the run's branch must be for it to be moved.
pub(super) enum Branch {
    AtTwinOf(String),
    At(String),
    Absent,
}

impl Runner<'_> {
    /// Records an event that may move the head, and has the branch follow.
    pub(super) fn advance(&mut self, event: Event) -> Result<()> {
        let before = self.log.history.head.id.clone();
        self.record(event)?;
        if self.log.history.head.id == before { Ok(()) } else { self.move_branch(Branch::AtTwinOf(before)) }
    }

    /// The branch never lags the log by more than one iteration, which is as much as a resumed run mends.
    pub(super) fn record(&mut self, event: Event) -> Result<()> {
        if !matches!(event, Event::IterationStarted { .. }) {
            self.await_branch()?;
        }
        for message in self.control.take_warnings() {
            self.log.append(self.control.elapsed(), self.control.spend(), Event::Warned { message })?;
        }
        self.log.append(self.control.elapsed(), self.control.spend(), event)
    }

    pub(super) fn await_branch(&mut self) -> Result<()> {
        let Some(moving) = self.moving.take() else { return Ok(()) };
        moving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub(super) fn move_branch(&mut self, from: Branch) -> Result<()> {
        let history = &self.log.history;
        self.repo.ensure_not_checked_out(&history.start.branch)?;
        let publisher = self.log.publisher(&self.repo);
        let reference = history.start.reference();
        let head = history.head.id.clone();
        self.moving = Some(std::thread::spawn(move || {
            let expected = match from {
                Branch::AtTwinOf(commit) => publisher.twin_of(&commit)?,
                Branch::At(commit) => commit,
                Branch::Absent => String::new(),
            };
            publisher.publish(&reference, &head, Some(&expected))
        }));
        Ok(())
    }

    /// Keeps a commit reachable that is not on the branch, and gives the ref.
    pub(super) fn preserve(&self, label: &str, commit: &str) -> Result<String> {
        let name = self.log.history.own_ref(label);
        self.log.publisher(&self.repo).publish(&name, commit, None)?;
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
