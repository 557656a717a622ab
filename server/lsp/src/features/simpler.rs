//! The same answers, for a client that does not take their richer form.

use crate::lsp::*;
use crate::state::Supports;

pub fn hover(mut hover: Hover, supports: Supports) -> Hover {
    if !supports.markdown_hover
        && let HoverContents::Markup(content) = &mut hover.contents
    {
        content.kind = MarkupKind::PlainText;
    }
    hover
}

pub fn actions(actions: CodeActionResponse, supports: Supports) -> CodeActionResponse {
    let simplify = |action| match action {
        CodeActionOrCommand::CodeAction(action) if !supports.action_literals => action.command.map(Into::into),
        other => Some(other),
    };
    actions.into_iter().filter_map(simplify).collect()
}

#[allow(deprecated, reason = "the struct has a deprecated field, and no default")]
pub fn symbols(slots: Vec<DocumentSymbol>, uri: &Url, supports: Supports) -> DocumentSymbolResponse {
    let flat = |symbol: &DocumentSymbol, slot: Option<&DocumentSymbol>| SymbolInformation {
        name: symbol.name.clone(),
        kind: symbol.kind,
        location: Location::new(uri.clone(), symbol.range),
        container_name: slot.map(|slot| slot.name.clone()),
        tags: None,
        deprecated: None,
    };
    if supports.nested_symbols {
        return slots.into();
    }
    let mut symbols = Vec::new();
    for slot in &slots {
        symbols.push(flat(slot, None));
        symbols.extend(slot.children.iter().flatten().map(|member| flat(member, Some(slot))));
    }
    symbols.into()
}
