//! `node --test`, which prints TAP where there is no terminal, and from Node 23 its own report.

use crate::output::{Reader, Reading, Summaries, TestOutput, place_at, section};
use crate::sources::is_source_file;

pub const READER: Reader = Reader {
    command: "node",
    summaries: Summaries::One,
    result_lines: r"^( *(not )?ok [0-9]|(#|ℹ) tests )",
    test_output: TestOutput::HoldsMessages(without_results),
    frame: None,
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    let mut in_recap = false;
    // A file that does not load, or that has no test, is itself counted as one.
    let mut whole_files = 0;
    for (index, line) in lines.iter().enumerate() {
        if let Some((ran, failures)) = summary(&lines[index..]) {
            reading.summarise("node", ran.saturating_sub(std::mem::take(&mut whole_files)), failures);
        } else if let Some((outcome, name)) = result(&lines[index..]) {
            let details = section(lines, index, |line| line.trim() == "...");
            let field = |key: &str| details.iter().position(|line| line.trim_start().starts_with(key));
            if field("type: 'suite'").is_some() || name.contains(" # SKIP") || name.contains(" # TODO") {
                continue;
            }
            let is_whole_file = is_source_file(name) && (field("exitCode:").is_some() || name.starts_with('/'));
            if is_whole_file {
                whole_files += 1;
            } else {
                reading.names.push(name.to_owned());
            }
            if outcome.starts_with("not") {
                reading.fail(name, || {
                    if is_whole_file {
                        return crash(&lines[..index]);
                    }
                    let error = field("error:").map_or(&[][..], |at| &details[at..]);
                    let message = error.iter().copied().take_while(|line| !line.trim_start().starts_with("code:"));
                    let place = field("location:").and_then(|at| place_at(details[at].split('\'').nth(1)?));
                    (
                        message.filter(|line| !line.ends_with("|-")).collect(),
                        place.map(|(place, _)| place).into_iter().collect(),
                    )
                });
            }
        } else if *line == "✖ failing tests:" {
            in_recap = true;
        } else if in_recap && let Some(place) = line.strip_prefix("test at ").and_then(place_at) {
            if lines.get(index + 2).is_some_and(|message| message.trim() == "'test failed'") {
                // The summary above has counted this file as a test.
                reading.ran = reading.ran.saturating_sub(1);
            }
            let body =
                section(lines, index, |line| line.starts_with("test at ") || line.trim_start().starts_with("at "));
            let Some((title, message)) = body.split_first() else { continue };
            let name = title.trim_start_matches("✖ ");
            reading.fail(name.rsplit_once(" (").map_or(name, |(name, _)| name), || (message.to_vec(), vec![place.0]));
        }
    }
}

/// The tests that ran and the failures, if the block of totals starts here.
fn summary(lines: &[&str]) -> Option<(usize, usize)> {
    let total = |line: &str, label: &str| {
        let rest = line.strip_prefix("# ").or(line.strip_prefix("ℹ "))?;
        Some(rest.strip_prefix(label)?.parse::<u32>().ok()? as usize)
    };
    total(lines[0], "tests ")?;
    let find = |label| lines.iter().take(6).find_map(|line| total(line, label));
    let failed = find("fail ")?;
    // Other tools print such totals too, but none counts cancelled tests.
    Some((find("pass ")? + failed, failed + find("cancelled ")?))
}

/// The error that a file printed as it died, which TAP passes on as comments above its result.
fn crash<'a>(before: &[&'a str]) -> (Vec<&'a str>, Vec<(String, u32)>) {
    let mut printed: Vec<_> = before.iter().rev().take(60).map_while(|line| line.strip_prefix("# ")).collect();
    printed.reverse();
    let places =
        printed.iter().filter_map(|line| crate::output::frame(line).or_else(|| Some(place_at(line)?.0))).collect();
    (printed.into_iter().filter(|line| line.contains("Error") && line.contains(": ")).collect(), places)
}

/// The outcome and the name, if a result starts here. Node's TAP is told from others' by the time below each result.
fn result<'a>(lines: &[&'a str]) -> Option<(&'a str, &'a str)> {
    let [line, opening, time, ..] = lines else { return None };
    if opening.trim() != "---" || !time.trim_start().starts_with("duration_ms:") {
        return None;
    }
    line.trim_start().split_once(" - ").filter(|(start, _)| is_outcome(start))
}

/// Keeps the general reader of TAP from counting the same tests again.
fn without_results<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let is_own = |at: usize| {
        result(&lines[at..]).is_some()
            || (lines[at].starts_with("1..") && at + 1 < lines.len() && summary(&lines[at + 1..]).is_some())
    };
    (0..lines.len()).filter(|at| !is_own(*at)).map(|at| lines[at]).collect()
}

fn is_outcome(start: &str) -> bool {
    start.trim_start_matches("not ").strip_prefix("ok ").is_some_and(|number| number.parse::<u32>().is_ok())
}
