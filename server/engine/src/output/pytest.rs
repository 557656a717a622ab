//! pytest. The runner has it list each test in its short summary.

use super::{Reading, place_at, section, tally};

pub fn read(lines: &[&str], reading: &mut Reading) {
    let mut in_summary = false;
    for line in lines {
        let bare = line.trim_matches(['=', ' ']);
        if is_totals(bare) {
            reading.heard("pytest");
            reading.ran += tally(bare, &["passed", "failed"]);
            reading.is_filtered |= tally(bare, &["deselected"]) > 0;
            reading.found_none |= bare.starts_with("no tests ran") || bare.split(' ').nth(1) == Some("deselected");
            in_summary = false;
        } else if bare == "short test summary info" {
            in_summary = true;
        } else if let Some((outcome, rest)) = line.split_once(' ').filter(|_| in_summary) {
            read_result(lines, outcome, rest, reading);
        }
    }
}

fn is_totals(line: &str) -> bool {
    let first = line.split(' ').nth(1).unwrap_or_default().trim_end_matches(',');
    let outcomes =
        ["passed", "failed", "skipped", "deselected", "xfailed", "xpassed", "error", "errors", "warning", "warnings"];
    let has_time = || {
        line.rsplit_once(" in ")
            .and_then(|(_, time)| time.split_once('s'))
            .is_some_and(|(n, _)| n.parse::<f64>().is_ok())
    };
    (line.starts_with("no tests ran") || (line.starts_with(|c: char| c.is_ascii_digit()) && outcomes.contains(&first)))
        && has_time()
}

fn read_result(lines: &[&str], outcome: &str, rest: &str, reading: &mut Reading) {
    // A parameter in brackets may itself hold the ` - ` that comes before the reason.
    let is_parametrized = rest.find('[').is_some_and(|bracket| rest.find(" - ").is_none_or(|dash| bracket < dash));
    let end = if is_parametrized { rest.find("] - ").map(|bracket| bracket + 1) } else { rest.find(" - ") };
    let (id, reason) = rest.split_at(end.unwrap_or(rest.len()));
    let (file, test) = id.split_once("::").unwrap_or((id, ""));
    if ["PASSED", "FAILED"].contains(&outcome) {
        // Parameters may be random, or come from the code under test. The count covers them.
        reading.names.push(id.split('[').next().unwrap_or(id).to_owned());
        reading.test_files.insert(file.to_owned());
    }
    if outcome == "ERROR" && test.is_empty() {
        reading.unloaded.push(file.to_owned());
        reading.test_files.insert(file.to_owned());
    }
    if ["FAILED", "ERROR"].contains(&outcome) {
        reading.fail(id, || {
            let title = format!(" {} _", if test.is_empty() { file.to_owned() } else { test.replace("::", ".") });
            let headings =
                (0..lines.len()).filter(|&index| lines[index].starts_with('_') && lines[index].contains(&title));
            let ends = |line: &str| line.starts_with("___") || line.starts_with("===") || line.starts_with("--- ");
            let traces: Vec<_> = headings.map(|heading| section(lines, heading, ends)).collect();
            let in_file = traces.iter().find(|trace| trace.iter().any(|line| line.starts_with(file)));
            let trace = in_file.or(traces.first()).copied().unwrap_or_default();
            let mut message: Vec<_> = trace.iter().filter_map(|line| line.strip_prefix("E ")).collect();
            message.extend(reason.strip_prefix(" - ").filter(|_| message.is_empty()));
            let frames =
                trace.iter().rev().filter(|line| !line.starts_with([' ', '>', 'E'])).filter_map(|line| place_at(line));
            (message, frames.map(|(place, _)| place).chain([(file.to_owned(), 1)]).collect())
        });
    }
}
