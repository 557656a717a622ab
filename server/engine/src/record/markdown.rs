//! `STATUS.md`, which the editor shows too. Text from agents and commands stands only in code spans and blocks.

use super::Summary;
use crate::text::{self, code_block, code_span};

impl Summary {
    pub fn markdown(&self) -> String {
        let mut parts = vec![format!("# {}: {}", code_span(&self.name), self.headline())];
        parts.extend(self.waiting.iter().map(|waiting| format!("**Waiting for you.** {}", waiting.message)));
        parts.extend(self.detail.iter().chain(&self.notes).map(|note| code_block(note)));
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
        let steps: Vec<_> =
            self.next_steps().iter().map(|(command, what)| format!("- {} to {what}", code_span(command))).collect();
        parts.extend((!steps.is_empty()).then(|| format!("## Next\n\n{}", steps.join("\n"))));
        parts.join("\n\n") + "\n"
    }
}
