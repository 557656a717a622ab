use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Autonomous,
    NonConverged,
    OuterLoopHuman,
    Blocked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    ChecksPassed,
    AlreadyDone,
    MaxIterations,
    MaxTime,
    MaxTokens,
    MaxCost,
    Budget,
    NoProgress,
    Oscillation,
    Drift,
    PrematureStop,
    Unproven,
    AgentError,
    AgentBlocked,
    CheckError,
    FlakyCheck,
    SetupFailed,
    NoSandbox,
    Unmetered,
    UsageLimit,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub reason: Reason,
    /// What happened and what to do about it.
    pub detail: String,
}

impl Reason {
    pub fn because(self, detail: impl Into<String>) -> Ending {
        Ending { reason: self, detail: detail.into() }
    }

    pub fn outcome(self) -> Outcome {
        use Reason::*;
        match self {
            ChecksPassed | AlreadyDone => Outcome::Autonomous,
            MaxIterations | MaxTime | MaxTokens | MaxCost | Budget | NoProgress | Oscillation | Drift
            | PrematureStop => Outcome::NonConverged,
            Unproven => Outcome::OuterLoopHuman,
            AgentError | AgentBlocked | CheckError | FlakyCheck | SetupFailed | NoSandbox | Unmetered | UsageLimit => {
                Outcome::Blocked
            }
        }
    }

    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}
