//! The Test Anything Protocol, as Bats, tape and Perl's Test::More print it.
//!
//! A result is often one assertion, named after the values in it, so tests are counted and not listed. Indented
//! subtests are left to the result that sums them up.

use std::sync::LazyLock;

use regex::Regex;

use crate::output::{Place, Reader, Reading, Summaries, TestOutput, frame, section};

pub const READER: Reader = Reader {
    command: "bats|tape|prove",
    summaries: Summaries::OnePerPackage,
    result_lines: r"ok [0-9]|^(1\.\.[0-9]|TAP version )",
    test_output: TestOutput::Unmarked,
    frame: None,
    read,
};

/// One program's results. Its plan, `1..N`, comes before or after them.
#[derive(Default)]
struct Stream {
    planned: Option<usize>,
    seen: usize,
    ran: usize,
    failed: usize,
}

impl Stream {
    /// Tests that were planned and never reported count as failures.
    fn end(&mut self, reading: &mut Reading) {
        let Self { planned, seen, ran, failed } = std::mem::take(self);
        if let Some(planned) = planned
            && (seen > 0 || planned == 0)
        {
            reading.summarise("tap", ran, failed + planned.saturating_sub(seen));
        }
    }
}

pub fn read(lines: &[&str], reading: &mut Reading) {
    let mut stream = Stream::default();
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with("TAP version ") {
            stream.end(reading);
        } else if let Some(planned) = plan(line) {
            // A plan that neither opens the stream nor fits its results is a test's own printing.
            if stream.seen == 0 || (stream.planned.is_none() && stream.seen == planned) {
                stream.planned = Some(planned);
            }
        } else if let Some((passed, description)) = result(line, stream.seen + 1) {
            stream.seen += 1;
            let (name, directive) = description.split_once(" # ").unwrap_or((description, ""));
            let directive = directive.to_ascii_lowercase();
            if !directive.starts_with("skip") && !directive.starts_with("todo") {
                let details = if passed { &[] } else { section(lines, index, |line| !line.starts_with(['#', ' '])) };
                stream.ran += usize::from(!is_mishap(details));
                if !passed {
                    stream.failed += 1;
                    let name = name.trim_start_matches([' ', '-']);
                    let number = format!("test {}", stream.seen);
                    reading.fail(if name.is_empty() { &number } else { name }, || describe(details));
                }
            }
        }
        if stream.planned == Some(stream.seen) {
            stream.end(reading);
        }
    }
    stream.end(reading);
}

fn plan(line: &str) -> Option<usize> {
    let count = line.strip_prefix("1..")?.split(" #").next()?;
    Some(count.parse::<u32>().ok()? as usize)
}

/// Whether the result with this number passed, and the rest of its line. It may follow a test's unfinished line.
fn result(line: &str, number: usize) -> Option<(bool, &str)> {
    if line.starts_with(['#', ' ']) || !line.contains("ok ") {
        return None;
    }
    let (before, rest) = line.split_once(&format!("ok {number}"))?;
    // Prose may hold `ok 1`, so the first result must start its line.
    let is_result = (number > 1 || ["", "not "].contains(&before)) && (rest.is_empty() || rest.starts_with(' '));
    is_result.then_some((!before.ends_with("not "), rest))
}

/// tape adds a result for an exception or a test that never ended. It is gone once that is mended.
fn is_mishap(details: &[&str]) -> bool {
    details.iter().any(|line| matches!(line.trim(), "operator: error" | "operator: fail"))
}

/// The details are a block of YAML, or else comments.
fn describe<'a>(details: &[&'a str]) -> (Vec<&'a str>, Vec<Place>) {
    let details = details.iter().take_while(|line| line.trim() != "...");
    let mut message = Vec::new();
    let mut places = Vec::new();
    for line in details.map(|line| line.trim_start_matches(['#', ' '])) {
        if let Some(place) = frame(&line.replacen("at: ", "at ", 1)).or_else(|| place_in_prose(line)) {
            places.push(place);
        } else if !["---", "stack: |-"].contains(&line) && !line.starts_with("at ") {
            message.push(line);
        }
    }
    (message, places)
}

/// Bats's `in test file FILE, line N`, or Perl's `at FILE line N.`
fn place_in_prose(line: &str) -> Option<Place> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:in (?:test )?file|^at|^Failed test at) (.+?),? line ([0-9]+)").expect("a valid pattern")
    });
    let found = PLACE.captures(line)?;
    Some((found[1].to_owned(), found[2].parse().ok()?))
}
