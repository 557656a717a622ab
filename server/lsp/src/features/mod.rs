pub mod actions;
pub mod completion;
pub mod diagnostics;
pub mod doubts;
pub mod hints;
pub mod hover;
pub mod lenses;
pub mod links;
pub mod outline;
mod results;
pub mod shape;
pub mod simpler;

use crate::lsp::{MarkupContent, MarkupKind};

/// As in "main table 3 of 10 (LSC-3)".
fn slot_detail(number: u8) -> String {
    format!("main table {number} of 10 (LSC-{number})")
}

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}
