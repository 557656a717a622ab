//! One check's result in words.

use loopspec_engine::record::{Absence, CheckOutcome, CheckResult, Failure, NumberProblem, Obstacle, Stage, Verdict};
use loopspec_engine::text;
use loopspec_spec::format::Better;

use crate::Tone;

#[derive(Clone, Debug)]
pub struct CheckView {
    pub result: CheckResult,
    pub tone: Tone,
    /// As in "2 of 41 failed".
    pub headline: String,
    pub failures: Vec<FailureView>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct FailureView {
    pub name: String,
    /// From the repository's root.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
}

impl CheckView {
    pub fn new(result: &CheckResult) -> Self {
        let tone = match result.verdict() {
            Verdict::Pass => Tone::Good,
            Verdict::Warn => Tone::Warning,
            Verdict::Fail | Verdict::Error if result.is_pending() => Tone::Pending,
            Verdict::Fail | Verdict::Error => Tone::Bad,
        };
        Self {
            tone,
            headline: headline(result),
            failures: result.failures.iter().map(FailureView::new).collect(),
            result: result.clone(),
        }
    }

    /// `None` if it has not run.
    pub fn time(&self) -> Option<String> {
        (!self.result.is_pending()).then(|| text::seconds(self.result.seconds))
    }

    /// What went wrong: the first `limit` failures, one to a line, or else the end of the output.
    pub fn evidence(&self, limit: usize) -> String {
        if self.result.passed() {
            return String::new();
        }
        if self.failures.is_empty() {
            let output: Vec<_> = self.result.output.lines().filter(|line| !line.trim().is_empty()).collect();
            return output[output.len().saturating_sub(limit)..].join("\n");
        }
        let mut lines: Vec<_> = self.failures.iter().take(limit).map(FailureView::one_line).collect();
        if self.result.failed > lines.len() {
            lines.push(format!("and {} more", self.result.failed - lines.len()));
        }
        lines.join("\n")
    }
}

pub fn headline(check: &CheckResult) -> String {
    let what = if let Some(value) = value(check) {
        value + &problem(check).map(|problem| format!(", {problem}")).unwrap_or_default()
    } else if let criteria @ [_, ..] = check.criteria() {
        format!("{} of {} criteria met", criteria.len().saturating_sub(check.failed), criteria.len())
    } else {
        match (check.passed(), check.failed, check.tests) {
            (true, _, Some(tests)) => format!("{tests} passed"),
            (true, _, None) => "passed".to_owned(),
            (false, 0, _) => problem(check).unwrap_or_else(|| "failed".to_owned()),
            (false, failed, Some(tests)) if failed <= tests => format!("{failed} of {tests} failed"),
            (false, failed, _) => text::count(failed, "failure"),
        }
    };
    if check.passed() {
        return what;
    }
    what + match check.stage {
        Stage::Workspace => "",
        Stage::CleanCheckout => " on a clean checkout",
        Stage::UsersTests => " with the original tests and configuration",
        Stage::SomeUsersFiles | Stage::SpoiledTests | Stage::NewTests | Stage::BesideBest | Stage::WithoutHunk => {
            " in an experiment"
        }
        Stage::Start => " without the change",
        Stage::UsersCommit => " on your commit",
    }
}

/// With its unit, if that is a short one. Any other word is the check's own text, and no headline holds such.
fn value(check: &CheckResult) -> Option<String> {
    let metric = check.metric()?;
    let is_unit = metric.unit.len() <= 3 && metric.unit.chars().all(|c| c.is_alphabetic() || c == '%');
    Some(text::number(metric.value?) + if is_unit { &metric.unit } else { "" })
}

/// Why it did not pass, apart from named failures.
pub fn problem(check: &CheckResult) -> Option<String> {
    let side = if check.metric().is_some_and(|metric| metric.better == Better::Higher) { "below" } else { "above" };
    Some(match &check.outcome {
        CheckOutcome::Passed | CheckOutcome::MissingTests | CheckOutcome::CriteriaUnmet => return None,
        CheckOutcome::Recorded { problem, .. } => return problem.clone(),
        CheckOutcome::Pending if check.is_judge() => "not judged yet".into(),
        CheckOutcome::Pending => "not run yet".into(),
        CheckOutcome::Exited(code) => format!("exited with {code}"),
        CheckOutcome::TimedOut(seconds) => format!("timed out after {}", text::seconds(*seconds)),
        CheckOutcome::ReportedFailures => "exited with 0, but its test runner reports failures".into(),
        CheckOutcome::NoSummary => "exited with 0 without reporting its tests".into(),
        CheckOutcome::NoJunitReport => "wrote no JUnit report".into(),
        CheckOutcome::InvalidJunitReport => "wrote a JUnit report that is not valid XML".into(),
        CheckOutcome::FewerTests => "ran fewer tests than at the start".into(),
        CheckOutcome::BrokeService | CheckOutcome::CannotRun(Obstacle::ServiceDidNotStart) => {
            "a service did not start".into()
        }
        CheckOutcome::BadNumber(NumberProblem::Missing) => "printed no number on its last line".into(),
        CheckOutcome::BadNumber(NumberProblem::Several) => "printed several numbers on its last line".into(),
        CheckOutcome::BadNumber(NumberProblem::NotPlain) => {
            "printed a number that is not plain: write 1234.5, not 1,234.5".into()
        }
        CheckOutcome::ChangedUnit { before, now } => {
            format!("changed its unit from {} to {}: make it print one only", unit(before), unit(now))
        }
        CheckOutcome::PastLimit(limit) | CheckOutcome::PastWarning(limit) => format!("{side} {}", text::number(*limit)),
        CheckOutcome::WorseThanStart => "worse than at the start".into(),
        CheckOutcome::JudgeIncomplete => "the judge gave no verdict for each criterion".into(),
        CheckOutcome::JudgeCapped => "a spend cap ended the judge".into(),
        CheckOutcome::JudgeTimedOut => "the judge timed out".into(),
        CheckOutcome::CannotRun(Obstacle::DidNotStart) => "could not start".into(),
        CheckOutcome::CannotRun(Obstacle::MissingPath) => "names a path that is not there".into(),
        CheckOutcome::CannotRun(Obstacle::NeedsHiddenFile(path)) => {
            format!("needs {path}, which `hidden` keeps out of the workspace")
        }
        CheckOutcome::CannotRun(Obstacle::JudgeFailed) => "the judge failed".into(),
    })
}

/// Only its letters, as it comes from a command's output.
fn unit(printed: &str) -> String {
    let letters: String = printed.chars().filter(|c| c.is_alphabetic() || "%/".contains(*c)).take(20).collect();
    if letters.is_empty() { "none".to_owned() } else { letters }
}

impl FailureView {
    pub fn new(failure: &Failure) -> Self {
        let mut name = failure.name.clone();
        let message = match failure.absence {
            None => failure.message.clone(),
            Some(Absence::GoneOrSkipped) => "this test was there at the start, and is now gone or skipped".into(),
            Some(Absence::StillNotRun) => "this did not load at the start, and now runs no test".into(),

            Some(Absence::TooFew { ran, expected }) => {
                name = "missing tests".to_owned();
                format!("{} ran, of at least {expected}: some are gone or skipped", text::count(ran, "test"))
            }
        };
        Self { name, file: failure.file.clone(), line: failure.line, message }
    }

    pub fn place(&self) -> Option<String> {
        Some(format!("{}:{}", text::one_line(self.file.as_ref()?, 200), self.line?))
    }

    /// Name and message. A compiler's error is named after its own message, which is not said twice.
    pub fn title(&self) -> String {
        let first = text::one_line(self.message.lines().next().unwrap_or_default(), 400);
        if self.name.split_once(": ").is_some_and(|(_, rest)| first.starts_with(rest.trim_end_matches('…'))) {
            return self.message.clone();
        }
        if first.is_empty() { self.name.clone() } else { format!("{}: {}", self.name, self.message) }
    }

    fn one_line(&self) -> String {
        let title = self.title();
        let parts: Vec<_> = title.lines().filter(|line| line.contains(char::is_alphanumeric)).collect();
        text::one_line(&parts.join("; "), 240) + &self.place().map(|place| format!(" ({place})")).unwrap_or_default()
    }
}
