//! Quick fixes for what is marked on the cursor's lines, fix all, and the commands that apply.

use loopspec_spec::edit::Edit;
use loopspec_spec::{Fix, Span};

use super::diagnostics;
use super::lenses::{self, Offer};
use crate::commands::{Arguments, Command};
use crate::document::View;
use crate::lsp::*;

const MAX_FIXED_FINDINGS: usize = 50;
pub const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.loopspec");

pub fn actions(view: &View, range: Range, only: Option<&[CodeActionKind]>) -> CodeActionResponse {
    let lines = Span::at(view.offset(range.start)).to(Span::at(view.offset(range.end))).lines(view.text());
    let is_near = |span: Span| span.start() <= lines.end() && lines.start() <= span.end();
    let is_asked_for = |kind: &CodeActionKind| {
        only.is_some_and(|kinds| kinds.iter().any(|asked| kind.as_str().starts_with(asked.as_str())))
    };
    let mut actions = Vec::new();
    if only.is_none() || is_asked_for(&CodeActionKind::QUICKFIX) {
        let findings = &view.analysis.findings;
        for finding in findings.iter().filter(|finding| is_near(finding.span)).take(MAX_FIXED_FINDINGS) {
            let is_sure = |fix: &Fix| finding.sure_fix().is_some_and(|sure| sure.title == fix.title);
            actions.extend(finding.fixes.iter().map(|fix| CodeAction {
                is_preferred: Some(is_sure(fix)),
                ..quick_fix(view, fix, diagnostics::of_finding(view, finding))
            }));
        }
        let fixable: Vec<_> = findings.iter().filter(|finding| finding.sure_fix().is_some()).collect();
        if (2..=MAX_FIXED_FINDINGS).contains(&fixable.len()) && fixable.iter().any(|finding| is_near(finding.span)) {
            actions.extend(fix_all(view, CodeActionKind::QUICKFIX));
        }
        for found in diagnostics::fixable(view).into_iter().filter(|found| is_near(found.span)) {
            actions.extend(found.fixes.iter().map(|fix| quick_fix(view, fix, found.diagnostic.clone())));
        }
    }
    if is_asked_for(&FIX_ALL) {
        actions.extend(fix_all(view, FIX_ALL));
    }
    // Commands have no kind, as VS Code hides `source` actions from its menu. So a request for one kind, such as an
    // editor sends on save, never runs a command.
    if only.is_none() {
        let mut offers = commands(view);
        if let Some((_, of_check)) = lenses::check_offers(view).into_iter().find(|(span, _)| is_near(*span)) {
            offers.extend(of_check);
        }
        actions.extend(offers.into_iter().map(|offer| CodeAction {
            command: Some(offer.command.titled(&offer.title, &view.uri, &offer.arguments)),
            title: offer.title,
            ..CodeAction::default()
        }));
    }
    actions.into_iter().map(Into::into).collect()
}

fn editing(view: &View, title: String, kind: CodeActionKind, edits: Vec<Edit>) -> CodeAction {
    let edits = edits.into_iter().map(|edit| TextEdit::new(view.range(edit.span), edit.text));
    let edit = Some(WorkspaceEdit::new([(view.uri.clone(), edits.collect())].into()));
    CodeAction { title, kind: Some(kind), edit, ..CodeAction::default() }
}

fn quick_fix(view: &View, fix: &Fix, diagnostic: Diagnostic) -> CodeAction {
    CodeAction {
        diagnostics: Some(vec![diagnostic]),
        ..editing(view, fix.title.clone(), CodeActionKind::QUICKFIX, view.analysis.edits(fix))
    }
}

fn fix_all(view: &View, kind: CodeActionKind) -> Option<CodeAction> {
    let (fixed, _) = view.analysis.fix_all(view.files())?;
    // From the first line that differs to the last, so that the cursor stays where it is if it can.
    let [old, new] = [view.text(), &fixed.text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let head = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let from_end = old[head..].iter().rev().zip(new[head..].iter().rev());
    let tail = from_end.take_while(|(old, new)| old == new).count();
    let span = Span::new(old[..head].concat().len(), old[..old.len() - tail].concat().len());
    Some(editing(view, "Fix all".to_owned(), kind, vec![Edit { span, text: new[head..new.len() - tail].concat() }]))
}

fn commands(view: &View) -> Vec<Offer> {
    let mut offers = lenses::offers(view);
    let status = view.summary.as_ref().map(|run| &run.status);
    if offers.iter().any(|offer| offer.command == Command::Step) {
        if status.is_some_and(|status| status.can_go_on(&view.analysis.spec)) {
            offers.push(Offer::new(Command::Fresh, "", "Start a fresh run"));
        }
        offers.push(Offer::new(Command::Prompt, "", "Show the next prompt"));
    }
    let Some(status) = status else { return offers };
    if view.is_running() {
        offers.push(Offer::new(Command::StopAfter, "", "Stop after this iteration"));
    } else {
        if status.outdated.is_none() && status.has_unapplied_changes() {
            offers.push(Offer::new(Command::Commit, "", "Commit the result to a new branch"));
            offers.push(Offer::new(Command::Update, "", "Update the run onto the checkout as it is now"));
        }
        let mut unapplied = status.history.start.unapplied_runs.clone();
        if status.outdated.is_some() && status.has_unapplied_changes() {
            unapplied.push(status.number);
        }
        for run in unapplied {
            let of_run = |command, title| Offer {
                arguments: Arguments { run: Some(run), ..Arguments::default() },
                ..Offer::new(command, "", title)
            };
            offers.push(of_run(Command::Diff, format!("Show the diff of run {run}")));
            offers.push(of_run(Command::Apply, format!("Apply the result of run {run}")));
        }
        if status.is_applied() {
            offers.push(Offer::new(Command::Apply, "", "Apply the result again"));
        }
    }
    offers.push(Offer::new(Command::Report, "", "Open the run's report"));
    offers
}
