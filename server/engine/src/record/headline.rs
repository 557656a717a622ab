//! Where a run stands in one line, and what to do next.

use super::{CheckResult, Item, Liveness, Outcome, Question, Reason, Summary, Waiting};
use crate::text;

impl Summary {
    /// As in "#3 not done: 2 failing (was 5)". It holds no text from an agent or a command.
    pub fn headline(&self) -> String {
        if self.outdated.is_some() && self.runner != Liveness::Running {
            let is_other_spec = self.outdated == Some(super::Outdated::Spec);
            return if is_other_spec { "not run yet" } else { "out of date" }.to_owned();
        }
        let reason = self.reason.map(Reason::name).unwrap_or_default();
        let state = match (self.outcome, self.runner) {
            (Some(Outcome::Autonomous), _) => match self.reason {
                _ if self.has_vouched_action => "checks pass; you said that the action took effect".to_owned(),
                Some(Reason::AlreadyDone) => "already done: the checks pass".to_owned(),
                Some(Reason::Plateau) => "done: the best result is kept".to_owned(),
                Some(Reason::QueueDone) => format!("done: {}", text::count(self.items.len(), "item")),
                _ => "done: checks pass, verified".to_owned(),
            },
            (Some(Outcome::NonConverged), _) if self.reason == Some(Reason::Rejected) => "rejected".to_owned(),
            (Some(Outcome::NonConverged), _) => format!("stopped unfinished ({reason}): {}", self.standing()),
            _ if self.reason == Some(Reason::Unproven) && self.waiting.is_empty() => {
                "finished, on your word".to_owned()
            }
            _ if self.reason == Some(Reason::Unproven) => "finished but unproven: read the diff".to_owned(),
            (Some(Outcome::OuterLoopHuman | Outcome::HandoffRequired), _) => match &self.waiting[..] {
                [only] => format!("waiting for you: {}", only.question.title()),
                several => format!("waiting for you: {}", text::count(several.len(), "item")),
            },
            (Some(Outcome::Blocked), _) => format!("blocked ({reason})"),
            (None, Liveness::Running) if self.has_a_tally() => format!("running: {}", self.standing()),
            (None, Liveness::Running) => "running".to_owned(),
            (None, Liveness::Dead) => "the runner died; the run can be resumed".to_owned(),
            (None, Liveness::Idle) => match &self.last {
                _ if self.is_answered => "answered: run to go on".to_owned(),
                _ if self.has_unfinished_action => "interrupted in a gated action: run to look into it".to_owned(),
                Some(last) if last.interrupted => "interrupted and rolled back".to_owned(),
                Some(last) if !last.kept => "not done: rolled back".to_owned(),
                None if self.items.is_empty() => "stopped before the first iteration".to_owned(),
                _ => format!("not done: {}", self.standing()),
            },
        };
        if self.iterations == 0 || !self.items.is_empty() { state } else { format!("#{} {state}", self.iterations) }
    }

    fn has_a_tally(&self) -> bool {
        let is_counted = |check: &CheckResult| check.value.is_some() || check.has_failed();
        !self.items.is_empty() || self.checks.iter().any(is_counted)
    }

    fn standing(&self) -> String {
        let total = |back: usize| {
            let trends = self
                .checks
                .iter()
                .filter(|check| !check.holdout || !check.is_pending())
                .filter_map(|check| self.trends.get(&check.name));
            trends.filter_map(|trend| trend.iter().rev().nth(back)).copied().fold(0, usize::saturating_add)
        };
        let done = self.items.iter().filter(|item| Item::is_done(item)).count();
        let metric = self.checks.iter().filter(|check| !check.guardrail).find_map(|check| self.values.get(&check.name));
        match (total(0), total(1), metric.map(Vec::as_slice)) {
            _ if !self.items.is_empty() => format!("{done} of {} done", text::count(self.items.len(), "item")),
            _ if self.checks.is_empty() => "no verdict yet".to_owned(),
            (0, _, Some([before, .., now])) if before != now => {
                format!("{} (was {})", text::number(*now), text::number(*before))
            }
            (0, _, Some(_)) => "no gain yet".to_owned(),
            (0, ..) => "checks pass, the agent has more to do".to_owned(),
            (now, before, _) if before == now || before == 0 => format!("{now} failing"),
            (now, before, _) => format!("{now} failing (was {before})"),
        }
    }

    /// The commands that make sense now, each with what it does.
    pub fn next_steps(&self) -> Vec<(String, &'static str)> {
        let spec = loopspec_shell::quote(&self.spec);
        let is_running = self.runner == Liveness::Running;
        if self.outdated.is_some() && !is_running {
            return vec![(format!("loopspec run {spec}"), "run the loop as it stands now")];
        }
        let is_asking = !is_running && self.waiting.iter().any(Waiting::takes_approval);
        let doubt = self.waiting.iter().find(|waiting| !waiting.is_unproven).filter(|_| is_asking);
        let is_in_doubt = doubt.is_some_and(|waiting| matches!(waiting.question, Question::Doubt { .. }));
        let first = self.waiting.iter().find(|waiting| !waiting.is_unproven).and_then(|waiting| waiting.item);
        let item =
            first.filter(|_| self.waiting.len() > 1).map(|number| format!(" --item {number}")).unwrap_or_default();
        let has_blocked_item = self.items.iter().any(|item| item.outcome() == Some(Outcome::Blocked));
        let steps = [
            (is_running, "stop".to_owned(), "halt it"),
            (
                !is_running && (!self.is_finished() || has_blocked_item) && (!is_asking || self.outcome.is_none()),
                "run".to_owned(),
                "go on",
            ),
            (self.has_changes, format!("diff{item}"), "read the change"),
            (is_asking && !is_in_doubt, format!("approve{item}"), "say yes; `run` then goes on"),
            (is_in_doubt, format!("approve --again --now{item}"), "run the action once more"),
            (is_in_doubt, format!("approve --took-effect --now{item}"), "say that it worked all the same"),
            (is_asking, format!("reject{item}"), "say no; with `--note` the agent mends it"),
            (self.has_changes && self.is_finished() && !self.applied, "apply".to_owned(), "take it into the checkout"),
            (self.is_finished() && (self.applied || self.exit_code() == 1), "run --fresh".to_owned(), "start again"),
        ];
        steps
            .into_iter()
            .filter(|step| step.0)
            .map(|(_, command, what)| (format!("loopspec {command} {spec}"), what))
            .collect()
    }
}
