//! A rubric, judged by a separate agent that can change nothing and never sees the working agent's words.

use anyhow::Result;
use loopspec_spec::format::Check;
use serde::Deserialize;

use super::{Evaluation, Evaluator};
use crate::agent_call::{self, Reply, Request};
use crate::attempt::agent_files;
use crate::candidate::Candidate;
use crate::git::{Change, Commit, Patch};
use crate::record::{
    Activity, AgentEnding, CheckKind, CheckOutcome, CheckResult, Criterion, Failure, Obstacle, Stage, Weakness,
};
use crate::workbench::{Plan, Turn};
use crate::{prompt, text};

const MAX_REPORT_BYTES: usize = 1024 * 1024;

#[derive(Deserialize)]
struct Judgements {
    criteria: Vec<Judgement>,
}

#[derive(Deserialize)]
struct Judgement {
    met: bool,
    why: Option<String>,
}

impl Evaluator<'_> {
    /// Those of the guardrails or the others, as long as each passes and the caps leave room. Files that a judge has
    /// seen before get the same verdict again.
    pub(super) fn run_judges(
        &self,
        candidate: &Candidate,
        evaluation: &mut Evaluation,
        of_guardrails: bool,
    ) -> Result<()> {
        let context = self.context;
        for (plan, check) in self.bench.plans.iter().zip(context.contract.spec.checks()) {
            if plan.turn != Turn::Judge || plan.is_guardrail != of_guardrails {
                continue;
            }
            let result = &mut evaluation.checks[plan.index];
            if let Some(earlier) = self.history.progress.judgement(&plan.name, &candidate.commit.tree) {
                *result = earlier.clone();
            } else if !evaluation.is_unmetered && !context.limits().is_spent(context.supervisor.spend()) {
                let started = context.supervisor.elapsed();
                let reply = self.ask_judge(check, &plan.name, &candidate.commit)?;
                evaluation.is_unmetered |= reply.is_unmetered;
                result.seconds = text::to_millisecond(context.supervisor.elapsed() - started);
                self.take_judgement(check, &reply, result);
            }
            if !result.passed() {
                break;
            }
        }
        Ok(())
    }

    /// One judge's verdict on any commit. `None` if the caps leave no room for the call.
    pub fn judge(&self, plan: &Plan, commit: &Commit) -> Result<Option<CheckResult>> {
        let context = self.context;
        let Some(check) = context.contract.spec.checks().nth(plan.index) else { return Ok(None) };
        if context.limits().is_spent(context.supervisor.spend()) {
            return Ok(None);
        }
        let mut result = self.check_in_turn(plan, Stage::Workspace)?.result;
        let started = context.supervisor.elapsed();
        let reply = self.ask_judge(check, &plan.name, commit)?;
        result.seconds = text::to_millisecond(context.supervisor.elapsed() - started);
        self.take_judgement(check, &reply, &mut result);
        Ok(Some(result))
    }

    fn ask_judge(&self, check: &Check, name: &str, work: &Commit) -> Result<Reply> {
        let context = self.context;
        let snapshot = &self.history.start.snapshot.id;
        // A commit of its own, as the run's commits carry the working agent's summaries.
        let files: Vec<_> = context.repo.changes(snapshot, &work.id)?.iter().map(Change::outcome).collect();
        let (commit, _) = context.repo.commit(Some(snapshot), false, "The work to be judged", &files)?;
        let diff = Patch::between(&context.repo, snapshot, &commit.id)?.text;
        // The judge is an agent too, which files such as `AGENTS.md` would steer.
        let steering = agent_files::changes_in(&context.repo, self.history, self.bench, &commit)?;
        let put_back: Vec<_> = steering.iter().map(|change| change.reversed().outcome()).collect();
        let checkout = self.bench.workspace.check_out_for_judge(&context.repo.with_files(&commit, &put_back)?.id)?;
        let request = Request {
            agent: check.judge.as_deref().unwrap_or(&context.contract.spec.agent),
            activity: Activity::Judge { iteration: self.iteration, name: context.supervisor.label(name) },
            iteration: self.iteration,
            file_stem: text::slug(&format!("judge {name}")),
            prompt: &prompt::for_judge(context, check, &diff)?,
            timeout: check.timeout.0,
            read_only_files: Some(&checkout),
        };
        agent_call::call(context, self.bench, &request)
    }

    fn take_judgement(&self, check: &Check, reply: &Reply, result: &mut CheckResult) {
        if check.is_self_graded(&self.context.contract.spec.agent) {
            result.weakness = Some(Weakness::AgentsModel);
        }
        if let Some(output) = reply.ending.output() {
            result.output = output.to_owned();
            result.outcome = CheckOutcome::CannotRun(Obstacle::JudgeFailed);
            return;
        }
        result.outcome = match (&reply.ending, self.criteria(check, reply)) {
            (AgentEnding::Finished, Some(criteria)) => {
                let as_failure = |unmet: &Criterion| Failure {
                    name: unmet.text.clone(),
                    message: unmet.why.clone(),
                    ..Failure::default()
                };
                result.failures = criteria.iter().filter(|criterion| !criterion.met).map(as_failure).collect();
                result.failed = result.failures.len();
                result.kind = CheckKind::Judge(criteria);
                if result.failed == 0 { CheckOutcome::Passed } else { CheckOutcome::CriteriaUnmet }
            }
            (AgentEnding::Finished, None) => CheckOutcome::JudgeIncomplete,
            (AgentEnding::Capped, _) => CheckOutcome::JudgeCapped,
            _ => CheckOutcome::JudgeTimedOut,
        };
    }

    /// `None` unless the report has a verdict for each criterion.
    fn criteria(&self, check: &Check, reply: &Reply) -> Option<Vec<Criterion>> {
        let report: Judgements = serde_json::from_slice(&reply.report(MAX_REPORT_BYTES).ok()?).ok()?;
        if report.criteria.len() != check.rubric.len() {
            return None;
        }
        let criteria = check.rubric.texts().zip(report.criteria).map(|(text, judgement)| Criterion {
            text: text::one_line(text, 200),
            met: judgement.met,
            why: text::one_line(&self.context.clean(&judgement.why.unwrap_or_default()), 600),
        });
        Some(criteria.collect())
    }
}
