//! Runs the checks on a commit that no iteration has seen: a whole stack, or a change without the user's uncommitted work.

use anyhow::Result;

use super::Evaluator;
use crate::context::Task;
use crate::record::{CheckResult, Stage};
use crate::workbench::Turn;

impl Evaluator<'_> {
    /// The first check that fails, and the place in `tasks` of the one that it ran for. With no tasks the checks run
    /// once, for the run's own.
    pub fn first_failure(
        &mut self,
        commit: &str,
        stage: Stage,
        tasks: &[Task],
    ) -> Result<Option<(usize, CheckResult)>> {
        let agents_files = self.bench.workspace.enter_clean(commit)?;
        let mut failure = None;
        for index in 0..tasks.len().max(1) {
            if let Some(task) = tasks.get(index) {
                self.bench.launcher.item = Some((task.id.clone(), task.file.clone()));
            }
            if let Some(result) = self.first_failing_command(stage)? {
                failure = Some((index, result));
                break;
            }
            self.bench.tidy()?;
        }
        self.bench.workspace.leave_clean(agents_files)?;
        Ok(failure)
    }

    fn first_failing_command(&self, stage: Stage) -> Result<Option<CheckResult>> {
        for plan in self.bench.plans.iter().filter(|plan| plan.turn == Turn::Command) {
            let result = self.check(plan, stage)?.result;
            if !result.passed() {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }
}
