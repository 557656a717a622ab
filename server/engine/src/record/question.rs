//! What a run may wait for, and what has been answered so far.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Ending, Reason};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Question {
    Start,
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

#[derive(Default)]
pub struct Gates {
    /// The contract whose start a person has approved.
    pub approved_start: Option<String>,
    pub unread_iterations: u64,
    pub unread_lines: u64,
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

impl Question {
    pub fn asked(self, detail: impl Into<String>) -> Ending {
        let reason = match self {
            Self::Start | Self::Approval(_) | Self::Doubt { .. } => Reason::Approval,
            Self::Review => Reason::Review,
            Self::Escalation { .. } => Reason::Escalation,
            Self::Handoff { .. } => Reason::Handoff,
        };
        Ending { question: Some(self), ..reason.because(detail) }
    }

    /// What the person is to do. It holds no text from the spec or the agent.
    pub fn request(&self) -> &'static str {
        match self {
            Self::Start => "Read the spec, and approve it to let the loop run alone.",
            Self::Review => "Read the change so far, and approve it to go on.",
            Self::Escalation { .. } => "The loop is in trouble. Approve to go on, or reject it.",
            Self::Approval(_) => "Read the change, and approve it to run the gated actions once.",
            Self::Doubt { failed: true, .. } => {
                "A gated action failed. Mend the cause and run it again, or reject the run."
            }
            Self::Doubt { .. } => "Find out whether the action took effect. It is never repeated unasked.",
            Self::Handoff { .. } => "Do the handoff, save its file in your checkout, and run again.",
        }
    }

    /// The same in a few words.
    pub fn title(&self) -> &'static str {
        match self {
            Self::Start => "approve the start",
            Self::Review => "review the change",
            Self::Escalation { .. } => "decide whether to go on",
            Self::Approval(_) => "approve the gated actions",
            Self::Doubt { failed: true, .. } => "a gated action failed",
            Self::Doubt { .. } => "check on an action",
            Self::Handoff { .. } => "return a file",
        }
    }
}
