//! The facts that go with a verdict.

use serde::Serialize;

use super::deciders::{Decider, Kind};
use super::word;
use crate::forecast::Forecast;
use crate::format::{Duration, Key, When, lookup};
use crate::rules::commands::{Site, describe};
use crate::syntax::EntryKind;
use crate::{Analysis, Severity, Spec, prices};

#[derive(Debug, Serialize)]
pub struct Account {
    pub verifier_fidelity: &'static str,
    pub feedback: &'static str,
    pub irreversible_actions: Vec<Act>,
    pub human_steps: Vec<HumanStep>,
    /// Each as `key = value`.
    pub defaults_assumed: Vec<String>,
    pub slots: Vec<Slot>,
    pub failure_modes: Vec<FailureMode>,
    pub worst_case: WorstCase,
}

#[derive(Debug, Serialize)]
pub struct Act {
    pub command: String,
    pub gated: bool,
}

#[derive(Debug, Serialize)]
pub struct HumanStep {
    pub name: String,
    pub handling: &'static str,
}

#[derive(Debug, Serialize)]
pub struct Slot {
    pub slot: String,
    pub name: &'static str,
    /// `filled`, `default`, `weak` (it has a warning), `faulty` (an error) or `missing`.
    pub score: &'static str,
}

#[derive(Debug, Serialize)]
pub struct FailureMode {
    pub mode: &'static str,
    pub detector: String,
    pub recovery: String,
}

/// `None` where nothing bounds it.
#[derive(Debug, Serialize)]
pub struct WorstCase {
    pub iterations: Option<u64>,
    pub seconds: Option<u64>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl WorstCase {
    /// Concurrency multiplies the burn rate, and never these totals.
    pub fn of(spec: &Spec) -> Self {
        let backstop = &spec.backstop;
        let items = spec.queue.max_items.map_or(1, |items| items.0);
        let iterations = backstop.max_iterations.map(|cap| cap.0.saturating_mul(items));
        let each = backstop
            .iteration_timeout
            .0
            .saturating_add(spec.checks_timeout().0)
            .saturating_add(spec.budget.cadence.0.0);
        let by_iterations = iterations.map(|count| count.saturating_mul(each.as_secs()));
        let calls = Forecast::new(spec, None).map_or(1, |forecast| forecast.callers().count()) as f64;
        let by_calls = backstop.iteration_cost_usd.zip(iterations).map(|(cap, count)| cap.0 * count as f64 * calls);
        Self {
            iterations,
            seconds: by_iterations.into_iter().chain(backstop.max_time.map(|cap| cap.0.as_secs())).min(),
            tokens: backstop.max_tokens.map(|cap| cap.0),
            cost_usd: by_calls.into_iter().chain(backstop.max_cost_usd.map(|cap| cap.0)).reduce(f64::min),
        }
    }

    /// Each bound in words, the most telling first.
    pub fn bounds(&self) -> Vec<String> {
        let bounds = [
            self.cost_usd.map(|dollars| prices::dollars(dollars).trim_end_matches(".00").to_owned()),
            self.tokens.map(|count| prices::tokens(count as f64) + " tokens"),
            self.iterations.map(|count| format!("{count} iteration{}", if count == 1 { "" } else { "s" })),
            self.seconds.map(|seconds| Duration(std::time::Duration::from_secs(seconds)).to_string()),
        ];
        bounds.into_iter().flatten().collect()
    }
}

impl Account {
    pub(super) fn of(analysis: &Analysis, sites: &[Site], deciders: &[Decider]) -> Self {
        let (spec, gate) = (&analysis.spec, &analysis.spec.gate);
        let has = |kind| deciders.iter().any(|decider| decider.kind == kind);
        let is_weakened =
            analysis.findings.iter().any(|found| ["writable-verifier", "mutating-check"].contains(&found.code));
        let verifier_fidelity = match () {
            _ if has(Kind::Command) && !is_weakened => "high",
            _ if has(Kind::Command) || has(Kind::Metric) => "medium",
            _ if has(Kind::Judge) => "low",
            _ => "none",
        };
        let visible =
            |kind| deciders.iter().filter(move |decider| decider.kind == kind && decider.check.hidden.is_empty());
        let feedback = match () {
            _ if visible(Kind::Command).any(|decider| decider.names_failures) => "dense",
            _ if visible(Kind::Command).chain(visible(Kind::Judge)).next().is_some() => "sparse-diagnostic",
            _ => "sparse-nondiagnostic",
        };
        let inside = sites
            .iter()
            .flat_map(Site::acts)
            .map(|(call, _)| Act { command: describe(call, None).replace('`', ""), gated: false });
        let gated =
            gate.actions.iter().filter_map(|action| Some(Act { command: action.run.text()?.to_owned(), gated: true }));
        Self {
            verifier_fidelity,
            feedback,
            irreversible_actions: inside.chain(gated).collect(),
            human_steps: human_steps(spec),
            defaults_assumed: defaults(analysis),
            slots: Spec::KEYS.iter().filter_map(|key| score(analysis, key)).collect(),
            failure_modes: failure_modes(spec),
            worst_case: WorstCase::of(spec),
        }
    }
}

fn human_steps(spec: &Spec) -> Vec<HumanStep> {
    let gate = &spec.gate;
    let step = |name: Option<String>, handling| Some(HumanStep { name: name?, handling });
    let reviews = [
        step(gate.before_start.get().then(|| "the start".to_owned()), "approved once"),
        step(gate.review_every.map(|count| format!("the work of {} iterations", count.0)), "reviewed each time"),
        step(gate.review_after_lines.map(|count| format!("{} changed lines", count.0)), "reviewed each time"),
    ];
    let handoffs = gate.handoffs.iter().map(|handoff| step(handoff.name.text().map(str::to_owned), "handed off"));
    let actions = gate.actions.iter().map(|action| step(action.name.text().map(str::to_owned), "approved once"));
    reviews.into_iter().chain(handoffs).chain(actions).flatten().collect()
}

fn defaults(analysis: &Analysis) -> Vec<String> {
    let written = serde_json::json!(analysis.spec);
    let slots = Spec::KEYS.iter().filter(|slot| slot.slot.is_some());
    let keys = slots.flat_map(|slot| slot.kind.keys().iter().map(move |key| (slot.name, key)));
    let unwritten = keys.filter(|(slot, key)| written[slot][key.name].is_null());
    unwritten.filter_map(|(slot, key)| Some(format!("{slot}.{} = {}", key.name, key.default_text()?))).collect()
}

fn score(analysis: &Analysis, key: &'static Key) -> Option<Slot> {
    let (layout, slot) = (analysis.layout(), format!("LSC-{}", key.slot?));
    let is_in_slot = |offset| {
        let entry = layout.preceding(offset).filter(|&index| {
            layout.entries[index].kind != EntryKind::Header || layout.entries[index].span.touches(offset)
        });
        lookup(layout.path(&analysis.text, entry).get(..1).unwrap_or_default())
            .is_some_and(|found| found.name == key.name)
    };
    let has = |severity| {
        let mut findings =
            analysis.findings.iter().filter(|found| found.severity == severity && found.code != "missing-slot");
        findings.any(|found| is_in_slot(found.span.start()))
    };
    let score = match (analysis.spec.has(key.name), key.required) {
        (false, true) => "missing",
        (false, false) => "default",
        _ if has(Severity::Error) => "faulty",
        _ if has(Severity::Warning) => "weak",
        _ => "filled",
    };
    Some(Slot { slot, name: key.name, score })
}

fn failure_modes(spec: &Spec) -> Vec<FailureMode> {
    let (failure, stalls) = (&spec.failure, spec.evaluation.no_progress_after.0);
    let stall = if spec.stop.when.get() == When::Plateau { "no gain over the baseline" } else { "no progress" };
    let mode = |mode, detector: &str, recovery| FailureMode { mode, detector: detector.to_owned(), recovery };
    vec![
        mode("oscillation", "the files return to an earlier state", word(failure.oscillation.get())),
        mode("drift", "a change out of bounds", word(failure.drift.get())),
        mode("premature stop", "`done` while checks fail", word(failure.premature_stop.get())),
        mode("runaway", &format!("{stall} in {stalls} iterations, or the budget is used"), word(failure.runaway.get())),
    ]
}
