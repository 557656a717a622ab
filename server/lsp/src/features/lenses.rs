//! The line of buttons above a spec.

use crate::commands::Command;
use crate::document::View;
use crate::lsp::{CodeLens, Position, Range};

/// The commands that apply now, with their titles.
pub fn offers(view: &View) -> Vec<(Command, String)> {
    let mut offers = Vec::new();
    let summary = view.summary.as_deref();
    if view.is_running() {
        offers.push((Command::Stop, "Stop".to_owned()));
    } else if view.home.is_some() && view.analysis.errors().next().is_none() {
        let is_over = summary.is_some_and(|summary| !summary.can_go_on(&view.analysis.spec));
        let anew = if is_over { " (new run)" } else { "" };
        offers.extend([(Command::Step, format!("Run one iteration{anew}")), (Command::Run, format!("Run loop{anew}"))]);
    }
    if let Some(summary) = summary {
        offers.push((Command::Status, summary.headline()));
        offers.extend(summary.has_changes.then(|| (Command::Diff, "Diff".to_owned())));
        offers.extend(
            (summary.has_changes && !summary.applied && !view.is_running())
                .then(|| (Command::Apply, "Apply".to_owned())),
        );
    }
    offers
}

pub fn lenses(view: &View) -> Vec<CodeLens> {
    let lens = |((command, title), column): ((Command, String), u32)| {
        let icon = match command {
            Command::Step => "▶ ",
            Command::Stop => "■ ",
            _ => "",
        };
        // Neovim sorts a line's lenses by column, and shuffles those that share one.
        let start = Position::new(0, column);
        CodeLens {
            range: Range::new(start, start),
            command: Some(command.titled(format!("{icon}{title}"), &view.uri)),
            data: None,
        }
    };
    offers(view).into_iter().zip(0..).map(lens).collect()
}
