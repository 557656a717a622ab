//! The reasons behind a verdict, as values, each with its wording.

use std::fmt;

use super::checks::Flaw;
use super::markdown::code;
use crate::Allowance;
use crate::rules::commands::CallName;

/// Why a task does or does not suit a loop. Each string is a check's name.
pub enum FitReason<'a> {
    Command(&'a str),
    MetricWithSecondCheck(&'a str),
    OnlyMetric(&'a str),
    OnlySlowMetric(&'a str),
    OnlyJudge(&'a str),
    Flawed(&'a str, Flaw),
    NoCheck,
}

/// What makes a design unsafe.
pub enum Hazard {
    /// `owner` is what runs the act, such as "a check".
    UngatedAct {
        act: CallName,
        owner: &'static str,
    },
    NoIndependentCheck,
    AllTestsWritable,
    NoIterationCap,
    DataCanLeak,
}

/// What must hold for a design to be safe.
pub enum Condition<'a> {
    RunsInContainer,
    JudgeIsRight,
    DependenciesAreRead,
    TestChangesAreRead,
    AllowanceIsRight(&'a Allowance),
}

/// The reason that is given for a design with no hazard and no condition.
pub const SAFE: &str =
    "nothing irreversible runs without approval, the agent does not grade its own work, and the run has a cap";

impl fmt::Display for FitReason<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (name, rest) = match *self {
            Self::NoCheck => return formatter.write_str("no check can tell when the work is done: add one"),
            Self::Command(name) => (name, "decides when the work is done, by running a command"),
            Self::MetricWithSecondCheck(name) => {
                (name, "measures the work, and a second check guards against cheating")
            }
            Self::OnlyMetric(name) => (name, "is a single number, which the agent could game: add a second check"),
            Self::OnlySlowMetric(name) => (name, "gives a result only once a day or less often: add a faster check"),
            Self::OnlyJudge(name) => (name, "is only a model's opinion: add a check that runs a command"),
            Self::Flawed(name, Flaw::SelfGraded) => {
                (name, "is judged by the model that does the work: set another `judge`")
            }
            Self::Flawed(name, Flaw::CannotFail) => (name, "cannot fail, or tests nothing: make it fail on bad work"),
            Self::Flawed(name, Flaw::NeverEnds) => (name, "waits for a person or never ends: make it exit by itself"),
            Self::Flawed(name, Flaw::OnlyIrreversible) => {
                (name, "only does something irreversible: add a check that tests the work")
            }
        };
        write!(formatter, "the check {} {rest}", code(name))
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let text = match self {
            Self::UngatedAct { act, owner } => {
                &format!("{act} cannot be undone, and {owner} runs it with no approval: move it to `[[gate.actions]]`")
            }
            Self::NoIndependentCheck => "only the agent itself says that its work is done: add a check that can fail",
            Self::AllTestsWritable => "the agent may rewrite all that tests its work: narrow `unprotect` or `writable`",
            Self::NoIterationCap => "nothing limits the number of iterations: set `backstop.max_iterations`",
            Self::DataCanLeak => "the agent has private data, untrusted input and a way to send data out: remove one",
        };
        formatter.write_str(text)
    }
}

impl fmt::Display for Condition<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let text = match self {
            Self::RunsInContainer => "you run it inside a container, as the sandbox is off",
            Self::JudgeIsRight => "the judge is right, as no person reviews the work: `gate.review_every` adds one",
            Self::DependenciesAreRead => "you review the dependencies that the agent adds",
            Self::TestChangesAreRead => "you review the agent's changes to the tests and scripts that it may rewrite",
            Self::AllowanceIsRight(Allowance { code: rule, reason }) if reason.is_empty() => {
                &format!("it is right to silence {}, for which no reason is given", code(rule))
            }
            Self::AllowanceIsRight(Allowance { code: rule, reason }) => {
                &format!("your reason to silence {} holds: {}", code(rule), code(reason))
            }
        };
        write!(formatter, "safe only if {text}")
    }
}
