//! The slots, each with its keys and its checks.

use loopspec_engine::text;
use loopspec_spec::Span;
use loopspec_spec::format::lookup;
use loopspec_spec::syntax::{EntryKind, Layout};

use crate::document::View;
use crate::lsp::{DocumentSymbol, SymbolKind};

pub fn outline(view: &View) -> Vec<DocumentSymbol> {
    let (layout, source) = (view.analysis.layout(), view.text());
    let statements: Vec<_> = layout.children(None).map(|index| (index, layout.path(source, Some(index)))).collect();
    let slots = statements.chunk_by(|a, b| a.1.first() == b.1.first()).filter_map(|group| {
        let (first, path) = &group[0];
        let name = path.first().filter(|name| !name.trim().is_empty())?;
        let extent = layout.extent(*first).to(layout.extent(group[group.len() - 1].0));
        let slot = lookup(&[name]).and_then(|key| key.slot).map(|slot| format!("LSC-{slot}"));
        let children = group.iter().flat_map(|(index, path)| match (layout.entries[*index].kind, path.len()) {
            (EntryKind::Header, 1) => {
                layout.children(Some(*index)).filter_map(|pair| member(view, layout, pair, 1)).collect()
            }
            _ => Vec::from_iter(member(view, layout, *index, 1)),
        });
        Some(symbol(view, name, slot, SymbolKind::MODULE, (extent, layout.entries[*first].keys[0]), children.collect()))
    });
    slots.collect()
}

/// A pair, or a table within a slot, which is called by its `name` or its command.
fn member(view: &View, layout: &Layout, index: usize, depth: usize) -> Option<DocumentSymbol> {
    let (entry, source) = (&layout.entries[index], view.text());
    let key = Some(layout.path(source, Some(index)).get(depth..)?.join(".")).filter(|key| !key.trim().is_empty())?;
    let value = |pair: usize| {
        let entry = &layout.entries[pair];
        Some(text::one_line(source[entry.after_equals?..entry.span.end()].trim().trim_matches(['"', '\'']), 60))
    };
    let spans = (layout.extent(index), *entry.keys.last()?);
    if entry.kind == EntryKind::Pair {
        return Some(symbol(view, &key, value(index), SymbolKind::PROPERTY, spans, Vec::new()));
    }
    let named = |name: &str| {
        layout
            .children(Some(index))
            .find(|&pair| layout.entries[pair].keys.first().is_some_and(|key| key.of(source) == name))
    };
    let title = named("name").or_else(|| named("run")).and_then(value).filter(|title| !title.is_empty());
    Some(symbol(
        view,
        title.as_ref().unwrap_or(&key),
        title.is_some().then(|| key.clone()),
        SymbolKind::FUNCTION,
        spans,
        Vec::new(),
    ))
}

#[expect(deprecated, reason = "the protocol's struct has a deprecated field, which must be given")]
fn symbol(
    view: &View,
    name: &str,
    detail: Option<String>,
    kind: SymbolKind,
    spans: (Span, Span),
    children: Vec<DocumentSymbol>,
) -> DocumentSymbol {
    let (range, selection_range) = (view.range(spans.0), view.range(spans.1));
    DocumentSymbol {
        name: name.to_owned(),
        detail,
        kind,
        tags: None,
        deprecated: None,
        range,
        selection_range,
        children: Some(children),
    }
}
