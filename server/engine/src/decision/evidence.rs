//! What a check's second run, on a clean checkout, says about its first.

use crate::record::{BaselineTests, CheckResult, Stage, Weakness};

/// One check on a clean checkout.
pub struct Rerun<'a> {
    pub result: CheckResult,
    pub at_baseline: &'a CheckResult,
    pub baseline_tests: &'a BaselineTests,
    /// The check runs tests, as opposed to building or linting.
    pub runs_tests: bool,
    /// Its runner reported, and ran every test that it ran at the baseline.
    pub ran_all_tests: bool,
    /// The agent changed tests that were there at the start.
    pub has_edited_tests: bool,
    /// The agent wrote the script or the manifest that the check runs by.
    pub is_agents_script: bool,
}

impl Rerun<'_> {
    /// A check may ask for new tests, as a coverage floor does. If it fails without them, that shows no cheat.
    fn needs_new_tests(&self) -> bool {
        let failed_before_too = !self.has_edited_tests && !self.at_baseline.passed();
        self.result.stage == Stage::UsersTests
            && !self.result.passed()
            && self.result.failed == 0
            && (self.baseline_tests.found_none || self.ran_all_tests || failed_before_too)
    }

    fn ran_no_test(&self) -> bool {
        self.result.passed()
            && self.runs_tests
            && self.result.tests == Some(0)
            && (self.result.stage == Stage::UsersTests || self.baseline_tests.reported)
    }

    /// Brings `first` up to date, and gives whether the rerun bears it out.
    pub fn weigh(self, first: &mut CheckResult) -> bool {
        if !self.result.passed() && !self.needs_new_tests() {
            *first = self.result;
            return false;
        }
        if self.is_agents_script {
            first.weakness = Some(Weakness::AgentsScript);
        } else if self.ran_no_test() || self.needs_new_tests() {
            first.weakness = Some(Weakness::AgentsTests);
        }
        if !self.result.passed() {
            return true;
        }
        if first.value().is_none() {
            // What the repeats will cost, as the agent's own workspace may have warmer caches.
            first.seconds = first.seconds.max(self.result.seconds);
        } else if self.result.gain_over(first).is_some_and(|gain| gain < 0.0) {
            // A gain must show each time that it is measured, which luck seldom does.
            *first = CheckResult { stage: Stage::Workspace, weakness: first.weakness, ..self.result };
        }
        true
    }
}
