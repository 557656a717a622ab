//! Before a run may succeed, its checks must pass on a clean checkout: with the user's own tests, and as it is.

use anyhow::Result;

use super::{Evaluation, Evaluator};
use crate::candidate::Candidate;
use crate::decision::evidence::Rerun;
use crate::guard::{UsersTests, baseline_tests};
use crate::record::{CheckResult, Stage};
use crate::workbench::{Plan, Purpose, Turn};

impl Evaluator<'_> {
    /// A check that fails here takes the place of its first result.
    pub(super) fn verify(&mut self, candidate: &Candidate, evaluation: &mut Evaluation) -> Result<()> {
        let repo = &self.context.repo;
        let tests = self.users_tests(candidate)?;
        let is_green = evaluation.commands_pass();
        if !is_green && tests.restored.is_empty() {
            return Ok(());
        }
        // The user's version goes first, so that no test of the agent's has run beside its caches.
        let users_version = candidate.with_users_tests(repo, &tests)?;
        let agents_files = self.bench.workspace.enter_clean(&users_version)?;
        let mut users_tests_pass = true;
        if users_version != candidate.commit.id {
            users_tests_pass = self.rerun_checks(&tests, Stage::UsersTests, &mut evaluation.checks)?;
            self.bench.tidy()?;
            self.bench.workspace.write(&repo.changes(&users_version, &candidate.commit.id)?)?;
            self.bench.workspace.settle_git(&candidate.commit.id, true)?;
        }
        if !users_tests_pass {
            evaluation.weakened_tests = tests.restored.clone();
        } else if is_green {
            self.rerun_checks(&tests, Stage::CleanCheckout, &mut evaluation.checks)?;
        }
        self.bench.workspace.leave_clean(agents_files)
    }

    /// Gives whether every check bore out its first result.
    fn rerun_checks(&self, tests: &UsersTests, stage: Stage, results: &mut [CheckResult]) -> Result<bool> {
        let baseline = self.baseline()?;
        let mut all_agree = true;
        for plan in self.bench.plans.iter().filter(|plan| plan.turn == Turn::Command) {
            if stage == Stage::UsersTests && plan.purpose == Purpose::Inspects && !tests.has_deletions {
                continue;
            }
            let expected = &baseline.tests.get(&plan.name).cloned().unwrap_or_default();
            let mut checked = self.check(plan, stage)?;
            checked.fail_if_tests_are_missing(plan, expected, tests);
            let reading = &checked.reading;
            let rerun = Rerun {
                ran_all_tests: reading.reported
                    && reading.ran > 0
                    && baseline_tests::missing(expected, reading, tests).is_empty(),
                result: checked.result,
                at_baseline: &baseline.checks[plan.index],
                baseline_tests: expected,
                runs_tests: plan.purpose == Purpose::RunsTests,
                has_edited_tests: !tests.restored.is_empty(),
                is_agents_script: self.has_agents_script(plan),
            };
            all_agree &= rerun.weigh(&mut results[plan.index]);
        }
        Ok(all_agree)
    }

    fn has_agents_script(&self, plan: &Plan) -> bool {
        plan.unwritten
            .iter()
            .any(|globs| self.bench.workspace.folder.paths().any(|path| globs.matches(&path.to_string())))
    }
}
