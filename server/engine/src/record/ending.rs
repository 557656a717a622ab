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

macro_rules! reasons {
    ($(#[doc = $meaning:literal] $name:ident,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Reason {
            $(#[doc = $meaning] $name,)+
        }

        impl Reason {
            /// Each with what it means.
            pub const ALL: &[(Self, &str)] = &[$((Self::$name, $meaning.trim_ascii_start()),)+];
        }
    };
}

reasons! {
    /// Every check passes on a clean checkout, and one of them failed at the start or has beaten its baseline.
    ChecksPassed,
    /// With `when = "checks-pass"`, the checks passed at the start. The agent was not called.
    AlreadyDone,
    /// With `when = "plateau"`, a metric gained and then stopped gaining. The best result is kept.
    Plateau,
    /// Every item of the queue is done.
    QueueDone,
    /// `max_iterations` is used. Raise it to go on.
    MaxIterations,
    /// `max_time` is used. Raise it to go on.
    MaxTime,
    /// `max_tokens` is used. Raise it to go on.
    MaxTokens,
    /// `max_cost_usd` is used. Raise it to go on.
    MaxCost,
    /// The planned `[budget]` is used. Raise it to go on.
    Budget,
    /// For `no_progress_after` iterations no failure was cleared and no metric gained.
    NoProgress,
    /// The files are back in a state that they were in before.
    Oscillation,
    /// The agent went out of bounds, and `failure.drift` says to stop.
    Drift,
    /// The agent reported `done` while checks fail, and `failure.premature_stop` says to stop.
    PrematureStop,
    /// You rejected the work and left no note.
    Rejected,
    /// Some of the queue's items ended unfinished. The others' results stand.
    ItemsFailed,
    /// The list has more items than `max_items`. Raise it to go on.
    MaxItems,
    /// The work is finished, but no check of yours shows it by failing before and passing now. Read the diff.
    Unproven,
    /// The start or a gated action waits for `loopspec approve`, or an action failed and waits for your answer.
    Approval,
    /// A review by `review_every` or `review_after_lines` is due.
    Review,
    /// A `[failure]` policy has passed the trouble to you.
    Escalation,
    /// A step of `[[gate.handoffs]]` waits for the file that you return.
    Handoff,
    /// The agent cannot start, is set up for another provider, was refused, or failed three times in a row.
    AgentError,
    /// The agent says that it needs a person.
    AgentBlocked,
    /// A check, a judge or a service cannot run, a check's output cannot be read, or a guardrail fails at the start.
    CheckError,
    /// A check both passed and failed on the same files. `loopspec probe` runs it ten times.
    FlakyCheck,
    /// `setup`, a data source or the queue's list failed.
    SetupFailed,
    /// The sandbox does not work here. `loopspec doctor` says why.
    NoSandbox,
    /// A spend cap is set, and the agent reports no usage or its model has no known price.
    Unmetered,
    /// The model's usage limit ends later than the run may wait.
    UsageLimit,
    /// The result needs files that you have not committed, so no gated action can publish it.
    Uncommitted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub reason: Reason,
    /// What happened and what to do about it.
    pub detail: String,
    /// What a person must answer before the run goes on.
    pub question: Option<super::Question>,
}

impl Reason {
    pub fn because(self, detail: impl Into<String>) -> Ending {
        Ending { reason: self, detail: detail.into(), question: None }
    }

    pub fn outcome(self) -> Outcome {
        use Reason::*;
        match self {
            ChecksPassed | AlreadyDone | Plateau | QueueDone => Outcome::Autonomous,
            MaxIterations | MaxTime | MaxTokens | MaxCost | Budget | NoProgress | Oscillation | Drift
            | PrematureStop | Rejected | ItemsFailed | MaxItems => Outcome::NonConverged,
            Unproven | Approval | Review | Escalation => Outcome::OuterLoopHuman,
            Handoff => Outcome::HandoffRequired,
            AgentError | AgentBlocked | CheckError | FlakyCheck | SetupFailed | NoSandbox | Unmetered | UsageLimit
            | Uncommitted => Outcome::Blocked,
        }
    }

    /// The work is finished, whether or not a check proves it.
    pub fn is_success(self) -> bool {
        self.outcome() == Outcome::Autonomous || self == Self::Unproven
    }

    /// Raising a limit undoes it.
    pub fn is_cap(self) -> bool {
        use Reason::*;
        matches!(self, MaxIterations | MaxTime | MaxTokens | MaxCost | NoProgress | Budget)
    }

    /// The run goes on once a person has answered, or has mended the cause.
    pub fn is_pause(self) -> bool {
        !self.is_success() && self.outcome() != Outcome::NonConverged
    }

    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}
