//! Checks, failures and iterations in a few words, as every interface shows them.

use super::{AgentEnding, CheckResult, Failure, Iteration, Stage, Verdict};
use crate::text;

pub const NOT_JUDGED: &str = "not judged yet";
pub const NOT_RUN: &str = "not run yet";

impl CheckResult {
    pub fn passed(&self) -> bool {
        matches!(self.verdict, Verdict::Pass | Verdict::Warn)
    }

    /// The verdict in a few words, as in "2 of 41 failed".
    pub fn headline(&self) -> String {
        let what = match (self.passed(), self.failed, self.tests) {
            _ if let Some((value, metric)) = self.value.zip(self.metric.as_ref()) => {
                let unit = if metric.unit.len() <= 3 && metric.unit.chars().all(|c| c.is_alphabetic() || c == '%') {
                    &metric.unit
                } else {
                    ""
                };
                let problem = self.problem.as_ref().map(|problem| format!(", {problem}")).unwrap_or_default();
                format!("{}{unit}{problem}", text::number(value))
            }
            _ if !self.criteria.is_empty() => {
                format!("{} of {} criteria met", self.criteria.len().saturating_sub(self.failed), self.criteria.len())
            }
            (true, _, Some(tests)) => format!("{tests} passed"),
            (true, _, None) => "passed".to_owned(),
            (false, 0, _) => self.problem.clone().unwrap_or_else(|| "failed".to_owned()),
            (false, failed, Some(tests)) if failed <= tests => format!("{failed} of {tests} failed"),
            (false, failed, _) => text::count(failed, "failure"),
        };
        match self.stage {
            _ if self.passed() => what,
            Stage::Workspace => what,
            Stage::CleanCheckout => what + " on a clean checkout",
            Stage::UsersTests => what + " with the original tests",
            Stage::Start => what + " without the change",
            Stage::UsersCommit => what + " on your commit",
        }
    }

    /// A judge or a holdout whose turn has not come.
    pub fn is_pending(&self) -> bool {
        matches!(self.problem.as_deref(), Some(NOT_JUDGED | NOT_RUN))
    }

    /// It has had its turn, and did not pass.
    pub fn has_failed(&self) -> bool {
        !self.passed() && !self.is_pending()
    }

    pub fn mark(&self) -> &'static str {
        match self.verdict {
            Verdict::Pass => "✓",
            Verdict::Warn => "!",
            _ if self.is_pending() => "○",
            _ => "✗",
        }
    }

    /// What went wrong: the first `limit` failures, one to a line, or else the end of the output.
    pub fn evidence(&self, limit: usize) -> String {
        let mut lines: Vec<_> = self.failures.iter().take(limit).map(Failure::line).collect();
        if lines.is_empty() && !self.passed() {
            let output: Vec<_> = self.output.lines().filter(|line| !line.trim().is_empty()).collect();
            return output[output.len().saturating_sub(limit)..].join("\n");
        }
        lines.extend((self.failed > lines.len()).then(|| format!("and {} more", self.failed - lines.len())));
        lines.join("\n")
    }
}

impl Failure {
    pub fn place(&self) -> Option<String> {
        Some(format!("{}:{}", text::one_line(self.file.as_ref()?, 200), self.line?))
    }

    /// Name and message. A compiler's error is named after its own message, which is not said twice.
    pub fn title(&self) -> String {
        let first = text::one_line(self.message.lines().next().unwrap_or_default(), 400);
        let is_named_after_message =
            self.name.split_once(": ").is_some_and(|(_, rest)| first.starts_with(rest.trim_end_matches('…')));
        match (is_named_after_message, first.is_empty()) {
            (true, _) => self.message.clone(),
            (false, true) => self.name.clone(),
            (false, false) => format!("{}: {}", self.name, self.message),
        }
    }

    pub fn line(&self) -> String {
        text::one_line(&self.title().replace('\n', "; "), 240)
            + &self.place().map(|place| format!(" ({place})")).unwrap_or_default()
    }
}

impl Iteration {
    /// What became of it, and what the agent said.
    pub fn line(&self) -> String {
        let fate = match () {
            _ if self.interrupted => "interrupted".to_owned(),
            _ if !self.kept && self.undone.is_some() => "rolled back".to_owned(),
            _ if self.changed.is_empty() => "no change".to_owned(),
            _ => format!("{} changed", text::count(self.changed.len(), "file")),
        };
        let agent = match &self.agent {
            AgentEnding::Failed { exit, .. } => format!(", the agent exited with {exit}"),
            AgentEnding::Missing { .. } => ", the agent did not start".to_owned(),
            AgentEnding::Refused { .. } => ", the agent was refused".to_owned(),
            AgentEnding::Capped => ", a spend cap ended the agent".to_owned(),
            AgentEnding::TimedOut => ", the agent timed out".to_owned(),
            AgentEnding::Finished | AgentEnding::Interrupted => String::new(),
        };
        let summary = self.summary.as_ref().map(|summary| format!(": {summary}")).unwrap_or_default();
        format!("#{} · {fate}{agent}{summary}", self.number)
    }
}
