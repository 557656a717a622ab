//! What came of `tell`, `rewind`, `update` and `commit`, in words.

use loopspec_engine::{Committed, Delivery, Moved, text};

use crate::applied;

pub const DETACHED: &str = "The loop is running, and goes on when this terminal is closed.
  loopspec watch  # follow it
  loopspec stop   # halt it";

/// `after` is true if they were only asked to stop after their iterations.
pub fn stopped(loops: usize, after: bool) -> String {
    let count = text::count(loops, "loop");
    match loops {
        0 => "Nothing is running.".to_owned(),
        _ if after => format!("Asked {count} to stop after the iteration that is under way."),
        _ => format!("Stopped {count}. `loopspec run` goes on from there."),
    }
}

pub fn told(delivery: Delivery) -> &'static str {
    match delivery {
        Delivery::NextIteration => "Noted. The agent gets it in the next iteration.",
        Delivery::NextRun => "Noted. `loopspec run` gives it to the agent.",
        Delivery::AfterAnswer => "Noted. The run still waits for your answer, and the agent gets the note after that.",
        Delivery::AfterRaisingCap => {
            "Noted, but the run has used up a cap. Raise that in the spec, and `loopspec run` gives the agent the note."
        }
    }
}

pub fn rewound(iteration: u64, moved: &Moved) -> String {
    let state = if iteration == 0 { "at the start".to_owned() } else { format!("after iteration {iteration}") };
    format!("The files are back as they were {state}.{} `loopspec run` checks them and goes on.", aftermath(moved))
}

pub fn updated(moved: &Moved) -> String {
    format!("The work is now on your checkout as it stands.{}", aftermath(moved))
}

fn aftermath(Moved { kept_in, conflicts }: &Moved) -> String {
    let mut words = format!(" The work as it was is kept in {kept_in}.");
    if !conflicts.is_empty() {
        words += &format!(" The agent is to resolve the conflicts in {}.", text::some_of(conflicts));
    }
    words
}

pub fn committed(Committed { branch, commits, left_out, unverified }: &Committed) -> String {
    let mut message = format!(
        "Made the branch {branch}, with {} on your HEAD. Your checkout is unchanged: `git switch {branch}` goes there.",
        text::count(*commits, "commit")
    );
    if !left_out.is_empty() {
        message +=
            &format!("\nIt lacks the changes to files that you have not committed: {}.", text::some_of(left_out));
    }
    if let Some(unverified) = unverified {
        message += &format!("\nThese files are not verified: {}.", applied::why(unverified));
    }
    message
}
