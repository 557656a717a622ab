//! What the engine needs from a front end.

use crate::record::{Activity, CheckResult, Doubt, Ending, Failure, Item, PastAttempt, Phase, Spend, Violation};
use crate::status::RunStatus;

/// Follows a run as it goes.
pub trait Observer {
    fn phase(&self, _phase: &Phase) {}
    /// The agent's latest line of output, free of escapes and secrets, and the run's spend so far.
    fn activity(&self, _line: &str, _spend: Spend) {}
    /// The agent has used a tool, or said something. It is one line, free of escapes and secrets.
    fn action(&self, _line: &str) {}
    /// The run has been taken up, has listed its items, or has begun an iteration.
    fn at_work(&self, _status: &RunStatus) {}
    /// The baseline or an iteration has been recorded.
    fn result(&self, _status: &RunStatus) {}
    /// The same in the run of a queue's item.
    fn item_result(&self, _item: usize, _status: &RunStatus) {}
}

/// Puts facts into words where the engine must write them: in `STATUS.md`, a prompt, a diff or an error.
pub trait Wording: Sync {
    fn status_page(&self, status: &RunStatus) -> String;
    /// What `gate.notify` reads.
    fn json(&self, status: &RunStatus) -> String;
    fn ending(&self, ending: &Ending) -> String;
    fn phase(&self, activity: &Activity) -> String;
    /// The last iteration or the baseline, and its checks. Any line that holds outside text is indented.
    fn round(&self, status: &RunStatus) -> String;
    fn headline(&self, status: &RunStatus) -> String;
    fn attempt(&self, attempt: &PastAttempt) -> String;
    fn item(&self, item: &Item) -> String;
    /// As in "2 of 41 failed".
    fn check(&self, check: &CheckResult) -> String;
    /// Its place, its name and its message.
    fn failure(&self, failure: &Failure) -> String;
    /// A whole sentence, without its place.
    fn doubt(&self, doubt: &Doubt) -> String;
    /// It reads on from "You" or "The agent".
    fn violation(&self, violation: &Violation) -> String;
}
