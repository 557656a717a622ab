//! Runs the agent's new tests on the code as it was at the start, to see which of them need the change.

use anyhow::Result;

use super::{Evaluation, Evaluator};
use crate::candidate::Candidate;
use crate::record::{CheckOutcome, Iteration, NewTest, Stage};
use crate::text;
use crate::workbench::{Plan, Purpose};

impl Evaluator<'_> {
    pub(super) fn try_new_tests(
        &mut self,
        plans: &[Plan],
        candidate: &Candidate,
        evaluation: &mut Evaluation,
    ) -> Result<()> {
        let files = self.check_files(candidate)?;
        let mut added = files.changes.to_tests().added;
        added.truncate(Iteration::MAX_LISTED_PROBLEMS);
        if added.is_empty() {
            return Ok(());
        }
        // A test inside a new source file cannot even exist without the change.
        let mut fails: Vec<_> =
            added.iter().map(|new| !new.file.is_test() && new.file.change.before.is_none()).collect();
        let commit = self.context.repo.with_files(&self.history.basis, &files.agents_tests)?;
        for plan in plans.iter().filter(|plan| plan.purpose != Purpose::Inspects && !plan.is_metric) {
            let checked = self.try_on(&commit.id, plan, Stage::NewTests, evaluation)?;
            let result = &checked.result;
            if result.passed() || matches!(result.outcome, CheckOutcome::CannotRun(_)) {
                continue;
            }
            let passed_at_start = self.baseline()?.checks[plan.index].passed();
            let ran_nothing = passed_at_start && result.tests.unwrap_or(0) == 0;
            for (new, fails) in added.iter().zip(&mut fails) {
                let path = &new.file.path;
                let is_unloaded = checked.reading.unloaded.iter().any(|file| path.ends_with(file));
                let mut places = result.failures.iter().filter_map(|failure| failure.file.as_ref()).peekable();
                let did_not_build = ran_nothing && (places.peek().is_none() || places.any(|file| file == path));
                *fails |= is_unloaded
                    || did_not_build
                    || result.failures.iter().any(|failure| new.test.is_called(&failure.name));
            }
        }
        let tests = added.iter().zip(fails).map(|(new, fails_without_change)| NewTest {
            name: text::one_line(&self.context.clean(&format!("{}::{}", new.file.path, new.test.name)), 200),
            fails_without_change,
        });
        evaluation.findings.new_tests = tests.collect();
        Ok(())
    }
}
