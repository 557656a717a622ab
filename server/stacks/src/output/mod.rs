//! Reads what test runners and compilers print. Each [`Reader`] is one file in its stack's folder.

mod capture;
mod excerpts;
mod number;
#[cfg(test)]
mod recorded;
mod signs;
mod units;

use std::borrow::Cow;
use std::collections::BTreeSet;

use loopspec_shell::Words;

pub use capture::{Capture, MAX_TRANSCRIPT_BYTES, Transcript};
pub use excerpts::{explanation, tail, without_noise};
pub use number::{Measurement, NumberProblem, has_second_number, last_number};
pub use signs::*;
pub use units::conversion;

use crate::STACKS;
pub use crate::general::junit::read as read_junit;
use crate::general::plain;

/// A file as a tool printed it, and a line in it.
pub type Place = (String, u32);

/// Reads one tool's output. It knows its own lines by their shape, as any check may print them.
pub struct Reader {
    /// A command pattern for the tool.
    pub command: &'static str,
    pub summaries: Summaries,
    /// A regular expression for the lines that `read` needs. In the middle of a very long output only these are kept,
    /// each with the 20 lines after it.
    pub result_lines: &'static str,
    pub test_output: TestOutput,
    /// Finds the place in a line of this language's stack traces, for JUnit reports.
    pub frame: Option<fn(&str) -> Option<Place>>,
    /// It gets the lines that are not blank, and tells the [`Reading`] of each summary and failure.
    pub read: fn(&[&str], &mut Reading),
}

#[derive(PartialEq)]
pub enum Summaries {
    /// The tool prints one, as it ends. If it ran alone, an earlier one is a test's own printing.
    One,
    OnePerPackage,
}

/// Keeps lines, such as those that a test printed, from being taken for another runner's. The function removes them.
pub enum TestOutput {
    /// The tool does not set any lines apart.
    Unmarked,
    /// No reader gets them.
    Skipped(LineFilter),
    /// This reader needs them. Only readers of this kind get them, and each must pass over the others' lines.
    HoldsMessages(LineFilter),
}

pub type LineFilter = for<'a> fn(&[&'a str]) -> Vec<&'a str>;

pub(crate) fn readers() -> impl Iterator<Item = &'static Reader> {
    STACKS.iter().flat_map(|stack| stack.output.readers)
}

/// Only this many failures get a message and a place.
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
    pub(crate) takes_last_summary: bool,
    /// A test runner printed its summary.
    pub reported: bool,
    /// The tools whose output was recognised, as they are called.
    pub tools: BTreeSet<&'static str>,
    /// Each test's name starts with the path of its file.
    pub names_start_with_file: bool,
    /// The tests inside source files ran.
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

    /// `sole_runner` is the one program that the command runs. What looks like another's output is then a test's.
    pub fn of_runner(output: &str, sole_runner: Option<&Words>) -> Self {
        let abridged: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).map(abridge).collect();
        let mut lines: Vec<&str> = abridged.iter().map(|line| &**line).collect();
        for reader in readers() {
            if let TestOutput::Skipped(leave_out) = reader.test_output {
                lines = leave_out(&lines);
            }
        }
        let mut for_others = lines.clone();
        for reader in readers() {
            if let TestOutput::HoldsMessages(leave_out) = reader.test_output {
                for_others = leave_out(&for_others);
            }
        }

        let mut chosen: Vec<_> =
            readers().filter(|reader| sole_runner.is_some_and(|words| words.is(reader.command))).collect();
        let takes_last_summary = !chosen.is_empty() && chosen.iter().all(|reader| reader.summaries == Summaries::One);
        if chosen.is_empty() {
            chosen.extend(readers());
        }
        let mut reading = Self { takes_last_summary, ..Self::default() };
        for reader in chosen {
            let needs_all = matches!(reader.test_output, TestOutput::HoldsMessages(_));
            (reader.read)(if needs_all { &lines } else { &for_others }, &mut reading);
        }
        if reading.failures.is_empty() {
            plain::read(&for_others, &mut reading);
            reading.has_only_loose_failures = true;
        }
        reading
    }

    /// Takes in one summary: how many tests ran, and how many failures there were.
    pub(crate) fn summarise(&mut self, tool: &'static str, ran: usize, failures: usize) {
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
    pub(crate) fn fail<'a>(&mut self, name: &str, describe: impl FnOnce() -> (Vec<&'a str>, Vec<(String, u32)>)) {
        self.failure_count += 1;
        if self.failures.len() < MAX_FAILURES {
            let (lines, places) = describe();
            let message = lines.iter().map(|line| line.trim()).take(6).collect::<Vec<_>>().join("\n");
            self.failures.push(Found {
                name: shorten(&shorten(name, 800).split_whitespace().collect::<Vec<_>>().join(" "), 200),
                message: shorten(&message, MAX_MESSAGE_BYTES),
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

/// At most `limit` bytes.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()))])
}

/// The lines after `heading`, up to the first that ends the section.
pub(crate) fn section<'a, 'l>(lines: &'a [&'l str], heading: usize, ends: impl Fn(&str) -> bool) -> &'a [&'l str] {
    let rest = &lines[heading + 1..lines.len().min(heading + 1 + MAX_SECTION_LINES)];
    &rest[..rest.iter().position(|line| ends(line)).unwrap_or(rest.len())]
}

/// The sum of the numbers that stand before any of `labels`, as in `2 failed, 1 passed`.
pub(crate) fn tally(summary: &str, labels: &[&str]) -> usize {
    let words: Vec<_> = summary.split([' ', ',', ';', '|']).filter(|word| !word.is_empty()).collect();
    words
        .windows(2)
        .filter(|pair| labels.contains(&pair[1]))
        .filter_map(|pair| pair[0].parse::<u32>().ok())
        .map(|n| n as usize)
        .sum()
}

/// `file:line`, or `file:line:column`, at the start of `text`, and the rest.
pub(crate) fn place_at(text: &str) -> Option<((String, u32), &str)> {
    let (file, rest) = text.trim_start().trim_start_matches("file://").split_once(':')?;
    let digits = rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len());
    let line = rest[..digits].parse().ok()?;
    let rest = rest[digits..].trim_start_matches(':').trim_start_matches(|c: char| c.is_ascii_digit());
    Some(((file.to_owned(), line), rest.trim_start_matches([':', ' '])))
}

/// The place in a stack frame such as `at f (src/a.js:3:9)` or `❯ f src/a.js:3:9`.
pub(crate) fn frame(line: &str) -> Option<(String, u32)> {
    let frame = line.trim().strip_prefix("at ").or(line.trim().strip_prefix("❯ "))?;
    let inner = frame.strip_suffix(')').and_then(|frame| frame.split_once('(')).map(|(_, inner)| inner);
    Some(place_at(inner.or(frame.rsplit(' ').next())?)?.0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn noise_is_left_out_and_nothing_else() {
        let run = |noise: [&str; 4], value| {
            without_noise(&format!("{} in {} at {} {}: got {value}", noise[0], noise[1], noise[2], noise[3]))
                .into_owned()
        };
        let first = ["12:00:01", "0.31s", "0x7ffd", "/tmp/a1"];
        let second = ["13:10:02.5", "12 ms", "0xff", "/tmp/b/c"];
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
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn any_jumble_of_known_lines_is_read_without_a_panic(
            lines in prop::collection::vec("(test |---- |error|  --> |FAILED |FAIL| FAIL  |  ● |--- FAIL: |Tests:|___ |E  |panic: |Ran |thread '| ❯ |    at |\\[ERROR\\] |Failures:|  1\\) |Error:|# |Finished in |bun test v|ok 1|not ok 2|1\\.\\.|  1 passing \\(|  1 failing|There was 1 error:|1\\) |    Starting 1 across |        FAIL \\[1s\\] |     Summary \\[1s\\] |\\(fail\\) )[a-zé:0-9 ()._>#'-]{0,14}( FAILED| Time elapsed <<< |:| \\.\\.\\. ok| stdout ----| ___| in 1s)?", 0..12)
        ) {
            let reading = Reading::of(&lines.join("\n"));
            prop_assert!(reading.failures.len() <= reading.failure_count);
        }
    }
}
