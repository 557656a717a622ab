//! The parts of an output that are worth showing or comparing.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::shorten;

static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let noise = r"0x[0-9a-fA-F]+|/tmp/[^\s:]*|\d{4}-\d\d-\d\d|\d+:\d\d:\d\d([.,]\d+)?|\d+m\d|\d+(\.\d+)? ?(ns|us|ms|s|sec|secs|seconds)\b|\d+(\.\d+)?µs|\d{10,}|\(\d+\)|duration_ms:? [0-9.]+|pid[ =:]*\d+";
    Regex::new(&noise.replace(r"\d", "[0-9]").replace(r"\b", r"(?-u:\b)")).expect("a valid pattern")
});

/// The same for two outputs that differ only in times, addresses and temporary paths.
pub fn without_noise(output: &str) -> Cow<'_, str> {
    let has_noise = output.contains(|c: char| c.is_ascii_digit() || c == '/');
    if has_noise { NOISE.replace_all(output, "") } else { output.into() }
}

static PASSING_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let starts = r"PASSED |XFAIL |XPASS |PASS |=== (RUN|CONT|PAUSE) |--- PASS: |ok [0-9]+ - |\(pass\) |✓ |✔ ";
    Regex::new(&format!(r"^ *({starts})|^test .* \.\.\. ok$")).expect("a valid pattern")
});
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(error|fail(ed|ure)?|fatal|not met|not reached|threshold|minimum)\b").expect("a valid pattern")
});

/// What shows why a check failed: the end of its output without the passing tests, after any earlier complaints.
pub fn explanation(output: &str) -> String {
    const MAX_COMPLAINTS: usize = 8;
    let lines: Vec<_> = output.lines().filter(|line| !PASSING_LINE.is_match(line)).collect();
    let end = tail(&lines[lines.len().saturating_sub(100)..].join("\n"));
    let earlier = &lines[..lines.len().saturating_sub(end.lines().count())];
    let mut complaints: Vec<_> =
        earlier.iter().rev().filter(|line| COMPLAINT.is_match(line)).take(MAX_COMPLAINTS).collect();
    if complaints.is_empty() {
        return end;
    }
    complaints.reverse();
    let complaints: Vec<_> = complaints.into_iter().map(|line| shorten(line, 240)).collect();
    format!("{}\n[…]\n{end}", complaints.join("\n"))
}

/// The end of an output, where a command says why it failed.
pub fn tail(output: &str) -> String {
    let output = output.trim_end();
    let last = &output[output.ceil_char_boundary(output.len().saturating_sub(2000))..];
    let start = last.rmatch_indices('\n').nth(29).map_or(0, |(newline, _)| newline + 1);
    last[start..].to_owned()
}
