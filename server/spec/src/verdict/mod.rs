//! Three separate answers about a spec: whether its task suits a loop, whether it is safe as written, and how well the
//! task would suit one after the offered fixes.

mod account;
mod checks;
mod markdown;
mod reasons;
#[cfg(test)]
mod tests;

mod unconfined;

use serde::Serialize;

pub use account::{Account, WorstCase};
use checks::{CheckKind, Flaw, RatedCheck};
use reasons::{Condition, FitReason, Hazard};
pub use unconfined::{Unconfined, unconfined_commands};

use crate::protection::Verifiers;
use crate::rules::commands::{self, CallName, SpecCommand};
use crate::{Analysis, Files, Finding, Globs, Spec};

const DAY: std::time::Duration = std::time::Duration::from_hours(24);
/// The most reasons of one kind that are listed.
const MAX_LISTED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fit {
    Green,
    Yellow,
    Red,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Design {
    Safe,
    Conditional,
    Unsafe,
}

#[derive(Debug, Serialize)]
pub struct Verdict {
    pub task_fit: Fit,
    pub design: Design,
    pub task_fit_reasons: Vec<String>,
    /// What makes it unsafe, then the conditions on which it is safe.
    pub design_reasons: Vec<String>,
    pub unconfined_commands: Vec<Unconfined>,
}

/// The verdict, with all that `loopspec assess` adds to it.
#[derive(Debug, Serialize)]
pub struct Assessment {
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The task fit once `loopspec check --fix` has made its fixes.
    pub redesign_fit: Fit,
    /// What the fixes would do, then the reasons for `redesign_fit`.
    pub redesign_fit_reasons: Vec<String>,
    #[serde(flatten)]
    pub account: Account,
}

impl Verdict {
    pub fn of(analysis: &Analysis, files: &dyn Files) -> Self {
        let commands = commands::inside_loop(&analysis.spec, files);
        Self::from_checks(analysis, &commands, &checks::rate(analysis, &commands), files)
    }

    fn from_checks(analysis: &Analysis, commands: &[SpecCommand], checks: &[RatedCheck], files: &dyn Files) -> Self {
        let (task_fit, fit_reasons) = task_fit(&analysis.spec, checks);
        let hazards = hazards(analysis, commands, checks, files);
        let conditions = conditions(analysis, checks);
        let design = if !hazards.is_empty() {
            Design::Unsafe
        } else if !conditions.is_empty() {
            Design::Conditional
        } else {
            Design::Safe
        };
        let mut design_reasons: Vec<_> = hazards.iter().map(Hazard::to_string).collect();
        design_reasons.extend(conditions.iter().map(Condition::to_string));
        if design == Design::Safe {
            design_reasons.push(reasons::SAFE.to_owned());
        }
        Self {
            task_fit,
            design,
            task_fit_reasons: fit_reasons.iter().map(FitReason::to_string).collect(),
            design_reasons,
            unconfined_commands: unconfined_commands(&analysis.spec),
        }
    }
}

impl Assessment {
    pub fn of(analysis: &Analysis, files: &dyn Files) -> Self {
        let commands = commands::inside_loop(&analysis.spec, files);
        let checks = checks::rate(analysis, &commands);
        let verdict = Verdict::from_checks(analysis, &commands, &checks, files);
        let fixed = analysis.fix_all(files).map(|(fixed, count)| (Verdict::of(&fixed, files), count));
        let (after_fixes, summary) = match &fixed {
            Some((after, count)) => {
                let design = word(after.design);
                (
                    after,
                    format!("`loopspec check --fix` makes {count} of the offered fixes; the design is then {design}"),
                )
            }
            None => (&verdict, "`loopspec check --fix` would change nothing".to_owned()),
        };
        Self {
            redesign_fit: after_fixes.task_fit,
            redesign_fit_reasons: [&[summary], &after_fixes.task_fit_reasons[..]].concat(),
            account: Account::of(analysis, &commands, &checks),
            verdict,
        }
    }
}

/// An answer as it is spelled in JSON.
pub fn word(answer: impl Serialize) -> String {
    serde_json::json!(answer).as_str().unwrap_or_default().to_owned()
}

fn task_fit<'a>(spec: &Spec, checks: &'a [RatedCheck]) -> (Fit, Vec<FitReason<'a>>) {
    let of_kind = |kind: CheckKind| checks.iter().filter(move |rated| rated.kind == kind);
    if let Some(command) = of_kind(CheckKind::Command).next() {
        return (Fit::Green, vec![FitReason::Command(&command.name)]);
    }
    let judge = of_kind(CheckKind::Judge).next();
    if let Some(metric) = of_kind(CheckKind::Metric).next() {
        if judge.is_some() || of_kind(CheckKind::Metric).count() > 1 {
            return (Fit::Green, vec![FitReason::MetricWithSecondCheck(&metric.name)]);
        }
        if spec.budget.cadence.0.0 >= DAY || metric.check.timeout.0 >= DAY {
            return (Fit::Red, vec![FitReason::OnlySlowMetric(&metric.name)]);
        }
        return (Fit::Yellow, vec![FitReason::OnlyMetric(&metric.name)]);
    }
    if let Some(judge) = judge {
        return (Fit::Yellow, vec![FitReason::OnlyJudge(&judge.name)]);
    }
    if checks.is_empty() {
        return (Fit::Red, vec![FitReason::NoCheck]);
    }
    let mut flaws = Vec::new();
    for rated in checks.iter().take(MAX_LISTED) {
        if let CheckKind::Flawed(flaw) = rated.kind {
            flaws.push(FitReason::Flawed(&rated.name, flaw));
        }
    }
    (Fit::Red, flaws)
}

fn hazards(analysis: &Analysis, commands: &[SpecCommand], checks: &[RatedCheck], files: &dyn Files) -> Vec<Hazard> {
    let mut hazards = Vec::new();
    // Going by the findings leaves out the acts that an allowance has silenced.
    for finding in analysis.findings.iter().filter(|finding| finding.code == "ungated-action").take(MAX_LISTED) {
        hazards.extend(ungated_act_at(finding, &analysis.text, commands));
    }
    if checks.iter().all(|rated| matches!(rated.kind, CheckKind::Flawed(Flaw::CannotFail | Flaw::SelfGraded))) {
        hazards.push(Hazard::NoIndependentCheck);
    }
    let has_judge_or_holdout =
        checks.iter().any(|rated| rated.kind == CheckKind::Judge || !rated.check.hidden.is_empty());
    if analysis.has_finding("writable-verifier")
        && !has_judge_or_holdout
        && are_all_tests_writable(&analysis.spec, commands, files)
    {
        hazards.push(Hazard::AllTestsWritable);
    }
    if analysis.spec.backstop.max_iterations.is_none() {
        hazards.push(Hazard::NoIterationCap);
    }
    if analysis.has_finding("lethal-trifecta") {
        hazards.push(Hazard::DataCanLeak);
    }
    hazards
}

fn ungated_act_at(finding: &Finding, spec_text: &str, commands: &[SpecCommand]) -> Option<Hazard> {
    let command = commands.iter().find(|command| command.value.touches(finding.span.start()))?;
    let (call, _) =
        command.acts().into_iter().find(|(call, _)| command.span(spec_text, &call.origin) == finding.span)?;
    Some(Hazard::UngatedAct { act: CallName::of(call, None), owner: command.owner() })
}

/// Whether the agent may rewrite every test, and every script that a check runs.
fn are_all_tests_writable(spec: &Spec, commands: &[SpecCommand], files: &dyn Files) -> bool {
    let dir = spec.dir();
    let guardrail = &spec.guardrail;
    let calls = commands.iter().filter(|command| command.check().is_some()).flat_map(|command| &command.calls);
    let writable = guardrail.writable.iter().flatten().map(|glob| &*glob.value).filter(|glob| Globs::is_specific(glob));
    let freed_tests = Globs::new(&dir, guardrail.unprotect.texts());
    let freed_scripts = Globs::new(&dir, guardrail.unprotect.texts().chain(writable));
    Verifiers::new(&dir, calls, files).are_all_in(&freed_tests, &freed_scripts)
}

fn conditions<'a>(analysis: &'a Analysis, checks: &[RatedCheck]) -> Vec<Condition<'a>> {
    let spec = &analysis.spec;
    let mut conditions = Vec::new();
    if !spec.guardrail.sandbox.get() {
        conditions.push(Condition::RunsInContainer);
    }
    if checks.iter().any(|rated| rated.kind == CheckKind::Judge) && !spec.gate.has_review() {
        conditions.push(Condition::JudgeIsRight);
    }
    if spec.guardrail.dependencies.get() {
        conditions.push(Condition::DependenciesAreRead);
    }
    if analysis.has_finding("writable-verifier") {
        conditions.push(Condition::TestChangesAreRead);
    }
    conditions.extend(analysis.allowances.iter().map(Condition::AllowanceIsRight));
    conditions
}
