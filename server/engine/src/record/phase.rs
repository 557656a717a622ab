//! What a runner is doing at the moment.

use serde::{Deserialize, Serialize};

use super::Stage;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Phase {
    /// The item's number, in a queue.
    pub item: Option<usize>,
    pub activity: Activity,
}

/// An iteration of 0 is the baseline.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activity {
    #[default]
    Preparing,
    Setup,
    Listing,
    Planner,
    WritingTests,
    ReadingData {
        name: String,
    },
    Agent {
        iteration: u64,
    },
    Installing {
        iteration: u64,
    },
    Check {
        iteration: u64,
        name: String,
        stage: Stage,
    },
    Judge {
        iteration: u64,
        name: String,
    },
    Action {
        name: String,
        part: ActionPart,
    },
    Pausing {
        seconds: f64,
    },
    WaitingForLimit {
        seconds: f64,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ActionPart {
    Preview,
    Run,
    Verify,
}

impl ActionPart {
    /// Its key in the spec.
    pub fn key(self) -> &'static str {
        match self {
            Self::Preview => "preview",
            Self::Run => "run",
            Self::Verify => "verify",
        }
    }
}
