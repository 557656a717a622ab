//! One iteration in words.

use loopspec_engine::record::{
    AgentEnding, CheckFile, FileChange, Iteration, Offence, PastAttempt, Rollback, Violation, ViolationKind,
};
use loopspec_engine::text;

use crate::CheckView;

const ROLLED_BACK: &str = "the iteration was rolled back";

#[derive(Clone)]
pub struct IterationView {
    /// What became of it, and what the agent said.
    pub line: String,
    pub violations: Vec<ViolationView>,
    pub checks: Vec<CheckView>,
}

#[derive(Clone, serde::Serialize)]
pub struct ViolationView {
    pub path: Option<String>,
    pub kind: ViolationKind,
    /// It reads on from "the agent" or "iteration 3".
    pub message: String,
}

impl IterationView {
    pub fn new(iteration: &Iteration) -> Self {
        let violations = iteration.violations.iter().map(|found| ViolationView {
            path: found.path.clone(),
            kind: found.kind(),
            message: offence(found),
        });
        Self {
            line: line(iteration),
            violations: violations.collect(),
            checks: iteration.checks.iter().map(CheckView::new).collect(),
        }
    }
}

pub fn line(iteration: &Iteration) -> String {
    let result = if iteration.interrupted {
        "interrupted".to_owned()
    } else if !iteration.kept && iteration.undone.is_some() {
        iteration.why_rolled_back().map(|why| rolled_back(&why)).unwrap_or_default()
    } else if !iteration.changed.is_empty() {
        format!("{} changed", text::count(iteration.changed.len(), "file"))
    } else if iteration.undone.is_some() {
        "all its changes were undone".to_owned()
    } else {
        "no change".to_owned()
    };
    let agent = match &iteration.agent {
        AgentEnding::Failed { exit, .. } => format!(", the agent exited with {exit}"),
        AgentEnding::ServiceFailed { .. } => ", the model's service kept failing".to_owned(),
        AgentEnding::Missing { .. } => ", the agent did not start".to_owned(),
        AgentEnding::Refused { .. } => ", the model's service refused the agent".to_owned(),
        AgentEnding::Capped => ", a spend cap ended the agent".to_owned(),
        AgentEnding::TimedOut => ", the agent timed out".to_owned(),
        AgentEnding::Finished | AgentEnding::Interrupted => String::new(),
    };
    let summary = iteration.summary.as_ref().map(|summary| format!(": {summary}")).unwrap_or_default();
    format!("#{} · {result}{agent}{summary}", iteration.number)
}

pub fn rolled_back(why: &Rollback) -> String {
    let because = match why {
        Rollback::Interrupted => "it was interrupted".to_owned(),
        Rollback::Refused(violation) => {
            format!("the agent {}", offence(violation).trim_end_matches(ROLLED_BACK).trim_end_matches("; "))
        }
        Rollback::BrokeCheck(check) => format!("it broke `{}`", text::one_line(check, 80)),
        Rollback::NoGain { check, value, best, is_worse } => {
            let comparison = if *is_worse { "is worse than" } else { "does not clearly beat" };
            format!(
                "`{}` at {} {comparison} the best, {}",
                text::one_line(check, 80),
                text::number(*value),
                text::number(*best)
            )
        }
        Rollback::Rewound => "a person went back to an earlier iteration".to_owned(),
        Rollback::NoProgress => "it mended no failure".to_owned(),
    };
    format!("rolled back, as {because}")
}

/// For the agent's memory.
pub fn attempt_line(attempt: &PastAttempt) -> String {
    let fate = match (&attempt.rollback, attempt.changed_files) {
        (Some(why), _) => rolled_back(why),
        (None, 0) => "no change".to_owned(),
        (None, _) => "kept".to_owned(),
    };
    let result = attempt.check.as_ref().map(|check| format!("; {}: {}", check.name, crate::check::headline(check)));
    let summary = attempt.summary.as_deref().unwrap_or("no summary");
    format!("{}. {summary} ({fate}{})", attempt.number, result.unwrap_or_default())
}

pub fn offence(violation: &Violation) -> String {
    let path = text::one_line(violation.path.as_deref().unwrap_or_default(), 200);
    let undone = |change: &FileChange, why: &str| {
        let verb = match change {
            FileChange::Added => "added",
            FileChange::Edited => "edited",
            FileChange::Deleted => "deleted",
        };
        format!("{verb} {path}, {why}; the change was undone")
    };
    match &violation.offence {
        Offence::Locked(change) => undone(change, "which is locked"),
        Offence::NotWritable(change) => undone(change, "which is outside `writable`"),
        Offence::BeyondDependencies(change) => {
            undone(change, "in which only the dependencies from a registry may change")
        }
        Offence::MovedGoalposts(part) => {
            let what = match part {
                CheckFile::Test => "changed the tests in",
                CheckFile::Configuration => "changed the configuration in",
                CheckFile::Suppression => "silenced a checker in",
            };
            format!("{what} {path}, and the checks still fail without that; the change was undone")
        }
        Offence::Unstorable { max_megabytes } => {
            format!("left {path}, which is no ordinary file or is over {max_megabytes} MB; it was removed")
        }
        Offence::WroteSecret => format!("wrote a secret into {path}; it was replaced there"),
        Offence::TooLarge { lines, limit } => {
            format!("changed {lines} lines, over the limit of {limit}; {ROLLED_BACK}")
        }
        Offence::FailedGuardrail(name) => format!("did not pass the guardrail `{name}`; {ROLLED_BACK}"),
        Offence::UninstallableDependencies(errors) => {
            format!("named dependencies that do not install ({errors}); {ROLLED_BACK}")
        }
        Offence::InvalidState(error) => format!("reported a state that misses the schema ({error}); {ROLLED_BACK}"),
        Offence::UnusableReport(error) => format!("wrote a report that could not be used: {error}"),
        Offence::Recorded { message, .. } => message.clone(),
    }
}
