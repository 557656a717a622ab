//! Parses text that may be broken: each broken statement is reported, blanked out, and the rest is read again.

use std::borrow::Cow;

use toml::de::DeTable;
use toml_parser::Source;
use toml_parser::lexer::TokenKind as T;

use super::{EntryKind, Layout};
use crate::Span;

pub const MAX_BYTES: usize = 4 * 1024 * 1024;
pub const MAX_DEPTH: usize = 64;
/// Each broken statement costs one more parse, so both their number and the bytes that are parsed again are limited.
const MAX_ERRORS: usize = 40;
const MAX_REREAD_BYTES: usize = 2 * MAX_BYTES;

#[derive(Debug)]
pub(crate) struct SyntaxError {
    pub span: Span,
    pub message: String,
    /// The keys of the blanked statement, which are not to be reported as missing too.
    pub path: Vec<String>,
}

impl SyntaxError {
    fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), path: Vec::new() }
    }
}

/// Gives `read` whatever is valid in `text`, at its own offsets. A text that is refused or beyond repair gives `None`.
pub(crate) fn parse<R>(text: &str, read: impl FnOnce(&DeTable) -> R) -> (Option<R>, Vec<SyntaxError>) {
    if let Some(refusal) = past_a_limit(text).or_else(|| pasted_json(text)).or_else(|| bare_carriage_returns(text)) {
        return (None, vec![refusal]);
    }
    let mut errors = Vec::new();
    let mut repaired = Cow::Borrowed(text);
    while errors.len() < MAX_ERRORS && errors.len() * text.len() <= MAX_REREAD_BYTES {
        let error = match DeTable::parse(&repaired) {
            Ok(root) => return (Some(read(root.get_ref())), errors),
            Err(error) => error,
        };
        let reported = error.span().unwrap_or_default();
        let reported = Span::new(text.floor_char_boundary(reported.start), text.ceil_char_boundary(reported.end));
        let (broken, error) = blame(&repaired, reported, error.message());
        errors.push(error);
        let blanks: String = broken.of(&repaired).bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
        if blanks == broken.of(&repaired) {
            break;
        }
        repaired.to_mut().replace_range(broken.range(), &blanks);
    }
    (None, errors)
}

/// The text to blank out for a parser's error, and the error as the user should see it.
fn blame(text: &str, reported: Span, message: &str) -> (Span, SyntaxError) {
    let layout = Layout::new(text);
    let unclosed = layout.entries.iter().position(|entry| {
        matches!(entry.kind, EntryKind::Array | EntryKind::InlineTable)
            && !entry.closed
            && entry.span.start() <= reported.start()
    });
    let culprit = unclosed.or(layout.preceding(reported.start()));
    let statement = layout.ancestors(culprit).find(|&index| layout.is_statement(index));
    let Some(index) = statement
        .filter(|&index| unclosed.is_some() || layout.entries[index].span.lines(text).touches(reported.start()))
    else {
        let line = Span::new(reported.lines(text).start(), text.ceil_char_boundary(reported.lines(text).end() + 1));
        return (line, SyntaxError::new(reported, message));
    };
    let entry = &layout.entries[index];
    let first_line = Span::at(entry.span.start()).lines(text);
    let head = Span::new(entry.span.start(), first_line.end().min(entry.span.end()));
    let path = layout.path(text, Some(index)).into_iter().map(str::to_owned).collect();
    let mut broken = layout.extent(index).lines(text);
    let (span, message) = if let Some(unclosed) = unclosed {
        let closer = if layout.entries[unclosed].kind == EntryKind::Array { ']' } else { '}' };
        (head, format!("this value has no closing `{closer}`"))
    } else if entry.keys.iter().any(|key| key.of(text).contains('\u{a0}'))
        || reported.of(text).contains('\u{a0}')
        || text[reported.start()..].starts_with('\u{a0}')
    {
        (head, "this line has a non-breaking space: use an ordinary one".to_owned())
    } else if entry.kind == EntryKind::Pair && entry.after_equals.is_none() {
        (head, "expected `key = value`".to_owned())
    } else if entry.after_equals == Some(entry.span.end()) {
        (head, "expected a value after `=`".to_owned())
    } else if entry.span.of(text).contains(['“', '”', '‘', '’']) && message.contains("quoted") {
        (head, "curly quotes do not make a string: use straight ones, as in \"text\"".to_owned())
    } else if reported.start() == text.len() || reported.range().is_empty() {
        // A string that is never closed takes the rest of the file with it.
        if reported.start() == text.len()
            && let Some(next_table) = broken.of(text).find("\n[")
        {
            broken = Span::new(broken.start(), broken.start() + next_table);
        }
        (head, message.to_owned())
    } else {
        (reported, message.to_owned())
    };
    (broken, SyntaxError { span, message, path })
}

fn past_a_limit(text: &str) -> Option<SyntaxError> {
    if text.len() > MAX_BYTES {
        return Some(SyntaxError::new(
            Span::at(0),
            "a spec may be at most 4 MB: move long text to `instructions_file`",
        ));
    }
    let mut brackets = 0usize;
    let mut dots = 0;
    for token in Source::new(text).lex() {
        match token.kind() {
            T::LeftSquareBracket | T::LeftCurlyBracket => brackets += 1,
            T::RightSquareBracket | T::RightCurlyBracket => brackets = brackets.saturating_sub(1),
            T::Dot => dots += 1,
            T::Newline | T::Comma | T::Equals => dots = 0,
            _ => {}
        }
        if brackets + dots > MAX_DEPTH {
            let span = Span::new(token.span().start(), token.span().end());
            return Some(SyntaxError::new(span, format!("a spec may be nested at most {MAX_DEPTH} deep")));
        }
    }
    None
}

fn pasted_json(text: &str) -> Option<SyntaxError> {
    let body = text.trim_start_matches('\u{feff}').trim_start();
    let start = text.len() - body.len();
    if !body.strip_prefix('[').unwrap_or(body).trim_start().starts_with('{') {
        return None;
    }
    let message = "this is JSON, and a spec is TOML: write `[goal]`, then `key = value`";
    Some(SyntaxError::new(Span::new(start, start + 1), message))
}

fn bare_carriage_returns(text: &str) -> Option<SyntaxError> {
    if text.contains('\n') {
        return None;
    }
    let first = text.find('\r')?;
    Some(SyntaxError::new(Span::at(first), "the lines end in a bare carriage return: save the file with LF or CRLF"))
}
