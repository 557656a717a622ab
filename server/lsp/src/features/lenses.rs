//! The line of buttons above a spec, and those above each check.

use loopspec_engine::{Approval, text};
use loopspec_spec::verdict::{Design, Verdict};
use loopspec_view::RunView;

use crate::commands::{Arguments, Command};
use crate::document::View;
use crate::lsp::{CodeLens, Position, Range};

/// Past this many, buttons on every check would only slow the editor down.
const MAX_CHECKS: usize = 100;

pub struct Offer {
    pub command: Command,
    pub arguments: Arguments,
    /// Its text as a lens.
    pub label: String,
    /// Its text as a code action, which must make sense alone.
    pub title: String,
}

impl Offer {
    pub fn new(command: Command, label: impl Into<String>, title: impl Into<String>) -> Self {
        Self { command, arguments: Arguments::default(), label: label.into(), title: title.into() }
    }
}

/// The commands for the whole spec that apply now. What waits for a person comes first.
pub fn offers(view: &View) -> Vec<Offer> {
    let summary = view.summary.as_deref();
    let mut offers = Vec::new();
    if view.is_running() {
        offers.push(Offer::new(Command::Stop, "■ Stop", "Stop"));
        if summary.is_some() {
            offers.push(Offer::new(Command::Log, "Log", "Show the live log"));
        }
    } else if view.can_run() {
        let starts_new_run = summary.is_some_and(|summary| !summary.status.can_go_on(&view.analysis.spec));
        let note = if starts_new_run { " (new run)" } else { "" };
        let step = format!("Run one iteration{note}");
        offers.push(Offer::new(Command::Step, format!("▶ {step}"), step));
        offers.push(Offer::new(Command::Run, "Run loop", format!("Run loop{note}")));
    }
    if view.can_be_assessed() {
        offers.push(Offer::new(Command::Assess, verdict_line(view), "Show the verdict"));
    }
    let Some(run) = summary else { return offers };
    let is_asking = !view.is_running() && !run.waiting.is_empty();
    let place = if is_asking { 0 } else { offers.len() };
    offers.splice(place..place, offers_on_result(view, run));
    offers
}

/// A spec with errors cannot run, so nothing good is promised of it.
fn verdict_line(view: &View) -> String {
    let verdict = Verdict::of(&view.analysis, view.files());
    match view.analysis.errors().count() {
        errors @ 1.. if verdict.design != Design::Unsafe => {
            format!("cannot run: {} to fix", text::count(errors, "error"))
        }
        _ => verdict.line(&view.analysis.spec),
    }
}

fn offers_on_result(view: &View, run: &RunView) -> Vec<Offer> {
    let is_running = view.is_running();
    let mut offers = vec![Offer::new(Command::Status, &run.headline, "Show the run's status")];
    if run.status.outdated.is_some() && !is_running {
        return offers;
    }
    if run.status.has_changes() {
        if view.has_review {
            offers.push(Offer::new(Command::Review, "Review", "Review the result"));
        }
        offers.push(Offer::new(Command::Diff, "Diff", "Show the run's diff"));
    }
    if is_running {
        return offers;
    }
    let asked = run.questions().next();
    if asked.is_none() && run.status.has_unapplied_changes() {
        offers.push(Offer::new(Command::Apply, "Apply", "Apply the result to the checkout"));
    }
    let Some(question) = asked.or(run.waiting.first()).map(|question| &question.facts) else { return offers };
    let of_item = question.item.map(|number| format!(" item {number}")).unwrap_or_default();
    let approving = |approval, label: &str| {
        let arguments = Arguments { approval, question: Some(question.token()), ..Arguments::default() };
        Offer { arguments, ..Offer::new(Command::Approve, format!("{label}{of_item}"), format!("{label}{of_item}")) }
    };
    if question.is_in_doubt() {
        offers.push(approving(Some(Approval::Again), "Run the action again"));
        offers.push(approving(Some(Approval::TookEffect), "It took effect"));
    } else if question.takes_approval() {
        offers.push(approving(None, "Approve"));
    }
    offers.push(Offer::new(Command::Reject, "Reject", format!("Reject{of_item}")));
    offers.iter_mut().for_each(|offer| offer.arguments.item = question.item);
    offers
}

/// For each check that is a command: the line of its header, and its two buttons.
pub fn check_offers(view: &View) -> Vec<(loopspec_spec::Span, [Offer; 2])> {
    let spec = &view.analysis.spec;
    if !view.can_run() || view.is_running() {
        return Vec::new();
    }
    let commands = spec.checks().zip(spec.check_names()).filter(|(check, _)| check.run.is_some()).take(MAX_CHECKS);
    let offers = commands.map(|(check, name)| {
        let offer = |command, label, title| Offer {
            arguments: Arguments { check: Some(name.clone()), ..Arguments::default() },
            ..Offer::new(command, label, title)
        };
        let buttons = [
            offer(Command::Check, "▶ Run check", "Run this check"),
            offer(Command::Probe, "Probe ×10", "Probe this check ten times"),
        ];
        (check.value_span().to(check.run.value_span()), buttons)
    });
    offers.collect()
}

pub fn lenses(view: &View) -> Vec<CodeLens> {
    let on_checks =
        check_offers(view).into_iter().map(|(span, offers)| (view.position(span.start()).line, Vec::from(offers)));
    // The buttons of a question need the room, and the loop cannot run until it is answered.
    let mut on_top = offers(view);
    if on_top.iter().any(|offer| offer.command == Command::Approve) {
        on_top.retain(|offer| !matches!(offer.command, Command::Run | Command::Assess));
    } else if view.has_review {
        // The line would be too long, and the review shows the change too.
        on_top.retain(|offer| offer.command != Command::Diff);
    }
    let mut lenses: Vec<CodeLens> = Vec::new();
    for (line, offers) in [(0, on_top)].into_iter().chain(on_checks) {
        for offer in offers {
            // Neovim sorts a line's lenses by column, and shuffles those that share one.
            let before = lenses.last().map(|last| last.range.start).filter(|last| last.line == line);
            let start = Position::new(line, before.map_or(0, |last| last.character + 1));
            let command = Some(offer.command.titled(offer.label, &view.uri, &offer.arguments));
            lenses.push(CodeLens { range: Range::new(start, start), command, data: None });
        }
    }
    lenses
}
