//! Turns a fix's changes into text edits that keep the file's comments, TOML style and line ends.

use crate::Span;
use crate::syntax::{EntryKind, Layout};

#[derive(Clone, Debug)]
pub enum Change {
    Replace(Span, String),
    /// Writes `key = value` into the table whose key, header or brace starts at `table`.
    AddPair {
        table: Span,
        pair: String,
    },
    /// Writes one more element into the array that is written at this span.
    AddElement {
        array: Span,
        element: String,
    },
    /// Removes the pair, the table or the array element that starts here.
    Remove(Span),
    /// Writes whole tables at the end of the file.
    Append(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// The edits for `changes`, in order of position.
pub fn resolve(text: &str, layout: &Layout, changes: &[Change]) -> Vec<Edit> {
    let mut editor = Editor { text, layout, edits: Vec::new() };
    for change in changes {
        editor.change(change);
    }
    editor.edits.sort_by_key(|edit| edit.span);
    // In broken text an unclosed value may reach over its neighbours. No edit is better than a garbled one.
    let are_apart = editor.edits.windows(2).all(|pair| pair[0].span.end() <= pair[1].span.start());
    if are_apart { editor.edits } else { Vec::new() }
}

pub fn apply(text: &str, edits: &[Edit]) -> String {
    let mut result = text.to_owned();
    for edit in edits.iter().rev() {
        result.replace_range(edit.span.range(), &edit.text);
    }
    result
}

/// `new` with the line ends that `text` uses.
pub fn with_line_ends_of(text: &str, new: &str) -> String {
    let is_crlf = text.find('\n').is_some_and(|newline| text[..newline].ends_with('\r'));
    if is_crlf { new.replace('\n', "\r\n") } else { new.to_owned() }
}

struct Editor<'a> {
    text: &'a str,
    layout: &'a Layout,
    edits: Vec<Edit>,
}

impl Editor<'_> {
    fn write(&mut self, span: Span, new: &str) {
        self.edits.push(Edit { span, text: with_line_ends_of(self.text, new) });
    }

    fn change(&mut self, change: &Change) -> Option<()> {
        let entry_at = |span: &Span| self.layout.preceding(span.start());
        match change {
            Change::Replace(span, new) => self.write(*span, new),
            Change::AddPair { table, pair } => self.add_pair(entry_at(table)?, *table, pair),
            Change::AddElement { array, element } => self.add_inside(entry_at(array)?, element),
            Change::Remove(span) => self.remove(entry_at(span)?),
            Change::Append(tables) => {
                let ending = &self.text[self.text.trim_end().len()..];
                let gap = if self.text.trim().is_empty() { 0 } else { 2 - ending.matches('\n').count().min(2) };
                self.write(Span::at(self.text.len()), &("\n".repeat(gap) + tables));
            }
        }
        Some(())
    }

    fn add_pair(&mut self, index: usize, table: Span, pair: &str) {
        let entry = &self.layout.entries[index];
        let is_last_key = entry.keys.last().is_none_or(|key| key.start() <= table.start() || table == entry.span);
        let named = entry.keys.first().map_or("", |first| first.to(table).of(self.text));
        let below = |span: Span| Span::at(span.lines(self.text).end());
        match (entry.kind, is_last_key) {
            (EntryKind::Header, true) => self.write(below(self.layout.extent(index)), &format!("\n{pair}")),
            // Only a deeper header, such as `[[gate.actions]]`, names the table so far.
            (EntryKind::Header, false) => self.write(Span::at(entry.span.start()), &format!("[{named}]\n{pair}\n\n")),
            (EntryKind::Pair, true) => self.add_inside(index + 1, pair),
            (EntryKind::Pair, false) if self.layout.is_statement(index) => {
                self.write(below(entry.span), &format!("\n{named}.{pair}"));
            }
            (EntryKind::Pair, false) => self.write(Span::at(entry.span.end()), &format!(", {named}.{pair}")),
            _ => self.add_inside(index, pair),
        }
    }

    fn add_inside(&mut self, container: usize, item: &str) {
        let entries = &self.layout.entries;
        match self.layout.children(Some(container)).last() {
            Some(last) => self.write(Span::at(entries[last].span.end()), &format!(", {item}")),
            None => self.write(Span::at(entries[container].span.start() + 1), item),
        }
    }

    fn remove(&mut self, index: usize) {
        let entry = &self.layout.entries[index];
        if !self.layout.is_statement(index) {
            let after = self.text[entry.span.end()..].trim_start();
            let end = after
                .strip_prefix(',')
                .map_or(entry.span.end(), |rest| self.text.len() - rest.trim_start_matches([' ', '\t']).len());
            return self.write(Span::new(entry.span.start(), end), "");
        }
        let rest = &self.text[entry.span.end()..];
        let after = rest.trim_start_matches([' ', '\t']);
        let (start, after) = match after.strip_prefix("\r\n").or(after.strip_prefix('\n')) {
            Some(next_line) => (entry.span.lines(self.text).start(), next_line),
            None => (entry.span.start(), after),
        };
        self.write(Span::new(start, self.text.len() - after.len()), "");
        if entry.kind == EntryKind::Header {
            for pair in self.layout.children(Some(index)) {
                self.remove(pair);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_that_overlap_give_no_edit() {
        let text = "a = 1";
        let change = |start| Change::Replace(Span::new(start, 5), String::new());
        assert_eq!(resolve(text, &Layout::new(text), &[change(0), change(4)]).len(), 0);
    }
}
