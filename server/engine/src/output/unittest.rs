//! Python's `unittest`.

use super::{Reading, section};

pub fn read(lines: &[&str], reading: &mut Reading) {
    let mut last_count = None;
    for (index, line) in lines.iter().enumerate() {
        let heading = line.strip_prefix("FAIL: ").or(line.strip_prefix("ERROR: "));
        let summary = line.strip_prefix("Ran ").filter(|rest| rest.contains(" in "));
        if let Some(count) = summary.and_then(|rest| rest.split_once(" test")?.0.parse::<u32>().ok()) {
            last_count = Some(count as usize);
            reading.heard("unittest");
            reading.found_none |= count == 0;
        } else if let Some(count) = last_count.take() {
            let skipped = line.split_once("skipped=").and_then(|(_, rest)| rest.split([',', ')']).next()?.parse().ok());
            reading.ran += count.saturating_sub(skipped.unwrap_or(0));
        } else if let Some(name) = heading.filter(|_| index > 0 && lines[index - 1].starts_with("======")) {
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

pub(super) fn python_frame(line: &str) -> Option<(String, u32)> {
    let (file, rest) = line.trim_start().strip_prefix("File \"")?.split_once("\", line ")?;
    Some((file.to_owned(), rest.split(',').next()?.parse().ok()?))
}
