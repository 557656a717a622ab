//! A verdict in words, for the terminal and for hover. The spec's own text stands only in code spans.

use super::account::{Act, FailureMode, Feedback, Fidelity, Recovery, Score, Slot};
use super::{Assessment, Verdict, WorstCase, word};
use crate::Spec;

/// Text from the spec as a one-line code span, so that it cannot add Markdown of its own.
pub(super) fn code(text: &str) -> String {
    let line: String = text.chars().take(100).map(|c| if c.is_control() || c == '`' { ' ' } else { c }).collect();
    format!("`{}`", line.trim())
}

impl Verdict {
    /// As in "green · safe · at most $25".
    pub fn line(&self, spec: &Spec) -> String {
        let bound =
            WorstCase::of(spec).bounds().first().map_or("no cap".to_owned(), |bound| format!("at most {bound}"));
        format!("{} · {} · {bound}", word(self.task_fit), word(self.design))
    }
}

/// A titled list, or nothing if it has no items.
fn list(title: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let lines: String = items.into_iter().map(|item| format!("- {}\n", item.as_ref())).collect();
    if lines.is_empty() { lines } else { format!("**{title}**\n{lines}\n") }
}

impl Assessment {
    /// The three answers, each with its reasons.
    pub fn answers(&self) -> String {
        let Verdict { task_fit, design, task_fit_reasons, design_reasons, unconfined_commands } = &self.verdict;
        let unconfined = unconfined_commands.iter().map(|found| format!("{}: {}", found.owner, code(&found.command)));
        let reasons_after_fixes = self.redesign_fit_reasons.iter().filter(|reason| !task_fit_reasons.contains(reason));
        list(&format!("Task fit: {}", word(task_fit)), task_fit_reasons)
            + &list(&format!("Design as written: {}", word(design)), design_reasons)
            + &list("Commands that run with no sandbox", unconfined)
            + &list(&format!("Task fit after the automatic fixes: {}", word(self.redesign_fit)), reasons_after_fixes)
    }

    pub fn markdown(&self) -> String {
        let account = &self.account;
        let human_steps = account.human_steps.iter().map(|step| format!("{}: {}", code(&step.name), step.handling));
        let mut bounds = account.worst_case.bounds();
        if account.worst_case.cost_usd.is_none() && account.worst_case.tokens.is_none() {
            bounds.push("no cap on spend".to_owned());
        }
        let sections = [
            self.answers(),
            list("The checks", [fidelity_line(account.verifier_fidelity), feedback_line(account.feedback)]),
            list("Irreversible actions", account.irreversible_actions.iter().map(act_line)),
            list("Steps that wait for a person", human_steps),
            list("The most that a run can use", bounds),
            list("The spec's ten main tables", account.slots.iter().map(slot_line)),
            list("When the loop goes wrong", account.failure_modes.iter().map(failure_line)),
            list("Defaults in use", account.defaults_assumed.iter().map(|pair| code(pair))),
        ];
        sections.concat().trim_end().to_owned() + "\n"
    }
}

fn fidelity_line(fidelity: Fidelity) -> &'static str {
    match fidelity {
        Fidelity::High => "a pass is strong evidence: a command tests the work",
        Fidelity::Medium => "a pass is some evidence: it rests on a metric, or on files that may be rewritten",
        Fidelity::Low => "a pass is weak evidence: it is only a model's opinion",
        Fidelity::None => "a pass is no evidence: no check tests the work",
    }
}

fn feedback_line(feedback: Feedback) -> &'static str {
    match feedback {
        Feedback::NamedFailures => "after a failure, the agent is told what failed and where",
        Feedback::PlainOutput => "after a failure, the agent is shown the check's output or the judge's reasons",
        Feedback::OnlyTheResult => "after a failure, the agent learns only the result, and not its cause",
    }
}

fn act_line(act: &Act) -> String {
    let approval = if act.gated { "runs only after you approve it" } else { "runs with no approval" };
    format!("{} {approval}", code(&act.command))
}

fn slot_line(slot: &Slot) -> String {
    let state = match slot.score {
        Score::Filled => "is filled in",
        Score::Default => "uses its defaults",
        Score::HasWarning => "has a warning: see `loopspec check`",
        Score::HasError => "has an error: see `loopspec check`",
        Score::Missing => "is missing: add it",
    };
    format!("`[{}]` {state}", slot.name)
}

fn failure_line(mode: &FailureMode) -> String {
    let outcome = match mode.recovery {
        Recovery::Stop => "the run stops",
        Recovery::Escalate => "the run waits for a person",
        Recovery::Revert => "the change is undone and the run goes on",
        Recovery::Continue => "it is told what fails and the run goes on",
    };
    format!("if {}, {outcome} (`failure.{}`)", mode.detector, mode.key)
}
