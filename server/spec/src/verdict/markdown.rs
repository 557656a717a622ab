//! A verdict in words, for the terminal and for hover. The spec's own text stands only in code spans.

use super::{Assessment, Verdict, WorstCase, word};
use crate::Spec;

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

fn list(title: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let lines: String = items.into_iter().map(|item| format!("- {}\n", item.as_ref())).collect();
    if lines.is_empty() { lines } else { format!("**{title}**\n{lines}\n") }
}

impl Assessment {
    /// The three answers, each with its reasons.
    pub fn answers(&self) -> String {
        let Verdict { task_fit, design, task_fit_reasons, design_reasons, unconfined_commands } = &self.verdict;
        let unconfined = unconfined_commands.iter().map(|found| format!("{}: {}", found.owner, code(&found.command)));
        let is_same = self.redesign_fit_reasons[1..] == task_fit_reasons[..];
        let changes = &self.redesign_fit_reasons[..if is_same { 1 } else { self.redesign_fit_reasons.len() }];
        list(&format!("Task fit: {}", word(task_fit)), task_fit_reasons)
            + &list(&format!("Design as written: {}", word(design)), design_reasons)
            + &list("Commands that run with no sandbox", unconfined)
            + &list(&format!("Fit after redesign: {}", word(self.redesign_fit)), changes)
    }

    pub fn markdown(&self) -> String {
        let account = &self.account;
        let acts = account
            .irreversible_actions
            .iter()
            .map(|act| format!("{}: {}", code(&act.command), if act.gated { "gated" } else { "not gated" }));
        let modes =
            account.failure_modes.iter().map(|mode| format!("{}: on {}, {}", mode.mode, mode.detector, mode.recovery));
        let spend = (account.worst_case.cost_usd.is_none() && account.worst_case.tokens.is_none())
            .then(|| "no cap on spend".to_owned());
        let sections = [
            self.answers(),
            list(
                "Verifier",
                [format!("fidelity: {}", account.verifier_fidelity), format!("feedback: {}", account.feedback)],
            ),
            list("Irreversible actions", acts),
            list(
                "Human steps",
                account.human_steps.iter().map(|step| format!("{}: {}", code(&step.name), step.handling)),
            ),
            list("Worst case", account.worst_case.bounds().into_iter().chain(spend)),
            list("Slots", account.slots.iter().map(|slot| format!("{} {}: {}", slot.slot, slot.name, slot.score))),
            list("Failure modes", modes),
            list("Defaults assumed", account.defaults_assumed.iter().map(|pair| code(pair))),
        ];
        sections.concat().trim_end().to_owned() + "\n"
    }
}
