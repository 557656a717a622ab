//! RSpec.

use crate::output::{Reader, Reading, Summaries, TestOutput, place_at, section, tally};

pub const READER: Reader = Reader {
    command: "rspec",
    summaries: Summaries::One,
    result_lines: r"^(Failures:|Finished in )",
    test_output: TestOutput::Unmarked,
    frame: None,
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    let mut in_failures = false;
    for (index, line) in lines.iter().enumerate() {
        if *line == "Failures:" || line.starts_with("Finished in ") {
            in_failures = *line == "Failures:";
        } else if index > 0 && lines[index - 1].starts_with("Finished in ") && line.contains(" example") {
            let ran = tally(line, &["example", "examples"]).saturating_sub(tally(line, &["pending"]));
            reading.summarise("rspec", ran, tally(line, &["failure", "failures", "error", "errors"]));
        } else if let Some(file) = line.strip_prefix("An error occurred while loading ") {
            reading.unloaded.push(file.trim_end_matches('.').to_owned());
            reading.fail(line, || describe(lines, index));
        } else if in_failures && let Some(name) = heading(line) {
            let has_details = lines.get(index + 1).is_some_and(|next| next.starts_with("     "));
            if has_details {
                reading.fail(name, || describe(lines, index));
            }
        }
    }
}

fn heading(line: &str) -> Option<&str> {
    let (number, name) = line.strip_prefix("  ")?.split_once(") ")?;
    number.parse::<u32>().ok().map(|_| name)
}

fn describe<'a>(lines: &[&'a str], start: usize) -> (Vec<&'a str>, Vec<(String, u32)>) {
    let ends =
        |line: &str| heading(line).is_some() || line.starts_with("Finished in ") || line.starts_with("An error ");
    let (trace, message): (Vec<_>, _) =
        section(lines, start, ends).iter().partition(|line| line.trim().starts_with("# "));
    (message, trace.iter().filter_map(|line| Some(place_at(&line.trim()[2..])?.0)).collect())
}
