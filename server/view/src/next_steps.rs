//! The commands that make sense now.

use loopspec_engine::RunStatus;
use loopspec_engine::record::{Liveness, Outcome};

use crate::WaitingView;

#[derive(Clone)]
pub struct NextStep {
    pub command: String,
    /// It reads on from "to".
    pub purpose: &'static str,
}

pub fn of(status: &RunStatus, waiting: &[WaitingView]) -> Vec<NextStep> {
    let spec = loopspec_shell::quote(&status.history.start.spec);
    let mut steps = Vec::new();
    let mut add =
        |command: &str, purpose| steps.push(NextStep { command: format!("loopspec {command} {spec}"), purpose });
    let is_running = status.runner == Liveness::Running;
    if status.outdated.is_some() && !is_running {
        add("run", "run the loop as it stands now");
        return steps;
    }
    let facts = || waiting.iter().map(|waiting| &waiting.facts);
    let question = facts().find(|facts| facts.question().is_some()).or(facts().next());
    let is_asking = !is_running && waiting.iter().any(|waiting| waiting.facts.takes_approval());
    let item = match question.and_then(|question| question.item) {
        Some(number) if waiting.len() > 1 => format!(" --item {number}"),
        _ => String::new(),
    };
    let has_blocked_item = status.history.items.values().any(|item| item.outcome() == Some(Outcome::Blocked));

    if is_running {
        add("watch", "follow it");
        add("stop", "halt it");
    } else if (!status.is_finished() || has_blocked_item) && (!is_asking || status.outcome().is_none()) {
        add("run", "go on");
    }
    if status.has_changes() {
        add(&format!("diff{item}"), "read the change");
    }
    if is_asking {
        if question.is_some_and(|question| question.is_in_doubt()) {
            add(&format!("approve --again --now{item}"), "run the action once more");
            add(&format!("approve --took-effect --now{item}"), "say that it worked all the same");
        } else if question.is_some_and(|question| question.question().is_none()) {
            add(&format!("hunks{item}"), "see which changes no check needs");
            add(&format!("approve{item}"), "accept it");
        } else {
            add(&format!("approve{item}"), "say yes; `run` then goes on");
        }
        add(&format!("reject{item}"), "say no; with `--note` the agent mends it");
    }
    if status.is_finished() && status.has_unapplied_changes() {
        add("apply", "take it into the checkout");
        add("commit", "put it on a branch of your own");
    }
    if status.is_finished() && (status.is_applied() || status.outcome() == Some(Outcome::NonConverged)) {
        add("run --fresh", "start again");
    }
    steps
}
