//! Links and go-to-definition: the files that a spec names, and the scripts that its commands run.

use loopspec_spec::format::{Kind, lookup};
use loopspec_spec::syntax::{Cursor, EntryKind};
use loopspec_spec::{Span, join};
use loopspec_stacks::calls::Expander;

use crate::document::View;
use crate::lsp::{DocumentLink, Location, Position, Range, Url};

/// The file that the string at `span` leads to, if it is the value of the key at `path`.
fn target(view: &View, path: &[&str], span: Span) -> Option<Url> {
    let project = &view.home.as_ref()?.project;
    let dir = view.analysis.spec.dir();
    let written = span.of(view.text()).trim_matches(['"', '\'']);
    let file = match lookup(path)?.kind.element() {
        Kind::Path | Kind::Glob => join(&dir, written.trim_start_matches('/')),
        Kind::Command => {
            Expander::new(&**project).expand(written, &dir).into_iter().find_map(|call| call.via.or(call.script))
        }
        _ => None,
    };
    let file = project.root.join(file?);
    if !file.is_file() {
        return None;
    }
    Url::from_file_path(file).ok()
}

pub fn links(view: &View) -> Vec<DocumentLink> {
    let layout = view.analysis.layout();
    let link = |index: usize| {
        let span = layout.entries[index].span;
        let path = layout.path(view.text(), Some(index));
        // An underlined command would look like a file's name.
        let is_command = matches!(lookup(&path)?.kind.element(), Kind::Command);
        let is_empty = span.range().len() <= 2;
        if is_command || is_empty {
            return None;
        }
        let target = target(view, &path, span)?;
        let inside_quotes = Span::new(span.start() + 1, span.end() - 1);
        Some(DocumentLink { range: view.range(inside_quotes), target: Some(target), tooltip: None, data: None })
    };
    let is_string = |index: &usize| {
        layout.entries[*index].kind == EntryKind::Scalar
            && layout.entries[*index].span.of(view.text()).ends_with(['"', '\''])
    };
    (0..layout.entries.len()).filter(is_string).filter_map(link).collect()
}

pub fn definition(view: &View, position: Position) -> Option<Location> {
    let Cursor::Value { path, word, .. } = view.analysis.layout().cursor(view.text(), view.offset(position)) else {
        return None;
    };
    Some(Location::new(target(view, &path, word)?, Range::default()))
}
