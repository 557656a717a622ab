//! Repeats the checks that would decide a run, so that neither luck nor a slow first run passes for evidence.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Evaluation, Evaluator};
use crate::candidate::Candidate;
use crate::record::{CheckResult, Stage, Weakness};
use crate::workbench::{Plan, Turn};

/// For the repeats on the start and those on the result together. Checks that take longer are not repeated.
const BUDGET: Duration = Duration::from_millis(200);
const MAX_REPEATS: usize = 10;
/// Repeats need clean checkouts, so a project that takes longer than this to check out gets none.
const MAX_CHECKOUT_SECONDS: f64 = 0.5;
/// A check that timed out at the baseline gets this many times the result's time, and a second, to pass at the start.
const PATIENCE_FACTOR: f64 = 5.0;

impl Evaluator<'_> {
    /// For verified work: marks each mended check that passes without the change too, or that fails again.
    pub(super) fn repeat_deciding_checks(&mut self, candidate: &Candidate, evaluation: &mut Evaluation) -> Result<()> {
        // A person reads such a result anyway, and what the repeats compare is not what decided.
        if !evaluation.findings.doubts.is_empty() {
            return Ok(());
        }
        let baseline = self.baseline()?;
        let mut seconds_left = BUDGET.as_secs_f64();
        let mut quick = Vec::new();
        for plan in self.bench.plans.clone() {
            let before = &baseline.checks[plan.index];
            let result = &mut evaluation.checks[plan.index];
            if plan.turn == Turn::Judge || before.passed() || result.weakness.is_some() {
                continue;
            }
            if before.seconds >= plan.timeout.as_secs_f64() {
                if !self.still_hangs_at_start(&plan, result.seconds)? {
                    result.weakness = Some(Weakness::PassesWithoutChange);
                }
            } else if result.seconds <= seconds_left && self.bench.workspace.checkout_seconds <= MAX_CHECKOUT_SECONDS {
                seconds_left -= result.seconds;
                quick.push(plan);
            }
        }
        for plan in &quick {
            let share = BUDGET / 2 / quick.len() as u32;
            if let Some(failure) = self.failure_on_result(plan, candidate, evaluation, share)? {
                evaluation.checks[plan.index] = CheckResult { flaky: true, ..failure };
                evaluation.is_verified = false;
                break;
            }
            if self.repeat_at_start(plan, Stage::Start, share, CheckResult::passed)?.is_some() {
                evaluation.checks[plan.index].weakness = Some(Weakness::PassesWithoutChange);
            }
        }
        Ok(())
    }

    /// For a baseline that would end the run by being green.
    pub fn repeat_green_baseline(&mut self, results: &mut [CheckResult]) -> Result<()> {
        let seconds: f64 = results.iter().map(|result| result.seconds).sum();
        if seconds > BUDGET.as_secs_f64() || !results.iter().all(CheckResult::passed) {
            return Ok(());
        }
        for plan in self.bench.plans.clone() {
            let share = BUDGET / results.len() as u32;
            if let Some(failure) = self.repeat_at_start(&plan, Stage::Workspace, share, CheckResult::has_failed)? {
                results[plan.index] = CheckResult { flaky: true, ..failure };
            }
        }
        Ok(())
    }

    /// The baseline may have run out of time only because its caches were cold. These are as warm as the result's were.
    fn still_hangs_at_start(&mut self, plan: &Plan, result_seconds: f64) -> Result<bool> {
        let patience = Duration::from_secs_f64(result_seconds * PATIENCE_FACTOR + 1.0);
        let plan = &Plan { timeout: patience.min(plan.timeout), ..plan.clone() };
        let snapshot = &self.history.basis.id;
        let again = self.in_checkout(plan, snapshot, |this| Ok(this.check(plan, Stage::Start)?.result))?;
        let has_timed_out = again.seconds >= plan.timeout.as_secs_f64();
        // A result that only just makes the time limit may owe that to the machine.
        let is_close = has_timed_out && again.seconds < result_seconds * 2.0;
        Ok(!again.passed() && !is_close)
    }

    fn repeat_at_start(
        &mut self,
        plan: &Plan,
        stage: Stage,
        budget: Duration,
        is_sought: fn(&CheckResult) -> bool,
    ) -> Result<Option<CheckResult>> {
        let snapshot = &self.history.basis.id;
        self.in_checkout(plan, snapshot, |this| {
            repeat_until(budget, is_sought, || {
                let result = this.check(plan, stage)?.result;
                this.bench.tidy()?;
                Ok(result)
            })
        })
    }

    /// Each repeat gets a checkout of its own, as a sound check may trip over what its last run left.
    fn failure_on_result(
        &mut self,
        plan: &Plan,
        candidate: &Candidate,
        evaluation: &Evaluation,
        budget: Duration,
    ) -> Result<Option<CheckResult>> {
        let commit = if plan.turn == Turn::Holdout {
            self.with_users_files(candidate, evaluation)?
        } else {
            candidate.commit.id.clone()
        };
        repeat_until(budget, CheckResult::has_failed, || {
            self.in_checkout(plan, &commit, |this| Ok(this.check(plan, Stage::CleanCheckout)?.result))
        })
    }

    fn in_checkout<T>(&mut self, plan: &Plan, commit: &str, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let workspace = &mut self.bench.workspace;
        let agents_files = if plan.turn == Turn::Holdout {
            workspace.enter_with_holdouts(commit)?
        } else {
            workspace.enter_clean(commit)?
        };
        let outcome = work(self)?;
        self.bench.workspace.leave_clean(agents_files)?;
        Ok(outcome)
    }
}

/// Runs a check at least once, and on while the budget lasts. Gives the first result that is sought.
fn repeat_until(
    budget: Duration,
    is_sought: fn(&CheckResult) -> bool,
    mut check: impl FnMut() -> Result<CheckResult>,
) -> Result<Option<CheckResult>> {
    let started = Instant::now();
    for _ in 0..MAX_REPEATS {
        let result = check()?;
        if is_sought(&result) {
            return Ok(Some(result));
        }
        if started.elapsed() >= budget {
            break;
        }
    }
    Ok(None)
}
