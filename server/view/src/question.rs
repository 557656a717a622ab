//! What a run waits for, in words.

use loopspec_engine::Waiting;
use loopspec_engine::record::{Question, Reason};

#[derive(Clone)]
pub struct WaitingView {
    pub facts: Waiting,
    /// What the person is to do, in a few words and in a sentence. Neither holds text from the spec or the agent.
    pub title: &'static str,
    pub request: &'static str,
    /// What it is about. It may hold any text.
    pub detail: String,
}

impl WaitingView {
    pub fn new(facts: Waiting) -> Self {
        let (title, request) = match facts.question() {
            None if facts.ending.reason() == Reason::Doubts => {
                ("settle the doubts", "Read the doubts. Approve the result, or reject it with a note.")
            }
            None => ("review the change", "Read the change, and approve it if it is right."),
            Some(Question::Tests) => {
                ("approve the tests", "Read the tests, and approve them if they describe the goal.")
            }
            Some(Question::Start) => ("approve the start", "Read the spec, and approve it to let the loop run alone."),
            Some(Question::Review) => ("review the change", "Read the change so far, and approve it to go on."),
            Some(Question::Escalation { .. }) => {
                ("decide whether to go on", "The loop is in trouble. Approve to go on, or reject it.")
            }
            Some(Question::Approval(_)) => {
                ("approve the gated actions", "Read the change, and approve it to run the gated actions once.")
            }
            Some(Question::Doubt { failed: true, .. }) => {
                ("a gated action failed", "A gated action failed. Mend the cause and run it again, or reject the run.")
            }
            Some(Question::Doubt { .. }) => {
                ("check on an action", "Find out whether the action took effect. It is never repeated unasked.")
            }
            Some(Question::Handoff { .. }) => {
                ("return a file", "Do the handoff, save its file in your checkout, and run again.")
            }
        };
        Self { title, request, detail: crate::ending::detail(&facts.ending), facts }
    }

    pub fn heading(&self) -> String {
        match self.facts.item {
            Some(number) => format!("Waiting for you, item {number}."),
            None => "Waiting for you.".to_owned(),
        }
    }
}
