//! Where a run stands, in one line.

use loopspec_engine::record::{ActionStage, CheckResult, History, Liveness, Outcome, Reason};
use loopspec_engine::{Outdated, RunStatus, text};

use crate::WaitingView;

pub fn of(status: &RunStatus, waiting: &[WaitingView]) -> String {
    let history = &*status.history;
    let state = match (status.reason(), status.runner, status.outdated) {
        (Some(reason), ..) => ended(history, reason, waiting),
        (None, Liveness::Running, _) if has_a_tally(history) => format!("running: {}", tally(history)),
        (None, Liveness::Running, _) => "running".to_owned(),
        (.., Some(Outdated::Spec)) => return "not run yet".to_owned(),
        (.., Some(Outdated::TaskList | Outdated::Checkout)) => return "out of date".to_owned(),
        (None, Liveness::Dead, None) => "the runner died; the run can be resumed".to_owned(),
        (None, Liveness::Idle, None) if waiting.iter().any(|waiting| waiting.facts.question().is_some()) => {
            waiting_for(waiting)
        }
        (None, Liveness::Idle, None) => paused(history),
    };
    if history.iterations == 0 || !history.items.is_empty() {
        state
    } else {
        format!("#{} {state}", history.iterations)
    }
}

fn ended(history: &History, reason: Reason, waiting: &[WaitingView]) -> String {
    match (reason, reason.outcome()) {
        (_, Outcome::Autonomous) if !history.gates.vouched_for.is_empty() => {
            "checks pass; you said that the action took effect".to_owned()
        }
        (Reason::Accepted, _) => "done: accepted by you".to_owned(),
        (Reason::Doubts, _) => "finished with doubts: read them".to_owned(),
        (Reason::AlreadyDone, _) => "already done: the checks pass".to_owned(),
        (Reason::Plateau, _) => "done: the best result is kept".to_owned(),
        (Reason::QueueDone, _) => format!("done: {}", text::count(history.items.len(), "item")),
        (_, Outcome::Autonomous) => "done: checks pass, verified".to_owned(),
        (Reason::Rejected, _) => "rejected".to_owned(),
        (_, Outcome::NonConverged) => format!("stopped unfinished ({}): {}", reason.name(), tally(history)),
        (Reason::Unproven, _) if waiting.is_empty() => "finished but unproven, and applied".to_owned(),
        (Reason::Unproven, _) => "finished but unproven: read the diff".to_owned(),
        (_, Outcome::Blocked) => format!("blocked ({})", reason.name()),
        (_, Outcome::OuterLoopHuman | Outcome::HandoffRequired) => waiting_for(waiting),
    }
}

fn waiting_for(waiting: &[WaitingView]) -> String {
    match waiting {
        [only] => format!("waiting for you: {}", only.title),
        several => format!("waiting for you: {}", text::count(several.len(), "item")),
    }
}

fn paused(history: &History) -> String {
    let is_at_gates = history.gates.success.is_some() && history.gates.actions.is_empty();
    if history.is_answered || is_at_gates {
        return "answered: run to go on".to_owned();
    }
    if history.gates.actions.values().any(|stage| *stage != ActionStage::Verified) {
        return "interrupted in a gated action: run to look into it".to_owned();
    }
    if history.unchecked.is_some() {
        return "changed by you: run to go on".to_owned();
    }
    match history.last_evaluated() {
        Some(last) if last.interrupted => "interrupted and rolled back".to_owned(),
        Some(last) if !last.kept => "not done: rolled back".to_owned(),
        None if history.items.is_empty() => "stopped before the first iteration".to_owned(),
        _ => format!("not done: {}", tally(history)),
    }
}

fn has_a_tally(history: &History) -> bool {
    !history.items.is_empty() || history.checks.iter().any(|check| check.value().is_some() || check.has_failed())
}

/// How far the run has come: its items, its failures, or its first metric.
fn tally(history: &History) -> String {
    if !history.items.is_empty() {
        let done = history.items.values().filter(|item| item.is_done()).count();
        return format!("{done} of {} done", text::count(history.items.len(), "item"));
    }
    if history.checks.is_empty() {
        return "no verdict yet".to_owned();
    }
    let metric =
        history.checks.iter().filter(|check| !check.guardrail).find_map(|check| history.values.get(&check.name));
    match (failures(history, 0), failures(history, 1), metric.map(Vec::as_slice)) {
        (0, _, Some([before, .., now])) if before != now => {
            format!("{} (was {})", text::number(*now), text::number(*before))
        }
        (0, _, Some(_)) => "no gain yet".to_owned(),
        (0, _, None) => "checks pass, the agent has more to do".to_owned(),
        (now, before, _) if before == now || before == 0 => format!("{now} failing"),
        (now, before, _) => format!("{now} failing (was {before})"),
    }
}

/// Of all checks together, so many rounds ago.
fn failures(history: &History, rounds_ago: usize) -> usize {
    let counts = |check: &&CheckResult| !(check.holdout && check.is_pending());
    let trends = history.checks.iter().filter(counts).filter_map(|check| history.trends.get(&check.name));
    trends.filter_map(|trend| trend.iter().rev().nth(rounds_ago)).copied().fold(0, usize::saturating_add)
}
