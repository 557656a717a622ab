//! The details that `loopspec assess` adds to a verdict. These types are also its `--json` output.

use serde::Serialize;

use super::checks::{CheckKind, RatedCheck};
use crate::forecast::Forecast;
use crate::format::{Duration, Key, OnDrift, OnPrematureStop, OnStall, When, lookup};
use crate::rules::commands::{CallName, SpecCommand};
use crate::syntax::EntryKind;
use crate::{Analysis, Severity, Spec, prices};

#[derive(Debug, Serialize)]
pub struct Account {
    pub verifier_fidelity: Fidelity,
    pub feedback: Feedback,
    pub irreversible_actions: Vec<Act>,
    pub human_steps: Vec<HumanStep>,
    /// Each as `key = value`.
    pub defaults_assumed: Vec<String>,
    pub slots: Vec<Slot>,
    pub failure_modes: Vec<FailureMode>,
    pub worst_case: WorstCase,
}

/// How far a pass of the checks can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fidelity {
    High,
    Medium,
    Low,
    None,
}

/// How much a failed check tells the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Feedback {
    #[serde(rename = "dense")]
    NamedFailures,
    #[serde(rename = "sparse-diagnostic")]
    PlainOutput,
    #[serde(rename = "sparse-nondiagnostic")]
    OnlyTheResult,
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
    pub score: Score,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Score {
    Filled,
    Default,
    #[serde(rename = "weak")]
    HasWarning,
    #[serde(rename = "faulty")]
    HasError,
    Missing,
}

/// One of the four ways in which a loop goes wrong, and what the run does then.
#[derive(Debug, Serialize)]
pub struct FailureMode {
    pub mode: &'static str,
    /// Its key in `[failure]`.
    #[serde(skip)]
    pub key: &'static str,
    /// A clause that can follow "if".
    pub detector: String,
    pub recovery: Recovery,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Recovery {
    Stop,
    Escalate,
    Revert,
    Continue,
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
    /// Running a queue's items at the same time reaches these totals sooner, but does not raise them.
    pub fn of(spec: &Spec) -> Self {
        let backstop = &spec.backstop;
        let items = spec.queue.max_items.map_or(1, |items| items.0);
        let iterations = backstop.max_iterations.map(|cap| cap.0.saturating_mul(items));
        let longest_work = backstop.iteration_timeout.0.saturating_add(spec.checks_timeout().0);
        let longest_iteration = longest_work.saturating_add(spec.budget.cadence.0.0);
        let by_iterations = iterations.map(|count| count.saturating_mul(longest_iteration.as_secs()));
        let calls = Forecast::new(spec, None).map_or(1, |forecast| forecast.callers().count()) as f64;
        let by_calls = backstop.iteration_cost_usd.zip(iterations).map(|(cap, count)| cap.0 * count as f64 * calls);
        Self {
            iterations,
            seconds: by_iterations.into_iter().chain(backstop.max_time.map(|cap| cap.0.as_secs())).min(),
            tokens: backstop.max_tokens.map(|cap| cap.0),
            cost_usd: by_calls.into_iter().chain(backstop.max_cost_usd.map(|cap| cap.0)).reduce(f64::min),
        }
    }

    /// Each bound in words, the most useful first.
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
    pub(super) fn of(analysis: &Analysis, commands: &[SpecCommand], checks: &[RatedCheck]) -> Self {
        let spec = &analysis.spec;
        Self {
            verifier_fidelity: fidelity(analysis, checks),
            feedback: feedback(checks),
            irreversible_actions: irreversible_actions(spec, commands),
            human_steps: human_steps(spec),
            defaults_assumed: defaults(analysis),
            slots: Spec::KEYS.iter().filter_map(|key| score(analysis, key)).collect(),
            failure_modes: failure_modes(spec),
            worst_case: WorstCase::of(spec),
        }
    }
}

fn fidelity(analysis: &Analysis, checks: &[RatedCheck]) -> Fidelity {
    let has = |kind| checks.iter().any(|rated| rated.kind == kind);
    let is_weakened = analysis.has_finding("writable-verifier") || analysis.has_finding("mutating-check");
    if has(CheckKind::Command) && !is_weakened {
        Fidelity::High
    } else if has(CheckKind::Command) || has(CheckKind::Metric) {
        Fidelity::Medium
    } else if has(CheckKind::Judge) {
        Fidelity::Low
    } else {
        Fidelity::None
    }
}

fn feedback(checks: &[RatedCheck]) -> Feedback {
    let visible = || checks.iter().filter(|rated| rated.check.hidden.is_empty());
    if visible().any(|rated| rated.kind == CheckKind::Command && rated.names_failures) {
        Feedback::NamedFailures
    } else if visible().any(|rated| matches!(rated.kind, CheckKind::Command | CheckKind::Judge)) {
        Feedback::PlainOutput
    } else {
        Feedback::OnlyTheResult
    }
}

fn irreversible_actions(spec: &Spec, commands: &[SpecCommand]) -> Vec<Act> {
    let mut acts = Vec::new();
    for (call, _) in commands.iter().flat_map(SpecCommand::acts) {
        acts.push(Act { command: CallName::of(call, None).without_markdown(), gated: false });
    }
    for run in spec.gate.actions.iter().filter_map(|action| action.run.text()) {
        acts.push(Act { command: run.to_owned(), gated: true });
    }
    acts
}

fn human_steps(spec: &Spec) -> Vec<HumanStep> {
    let gate = &spec.gate;
    let mut steps = Vec::new();
    let mut add = |name: &str, handling| steps.push(HumanStep { name: name.to_owned(), handling });
    if gate.before_start.get() {
        add("the start", "approved once");
    }
    if let Some(count) = gate.review_every.get() {
        add(&format!("the work of {} iterations", count.0), "reviewed each time");
    }
    if let Some(count) = gate.review_after_lines.get() {
        add(&format!("{} changed lines", count.0), "reviewed each time");
    }
    for name in gate.handoffs.iter().filter_map(|handoff| handoff.name.text()) {
        add(name, "handed off");
    }
    for name in gate.actions.iter().filter_map(|action| action.name.text()) {
        add(name, "approved once");
    }
    steps
}

fn defaults(analysis: &Analysis) -> Vec<String> {
    let written = serde_json::json!(analysis.spec);
    let mut defaults = Vec::new();
    for slot in Spec::KEYS.iter().filter(|key| key.slot.is_some()) {
        for key in slot.kind.keys() {
            if written[slot.name][key.name].is_null()
                && let Some(default) = key.default_text()
            {
                defaults.push(format!("{}.{} = {default}", slot.name, key.name));
            }
        }
    }
    defaults
}

fn score(analysis: &Analysis, key: &'static Key) -> Option<Slot> {
    let layout = analysis.layout();
    let slot = format!("LSC-{}", key.slot?);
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
    let score = if !analysis.spec.has(key.name) {
        if key.required { Score::Missing } else { Score::Default }
    } else if has(Severity::Error) {
        Score::HasError
    } else if has(Severity::Warning) {
        Score::HasWarning
    } else {
        Score::Filled
    };
    Some(Slot { slot, name: key.name, score })
}

fn failure_modes(spec: &Spec) -> Vec<FailureMode> {
    let failure = &spec.failure;
    let on_stall = |answer| match answer {
        OnStall::Stop => Recovery::Stop,
        OnStall::Escalate => Recovery::Escalate,
    };
    let on_drift = match failure.drift.get() {
        OnDrift::Revert => Recovery::Revert,
        OnDrift::Stop => Recovery::Stop,
        OnDrift::Escalate => Recovery::Escalate,
    };
    let on_premature_stop = match failure.premature_stop.get() {
        OnPrematureStop::Continue => Recovery::Continue,
        OnPrematureStop::Stop => Recovery::Stop,
        OnPrematureStop::Escalate => Recovery::Escalate,
    };
    let lack = if spec.stop.when.get() == When::Plateau { "no gain over the start" } else { "no progress" };
    let iterations = spec.evaluation.no_progress_after.0;
    let stalls = format!("there is {lack} in {iterations} iterations, or the budget is used up");
    let mode = |mode, key, detector: &str, recovery| FailureMode { mode, key, detector: detector.to_owned(), recovery };
    vec![
        mode("oscillation", "oscillation", "the files return to an earlier state", on_stall(failure.oscillation.get())),
        mode("drift", "drift", "the agent makes a change that is not allowed", on_drift),
        mode("premature stop", "premature_stop", "the agent reports `done` while checks fail", on_premature_stop),
        mode("runaway", "runaway", &stalls, on_stall(failure.runaway.get())),
    ]
}
