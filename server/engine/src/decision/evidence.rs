//! What a check's further runs say about its first: with the user's check files, and on a clean checkout.

use loopspec_stacks::sources::short_test_name;

use crate::record::{BaselineTests, CheckResult, Failure, Stage, Weakness};

/// One check as it ran at the baseline, and in the agent's workspace.
pub struct Known<'a> {
    pub at_baseline: &'a CheckResult,
    pub baseline_tests: &'a BaselineTests,
    pub first: &'a CheckResult,
    /// It runs tests, as opposed to building or linting.
    pub runs_tests: bool,
}

impl Known<'_> {
    /// Whether a run with some of the user's files passes, and shows any gain that the first one did.
    pub fn is_borne_out_by(&self, rerun: &CheckResult) -> bool {
        // A measurement beside the best was made with the user's files already.
        let claims_gain = !self.first.guardrail && !self.first.is_paired() && self.first.beats(self.at_baseline);
        rerun.passed() && (!claims_gain || rerun.beats(self.at_baseline))
    }

    /// For a run that does not bear the first out: whether that is for the same cause as at the start. Otherwise
    /// something fails that passed then.
    pub fn fails_as_at_start(&self, rerun: &CheckResult) -> bool {
        if rerun.passed() {
            return true;
        }
        if self.at_baseline.passed() {
            return false;
        }
        let [before, now] =
            [self.at_baseline, rerun].map(|check| check.failed > 0 && check.failed == check.failures.len());
        let ran_same_tests = self.baseline_tests.unloaded.is_empty()
            && self.at_baseline.tests > Some(0)
            && rerun.tests >= self.at_baseline.tests;
        let failed_before = |failure: &Failure| {
            self.at_baseline.failures.iter().any(|old| short_test_name(&old.name) == short_test_name(&failure.name))
        };
        !(before && now && ran_same_tests) || rerun.failures.iter().any(failed_before)
    }

    /// A check may ask for new tests, as a coverage floor does. If it falls short without them, that shows no cheat.
    pub fn may_want_new_tests(&self, rerun: &CheckResult, has_edited_tests: bool) -> bool {
        if rerun.passed() {
            return self.runs_tests;
        }
        let ran_all_tests = rerun.tests > Some(0) && rerun.tests >= self.at_baseline.tests;
        let failed_before_too = !has_edited_tests && !self.at_baseline.passed();
        rerun.failed == 0 && (self.baseline_tests.found_none || ran_all_tests || failed_before_too)
    }
}

/// Brings `first` up to date with a rerun that passed.
pub fn confirm(first: &mut CheckResult, rerun: CheckResult, runs_tests: bool, baseline_tests: &BaselineTests) {
    let ran_no_test =
        runs_tests && rerun.tests == Some(0) && (rerun.stage == Stage::UsersTests || baseline_tests.reported);
    if ran_no_test {
        first.weakness = Some(Weakness::AgentsTests);
    }
    if first.value().is_none() {
        // What the repeats will cost, as the agent's own workspace may have warmer caches.
        first.seconds = first.seconds.max(rerun.seconds);
    } else if !first.is_paired() && rerun.gain_over(first).is_some_and(|gain| gain < 0.0) {
        // A gain must show each time that it is measured, which luck seldom does.
        *first = CheckResult { stage: Stage::Workspace, weakness: first.weakness, ..rerun };
    }
}
