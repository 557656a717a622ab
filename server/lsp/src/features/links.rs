//! Links and go-to-definition: the files that a spec names, and the scripts that its commands run.

use loopspec_spec::format::{Kind, lookup};
use loopspec_spec::syntax::{Cursor, EntryKind};
use loopspec_spec::{Span, join};
use loopspec_stacks::calls::Expander;

use crate::document::View;
use crate::lsp::{DocumentLink, Location, Position, Range, Url};

/// The file that the string at `span` leads to, if it is the value of the key at `path`.
fn target(view: &View, path: &[&str], span: Span) -> Option<Url> {
    let (project, dir) = (&view.home.as_ref()?.project, view.analysis.spec.dir());
    let written = span.of(view.text()).trim_matches(['"', '\'']);
    let file = match lookup(path)?.kind.element() {
        Kind::Path | Kind::Glob => join(&dir, written.trim_start_matches('/')),
        Kind::Command => {
            Expander::new(&**project).expand(written, &dir).into_iter().find_map(|call| call.via.or(call.script))
        }
        _ => None,
    };
    Url::from_file_path(Some(project.root.join(file?)).filter(|file| file.is_file())?).ok()
}

pub fn links(view: &View) -> Vec<DocumentLink> {
    let layout = view.analysis.layout();
    let link = |index: usize| {
        let (entry, path) = (&layout.entries[index], layout.path(view.text(), Some(index)));
        // An underlined command would look like a file's name.
        lookup(&path).filter(|key| !matches!(key.kind.element(), Kind::Command))?;
        let (target, span) = (target(view, &path, entry.span)?, entry.span);
        let inside = Span::new(span.start() + 1, span.end() - 1);
        (span.range().len() > 2).then(|| DocumentLink {
            range: view.range(inside),
            target: Some(target),
            tooltip: None,
            data: None,
        })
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
