//! Matches a run's results to the spec as it is now. They are matched by name, so they follow a check through edits.

use std::collections::{HashMap, HashSet};

use loopspec_engine::{Outdated, text};
use loopspec_spec::format::{Check, Place, Setting};
use loopspec_spec::{Span, prices};
use loopspec_view::{CheckView, ProbeView, RunView, Tone};

use crate::document::View;

/// VS Code cuts a hint at 43 characters.
const MAX_REMARK_CHARS: usize = 40;

/// A check of the spec, with its latest result.
pub struct CheckedKey<'a> {
    pub check: &'a Setting<Check>,
    pub shown: &'a CheckView,
    /// The command has been edited since.
    pub is_stale: bool,
    /// It was run by itself, on the working tree.
    pub probe: Option<&'a ProbeView>,
}

pub fn checked_keys(view: &View) -> Vec<CheckedKey<'_>> {
    let outdated = view.summary.as_ref().and_then(|run| run.status.outdated);
    // If the goal or the checks have changed, the run may be that of a different spec which had the same file name.
    let of_run = match &view.summary {
        Some(run) if outdated != Some(Outdated::Spec) => &run.checks[..],
        _ => &[],
    };
    if of_run.is_empty() && view.probes.is_empty() {
        return Vec::new();
    }
    let probed = view.probes.iter().map(|probe| (&probe.check, Some(&**probe)));
    let all = of_run.iter().map(|shown| (shown, None)).chain(probed);
    let by_name: HashMap<_, _> = all.map(|(shown, probe)| (shown.result.name.as_str(), (shown, probe))).collect();
    let spec = &view.analysis.spec;
    let names = spec.check_names();
    let taken: HashSet<_> = names.iter().collect();
    let keys = spec.checks().zip(&names).enumerate().filter_map(|(index, (check, name))| {
        // A check whose name has changed is matched by its position. A check with no `name` is named after its command.
        let by_place =
            || of_run.get(index).filter(|shown| of_run.len() == names.len() && !taken.contains(&shown.result.name));
        let (shown, probe) = by_name.get(name.as_str()).copied().or_else(|| Some((by_place()?, None)))?;
        let is_stale =
            (probe.is_none() && outdated.is_some()) || check.run.text().unwrap_or_default() != shown.result.run;
        Some(CheckedKey { check, shown, is_stale, probe })
    });
    keys.collect()
}

/// A few words about the run, to stand after a part of the spec.
pub struct Remark {
    pub about: Span,
    pub text: String,
    /// For a check's verdict.
    pub tone: Option<Tone>,
}

pub fn remarks(view: &View) -> Vec<Remark> {
    let mut remarks: Vec<_> = checked_keys(view).into_iter().map(|key| on_check(view, key)).collect();
    if let Some(run) = &view.summary
        && run.status.outdated.is_none()
    {
        remarks.extend(on_limits(view, run));
        remarks.extend(on_guardrail(view, run));
    }
    remarks
}

fn on_check(view: &View, CheckedKey { check, shown, is_stale, probe }: CheckedKey) -> Remark {
    let trend = view.summary.as_ref().and_then(|run| run.trend(&shown.result.name));
    let [first, second] = match (is_stale, probe) {
        (true, _) => [Some("stale".to_owned()), None],
        (false, Some(probe)) if probe.runs > 1 => {
            [Some(format!("{} {}/{}", probe.steadiness(), probe.passes, probe.runs)), shown.time()]
        }
        (false, Some(_)) => [Some("in your files".to_owned()), shown.time()],
        (false, None) if shown.result.value().is_some() => [trend, shown.time()],
        (false, None) => [shown.time(), trend],
    };
    let item = view.summary.as_ref().and_then(|run| run.status.history.checked_item).filter(|_| probe.is_none());
    let item = item.map(|number| format!("item {number}: ")).unwrap_or_default();
    let mut text = format!("{} {item}{}", shown.tone.mark(), shown.headline);
    for (index, extra) in first.into_iter().chain(second).enumerate() {
        if index == 0 || text.chars().count() + extra.chars().count() < MAX_REMARK_CHARS {
            text += &format!(" · {extra}");
        }
    }
    Remark { about: check.value_span(), text, tone: Some(shown.tone) }
}

/// How much of each cap is used.
fn on_limits(view: &View, run: &RunView) -> Vec<Remark> {
    let spec = &view.analysis.spec;
    let status = &run.status;
    let done = run.items.iter().filter(|item| item.facts.is_done()).count();
    let iterations =
        format!("· {} used{}", status.history.iterations, if run.items.is_empty() { "" } else { " in all" });
    let spend = status.spend();
    let measured = status.measured();
    let least = if spend.lacks_tokens || spend.lacks_cost { "at least " } else { "" };
    let spent = |total: Option<f64>, each: Option<f64>, show: fn(f64) -> String| match (total, each) {
        (Some(total), Some(each)) => format!("· {} spent · about {} each", show(total), show(each)),
        (Some(total), None) => format!("· {least}{} spent", show(total)),
        (None, _) => "· not measured".to_owned(),
    };
    let cost = spent(spend.known_cost(), measured.and_then(|each| each.cost_usd), prices::dollars);
    let tokens =
        spent(spend.known_tokens().map(|count| count as f64), measured.and_then(|each| each.tokens), prices::tokens);
    let texts: [(Option<Place>, String); 7] = [
        (spec.queue.max_items.place, format!("· {done} of {} done", run.items.len())),
        (spec.backstop.max_iterations.place, iterations.clone()),
        (spec.backstop.max_time.place, format!("· {} used", text::seconds(status.seconds()))),
        (spec.budget.iterations.place, iterations),
        (spec.backstop.max_cost_usd.place, cost.clone()),
        (spec.budget.cost_usd.place, cost),
        (spec.backstop.max_tokens.place, tokens),
    ];
    texts.into_iter().filter_map(|(place, text)| Some(Remark { about: place?.value, text, tone: None })).collect()
}

fn on_guardrail(view: &View, RunView { status, .. }: &RunView) -> Option<Remark> {
    let key = view.analysis.spec.span_of("guardrail")?;
    let is_header = view.text()[key.end()..].starts_with(']');
    if !is_header || status.locked_files() == 0 {
        return None;
    }
    let mut text = format!("{} locked", text::count(status.locked_files(), "file"));
    if status.guarded_tests() > 0 {
        text += &format!(" · {} guarded", text::count(status.guarded_tests(), "test"));
    }
    Some(Remark { about: Span::new(key.start(), key.end() + 1), text, tone: None })
}
