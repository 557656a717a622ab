//! Where headers, keys and values stand, read from tokens so that half-typed text has a layout too.

use toml_parser::Source;
use toml_parser::lexer::TokenKind as T;

use super::{MAX_BYTES, MAX_DEPTH};
use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// `[table]` or `[[array]]`.
    Header,
    /// `key = value`, or the start of one.
    Pair,
    /// `{ ... }`.
    InlineTable,
    /// `[ ... ]` as a value.
    Array,
    /// A string, number or word as a value.
    Scalar,
}

#[derive(Debug)]
pub struct Entry {
    pub kind: EntryKind,
    pub span: Span,
    /// The parts of a dotted key. A trailing dot ends in an empty part.
    pub keys: Vec<Span>,
    /// The offset just past a pair's `=`.
    pub after_equals: Option<usize>,
    /// Whether a header, an inline table or an array has its closing bracket.
    pub closed: bool,
    /// The enclosing entry; for a pair on a line of its own, the header above it.
    pub parent: Option<usize>,
}

/// Entries in the order in which they start.
#[derive(Debug, Default)]
pub struct Layout {
    pub entries: Vec<Entry>,
    pub comments: Vec<Span>,
}

impl Layout {
    pub fn new(text: &str) -> Self {
        let mut parser = Parser { tokens: Vec::new(), next: 0, layout: Self::default() };
        if text.len() > MAX_BYTES {
            return parser.layout;
        }
        for token in Source::new(text).lex() {
            let span = Span::new(token.span().start(), token.span().end());
            match token.kind() {
                T::Whitespace => {}
                T::Comment => parser.layout.comments.push(span),
                kind => parser.tokens.push((kind, span)),
            }
        }
        parser.document();
        parser.layout
    }

    /// The key names from the root down to an entry.
    pub fn path<'t>(&self, text: &'t str, index: Option<usize>) -> Vec<&'t str> {
        let Some(entry) = index.map(|index| &self.entries[index]) else { return Vec::new() };
        let mut path = self.path(text, entry.parent);
        path.extend(entry.keys.iter().map(|key| key.of(text).trim_matches(['"', '\''])));
        path
    }

    /// The entries directly inside `parent`; for `None`, the headers and the pairs above the first one.
    pub fn children(&self, parent: Option<usize>) -> impl Iterator<Item = usize> {
        (parent.map_or(0, |index| index + 1)..self.entries.len())
            .take_while(move |&index| self.entries[index].parent >= parent)
            .filter(move |&index| self.entries[index].parent == parent)
    }

    /// The last entry that starts at or before `offset`.
    pub fn preceding(&self, offset: usize) -> Option<usize> {
        self.entries.partition_point(|entry| entry.span.start() <= offset).checked_sub(1)
    }

    /// An entry, then each one around it.
    pub fn ancestors(&self, index: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(index, |&index| self.entries[index].parent)
    }

    /// Whether the entry is a header, or a pair on a line of its own.
    pub fn is_statement(&self, index: usize) -> bool {
        self.entries[index].parent.is_none_or(|parent| self.entries[parent].kind == EntryKind::Header)
    }

    /// An entry's span; for a header, with the pairs below it.
    pub fn extent(&self, index: usize) -> Span {
        self.children(Some(index)).fold(self.entries[index].span, |span, child| span.to(self.entries[child].span))
    }
}

struct Parser {
    tokens: Vec<(T, Span)>,
    next: usize,
    layout: Layout,
}

fn is_word(kind: T) -> bool {
    matches!(kind, T::Atom | T::BasicString | T::LiteralString | T::MlBasicString | T::MlLiteralString)
}

impl Parser {
    fn kind_at(&self, index: usize) -> T {
        self.tokens.get(index).map_or(T::Eof, |token| token.0)
    }

    fn peek(&self) -> T {
        self.kind_at(self.next)
    }

    fn eat(&mut self, kind: T) -> bool {
        let found = self.peek() == kind;
        self.next += usize::from(found);
        found
    }

    fn open(&mut self, kind: EntryKind, parent: Option<usize>) -> usize {
        let span = self.tokens[self.next].1;
        self.layout.entries.push(Entry { kind, span, keys: Vec::new(), after_equals: None, closed: false, parent });
        self.layout.entries.len() - 1
    }

    fn close(&mut self, index: usize) {
        let span = &mut self.layout.entries[index].span;
        *span = span.to(self.tokens[self.next - 1].1);
    }

    fn document(&mut self) {
        let mut header = None;
        while self.peek() != T::Eof {
            if self.eat(T::Newline) {
                continue;
            }
            let statement = match self.peek() {
                T::LeftSquareBracket => *header.insert(self.header()),
                _ => self.pair(header, 0),
            };
            while !matches!(self.peek(), T::Newline | T::Eof) {
                self.next += 1;
            }
            self.close(statement);
        }
    }

    fn header(&mut self) -> usize {
        let index = self.open(EntryKind::Header, None);
        while self.eat(T::LeftSquareBracket) {}
        self.keys(index);
        self.layout.entries[index].closed = self.eat(T::RightSquareBracket);
        index
    }

    fn keys(&mut self, index: usize) {
        while is_word(self.peek()) {
            self.layout.entries[index].keys.push(self.tokens[self.next].1);
            self.next += 1;
            if !self.eat(T::Dot) {
                return;
            }
            if !is_word(self.peek()) {
                self.layout.entries[index].keys.push(Span::at(self.tokens[self.next - 1].1.end()));
            }
        }
    }

    fn pair(&mut self, parent: Option<usize>, depth: usize) -> usize {
        let index = self.open(EntryKind::Pair, parent);
        self.keys(index);
        if self.eat(T::Equals) {
            self.layout.entries[index].after_equals = Some(self.tokens[self.next - 1].1.end());
            self.value(index, depth);
        }
        index
    }

    fn value(&mut self, parent: usize, depth: usize) {
        match self.peek() {
            T::LeftSquareBracket if depth < MAX_DEPTH => self.container(EntryKind::Array, parent, depth + 1),
            T::LeftCurlyBracket if depth < MAX_DEPTH => self.container(EntryKind::InlineTable, parent, depth + 1),
            kind if is_word(kind) => {
                let index = self.open(EntryKind::Scalar, Some(parent));
                self.next += 1;
                while self.eat(T::Dot) || self.eat(T::Atom) {}
                self.close(index);
            }
            _ => {}
        }
    }

    fn container(&mut self, kind: EntryKind, parent: usize, depth: usize) {
        let index = self.open(kind, Some(parent));
        let closer = if kind == EntryKind::Array { T::RightSquareBracket } else { T::RightCurlyBracket };
        self.next += 1;
        loop {
            match self.peek() {
                found if found == closer => {
                    self.layout.entries[index].closed = self.eat(closer);
                    break;
                }
                T::Eof => break,
                T::Newline if !self.continues_below(kind) => break,
                T::Newline => while self.eat(T::Newline) {},
                word if kind == EntryKind::InlineTable && is_word(word) => {
                    let pair = self.pair(Some(index), depth);
                    self.close(pair);
                }
                _ => {
                    let before = self.next;
                    self.value(index, depth);
                    self.next = self.next.max(before + 1);
                }
            }
        }
        self.close(index);
    }

    /// Tells a value that spans lines from one whose bracket is not closed yet, by the shape of the next line.
    fn continues_below(&self, container: EntryKind) -> bool {
        let line = (self.next..).find(|&index| self.kind_at(index) != T::Newline).unwrap_or(self.next);
        let kinds = |from: usize| (from..self.tokens.len()).map(|index| self.kind_at(index));
        if self.kind_at(line) == T::LeftSquareBracket {
            return kinds(line).find(|&kind| kind != T::LeftSquareBracket) != Some(T::Atom);
        }
        if kinds(line).find(|&kind| !is_word(kind) && kind != T::Dot) != Some(T::Equals) {
            return self.kind_at(line) != T::Eof;
        }
        // In an inline table a pair is followed by a comma or the closing brace; in a table it is not.
        let ends_line = kinds(line).position(|kind| kind == T::Newline).map_or(self.tokens.len(), |count| line + count);
        let last = self.kind_at(ends_line - 1);
        let after = kinds(ends_line).find(|&kind| kind != T::Newline);
        container == EntryKind::InlineTable
            && (matches!(last, T::Comma | T::RightCurlyBracket | T::LeftCurlyBracket | T::LeftSquareBracket)
                || matches!(after, Some(T::RightCurlyBracket | T::Comma)))
    }
}
