//! Why a run has ended, or waits.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{AgentEnding, CheckResult, Doubt, Question, Reason, Violation, Weakness};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub cause: Cause,
    /// What a person must answer before the run goes on.
    pub question: Option<Question>,
}

/// A lone string is a check's name, unless the variant says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// It failed at the start, and passes now.
    Mended(String),
    Gained(Gain),
    Plateau(Gain),
    AlreadyDone,
    /// The checks pass, and did so at the start too.
    NothingMended,
    WeakEvidence {
        check: String,
        weakness: Weakness,
    },
    /// A metric has stopped gaining, and gave no value at the baseline.
    NoBaselineValue,
    /// Only tests that an agent wrote and nobody has read failed at the start. With their files.
    DraftedTestsPass(Vec<String>),
    /// `evidence` is how the run would have ended without them.
    Doubts {
        doubts: Vec<Doubt>,
        agents_reason: Option<String>,
        evidence: Box<Cause>,
    },
    /// A person has read a result that was unproven or had doubts.
    Accepted(Box<Cause>),
    /// The gated actions that follow a success have all run. A person vouched for those that were not seen to work.
    Acted {
        success: Box<Cause>,
        commit: String,
        ran: Vec<String>,
        vouched_for: Vec<String>,
    },

    Capped(Cap),
    /// More than one cap is used up. It is never empty, and the first gives the reason.
    CappedSeveral(Vec<Cap>),
    Oscillation,
    Drift(Violation),
    PrematureStop,
    Rejected,

    StartUnapproved {
        unsandboxed: Vec<SpecCommand>,
    },
    /// With their files.
    TestsUnapproved(Vec<String>),
    ReviewDue {
        iterations: u64,
        lines: u64,
    },
    ActionsDue {
        success: Box<Cause>,
        actions: Vec<PlannedAction>,
    },
    ActionInDoubt(ActionInDoubt),
    /// `inputs` is the folder of its input files, and their count.
    HandoffDue {
        action: String,
        inputs: Option<(PathBuf, usize)>,
    },

    AgentFailed {
        ending: AgentEnding,
        times: u64,
    },
    AgentBlocked {
        summary: Option<String>,
    },
    /// With the preset's own advice.
    PresetUnusable(String),
    CheckCannotRun(Box<CheckResult>),
    GuardrailFailsAtStart(Box<CheckResult>),
    UnreadableOutput(String),
    TooMuchOutput {
        check: String,
        max_megabytes: usize,
    },
    Flaky(String),
    /// With no `exit`, it was ended for taking too long or printing too much.
    CommandFailed {
        source: CommandSource,
        exit: Option<u8>,
        output: String,
    },
    /// With the error.
    UnreadableList(String),
    NoPlan(AgentEnding),
    /// With the sandbox's own advice.
    NoSandbox(String),
    Unmetered(AgentEnding),
    UnmeteredPlanner,
    UsageLimit {
        wait_seconds: f64,
    },
    Uncommitted(Uncommitted),
    /// With each package's name and version.
    NeedsPackages(Vec<String>),

    Queue {
        done: usize,
        total: usize,
        end: QueueEnd,
    },
    /// From a record of format 1, which has only the words.
    Recorded {
        reason: Reason,
        detail: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gain {
    pub check: String,
    pub before: f64,
    pub now: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cap {
    /// `is_lowered` says that the command line set it, below the spec's.
    Iterations {
        used: u64,
        is_lowered: bool,
    },
    Time,
    Tokens,
    Cost,
    PlannedCost,
    PlannedIterations,
    /// So many iterations in a row made no progress.
    Stalls(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpecCommand {
    pub key: String,
    pub command: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedAction {
    pub name: String,
    pub run: String,
    pub verify: Option<String>,
    pub preview: Option<Printed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Printed {
    pub succeeded: bool,
    /// The end of it.
    pub output: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActionInDoubt {
    pub name: String,
    pub run: String,
    pub mishap: Mishap,
    /// Whether its `verify` passes all the same, if it has one.
    pub is_verified: Option<bool>,
    pub checkout: PathBuf,
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mishap {
    Interrupted,
    Failed,
    VerifyFailed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CommandSource {
    Setup,
    QueueList,
    Data(String),
}

/// Why no commit can be made for the gated actions. The strings are paths.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Uncommitted {
    NoCommit,
    MixedWithUsersWork(Vec<String>),
    ScriptUncommitted(String),
    ScriptChangedByAgent(String),
    CheckNeeds { check: String, files: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum QueueEnd {
    Done,
    /// Each with the number of items that ended so.
    Unproven(usize),
    Doubts(usize),
    Accepted(usize),
    /// These items finished under another goal or other checks.
    Outdated(Vec<usize>),
    Capped(Cap),
    Waiting {
        reason: Reason,
        items: usize,
    },
    /// With the first few of the items that failed.
    Failed {
        only_uncommitted: bool,
        first: Vec<(usize, Ending)>,
    },
    /// The list has so many more than `max_items`.
    Beyond(usize),
    /// A later item of a stack has undone this one.
    Undone {
        item: usize,
        check: Box<CheckResult>,
    },
}

impl Ending {
    pub fn reason(&self) -> Reason {
        match self.question {
            None => self.cause.reason(),
            Some(Question::Start | Question::Tests | Question::Approval(_) | Question::Doubt { .. }) => {
                Reason::Approval
            }
            Some(Question::Review) => Reason::Review,
            Some(Question::Escalation { .. }) => Reason::Escalation,
            Some(Question::Handoff { .. }) => Reason::Handoff,
        }
    }

    /// What a person's acceptance makes of it.
    pub(crate) fn accept(&mut self) {
        if self.reason().needs_reading() {
            self.cause = Cause::Accepted(self.cause.clone().into());
        }
    }
}

impl From<Cause> for Ending {
    fn from(cause: Cause) -> Self {
        Self { cause, question: None }
    }
}

impl Cause {
    pub(crate) fn asking(self, question: Question) -> Ending {
        Ending { cause: self, question: Some(question) }
    }

    /// Those that it stands on, or that a person has accepted.
    pub fn doubts(&self) -> &[Doubt] {
        match self {
            Self::Doubts { doubts, .. } => doubts,
            Self::Accepted(inner) | Self::Acted { success: inner, .. } | Self::ActionsDue { success: inner, .. } => {
                inner.doubts()
            }
            _ => &[],
        }
    }

    pub fn reason(&self) -> Reason {
        match self {
            Self::Mended(_) | Self::Gained(_) => Reason::ChecksPassed,
            Self::Plateau(_) => Reason::Plateau,
            Self::AlreadyDone => Reason::AlreadyDone,
            Self::NothingMended | Self::WeakEvidence { .. } | Self::NoBaselineValue | Self::DraftedTestsPass(_) => {
                Reason::Unproven
            }
            Self::Doubts { .. } => Reason::Doubts,
            Self::Accepted(_) => Reason::Accepted,
            Self::NeedsPackages(_) => Reason::NeedsPackages,
            Self::Acted { success, .. } => success.reason(),
            Self::Capped(cap) => cap.reason(),
            Self::CappedSeveral(caps) => caps.first().map_or(Reason::Budget, |cap| cap.reason()),
            Self::Oscillation => Reason::Oscillation,
            Self::Drift(_) => Reason::Drift,
            Self::PrematureStop => Reason::PrematureStop,
            Self::Rejected => Reason::Rejected,
            Self::StartUnapproved { .. }
            | Self::TestsUnapproved(_)
            | Self::ActionsDue { .. }
            | Self::ActionInDoubt(_) => Reason::Approval,
            Self::ReviewDue { .. } => Reason::Review,
            Self::HandoffDue { .. } => Reason::Handoff,
            Self::AgentFailed { .. } | Self::PresetUnusable(_) | Self::NoPlan(_) => Reason::AgentError,
            Self::AgentBlocked { .. } => Reason::AgentBlocked,
            Self::CheckCannotRun(_)
            | Self::GuardrailFailsAtStart(_)
            | Self::UnreadableOutput(_)
            | Self::TooMuchOutput { .. } => Reason::CheckError,
            Self::Flaky(_) => Reason::FlakyCheck,
            Self::CommandFailed { .. } | Self::UnreadableList(_) => Reason::SetupFailed,
            Self::NoSandbox(_) => Reason::NoSandbox,
            Self::Unmetered(_) | Self::UnmeteredPlanner => Reason::Unmetered,
            Self::UsageLimit { .. } => Reason::UsageLimit,
            Self::Uncommitted(_) => Reason::Uncommitted,
            Self::Queue { end, .. } => end.reason(),
            Self::Recorded { reason, .. } => *reason,
        }
    }
}

impl Cap {
    pub fn reason(self) -> Reason {
        match self {
            Self::Iterations { .. } => Reason::MaxIterations,
            Self::Time => Reason::MaxTime,
            Self::Tokens => Reason::MaxTokens,
            Self::Cost => Reason::MaxCost,
            Self::PlannedCost | Self::PlannedIterations => Reason::Budget,
            Self::Stalls(_) => Reason::NoProgress,
        }
    }
}

impl QueueEnd {
    fn reason(&self) -> Reason {
        match self {
            Self::Done => Reason::QueueDone,
            Self::Doubts(_) => Reason::Doubts,
            Self::Accepted(_) => Reason::Accepted,
            Self::Unproven(_) | Self::Outdated(_) => Reason::Unproven,
            Self::Capped(cap) => cap.reason(),
            Self::Waiting { reason, .. } => *reason,
            Self::Failed { only_uncommitted: true, .. } => Reason::Uncommitted,
            Self::Failed { .. } | Self::Undone { .. } => Reason::ItemsFailed,
            Self::Beyond(_) => Reason::MaxItems,
        }
    }
}
