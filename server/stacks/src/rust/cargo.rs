//! `cargo test` and rustc.

use std::ops::Range;

use crate::output::{Reader, Reading, Summaries, TestOutput, frame, place_at, section, tally};

pub const READER: Reader = Reader {
    command: "cargo",
    summaries: Summaries::OnePerPackage,
    result_lines: r"^(test |---- |failures:|     Running )",
    test_output: TestOutput::HoldsMessages(without_captured_output),
    frame: None,
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    let lines = &super::nextest::without_runs(lines)[..];
    let mut seen_errors = std::collections::HashSet::new();
    let is_uncaptured = !lines.iter().any(|line| line.starts_with("---- ") && line.ends_with(" stdout ----"));
    let printed = printed_by_tests(lines);
    for (index, line) in lines.iter().enumerate() {
        if is_within(&printed, index) {
            continue;
        }
        if let Some(summary) = line.strip_prefix("test result: ") {
            reading.summarise("cargo", tally(summary, &["passed", "failed"]), tally(summary, &["failed"]));
            reading.is_filtered |= tally(summary, &["filtered"]) > 0;
        } else if let Some((name, result)) = line.strip_prefix("test ").and_then(|rest| rest.split_once(" ... ")) {
            if result == "ok" || result == "FAILED" {
                reading.names.push(stable(name).to_owned());
            }
            if result == "FAILED" && is_uncaptured {
                let thread = format!("thread '{name}'");
                let panic = || lines.iter().position(|line| line.starts_with(&thread));
                reading.fail(stable(name), || describe(panic().map_or(&[], |at| &lines[at..lines.len().min(at + 2)])));
            }
        } else if let Some(name) = heading(line) {
            reading.fail(stable(name), || {
                let (message, places) =
                    describe(section(lines, index, |line| line.starts_with("---- ") || line == "failures:"));
                (message, doctest_place(name).into_iter().chain(places).collect())
            });
        } else if let Some(target) =
            line.strip_prefix("     Running ").filter(|target| !target.starts_with("unittests"))
        {
            reading.test_files.extend(target.split_once(" (").map(|(file, _)| file.to_owned()));
        } else if line.starts_with("     Running unittests") {
            reading.has_unit_tests = true;
        } else if line.starts_with("error") {
            reading.found_none |= line.starts_with("error: no test target named");
            let arrow = lines.get(index + 1).and_then(|next| place_at(next.trim_start().strip_prefix("--> ")?));
            // The library and its tests are compiled apart, and may report the same error.
            if let Some((place, _)) = arrow.filter(|(place, _)| seen_errors.insert((*line, place.clone()))) {
                let pointer =
                    section(lines, index, |line| line.starts_with("error")).iter().find(|line| line.contains('^'));
                let label = pointer
                    .map(|line| line.trim_start_matches([' ', '|', '^', '-', '_']))
                    .filter(|label| !label.is_empty());
                reading.fail(&format!("{}: {line}", place.0), || {
                    ([*line].into_iter().chain(label).collect(), vec![place])
                });
            }
        }
    }
}

fn heading(line: &str) -> Option<&str> {
    line.strip_prefix("---- ")?.strip_suffix(" stdout ----")
}

/// The lines under each failed test's heading, in order.
fn printed_by_tests(lines: &[&str]) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut index = 0;
    while index < lines.len() {
        let Some(first) = heading(lines[index]) else {
            index += 1;
            continue;
        };
        // The real end is the list of failures that names this test. A test may print another such list.
        let list_at = |at: usize| lines[at + 1..].iter().map_while(|line| line.strip_prefix("    "));
        let is_end = |at: &usize| lines[*at] == "failures:" && list_at(*at).any(|name| name == first);
        let Some(end) = (index..lines.len()).find(is_end) else { break };
        let failed: std::collections::HashSet<_> = list_at(end).collect();
        let is_heading = |at: &usize| heading(lines[*at]).is_some_and(|name| failed.contains(name));
        let bounds: Vec<_> = (index..end).filter(is_heading).chain([end]).collect();
        ranges.extend(bounds.windows(2).map(|pair| pair[0] + 1..pair[1]));
        index = end;
    }
    ranges
}

fn is_within(ranges: &[Range<usize>], index: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= index)).is_some_and(|range| range.contains(&index))
}

fn without_captured_output<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let printed = printed_by_tests(lines);
    (0..lines.len()).filter(|index| !is_within(&printed, *index)).map(|index| lines[index]).collect()
}

/// A doctest is named after its line, which any edit above it moves.
fn stable(name: &str) -> &str {
    name.split(" (line ").next().unwrap_or(name).trim_end_matches(" - should panic")
}

fn doctest_place(name: &str) -> Option<(String, u32)> {
    let line = name.split_once("(line ")?.1.split(')').next()?.parse().ok()?;
    Some((name.split_once(" - ")?.0.to_owned(), line))
}

pub fn describe<'a>(output: &[&'a str]) -> (Vec<&'a str>, Vec<(String, u32)>) {
    let panic = output.iter().position(|line| line.starts_with("thread '") && line.contains(" panicked at "));
    let place = panic.and_then(|at| place_at(output[at].split_once(" panicked at ")?.1)).map(|(place, _)| place);
    let is_message = |line: &&str| !line.starts_with("note: run with") && *line != "stack backtrace:";
    let message = output[panic.map_or(0, |at| at + 1)..].iter().copied().take_while(is_message);
    (message.collect(), place.into_iter().chain(output.iter().filter_map(|line| frame(line))).collect())
}
