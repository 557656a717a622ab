//! Minitest, alone or under Rails.

use crate::output::{Reader, Reading, Summaries, TestOutput, place_at, section, tally};

pub const READER: Reader = Reader {
    command: "rake|ruby",
    summaries: Summaries::OnePerPackage,
    result_lines: r"^Finished |(Failure|Error):$",
    test_output: TestOutput::Unmarked,
    frame: None,
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    // The real summary follows the line of timings, which a test's own printing does not.
    let mut is_after_timing = false;
    for (index, line) in lines.iter().enumerate() {
        is_after_timing |= line.starts_with("Finished ");
        if is_summary(line) && is_after_timing {
            is_after_timing = false;
            let ran = tally(line, &["runs"]).saturating_sub(tally(line, &["skips"]));
            reading.summarise("rake", ran, tally(line, &["failures", "errors"]));
        } else if is_heading(line) {
            let ends = |line: &str| is_heading(line) || is_summary(line) || line.contains("rails test ");
            let title =
                lines.get(index + 1).and_then(|title| title.strip_suffix(':')).filter(|title| title.contains('#'));
            let Some(title) = title else { continue };
            let (name, own) = title.split_once(" [").unwrap_or((title, ""));
            reading.fail(name, || {
                let (trace, message): (Vec<_>, _) =
                    section(lines, index + 1, ends).iter().partition(|line| line.contains(":in "));
                (message, [own].into_iter().chain(trace).filter_map(|line| Some(place_at(line)?.0)).collect())
            });
        }
    }
}

fn is_summary(line: &str) -> bool {
    line.ends_with(" skips") && line.contains(" runs, ")
}

fn is_heading(line: &str) -> bool {
    ["Failure:", "Error:"].contains(&line.trim_start_matches(|c: char| c.is_ascii_digit() || " )".contains(c)))
}
