//! jest. It names passing tests only when it runs a single file, so tests are counted and not listed.

use crate::output::{Reader, Reading, Summaries, TestOutput, frame, section, tally};

pub const READER: Reader = Reader {
    command: "jest",
    summaries: Summaries::One,
    result_lines: r"^(PASS |FAIL |Test Suites: |  ● )",
    test_output: TestOutput::Unmarked,
    frame: None,
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    let mut file = "";
    let mut is_repeat = false;
    for (index, line) in lines.iter().enumerate() {
        if let Some(summary) = line.strip_prefix("Tests: ").filter(|summary| summary.ends_with(" total")) {
            let files = lines[..index].last().and_then(|line| line.strip_prefix("Test Suites: ")).unwrap_or_default();
            let failures = tally(summary, &["failed"]).max(tally(files, &["failed"]));
            reading.summarise("jest", tally(summary, &["passed", "failed"]), failures);
            is_repeat = false;
        } else if let Some(rest) = line.strip_prefix("FAIL ").or(line.strip_prefix("PASS ")) {
            file = rest.split(" (").next().unwrap_or(rest).trim_start_matches("./");
            reading.test_files.insert(file.to_owned());
        } else if *line == "Summary of all failing tests" {
            is_repeat = true;
        } else if line.starts_with("No tests found") {
            reading.found_none = true;
        } else if let Some(name) = line.strip_prefix("  ● ").filter(|name| !is_repeat && *name != "Console") {
            let is_unloaded = name == "Test suite failed to run";
            if is_unloaded {
                reading.unloaded.push(file.to_owned());
            }
            reading.fail(if is_unloaded { file } else { name }, || {
                let body = section(lines, index, |line| !line.starts_with("   "));
                let is_source = |line: &str| {
                    line.trim_start_matches([' ', '>']).split_once(" |").is_some_and(|(n, _)| n.parse::<u32>().is_ok())
                };
                let message = body.iter().copied().take_while(|line| !is_source(line) && frame(line).is_none());
                (message.collect(), body.iter().filter_map(|line| frame(line)).chain([(file.to_owned(), 1)]).collect())
            });
        }
    }
}
