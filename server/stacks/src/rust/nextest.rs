//! cargo-nextest. It runs each test in a process of its own, and shows what libtest printed there.

use std::collections::BTreeMap;
use std::ops::Range;

use super::cargo::describe;
use crate::output::{Reader, Reading, Summaries, TestOutput, tally};

pub const READER: Reader = Reader {
    command: "cargo",
    summaries: Summaries::OnePerPackage,
    result_lines: r"^([ A-Za-z0-9/+-]{12} \[|    Starting |  stdout | *running 1 test| *test result: | *thread ')",
    test_output: TestOutput::HoldsMessages(without_runs),
    frame: None,
    read,
};

/// Each status, such as `FAIL`, is aligned to end in this column. What a test printed is indented further.
const STATUS_WIDTH: usize = 12;
const PASSED: &[&str] = &["PASS", "LEAK", "FLAKY", "TMPASS", "TIMEOUT-PASS"];
/// These give no test's outcome.
const UNDECIDED: &[&str] = &["START", "SLOW", "RETRY", "DELAY", "TERMINATING", "TRMNTG", "SKIP", "SETUP", "Summary"];
const LEFT_EARLY: &str = "the process exited with 0 before this test had ended";

#[derive(Default)]
struct Test<'a, 'l> {
    /// Of its last try.
    passed: Option<bool>,
    output: &'a [&'l str],
}

fn read(lines: &[&str], reading: &mut Reading) {
    for run in runs(lines) {
        read_run(&lines[run], reading);
    }
}

fn read_run(lines: &[&str], reading: &mut Reading) {
    let mut left_early = 0;
    for ((binary, name), test) in tests(lines) {
        let Some(passed) = test.passed else { continue };
        reading.names.push(name.to_owned());
        reading.has_unit_tests |= !binary.contains("::");
        if !passed {
            reading.fail(name, || describe(&test.output.iter().map(|line| line.trim()).collect::<Vec<_>>()));
        } else if has_left_early(test.output) {
            left_early += 1;
            reading.fail(name, || (vec![LEFT_EARLY], Vec::new()));
        }
    }
    if let Some(totals) = lines.iter().rev().find_map(|line| summary(line)) {
        // The last two are from `timed out` and `exec failed`.
        let failed = tally(totals, &["failed", "timed", "exec"]);
        let ran = tally(totals, &["passed"]) + failed;
        reading.summarise("cargo", ran, failed + left_early);
        // Ignored tests and those that a filter leaves out are counted together.
        reading.is_filtered |= tally(totals, &["skipped"]) > 0;
        reading.found_none |= ran == 0;
    }
}

/// By binary and name.
fn tests<'a, 'l>(lines: &'a [&'l str]) -> BTreeMap<(&'l str, &'l str), Test<'a, 'l>> {
    let mut tests: BTreeMap<_, Test> = BTreeMap::new();
    // With `--no-capture` a test may print before its `START` line is written, so the two are paired by their order.
    let is_uncaptured_start = |line: &&str| *line == "running 1 test";
    let mut uncaptured =
        lines.chunk_by(|_, next| !is_uncaptured_start(next)).filter(|block| is_uncaptured_start(&block[0]));
    for block in lines.chunk_by(|_, next| status(next).is_none()) {
        let Some((words, title)) = status(block[0]) else { continue };
        let has_any = |known: &[&str]| words.split(' ').any(|word| known.contains(&word));
        // Recent versions put a counter first, as in `(1/4) calc tests::adds`.
        let title = title.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(title, |(_, rest)| rest);
        let Some(id) = title.split_once(' ') else { continue };
        let test = tests.entry(id).or_default();
        if !has_any(UNDECIDED) {
            test.passed = Some(has_any(PASSED) && !has_any(&["FAIL"]));
        }
        if has_any(&["START", "RETRY"])
            && let Some(output) = uncaptured.next()
        {
            test.output = output;
        } else if block.iter().any(|line| is_libtests_start(line) && !is_uncaptured_start(line)) {
            test.output = &block[1..];
        }
    }
    tests
}

/// nextest goes by the exit status alone, so it passes a test whose code calls `exit(0)`.
fn has_left_early(output: &[&str]) -> bool {
    !output.is_empty() && !output.iter().any(|line| line.trim_start().starts_with("test result: "))
}

fn is_libtests_start(line: &str) -> bool {
    line.trim_start() == "running 1 test"
}

/// The words before and after the time in `        FAIL [   0.007s] calc tests::adds`.
fn status(line: &str) -> Option<(&str, &str)> {
    let (words, rest) = line.split_at_checked(STATUS_WIDTH)?;
    let (time, title) = rest.strip_prefix(" [")?.split_once("] ")?;
    let is_time = time.bytes().all(|byte| byte.is_ascii_digit() || b" .>s".contains(&byte));
    is_time.then_some((words.trim_start(), title))
}

fn summary(line: &str) -> Option<&str> {
    let ("Summary", totals) = status(line)? else { return None };
    Some(totals.split_once(" run: ")?.1)
}

/// The lines of each run. After its summary, one that failed lists its failures again, perhaps with their output.
fn runs(lines: &[&str]) -> Vec<Range<usize>> {
    let is_start = |at: &usize| lines[*at].starts_with("    Starting ") && lines[*at].contains(" across ");
    let bounds: Vec<_> = (0..lines.len()).filter(is_start).chain([lines.len()]).collect();
    let mut runs = Vec::new();
    for pair in bounds.windows(2) {
        let own = &lines[pair[0]..pair[1]];
        let after_summary = own.iter().rposition(|line| summary(line).is_some()).map_or(own.len(), |at| at + 1);
        let recap = own[after_summary..].iter().take_while(|line| is_recap(line)).count();
        runs.push(pair[0]..pair[0] + after_summary + recap);
    }
    // Where only the end of the output is shown, as by `tail`, the summary is all there is.
    if runs.is_empty() {
        runs.extend(lines.iter().rposition(|line| summary(line).is_some()).map(|at| at..at + 1));
    }
    runs
}

fn is_recap(line: &str) -> bool {
    let is_output = ["  stdout ", "  stderr ", "    "].iter().any(|start| line.starts_with(start));
    // `Running` is the start of a `cargo test` that follows.
    status(line).is_some() || (is_output && !line.starts_with("     Running "))
}

/// Keeps libtest's lines in a run from being read as those of `cargo test`.
pub fn without_runs<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let mut kept = lines.to_vec();
    for run in runs(lines).into_iter().rev() {
        kept.drain(run);
    }
    kept
}
