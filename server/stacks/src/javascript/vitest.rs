//! vitest. Its default reporter names only the tests that fail.

use crate::output::{Reader, Reading, Summaries, TestOutput, frame, section, tally};

pub const READER: Reader = Reader {
    command: "vitest",
    summaries: Summaries::One,
    result_lines: r"^( *Test Files | FAIL )",
    test_output: TestOutput::Unmarked,
    frame: None,
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    for (index, line) in lines.iter().enumerate() {
        let total = |at: usize, label| lines.get(at)?.trim_start().strip_prefix(label);
        if let Some((files, tests)) = total(index, "Test Files  ").zip(total(index + 1, "Tests  ")) {
            let failures = tally(tests, &["failed"]).max(tally(files, &["failed"]));
            reading.summarise("vitest", tally(tests, &["passed", "failed"]), failures);
        } else if line.starts_with("No test files found") {
            reading.found_none = true;
        } else if let Some(title) = line.strip_prefix(" FAIL  ") {
            // In a workspace the project's name comes first, as in `|app| src/a.test.ts > adds`.
            let title = title
                .trim_start()
                .strip_prefix('|')
                .and_then(|rest| rest.split_once("| "))
                .map_or(title, |(_, rest)| rest);
            let name = title.split(" [ ").next().unwrap_or(title);
            let file = name.split(" > ").next().unwrap_or(name);
            reading.test_files.insert(file.to_owned());
            if name == file {
                reading.unloaded.push(file.to_owned());
            }
            reading.fail(name, || {
                // Tests that fail alike share one message, below the last of their titles.
                let body = section(lines, index, |line| line.starts_with('⎯')).iter().copied();
                let body = body.filter(|line| !line.starts_with(" FAIL  "));
                let message = body.clone().take_while(|line| frame(line).is_none() && !line.starts_with("- Expected"));
                (message.collect(), body.filter_map(frame).chain([(file.to_owned(), 1)]).collect())
            });
        }
    }
}
