//! Chooses, mechanically, what the next iteration is shown.

use loopspec_spec::format::Carry;

use super::blocks::Block;
use crate::Contract;
use crate::record::{AgentEnding, CheckResult, Iteration, Log, Status};
use crate::workspace::Folder;

const MAX_FILES: usize = 8;
const LINES_AROUND: usize = 30;
const MAX_FILE_BYTES: usize = 1024 * 1024;

pub fn gather(
    contract: &Contract,
    log: &Log,
    folder: &Folder,
    data: Vec<(String, String)>,
    ceiling: usize,
) -> Vec<Block> {
    let history = &log.history;
    let carries = |wanted: Carry| contract.spec.state.carry.iter().any(|carry| carry.get() == wanted);
    let mut blocks = Vec::new();
    let mut add = |label: &str, text: String, weight| {
        blocks.extend((!text.trim().is_empty()).then(|| Block { label: label.to_owned(), text, weight }));
    };
    let last = history.last();
    let rolled_back =
        last.filter(|last| !last.kept).into_iter().flat_map(|last| &last.checks).filter(|check| !check.passed());
    let failing: Vec<_> = history.head_checks.iter().filter(|check| !check.passed()).collect();
    if carries(Carry::Failures) {
        add("failing checks", failing.iter().map(|check| describe(check)).collect(), 12);
        add("checks that failed on the work that was rolled back", rolled_back.map(describe).collect(), 6);
    }
    add("what the runner did about the last iteration", last.map(feedback).unwrap_or_default(), 8);
    let shown = |check: &&CheckResult| check.value.is_some() && !check.holdout;
    let measured = |checks: &[CheckResult]| {
        checks.iter().filter(shown).map(|check| format!("{}: {}\n", check.name, check.headline())).collect()
    };
    add("the metrics of the files as they stand", measured(&history.head_checks), 8);
    add(
        "the metrics of the work that was rolled back",
        last.filter(|last| !last.kept).map(|last| measured(&last.checks)).unwrap_or_default(),
        6,
    );
    for (label, text) in data {
        add(&label, text, if label == super::ITEM { 24 } else { 6 });
    }
    if let Some(last) = last.filter(|_| carries(Carry::Notes)) {
        let state = last.state.as_ref().map(|state| format!("State: {state}"));
        let lines =
            last.summary.iter().map(|summary| format!("Summary: {summary}")).chain(state).chain(last.notes.clone());
        add("your last report", lines.collect::<Vec<_>>().join("\n"), 4);
    }
    if carries(Carry::Files) {
        for (path, line) in telling_files(&failing, last, folder) {
            let text = folder.read_text(&path, MAX_FILE_BYTES).unwrap_or_default();
            let (label, text) = excerpt(&path, text, line, ceiling / 4);
            add(&label, text, 2);
        }
    }
    if let Some(last) = last.filter(|_| carries(Carry::Diff)) {
        let diff = std::fs::read_to_string(log.iteration_dir(last.number).join("changes.diff")).unwrap_or_default();
        add(if last.kept { "the last iteration's diff" } else { "the diff that was rolled back" }, diff, 3);
    }
    blocks
}

fn describe(check: &CheckResult) -> String {
    if check.holdout {
        return if check.is_pending() { String::new() } else { "hidden tests: failed\n".to_owned() };
    }
    let mut text = format!("{}: {}\n", check.name, check.headline());
    for failure in &check.failures {
        let place = failure.place().map(|place| format!("{place}: ")).unwrap_or_default();
        text += &format!("- {place}{}\n", failure.title().replace('\n', "\n    "));
    }
    if (check.failures.is_empty() || check.no_test_failed) && !check.output.is_empty() {
        text += &format!("{}\n", check.output);
    }
    text
}

fn feedback(last: &Iteration) -> String {
    let mut lines: Vec<_> = last.violations.iter().map(|violation| format!("You {}.", violation.message)).collect();
    if !last.left_out.is_empty() {
        let paths = crate::text::some_of(&last.left_out);
        lines.push(format!("These are not part of the result, as git ignores them or the checks write them: {paths}."));
    }
    let is_red = !last.checks.iter().all(CheckResult::passed);
    let is_unclean = last.checks.iter().any(|check| check.stage == crate::Stage::CleanCheckout);
    let remarks = [
        (last.interrupted, "It was interrupted, and rolled back."),
        (last.agent == AgentEnding::Capped, "You reached the spend cap for one iteration and were stopped."),
        (last.agent == AgentEnding::TimedOut, "You ran out of time and were stopped."),
        (
            !last.kept && !last.checks.is_empty() && last.violations.is_empty(),
            "It made no progress, and was rolled back.",
        ),
        (
            !last.kept && last.checks.iter().filter(|check| check.metric.is_some()).count() > 1,
            "A gain in one metric counts only if no other falls.",
        ),
        (last.status == Status::Done && is_red, "You reported done, but checks fail."),
        (
            is_unclean,
            "The checks pass here and fail on a clean checkout: they must not depend on files that git ignores.",
        ),
    ];
    lines.extend(remarks.into_iter().filter(|remark| remark.0).map(|remark| remark.1.to_owned()));
    lines.join("\n")
}

/// Files that failures point at, then those that the last iteration changed, then those that the former import.
fn telling_files(failing: &[&CheckResult], last: Option<&Iteration>, folder: &Folder) -> Vec<(String, Option<u32>)> {
    let failures = failing.iter().filter(|check| !check.holdout).flat_map(|check| &check.failures);
    let pointed: Vec<_> = failures.filter_map(|failure| Some((failure.file.clone()?, failure.line))).collect();
    let changed = last.into_iter().flat_map(|last| &last.changed).take(MAX_FILES / 2).map(|path| (path.clone(), None));
    let imported = pointed.iter().take(3).flat_map(|(path, _)| imports(path, folder)).map(|path| (path, None));
    let mut files: Vec<(String, Option<u32>)> = Vec::new();
    for (path, line) in pointed.iter().cloned().chain(changed).chain(imported) {
        if files.len() < MAX_FILES
            && folder.entry(path.as_bytes()).is_some()
            && !files.iter().any(|file| file.0 == path)
        {
            files.push((path, line));
        }
    }
    files
}

fn imports(path: &str, folder: &Folder) -> Vec<String> {
    loopspec_stacks::sources::imports(path, &folder.read_text(path, 16 * 1024).unwrap_or_default())
}

/// A file's label and text; of a long one with a failure in it, the lines around that.
fn excerpt(path: &str, text: String, line: Option<u32>, room: usize) -> (String, String) {
    let Some(line) = line.filter(|_| text.len() > room) else { return (format!("file: {path}"), text) };
    let skipped = (line as usize).saturating_sub(LINES_AROUND + 1);
    let lines: Vec<_> = text.lines().skip(skipped).take(2 * LINES_AROUND).collect();
    (format!("file: {path}, lines {} to {} only", skipped + 1, skipped + lines.len()), lines.join("\n"))
}
