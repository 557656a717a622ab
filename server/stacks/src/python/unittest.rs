//! Python's `unittest`.

use crate::output::{Reader, Reading, Summaries, TestOutput, section};

pub const READER: Reader = Reader {
    command: "unittest",
    summaries: Summaries::One,
    result_lines: r"^(Ran |======)",
    test_output: TestOutput::Unmarked,
    frame: Some(python_frame),
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    for (index, line) in lines.iter().enumerate() {
        let heading = line.strip_prefix("FAIL: ").or(line.strip_prefix("ERROR: "));
        if let Some((count, verdict)) = summary(&lines[index..]) {
            let skipped =
                verdict.split_once("skipped=").and_then(|(_, rest)| rest.split([',', ')']).next()?.parse().ok());
            reading.summarise(
                "unittest",
                count.saturating_sub(skipped.unwrap_or(0)),
                verdict.starts_with("FAILED").into(),
            );
            reading.found_none |= count == 0;
        } else if let Some(name) = heading
            && index > 0
            && lines[index - 1].starts_with("======")
        {
            reading.fail(name, || {
                let trace = section(lines, index, |line| line.starts_with("======") || line.starts_with("Ran "));
                let last_frame = trace.iter().rposition(|line| line.starts_with("  File ")).unwrap_or(0);
                let message =
                    trace[last_frame..].iter().filter(|line| !line.starts_with("  ") && !line.starts_with("---"));
                (message.copied().collect(), trace.iter().rev().filter_map(|line| python_frame(line)).collect())
            });
        }
    }
}

/// The count of tests and the verdict's line, if the summary starts here.
fn summary<'a>(lines: &[&'a str]) -> Option<(usize, &'a str)> {
    let rest = lines[0].strip_prefix("Ran ").filter(|rest| rest.contains(" in "))?;
    let is_verdict = |line: &&&str| ["OK", "FAILED", "NO TESTS RAN"].iter().any(|word| line.starts_with(word));
    Some((rest.split_once(" test")?.0.parse::<u32>().ok()? as usize, lines.get(1).filter(is_verdict)?))
}

fn python_frame(line: &str) -> Option<(String, u32)> {
    let (file, rest) = line.trim_start().strip_prefix("File \"")?.split_once("\", line ")?;
    Some((file.to_owned(), rest.split(',').next()?.parse().ok()?))
}
