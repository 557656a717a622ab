//! Gradle's test task. It names failures, and says nothing when all pass.

use super::maven;
use crate::output::{Reader, Reading, Summaries, TestOutput, place_at, section, tally};

pub const READER: Reader = Reader {
    command: "gradle|gradlew",
    summaries: Summaries::OnePerPackage,
    result_lines: r" completed, | FAILED$",
    test_output: TestOutput::Unmarked,
    frame: None,
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    for (index, line) in lines.iter().enumerate() {
        if line.contains(" completed, ") && line.starts_with(|first: char| first.is_ascii_digit()) {
            reading.failures_in_summary += tally(line, &["failed"]);
        }
        let Some(name) = line.strip_suffix(" FAILED").filter(|name| name.contains(" > ")) else { continue };
        reading.fail(name, || {
            let trace = section(lines, index, |line| !line.starts_with("    "));
            let place = |line: &&str| maven::frame(line).or_else(|| Some(place_at(line.rsplit_once(" at ")?.1)?.0));
            let message = trace.iter().copied().filter(|line| maven::frame(line).is_none());
            (message.collect(), trace.iter().filter_map(place).collect())
        });
    }
}
