//! `STATUS.md`, which the editors show too. Text from agents and commands stands only in code spans and blocks.

use loopspec_engine::text::{code_block, code_span};

use crate::{DoubtView, RunView};

impl RunView {
    pub fn markdown(&self) -> String {
        let mut parts = vec![format!("# {}: {}", code_span(&self.name), self.headline)];
        let doubts: Vec<_> = self.open_doubts().map(DoubtView::one_line).collect();
        if !doubts.is_empty() {
            parts.extend(["**Doubts**".to_owned(), code_block(&doubts.join("\n"))]);
        }
        for question in self.questions() {
            parts.push(format!("**{}** {}", question.heading(), question.request));
            parts.push(code_block(&question.detail));
        }
        if !self.waiting.is_empty() && self.status.has_changes() {
            parts.push("[Read the diff](result.diff)".to_owned());
        }
        parts.extend(self.remarks().map(|remark| code_block(remark)));
        parts.push(code_span(&self.totals));
        if !self.checks.is_empty() {
            parts.push("## Checks".to_owned());
        }
        for check in &self.checks {
            let time = check.time().map(|time| format!(", {time}")).unwrap_or_default();
            parts.push(format!("{} {}: {}{time}", check.tone.mark(), code_span(&check.result.name), check.headline));
            let evidence = check.evidence(10);
            if !evidence.is_empty() {
                parts.push(code_block(&evidence));
            }
        }
        if let Some(last) = &self.last {
            let mut lines = self.recent.clone();
            lines.extend(last.violations.iter().map(|violation| format!("   The agent {}.", violation.message)));
            lines.extend(self.undone_work().map(|line| format!("   {line}")));
            parts.extend(["## Iterations".to_owned(), code_block(&lines.join("\n"))]);
        }
        if !self.items.is_empty() {
            let lines: Vec<_> = self.items.iter().map(|item| &*item.line).collect();
            parts.extend(["## Items".to_owned(), code_block(&lines.join("\n"))]);
        }
        if !self.next_steps.is_empty() {
            let steps: Vec<_> = self
                .next_steps
                .iter()
                .map(|step| format!("- {} to {}", code_span(&step.command), step.purpose))
                .collect();
            parts.extend(["## Next".to_owned(), steps.join("\n")]);
        }
        parts.join("\n\n") + "\n"
    }
}
