//! pytest. `PYTEST_ADDOPTS` makes it list each test in its short summary.

use crate::output::{Reader, Reading, Summaries, TestOutput, place_at, section, tally};

pub const READER: Reader = Reader {
    command: "pytest",
    summaries: Summaries::One,
    result_lines: r"^(PASSED|FAILED|ERROR|SUBFAIL|===|[0-9]+ (passed|failed))|- Captured ",
    test_output: TestOutput::Skipped(without_captured_output),
    frame: None,
    read,
};

fn read(lines: &[&str], reading: &mut Reading) {
    let mut summary_start = None;
    let last_totals = lines.iter().rposition(|line| is_totals(bare(line)));
    for (index, line) in lines.iter().enumerate() {
        let totals = bare(line);
        if totals == "short test summary info" {
            summary_start = Some(index + 1);
        }
        if !is_totals(totals) {
            continue;
        }
        let results = &lines[summary_start.take().unwrap_or(index)..index];
        if reading.takes_last_summary && Some(index) != last_totals {
            continue;
        }
        for (outcome, rest) in results.iter().filter_map(|line| line.split_once(' ')) {
            read_result(&lines[..index], outcome, rest, reading);
        }
        reading.summarise("pytest", tests_run(totals, results), tally(totals, &["failed", "error", "errors"]));
        reading.names_start_with_file = true;
        reading.is_filtered |= tally(totals, &["deselected"]) > 0;
        reading.found_none |= totals.starts_with("no tests ran") || totals.split(' ').nth(1) == Some("deselected");
    }
}

fn bare(line: &str) -> &str {
    line.trim_matches(['=', ' '])
}

/// The totals count each failed subtest too, and no passing one.
fn tests_run(totals: &str, results: &[&str]) -> usize {
    let failed_subtests = results.iter().filter(|line| line.contains("SUBFAIL")).count();
    tally(totals, &["passed", "failed"]).saturating_sub(failed_subtests)
}

/// Leaves out what pytest shows of a test's own printing, which may be a whole session of any runner.
fn without_captured_output<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let mut kept = Vec::with_capacity(lines.len());
    let mut is_captured = false;
    let mut inner_sessions = 0_usize;
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with("--") && line.contains("- Captured ") {
            is_captured = true;
        } else if is_captured && bare(line) == "test session starts" {
            inner_sessions += 1;
            continue;
        } else if inner_sessions > 0 {
            inner_sessions -= usize::from(is_totals(bare(line)));
            continue;
        } else if is_captured {
            let is_heading = (line.starts_with("_") && line.ends_with("_") && line.contains("_ "))
                || (line.starts_with("=") && line.ends_with("=") && line.contains("= ") && !is_totals(bare(line)));
            if !is_heading && index + 1 < lines.len() {
                continue;
            }
            is_captured = false;
        }
        kept.push(*line);
    }
    // A session that a test began and never ended must not swallow the real one's summary.
    if inner_sessions > 0 || (is_captured && !kept.iter().any(|line| is_totals(bare(line)))) {
        lines.to_vec()
    } else {
        kept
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
    if outcome.starts_with("SUBFAIL") {
        // The subtest's parameters, which may hold spaces, stand before the test's name.
        let id = rest.split(' ').find(|word| word.contains("::")).unwrap_or(rest);
        let rest = &rest[rest.find(id).unwrap_or(0)..];
        return read_result(lines, "ERROR", rest, reading);
    }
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
            let title = format!(" {} ", if test.is_empty() { file.to_owned() } else { test.replace("::", ".") });
            let headings =
                (0..lines.len()).filter(|&index| lines[index].starts_with('_') && lines[index].contains(&title));
            let ends = |line: &str| line.starts_with("___") || line.starts_with("===") || line.starts_with("--- ");
            let traces: Vec<_> = headings.map(|heading| section(lines, heading, ends)).collect();
            let in_file = traces.iter().find(|trace| trace.iter().any(|line| line.starts_with(file)));
            let trace = in_file.or(traces.first()).copied().unwrap_or_default();
            let mut message: Vec<_> = trace.iter().filter_map(|line| line.strip_prefix("E ")).collect();
            if message.is_empty() {
                message.extend(reason.strip_prefix(" - "));
            }
            let frames =
                trace.iter().rev().filter(|line| !line.starts_with([' ', '>', 'E'])).filter_map(|line| place_at(line));
            (message, frames.map(|(place, _)| place).chain([(file.to_owned(), 1)]).collect())
        });
    }
}
