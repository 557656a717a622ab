//! The endings at which a run waits for a person.

use loopspec_spec::format::{OnDrift, OnPrematureStop, OnStall};
use loopspec_spec::{Spec, join};

use crate::record::{Ending, History, Question, Reason};
use crate::text;

pub fn is_escalated(spec: &Spec, reason: Reason) -> bool {
    let failure = &spec.failure;
    match reason {
        Reason::Oscillation => failure.oscillation.get() == OnStall::Escalate,
        Reason::Drift => failure.drift.get() == OnDrift::Escalate,
        Reason::PrematureStop => failure.premature_stop.get() == OnPrematureStop::Escalate,
        Reason::NoProgress | Reason::Budget => failure.runaway.get() == OnStall::Escalate,
        _ => false,
    }
}

/// `ending` as a question, if `[failure]` says so.
pub fn escalate(spec: &Spec, ending: Ending) -> Ending {
    let what = ending.detail.split(" Raise `").next().unwrap_or_default();
    let effect = if ending.reason == Reason::Budget { " Approval, or a note, lifts it to the backstop." } else { "" };
    if is_escalated(spec, ending.reason) {
        Question::Escalation { cause: ending.reason }.asked(format!("{what}{effect}"))
    } else {
        ending
    }
}

pub fn review(spec: &Spec, history: &History) -> Option<Ending> {
    let (iterations, lines) = (history.gates.unread_iterations, history.gates.unread_lines);
    let is_due = spec.gate.review_every.is_some_and(|every| iterations >= every.0)
        || spec.gate.review_after_lines.is_some_and(|limit| lines >= limit.0);
    let unread = format!("{} and {}", text::count(iterations, "iteration"), text::count(lines, "changed line"));
    is_due.then(|| Question::Review.asked(format!("Nobody has read the last {unread}.")))
}

/// The handoff that is `wanted`, or else the first whose file has not come back.
pub fn pending_handoff(spec: &Spec, history: &History, wanted: Option<&str>) -> Option<Ending> {
    let pending = || {
        spec.gate
            .handoffs
            .iter()
            .filter(|handoff| handoff.name.text().is_some_and(|name| !history.gates.returned.contains_key(name)))
    };
    let handoff = pending().find(|handoff| handoff.name.text() == wanted).or(pending().next())?;
    let (name, returns) = (handoff.name.text()?.to_owned(), join(&spec.dir(), handoff.returns.text()?)?);
    // Each item needs an answer of its own.
    let returns = match (&history.start.queue, returns.rsplit_once('/')) {
        (Some(item), Some((dir, file))) => format!("{dir}/{}-{file}", item.number),
        (Some(item), None) => format!("{}-{returns}", item.number),
        (None, _) => returns,
    };
    let detail = format!("The handoff `{name}`: {}\nSave the result as {returns}", handoff.action.text()?.trim());
    Some(Question::Handoff { name, returns }.asked(detail))
}
