//! The manual's page for a key or a value. A check also shows its latest output, and a cap the worst case it allows.

use loopspec_engine::text::{self, code_block};
use loopspec_spec::forecast::Forecast;
use loopspec_spec::format::{Duration, lookup};
use loopspec_spec::protection::{Access, Protection};
use loopspec_spec::syntax::Cursor;
use loopspec_spec::verdict::Assessment;
use loopspec_spec::{Span, Spec, manual};

use super::{markdown, results};
use crate::document::View;
use crate::lsp::{Hover, HoverContents, Position};

const RULE: &str = "\n\n---\n\n";
/// Of a larger project, the protection is shown for no more files than this.
const MAX_FILES: usize = 5000;

/// A lens has no hover of its own, so the verdict's reasons are shown on the first line, which is below its lens.
pub fn hover(view: &View, position: Position) -> Option<Hover> {
    let mut parts = Vec::new();
    let mut range = None;
    if let Some((page, span)) = page(view, position) {
        parts.push(page);
        range = Some(view.range(span));
    }
    if position.line == 0 && view.can_be_assessed() {
        parts.push(Assessment::of(&view.analysis, view.files()).answers());
    }
    if parts.is_empty() {
        return None;
    }
    Some(Hover { contents: HoverContents::Markup(markdown(parts.join(RULE))), range })
}

fn page(view: &View, position: Position) -> Option<(String, Span)> {
    let text = view.text();
    let offset = view.offset(position);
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
    let mut parts = Vec::new();
    if let Some((has_passed, evidence)) = evidence(view, offset) {
        // On a failed check's command, the editor already shows the diagnostic.
        if !has_passed && is_value && key.name == "run" {
            return None;
        }
        parts.push(evidence);
    }
    parts.push(page);
    parts.extend(worst_case(&view.analysis.spec, &path));
    parts.extend(forecast(view, &path));
    if path == ["guardrail"] {
        parts.extend(protection(view));
    }
    Some((parts.join(RULE), word))
}

/// Lists the project's files that the agent may not change freely.
fn protection(view: &View) -> Option<String> {
    let home = view.home.as_ref()?;
    let own = home.path.strip_prefix(&home.project.root).ok()?.to_str()?;
    let protection = Protection::infer(&view.analysis.spec, own, view.files(), &Default::default());
    let seen = std::cell::RefCell::new(Vec::new());
    let is_cut = view.files().any(&|file| {
        seen.borrow_mut().push((protection.access(file, false), file.to_owned()));
        seen.borrow().len() == MAX_FILES
    });
    let mut seen = seen.into_inner();
    seen.sort_by(|(_, one), (_, other)| one.cmp(other));
    let mut list = if is_cut { format!("In the first {MAX_FILES} files:") } else { "In this project:".to_owned() };
    for (access, title) in [
        (Access::Locked, "Locked"),
        (Access::Manifest, "Only dependencies may change"),
        (Access::Test, "Tests, of which your version decides"),
        (Access::Configuration, "Configuration, of which your version decides"),
    ] {
        let files: Vec<_> =
            seen.iter().filter(|(own, _)| *own == access).map(|(_, file)| text::code_span(file)).collect();
        if !files.is_empty() {
            list += &format!("\n- {title}: {}", text::some_of(&files));
        }
    }
    Some(list)
}

/// Whether the check at `offset` passed when it last ran, and what it showed.
fn evidence(view: &View, offset: usize) -> Option<(bool, String)> {
    let is_here = |verdict: &results::CheckedKey| {
        let run = verdict.check.run.place.map(|place| place.key.to(place.value));
        verdict.check.value_span().touches(offset) || run.is_some_and(|run| run.touches(offset))
    };
    let results::CheckedKey { shown: check, is_stale, .. } = results::checked_keys(view).into_iter().find(is_here)?;
    let stale = if is_stale { ", before the command was edited" } else { "" };
    let mut shown =
        format!("**{} {}** in {}{stale}", check.tone.mark(), check.headline, text::seconds(check.result.seconds));
    let output = check.evidence(10);
    if !output.is_empty() {
        shown += &format!("\n\n{}", code_block(&output));
    }
    Some((check.result.passed(), shown))
}

fn forecast(view: &View, path: &[&str]) -> Option<String> {
    let is_about_spend = matches!(
        path,
        ["budget"]
            | ["budget", "iterations" | "cost_usd" | "tokens_per_iteration"]
            | ["backstop"]
            | ["backstop", "max_iterations" | "max_tokens" | "max_cost_usd" | "iteration_cost_usd"]
    );
    if !is_about_spend {
        return None;
    }
    let measured = view.summary.as_ref().and_then(|summary| summary.status.measured());
    Forecast::new(&view.analysis.spec, measured)?.arithmetic()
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
    let checks = spec.checks_timeout().0;
    let agent = spec.backstop.iteration_timeout.get();
    let pause = spec.budget.cadence.0;
    let each = agent.0.saturating_add(checks).saturating_add(pause.0);
    let items = spec.queue.max_items.map(|items| items.0);
    let all = iterations.saturating_mul(items.unwrap_or(1));
    let total = Duration(each.saturating_mul(all.try_into().unwrap_or(u32::MAX)));
    let items = items.map(|count| format!("{} × ", text::count(count, "item"))).unwrap_or_default();
    let pause = if pause.0.is_zero() { String::new() } else { format!(" + {pause} pause") };
    let cut = spec.backstop.max_time.filter(|cap| *cap < total).map(|cap| format!(", which `max_time` cuts to {cap}"));
    Some(format!(
        "{lead} {items}{iterations} × ({agent} agent + {} checks{pause}) = {total}{}.",
        Duration(checks),
        cut.unwrap_or_default()
    ))
}
