//! Whole specs, the slots still missing, the keys not yet set, and values.

use loopspec_spec::format::{Key, Kind, keys_of, lookup};
use loopspec_spec::syntax::{Cursor, EntryKind, quote};
use loopspec_spec::template::{self, TEMPLATES};
use loopspec_spec::{Files, Span, Spec, edit, join, manual};
use loopspec_stacks::detection;

use super::{markdown, slot_detail};
use crate::document::View;
use crate::lsp::*;

const DURATIONS: &[&str] = &["30s", "5m", "10m", "30m", "1h", "2h", "8h"];

/// A table can have only one key of each group.
const ALTERNATIVES: &[&[&str]] = &[&["preset", "command"], &["file", "run", "planner"], &["run", "rubric"]];

struct Offer {
    label: String,
    /// What the typed text is matched against.
    filter: String,
    text: Text,
    kind: CompletionItemKind,
    detail: Option<String>,
    doc: Option<String>,
}

enum Text {
    Snippet(String),
    Literal(String),
}

pub fn completion(view: &View, position: Position, takes_snippets: bool) -> Vec<CompletionItem> {
    let text = view.text();
    let layout = view.analysis.layout();
    let offset = view.offset(position);
    let (span, offers) = match layout.cursor(text, offset) {
        Cursor::Header { span, .. } => {
            let outer = span.of(text).trim_start_matches('[').rsplit_once('.').map(|(outer, _)| outer.trim());
            let header = layout.ancestors(layout.preceding(offset)).last();
            let has_body = header.is_some_and(|header| layout.children(Some(header)).next().is_some());
            let mut offers = tables(&view.analysis.spec, true, !has_body);
            offers.extend(outer.into_iter().flat_map(|outer| inner_tables(outer, !has_body)));
            (span, offers)
        }
        Cursor::Key { table, word, holder, has_value, starts_line } => {
            let is_empty = layout.entries.iter().all(|entry| entry.span == word);
            let mut offers: Vec<_> = if is_empty { whole_specs() } else { Vec::new() };
            offers.extend(keys(view, &table, holder, word, has_value, starts_line));
            if starts_line && !has_value {
                offers.extend(tables(&view.analysis.spec, false, true));
            }
            (word, offers)
        }
        Cursor::Value { path, word, in_array } => {
            let mut offers = values(view, &path, Span::new(word.start(), offset), in_array);
            if in_array {
                let present = other_elements(view, offset, word);
                offers.retain(|offer| !present.contains(&&*offer.label));
            }
            (word, offers)
        }
        Cursor::Nothing => return Vec::new(),
    };
    let range = view.range(span);
    if range.start.line != range.end.line {
        return Vec::new();
    }
    let item = |(index, offer): (usize, Offer)| {
        let (new_text, format) = match offer.text {
            Text::Snippet(snippet) if takes_snippets => (snippet, InsertTextFormat::SNIPPET),
            Text::Snippet(snippet) => (template::plain(&snippet), InsertTextFormat::PLAIN_TEXT),
            Text::Literal(literal) => (literal, InsertTextFormat::PLAIN_TEXT),
        };
        CompletionItem {
            label: offer.label,
            kind: Some(offer.kind),
            detail: offer.detail,
            documentation: offer.doc.map(|doc| Documentation::MarkupContent(markdown(doc))),
            sort_text: Some(format!("{index:04}")),
            filter_text: Some(offer.filter),
            insert_text_format: Some(format),
            text_edit: Some(TextEdit::new(range, edit::with_line_ends_of(text, &new_text)).into()),
            ..CompletionItem::default()
        }
    };
    offers.into_iter().enumerate().map(item).collect()
}

/// The elements of the array around `offset`, without their quotes, except the one at `word`.
fn other_elements(view: &View, offset: usize, word: Span) -> Vec<&str> {
    let layout = view.analysis.layout();
    let is_array = |index: &usize| layout.entries[*index].kind == EntryKind::Array;
    let Some(array) = layout.ancestors(layout.preceding(offset)).find(is_array) else { return Vec::new() };
    let spans = layout.children(Some(array)).map(|index| layout.entries[index].span);
    spans.filter(|span| *span != word).map(|span| span.of(view.text()).trim_matches(['"', '\''])).collect()
}

fn whole_specs() -> Vec<Offer> {
    let families = lookup(&["family"]).map_or(&[][..], |key| key.kind.choices());
    let offers = TEMPLATES.iter().map(|template| Offer {
        label: format!("{} loop", template.family),
        filter: format!("{} loop", template.family),
        text: Text::Snippet(template.snippet()),
        kind: CompletionItemKind::SNIPPET,
        detail: Some("a whole spec".to_owned()),
        doc: families.iter().find(|family| family.name == template.family).map(|family| family.doc.to_owned()),
    });
    offers.collect()
}

/// The missing top-level tables, in order, then the tables of which there may be many.
fn tables(spec: &Spec, is_in_header: bool, with_body: bool) -> Vec<Offer> {
    let missing = Spec::KEYS
        .iter()
        .filter(|key| !key.kind.keys().is_empty() && !spec.has(key.name))
        .map(|key| (vec![key.name], key));
    let repeatable = Spec::KEYS.iter().flat_map(|slot| {
        let lists = slot.kind.keys().iter().filter(|key| matches!(key.kind, Kind::List(Kind::Table(_))));
        lists.map(|key| (vec![slot.name, key.name], key))
    });
    missing.chain(repeatable).map(|(path, key)| table(&path, key, is_in_header, with_body)).collect()
}

/// The single tables inside the one that a header names so far, such as `[agent.price]`.
fn inner_tables(outer: &str, with_body: bool) -> Vec<Offer> {
    let outer: Vec<_> = outer.split('.').collect();
    let inner = keys_of(&outer).iter().filter(|key| matches!(key.kind, Kind::Table(_)));
    inner.map(|key| table(&[&outer[..], &[key.name]].concat(), key, true, with_body)).collect()
}

fn table(path: &[&str], key: &'static Key, is_in_header: bool, with_body: bool) -> Offer {
    let header = template::header(path, key);
    Offer {
        filter: if is_in_header { header.clone() } else { path.join(".") },
        text: Text::Snippet(if with_body { template::table(path, key) } else { header.clone() }),
        label: header,
        kind: CompletionItemKind::MODULE,
        detail: key.slot.map(slot_detail),
        doc: Some(manual::key_page(path, key)),
    }
}

fn keys(
    view: &View,
    table: &[&str],
    holder: Option<usize>,
    word: Span,
    has_value: bool,
    starts_line: bool,
) -> Vec<Offer> {
    let layout = view.analysis.layout();
    let others = layout.children(holder).filter(|&index| !layout.entries[index].keys.contains(&word));
    let set: Vec<_> = others
        .map(|index| layout.path(view.text(), Some(index)))
        .filter(|path| path.len() == table.len() + 1)
        .collect();
    let is_set = |name: &str| set.iter().any(|path| path.starts_with(table) && path[table.len()] == name);
    let has_rival =
        |name| ALTERNATIVES.iter().any(|group| group.contains(&name) && group.iter().any(|other| is_set(other)));
    let is_unset = |key: &&Key| !is_set(key.name) && !has_rival(key.name);
    let has_own_header =
        |key: &Key| !key.kind.keys().is_empty() && (table.is_empty() || matches!(key.kind, Kind::List(_)));
    let offered =
        keys_of(table).iter().filter(is_unset).filter(|key| has_value || !starts_line || !has_own_header(key));
    let offers = offered.map(|key| Offer {
        label: key.name.to_owned(),
        filter: key.name.to_owned(),
        text: if has_value { Text::Literal(key.name.to_owned()) } else { Text::Snippet(template::pair(key)) },
        kind: CompletionItemKind::PROPERTY,
        detail: key.required.then(|| "required".to_owned()),
        doc: Some(manual::key_page(&[table, &[key.name]].concat(), key)),
    });
    offers.collect()
}

/// `span` is the value so far, with its opening quote.
fn values(view: &View, path: &[&str], span: Span, in_array: bool) -> Vec<Offer> {
    let typed = span.of(view.text());
    let Some(key) = lookup(path) else { return Vec::new() };
    let project = view.home.as_ref().map(|home| &*home.project);
    let dir = if path == ["workspace", "dir"] { String::new() } else { view.analysis.spec.dir() };
    let plain = |words: Vec<String>| words.into_iter().map(|word| (word, None)).collect();
    let words: Vec<(String, Option<String>)> = match key.kind.element() {
        Kind::Choice(choices) => {
            choices.iter().map(|choice| (choice.name.to_owned(), Some(manual::choice_page(choice)))).collect()
        }
        Kind::Boolean => plain(vec!["true".into(), "false".into()]),
        Kind::Duration => plain(DURATIONS.iter().map(|duration| duration.to_string()).collect()),
        Kind::Command if path.ends_with(&["checks", "run"]) => {
            plain(project.map(|files| detection::possible_checks(files, &dir)).unwrap_or_default())
        }
        Kind::Text if key.name == "model" => plain(models(view, span).iter().map(|model| model.to_string()).collect()),
        Kind::Path | Kind::Glob => {
            let typed = typed.trim_start_matches(['"', '\'']);
            let folder = &typed[..typed.rfind('/').map_or(0, |slash| slash + 1)];
            let names =
                project.zip(join(&dir, folder)).map(|(project, dir)| project.names_in(&dir)).unwrap_or_default();
            plain(names.iter().map(|name| format!("{folder}{name}")).collect())
        }
        _ => Vec::new(),
    };
    let offers = words.into_iter().map(|(word, doc)| {
        let value = if matches!(key.kind, Kind::Boolean) { word.clone() } else { quote(&word) };
        let needs_brackets = matches!(key.kind, Kind::List(_)) && !in_array;
        let opening = typed.get(..1).filter(|first| ["\"", "'"].contains(first)).unwrap_or_default();
        Offer {
            filter: format!("{opening}{word}"),
            text: Text::Literal(if needs_brackets { format!("[{value}]") } else { value }),
            label: word,
            kind: CompletionItemKind::VALUE,
            detail: None,
            doc,
        }
    });
    offers.collect()
}

/// The models to offer for the `model` key at `span`. Its line may be half typed, so the agent is read from the other
/// lines of the same table.
fn models(view: &View, span: Span) -> &'static [&'static str] {
    let layout = view.analysis.layout();
    let text = view.text();
    let pair =
        layout.ancestors(layout.preceding(span.start())).find(|&index| layout.entries[index].kind == EntryKind::Pair);
    let table = |index| {
        let mut path = layout.path(text, Some(index));
        path.pop()?;
        Some(path)
    };
    let siblings = pair.into_iter().flat_map(|pair| {
        layout.children(layout.entries[pair].parent).filter(move |&other| other != pair && table(other) == table(pair))
    });
    let lines = siblings.filter_map(|index| {
        let entry = &layout.entries[index];
        Some(format!("agent.{}\n", &text[entry.keys.last()?.start()..entry.span.end()]))
    });
    loopspec_spec::Analysis::new(lines.collect(), &loopspec_spec::NoFiles).spec.agent.dialect().facts().models
}
