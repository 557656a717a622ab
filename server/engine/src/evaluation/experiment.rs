//! Runs a check on other files than the result's, in the clean checkout that the workspace has entered.

use std::time::Duration;

use anyhow::Result;

use super::command::Checked;
use super::{Evaluation, Evaluator};
use crate::record::Stage;
use crate::text;
use crate::workbench::Plan;

/// An experiment may take so many times as long as the check took on the result, and the allowance on top.
const TIME_FACTOR: f64 = 3.0;
const ALLOWANCE_SECONDS: f64 = 20.0;

impl Evaluator<'_> {
    /// With the check's own time limit.
    pub(super) fn run_on(
        &mut self,
        commit: &str,
        plan: &Plan,
        stage: Stage,
        evaluation: &mut Evaluation,
    ) -> Result<Checked> {
        let started = self.context.supervisor.elapsed();
        self.bench.switch_to(commit)?;
        let checked = self.check(plan, stage)?;
        let seconds = &mut evaluation.findings.experiment_seconds;
        *seconds = text::to_millisecond(*seconds + self.context.supervisor.elapsed() - started);
        Ok(checked)
    }

    /// For files that may well hang.
    pub(super) fn try_on(
        &mut self,
        commit: &str,
        plan: &Plan,
        stage: Stage,
        evaluation: &mut Evaluation,
    ) -> Result<Checked> {
        self.run_on(commit, &with_short_limit(plan, evaluation.checks[plan.index].seconds), stage, evaluation)
    }
}

pub(super) fn with_short_limit(plan: &Plan, usual_seconds: f64) -> Plan {
    let limit = Duration::from_secs_f64(usual_seconds * TIME_FACTOR + ALLOWANCE_SECONDS);
    Plan { timeout: limit.min(plan.timeout), ..plan.clone() }
}
