//! Joins a run's results to the spec as it now stands. They go by name, and so follow their keys through edits.

use std::collections::HashMap;

use loopspec_engine::{CheckResult, text};
use loopspec_spec::format::{Check, Setting};
use loopspec_spec::{Span, prices};

use crate::document::View;

pub struct Verdict<'a> {
    pub check: &'a Setting<Check>,
    pub result: &'a CheckResult,
    /// The command has been edited since.
    pub is_stale: bool,
}

pub fn verdicts(view: &View) -> Vec<Verdict<'_>> {
    let Some(summary) = &view.summary else { return Vec::new() };
    let results: HashMap<_, _> = summary.checks.iter().map(|result| (result.name.as_str(), result)).collect();
    let spec = &view.analysis.spec;
    let verdicts = spec.checks().zip(spec.check_names()).filter_map(|(check, name)| {
        let result = results.get(name.as_str())?;
        Some(Verdict { check, result, is_stale: check.run.text().unwrap_or_default() != result.run })
    });
    verdicts.collect()
}

/// A few words about the run, to stand after a part of the spec. VS Code cuts them at 43 characters.
pub struct Remark {
    pub about: Span,
    pub text: String,
}

pub fn remarks(view: &View) -> Vec<Remark> {
    let Some(summary) = &view.summary else { return Vec::new() };
    let (spec, mut remarks) = (&view.analysis.spec, Vec::new());
    for Verdict { check, result, is_stale } in verdicts(view) {
        let trend = summary.trends.get(&result.name).filter(|trend| trend.windows(2).any(|pair| pair[0] != pair[1]));
        let trend = trend.map(|trend| trend.iter().map(usize::to_string).collect::<Vec<_>>().join("→"));
        let extras = if is_stale {
            vec!["stale".to_owned()]
        } else {
            [text::seconds(result.seconds)].into_iter().chain(trend).collect()
        };
        let text = extras.iter().fold(format!("{} {}", result.mark(), result.headline()), |text, extra| {
            if is_stale || text.chars().count() + extra.chars().count() < 40 {
                format!("{text} · {extra}")
            } else {
                text
            }
        });
        remarks.push(Remark { about: check.value_span(), text });
    }
    let guarded =
        (summary.guarded_tests > 0).then(|| format!(" · {} guarded", text::count(summary.guarded_tests, "test")));
    let others = [
        (spec.backstop.max_iterations.place.map(|place| place.value), format!("· {} used", summary.iterations)),
        (
            spec.backstop.max_time.place.map(|place| place.value),
            format!("· {} used", text::seconds(summary.spent.seconds)),
        ),
        (spec.budget.iterations.place.map(|place| place.value), format!("· {} used", summary.iterations)),
        (
            spec.span_of("guardrail")
                .filter(|key| view.text()[key.end()..].starts_with(']'))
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
