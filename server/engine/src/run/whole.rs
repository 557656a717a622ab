//! Runs the checks once more on a commit that no iteration has seen: a whole stack, or a change without the user's
//! uncommitted work.

use anyhow::Result;

use super::{Runner, Site};

use crate::record::{CheckResult, Ending, Reason, Stage};

impl Runner<'_> {
    /// The first check that fails. A stack's checks are run as each of its finished items, if they can tell them apart.
    pub(super) fn first_failure(&mut self, commit: &str, stage: Stage) -> Result<Option<(Option<usize>, CheckResult)>> {
        let (mut site, history) = (Site::prepare(self)?, &self.log.history);
        let done = history.items.values().rev().filter(|item| item.is_done());
        let mut items: Vec<_> =
            done.take(if self.checks_may_read_the_item()? { usize::MAX } else { 1 }).map(Some).collect();
        items.extend(items.is_empty().then_some(None));
        let agents = site.workspace.enter_clean(commit)?;
        let mut failure = None;
        for item in items {
            site.launcher.item = item.map(|item| (item.id.clone(), self.item_file(item))).or(site.launcher.item.take());
            let plans = site.plans.iter().filter(|plan| !plan.is_judge && !plan.is_holdout);
            let mut results =
                plans.map(|plan| self.check(&site, plan, history.iterations, stage).map(|checked| checked.result));
            failure = results
                .find(|result| !result.as_ref().is_ok_and(CheckResult::passed))
                .transpose()?
                .map(|result| (item.map(|item| item.number), result));
            if failure.is_some() {
                break;
            }
            site.tidy()?;
        }
        site.workspace.leave_clean(agents)?;
        Ok(failure)
    }

    fn checks_may_read_the_item(&self) -> Result<bool> {
        let start = &self.log.history.start;
        let is_named =
            self.contract.spec.checks().any(|check| check.run.text().is_some_and(|run| run.contains("LOOP_ITEM")));
        Ok(is_named || self.repo.contains_text(&start.snapshot.id, "LOOP_ITEM", Some(&start.spec))?)
    }

    /// A later item may have undone an earlier one.
    pub(super) fn verify_stack(&mut self, ending: Ending) -> Result<Ending> {
        let history = &self.log.history;
        if !ending.reason.is_success()
            || !history.has_changes()
            || history.items.len() < 2
            || !self.checks_may_read_the_item()?
        {
            return Ok(ending);
        }
        Ok(match self.first_failure(&history.head.id.clone(), Stage::CleanCheckout)? {
            Some((item, check)) => Reason::ItemsFailed.because(format!(
                "`{}` passed for item {}, and fails on the whole stack: a later item has undone it.\n{}",
                check.name,
                item.unwrap_or_default(),
                check.evidence(5)
            )),
            None => ending,
        })
    }
}
