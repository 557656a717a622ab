//! The result of one check.

use std::collections::BTreeSet;

use loopspec_spec::format::Better;
pub use loopspec_stacks::output::NumberProblem;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub name: String,
    pub run: String,
    pub guardrail: bool,
    pub holdout: bool,
    pub kind: CheckKind,
    pub outcome: CheckOutcome,
    pub stage: Stage,
    pub seconds: f64,
    /// How many tests ran, if a runner said.
    pub tests: Option<usize>,
    /// How many failures were named. Only the first of them are listed.
    pub failed: usize,
    pub failures: Vec<Failure>,
    /// The end of its output, if it did not pass.
    pub output: String,
    /// A digest of its output, which times and addresses do not change.
    pub fingerprint: String,
    /// Its runner names no failed test, so only its output can say why it failed.
    #[serde(default)]
    pub no_test_failed: bool,
    /// A repeat on the same files failed where it had passed.
    #[serde(default)]
    pub flaky: bool,
    pub weakness: Option<Weakness>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckKind {
    #[default]
    Command,
    Metric(Metric),
    /// With the judge's verdicts, once it has given them.
    Judge(Vec<Criterion>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckOutcome {
    /// A judge or a holdout whose turn has not come.
    #[default]
    Pending,
    Passed,
    /// A metric is past this `warn_at`, and passes.
    PastWarning(f64),

    Exited(u8),
    /// After this many seconds.
    TimedOut(f64),
    /// It exited with 0, though its test runner printed failures.
    ReportedFailures,
    /// It exited with 0 before its test runner printed a summary.
    NoSummary,
    NoJunitReport,
    InvalidJunitReport,
    /// Tests that ran at the baseline did not. The failures name them.
    MissingTests,
    /// The same for a holdout, whose tests are only counted.
    FewerTests,
    /// The project's own code keeps a service from starting.
    BrokeService,

    BadNumber(NumberProblem),
    ChangedUnit {
        before: String,
        now: String,
    },
    /// A metric is past this `at_least` or `at_most`.
    PastLimit(f64),
    WorseThanStart,

    CriteriaUnmet,
    JudgeIncomplete,
    JudgeCapped,
    JudgeTimedOut,

    /// It never got to its work, and the agent cannot mend the cause.
    CannotRun(Obstacle),
    /// From a record of format 1, which has only the words.
    Recorded {
        verdict: Verdict,
        problem: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    DidNotStart,
    ServiceDidNotStart,
    MissingPath,
    NeedsHiddenFile(String),
    JudgeFailed,
}

/// An outcome in brief.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Warn,
    Fail,
    Error,
}

/// Why a check's passing is no evidence that the goal is met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Weakness {
    /// It needs tests that the agent wrote.
    AgentsTests,
    /// The agent wrote the script or the manifest that it runs by.
    AgentsScript,
    /// It needs the agent's changes to the user's tests or configuration.
    AgentsCheckFiles,
    /// Its judge is the agent's own model.
    AgentsModel,
    /// One of those three. Format 1 does not say which.
    AgentsWork,
    /// It failed at the baseline only by chance, or for lack of time.
    PassesWithoutChange,
}

/// The files that a check ran on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    #[default]
    Workspace,
    CleanCheckout,
    /// A clean checkout with the user's check files.
    UsersTests,
    /// The same with only some of them, to find which matter.
    SomeUsersFiles,
    /// The result, with tests changed so that they must fail.
    SpoiledTests,
    /// The result and the best one so far, in turns.
    BesideBest,
    /// The start, with the agent's new tests.
    NewTests,
    /// The result without one of its hunks.
    WithoutHunk,
    /// The change on the user's commit, without their uncommitted work.
    UsersCommit,
    /// The start snapshot, once more.
    Start,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub name: String,
    /// From the repository's root.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// As the tool printed it.
    pub message: String,
    /// For a test that should have run and did not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub absence: Option<Absence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Absence {
    GoneOrSkipped,
    /// It did not load at the baseline, and runs no test now.
    StillNotRun,

    /// The runner names no tests, so only their count shows it.
    TooFew {
        ran: usize,
        expected: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    pub text: String,
    pub met: bool,
    pub why: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub value: Option<f64>,
    pub better: Better,
    pub min_gain: Option<f64>,
    /// From the least of its samples to the greatest.
    pub spread: f64,
    /// The letters after the number, if any.
    pub unit: String,
    /// All that the line says of the unit, in which the value is given.
    pub full_unit: Option<String>,
    /// What it really measured, if it was measured beside the best result so far. `value` is then that result's value,
    /// times the ratio of the two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured: Option<f64>,
}

/// The tests that a check ran at the baseline, all of which it must go on running.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BaselineTests {
    /// The runner printed its summary.
    pub reported: bool,
    pub found_none: bool,
    pub count: usize,
    pub names: BTreeSet<String>,
    /// Test files that did not load, and tests that did not compile. They are to run once they can.
    pub unloaded: Vec<String>,
    pub uncompiled: BTreeSet<String>,
}

impl CheckResult {
    pub fn verdict(&self) -> Verdict {
        match self.outcome {
            CheckOutcome::Passed => Verdict::Pass,
            CheckOutcome::PastWarning(_) => Verdict::Warn,
            CheckOutcome::CannotRun(_) => Verdict::Error,
            CheckOutcome::Recorded { verdict, .. } => verdict,
            _ => Verdict::Fail,
        }
    }

    pub fn passed(&self) -> bool {
        matches!(self.verdict(), Verdict::Pass | Verdict::Warn)
    }

    pub fn is_pending(&self) -> bool {
        self.outcome == CheckOutcome::Pending
    }

    /// It has had its turn, and did not pass.
    pub fn has_failed(&self) -> bool {
        !self.passed() && !self.is_pending()
    }

    pub fn is_judge(&self) -> bool {
        matches!(self.kind, CheckKind::Judge(_))
    }

    pub fn criteria(&self) -> &[Criterion] {
        if let CheckKind::Judge(criteria) = &self.kind { criteria } else { &[] }
    }

    pub fn metric(&self) -> Option<&Metric> {
        if let CheckKind::Metric(metric) = &self.kind { Some(metric) } else { None }
    }

    pub fn value(&self) -> Option<f64> {
        self.metric()?.value
    }

    pub(crate) fn is_paired(&self) -> bool {
        self.metric().is_some_and(|metric| metric.measured.is_some())
    }

    /// All that it printed about its failure.
    pub(crate) fn complaints(&self) -> String {
        let messages = self.failures.iter().flat_map(|failure| [&*failure.name, &failure.message]);
        messages.chain([&*self.output]).collect::<Vec<_>>().join("\n")
    }

    /// By how much its value is better than `other`'s.
    pub(crate) fn gain_over(&self, other: &Self) -> Option<f64> {
        let rise = self.value()? - other.value()?;
        Some(if self.metric()?.better == Better::Higher { rise } else { -rise })
    }

    /// Whether it is better than `other` by `min_gain`, or else by more than the samples of either differ.
    pub(crate) fn beats(&self, other: &Self) -> bool {
        let (Some(gain), Some(own), Some(others)) = (self.gain_over(other), self.metric(), other.metric()) else {
            return false;
        };
        // Decimal fractions are not exact, and 0.3 - 0.2 must reach 0.1.
        gain > 0.0 && own.min_gain.map_or(gain > own.spread.max(others.spread), |least| gain * (1.0 + 1e-9) >= least)
    }

    /// Whether it is worse than `other` by more than noise.
    pub(crate) fn falls_behind(&self, other: &Self) -> bool {
        let margin = |check: &Self| check.metric().map_or(0.0, |metric| metric.min_gain.unwrap_or(metric.spread));
        self.gain_over(other).is_some_and(|gain| -gain > margin(self).max(margin(other)) * (1.0 + 1e-9))
    }
}
