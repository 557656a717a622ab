use super::{EntryKind, Layout};
use crate::Span;

/// What stands at an offset, or may be typed there.
#[derive(Debug, PartialEq, Eq)]
pub enum Cursor<'t> {
    /// In a header, which is `span`. `path` ends with the name under the cursor, which is `word`.
    Header {
        span: Span,
        path: Vec<&'t str>,
        word: Span,
    },
    /// At a key of the table `table`. `holder` is the header or inline table around it.
    Key {
        table: Vec<&'t str>,
        word: Span,
        holder: Option<usize>,
        has_value: bool,
        starts_line: bool,
    },
    /// At the value of the key `path`, or at an element of it. `word` includes any quotes.
    Value {
        path: Vec<&'t str>,
        word: Span,
        in_array: bool,
    },
    Nothing,
}

impl Layout {
    pub fn cursor<'t>(&self, text: &'t str, offset: usize) -> Cursor<'t> {
        if self.comments.iter().any(|comment| comment.start() < offset && offset <= comment.end()) {
            return Cursor::Nothing;
        }
        let here = Span::at(offset);
        for index in self.ancestors(self.preceding(offset)) {
            let entry = &self.entries[index];
            let gap = text.get(entry.span.end()..offset).unwrap_or_default();
            let trails = gap.bytes().all(|byte| matches!(byte, b' ' | b'\t'));
            let inside = offset > entry.span.start() && (offset < entry.span.end() || (trails && !entry.closed));
            let key = entry.keys.iter().position(|key| key.touches(offset));
            let path = |keys: usize| {
                let mut path = self.path(text, Some(index));
                path.truncate(path.len() - entry.keys.len() + keys);
                path
            };
            match (entry.kind, key) {
                (EntryKind::Header, _) if entry.span.touches(offset) => {
                    let word = key.map_or(here, |key| entry.keys[key]);
                    return Cursor::Header { span: entry.span, path: path(key.map_or(0, |key| key + 1)), word };
                }
                (EntryKind::Header, _) => return self.new_line(text, Some(index), here),
                (EntryKind::Pair, Some(key)) => {
                    let word = entry.keys[key];
                    let holder = entry.parent;
                    let has_value = entry.after_equals.is_some();
                    let starts_line = key == 0 && self.is_statement(index);
                    return Cursor::Key { table: path(key), word, holder, has_value, starts_line };
                }
                (EntryKind::Pair, None) if trails => {
                    let awaits_value = entry.after_equals.is_some_and(|end| end == entry.span.end() && end <= offset);
                    let value = Cursor::Value { path: path(entry.keys.len()), word: here, in_array: false };
                    return if awaits_value { value } else { Cursor::Nothing };
                }
                (EntryKind::Scalar, _) if entry.span.touches(offset) => {
                    let in_array = entry.parent.is_some_and(|parent| self.entries[parent].kind == EntryKind::Array);
                    return Cursor::Value { path: path(0), word: entry.span, in_array };
                }
                (EntryKind::Array, _) if inside => return Cursor::Value { path: path(0), word: here, in_array: true },
                (EntryKind::InlineTable, _) if inside => {
                    let holder = Some(index);
                    return Cursor::Key { table: path(0), word: here, holder, has_value: false, starts_line: false };
                }
                _ => {}
            }
        }
        self.new_line(text, None, here)
    }

    fn new_line<'t>(&self, text: &'t str, holder: Option<usize>, word: Span) -> Cursor<'t> {
        if !word.lines(text).of(text).trim().is_empty() {
            return Cursor::Nothing;
        }
        Cursor::Key { table: self.path(text, holder), word, holder, has_value: false, starts_line: true }
    }
}
