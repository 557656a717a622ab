//! Takes each hunk out of a result in turn, to see whether any check notices.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Evaluator;
use super::experiment::with_short_limit;
use crate::hunks;
use crate::record::{CheckResult, Stage, TriedHunk};
use crate::workbench::{Plan, Turn};

impl Evaluator<'_> {
    /// Those that the budget leaves time for, the longest first. No check can miss a test, so tests are not tried.
    pub fn try_hunks(&mut self, budget: Duration) -> Result<Vec<TriedHunk>> {
        let repo = &self.context.repo;
        let head = &self.history.head;
        let files = hunks::between(repo, &self.history.start.snapshot.id, &head.id)?;
        let mut untried: Vec<_> =
            files.iter().flat_map(|file| file.hunks.iter().map(move |hunk| (file, hunk))).collect();
        untried.retain(|(_, hunk)| !self.bench.bounds.protection.is_test(&hunk.path));
        untried.sort_by_key(|(_, hunk)| std::cmp::Reverse(hunk.old.len() + hunk.new.len()));

        let agents_files = self.bench.workspace.enter_clean(&head.id)?;
        let mut whole = Vec::new();
        for plan in self.bench.plans.iter().filter(|plan| plan.turn == Turn::Command) {
            let result = self.check(plan, Stage::CleanCheckout)?.result;
            whole.push((with_short_limit(plan, result.seconds), result));
        }
        let passes = whole.iter().all(|(_, result)| result.passed());
        let started = Instant::now();
        let mut tried = Vec::new();
        for (file, hunk) in untried.into_iter().take_while(|_| passes && started.elapsed() < budget) {
            self.bench.switch_to(&repo.with_files(head, file.without(&[&hunk.id]).as_slice())?.id)?;
            tried.push(TriedHunk { id: hunk.id.clone(), is_needed: self.notices_loss(&whole)? });
        }
        self.bench.workspace.leave_clean(agents_files)?;
        ensure!(passes, "the checks fail on the whole result, so they cannot show which of its hunks they need");
        Ok(tried)
    }

    /// `whole` has each check's result with every hunk.
    fn notices_loss(&self, whole: &[(Plan, CheckResult)]) -> Result<bool> {
        for (plan, with_hunk) in whole {
            let result = self.check(plan, Stage::WithoutHunk)?.result;
            if !result.passed() || result.falls_behind(with_hunk) || result.tests < with_hunk.tests {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
