//! Runs the checks on a commit, and gives typed results. It has no log, and decides nothing about the run.

mod baseline;
mod command;
mod install;
mod judge;
mod metric;
mod recheck;
mod repeats;
mod verification;

use anyhow::{Context as _, Result};
use bstr::BString;

pub use baseline::prepare;

use crate::candidate::Candidate;
use crate::context::Context;
use crate::decision;
use crate::git::{Change, Source};
use crate::guard::{UsersTests, baseline_tests};
use crate::record::{Baseline, CheckOutcome, CheckResult, History, Offence, Stage};
use crate::workbench::{Plan, Turn, Workbench};

pub struct Evaluator<'a> {
    pub context: &'a Context<'a>,
    pub history: &'a History,
    pub bench: &'a mut Workbench,
    /// 0 for the baseline.
    pub iteration: u64,
}

#[derive(Default)]
pub struct Evaluation {
    pub checks: Vec<CheckResult>,
    /// Why the work cannot be kept, whatever the other checks say.
    pub refusal: Option<Offence>,
    /// The checks passed on a clean checkout too, and with the user's own tests.
    pub is_verified: bool,
    /// A cap is set that the spend of the agent or a judge could not be held to.
    pub is_unmetered: bool,
    /// New files of the agent's that the checks write too, and that are therefore no part of the work.
    pub outputs: Vec<String>,
    /// The user's tests, where the agent's changes to them hid a failure.
    pub weakened_tests: Vec<(BString, Source)>,
}

impl Evaluation {
    /// Whether all checks pass, judges and holdouts aside.
    fn commands_pass(&self) -> bool {
        self.checks.iter().all(|check| check.is_judge() || check.holdout || check.passed())
    }
}

impl<'a> Evaluator<'a> {
    /// The workspace holds the candidate. An install may add lock files to it.
    pub fn evaluate(
        &mut self,
        candidate: &mut Candidate,
        reports_done: bool,
        is_unmetered: bool,
    ) -> Result<Evaluation> {
        let mut evaluation = Evaluation { refusal: self.install(candidate)?, is_unmetered, ..Evaluation::default() };
        if evaluation.refusal.is_some() {
            return Ok(evaluation);
        }
        let all_exited_well = self.run_commands(candidate, &mut evaluation)?;
        evaluation.outputs = self.settle_possible_outputs(candidate)?;
        self.bench.tidy()?;
        self.run_holdouts_and_judges(candidate, &mut evaluation, true)?;
        evaluation.refusal = decision::refusal_by_guardrail(&evaluation.checks);
        if evaluation.refusal.is_some() {
            return Ok(evaluation);
        }
        let limits = self.context.limits();
        if all_exited_well && decision::could_end(limits, self.history, &evaluation.checks, reports_done) {
            self.verify(candidate, &mut evaluation)?;
            evaluation.is_verified = evaluation.commands_pass();
        }
        self.run_holdouts_and_judges(candidate, &mut evaluation, false)?;
        if evaluation.is_verified && !limits.seeks_plateau() && evaluation.checks.iter().all(CheckResult::passed) {
            self.repeat_deciding_checks(candidate, &mut evaluation)?;
        }
        Ok(evaluation)
    }

    /// Every check but the judges, on the run's head.
    pub fn check_head(&mut self) -> Result<Vec<CheckResult>> {
        let results = self.bench.plans.iter().map(|plan| Ok(self.check_in_turn(plan, Stage::Workspace)?.result));
        let mut results = results.collect::<Result<Vec<_>>>()?;
        self.bench.tidy()?;
        self.run_holdouts(&self.holdouts(|_| true), &self.history.head.id, &mut results)?;
        Ok(results)
    }

    fn baseline(&self) -> Result<&'a Baseline> {
        self.history.baseline.as_ref().context("the run has no baseline")
    }

    fn users_tests(&self, candidate: &Candidate) -> Result<std::rc::Rc<UsersTests>> {
        candidate.users_tests(&self.context.repo, self.history, &self.bench.bounds)
    }

    /// Gives whether each passed by its own account, before any missing tests were held against it.
    fn run_commands(&self, candidate: &Candidate, evaluation: &mut Evaluation) -> Result<bool> {
        let mut all_exited_well = true;
        for plan in &self.bench.plans {
            let mut checked = self.check_in_turn(plan, Stage::Workspace)?;
            all_exited_well &= !checked.result.has_failed();
            // Finding what the changes allow takes time, so it is done only where tests seem to be missing.
            if checked.result.passed()
                && let Some(tests) = self.baseline()?.tests.get(&plan.name)
                && !baseline_tests::missing(tests, &checked.reading, &UsersTests::default()).is_empty()
            {
                checked.fail_if_tests_are_missing(plan, tests, &*self.users_tests(candidate)?);
            }
            evaluation.checks.push(checked.result);
            if plan.is_guardrail && !evaluation.commands_pass() {
                break;
            }
        }
        Ok(all_exited_well)
    }

    /// A new file that the baseline also made is the checks' own if they have just written it again, and else the
    /// agent's. Gives the former.
    fn settle_possible_outputs(&mut self, candidate: &mut Candidate) -> Result<Vec<String>> {
        if candidate.possible_outputs.is_empty() {
            return Ok(Vec::new());
        }
        let scan = self.bench.workspace.scan()?;
        let is_rewritten = |change: &Change| {
            scan.missing.contains(&change.path) || scan.touched.iter().any(|(path, _)| *path == change.path)
        };
        let (outputs, work): (Vec<_>, Vec<_>) = candidate.possible_outputs.drain(..).partition(is_rewritten);
        self.bench.workspace.undo(&outputs)?;
        if !work.is_empty() {
            candidate.set_changes(&self.context.repo, [&candidate.changes[..], &work].concat())?;
        }
        Ok(outputs.iter().map(Change::name).collect())
    }

    /// Those of the guardrails or those of the evaluation, each only if all before them pass.
    fn run_holdouts_and_judges(
        &mut self,
        candidate: &Candidate,
        evaluation: &mut Evaluation,
        of_guardrails: bool,
    ) -> Result<()> {
        let is_clear = |checks: &[CheckResult]| {
            checks.iter().all(|check| !check.has_failed() || (of_guardrails && !check.guardrail))
        };
        let holdouts = self.holdouts(|plan| plan.is_guardrail == of_guardrails);
        if !holdouts.is_empty() && is_clear(&evaluation.checks) {
            let commit = candidate.with_users_tests(&self.context.repo, &*self.users_tests(candidate)?)?;
            self.run_holdouts(&holdouts, &commit, &mut evaluation.checks)?;
        }
        if is_clear(&evaluation.checks) {
            self.run_judges(candidate, evaluation, of_guardrails)?;
        }
        Ok(())
    }

    fn holdouts(&self, is_due: impl Fn(&Plan) -> bool) -> Vec<Plan> {
        self.bench.plans.iter().filter(|plan| plan.turn == Turn::Holdout && is_due(plan)).cloned().collect()
    }

    /// They run offline, in a copy that is thrown away. Each result takes the place of the pending one.
    fn run_holdouts(&mut self, plans: &[Plan], commit: &str, results: &mut [CheckResult]) -> Result<()> {
        if plans.is_empty() {
            return Ok(());
        }
        let agents_files = self.bench.workspace.enter_with_holdouts(commit)?;
        for plan in plans {
            let mut result = self.check(plan, Stage::Workspace)?.result;
            if result.passed() && result.tests < self.result_at_baseline(plan).and_then(|before| before.tests) {
                result.outcome = CheckOutcome::FewerTests;
            }
            results[plan.index] = result;
        }
        self.bench.workspace.leave_clean(agents_files)
    }

    /// `None` while the baseline itself is taken.
    fn result_at_baseline(&self, plan: &Plan) -> Option<&'a CheckResult> {
        if self.iteration == 0 { None } else { self.history.baseline.as_ref()?.check(&plan.name) }
    }
}
