//! The slots, each with its keys and its checks.

use loopspec_engine::text;
use loopspec_spec::Span;
use loopspec_spec::format::lookup;
use loopspec_spec::syntax::{EntryKind, Layout};

use super::slot_detail;
use crate::document::View;
use crate::lsp::{DocumentSymbol, SymbolKind};

pub fn outline(view: &View) -> Vec<DocumentSymbol> {
    let layout = view.analysis.layout();
    let statements: Vec<_> =
        layout.children(None).map(|index| (index, layout.path(view.text(), Some(index)))).collect();
    let slots = statements.chunk_by(|(_, one), (_, next)| one.first() == next.first()).filter_map(|group| {
        let (first, path) = group.first()?;
        let (last, _) = group.last()?;
        let name = path.first().filter(|name| !name.trim().is_empty())?;
        let spans =
            Spans { whole: layout.extent(*first).to(layout.extent(*last)), name: layout.entries[*first].keys[0] };
        let detail = lookup(&[name]).and_then(|key| key.slot).map(slot_detail);
        let mut children = Vec::new();
        for (index, path) in group {
            if layout.entries[*index].kind == EntryKind::Header && path.len() == 1 {
                children.extend(layout.children(Some(*index)).filter_map(|pair| member(view, layout, pair)));
            } else {
                children.extend(member(view, layout, *index));
            }
        }
        Some(symbol(view, name, detail, SymbolKind::MODULE, spans, children))
    });
    slots.collect()
}

/// Where a symbol is written.
struct Spans {
    whole: Span,
    name: Span,
}

/// A pair, or a table within a slot, which is called by its `name` or its command.
fn member(view: &View, layout: &Layout, index: usize) -> Option<DocumentSymbol> {
    let entry = &layout.entries[index];
    let source = view.text();
    let key = layout.path(source, Some(index)).get(1..)?.join(".");
    if key.trim().is_empty() {
        return None;
    }
    let value = |pair: usize| {
        let entry = &layout.entries[pair];
        Some(text::one_line(source[entry.after_equals?..entry.span.end()].trim().trim_matches(['"', '\'']), 60))
    };
    let spans = Spans { whole: layout.extent(index), name: *entry.keys.last()? };
    if entry.kind == EntryKind::Pair {
        return Some(symbol(view, &key, value(index), SymbolKind::PROPERTY, spans, Vec::new()));
    }
    let named = |name: &str| {
        layout
            .children(Some(index))
            .find(|&pair| layout.entries[pair].keys.first().is_some_and(|key| key.of(source) == name))
    };
    let title = named("name").or_else(|| named("run")).and_then(value).filter(|title| !title.is_empty());
    Some(match title {
        Some(title) => symbol(view, &title, Some(key), SymbolKind::FUNCTION, spans, Vec::new()),
        None => symbol(view, &key, None, SymbolKind::FUNCTION, spans, Vec::new()),
    })
}

#[expect(deprecated, reason = "the protocol's struct has a deprecated field, which must be given")]
fn symbol(
    view: &View,
    name: &str,
    detail: Option<String>,
    kind: SymbolKind,
    spans: Spans,
    children: Vec<DocumentSymbol>,
) -> DocumentSymbol {
    DocumentSymbol {
        name: name.to_owned(),
        detail,
        kind,
        tags: None,
        deprecated: None,
        range: view.range(spans.whole),
        selection_range: view.range(spans.name),
        children: Some(children),
    }
}
