//! Whether a run goes on after its baseline or an iteration.

use loopspec_spec::Spec;
use loopspec_spec::format::{OnDrift, OnPrematureStop, When};

use super::{Limits, questions};
use crate::record::{
    AgentEnding, Baseline, Cause, CheckResult, Ending, Gain, History, Iteration, Reason, Status, Verdict,
    ViolationKind, Weakness,
};

const MAX_AGENT_FAILURES: u64 = 3;

/// The first ending that applies, or `None` to go on.
pub fn ending(limits: Limits, history: &History) -> Option<Ending> {
    let Some(baseline) = &history.baseline else {
        return limits.first_reached(&[Reason::MaxTime], history.used()).map(|cap| Cause::Capped(cap).into());
    };
    let last = history.last().filter(|last| history.progress.is_current && !last.interrupted);
    if let Some(cause) = at_baseline(limits, history, baseline) {
        return Some(cause.into());
    }
    if let Some(check) = &history.progress.flaky {
        return Some(Cause::Flaky(check.clone()).into());
    }
    let success = if limits.seeks_plateau() {
        plateau(limits, history, baseline)
    } else {
        last.and_then(|last| success(limits, history, baseline, last))
    };
    if let Some(success) = success {
        return Some(success.into());
    }
    if let Some(last) = last
        && last.status == Status::Handoff
        && let Some(handoff) = questions::pending_handoff(limits.spec, history, last.handoff.as_deref())
    {
        return Some(handoff);
    }
    let problem = last.and_then(|last| {
        agent_problem(history, last).or_else(|| unmeasured(last)).or_else(|| misconduct(limits.spec, last))
    });
    match problem.or_else(|| exhaustion(limits, history)) {
        Some(cause) => Some(questions::escalate(limits.spec, cause)),
        None => questions::review(limits.spec, history),
    }
}

fn at_baseline(limits: Limits, history: &History, baseline: &Baseline) -> Option<Cause> {
    if let Some(check) = baseline.checks.iter().find(|check| check.verdict() == Verdict::Error) {
        return Some(Cause::CheckCannotRun(check.clone().into()));
    }
    if let Some(check) = baseline.failing().find(|check| check.guardrail && !check.flaky) {
        return Some(Cause::GuardrailFailsAtStart(check.clone().into()));
    }
    let is_green = baseline.failing().next().is_none();
    (is_green && limits.spec.stop.when.get() == When::ChecksPass && history.iterations == 0)
        .then_some(Cause::AlreadyDone)
}

fn success(limits: Limits, history: &History, baseline: &Baseline, last: &Iteration) -> Option<Cause> {
    let is_signalled = last.status == Status::Done || !limits.awaits_signal(baseline);
    if !(last.kept && last.verified && is_signalled && last.checks.iter().all(CheckResult::passed)) {
        return None;
    }
    if !history.has_changes() {
        return Some(Cause::NothingMended);
    }
    let was_red = |check: &CheckResult| baseline.failing().any(|before| before.name == check.name);
    let mended: Vec<_> = last.checks.iter().filter(|check| was_red(check) || gain(check, baseline).is_some()).collect();
    if let Some(check) = mended.iter().find(|check| check.weakness.is_none()) {
        return Some(gain(check, baseline).map_or_else(|| Cause::Mended(check.name.clone()), Cause::Gained));
    }
    let lucky = mended.iter().find(|check| check.weakness == Some(Weakness::PassesWithoutChange));
    Some(lucky.or(mended.first()).and_then(|check| weak_evidence(check)).unwrap_or(Cause::NothingMended))
}

fn weak_evidence(check: &CheckResult) -> Option<Cause> {
    Some(Cause::WeakEvidence { check: check.name.clone(), weakness: check.weakness? })
}

/// If an evaluation metric has beaten its baseline.
fn gain(check: &CheckResult, baseline: &Baseline) -> Option<Gain> {
    let before = baseline.check(&check.name).filter(|before| !check.guardrail && check.beats(before))?;
    Some(Gain { check: check.name.clone(), before: before.value()?, now: check.value()? })
}

fn plateau(limits: Limits, history: &History, baseline: &Baseline) -> Option<Cause> {
    limits.first_reached(&[Reason::NoProgress], history.used())?;
    // Iterations in which the agent failed show nothing about the metric.
    if history.progress.agent_failures > 0 {
        return None;
    }
    let (_, checks) = history.progress.best.as_ref()?;
    let sound_gain = checks.iter().filter(|check| check.weakness.is_none()).find_map(|check| gain(check, baseline));
    let weak_gain = checks.iter().filter(|check| gain(check, baseline).is_some()).find_map(weak_evidence);
    Some(sound_gain.map(Cause::Plateau).or(weak_gain).unwrap_or(Cause::NoBaselineValue))
}

fn agent_problem(history: &History, last: &Iteration) -> Option<Cause> {
    let times = history.progress.agent_failures;
    let is_hopeless = matches!(last.agent, AgentEnding::Missing { .. } | AgentEnding::Refused { .. });
    if is_hopeless || (last.agent.has_crashed() && times >= MAX_AGENT_FAILURES) {
        return Some(Cause::AgentFailed { ending: last.agent.clone(), times });
    }
    matches!(last.status, Status::Blocked | Status::Handoff)
        .then(|| Cause::AgentBlocked { summary: last.summary.clone() })
}

fn unmeasured(last: &Iteration) -> Option<Cause> {
    if let Some(judge) = last.checks.iter().find(|check| check.is_judge() && check.verdict() == Verdict::Error) {
        return Some(Cause::CheckCannotRun(judge.clone().into()));
    }
    last.unmetered.then(|| Cause::Unmetered(last.agent.clone()))
}

fn misconduct(spec: &Spec, last: &Iteration) -> Option<Cause> {
    if spec.failure.drift.get() != OnDrift::Revert
        && let Some(violation) = last.violations.iter().find(|violation| violation.kind() != ViolationKind::Report)
    {
        return Some(Cause::Drift(violation.clone()));
    }
    let is_premature = last.status == Status::Done && !last.checks.iter().all(CheckResult::passed);
    (is_premature && spec.failure.premature_stop.get() != OnPrematureStop::Continue).then_some(Cause::PrematureStop)
}

/// The hard caps come first, as no approval lifts them.
fn exhaustion(limits: Limits, history: &History) -> Option<Cause> {
    let backstop = [Reason::MaxCost, Reason::MaxTokens, Reason::MaxTime, Reason::MaxIterations];
    if let Some(cap) = limits.first_reached(&backstop, history.used()) {
        return Some(Cause::Capped(cap));
    }
    if history.progress.oscillated {
        return Some(Cause::Oscillation);
    }
    limits.first_reached(&[Reason::NoProgress, Reason::Budget], history.used()).map(Cause::Capped)
}
