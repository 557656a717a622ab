use std::ops::Range;

use toml_writer::{ToTomlValue, TomlStringBuilder};

use crate::Span;

/// `text` as a TOML string.
pub fn quote(text: &str) -> String {
    TomlStringBuilder::new(text).as_default().to_toml_value()
}

/// Where the bytes `decoded` of the string written at `literal` stand in `text`.
pub(crate) fn source_span(text: &str, literal: Span, decoded: Range<usize>) -> Span {
    let raw = literal.of(text);
    let multiline = raw.starts_with("\"\"\"") || raw.starts_with("'''");
    let quotes = if multiline { 3 } else { 1 };
    let body_end = literal.end() - quotes;
    let mut rest = &text[literal.start() + quotes..body_end];
    if multiline {
        rest = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n')).unwrap_or(rest);
    }
    let mut offset = 0;
    let mut start = body_end - rest.len();
    while offset < decoded.end && !rest.is_empty() {
        if offset <= decoded.start {
            start = body_end - rest.len();
        }
        let (written, meant) = next_lengths(rest, raw.starts_with('"'));
        rest = &rest[written..];
        offset += meant;
    }
    Span::new(start, body_end - rest.len())
}

/// How many bytes the next character takes as written, and as decoded.
fn next_lengths(rest: &str, has_escapes: bool) -> (usize, usize) {
    let code_point = |digits: usize| {
        let code = u32::from_str_radix(&rest[2..2 + digits], 16).ok();
        (2 + digits, code.and_then(char::from_u32).map_or(1, char::len_utf8))
    };
    match rest.as_bytes() {
        [b'\r', b'\n', ..] => (2, 1),
        [b'\\', escape, ..] if has_escapes => match escape {
            b'x' => code_point(2),
            b'u' => code_point(4),
            b'U' => code_point(8),
            blank if blank.is_ascii_whitespace() => (rest.len() - rest[1..].trim_ascii_start().len(), 0),
            _ => (2, 1),
        },
        _ => {
            let length = rest.ceil_char_boundary(1);
            (length, length)
        }
    }
}
