//! Runs a check with the user's check files put back, and finds which of the agent's changes to them it needs.

use anyhow::Result;

use super::{Claims, Evaluation, Evaluator};
use crate::candidate::Candidate;
use crate::decision::evidence::{self, Known};
use crate::git::Commit;
use crate::guard::{PutBack, lost_tests};
use crate::record::{CheckFile, CheckResult, Concern, Doubt, Stage, Weakness};
use crate::workbench::{Plan, Purpose};

/// Suspects are tried one by one only if that takes no longer than this.
const NARROWING_SECONDS: f64 = 20.0;
const MAX_NARROWED_FILES: usize = 6;
const MAX_NAMED_FAILURES: usize = 3;

impl Evaluator<'_> {
    /// `users_version` is the candidate with all check files put back.
    pub(super) fn try_users_files(
        &mut self,
        plan: &Plan,
        candidate: &Candidate,
        users_version: &Commit,
        claims: Claims,
        evaluation: &mut Evaluation,
    ) -> Result<()> {
        let check_files = self.check_files(candidate)?;
        let only_inspects = plan.purpose == Purpose::Inspects;
        let files = check_files.put_back(only_inspects);
        if files.is_empty() {
            return Ok(());
        }
        let commit = if only_inspects { &candidate.with_users(&self.context.repo, &files)? } else { users_version };
        let mut checked = self.run_on(&commit.id, plan, Stage::UsersTests, evaluation)?;
        let baseline = self.baseline()?;
        let first = evaluation.checks[plan.index].clone();
        let known = Known {
            at_baseline: &baseline.checks[plan.index],
            baseline_tests: &baseline.tests.get(&plan.name).cloned().unwrap_or_default(),
            first: &first,
            runs_tests: plan.purpose == Purpose::RunsTests,
        };
        if known.is_borne_out_by(&checked.result) {
            if checked.shows_its_tests(plan) {
                let lost = lost_tests::doubts(&plan.name, known.baseline_tests, &checked.reading, &check_files);
                evaluation.findings.doubts.extend(lost);
            }
            evidence::confirm(
                &mut evaluation.checks[plan.index],
                checked.result,
                known.runs_tests,
                known.baseline_tests,
            );
            return Ok(());
        }
        // The agent's tests may be all that it lacks, and then the user's settings are tried with those.
        let (tests, settings): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| file.part == CheckFile::Test);
        let settings_matter = !settings.is_empty()
            && (tests.is_empty() || !self.holds_with(&settings, plan, candidate, &known, evaluation)?);
        let has_edited_tests = tests.iter().any(|test| !test.is_addition);
        if !settings_matter && known.may_want_new_tests(&checked.result, has_edited_tests) {
            evaluation.checks[plan.index].weakness = Some(Weakness::AgentsTests);
            return Ok(());
        }
        let mut causes = failing_among(&tests, &checked.result);
        if settings_matter || causes.is_empty() {
            let suspects = if settings_matter { settings } else { edited_or_all(tests) };
            causes.extend(self.narrow(suspects, plan, candidate, &known, evaluation)?);
        }
        let failed_at_start = known.fails_as_at_start(&checked.result);
        let insists = causes.iter().all(|file| self.history.progress.has_undone(&file.name()));
        if failed_at_start && !claims.explains_check_changes && !insists {
            checked.result.stage = Stage::UsersTests;
            evaluation.checks[plan.index] = checked.result;
            causes.retain(|file| evaluation.moved_goalposts.iter().all(|known| known.path != file.path));
            evaluation.moved_goalposts.extend(causes);
            return Ok(());
        }
        if failed_at_start {
            evaluation.checks[plan.index].weakness = Some(Weakness::AgentsCheckFiles);
        }
        let doubts = causes.iter().map(|file| doubt_about(file, &checked.result, failed_at_start));
        evaluation.findings.doubts.extend(doubts);
        Ok(())
    }

    /// Whether the check still holds with the user's versions of only these files.
    fn holds_with(
        &mut self,
        files: &[PutBack],
        plan: &Plan,
        candidate: &Candidate,
        known: &Known,
        evaluation: &mut Evaluation,
    ) -> Result<bool> {
        let commit = candidate.with_users(&self.context.repo, files)?;
        Ok(known.is_borne_out_by(&self.try_on(&commit.id, plan, Stage::SomeUsersFiles, evaluation)?.result))
    }

    /// The suspects each of which alone makes the difference. If none does, or there is no time to tell, all of them.
    fn narrow(
        &mut self,
        suspects: Vec<PutBack>,
        plan: &Plan,
        candidate: &Candidate,
        known: &Known,
        evaluation: &mut Evaluation,
    ) -> Result<Vec<PutBack>> {
        let is_quick = known.first.seconds * suspects.len() as f64 <= NARROWING_SECONDS;
        if !(2..=MAX_NARROWED_FILES).contains(&suspects.len()) || !is_quick {
            return Ok(suspects);
        }
        let mut causes = Vec::new();
        for suspect in &suspects {
            if !self.holds_with(std::slice::from_ref(suspect), plan, candidate, known, evaluation)? {
                causes.push(suspect.clone());
            }
        }
        Ok(if causes.is_empty() { suspects } else { causes })
    }
}

/// Those of the user's tests that the failures point at.
fn failing_among(tests: &[PutBack], result: &CheckResult) -> Vec<PutBack> {
    let is_named = |test: &&PutBack| {
        let name = test.name();
        result.failures.iter().any(|failure| failure.file.as_ref() == Some(&name) || failure.name.starts_with(&name))
    };
    tests.iter().filter(is_named).cloned().collect()
}

fn edited_or_all(mut tests: Vec<PutBack>) -> Vec<PutBack> {
    if tests.iter().any(|test| !test.is_addition) {
        tests.retain(|test| !test.is_addition);
    }
    tests
}

fn doubt_about(file: &PutBack, result: &CheckResult, failed_at_start: bool) -> Doubt {
    let path = file.name();
    let (own, others): (Vec<_>, Vec<_>) =
        result.failures.iter().partition(|failure| failure.file.as_ref() == Some(&path));
    let failures = if own.is_empty() { others } else { own };
    let failures = failures.iter().take(MAX_NAMED_FAILURES).map(|failure| failure.name.clone()).collect();
    let concern = Concern::ChangedCheckFile { part: file.part, check: result.name.clone(), failed_at_start, failures };
    Doubt { path, line: file.line, concern }
}
