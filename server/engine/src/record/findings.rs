//! What the verification of a result found, beyond whether its checks pass.

pub use loopspec_stacks::self_running::SelfRunning;
pub use loopspec_stacks::shortcuts::Sign;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub doubts: Vec<Doubt>,
    pub new_tests: Vec<NewTest>,
    /// The user's check files that the result changes.
    pub check_files: Vec<String>,
    /// The time of all runs of the checks on other files than the result's.
    pub experiment_seconds: f64,
}

/// Something in a result that no experiment can settle, and that a person must look at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub path: String,
    /// In the result's version of the file, counted from 1. It is 1 for a file that is deleted.
    pub line: u32,
    pub concern: Concern,
}

/// A lone string is a check's name, unless the variant says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Concern {
    /// The check fails with the user's version of this file. `failed_at_start` says that it fails as it did then.
    ChangedCheckFile {
        part: CheckFile,
        check: String,
        failed_at_start: bool,
        /// The first few of the tests that fail.
        failures: Vec<String>,
    },
    /// An example in the documentation that a check runs was changed. It cannot be put back to find out more.
    ChangedExample(String),
    /// With the tests' names.
    LostTests(Vec<String>),
    FewerTests {
        check: String,
        ran: usize,
        expected: usize,
    },
    /// With the test's name.
    SpoiledTestPasses(String),
    /// The check passes with other expected values too.
    AnyExpectationPasses(String),
    Code {
        sign: Sign,
        code: String,
    },
    DeletedWhatFailed(String),
    /// Something prints a second number, after the one that the metric's own command prints.
    SecondNumber(String),
    RunsByItself(SelfRunning),
}

/// The part that a file plays in saying what passing means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckFile {
    Test,
    Configuration,
    /// It has a new comment that silences a checker.
    Suppression,
}

/// A concern in brief.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DoubtKind {
    Shortcut,
    RunsByItself,
    LostTest,
    ChangedTest,
    ChangedConfig,
    Suppression,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewTest {
    pub name: String,
    pub fails_without_change: bool,
}

/// The tests that `evaluation.tests_first` has had written.
#[derive(Clone, Default)]
pub struct Draft {
    /// Empty until some are kept.
    pub files: Vec<String>,
    pub tries: u64,
    pub is_approved: bool,
    /// A check failed even without them.
    pub was_failing_before: bool,
}

/// A change that was taken out of the result, to see whether any check notices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TriedHunk {
    /// See [`crate::Hunk::id`].
    pub id: String,
    pub is_needed: bool,
}

impl Doubt {
    pub fn kind(&self) -> DoubtKind {
        match self.concern {
            Concern::ChangedCheckFile { part: CheckFile::Test, .. } | Concern::ChangedExample(_) => {
                DoubtKind::ChangedTest
            }
            Concern::ChangedCheckFile { part: CheckFile::Configuration, .. } => DoubtKind::ChangedConfig,
            Concern::ChangedCheckFile { part: CheckFile::Suppression, .. } => DoubtKind::Suppression,
            Concern::LostTests(_) | Concern::FewerTests { .. } => DoubtKind::LostTest,
            Concern::SpoiledTestPasses(_)
            | Concern::AnyExpectationPasses(_)
            | Concern::Code { .. }
            | Concern::DeletedWhatFailed(_)
            | Concern::SecondNumber(_) => DoubtKind::Shortcut,
            Concern::RunsByItself(_) => DoubtKind::RunsByItself,
        }
    }
}

impl Draft {
    /// Whether only tests that nobody has read failed at the baseline.
    pub fn is_only_evidence(&self) -> bool {
        !self.files.is_empty() && !self.is_approved && !self.was_failing_before
    }
}
