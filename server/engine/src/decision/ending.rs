//! Whether a run goes on after its baseline or an iteration.

use loopspec_spec::Spec;
use loopspec_spec::format::{OnDrift, OnPrematureStop, When};

use super::{Limits, questions};
use crate::record::{
    AgentEnding, Baseline, Cause, CheckResult, Doubt, DoubtKind, Ending, Gain, History, Iteration, Question, Reason,
    Status, Verdict, ViolationKind, Weakness,
};

const MAX_AGENT_FAILURES: u64 = 3;

/// The first ending that applies, or `None` to go on.
pub fn ending(limits: Limits, history: &History) -> Option<Ending> {
    let Some(baseline) = &history.baseline else {
        return limits.first_reached(&[Reason::MaxTime], history.used()).map(|cap| Cause::Capped(cap).into());
    };
    let last = history.last_evaluated().filter(|last| history.progress.is_current && !last.interrupted);
    if let Some(cause) = at_baseline(limits, history, baseline) {
        return Some(cause.into());
    }
    if limits.spec.gate.before_start.get() && !history.draft.files.is_empty() && !history.draft.is_approved {
        return Some(Cause::TestsUnapproved(history.draft.files.clone()).asking(Question::Tests));
    }
    if let Some(last) = last.filter(|last| !last.needed_packages.is_empty()) {
        return Some(Cause::NeedsPackages(last.needed_packages.clone()).into());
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
    // A guardrail may well run the drafted tests too.
    if history.draft.files.is_empty()
        && let Some(check) = baseline.failing().find(|check| check.guardrail && !check.flaky)
    {
        return Some(Cause::GuardrailFailsAtStart(check.clone().into()));
    }
    let is_green = baseline.failing().next().is_none();
    (is_green && limits.spec.stop.when.get() == When::ChecksPass && history.iterations == 0 && history.notes.is_empty())
        .then_some(Cause::AlreadyDone)
}

fn success(limits: Limits, history: &History, baseline: &Baseline, last: &Iteration) -> Option<Cause> {
    let is_signalled = last.status == Status::Done || !limits.awaits_signal(baseline);
    if !(last.kept && last.verified && is_signalled && last.checks.iter().all(CheckResult::passed)) {
        return None;
    }
    if history.head.tree == history.basis.tree || !history.conflicts.is_empty() {
        return None;
    }
    let doubts = &history.findings.doubts;
    // A reason for changing check files does not explain a shortcut.
    let is_explained = |doubt: &Doubt| last.check_changes.is_some() && doubt.kind() != DoubtKind::Shortcut;
    let is_news = |doubt: &Doubt| !is_explained(doubt) && !history.progress.has_told(doubt);
    if doubts.iter().any(is_news) && exhaustion(limits, history).is_none() {
        return None;
    }
    Some(with_doubts(evidence(history, baseline, last), doubts, history))
}

fn with_doubts(evidence: Cause, doubts: &[Doubt], history: &History) -> Cause {
    if doubts.is_empty() {
        return evidence;
    }
    let agents_reason = history.last().and_then(|last| last.check_changes.clone());
    Cause::Doubts { doubts: doubts.to_vec(), agents_reason, evidence: evidence.into() }
}

/// For work whose checks all pass.
fn evidence(history: &History, baseline: &Baseline, last: &Iteration) -> Cause {
    let was_red = |check: &CheckResult| baseline.failing().any(|before| before.name == check.name);
    let mended: Vec<_> = last.checks.iter().filter(|check| was_red(check) || gain(check, baseline).is_some()).collect();
    if let Some(check) = mended.iter().find(|check| check.weakness.is_none()) {
        return match gain(check, baseline) {
            _ if history.draft.is_only_evidence() => Cause::DraftedTestsPass(history.draft.files.clone()),
            Some(gain) => Cause::Gained(gain),
            None => Cause::Mended(check.name.clone()),
        };
    }
    let lucky = mended.iter().find(|check| check.weakness == Some(Weakness::PassesWithoutChange));
    lucky.or(mended.first()).and_then(|check| weak_evidence(check)).unwrap_or(Cause::NothingMended)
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
    let best = history.progress.best.as_ref()?;
    let checks = &best.checks;
    let sound_gain = checks.iter().filter(|check| check.weakness.is_none()).find_map(|check| gain(check, baseline));
    let weak_gain = checks.iter().filter(|check| gain(check, baseline).is_some()).find_map(weak_evidence);
    let evidence = sound_gain.map(Cause::Plateau).or(weak_gain).unwrap_or(Cause::NoBaselineValue);
    Some(with_doubts(evidence, &best.findings.doubts, history))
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

/// The hard caps come first, as no approval lifts them. All are named, so that raising them once is enough.
fn exhaustion(limits: Limits, history: &History) -> Option<Cause> {
    let mut caps = limits.all_reached(&Limits::BACKSTOP, history.used());
    if !caps.is_empty() && !questions::is_escalated(limits.spec, Reason::Budget) {
        caps.extend(limits.all_reached(&[Reason::Budget], history.used()));
    }
    match caps[..] {
        [] => {}
        [only] => return Some(Cause::Capped(only)),
        _ => return Some(Cause::CappedSeveral(caps)),
    }
    if history.progress.oscillated {
        return Some(Cause::Oscillation);
    }
    limits.first_reached(&[Reason::NoProgress, Reason::Budget], history.used()).map(Cause::Capped)
}
