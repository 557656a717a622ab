//! Reads what test runners and compilers print. Each dialect is one file, and knows its own lines by their shape.

mod bun;
mod capture;
mod cargo;
mod go;
mod gradle;
mod jest;
mod junit;
mod maven;
mod minitest;
mod node;
mod number;
mod plain;
mod pytest;
mod rspec;
mod units;
mod unittest;
mod vitest;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

pub use capture::{Capture, MAX_TRANSCRIPT_BYTES, Transcript};
pub use junit::read as read_junit;
pub use number::{Measurement, last_number};
pub use units::conversion;

use crate::text;

type Reader = fn(&[&str], &mut Reading);

/// Each with the command that prints it.
const DIALECTS: &[(&str, Reader)] = &[
    ("cargo", cargo::read),
    ("pytest", pytest::read),
    ("unittest", unittest::read),
    ("jest", jest::read),
    ("vitest", vitest::read),
    ("go", go::read),
    ("node", node::read),
    ("bun", bun::read),
    ("mvn", maven::read),
    ("gradle", gradle::read),
    ("rspec", rspec::read),
    ("rake", minitest::read),
];
/// These print a summary for each package or module. The others print one, as they end.
const WITH_MANY_SUMMARIES: &[&str] = &["cargo", "go", "mvn", "gradle", "rake"];
/// Of those that are found, this many failures get a message and a place.
pub const MAX_FAILURES: usize = 50;
const MAX_LINE_BYTES: usize = 2000;
const LINE_END_BYTES: usize = 400;
const MAX_MESSAGE_BYTES: usize = 600;
/// How far below a failure's heading its message and trace are looked for.
const MAX_SECTION_LINES: usize = 400;

/// What one check's output says.
#[derive(Debug, Default)]
pub struct Reading {
    pub failures: Vec<Found>,
    /// Includes those past [`MAX_FAILURES`].
    pub failure_count: usize,
    /// How many failures the runners' own summaries count, whatever the exit status was.
    pub failures_in_summary: usize,
    /// No runner named a failure, so the failures are only lines that point at a file.
    pub has_only_loose_failures: bool,
    /// One runner printed all of the output, and prints one summary. An earlier one is a test's own printing.
    takes_last_summary: bool,
    /// A test runner printed its summary.
    pub reported: bool,
    /// The tools whose output was recognised, as they are called.
    pub tools: BTreeSet<&'static str>,
    /// Cargo ran the tests inside a crate's source.
    pub has_unit_tests: bool,
    /// How many tests ran: those that passed or failed, and not those that were skipped.
    pub ran: usize,
    /// The tests that ran, as far as they are named.
    pub names: Vec<String>,
    /// Files that the runner took tests from.
    pub test_files: BTreeSet<String>,
    /// Test files that could not be loaded, and so ran no test.
    pub unloaded: Vec<String>,
    /// The command picks only some of the tests.
    pub is_filtered: bool,
    /// The runner found no test to run.
    pub found_none: bool,
}

#[derive(Debug)]
pub struct Found {
    pub name: String,
    pub message: String,
    /// Where it points, the most telling place first. Paths are as printed.
    pub places: Vec<(String, u32)>,
}

impl Reading {
    /// For output that any tools may have printed.
    pub fn of(output: &str) -> Self {
        Self::of_runner(output, None)
    }

    /// `sole_runner` names the one program that the command runs. What looks like another's output is then a test's.
    pub fn of_runner(output: &str, sole_runner: Option<&str>) -> Self {
        let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).map(abridge).collect();
        let lines: Vec<&str> = lines.iter().map(|line| &**line).collect();
        let sole_runner = sole_runner.filter(|runner| DIALECTS.iter().any(|(name, _)| name == runner));
        let takes_last_summary = sole_runner.is_some_and(|runner| !WITH_MANY_SUMMARIES.contains(&runner));
        let mut reading = Self { takes_last_summary, ..Self::default() };
        let lines = pytest::without_captured_output(&lines);
        let for_others = cargo::without_captured_output(&lines);
        for (name, read) in DIALECTS.iter().filter(|(name, _)| sole_runner.is_none_or(|runner| runner == *name)) {
            // Cargo's messages are among what a test printed.
            read(if *name == "cargo" { &lines } else { &for_others }, &mut reading);
        }
        if reading.failures.is_empty() {
            plain::read(&for_others, &mut reading);
            reading.has_only_loose_failures = true;
        }
        reading
    }

    /// Takes in one summary: how many tests ran, and how many failures there were.
    fn summarise(&mut self, tool: &'static str, ran: usize, failures: usize) {
        if self.takes_last_summary {
            self.ran = 0;
            self.failures_in_summary = 0;
        }
        self.reported = true;
        self.tools.insert(tool);
        self.ran += ran;
        self.failures_in_summary += failures;
    }

    /// `describe` gives the message's lines and the places, and is asked only while there is room.
    fn fail<'a>(&mut self, name: &str, describe: impl FnOnce() -> (Vec<&'a str>, Vec<(String, u32)>)) {
        self.failure_count += 1;
        if self.failures.len() < MAX_FAILURES {
            let (lines, places) = describe();
            let message = lines.iter().map(|line| line.trim()).take(6).collect::<Vec<_>>().join("\n");
            self.failures.push(Found {
                name: text::one_line(name, 200),
                message: text::shorten(&message, MAX_MESSAGE_BYTES),
                places,
            });
        }
    }
}

/// A long line's start and end. A runner may print a result right after a test's own unfinished line.
fn abridge(line: &str) -> Cow<'_, str> {
    if line.len() <= MAX_LINE_BYTES + LINE_END_BYTES {
        return line.into();
    }
    let end = line.ceil_char_boundary(line.len() - LINE_END_BYTES);
    format!("{}…{}", &line[..line.floor_char_boundary(MAX_LINE_BYTES)], &line[end..]).into()
}

/// Whether a failing test's name is only that of a source file, as it is for a file that did not load.
fn is_file_name(name: &str) -> bool {
    let extensions = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
    name.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

/// The lines after `heading`, up to the first that ends the section.
fn section<'a, 'l>(lines: &'a [&'l str], heading: usize, ends: impl Fn(&str) -> bool) -> &'a [&'l str] {
    let rest = &lines[heading + 1..lines.len().min(heading + 1 + MAX_SECTION_LINES)];
    &rest[..rest.iter().position(|line| ends(line)).unwrap_or(rest.len())]
}

/// The sum of the numbers that stand before any of `labels`, as in `2 failed, 1 passed`.
fn tally(summary: &str, labels: &[&str]) -> usize {
    let words: Vec<_> = summary.split([' ', ',', ';', '|']).filter(|word| !word.is_empty()).collect();
    words
        .windows(2)
        .filter(|pair| labels.contains(&pair[1]))
        .filter_map(|pair| pair[0].parse::<u32>().ok())
        .map(|n| n as usize)
        .sum()
}

/// `file:line`, or `file:line:column`, at the start of `text`, and the rest.
fn place_at(text: &str) -> Option<((String, u32), &str)> {
    let (file, rest) = text.trim_start().trim_start_matches("file://").split_once(':')?;
    let digits = rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len());
    let line = rest[..digits].parse().ok()?;
    let rest = rest[digits..].trim_start_matches(':').trim_start_matches(|c: char| c.is_ascii_digit());
    Some(((file.to_owned(), line), rest.trim_start_matches([':', ' '])))
}

/// The place in a stack frame such as `at f (src/a.js:3:9)` or `❯ f src/a.js:3:9`.
fn frame(line: &str) -> Option<(String, u32)> {
    let frame = line.trim().strip_prefix("at ").or(line.trim().strip_prefix("❯ "))?;
    let inner = frame.strip_suffix(')').and_then(|frame| frame.split_once('(')).map(|(_, inner)| inner);
    Some(place_at(inner.or(frame.rsplit(' ').next())?)?.0)
}

static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let noise = r"0x[0-9a-fA-F]+|/tmp/[^\s:]*|\d{4}-\d\d-\d\d|\d+:\d\d:\d\d([.,]\d+)?|\d+m\d|\d+(\.\d+)? ?(ns|us|ms|s|sec|secs|seconds)\b|\d+(\.\d+)?µs|\d{10,}|\(\d+\)|duration_ms:? [0-9.]+|pid[ =:]*\d+";
    Regex::new(&noise.replace(r"\d", "[0-9]").replace(r"\b", r"(?-u:\b)")).expect("a valid pattern")
});

/// The same for two outputs that differ only in times, addresses and temporary paths.
pub fn fingerprint(output: &str) -> String {
    let has_noise = output.contains(|c: char| c.is_ascii_digit() || c == '/');
    text::digest(if has_noise { NOISE.replace_all(output, "") } else { output.into() }.as_bytes())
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
    let complaints: Vec<_> = complaints.into_iter().map(|line| text::shorten(line, 240)).collect();
    format!("{}\n[…]\n{end}", complaints.join("\n"))
}

/// The end of an output, where a command says why it failed.
pub fn tail(output: &str) -> String {
    let output = output.trim_end();
    let last = &output[output.ceil_char_boundary(output.len().saturating_sub(2000))..];
    let start = last.rmatch_indices('\n').nth(29).map_or(0, |(newline, _)| newline + 1);
    last[start..].to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_fingerprint_ignores_noise_and_nothing_else() {
        let run = |noise: [&str; 4], value| {
            fingerprint(&format!("{} in {} at {} {}: got {value}", noise[0], noise[1], noise[2], noise[3]))
        };
        let (first, second) = (["12:00:01", "0.31s", "0x7ffd", "/tmp/a1"], ["13:10:02.5", "12 ms", "0xff", "/tmp/b/c"]);
        assert_eq!(run(first, 3), run(second, 3));
        assert_ne!(run(first, 3), run(first, 4));
    }

    #[test]
    fn another_runners_summary_is_not_taken_for_a_known_one() {
        for summary in
            ["Ran 3 tests.\nOK", "Ran 1 test across 1 file.", "3 examples, 0 failures", "Tests run: 3, Failures: 0"]
        {
            assert!(!Reading::of(summary).reported, "{summary}");
        }
    }

    proptest! {
        #![proptest_config(crate::decide::tests::seeded())]

        #[test]
        fn any_jumble_of_known_lines_is_read_without_a_panic(
            lines in prop::collection::vec("(test |---- |error|  --> |FAILED |FAIL| FAIL  |  ● |--- FAIL: |Tests:|___ |E  |panic: |Ran |thread '| ❯ |    at |\\[ERROR\\] |Failures:|  1\\) |Error:|# |Finished in |bun test v|\\(fail\\) )[a-zé:0-9 ()._>#'-]{0,14}( FAILED| Time elapsed <<< |:| \\.\\.\\. ok| stdout ----| ___| in 1s)?", 0..12)
        ) {
            let reading = Reading::of(&lines.join("\n"));
            prop_assert!(reading.failures.len() <= reading.failure_count);
        }
    }
}
