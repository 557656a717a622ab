pub mod actions;
pub mod completion;
pub mod diagnostics;
pub mod hints;
pub mod hover;
pub mod lenses;
pub mod links;
pub mod outline;
mod results;
pub mod shape;
pub mod simpler;
pub mod status;

use crate::lsp::{MarkupContent, MarkupKind};

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}
