//! `STATUS.md`, which the editor shows too. Text from agents and commands stands only in code spans and blocks.

use super::Summary;
use crate::text::{self, code_block, code_span};

impl Summary {
    /// Of the things that wait, no more than this are spelled out.
    pub const MOST_SHOWN: usize = 10;

    /// The detail, unless it is shown with what waits, and then the notes.
    pub fn remarks(&self) -> impl Iterator<Item = &String> {
        self.detail.iter().filter(|_| self.waiting.iter().all(|waiting| waiting.item.is_some())).chain(&self.notes)
    }

    pub fn markdown(&self) -> String {
        let mut parts = vec![format!("# {}: {}", code_span(&self.name), self.headline())];
        for waiting in self.waiting.iter().take(Self::MOST_SHOWN) {
            let item = waiting.item.map(|number| format!(", item {number}")).unwrap_or_default();
            parts.extend([format!("**Waiting for you{item}.** {}", waiting.message), code_block(&waiting.detail)]);
        }
        if !self.waiting.is_empty() && self.has_changes {
            parts.push("[Read the diff](result.diff)".to_owned());
        }
        parts.extend(self.remarks().map(|note| code_block(note)));
        parts.push(format!(
            "{} in {}, on the branch {}. Spent: {}.",
            text::count(self.iterations, "iteration"),
            text::seconds(self.spent.seconds),
            code_span(&self.branch),
            self.spent.words.as_deref().unwrap_or(if self.spent.partial {
                "not reported by the agent"
            } else {
                "nothing"
            })
        ));
        parts.extend((!self.checks.is_empty()).then(|| "## Checks".to_owned()));
        for check in &self.checks {
            parts.push(format!(
                "{} {}: {}, {}",
                check.mark(),
                code_span(&check.name),
                check.headline(),
                text::seconds(check.seconds)
            ));
            parts
                .extend(Some(check.evidence(10)).filter(|evidence| !evidence.is_empty()).map(|text| code_block(&text)));
        }
        if let Some(last) = &self.last {
            let violations = last.violations.iter().map(|violation| format!("   it {}", violation.message));
            let undone = last.undone.iter().map(|name| format!("   what was undone is kept in {name}"));
            let lines: Vec<_> = self.recent.iter().cloned().chain(violations).chain(undone).collect();
            parts.extend(["## Iterations".to_owned(), code_block(&lines.join("\n"))]);
        }
        if !self.items.is_empty() {
            let lines: Vec<_> = self.items.iter().map(super::Item::line).collect();
            parts.extend(["## Items".to_owned(), code_block(&lines.join("\n"))]);
        }
        let steps: Vec<_> =
            self.next_steps().iter().map(|(command, what)| format!("- {} to {what}", code_span(command))).collect();
        parts.extend((!steps.is_empty()).then(|| format!("## Next\n\n{}", steps.join("\n"))));
        parts.join("\n\n") + "\n"
    }
}
