//! Keeps text from agents and commands as text, wherever it is shown.

use std::sync::LazyLock;

pub use loopspec_stacks::output::shorten;
use regex::Regex;
use sha2::{Digest, Sha256};

static CONTROLS: LazyLock<Regex> = LazyLock::new(|| {
    let sequences = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?";
    let characters = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u{202a}-\u{202e}\u{2066}-\u{2069}]";
    Regex::new(&format!("{sequences}|{characters}")).expect("a valid pattern")
});

/// Without terminal escapes or control characters, line feeds and tabs aside.
pub fn plain(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
    if is_plain { text.to_owned() } else { CONTROLS.replace_all(text, "").into_owned() }
}

/// [`plain`], on one line of at most `limit` bytes.
pub fn one_line(text: &str, limit: usize) -> String {
    let start = &text[..text.floor_char_boundary(limit * 4)];
    shorten(&plain(start).split_whitespace().collect::<Vec<_>>().join(" "), limit)
}

/// One line of Markdown that shows `text` as it is.
pub fn code_span(text: &str) -> String {
    let ticks = backticks(text, 1);
    let text = one_line(text, 400);
    let pad = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

pub fn code_block(text: &str) -> String {
    let fence = backticks(text, 3);
    format!("{fence}text\n{}\n{fence}", plain(text).trim_end())
}

fn backticks(text: &str, least: usize) -> String {
    let longest = plain(text).split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

pub fn seconds(seconds: f64) -> String {
    match seconds.round() as u64 {
        _ if seconds < 0.095 => format!("{:.0} ms", seconds * 1000.0),
        _ if seconds < 10.0 => format!("{seconds:.1} s"),
        whole @ ..120 => format!("{whole} s"),
        whole @ ..7200 => format!("{} min", whole / 60),
        whole => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}

/// A measurement, to five significant digits or as a whole number.
pub fn number(value: f64) -> String {
    let rounded = if value.abs() < 1e5 { format!("{value:.4e}").parse().unwrap_or(value) } else { value.round() };
    if rounded == 0.0 || (1e-5..1e15).contains(&rounded.abs()) { rounded.to_string() } else { format!("{value:.3e}") }
}

/// Rounded up, so that a stored time is never less than one seen before it.
pub(crate) fn to_millisecond(seconds: f64) -> f64 {
    (seconds * 1000.0).ceil() / 1000.0
}

/// As in "1 file" and "2 files".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few of `items`, and how many more there are.
pub fn some_of(items: &[String]) -> String {
    first_of(items, 5)
}

pub fn first_of(items: &[String], most: usize) -> String {
    let shown: Vec<_> = items.iter().take(most).map(|item| one_line(item, 120)).collect();
    let more = items.len() - shown.len();
    shown.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The same for two outputs that differ only in times, addresses and temporary paths.
pub(crate) fn fingerprint(output: &str) -> String {
    digest(loopspec_stacks::output::without_noise(output).as_bytes())
}

/// A name that is safe as a folder and as part of a branch.
pub fn slug(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let slug: String = words.join("-").chars().take(48).collect();
    if slug.is_empty() { "loop".to_owned() } else { slug }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_markup_stay_text() {
        assert_eq!(plain("\x1b[31ma\x1b[0m\t\x1b]0;title\x07é\r\n\u{9b}"), "a\té\n");
        assert_eq!(code_span("a`b\n[x](y)"), "`` a`b [x](y) ``");
        assert_eq!(code_block("`\x07``\n# x"), "````text\n```\n# x\n````");
    }
}
