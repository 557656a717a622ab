//! The names under which endings are reported.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Autonomous,
    NonConverged,
    OuterLoopHuman,
    HandoffRequired,
    Blocked,
}

/// The view's `reasons.rs` says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    ChecksPassed,
    AlreadyDone,
    Plateau,
    QueueDone,
    Accepted,
    MaxIterations,
    MaxTime,
    MaxTokens,
    MaxCost,
    Budget,
    NoProgress,
    Oscillation,
    Drift,
    PrematureStop,
    Rejected,
    ItemsFailed,
    MaxItems,
    Unproven,
    Doubts,
    Approval,
    Review,
    Escalation,
    Handoff,
    AgentError,
    AgentBlocked,
    CheckError,
    FlakyCheck,
    SetupFailed,
    NoSandbox,
    Unmetered,
    UsageLimit,
    Uncommitted,
    NeedsPackages,
}

impl Reason {
    pub fn outcome(self) -> Outcome {
        use Reason::*;
        match self {
            ChecksPassed | AlreadyDone | Plateau | QueueDone | Accepted => Outcome::Autonomous,
            MaxIterations | MaxTime | MaxTokens | MaxCost | Budget | NoProgress | Oscillation | Drift
            | PrematureStop | Rejected | ItemsFailed | MaxItems => Outcome::NonConverged,
            Unproven | Doubts | Approval | Review | Escalation => Outcome::OuterLoopHuman,
            Handoff => Outcome::HandoffRequired,
            AgentError | AgentBlocked | CheckError | FlakyCheck | SetupFailed | NoSandbox | Unmetered | UsageLimit
            | Uncommitted | NeedsPackages => Outcome::Blocked,
        }
    }

    /// The work is finished, whether or not a check proves it.
    pub fn is_success(self) -> bool {
        self.outcome() == Outcome::Autonomous || self.needs_reading()
    }

    /// The work is finished, and a person must say whether it is right.
    pub fn needs_reading(self) -> bool {
        matches!(self, Self::Unproven | Self::Doubts)
    }

    /// Raising a limit undoes it.
    pub fn is_cap(self) -> bool {
        use Reason::*;
        matches!(self, MaxIterations | MaxTime | MaxTokens | MaxCost | NoProgress | Budget)
    }

    /// Only raising a limit undoes it. A person's word does not.
    pub fn is_hard_cap(self) -> bool {
        self.is_cap() && self != Self::NoProgress
    }

    /// The run goes on once a person has answered, or has mended the cause.
    pub fn is_pause(self) -> bool {
        !self.is_success() && self.outcome() != Outcome::NonConverged
    }

    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}
