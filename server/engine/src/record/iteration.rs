//! What became of one iteration.

use serde::{Deserialize, Serialize};

use super::{CheckFile, CheckResult, Findings, Rollback};
use crate::git::Commit;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Iteration {
    pub number: u64,
    pub summary: Option<String>,
    pub status: Status,
    /// The agent's notes and state, as they stand after this iteration.
    pub notes: Option<String>,
    pub state: Option<serde_json::Value>,
    /// The handoff that the agent asks for.
    pub handoff: Option<String>,
    /// The agent's latest reason for changing check files.
    #[serde(default)]
    pub check_changes: Option<String>,
    pub agent: AgentEnding,
    pub seconds: f64,
    pub kept: bool,
    /// See [`Iteration::why_rolled_back`].
    #[serde(default)]
    pub rollback: Option<Rollback>,
    pub interrupted: bool,
    /// A cap is set that its spend could not be held to.
    pub unmetered: bool,
    pub progress: bool,
    /// A metric has beaten its best.
    #[serde(default)]
    pub gained: bool,
    /// The checks passed on a clean checkout too, and with the user's own tests.
    pub verified: bool,
    pub changed: Vec<String>,
    /// Added and removed.
    #[serde(default)]
    pub lines: u64,
    /// Tests from the start snapshot that the result has changed.
    pub edited_tests: Vec<String>,
    /// What the agent wrote and the result lacks, since git ignores it or the checks write it.
    #[serde(default)]
    pub left_out: Vec<String>,
    /// Changed files that the result has and its branch lacks, since they are the user's untracked ones.
    #[serde(default)]
    pub kept_off_branch: Vec<String>,
    pub violations: Vec<Violation>,
    pub checks: Vec<CheckResult>,
    #[serde(default)]
    pub findings: Findings,
    /// Packages that the result names, and that the spec does not let the agent add. The checks did not run.
    #[serde(default)]
    pub needed_packages: Vec<String>,
    /// Files that still hold the conflict marks which an update left.
    #[serde(default)]
    pub conflicts: Vec<String>,
    /// The run's own commit after this iteration.
    pub head: Commit,
    /// The tree that the checks saw.
    pub checked_tree: String,
    /// The ref that keeps whatever was undone or rolled back.
    pub undone: Option<String>,
}

impl Iteration {
    pub(crate) const MAX_LISTED_CHANGES: usize = 1000;
    pub(crate) const MAX_LISTED_PROBLEMS: usize = 50;

    /// `None` if it was kept.
    pub fn why_rolled_back(&self) -> Option<Rollback> {
        if self.kept {
            return None;
        }
        if self.interrupted {
            return Some(Rollback::Interrupted);
        }
        let refusal = self.violations.first().filter(|first| first.path.is_none()).cloned().map(Rollback::Refused);
        self.rollback.clone().or(refusal).or(Some(Rollback::NoProgress))
    }
}

/// What the agent reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Continue,
    Done,
    Blocked,
    Handoff,
}

/// Each `output` is the end of what the agent printed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "ending", rename_all = "kebab-case")]
pub enum AgentEnding {
    #[default]
    Finished,
    Failed {
        exit: u8,
        output: String,
    },
    /// Its model's service failed each time that it was tried.
    ServiceFailed {
        output: String,
    },
    /// It could not be started, and trying again would not help.
    Missing {
        output: String,
    },
    /// The model's service refused it. Format 1 does not say what, and has the advice in `output`.
    Refused {
        what: Option<Refusal>,
        output: String,
    },
    /// A spend cap ended it.
    Capped,
    TimedOut,
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Refusal {
    /// The key or login of this preset, or of a command.
    Key(Option<String>),
    Request,
}

impl AgentEnding {
    /// What it printed last, if it failed.
    pub fn output(&self) -> Option<&str> {
        match self {
            Self::Failed { output, .. }
            | Self::ServiceFailed { output }
            | Self::Missing { output }
            | Self::Refused { output, .. } => Some(output),
            _ => None,
        }
    }

    /// It failed in a way that another try may not.
    pub(crate) fn has_crashed(&self) -> bool {
        matches!(self, Self::Failed { .. } | Self::ServiceFailed { .. })
    }
}

/// Something that the agent did and the runner undid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Violation {
    pub path: Option<String>,
    pub offence: Offence,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Offence {
    Locked(FileChange),
    NotWritable(FileChange),
    /// It changed more of a manifest than the packages that it names.
    BeyondDependencies(FileChange),
    /// What failed at the start still fails with the user's version of the file.
    MovedGoalposts(CheckFile),
    Unstorable {
        max_megabytes: u64,
    },
    WroteSecret,
    TooLarge {
        lines: u64,
        limit: u64,
    },
    FailedGuardrail(String),
    /// With what the installer printed.
    UninstallableDependencies(String),
    /// Each with the error.
    InvalidState(String),
    UnusableReport(String),
    /// From a record of format 1, which has only the words.
    Recorded {
        kind: ViolationKind,
        message: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileChange {
    Added,
    Edited,
    Deleted,
}

/// An offence in brief.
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

impl Offence {
    pub(crate) fn at(self, path: &[u8]) -> Violation {
        Violation { path: Some(String::from_utf8_lossy(path).into_owned()), offence: self }
    }
}

impl From<Offence> for Violation {
    fn from(offence: Offence) -> Self {
        Self { path: None, offence }
    }
}

impl Violation {
    pub fn kind(&self) -> ViolationKind {
        match self.offence {
            Offence::Locked(_) | Offence::BeyondDependencies(_) | Offence::MovedGoalposts(_) => {
                ViolationKind::Protected
            }
            Offence::NotWritable(_) => ViolationKind::NotWritable,
            Offence::Unstorable { .. } => ViolationKind::Unstorable,
            Offence::WroteSecret => ViolationKind::Secret,
            Offence::TooLarge { .. } => ViolationKind::TooLarge,
            Offence::FailedGuardrail(_) | Offence::UninstallableDependencies(_) => ViolationKind::Guardrail,
            Offence::InvalidState(_) | Offence::UnusableReport(_) => ViolationKind::Report,
            Offence::Recorded { kind, .. } => kind,
        }
    }
}
