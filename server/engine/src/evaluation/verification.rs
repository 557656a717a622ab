//! Before a run may succeed, its checks run on a clean checkout: with the user's check files, and as it is. What that
//! cannot settle becomes a doubt.

use anyhow::Result;

use super::{Claims, Evaluation, Evaluator};
use crate::candidate::Candidate;
use crate::decision::evidence;
use crate::guard::{lost_tests, self_running};
use crate::record::{Concern, Doubt, Iteration, Stage, Weakness};
use crate::workbench::{Plan, Purpose, Turn};

impl Evaluator<'_> {
    /// A check that fails here takes the place of its first result.
    pub(super) fn verify(&mut self, candidate: &Candidate, claims: Claims, evaluation: &mut Evaluation) -> Result<()> {
        let files = self.check_files(candidate)?;
        let plans: Vec<_> = self.bench.plans.iter().filter(|plan| plan.turn == Turn::Command).cloned().collect();
        // The user's version goes first, so that no test of the agent's has run beside its caches.
        let users_version = candidate.with_users(&self.context.repo, &files.put_back(false))?;
        let agents_files = self.bench.workspace.enter_clean(&users_version.id)?;
        for plan in &plans {
            self.try_users_files(plan, candidate, &users_version, claims, evaluation)?;
        }
        if evaluation.moved_goalposts.is_empty() {
            self.bench.switch_to(&candidate.commit.id)?;
            for plan in &plans {
                self.rerun_on_result(plan, candidate, claims, evaluation)?;
            }
        }
        if evaluation.moved_goalposts.is_empty() && evaluation.commands_pass() {
            self.look_for_shortcuts(&plans, candidate, evaluation)?;
            self.try_new_tests(&plans, candidate, evaluation)?;
            evaluation.findings.doubts.extend(self_running::doubts(&files.changes, &self.bench.bounds));
            evaluation.findings.check_files = files.names();
            evaluation.findings.check_files.truncate(Iteration::MAX_LISTED_PROBLEMS);
        } else {
            evaluation.findings.doubts.clear();
        }
        put_in_order(&mut evaluation.findings.doubts);
        self.bench.workspace.leave_clean(agents_files)
    }

    fn rerun_on_result(
        &self,
        plan: &Plan,
        candidate: &Candidate,
        claims: Claims,
        evaluation: &mut Evaluation,
    ) -> Result<()> {
        let files = self.check_files(candidate)?;
        let expected = &self.baseline()?.tests.get(&plan.name).cloned().unwrap_or_default();
        let mut checked = self.check(plan, Stage::CleanCheckout)?;
        if files.has_configuration() {
            checked.excuse_silence();
        }
        if self.must_run_all_tests(plan, candidate, claims)? {
            checked.fail_if_tests_are_missing(plan, expected, &files.unlinked);
        }
        let first = &mut evaluation.checks[plan.index];
        if !checked.result.passed() {
            *first = checked.result;
            return Ok(());
        }
        let doubts = &mut evaluation.findings.doubts;
        if checked.shows_its_tests(plan) {
            doubts.extend(lost_tests::doubts(&plan.name, expected, &checked.reading, &files));
        }
        // The runner's configuration may ask for examples too, and then their files are in the tests' names.
        let named_files: Vec<_> =
            checked.reading.names.iter().filter_map(|name| Some(name.split_once("::")?.0)).collect();
        let is_run = |path: &&String| plan.runs_examples || named_files.iter().any(|named| path.ends_with(named));
        for file in files.altered_examples.iter().filter(is_run).filter_map(|path| files.changes.file(path)) {
            let concern = Concern::ChangedExample(plan.name.clone());
            doubts.push(Doubt { path: file.path.clone(), line: file.first_changed_line(), concern });
        }
        evidence::confirm(first, checked.result, plan.purpose == Purpose::RunsTests, expected);
        if self.has_agents_script(plan) {
            first.weakness = Some(Weakness::AgentsScript);
        }
        Ok(())
    }

    fn has_agents_script(&self, plan: &Plan) -> bool {
        let folder = &self.bench.workspace.folder;
        plan.unwritten.iter().any(|globs| folder.paths().any(|path| globs.matches(&path.to_string())))
    }
}

/// The gravest first, and one of each kind for a file.
fn put_in_order(doubts: &mut Vec<Doubt>) {
    let key = |doubt: &Doubt| (doubt.kind(), doubt.path.clone());
    doubts.sort_by_key(key);
    doubts.dedup_by_key(|doubt| key(doubt));
    doubts.truncate(Iteration::MAX_LISTED_PROBLEMS);
}
