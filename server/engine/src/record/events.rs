//! The stored format. A later version must read every line that this one writes.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Ending, Spend};
use crate::git::Commit;
use crate::guard::Roster;
use crate::text;

pub const FORMAT: u32 = 1;
pub const NOT_JUDGED: &str = "not judged yet";

/// One line of the log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    pub at: Timestamp,
    /// The run's working time so far.
    pub elapsed: f64,
    /// And its spend so far.
    pub spend: Spend,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Started(Start),
    /// The spec as first read, and again whenever its meaning changes.
    Contract {
        version: String,
        sandbox: bool,
        text: String,
    },
    Baseline(Baseline),
    IterationStarted {
        number: u64,
    },
    Iteration(Box<Iteration>),
    /// The iteration in flight met a usage limit, and does not count. `undone` keeps any work that it had done.
    IterationWithdrawn {
        undone: Option<String>,
    },
    /// The checkout has edits that the snapshot lacks.
    CheckoutEdited {
        paths: Vec<String>,
    },
    /// The user interrupted the run, which stays open.
    Paused,
    Ended(Ending),
    /// The run goes on after an ending: a block was mended, or a cap raised.
    Reopened,
    Applied {
        commit: String,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Start {
    pub format: u32,
    pub name: String,
    /// The spec's path from the repository's root.
    pub spec: String,
    pub branch: String,
    pub snapshot: Commit,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Baseline {
    pub checks: Vec<CheckResult>,
    /// By the check's name.
    pub rosters: BTreeMap<String, Roster>,
    pub test_files: BTreeSet<String>,
    /// The tools whose output was recognised, however the checks called them.
    pub tools: BTreeSet<String>,
    pub locked_files: usize,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Iteration {
    pub number: u64,
    pub summary: Option<String>,
    pub status: Status,
    /// The agent's notes and state, as they stand after this iteration.
    pub notes: Option<String>,
    pub state: Option<serde_json::Value>,
    pub agent: AgentEnding,
    pub seconds: f64,
    pub kept: bool,
    pub interrupted: bool,
    /// A cap is set that its spend could not be held to.
    pub unmetered: bool,
    pub progress: bool,
    /// The checks passed on a clean checkout too, and with the user's own tests.
    pub verified: bool,
    pub changed: Vec<String>,
    /// Tests from the start snapshot that the result has changed.
    pub edited_tests: Vec<String>,
    pub violations: Vec<Violation>,
    pub checks: Vec<CheckResult>,
    /// The run's branch after this iteration.
    pub head: Commit,
    /// The tree that the checks saw.
    pub checked_tree: String,
    /// The ref that keeps whatever was undone or rolled back.
    pub undone: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Continue,
    Done,
    Blocked,
    Handoff,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "ending", rename_all = "kebab-case")]
pub enum AgentEnding {
    #[default]
    Finished,
    /// `output` is the end of what it printed.
    Failed {
        exit: u8,
        output: String,
    },
    /// It could not be started, and trying again would not help.
    Missing {
        output: String,
    },
    /// Its key, its model or its account was refused. `output` says what to do.
    Refused {
        output: String,
    },
    /// A spend cap ended it.
    Capped,
    TimedOut,
    Interrupted,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CheckResult {
    pub name: String,
    pub run: String,
    pub guardrail: bool,
    pub judge: bool,
    /// A judge's verdicts, once it has given them.
    pub criteria: Vec<Criterion>,
    pub verdict: Verdict,
    pub stage: Stage,
    pub seconds: f64,
    /// A metric's value.
    pub value: Option<f64>,
    /// How many tests ran, if a runner said.
    pub tests: Option<usize>,
    /// How many failures were named. Only the first of them are listed.
    pub failed: usize,
    pub failures: Vec<Failure>,
    /// Why it did not pass, apart from named failures.
    pub problem: Option<String>,
    /// The end of its output, if it did not pass.
    pub output: String,
    pub fingerprint: String,
    /// It passes only by what the agent wrote, or by its own model's judgement, and so is no evidence.
    pub agents_own: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    #[default]
    Fail,
    /// It could not be started.
    Error,
}

/// Where a verdict was reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    #[default]
    Workspace,
    CleanCheckout,
    /// A clean checkout with the start snapshot's tests.
    UsersTests,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failure {
    pub name: String,
    /// From the repository's root.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Criterion {
    pub text: String,
    pub met: bool,
    pub why: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Violation {
    pub path: Option<String>,
    pub kind: ViolationKind,
    /// Reads on from "the agent" or "iteration 3".
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ViolationKind {
    Protected,
    NotWritable,
    Unstorable,
    TooLarge,
    Guardrail,
    Report,
    Secret,
}

impl Violation {
    /// `{}` in the message stands for the path.
    pub(crate) fn about(path: &[u8], kind: ViolationKind, message: &str) -> Self {
        let path = path.to_str_lossy().into_owned();
        Self { message: message.replace("{}", &text::one_line(&path, 200)), path: Some(path), kind }
    }

    pub(crate) fn general(kind: ViolationKind, message: String) -> Self {
        Self { path: None, kind, message }
    }
}

impl Iteration {
    /// Whether all checks pass, judges aside.
    pub(crate) fn commands_pass(&self) -> bool {
        self.checks.iter().all(|check| check.judge || check.passed())
    }
}

impl CheckResult {
    pub fn passed(&self) -> bool {
        self.verdict == Verdict::Pass
    }

    /// The verdict in a few words, as in "2 of 41 failed".
    pub fn headline(&self) -> String {
        let what = match (self.passed(), self.failed, self.tests) {
            _ if !self.criteria.is_empty() => {
                format!("{} of {} criteria met", self.criteria.len() - self.failed, self.criteria.len())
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
        }
    }

    pub fn awaits_judge(&self) -> bool {
        self.problem.as_deref() == Some(NOT_JUDGED)
    }

    pub fn mark(&self) -> &'static str {
        if self.passed() {
            "✓"
        } else if self.awaits_judge() {
            "○"
        } else {
            "✗"
        }
    }

    /// What went wrong: the first `limit` failures, one to a line, or else the end of the output.
    pub fn evidence(&self, limit: usize) -> String {
        let mut lines: Vec<_> = self.failures.iter().take(limit).map(Failure::line).collect();
        if lines.is_empty() {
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
