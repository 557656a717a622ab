//! How far each evaluation check can be trusted to decide that the goal is met.

use std::collections::HashMap;

use crate::format::Check;
use crate::rules::commands::SpecCommand;
use crate::{Analysis, Span};
use loopspec_stacks::tools;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CheckKind {
    Command,
    Metric,
    /// A rubric that another model judges.
    Judge,
    Flawed(Flaw),
}

/// Why a check decides nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    /// The model that does the work also judges it.
    SelfGraded,
    /// It always passes, or tests nothing.
    CannotFail,
    /// It waits for a person, or never ends.
    NeverEnds,
    /// All that it does is irreversible.
    OnlyIrreversible,
}

pub struct RatedCheck<'a> {
    pub name: String,
    pub kind: CheckKind,
    pub check: &'a Check,
    /// It is a known tool, whose failures come with names and places.
    pub names_failures: bool,
}

pub fn rate<'a>(analysis: &'a Analysis, commands: &[SpecCommand]) -> Vec<RatedCheck<'a>> {
    let spec = &analysis.spec;
    let commands_by_start: HashMap<_, _> = commands.iter().map(|command| (command.value.start(), command)).collect();
    let mut rated = Vec::new();
    for (check, name) in spec.checks().zip(spec.check_names()).skip(spec.guardrail.checks.len()) {
        let command = commands_by_start.get(&check.run.value_span().start()).copied();
        let kind = match command {
            Some(command) => kind_of_command(analysis, check, command),
            None if check.rubric.is_empty() => continue,
            None if check.is_self_graded(&spec.agent) => CheckKind::Flawed(Flaw::SelfGraded),
            None => CheckKind::Judge,
        };
        let names_failures = check.hidden.is_empty() && (check.junit.is_some() || command.is_some_and(runs_known_tool));
        rated.push(RatedCheck { name, kind, check, names_failures });
    }
    rated
}

fn kind_of_command(analysis: &Analysis, check: &Check, command: &SpecCommand) -> CheckKind {
    let has = |code| has_finding_in(analysis, command.value, code);
    if has("ungated-action") && is_only_irreversible(command) {
        CheckKind::Flawed(Flaw::OnlyIrreversible)
    } else if has("vacuous-check") || has("swallowed-exit") {
        CheckKind::Flawed(Flaw::CannotFail)
    } else if has("human-wait") {
        CheckKind::Flawed(Flaw::NeverEnds)
    } else if check.direction().is_some() {
        CheckKind::Metric
    } else {
        CheckKind::Command
    }
}

fn has_finding_in(analysis: &Analysis, span: Span, code: &str) -> bool {
    let first = analysis.findings.partition_point(|finding| finding.span.start() < span.start());
    let mut inside = analysis.findings[first..].iter().take_while(|finding| finding.span.start() < span.end());
    inside.any(|finding| finding.code == code)
}

fn is_only_irreversible(command: &SpecCommand) -> bool {
    let acts = command.acts();
    command.working_steps().all(|step| step.script.is_none() && acts.iter().any(|(act, _)| act.origin == step.origin))
}

fn runs_known_tool(command: &SpecCommand) -> bool {
    command.calls.iter().any(tools::is_test_runner) || tools::only_inspects(&command.calls)
}
