//! A run's caps, and whether they are used up.

use loopspec_spec::Spec;
use loopspec_spec::format::{OnStall, When};

use crate::record::{Baseline, Cap, History, Item, Reason, Spend, Used};

#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub spec: &'a Spec,
    /// The spec's cap, unless the command line has lowered it.
    pub max_iterations: u64,
    /// The seconds and the spend of other runs that count against the same caps.
    pub elsewhere: (f64, Spend),
}

impl<'a> Limits<'a> {
    pub const BACKSTOP: [Reason; 4] = [Reason::MaxCost, Reason::MaxTokens, Reason::MaxTime, Reason::MaxIterations];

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

    pub fn seeks_plateau(&self) -> bool {
        self.spec.stop.when.get() == When::Plateau
    }

    /// The first of the caps for these reasons that is used up.
    pub fn first_reached(&self, reasons: &[Reason], used: Used) -> Option<Cap> {
        reasons.iter().find_map(|reason| self.reached(*reason, used))
    }

    pub fn all_reached(&self, reasons: &[Reason], used: Used) -> Vec<Cap> {
        reasons.iter().filter_map(|reason| self.reached(*reason, used)).collect()
    }

    /// Whether the caps allow another iteration. A note that came in without that would only undo a success.
    pub fn has_room(&self, history: &History) -> bool {
        if !history.items.is_empty() {
            return self.shared_cap(history.used()).is_none();
        }
        let plan = if self.spec.failure.runaway.get() == OnStall::Escalate { &[][..] } else { &[Reason::Budget] };
        self.first_reached(&[&Self::BACKSTOP, plan].concat(), history.used()).is_none()
    }

    /// Whether an item with a branch of its own had finished before the spec got its gates.
    pub fn has_new_gates_for(&self, item: &Item) -> bool {
        let gate = &self.spec.gate;
        (!gate.actions.is_empty() || !gate.handoffs.is_empty())
            && !self.spec.queue.stack.get()
            && item.reason().is_some_and(|reason| reason.is_success() && reason != Reason::Doubts)
            && item.has_changes
            && !item.is_at_gate
    }

    fn reached(&self, reason: Reason, used: Used) -> Option<Cap> {
        let Spec { backstop, budget, evaluation, .. } = self.spec;
        let seconds = used.seconds + self.elsewhere.0;
        let spend = used.spend.plus(self.elsewhere.1);
        match reason {
            Reason::MaxIterations if used.iterations >= self.max_iterations => {
                let is_lowered = backstop.max_iterations.is_some_and(|cap| used.iterations < cap.0);
                Some(Cap::Iterations { used: used.iterations, is_lowered })
            }
            Reason::MaxTime if seconds >= self.max_seconds() => Some(Cap::Time),
            Reason::MaxTokens if backstop.max_tokens.is_some_and(|cap| spend.tokens >= cap.0) => Some(Cap::Tokens),
            Reason::MaxCost if backstop.max_cost_usd.is_some_and(|cap| spend.cost_usd >= cap.0) => Some(Cap::Cost),
            Reason::NoProgress if used.stalls >= evaluation.no_progress_after.0 => Some(Cap::Stalls(used.stalls)),
            Reason::Budget if used.is_budget_lifted => None,
            Reason::Budget if budget.cost_usd.is_some_and(|plan| spend.cost_usd >= plan.0) => Some(Cap::PlannedCost),
            Reason::Budget if budget.iterations.is_some_and(|plan| used.iterations >= plan.0) => {
                Some(Cap::PlannedIterations)
            }
            _ => None,
        }
    }

    /// Whether the token cap or the cost cap leaves no room for another call.
    pub fn is_spent(&self, spend: Spend) -> bool {
        self.first_reached(&[Reason::MaxTokens, Reason::MaxCost], Used { spend, ..Used::default() }).is_some()
    }

    /// A cap that all of a queue's items share, if one is used up. An escalation is left to each item.
    pub fn shared_cap(&self, used: Used) -> Option<Cap> {
        let is_budget_lifted = self.spec.failure.runaway.get() == OnStall::Escalate;
        let shared = [Reason::MaxCost, Reason::MaxTokens, Reason::MaxTime, Reason::Budget];
        self.first_reached(&shared, Used { iterations: 0, is_budget_lifted, ..used })
    }

    /// Whether a loop that ended so may go on under these limits.
    pub fn reopens(&self, reason: Reason, used: Used) -> bool {
        reason.is_pause() || (reason.is_cap() && self.reached(reason, used).is_none())
    }

    /// The same for a whole run, which may be a queue. One that has not ended goes on.
    pub fn reopens_run(&self, history: &History) -> bool {
        let Some(reason) = history.reason() else { return true };
        if history.items.values().any(|item| self.has_new_gates_for(item)) {
            return true;
        }
        let mut items = history.items.values();
        match reason {
            Reason::MaxItems => self.spec.queue.max_items.is_some_and(|most| most.0 > items.len() as u64),
            Reason::ItemsFailed => {
                items.any(|item| item.reason().is_some_and(|reason| self.reopens(reason, item.used())))
            }
            _ if reason.is_cap() && items.len() > 0 => {
                self.shared_cap(history.used()).is_none() || items.any(|item| item.is_at_gate && !item.is_done())
            }
            _ => self.reopens(reason, history.used()),
        }
    }
}
