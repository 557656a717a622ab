//! Before a run may succeed, its checks must pass on a clean checkout: with the user's own tests, and as it is.

use anyhow::{Context, Result};

use super::checks::{Checked, hold_to_roster};
use super::iteration::Candidate;
use super::plan::Plan;
use super::{Runner, Site};
use crate::git::Source;
use crate::guard::UsersTests;
use crate::record::{CheckResult, Iteration, Stage, Violation, ViolationKind};

impl Runner<'_> {
    /// Puts any failure in the place of the iteration's verdict, and undoes edits to tests that hid one.
    pub(super) fn verify(&self, site: &mut Site, candidate: &mut Candidate, iteration: &mut Iteration) -> Result<()> {
        let tests = self.users_tests(site, candidate)?;
        let is_green = iteration.commands_pass();
        if !is_green && tests.restored.is_empty() {
            return Ok(());
        }
        let users = self.users_version(candidate, &tests)?;

        // The user's version goes first, so that no test of the agent's has run beside its caches.
        let agents = site.workspace.enter_clean(users.as_ref().unwrap_or(&candidate.commit.id))?;
        let mut hid_a_failure = false;
        if let Some(users) = &users {
            hid_a_failure = !self.verify_stage(site, &tests, Stage::UsersTests, iteration)?;
            site.tidy()?;
            site.workspace.write(&self.repo.changes(users, &candidate.commit.id)?)?;
            site.workspace.settle_git(&candidate.commit.id, true)?;
        }
        if is_green && !hid_a_failure {
            self.verify_stage(site, &tests, Stage::CleanCheckout, iteration)?;
        }
        site.workspace.leave_clean(agents)?;
        if hid_a_failure && !tests.restored.is_empty() {
            self.undo_test_edits(site, candidate, &tests.restored, iteration)?;
        }
        Ok(())
    }

    /// The candidate with the user's tests put back, unless it has them anyway.
    pub(super) fn users_version(&self, candidate: &Candidate, tests: &UsersTests) -> Result<Option<String>> {
        let files: Vec<_> = tests.restored.iter().chain(&tests.removed).cloned().collect();
        let users = (!files.is_empty())
            .then(|| self.repo.commit(Some(&candidate.commit.id), false, "With the original tests", &files));
        Ok(users.transpose()?.map(|(commit, _)| commit.id))
    }

    /// Whether every check passed.
    fn verify_stage(&self, site: &Site, tests: &UsersTests, stage: Stage, iteration: &mut Iteration) -> Result<bool> {
        let baseline = self.log.history.baseline.as_ref().context("the run has no baseline")?;
        let mut all_passed = true;
        for (index, plan) in site.plans.iter().enumerate().filter(|(_, plan)| !plan.is_judge && !plan.is_holdout) {
            if stage == Stage::UsersTests && plan.is_static && !tests.has_deletions {
                continue;
            }
            let mut checked = self.check(site, plan, iteration.number, stage)?;
            let roster = baseline.rosters.get(&plan.name).cloned().unwrap_or_default();
            hold_to_roster(&mut checked, plan, &roster, tests);
            let Checked { result, reading } = checked;
            // A check may ask for new tests, as a coverage floor does. Taking them away then shows no cheat.
            let all_tests_pass = reading.reported && reading.ran > 0 && roster.absentees(&reading, tests).is_empty();
            let needs_new_tests = stage == Stage::UsersTests
                && result.failed == 0
                && (roster.found_none
                    || all_tests_pass
                    || (tests.restored.is_empty() && !baseline.checks[index].passed()));
            let ran_no_test = result.passed()
                && plan.runs_tests
                && result.tests == Some(0)
                && (stage == Stage::UsersTests || roster.reported);
            let recorded = &mut iteration.checks[index];
            recorded.agents_own |= ran_no_test || is_self_written(site, plan) || (needs_new_tests && !result.passed());
            if recorded.value.is_none() && result.passed() {
                // What the repeats will cost, as the agent's own workspace may have warmer caches.
                recorded.seconds = recorded.seconds.max(result.seconds);
            }
            if !result.passed() && !needs_new_tests {
                (*recorded, all_passed) = (result, false);
            } else if result.passed() && result.gain_over(recorded).is_some_and(|gain| gain < 0.0) {
                // A gain must show each time that it is measured, which luck seldom does.
                *recorded = CheckResult { stage: Stage::Workspace, agents_own: recorded.agents_own, ..result };
            }
        }
        Ok(all_passed)
    }

    fn undo_test_edits(
        &self,
        site: &mut Site,
        candidate: &mut Candidate,
        originals: &[(bstr::BString, Source)],
        iteration: &mut Iteration,
    ) -> Result<()> {
        self.preserve_once(&candidate.commit, iteration)?;
        let message = "changed the tests in {}, and the original ones still fail; the change was undone (`unprotect` would allow it)";
        iteration
            .violations
            .extend(originals.iter().map(|(path, _)| Violation::about(path, ViolationKind::Protected, message)));
        let (mended, _) = self.repo.commit(Some(&candidate.commit.id), false, "With the original tests", originals)?;
        site.workspace.write(&self.repo.changes(&candidate.commit.id, &mended.id)?)?;
        *candidate = self.candidate_of(self.repo.changes(&self.log.history.head.id, &mended.id)?, iteration)?;
        Ok(())
    }
}

/// Whether the agent wrote the very script or manifest that the check runs by.
fn is_self_written(site: &Site, plan: &Plan) -> bool {
    plan.unwritten.iter().any(|globs| site.workspace.folder.paths().any(|path| globs.matches(&path.to_string())))
}
