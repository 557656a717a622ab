//! What a person does to a run, and what a later iteration is told of the earlier ones.

use serde::{Deserialize, Serialize};

use super::{CheckResult, Iteration, Violation};

/// A person's words for the agent. Only they can write one, as the records are out of the agent's reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// By this a note is taken only once, even if the runner dies in between.
    pub id: String,
    pub text: String,
    /// In a queue: the one item that it is for.
    pub item: Option<usize>,
}

/// Why an iteration's work was not kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rollback {
    Interrupted,
    Refused(Violation),
    /// With the name of a check that had passed before.
    BrokeCheck(String),
    /// The metric is worse than its best, or not better by enough.
    NoGain {
        check: String,
        value: f64,
        best: f64,
        is_worse: bool,
    },
    NoProgress,
    /// A person went back to an earlier iteration.
    Rewound,
}

/// An iteration in brief.
#[derive(Clone)]
pub struct PastAttempt {
    pub number: u64,
    pub summary: Option<String>,
    pub changed_files: usize,
    pub rollback: Option<Rollback>,
    /// The first check that failed, or else the first metric, without its output.
    pub check: Option<CheckResult>,
}

impl PastAttempt {
    /// Its work is part of the result again, or no longer.
    pub fn rewind_to(&mut self, iteration: u64) {
        if self.number > iteration {
            self.rollback.get_or_insert(Rollback::Rewound);
        } else if self.number == iteration || self.rollback == Some(Rollback::Rewound) {
            self.rollback = None;
        }
    }
    pub fn of(iteration: &Iteration) -> Self {
        let visible = || iteration.checks.iter().filter(|check| !check.holdout);
        let telling = visible().find(|check| check.has_failed()).or(visible().find(|check| check.value().is_some()));
        Self {
            number: iteration.number,
            summary: iteration.summary.clone(),
            changed_files: iteration.changed.len(),
            rollback: iteration.why_rolled_back(),
            check: telling.map(|check| CheckResult {
                name: check.name.clone(),
                kind: check.kind.clone(),
                outcome: check.outcome.clone(),
                tests: check.tests,
                failed: check.failed,
                ..CheckResult::default()
            }),
        }
    }
}
