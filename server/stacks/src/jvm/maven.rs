//! Maven's Surefire and Failsafe, and its compiler.

use crate::output::{Reader, Reading, Summaries, TestOutput, section};

pub const READER: Reader = Reader {
    command: "mvn|mvnw",
    summaries: Summaries::OnePerPackage,
    result_lines: r"Tests run: | BUILD ",
    test_output: TestOutput::Unmarked,
    frame: Some(frame),
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    // With `-q` it gives its counts only on failure.
    let is_quiet = !lines.iter().any(|line| line.starts_with("[INFO] BUILD "));
    let mut has_ended = false;
    for (index, line) in lines.iter().enumerate() {
        let Some(text) = ["[ERROR] ", "[INFO] ", "[WARNING] "].iter().find_map(|level| line.strip_prefix(level)) else {
            continue;
        };
        // What follows repeats the compiler's errors.
        has_ended |= text.starts_with("BUILD ");
        if text.starts_with("Tests run: ") {
            if text.contains("Time elapsed") {
                continue;
            }
            let count = |label| {
                let number = text.split(", ").find_map(|part| part.strip_prefix(label)?.parse::<u32>().ok());
                number.unwrap_or(0) as usize
            };
            let failures = count("Failures: ") + count("Errors: ");
            if is_quiet {
                reading.failures_in_summary += failures;
            } else {
                // An error in a class's set-up or tear-down counts as one more test.
                let ran = count("Tests run: ").saturating_sub(count("Skipped: ") + count("Errors: "));
                reading.summarise("mvn", ran, failures);
            }
        } else if text.contains(" <<< ")
            && let Some((title, _)) = text.split_once(" Time elapsed")
        {
            reading.fail(&name(title.trim_end_matches([' ', '-'])), || {
                let trace = section(lines, index, |line| line.starts_with('['));
                let message = trace.iter().copied().take_while(|line| frame(line).is_none());
                (message.collect(), trace.iter().filter_map(|line| frame(line)).collect())
            });
        } else if !has_ended && let Some((place, message)) = compiler_error(line) {
            let file = place.0.rsplit('/').next().unwrap_or_default();
            reading.fail(&format!("{file}: {message}"), || (vec![message], vec![place.clone()]));
        }
    }
}

/// `calc.CalcTest.adds`, which older versions spell `adds(calc.CalcTest)`.
fn name(title: &str) -> String {
    let parts = title.strip_suffix(')').and_then(|title| title.split_once('(')).filter(|(test, _)| !test.contains('.'));
    parts.map_or(title.to_owned(), |(test, class)| format!("{class}.{test}"))
}

fn compiler_error(line: &str) -> Option<((String, u32), &str)> {
    let (file, rest) = line.strip_prefix("[ERROR] ")?.split_once(":[")?;
    let (position, message) = rest.split_once("] ")?;
    Some(((file.to_owned(), position.split(',').next()?.parse().ok()?), message))
}

/// The place in `at calc.CalcTest.adds(CalcTest.java:4)`, whose folder the package gives.
pub(super) fn frame(line: &str) -> Option<(String, u32)> {
    let (method, place) = line.trim().strip_prefix("at ")?.strip_suffix(')')?.rsplit_once('(')?;
    // With a space before the bracket, it is one of Node's frames.
    if method.ends_with(' ') {
        return None;
    }
    let (file, number) = place.split_once(':')?;
    let package = method.rsplit('/').next()?.rsplitn(3, '.').nth(2);
    let folder = package.map(|package| package.replace('.', "/") + "/").unwrap_or_default();
    Some((folder + file, number.parse().ok()?))
}
