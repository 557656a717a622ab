//! A rubric, judged by a separate agent that can change nothing and never sees the maker's words.

use std::path::Path;

use anyhow::Result;
use loopspec_spec::format::{Check, Setting};
use serde::Deserialize;

use super::call::{Errand, REPORT};
use super::iteration::Candidate;
use super::patch::Patch;
use super::{Runner, Site};
use crate::git::Change;
use crate::record::{AgentEnding, CheckResult, Criterion, Failure, Iteration, Verdict};
use crate::workspace::untrusted;
use crate::{prompt, text};

const MAX_REPORT_BYTES: usize = 1024 * 1024;

#[derive(Deserialize)]
struct Report {
    criteria: Vec<Judgement>,
}

#[derive(Deserialize)]
struct Judgement {
    met: bool,
    why: Option<String>,
}

impl Runner<'_> {
    /// Replaces "not judged yet" for the guardrails' judges or for the others, as long as all before it pass and the caps leave room.
    pub(super) fn run_judges(
        &self,
        site: &Site,
        candidate: &Candidate,
        iteration: &mut Iteration,
        guardrails: bool,
    ) -> Result<()> {
        let spec = &self.contract.spec;
        let is_due = |(index, check): &(usize, &Setting<Check>)| {
            !check.rubric.is_empty() && site.plans[*index].is_guardrail == guardrails
        };
        for (index, check) in spec.checks().enumerate().filter(is_due) {
            let pending = iteration.checks[index].clone();
            iteration.checks[index] = match self.log.history.standing.judgement(&pending.name, &candidate.commit.tree) {
                Some(earlier) => earlier.clone(),
                None if iteration.unmetered || self.terms().is_spent(self.control.spend()) => break,
                None => self.judge(site, check, candidate, iteration, pending)?,
            };
            if !iteration.checks[index].passed() {
                break;
            }
        }
        Ok(())
    }

    fn judge(
        &self,
        site: &Site,
        check: &Check,
        candidate: &Candidate,
        iteration: &mut Iteration,
        pending: CheckResult,
    ) -> Result<CheckResult> {
        let (spec, started) = (&self.contract.spec, self.control.elapsed());
        let snapshot = &self.log.history.start.snapshot.id;
        // A commit of its own, as the run's commits carry the maker's summaries.
        let changes = self.repo.changes(snapshot, &candidate.commit.id)?;
        let files: Vec<_> = changes.iter().map(Change::outcome).collect();
        let (commit, _) = self.repo.commit(Some(snapshot), false, "The work to be judged", &files)?;
        let judged = site.workspace.check_out_for_judge(&commit.id)?;
        let prompt = prompt::for_judge(
            self.contract,
            check,
            self.item().map(|(_, file)| std::fs::read_to_string(file)).transpose()?,
            Patch::between(&self.repo, snapshot, &commit.id)?.text,
            &self.control.secrets,
        );
        let errand = Errand {
            agent: check.judge.as_deref().unwrap_or(&spec.agent),
            number: iteration.number,
            label: &format!("judge {}", pending.name),
            prompt: &prompt,
            timeout: check.timeout.0,
            judged: Some(&judged),
        };
        let answer = self.call(site, &errand)?;
        iteration.unmetered |= answer.is_unmetered;
        let mut result = CheckResult {
            seconds: text::to_millisecond(self.control.elapsed() - started),
            agents_own: check.is_self_graded(&spec.agent),
            ..pending
        };
        let report = untrusted::read_beneath(&answer.exchange, Path::new(REPORT), MAX_REPORT_BYTES).ok();
        let report = report.and_then(|bytes| serde_json::from_slice::<Report>(&bytes).ok());
        let (verdict, problem) =
            match (answer.ending, report.filter(|report| report.criteria.len() == check.rubric.len())) {
                (AgentEnding::Finished, Some(report)) => {
                    let why = |judgement: &Judgement| {
                        text::one_line(&self.control.secrets.clean(judgement.why.as_deref().unwrap_or_default()), 600)
                    };
                    let criteria = check.rubric.texts().zip(&report.criteria);
                    result.criteria = criteria
                        .map(|(text, found)| Criterion {
                            text: text::one_line(text, 200),
                            met: found.met,
                            why: why(found),
                        })
                        .collect();
                    let unmet = result.criteria.iter().filter(|criterion| !criterion.met);
                    result.failures = unmet
                        .map(|unmet| Failure {
                            name: unmet.text.clone(),
                            message: unmet.why.clone(),
                            ..Failure::default()
                        })
                        .collect();
                    result.failed = result.failures.len();
                    (if result.failed == 0 { Verdict::Pass } else { Verdict::Fail }, None)
                }
                (
                    AgentEnding::Missing { output }
                    | AgentEnding::Refused { output }
                    | AgentEnding::Failed { output, .. },
                    _,
                ) => {
                    result.output = output;
                    (Verdict::Error, Some("the judge failed"))
                }
                (AgentEnding::Finished, None) => (Verdict::Fail, Some("no verdict for each criterion")),
                (AgentEnding::Capped, _) => (Verdict::Fail, Some("a spend cap ended the judge")),
                _ => (Verdict::Fail, Some("the judge timed out")),
            };
        Ok(CheckResult { verdict, problem: problem.map(str::to_owned), ..result })
    }
}
