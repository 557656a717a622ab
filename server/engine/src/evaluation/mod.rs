//! Runs the checks on a commit, and gives typed results. It has no log, and decides nothing about the run.

mod baseline;
mod beside_best;
mod command;
mod experiment;
mod install;
mod judge;
mod mended_tests;
mod metric;
mod needed_hunks;
mod new_tests;
mod recheck;
mod repeats;
mod shortcuts;
mod users_files;
mod verification;

use anyhow::{Context as _, Result};

pub use baseline::prepare;

use crate::candidate::Candidate;
use crate::context::Context;
use crate::decision;
use crate::git::Change;
use crate::guard::{CheckFiles, PutBack, baseline_tests};
use crate::record::{Baseline, CheckOutcome, CheckResult, DoubtKind, Findings, History, Offence, Stage};
use crate::workbench::{Plan, Turn, Workbench};

pub struct Evaluator<'a> {
    pub context: &'a Context<'a>,
    pub history: &'a History,
    pub bench: &'a mut Workbench,
    /// 0 for the baseline.
    pub iteration: u64,
}

/// What the agent's call has said of itself.
#[derive(Clone, Copy, Default)]
pub struct Claims {
    pub is_done: bool,
    pub explains_check_changes: bool,
    pub is_unmetered: bool,
}

#[derive(Default)]
pub struct Evaluation {
    pub checks: Vec<CheckResult>,
    /// Why the work cannot be kept, whatever the other checks say.
    pub refusal: Option<Offence>,
    /// The checks passed on a clean checkout too, and with the user's check files or a doubt about them.
    pub is_verified: bool,
    /// A cap is set that the spend of the agent or a judge could not be held to.
    pub is_unmetered: bool,
    /// New files of the agent's that the checks write too, and that are therefore no part of the work.
    pub outputs: Vec<String>,
    /// Check files whose changes only hide what failed at the start. They are to be undone.
    pub moved_goalposts: Vec<PutBack>,
    pub findings: Findings,
}

impl Evaluation {
    /// Whether all checks pass, judges and holdouts aside.
    fn commands_pass(&self) -> bool {
        self.checks.iter().all(|check| check.is_judge() || check.holdout || check.passed())
    }
}

impl<'a> Evaluator<'a> {
    /// The workspace holds the candidate. An install may add lock files to it.
    pub fn evaluate(&mut self, candidate: &mut Candidate, claims: Claims) -> Result<Evaluation> {
        let is_unmetered = claims.is_unmetered;
        let mut evaluation = Evaluation { refusal: self.install(candidate)?, is_unmetered, ..Evaluation::default() };
        if evaluation.refusal.is_some() {
            return Ok(evaluation);
        }
        self.run_commands(candidate, claims, &mut evaluation)?;
        evaluation.outputs = self.settle_possible_outputs(candidate)?;
        self.bench.tidy()?;
        self.measure_beside_best(candidate, &mut evaluation)?;
        self.run_holdouts_and_judges(candidate, &mut evaluation, true)?;
        evaluation.refusal = decision::refusal_by_guardrail(&evaluation.checks);
        if evaluation.refusal.is_some() {
            return Ok(evaluation);
        }
        let limits = self.context.limits();
        if evaluation.commands_pass() && decision::could_end(limits, self.history, &evaluation.checks, claims.is_done) {
            self.verify(candidate, claims, &mut evaluation)?;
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
        let mut results = self.check_workspace()?;
        self.run_holdouts(&self.holdouts(|_| true), &self.history.head.id, &mut results)?;
        Ok(results)
    }

    /// Every check but the judges and the holdouts, on the files as they stand.
    pub fn check_workspace(&mut self) -> Result<Vec<CheckResult>> {
        let results = self.bench.plans.iter().map(|plan| Ok(self.check_in_turn(plan, Stage::Workspace)?.result));
        let results = results.collect::<Result<Vec<_>>>()?;
        self.bench.tidy()?;
        Ok(results)
    }

    fn baseline(&self) -> Result<&'a Baseline> {
        self.history.baseline.as_ref().context("the run has no baseline")
    }

    fn check_files(&self, candidate: &Candidate) -> Result<std::rc::Rc<CheckFiles>> {
        candidate.check_files(&self.context.repo, self.history, &self.bench.bounds)
    }

    fn run_commands(&self, candidate: &Candidate, claims: Claims, evaluation: &mut Evaluation) -> Result<()> {
        for plan in &self.bench.plans {
            let mut checked = self.check_in_turn(plan, Stage::Workspace)?;
            if checked.is_silent() && self.check_files(candidate)?.has_configuration() {
                checked.excuse_silence();
            }
            // Reading the changes takes time, so it is done only where tests seem to be missing.
            if checked.result.passed()
                && let Some(tests) = self.baseline()?.tests.get(&plan.name)
                && !baseline_tests::missing(tests, &checked.reading, &[]).is_empty()
                && self.must_run_all_tests(plan, candidate, claims)?
            {
                checked.fail_if_tests_are_missing(plan, tests, &[]);
            }
            evaluation.checks.push(checked.result);
            // A number that seems worse may yet prove level, once it is measured beside the start.
            let is_broken = |check: &CheckResult| check.has_failed() && check.outcome != CheckOutcome::WorseThanStart;
            if plan.is_guardrail && evaluation.checks.iter().any(is_broken) {
                break;
            }
        }
        Ok(())
    }

    /// Where only the code has changed, a test that no longer runs may be the very one that failed. Any other loss
    /// becomes a doubt.
    fn must_run_all_tests(&self, plan: &Plan, candidate: &Candidate, claims: Claims) -> Result<bool> {
        let failed_at_start = !self.baseline()?.checks[plan.index].passed();
        Ok(failed_at_start && !claims.explains_check_changes && !self.check_files(candidate)?.has_any())
    }

    /// The commit for the holdouts. It keeps configuration that the work is known to need.
    fn with_users_files(&self, candidate: &Candidate, evaluation: &Evaluation) -> Result<String> {
        let is_needed = |file: &PutBack| {
            let mut doubts = evaluation.findings.doubts.iter();
            doubts.any(|doubt| doubt.kind() == DoubtKind::ChangedConfig && file.path == doubt.path)
        };
        let mut files = self.check_files(candidate)?.put_back(false);
        files.retain(|file| !is_needed(file));
        Ok(candidate.with_users(&self.context.repo, &files)?.id)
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
            let commit = self.with_users_files(candidate, evaluation)?;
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
