//! What `apply` did, in words.

use loopspec_engine::{Applied, Unverified, text};

/// One sentence to a line. Every deleted file is named, and comes last, as the list may be long.
pub fn applied_message(applied: &Applied) -> String {
    if applied.written.is_empty() && applied.deleted.is_empty() {
        return nothing_applied(applied);
    }
    let mut message = "Applied to the checkout, uncommitted".to_owned();
    message +=
        &if applied.written.is_empty() { ".".to_owned() } else { format!(": {}", text::some_of(&applied.written)) };
    if let Some(unverified) = &applied.unverified {
        message += &format!("\nThese files are not verified: {}.", why(unverified));
    }
    if !applied.deleted.is_empty() {
        let names: Vec<_> = applied.deleted.iter().map(|path| text::one_line(path, 200)).collect();
        message += &format!("\nDeleted {}: {}.", text::count(names.len(), "file"), names.join(", "));
    }
    message
}

fn nothing_applied(applied: &Applied) -> String {
    if !applied.is_empty_result {
        return "Nothing to apply: the checkout already has the result.".to_owned();
    }
    let mut message = "Nothing to apply: this run has no change to take.".to_owned();
    for run in &applied.unapplied_runs {
        message += &format!("\nRun {run} has one: `loopspec apply --run {run}` takes it.");
    }
    message
}

pub fn why(unverified: &Unverified) -> String {
    match unverified {
        Unverified::Unfinished(Some(reason)) => format!("the run is unfinished ({})", reason.name()),
        Unverified::Unfinished(None) => "the run is unfinished (it is still open)".to_owned(),
        Unverified::LaterEdits(paths) => {
            format!("the checks never ran with your later edits to {}", text::some_of(paths))
        }
        Unverified::SeparateItems => {
            "the checks passed for each item alone, and never ran on the items together".to_owned()
        }
        Unverified::Unproven => "the checks pass, but none of them shows that the goal is met".to_owned(),
        Unverified::Part => "they are only a part of the result, on which no check has run".to_owned(),
        Unverified::CheckedPart => "the checks pass on them, but they are only a part of the result".to_owned(),
        Unverified::Doubts => "there are doubts about them, which `loopspec status` lists".to_owned(),
        Unverified::Accepted => "you accepted them, and no check proves them".to_owned(),
        Unverified::OtherSpec => "the goal or the checks have changed since this run".to_owned(),
    }
}
