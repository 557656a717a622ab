//! Runs the checks whose files the agent never sees: offline, in a copy that is thrown away.

use anyhow::Result;

use super::{Runner, Site};
use crate::record::{CheckResult, Stage};

impl Runner<'_> {
    /// Replaces "not run yet" in `results`, for the plans that `is_due` picks by whether they are guardrails.
    pub(super) fn run_holdouts(
        &self,
        site: &mut Site,
        commit: impl FnOnce(&Site) -> Result<String>,
        (number, results): (u64, &mut [CheckResult]),
        is_due: impl Fn(bool) -> bool,
    ) -> Result<()> {
        let due: Vec<_> = (0..results.len())
            .filter(|&index| site.plans[index].is_holdout && is_due(site.plans[index].is_guardrail))
            .collect();
        if due.is_empty() {
            return Ok(());
        }
        let agents = site.workspace.enter_with_holdouts(&commit(site)?)?;
        for index in due {
            let (plan, history) = (&site.plans[index], &self.log.history);
            let mut checked = self.check_now(site, plan, number, Stage::Workspace)?;
            let before =
                history.baseline.as_ref().filter(|_| number > 0).and_then(|baseline| baseline.checks.get(index));
            if checked.result.passed() && checked.result.tests < before.and_then(|before| before.tests) {
                checked.result.verdict = crate::Verdict::Fail;
                checked.result.problem = Some("ran fewer tests than at the start".to_owned());
            }
            results[index] = checked.result;
        }
        site.workspace.leave_clean(agents)
    }
}
