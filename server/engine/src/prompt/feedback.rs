//! Chooses, mechanically, what the next iteration is shown of the last one.

use loopspec_spec::Spec;
use loopspec_spec::format::Carry;
use loopspec_stacks::sources;

use super::blocks::Block;
use crate::context::Context;
use crate::observer::Wording;
use crate::record::{AgentEnding, CheckResult, History, Iteration, Offence, Outputs, Stage, Status};
use crate::text;
use crate::workspace::Folder;

const MAX_FILES: usize = 8;
const LINES_AROUND: usize = 30;
const MAX_FILE_BYTES: usize = 1024 * 1024;
/// Imports stand at the top of a file.
const MAX_IMPORT_BYTES: usize = 16 * 1024;

fn carries(spec: &Spec, wanted: Carry) -> bool {
    spec.state.carry.iter().any(|carry| carry.get() == wanted)
}

const CONFLICTS_LABEL: &str = "files with conflicts";
const DOUBTS_LABEL: &str = "doubts about the work";

/// What to do about the last iteration. It holds no outside text, so it can stand among the instructions.
pub fn advice(history: &History) -> String {
    let mut advice = String::new();
    if !history.conflicts.is_empty() {
        advice += &format!(
            "The project has moved on, and your work was merged into it. Resolve the conflicts in the files that the \
             block \"{CONFLICTS_LABEL}\" lists, keeping what both sides meant. A file with no conflict marks has lost \
             your change, so make that again.\n"
        );
    }
    if let Some(last) = history.last_evaluated().filter(|_| history.unchecked.is_none()) {
        advice += &advice_on(last, history);
    }
    if advice.is_empty() { advice } else { format!("\n# About the work so far\n\n{advice}") }
}

fn advice_on(last: &Iteration, history: &History) -> String {
    let mut advice = String::new();
    if last.violations.iter().any(|violation| matches!(violation.offence, Offence::MovedGoalposts(_))) {
        advice += "Your edits to tests or configuration were undone, because the checks still fail with the original \
                   ones. Mend the code instead. If the goal really needs those edits, make them again, and say why in \
                   \"check_changes\".\n";
    }
    if !history.findings.doubts.is_empty() {
        advice += &format!(
            "The checks pass, but a person would have to look at what the block \"{DOUBTS_LABEL}\" lists. Mend each \
             one that is a mistake. Leave those that the goal needs, and say why in \"check_changes\". Then report \
             \"done\".\n"
        );
    }
    let is_green = last.checks.iter().all(CheckResult::passed);
    if last.status == Status::Done && is_green && history.head.tree == history.basis.tree {
        advice += "You reported \"done\" and left no change, which cannot finish the loop. If the goal was already met, \
                   report \"blocked\" and say so.\n";
    }
    advice
}

/// What the checks and the runner made of the work so far.
pub fn on_results(context: &Context, history: &History) -> Vec<Block> {
    let wording = context.wording;
    let last = history.last().filter(|_| history.unchecked.is_none() && history.rechecked.is_none());
    let rolled_back = last.filter(|last| !last.kept).map_or(&[][..], |last| &last.checks);
    let failures = |checks: &[CheckResult]| {
        checks.iter().filter(|check| !check.passed()).map(|check| describe(wording, check)).collect()
    };
    let metrics = |checks: &[CheckResult]| {
        let shown = checks.iter().filter(|check| check.value().is_some() && !check.holdout);
        shown.map(|check| format!("{}: {}\n", check.name, wording.check(check))).collect()
    };
    let mut blocks = Vec::new();
    if carries(&context.contract.spec, Carry::Failures) {
        blocks.push(Block::new("failing checks", failures(&history.head_checks), 12));
        blocks.push(Block::new("checks that failed on the work that was rolled back", failures(rolled_back), 6));
    }
    blocks.push(Block::new(CONFLICTS_LABEL, history.conflicts.join("\n"), 12));
    if let Some(last) = last {
        blocks.push(Block::new("what the runner did about the last iteration", runners_response(wording, last), 8));
    }
    let doubts = history.findings.doubts.iter();
    let doubts = doubts.map(|doubt| format!("{}:{}: {}\n", doubt.path, doubt.line, wording.doubt(doubt)));
    blocks.push(Block::new(DOUBTS_LABEL, doubts.collect(), 12));
    blocks.push(Block::new("the metrics of the files as they stand", metrics(&history.head_checks), 8));
    blocks.push(Block::new("the metrics of the work that was rolled back", metrics(rolled_back), 6));
    blocks
}

/// Earlier attempts and earlier items, the latest first, so that a cut takes the oldest.
pub fn on_past(context: &Context, history: &History) -> Vec<Block> {
    if !carries(&context.contract.spec, Carry::Notes) {
        return Vec::new();
    }
    let attempts = history.attempts.iter().rev().map(|attempt| context.wording.attempt(attempt) + "\n");
    let items = context.task.iter().flat_map(|task| task.earlier.iter().rev()).map(|item| {
        let said = [&item.summary, &item.notes]
            .into_iter()
            .flatten()
            .map(|text| format!("  {}\n", text.replace('\n', "\n  ")));
        format!("{}\n{}", context.wording.item(item), said.collect::<String>())
    });
    vec![
        Block::new("earlier iterations, the latest first", attempts.collect(), 6),
        Block::new("earlier work items and their notes, the latest first", items.collect(), 6),
    ]
}

/// The agent's own notes, the files that matter, and the last diff.
pub fn on_work(spec: &Spec, history: &History, records: &Outputs, folder: &Folder) -> Vec<Block> {
    let mut blocks = Vec::new();
    if carries(spec, Carry::Notes)
        && let Some(last) = history.last()
    {
        let summary = last.summary.as_ref().map(|summary| format!("Summary: {summary}"));
        let state = last.state.as_ref().map(|state| format!("State: {state}"));
        let lines: Vec<_> = [summary, state, last.notes.clone()].into_iter().flatten().collect();
        blocks.push(Block::new("your last report", lines.join("\n"), 4));
    }
    if carries(spec, Carry::Files) {
        for (path, line) in relevant_files(history, folder) {
            let text = folder.read_text(&path, MAX_FILE_BYTES).unwrap_or_default();
            blocks.push(excerpt(&path, text, line, super::ceiling(spec) / 4));
        }
    }
    let is_as_agent_left_it = history.unchecked.is_none() && history.rechecked.is_none();
    if carries(spec, Carry::Diff)
        && is_as_agent_left_it
        && let Some(last) = history.last()
    {
        let label = if last.kept { "the last iteration's diff" } else { "the diff that was rolled back" };
        blocks.push(Block::new(label, records.diff(last.number), 3));
    }
    blocks
}

fn describe(wording: &dyn Wording, check: &CheckResult) -> String {
    if check.holdout {
        return if check.is_pending() { String::new() } else { "hidden tests: failed\n".to_owned() };
    }
    let mut text = format!("{}: {}\n", check.name, wording.check(check));
    for failure in &check.failures {
        text += &format!("- {}\n", wording.failure(failure).replace('\n', "\n    "));
    }
    if (check.failures.is_empty() || check.no_test_failed) && !check.output.is_empty() {
        text += &format!("{}\n", check.output);
    }
    text
}

fn runners_response(wording: &dyn Wording, last: &Iteration) -> String {
    let mut lines: Vec<_> =
        last.violations.iter().map(|violation| format!("You {}.", wording.violation(violation))).collect();
    if !last.left_out.is_empty() {
        let paths = text::some_of(&last.left_out);
        lines.push(format!("These are not part of the result, as git ignores them or the checks write them: {paths}."));
    }
    let mut say = |line: &str| lines.push(line.to_owned());
    if last.interrupted {
        say("It was interrupted, and rolled back.");
    }
    match last.agent {
        AgentEnding::Capped => say("You reached the spend cap for one iteration and were stopped."),
        AgentEnding::TimedOut => say("You ran out of time and were stopped."),
        _ => {}
    }
    if !last.kept && !last.checks.is_empty() && last.violations.is_empty() {
        say("It made no progress, and was rolled back.");
    }
    if !last.kept && last.checks.iter().filter(|check| check.metric().is_some()).count() > 1 {
        say("A gain in one metric counts only if no other falls.");
    }
    if last.status == Status::Done && !last.checks.iter().all(CheckResult::passed) {
        say("You reported done, but checks fail.");
    }
    if last.checks.iter().any(|check| check.stage == Stage::CleanCheckout) {
        say("The checks pass here and fail on a clean checkout: they must not depend on files that git ignores.");
    }
    lines.join("\n")
}

/// Files that failures point at, with the line; then those that the last iteration changed; then those that the
/// former import.
fn relevant_files(history: &History, folder: &Folder) -> Vec<(String, Option<u32>)> {
    let failing = history.head_checks.iter().filter(|check| !check.passed() && !check.holdout);
    let pointed: Vec<_> = failing
        .flat_map(|check| &check.failures)
        .filter_map(|failure| Some((failure.file.clone()?, failure.line)))
        .collect();
    let changed = history.last().into_iter().flat_map(|last| &last.changed).take(MAX_FILES / 2).cloned();
    let imported = pointed
        .iter()
        .take(3)
        .flat_map(|(path, _)| sources::imports(path, &folder.read_text(path, MAX_IMPORT_BYTES).unwrap_or_default()));
    let mut files: Vec<(String, Option<u32>)> = Vec::new();
    for (path, line) in pointed.iter().cloned().chain(changed.chain(imported).map(|path| (path, None))) {
        if files.len() < MAX_FILES
            && folder.entry(path.as_bytes()).is_some()
            && !files.iter().any(|file| file.0 == path)
        {
            files.push((path, line));
        }
    }
    files
}

/// Of a file that is longer than `room` and has a failure in it, only the lines around that.
fn excerpt(path: &str, text: String, line: Option<u32>, room: usize) -> Block {
    match line {
        Some(line) if text.len() > room => {
            let skipped = (line as usize).saturating_sub(LINES_AROUND + 1);
            let lines: Vec<_> = text.lines().skip(skipped).take(2 * LINES_AROUND).collect();
            Block::new(
                &format!("file: {path}, lines {} to {} only", skipped + 1, skipped + lines.len()),
                lines.join("\n"),
                2,
            )
        }
        _ => Block::new(&format!("file: {path}"), text, 2),
    }
}
