//! Takes up a run where it was left: by an ending, by an edit of the spec, or by a runner that died.

use anyhow::{Result, ensure};

use super::Runner;
use super::journal::Branch;
use crate::Contract;
use crate::record::{Ending, Event, Question};

impl Runner<'_> {
    /// A question stands until it is answered, or until the spec changes and it must be asked anew.
    pub(super) fn may_go_on(&self, ending: &Ending) -> bool {
        let history = &self.log.history;
        match &ending.question {
            Some(Question::Handoff { returns, .. }) if self.is_returned(returns) => true,
            Some(_) => history.contract.as_ref() != Some(&self.contract.version),
            None => self.terms().reopens_run(ending.reason, history.used(), history.items.values()),
        }
    }

    /// Mends what a dead runner left, and notes the user's edits since the snapshot.
    pub(super) fn catch_up(&mut self) -> Result<()> {
        let branch = &self.log.history.start.branch;
        self.repo.ensure_not_checked_out(branch)?;
        if self.listing.is_some() {
            return Ok(());
        }
        let history = &self.log.history;
        let publisher = self.log.publisher(&self.repo);
        match self.repo.resolve(&history.start.reference())? {
            Some(at) if at == publisher.twin_of(&history.head.id)? => {}
            Some(at) => {
                let previous = &history.previous_head;
                let lags = at == history.head.id || (!previous.is_empty() && at == publisher.twin_of(previous)?);
                if !lags {
                    let is_ahead = publisher.is_own_work_after(&at, &history.head.id)?;
                    ensure!(is_ahead, "the branch `{branch}` has been moved: `--fresh` starts a new run");
                    self.repo.set_ref(&history.own_ref("unlogged"), &at, None)?;
                }
                self.move_branch(Branch::At(at))?;
            }
            None => self.move_branch(Branch::Absent)?,
        }
        self.await_branch()?;
        self.roll_back_interrupted(true)?;
        let history = &self.log.history;
        if history.start.queue.is_some() {
            return Ok(());
        }
        let returns = self
            .contract
            .spec
            .gate
            .handoffs
            .iter()
            .filter_map(|handoff| loopspec_spec::join(&self.contract.dir, handoff.returns.text()?));
        let list = self.contract.spec.queue.file.text().and_then(|file| loopspec_spec::join(&self.contract.dir, file));
        let seen: Vec<_> = returns.chain(list).chain([history.start.spec.clone()]).collect();
        let snapshot = &history.start.snapshot.id;
        let mut paths = self.repo.edits_since(snapshot, history.started_at, &[snapshot])?;
        paths.retain(|path| !seen.contains(path));
        paths.truncate(100);
        if paths != history.unseen_edits {
            self.record(Event::CheckoutEdited { paths })?;
        }
        Ok(())
    }

    pub(super) fn adopt_contract(&mut self, needs_baseline: bool) -> Result<()> {
        let Contract { version, spec, text, .. } = self.contract;
        if needs_baseline || self.log.history.contract.as_ref() != Some(version) {
            let (version, text) = (version.clone(), self.control.secrets.clean(text));
            self.record(Event::Contract {
                version,
                sandbox: spec.guardrail.sandbox.get(),
                text,
                work: Some(self.contract.work.clone()),
            })?;
        }
        Ok(())
    }
}
