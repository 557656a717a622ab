//! Whether an iteration's work is kept or rolled back.

use loopspec_spec::Spec;
use loopspec_spec::format::Keep;

use super::Limits;
use crate::record::{CheckResult, History, Offence};

/// How much the agent changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Nothing,
    OnlyWhitespace,
    Real,
}

pub struct Keeping {
    pub is_kept: bool,
    pub is_progress: bool,
    /// A metric has beaten its best.
    pub has_gained: bool,
}

/// For work that nothing has refused.
pub fn keeping(limits: Limits, history: &History, checks: &[CheckResult], work: Work) -> Keeping {
    let evaluation = &limits.spec.evaluation;
    let keeps_all = evaluation.keep.get() == Keep::Always;
    // Where only gains are kept, green checks are not reason enough.
    let is_green_enough = keeps_all || evaluation.checks.iter().all(|check| check.direction().is_none());
    let awaits_signal = history.baseline.as_ref().is_some_and(|baseline| limits.awaits_signal(baseline));
    let has_gained = work != Work::Nothing && history.progress.has_gained(checks);
    let is_progress =
        has_gained || history.progress.is_progress(checks, work == Work::Real, awaits_signal && is_green_enough);
    let is_green = is_green_enough && checks.iter().all(CheckResult::passed);
    Keeping { is_kept: is_progress || keeps_all || is_green || work == Work::Nothing, is_progress, has_gained }
}

pub fn refusal_by_size(spec: &Spec, lines: u64) -> Option<Offence> {
    let limit = spec.guardrail.max_changed_lines.get()?.0;
    (lines > limit).then_some(Offence::TooLarge { lines, limit })
}

/// Work that a guardrail's judge gave no verdict on is not kept either.
pub fn refusal_by_guardrail(checks: &[CheckResult]) -> Option<Offence> {
    let unmet = checks.iter().filter(|check| check.guardrail && !check.passed());
    Some(Offence::FailedGuardrail(unmet.min_by_key(|check| check.is_pending())?.name.clone()))
}

/// Whether these results might be the run's last, so that they must be verified.
pub fn could_end(limits: Limits, history: &History, checks: &[CheckResult], reports_done: bool) -> bool {
    if limits.seeks_plateau() {
        let has_hidden_metric =
            limits.spec.checks().any(|check| !check.hidden.is_empty() && check.direction().is_some());
        return has_hidden_metric || history.progress.has_gained(checks);
    }
    reports_done || history.baseline.as_ref().is_some_and(|baseline| !limits.awaits_signal(baseline))
}
