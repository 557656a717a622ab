//! The endings at which a run waits for a person.

use loopspec_spec::format::{OnDrift, OnPrematureStop, OnStall};
use loopspec_spec::{Spec, join};

use crate::record::{ActionStage, Cause, Ending, History, Question, Reason};

/// Whether `[failure]` passes this kind of ending to a person.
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

pub fn may_escalate(spec: &Spec) -> bool {
    [Reason::Oscillation, Reason::Drift, Reason::PrematureStop, Reason::NoProgress]
        .into_iter()
        .any(|reason| is_escalated(spec, reason))
}

pub fn escalate(spec: &Spec, cause: Cause) -> Ending {
    let reason = cause.reason();
    if is_escalated(spec, reason) { cause.asking(Question::Escalation { cause: reason }) } else { cause.into() }
}

pub fn review(spec: &Spec, history: &History) -> Option<Ending> {
    let iterations = history.gates.unread_iterations;
    let lines = history.gates.unread_lines;
    let is_due = spec.gate.review_every.is_some_and(|every| iterations >= every.0)
        || spec.gate.review_after_lines.is_some_and(|limit| lines >= limit.0);
    is_due.then(|| Cause::ReviewDue { iterations, lines }.asking(Question::Review))
}

/// Whether a success has handoffs or gated actions still to pass. Its doubts are answered first.
pub fn are_gates_due(spec: &Spec, history: &History, success: Reason) -> bool {
    let is_done = |name: &str| history.gates.actions.get(name) == Some(&ActionStage::Verified);
    let has_action = spec.gate.actions.iter().filter_map(|action| action.name.text()).any(|name| !is_done(name));
    success.is_success()
        && success != Reason::Doubts
        && history.has_changes()
        && (has_action || pending_handoff(spec, history, None).is_some())
}

/// The handoff that is `wanted`, or else the first whose file has not come back.
pub fn pending_handoff(spec: &Spec, history: &History, wanted: Option<&str>) -> Option<Ending> {
    let is_pending = |name: &str| !history.gates.returned.contains_key(name);
    let pending: Vec<_> =
        spec.gate.handoffs.iter().filter(|handoff| handoff.name.text().is_some_and(is_pending)).collect();
    let handoff = pending.iter().find(|handoff| handoff.name.text() == wanted).or(pending.first())?;
    let question = Question::Handoff {
        name: handoff.name.text()?.to_owned(),
        returns: history.start.answer_path(&join(&spec.dir(), handoff.returns.text()?)?),
    };
    Some(Cause::HandoffDue { action: handoff.action.text()?.trim().to_owned(), inputs: None }.asking(question))
}
