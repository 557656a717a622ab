//! Quick fixes for the findings on the cursor's lines, and the commands that apply.

use loopspec_spec::{Finding, Span};

use super::{diagnostics, lenses};
use crate::commands::Command;
use crate::document::View;
use crate::lsp::*;

const MAX_FIXED_FINDINGS: usize = 50;

pub fn actions(view: &View, range: Range, only: Option<&[CodeActionKind]>) -> CodeActionResponse {
    let mut actions = Vec::new();
    if only.is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX)) {
        let lines = Span::at(view.offset(range.start)).to(Span::at(view.offset(range.end))).lines(view.text());
        let is_near = |finding: &&Finding| finding.span.start() <= lines.end() && lines.start() <= finding.span.end();
        actions.extend(
            view.analysis
                .findings
                .iter()
                .filter(is_near)
                .take(MAX_FIXED_FINDINGS)
                .flat_map(|finding| fixes(view, finding)),
        );
    }
    // They have no kind, as VS Code hides `source` actions from its menu. So a request for a kind, as on save, runs nothing.
    if only.is_none() {
        actions.extend(commands(view).into_iter().map(|(command, title)| CodeAction {
            command: Some(command.titled(&title, &view.uri)),
            title,
            ..CodeAction::default()
        }));
    }
    actions.into_iter().map(Into::into).collect()
}

fn fixes(view: &View, finding: &Finding) -> Vec<CodeAction> {
    let actions = finding.fixes.iter().map(|fix| {
        let edits = view.analysis.edits(fix).into_iter().map(|edit| TextEdit::new(view.range(edit.span), edit.text));
        CodeAction {
            title: fix.title.clone(),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![diagnostics::of_finding(view, finding)]),
            edit: Some(WorkspaceEdit::new([(view.uri.clone(), edits.collect())].into())),
            is_preferred: Some(finding.fixes.len() == 1),
            ..CodeAction::default()
        }
    });
    actions.collect()
}

fn commands(view: &View) -> Vec<(Command, String)> {
    let mut offers = lenses::offers(view);
    for (command, title) in &mut offers {
        match command {
            Command::Status => *title = "Show the run's status".to_owned(),
            Command::Diff => *title = "Show the run's diff".to_owned(),
            Command::Apply => *title = "Apply the result to the checkout".to_owned(),
            _ => {}
        }
    }
    if offers.iter().any(|(command, _)| *command == Command::Step) {
        let is_open = view.summary.as_ref().is_some_and(|summary| summary.can_go_on(&view.analysis.spec));
        offers.extend(is_open.then(|| (Command::Fresh, "Start a fresh run".to_owned())));
        offers.push((Command::Prompt, "Show the next prompt".to_owned()));
    }
    offers
}
