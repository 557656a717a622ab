//! `go test`. `GOFLAGS=-v` makes it name each test.

use std::collections::HashSet;

use crate::output::{Reader, Reading, Summaries, TestOutput, place_at, section};

pub const READER: Reader = Reader {
    command: "go",
    summaries: Summaries::OnePerPackage,
    result_lines: r"^(ok |FAIL|\?   )|=== RUN |--- (PASS|FAIL|SKIP): ",
    test_output: TestOutput::Unmarked,
    frame: None,
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    let is_verbose = lines.iter().any(|line| line.starts_with("=== RUN "));
    // A result for a test that never started is some test's own printing.
    let mut started = HashSet::new();
    for (index, line) in lines.iter().enumerate() {
        if let Some((_, name)) = line.rsplit_once("=== RUN   ") {
            started.insert(name);
        }
        if ["ok  \t", "FAIL\t", "?   \t"].iter().any(|start| line.starts_with(start)) {
            let failed_package = line.strip_prefix("FAIL\t");
            reading.summarise("go", 0, failed_package.iter().count());
            let unbuilt = |mark| failed_package?.strip_suffix(mark).map(str::to_owned);
            reading.unloaded.extend(unbuilt(" [build failed]").or(unbuilt(" [setup failed]")));
        }
        let Some((outcome, name)) = result(line).filter(|(outcome, _)| *outcome != "SKIP") else { continue };
        if is_verbose {
            if !started.remove(name) {
                continue;
            }
            reading.ran += 1;
            // A subtest's name may be random. The count covers it.
            reading.names.push(name.split('/').next().unwrap_or(name).to_owned());
        }
        let is_failed_child = |line: &&str| {
            result(line).is_some_and(|(outcome, child)| {
                outcome == "FAIL" && child.strip_prefix(name).is_some_and(|rest| rest.starts_with('/'))
            })
        };
        if outcome == "FAIL" && !section(lines, index, |line| !line.starts_with(' ')).iter().any(is_failed_child) {
            reading.fail(name, || describe(lines, index, name));
        }
    }
}

/// It may follow a line that the test left unfinished.
fn result(line: &str) -> Option<(&str, &str)> {
    let marks = [("PASS", "--- PASS: "), ("FAIL", "--- FAIL: "), ("SKIP", "--- SKIP: ")];
    if !line.ends_with("s)") {
        return None;
    }
    marks.into_iter().find_map(|(outcome, mark)| Some((outcome, line.rsplit_once(mark)?.1.rsplit_once(" (")?.0)))
}

fn describe<'a>(lines: &[&'a str], verdict: usize, name: &str) -> (Vec<&'a str>, Vec<(String, u32)>) {
    let is_log = |line: &str| line.starts_with("    ") && result(line).is_none();
    let is_start = |line: &&str| line.starts_with("=== ") && line.split_whitespace().nth(2) == Some(name);
    let start = lines[..verdict].iter().rposition(is_start);
    let logged = start.into_iter().chain([verdict]).flat_map(|heading| section(lines, heading, |line| !is_log(line)));
    let after = section(lines, verdict, |line| line.starts_with("FAIL") || line.starts_with("=== "));
    let panic = after.iter().position(|line| line.starts_with("panic: ")).map_or(&[][..], |at| &after[at..]);
    let message =
        logged.clone().map(|line| place_at(line).map_or(*line, |(_, text)| text)).chain(panic.first().copied());
    (message.collect(), logged.chain(panic).filter_map(|line| Some(place_at(line)?.0)).collect())
}
