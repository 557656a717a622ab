//! Joins a run's results to the spec as it now stands. They go by name, and so follow their keys through edits.

use std::collections::{HashMap, HashSet};

use loopspec_engine::{CheckResult, Outdated, Probe, text};
use loopspec_spec::format::{Check, Setting};
use loopspec_spec::{Span, prices};

use crate::document::View;

pub struct Verdict<'a> {
    pub check: &'a Setting<Check>,
    pub result: &'a CheckResult,
    /// The command has been edited since.
    pub is_stale: bool,
    /// It was run by itself, on the working tree.
    pub probe: Option<&'a Probe>,
}

pub fn verdicts(view: &View) -> Vec<Verdict<'_>> {
    // A success with another goal or other checks may be that of another spec which had this name.
    let summary = view.summary.as_ref().filter(|summary| summary.outdated != Some(Outdated::Spec));
    let of_run = summary.map_or(&[][..], |summary| &summary.checks);
    if of_run.is_empty() && view.probes.is_empty() {
        return Vec::new();
    }
    let probed = view.probes.iter().map(|probe| (probe.failure.as_ref().unwrap_or(&probe.latest), Some(&**probe)));
    let all = of_run.iter().map(|result| (result, None)).chain(probed);
    let results: HashMap<_, _> = all.map(|found| (found.0.name.as_str(), found)).collect();
    let (spec, names) = (&view.analysis.spec, view.analysis.spec.check_names());
    let taken: HashSet<_> = names.iter().collect();
    let verdicts = spec.checks().zip(&names).enumerate().filter_map(|(index, (check, name))| {
        // A check that has been renamed, or that is called after a command which has been edited, is known by its place.
        let by_place =
            || of_run.get(index).filter(|result| of_run.len() == names.len() && !taken.contains(&result.name));
        let (result, probe) = results.get(name.as_str()).copied().or_else(|| Some((by_place()?, None)))?;
        let is_outdated = probe.is_none() && view.summary.as_ref().is_some_and(|summary| summary.outdated.is_some());
        Some(Verdict {
            check,
            result,
            is_stale: is_outdated || check.run.text().unwrap_or_default() != result.run,
            probe,
        })
    });
    verdicts.collect()
}

fn remark_on(view: &View, Verdict { check, result, is_stale, probe }: Verdict) -> Remark {
    let summary = view.summary.as_ref().filter(|_| probe.is_none());
    let values = summary
        .and_then(|summary| Some(summary.values.get(&result.name)?.iter().map(|value| text::number(*value)).collect()));
    let counts =
        || summary.and_then(|summary| Some(summary.trends.get(&result.name)?.iter().map(usize::to_string).collect()));
    let trend = values.or_else(counts).filter(|trend: &Vec<String>| trend.windows(2).any(|pair| pair[0] != pair[1]));
    let (trend, seconds) =
        (trend.map(|trend| trend.join("→")), (!result.is_pending()).then(|| text::seconds(result.seconds)));
    let extras = match probe {
        _ if is_stale => vec![Some("stale".to_owned())],
        Some(probe) if probe.runs > 1 => vec![
            Some(format!("{} {}/{}", if probe.flaky { "flaky" } else { "steady" }, probe.passes, probe.runs)),
            seconds,
        ],
        Some(_) => vec![Some("in your files".to_owned()), seconds],
        None if result.value.is_some() => vec![trend, seconds],
        None => vec![seconds, trend],
    };
    let text = extras.into_iter().flatten().enumerate().fold(
        format!("{} {}", result.mark(), result.headline()),
        |text, (index, extra)| {
            if index == 0 || text.chars().count() + extra.chars().count() < 40 {
                format!("{text} · {extra}")
            } else {
                text
            }
        },
    );
    Remark { about: check.value_span(), text }
}

/// A few words about the run, to stand after a part of the spec. VS Code cuts them at 43 characters.
pub struct Remark {
    pub about: Span,
    pub text: String,
}

pub fn remarks(view: &View) -> Vec<Remark> {
    let mut remarks: Vec<_> = verdicts(view).into_iter().map(|verdict| remark_on(view, verdict)).collect();
    let (spec, Some(summary)) =
        (&view.analysis.spec, view.summary.as_ref().filter(|summary| summary.outdated.is_none()))
    else {
        return remarks;
    };
    let (done, items) = (summary.items.iter().filter(|item| item.is_done()).count(), summary.items.len());
    let iterations = format!("· {} used{}", summary.iterations, if items > 0 { " in all" } else { "" });
    let guarded =
        (summary.guarded_tests > 0).then(|| format!(" · {} guarded", text::count(summary.guarded_tests, "test")));
    let others = [
        (spec.queue.max_items.place.map(|place| place.value), format!("· {done} of {items} done")),
        (spec.backstop.max_iterations.place.map(|place| place.value), iterations.clone()),
        (
            spec.backstop.max_time.place.map(|place| place.value),
            format!("· {} used", text::seconds(summary.spent.seconds)),
        ),
        (spec.budget.iterations.place.map(|place| place.value), iterations.clone()),
        (
            spec.span_of("guardrail")
                .filter(|key| view.text()[key.end()..].starts_with(']') && summary.locked_files > 0)
                .map(|key| Span::new(key.start(), key.end() + 1)),
            format!("{} locked{}", text::count(summary.locked_files, "file"), guarded.unwrap_or_default()),
        ),
    ];
    remarks.extend(others.into_iter().filter_map(|(about, text)| Some(Remark { about: about?, text })));
    let (spent, measured) = (&summary.spent, summary.measured);
    let least = if spent.partial { "at least " } else { "" };
    let spend = |total: Option<f64>, each: Option<f64>, show: fn(f64) -> String| match (total, each) {
        (Some(total), Some(each)) => format!("· {} spent · about {} each", show(total), show(each)),
        (Some(total), None) => format!("· {least}{} spent", show(total)),
        (None, _) => "· not measured".to_owned(),
    };
    let cost = spend(spent.cost_usd, measured.and_then(|each| each.cost_usd), prices::dollars);
    let tokens = spend(spent.tokens.map(|count| count as f64), measured.and_then(|each| each.tokens), prices::tokens);
    let caps = [
        (spec.backstop.max_cost_usd.place, &cost),
        (spec.budget.cost_usd.place, &cost),
        (spec.backstop.max_tokens.place, &tokens),
    ];
    remarks
        .extend(caps.into_iter().filter_map(|(place, text)| Some(Remark { about: place?.value, text: text.clone() })));
    remarks
}
