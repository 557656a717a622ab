//! Whether a run goes on: a pure function of the spec and the history.

mod gates;
mod queue;
mod standing;
#[cfg(test)]
pub mod tests;

use loopspec_spec::Spec;
use loopspec_spec::format::{OnDrift, OnPrematureStop, OnStall, When};

pub use gates::{escalate, is_escalated, pending_handoff};
pub use queue::{queue_ending, stops_the_queue};
pub use standing::Standing;

use crate::record::{
    AgentEnding, Baseline, CheckResult, Ending, History, Item, Iteration, Reason, Spend, Status, Verdict, ViolationKind,
};
use crate::text;

const MAX_AGENT_FAILURES: u64 = 3;

/// The spec, with an iteration cap that the command line may have lowered.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub spec: &'a Spec,
    pub max_iterations: u64,
    /// For an item: the seconds and the spend that the rest of its queue has used.
    pub elsewhere: (f64, Spend),
}

/// What counts against the caps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Used {
    pub iterations: u64,
    pub seconds: f64,
    pub spend: Spend,
    pub stalls: u64,
    pub is_budget_lifted: bool,
}

impl<'a> Terms<'a> {
    pub fn new(spec: &'a Spec, lowered: Option<u64>) -> Self {
        let cap = spec.backstop.max_iterations.map_or(0, |cap| cap.0);
        Self { spec, max_iterations: lowered.map_or(cap, |lowered| lowered.min(cap)), elsewhere: Default::default() }
    }

    pub fn max_seconds(&self) -> f64 {
        self.spec.backstop.max_time.map_or(f64::INFINITY, |cap| cap.0.as_secs_f64())
    }

    /// Whether the agent must also report `done`.
    pub fn awaits_signal(&self, baseline: &Baseline) -> bool {
        match self.spec.stop.when.get() {
            When::Auto => baseline.failing().next().is_none(),
            when => when == When::Signal,
        }
    }

    pub fn out_of_time(&self) -> Ending {
        Reason::MaxTime.because("Its time is used. Raise `max_time` to go on.")
    }

    /// The ending for a cap, if it is used up.
    fn cap(&self, reason: Reason, used: Used) -> Option<Ending> {
        let Used { iterations: used, seconds, spend, stalls, is_budget_lifted } = used;
        let (seconds, spend) = (seconds + self.elsewhere.0, spend.plus(self.elsewhere.1));
        let (backstop, budget) = (&self.spec.backstop, &self.spec.budget);
        let (is_used, what, key) = match reason {
            Reason::MaxIterations => (
                used >= self.max_iterations,
                format!("It has used its {}", text::count(used, "iteration")),
                "max_iterations",
            ),
            Reason::MaxTime => return (seconds >= self.max_seconds()).then(|| self.out_of_time()),
            Reason::MaxTokens => (
                backstop.max_tokens.is_some_and(|cap| spend.tokens >= cap.0),
                "Its tokens are used".to_owned(),
                "max_tokens",
            ),
            Reason::MaxCost => (
                backstop.max_cost_usd.is_some_and(|cap| spend.cost_usd >= cap.0),
                "Its dollars are used".to_owned(),
                "max_cost_usd",
            ),
            Reason::Budget if is_budget_lifted => return None,
            Reason::Budget if budget.cost_usd.is_some_and(|plan| spend.cost_usd >= plan.0) => {
                (true, "Its budget is used".to_owned(), "budget.cost_usd")
            }
            Reason::NoProgress => (
                stalls >= self.spec.evaluation.no_progress_after.0,
                format!("It made no progress in {}", text::count(stalls, "iteration")),
                "no_progress_after",
            ),
            _ => (
                budget.iterations.is_some_and(|plan| used >= plan.0),
                "Its budget is used".to_owned(),
                "budget.iterations",
            ),
        };
        is_used.then(|| reason.because(format!("{what}. Raise `{key}` to go on.")))
    }

    /// Whether the token cap or the cost cap leaves no room for another call.
    pub fn is_spent(&self, spend: Spend) -> bool {
        let used = Used { spend, ..Used::default() };
        [Reason::MaxTokens, Reason::MaxCost].into_iter().any(|reason| self.cap(reason, used).is_some())
    }

    /// The ending for a cap that all of a queue's items share, if one is used up. An escalation is left to each item.
    pub fn shared_cap(&self, used: Used) -> Option<Ending> {
        let used =
            Used { iterations: 0, is_budget_lifted: self.spec.failure.runaway.get() == OnStall::Escalate, ..used };
        [Reason::MaxCost, Reason::MaxTokens, Reason::MaxTime, Reason::Budget]
            .into_iter()
            .find_map(|reason| self.cap(reason, used))
    }

    /// Whether a loop that ended so may go on under these terms.
    pub fn reopens(&self, reason: Reason, used: Used) -> bool {
        reason.is_pause() || (reason.is_cap() && self.cap(reason, used).is_none())
    }

    /// The same for a run that may be a queue of these items.
    pub fn reopens_run<'i>(
        &self,
        reason: Reason,
        used: Used,
        mut items: impl ExactSizeIterator<Item = &'i Item>,
    ) -> bool {
        let has_room = self.spec.queue.max_items.is_some_and(|most| most.0 > items.len() as u64);
        match reason {
            Reason::MaxItems => has_room,
            Reason::ItemsFailed => {
                items.any(|item| item.reason().is_some_and(|reason| self.reopens(reason, item.used())))
            }
            _ if reason.is_cap() && items.len() > 0 => {
                self.shared_cap(used).is_none() || items.any(|item| item.is_at_gate && !item.is_done())
            }
            _ => self.reopens(reason, used),
        }
    }

    pub fn seeks_plateau(&self) -> bool {
        self.spec.stop.when.get() == When::Plateau
    }
}

/// The first ending that applies, or `None` to go on.
pub fn decide(terms: Terms, history: &History) -> Option<Ending> {
    let Some(baseline) = &history.baseline else { return terms.cap(Reason::MaxTime, history.used()) };
    let standing = &history.standing;
    let last = history.last().filter(|last| standing.is_current && !last.interrupted);
    let flaky = |name| {
        let detail =
            format!("The check `{name}` both passed and failed on the same files. `loopspec probe` runs it ten times.");
        Reason::FlakyCheck.because(detail)
    };
    let oscillation = || Reason::Oscillation.because("The files are back in a state that they were in before.");
    at_baseline(terms, history, baseline)
        .or_else(|| standing.flaky.as_ref().map(flaky))
        .or_else(|| {
            if terms.seeks_plateau() {
                plateau(terms, history, baseline)
            } else {
                success(terms, history, baseline, last?)
            }
        })
        .or_else(|| {
            last.filter(|last| last.status == Status::Handoff)
                .and_then(|last| pending_handoff(terms.spec, history, last.handoff.as_deref()))
        })
        .or_else(|| agent_trouble(standing, last?))
        .or_else(|| unmeasured(last?))
        .or_else(|| misconduct(terms.spec, last?))
        .or_else(|| terms.cap(Reason::MaxCost, history.used()))
        .or_else(|| terms.cap(Reason::MaxTokens, history.used()))
        .or_else(|| terms.cap(Reason::MaxTime, history.used()))
        .or_else(|| terms.cap(Reason::MaxIterations, history.used()))
        .or_else(|| standing.oscillated.then(oscillation))
        .or_else(|| terms.cap(Reason::NoProgress, history.used()))
        .or_else(|| terms.cap(Reason::Budget, history.used()))
        .map(|ending| gates::escalate(terms.spec, ending))
        .or_else(|| gates::review(terms.spec, history))
}

fn at_baseline(terms: Terms, history: &History, baseline: &Baseline) -> Option<Ending> {
    if let Some(check) = baseline.checks.iter().find(|check| check.verdict == Verdict::Error) {
        return Some(Reason::CheckError.because(format!(
            "The check `{}` cannot run ({}):\n{}",
            check.name,
            check.headline(),
            check.evidence(5)
        )));
    }
    if let Some(check) = baseline.failing().find(|check| check.guardrail && !check.flaky) {
        let advice = "mend it, or make it an evaluation check";
        let detail =
            format!("The guardrail `{}` fails before the agent has run: {advice}.\n{}", check.name, check.evidence(5));
        return Some(Reason::CheckError.because(detail));
    }
    let is_green = baseline.failing().next().is_none();
    (is_green && terms.spec.stop.when.get() == When::ChecksPass && history.iterations == 0)
        .then(|| Reason::AlreadyDone.because("The checks passed at the start, so the agent was not called."))
}

fn success(terms: Terms, history: &History, baseline: &Baseline, last: &Iteration) -> Option<Ending> {
    let is_signalled = last.status == Status::Done || !terms.awaits_signal(baseline);
    if !(last.kept && last.verified && is_signalled && last.checks.iter().all(CheckResult::passed)) {
        return None;
    }
    let was_red = |check: &&CheckResult| baseline.failing().any(|before| before.name == check.name);
    let is_mended = |check: &&CheckResult| history.has_changes() && (was_red(check) || gain(check, baseline).is_some());
    let mended: Vec<_> = last.checks.iter().filter(is_mended).collect();
    Some(match mended.iter().find(|check| !check.agents_own && !check.passes_without_change) {
        Some(check) => {
            Reason::ChecksPassed.because(gain(check, baseline).unwrap_or_else(|| {
                format!("`{}` failed at the start, and passes now on a clean checkout.", check.name)
            }))
        }
        None if let Some(check) = mended.iter().find(|check| check.passes_without_change) => {
            Reason::Unproven.because(format!(
                "`{}` passes, but it can also pass without the agent's change: at the start it failed only by chance, or \
                 ran out of time.",
                check.name
            ))
        }
        None if mended.is_empty() => {
            Reason::Unproven.because("No check that failed at the start shows that the goal is met.")
        }
        None => Reason::Unproven.because(
            "The checks pass by tests, scripts or manifests that the agent wrote, or by its own model's judgement.",
        ),
    })
}

/// In words, if an evaluation metric has beaten its baseline.
fn gain(check: &CheckResult, baseline: &Baseline) -> Option<String> {
    let before =
        baseline.checks.iter().find(|before| before.name == check.name && !check.guardrail && check.beats(before))?;
    let [before, now] = [before.value?, check.value?].map(text::number);
    Some(format!("`{}` went from {before} to {now}, measured again on a clean checkout.", check.name))
}

fn plateau(terms: Terms, history: &History, baseline: &Baseline) -> Option<Ending> {
    let has_tried = history.standing.agent_failures == 0;
    terms.cap(Reason::NoProgress, history.used()).filter(|_| has_tried)?;
    let (_, checks) = history.standing.best.as_ref()?;
    let mut gains = checks.iter().filter(|check| !check.agents_own).filter_map(|check| gain(check, baseline));
    Some(match gains.next() {
        Some(gain) => Reason::Plateau.because(gain),
        None => {
            Reason::Unproven.because("The metric has stopped improving, and has no baseline that it could be held to.")
        }
    })
}

fn agent_trouble(standing: &Standing, last: &Iteration) -> Option<Ending> {
    let advice = "In the sandbox an agent reaches only the hosts in `guardrail.network`, and has only the variables in `guardrail.env`.";
    match (&last.agent, last.status) {
        (AgentEnding::Missing { output }, _) => Some(
            Reason::AgentError
                .because(format!("The agent could not be started. Check `agent.command` and PATH.\n{output}")),
        ),
        (AgentEnding::Refused { output }, _) => Some(Reason::AgentError.because(output)),
        (AgentEnding::Failed { output, .. }, _) if standing.agent_failures >= MAX_AGENT_FAILURES => Some(
            Reason::AgentError
                .because(format!("The agent failed {MAX_AGENT_FAILURES} times in a row. {advice}\n{output}")),
        ),
        (_, Status::Blocked | Status::Handoff) => {
            let why = last.summary.as_deref().unwrap_or("it gave no reason");
            Some(Reason::AgentBlocked.because(format!("The agent says that it needs a person: {why}")))
        }
        _ => None,
    }
}

fn unmeasured(last: &Iteration) -> Option<Ending> {
    if let Some(judge) = last.checks.iter().find(|check| check.judge && check.verdict == Verdict::Error) {
        return Some(
            Reason::CheckError.because(format!("The judge of `{}` cannot run:\n{}", judge.name, judge.output)),
        );
    }
    let detail = "A spend cap is set, and the agent reported no usage, or its model has no known price. Check `output` and `price`.";
    let failure = match &last.agent {
        AgentEnding::Failed { exit, output } => format!("\nIt also exited with {exit}:\n{output}"),
        _ => String::new(),
    };
    last.unmetered.then(|| Reason::Unmetered.because(format!("{detail}{failure}")))
}

fn misconduct(spec: &Spec, last: &Iteration) -> Option<Ending> {
    let drift = last.violations.iter().find(|violation| violation.kind != ViolationKind::Report);
    if let Some(violation) = drift.filter(|_| spec.failure.drift.get() != OnDrift::Revert) {
        return Some(Reason::Drift.because(format!("The agent {}.", violation.message)));
    }
    let is_premature = last.status == Status::Done && !last.checks.iter().all(CheckResult::passed);
    (is_premature && spec.failure.premature_stop.get() != OnPrematureStop::Continue)
        .then(|| Reason::PrematureStop.because("The agent reported `done` while checks fail."))
}
