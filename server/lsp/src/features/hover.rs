//! A key's or a choice's page; on a check its last evidence, and on a cap the arithmetic.

use loopspec_engine::text::{self, code_block};
use loopspec_spec::forecast::Forecast;
use loopspec_spec::format::{Duration, lookup};
use loopspec_spec::syntax::Cursor;
use loopspec_spec::{Spec, manual};

use super::{markdown, results};
use crate::document::View;
use crate::lsp::{Hover, HoverContents, Position};

pub fn hover(view: &View, position: Position) -> Option<Hover> {
    let (text, offset) = (view.text(), view.offset(position));
    let (path, word, is_value) = match view.analysis.layout().cursor(text, offset) {
        Cursor::Header { path, word, .. } => (path, word, false),
        Cursor::Key { table, word, .. } => {
            ([&table[..], &[word.of(text).trim_matches(['"', '\''])]].concat(), word, false)
        }
        Cursor::Value { path, word, .. } => (path, word, true),
        Cursor::Nothing => return None,
    };
    let key = lookup(&path)?;
    let written = word.of(text).trim_matches(['"', '\'']);
    let choice = key.kind.choices().iter().find(|choice| is_value && choice.name.eq_ignore_ascii_case(written));
    let page = choice.map_or_else(|| manual::key_page(&path, key), manual::choice_page);
    let parts = match evidence(view, offset) {
        // On the command itself a failure's diagnostic is shown already.
        Some((false, _)) if is_value && key.name == "run" => return None,
        evidence => {
            [evidence.map(|(_, text)| text), Some(page), worst_case(&view.analysis.spec, &path), forecast(view, &path)]
        }
    };
    let value = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n---\n\n");
    Some(Hover { contents: HoverContents::Markup(markdown(value)), range: Some(view.range(word)) })
}

/// Whether the check at `offset` passed when it last ran, and what it showed.
fn evidence(view: &View, offset: usize) -> Option<(bool, String)> {
    let is_here = |verdict: &results::Verdict| {
        let run = verdict.check.run.place.map(|place| place.key.to(place.value));
        verdict.check.value_span().touches(offset) || run.is_some_and(|run| run.touches(offset))
    };
    let results::Verdict { result, is_stale, .. } = results::verdicts(view).into_iter().find(is_here)?;
    let stale = if is_stale { ", before the command was edited" } else { "" };
    let verdict = format!("**{} {}** in {}{stale}", result.mark(), result.headline(), text::seconds(result.seconds));
    let shown =
        Some(result.evidence(10)).filter(|shown| !shown.is_empty()).map(|shown| format!("\n\n{}", code_block(&shown)));
    Some((result.passed(), verdict + &shown.unwrap_or_default()))
}

fn forecast(view: &View, path: &[&str]) -> Option<String> {
    let is_about_spend = matches!(
        path,
        ["budget"]
            | ["budget", "iterations" | "cost_usd" | "tokens_per_iteration"]
            | ["backstop", "max_tokens" | "max_cost_usd"]
    );
    let measured = view.summary.as_ref().and_then(|summary| summary.measured);
    is_about_spend.then(|| Forecast::new(&view.analysis.spec, measured)?.arithmetic())?
}

fn worst_case(spec: &Spec, path: &[&str]) -> Option<String> {
    let cap = spec.backstop.max_iterations.get()?.0;
    let (iterations, lead) = match path {
        ["backstop"] | ["backstop", "max_iterations" | "max_time" | "iteration_timeout"] => {
            (cap, "At worst".to_owned())
        }
        ["budget"] | ["budget", "iterations" | "cadence"] => {
            let plan = spec.budget.iterations.get()?.0;
            (plan.min(cap), format!("The plan is {plan} of the {} allowed. At worst", text::count(cap, "iteration")))
        }
        _ => return None,
    };
    let checks = spec.checks().fold(std::time::Duration::ZERO, |sum, check| sum.saturating_add(check.timeout.0));
    let (agent, pause) = (spec.backstop.iteration_timeout.get(), spec.budget.cadence.0);
    let each = agent.0.saturating_add(checks).saturating_add(pause.0);
    let total = Duration(each.saturating_mul(iterations.try_into().unwrap_or(u32::MAX)));
    let pause = if pause.0.is_zero() { String::new() } else { format!(" + {pause} pause") };
    let cut = spec.backstop.max_time.filter(|cap| *cap < total).map(|cap| format!(", which `max_time` cuts to {cap}"));
    Some(format!(
        "{lead} {iterations} × ({agent} agent + {} checks{pause}) = {total}{}.",
        Duration(checks),
        cut.unwrap_or_default()
    ))
}
