//! Repeats the checks that would decide a run, so that neither luck nor a slow first run passes for evidence.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::iteration::Candidate;
use super::plan::Plan;
use super::{Runner, Site};
use crate::record::{CheckResult, Iteration, Stage};

/// For the repeats on the start and those on the result together. Checks that take longer are not repeated.
const BUDGET: Duration = Duration::from_millis(200);
const MAX_REPEATS: usize = 10;
/// Repeats need clean checkouts, so a project that takes longer than this to check out gets none.
const MAX_CHECKOUT_SECONDS: f64 = 0.5;
/// A check that timed out at the baseline gets this many times the result's time, and a second, to pass at the start.
const PATIENCE_FACTOR: f64 = 5.0;

impl Runner<'_> {
    /// For a verified iteration: marks each mended check that passes without the change too, or that fails again.
    pub(super) fn repeat_deciding_checks(
        &self,
        site: &mut Site,
        candidate: &Candidate,
        iteration: &mut Iteration,
    ) -> Result<()> {
        let baseline = self.log.history.baseline.as_ref().context("the run has no baseline")?;
        let is_mended = |plan: &&Plan| {
            !plan.is_judge && !baseline.checks[plan.index].passed() && !iteration.checks[plan.index].agents_own
        };
        let mended: Vec<Plan> = site.plans.iter().filter(is_mended).cloned().collect();
        let mut seconds_left = BUDGET.as_secs_f64();
        let mut quick = Vec::new();
        for plan in mended {
            let result = &mut iteration.checks[plan.index];
            if baseline.checks[plan.index].seconds >= plan.timeout.as_secs_f64() {
                result.passes_without_change =
                    !self.still_hangs_at_start(site, &plan, result.seconds, iteration.number)?;
            } else if result.seconds <= seconds_left && site.workspace.checkout_seconds <= MAX_CHECKOUT_SECONDS {
                seconds_left -= result.seconds;
                quick.push(plan);
            }
        }
        for plan in &quick {
            let share = BUDGET / 2 / quick.len() as u32;
            if let Some(failure) = self.failure_on_result(site, plan, candidate, iteration.number, share)? {
                iteration.checks[plan.index] = CheckResult { flaky: true, ..failure };
                iteration.verified = false;
                break;
            }
            iteration.checks[plan.index].passes_without_change =
                self.passes_at_start(site, plan, iteration.number, share)?;
        }
        Ok(())
    }

    /// Under `checks-pass` a green baseline ends the run, so it is repeated too.
    pub(super) fn repeat_green_baseline(&self, site: &mut Site, results: &mut [CheckResult]) -> Result<()> {
        let seconds: f64 = results.iter().map(|result| result.seconds).sum();
        if seconds > BUDGET.as_secs_f64() || !results.iter().all(CheckResult::passed) {
            return Ok(());
        }
        let snapshot = &self.log.history.start.snapshot.id;
        for plan in site.plans.clone() {
            let failure = self.in_checkout(site, &plan, snapshot, |site| {
                repeat_until(BUDGET / results.len() as u32, false, || {
                    self.check_and_tidy(site, &plan, 0, Stage::Workspace)
                })
            })?;
            if let Some(failure) = failure {
                results[plan.index] = CheckResult { flaky: true, ..failure };
            }
        }
        Ok(())
    }

    /// The baseline may have run out of time only because its caches were cold. These are as warm as the result's were.
    fn still_hangs_at_start(&self, site: &mut Site, plan: &Plan, result_seconds: f64, number: u64) -> Result<bool> {
        let patience = Duration::from_secs_f64(result_seconds * PATIENCE_FACTOR + 1.0);
        let plan = &Plan { timeout: patience.min(plan.timeout), ..plan.clone() };
        let again = self.in_checkout(site, plan, &self.log.history.start.snapshot.id, |site| {
            self.check_and_tidy(site, plan, number, Stage::Start)
        })?;
        let has_timed_out = again.seconds >= plan.timeout.as_secs_f64();
        // A result that only just makes the time limit may owe that to the machine.
        let is_close = has_timed_out && again.seconds < result_seconds * 2.0;
        Ok(!again.passed() && !is_close)
    }

    fn passes_at_start(&self, site: &mut Site, plan: &Plan, number: u64, budget: Duration) -> Result<bool> {
        let pass = self.in_checkout(site, plan, &self.log.history.start.snapshot.id, |site| {
            repeat_until(budget, true, || self.check_and_tidy(site, plan, number, Stage::Start))
        })?;
        Ok(pass.is_some())
    }

    /// Each repeat gets a checkout of its own, as a sound check may trip over what its last run left.
    fn failure_on_result(
        &self,
        site: &mut Site,
        plan: &Plan,
        candidate: &Candidate,
        number: u64,
        budget: Duration,
    ) -> Result<Option<CheckResult>> {
        let users =
            if plan.is_holdout { self.users_version(candidate, &*self.users_tests(site, candidate)?)? } else { None };
        let commit = users.as_ref().unwrap_or(&candidate.commit.id);
        repeat_until(budget, false, || {
            self.in_checkout(site, plan, commit, |site| {
                Ok(self.check_now(site, plan, number, Stage::CleanCheckout)?.result)
            })
        })
    }

    fn in_checkout<T>(
        &self,
        site: &mut Site,
        plan: &Plan,
        commit: &str,
        work: impl FnOnce(&mut Site) -> Result<T>,
    ) -> Result<T> {
        let agents = if plan.is_holdout {
            site.workspace.enter_with_holdouts(commit)?
        } else {
            site.workspace.enter_clean(commit)?
        };
        let outcome = work(site)?;
        site.workspace.leave_clean(agents)?;
        Ok(outcome)
    }

    fn check_and_tidy(&self, site: &mut Site, plan: &Plan, number: u64, stage: Stage) -> Result<CheckResult> {
        let result = self.check_now(site, plan, number, stage)?.result;
        site.tidy()?;
        Ok(result)
    }
}

/// Runs a check at least once, and on while the budget lasts. Gives the first result whose passing is as `wanted`.
fn repeat_until(
    budget: Duration,
    wanted: bool,
    mut check: impl FnMut() -> Result<CheckResult>,
) -> Result<Option<CheckResult>> {
    let started = Instant::now();
    for _ in 0..MAX_REPEATS {
        let result = check()?;
        if result.passed() == wanted {
            return Ok(Some(result));
        }
        if started.elapsed() >= budget {
            break;
        }
    }
    Ok(None)
}
