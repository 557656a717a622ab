//! PHPUnit. It does not name the tests that pass, so tests are counted and not listed.

use crate::output::{Place, Reader, Reading, Summaries, TestOutput, place_at, section};

pub const READER: Reader = Reader {
    command: "phpunit",
    summaries: Summaries::One,
    result_lines: r"^(Time: |There (was|were) |[0-9]+\) |OK \(|OK, but |FAILURES!|ERRORS!|WARNINGS!| ✘ )",
    test_output: TestOutput::Unmarked,
    frame: None,
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    // Risky, skipped and incomplete tests are listed in the same way as failures.
    let mut in_failures = false;
    let mut in_recap = false;
    for (index, line) in lines.iter().enumerate() {
        if let Some((ran, failures)) = summary(line) {
            reading.summarise("phpunit", ran, failures);
            reading.found_none |= *line == NO_TESTS;
            in_failures = false;
            in_recap = false;
        } else if is_list_heading(line) {
            in_failures = matches!(line.splitn(4, ' ').last(), Some("error:" | "errors:" | "failure:" | "failures:"));
        } else if in_failures && let Some(name) = numbered(line) {
            let ends =
                |line: &str| numbered(line).is_some() || is_list_heading(line) || is_verdict(line) || line == "--";
            reading.fail(without_data(name), || describe(section(lines, index, ends).iter().copied()));
        } else if line.starts_with("Summary of ") {
            in_recap = true;
        } else if !in_recap && let Some(name) = line.strip_prefix(" ✘ ") {
            // `--testdox` draws a bar beside each failure's details.
            let details = section(lines, index, |line| !line.starts_with("   │"));
            if !details.is_empty() {
                reading.fail(name, || describe(details.iter().map(|line| line.trim_start_matches([' ', '│']))));
            }
        } else if let Some((message, place)) = fatal_error(line) {
            let trace = section(lines, index, |line| !line.starts_with('#') && line != "Stack trace:");
            if trace.iter().any(|frame| frame.contains("->addTestFile(")) && !reading.unloaded.contains(&place.0) {
                reading.unloaded.push(place.0.clone());
                reading.fail(message, || (vec![message], vec![place]));
            }
        }
    }
}

const NO_TESTS: &str = "No tests executed!";

/// The tests that ran and the failures.
fn summary(line: &str) -> Option<(usize, usize)> {
    if line == NO_TESTS {
        return Some((0, 0));
    }
    if let Some(totals) = line.strip_prefix("OK (").filter(|totals| totals.contains(" assertion")) {
        return Some((totals.split(' ').next()?.parse::<u32>().ok()? as usize, 0));
    }
    if !line.starts_with("Tests: ") || !line.contains(", Assertions: ") {
        return None;
    }
    let total = |label: &str| {
        let mut parts = line.trim_end_matches('.').split(", ");
        parts.find_map(|part| part.strip_prefix(label)?.parse::<u32>().ok()).unwrap_or(0) as usize
    };
    let left_out = total("Skipped: ") + total("Incomplete: ");
    Some((total("Tests: ").saturating_sub(left_out), total("Errors: ") + total("Failures: ")))
}

fn is_list_heading(line: &str) -> bool {
    (line.starts_with("There was ") || line.starts_with("There were ")) && line.ends_with(':')
}

fn is_verdict(line: &str) -> bool {
    line == "FAILURES!" || line == "ERRORS!"
}

fn numbered(line: &str) -> Option<&str> {
    let (number, name) = line.split_once(") ")?;
    number.parse::<u32>().ok().map(|_| name)
}

/// `A::testB with data set #1 (2, 3)` without its values.
fn without_data(name: &str) -> &str {
    name.split_once(" (").map_or(name, |(name, _)| name)
}

/// A stack trace is one bare `file:line` to a line.
fn trace_line(line: &str) -> Option<Place> {
    let (place, rest) = place_at(line)?;
    (rest.is_empty() && place.0.contains('/')).then_some(place)
}

fn describe<'a>(details: impl Iterator<Item = &'a str> + Clone) -> (Vec<&'a str>, Vec<Place>) {
    let message = details.clone().filter(|line| !line.is_empty()).take_while(|line| trace_line(line).is_none());
    (message.collect(), details.filter_map(trace_line).collect())
}

/// `PHP Fatal error:  Uncaught MESSAGE in FILE:LINE`
fn fatal_error(line: &str) -> Option<(&str, Place)> {
    let error = line.trim_start_matches("PHP ").strip_prefix("Fatal error:")?.trim_start().strip_prefix("Uncaught ")?;
    let at = error.rfind(" in /")?;
    Some((&error[..at], trace_line(&error[at + " in ".len()..])?))
}
