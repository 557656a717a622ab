//! A queue's items, as its own log knows them. Each item's run has a log of its own, which is the truth about it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Ending, History, NewTest, Outcome, Reason, Spend, Used};
use crate::git::Commit;

/// Each of a queue's many lines about an item repeats them.
const MAX_NOTES_BYTES: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// From 1, in the order in which the items were first listed.
    pub number: usize,
    /// Stays the same however the list is ordered.
    pub key: String,
    pub id: String,
    pub title: String,
    /// `None` until it is started.
    pub branch: Option<String>,
    pub ending: Option<Ending>,
    pub iterations: u64,
    pub stalls: u64,
    pub spend: Spend,
    pub has_changes: bool,
    /// Its result has been applied, or given to a gated action.
    pub is_taken: bool,
    /// Its loop has succeeded, and only its gates are left.
    pub is_at_gate: bool,
    /// The digest of the goal and the checks that it was last worked on under.
    pub work: Option<String>,
    /// What its agent wrote and its result lacks.
    #[serde(default)]
    pub left_out: Vec<String>,
    #[serde(default)]
    pub new_tests: Vec<NewTest>,
    /// From its agent's last report, for the items after it.
    #[serde(default)]
    pub summary: Option<String>,
    #[serde(default)]
    pub notes: Option<String>,
    /// The iterations and the lines that nobody has read.
    pub unread: (u64, u64),
}

/// What an item's run knows of its queue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Membership {
    pub number: usize,
    pub id: String,
    pub title: String,
    pub is_stacked: bool,
    /// The queue's snapshot, which holds no earlier item's work.
    pub origin: Commit,
    /// What nobody has read of the stack below it.
    pub unread: (u64, u64),
}

impl Item {
    pub fn reason(&self) -> Option<Reason> {
        self.ending.as_ref().map(Ending::reason)
    }

    /// The folder of its own records, given the queue's.
    pub fn dir_in(&self, queue_dir: &Path) -> PathBuf {
        queue_dir.join("items").join(&self.key)
    }

    /// The file that holds its text.
    pub(crate) fn file_in(&self, queue_dir: &Path) -> PathBuf {
        self.dir_in(queue_dir).join("item")
    }

    /// Of its workspace, inside the queue's.
    pub(crate) fn folder_name(&self) -> String {
        format!("item-{}", self.number)
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.reason().map(Reason::outcome)
    }

    pub fn is_done(&self) -> bool {
        self.reason().is_some_and(Reason::is_success)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome(), Some(Outcome::NonConverged | Outcome::Blocked))
    }

    pub fn question(&self) -> Option<&super::Question> {
        self.ending.as_ref()?.question.as_ref()
    }

    pub(crate) fn used(&self) -> Used {
        Used { iterations: self.iterations, stalls: self.stalls, ..Used::default() }
    }

    /// As its own log now has it.
    pub(crate) fn updated(&self, history: &History) -> Self {
        Self {
            ending: history.ending.clone(),
            iterations: history.iterations,
            stalls: history.progress.stalls,
            spend: history.spend,
            has_changes: history.has_changes(),
            is_taken: history.is_applied() || (history.gates.is_accepted && !history.gates.actions.is_empty()),
            work: history.work.as_ref().map(|work| work.spec.clone()),
            left_out: history.left_out.iter().take(10).cloned().collect(),
            new_tests: history.findings.new_tests.clone(),
            summary: history.last().and_then(|last| last.summary.clone()),
            notes: history.last().and_then(|last| Some(crate::text::shorten(last.notes.as_ref()?, MAX_NOTES_BYTES))),
            is_at_gate: history.gates.success.is_some(),
            unread: (history.gates.unread_iterations, history.gates.unread_lines),
            ..self.clone()
        }
    }
}
