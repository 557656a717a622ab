//! What a run may wait for, and what has been answered so far.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Ending, Reason};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Question {
    Start,
    /// About those that `tests_first` has had written.
    Tests,
    Review,
    Escalation {
        cause: Reason,
    },
    Approval(Proposal),
    /// An action was started, and is not known to have worked.
    Doubt {
        action: String,
        /// It, or its `verify`, exited with an error. Where a record does not say, it may have.
        #[serde(default = "may_have_failed")]
        failed: bool,
    },
    Handoff {
        name: String,
        /// From the repository's root.
        returns: String,
    },
}

fn may_have_failed() -> bool {
    true
}

/// The commit that gated actions are to get: the agent's change on one of the user's commits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub commit: String,
    pub base: String,
    /// The run's own commit that it was made from.
    pub head: String,
    /// Uncommitted files that the agent changed, and that it does not hold.
    pub left_out: Vec<String>,
}

/// How far an action has come. One that is here at all is never started again unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ActionStage {
    Started,
    Failed,
    /// It exited with 0, or a person says that it happened.
    Ran,
    Verified,
}

#[derive(Clone, Default)]
pub struct Gates {
    /// The contract whose start a person has approved.
    pub approved_start: Option<String>,
    pub unread_iterations: u64,
    pub unread_lines: u64,
    /// The head when a person last answered. All of it counts as read.
    pub answered_head: Option<String>,
    pub is_budget_lifted: bool,
    /// How the run ends once its gates are passed, and the version of the work that this holds for.
    pub success: Option<(Ending, String)>,
    pub proposal: Option<Proposal>,
    pub is_proposal_approved: bool,
    pub actions: BTreeMap<String, ActionStage>,
    /// Actions that are known to have worked only by a person's word.
    pub vouched_for: BTreeSet<String>,
    /// The file that each handoff has returned.
    pub returned: BTreeMap<String, String>,
    /// What a person has asked the agent to mend, until the agent says that it is done or they answer again.
    pub note: Option<String>,
    /// A person has accepted the result.
    pub is_accepted: bool,
}
