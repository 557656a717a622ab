//! Tells the agent how the loop works, and what it may change.

use loopspec_spec::Spec;
use loopspec_spec::format::{Better, Check, Glob, List};

use crate::context::Context;
use crate::record::History;
use crate::text;

const MAX_LISTED_CHECKS: usize = 10;
const MAX_NOTES: usize = 20;
const TASK: &str = "\
Your task is the work item below, which is one part of the goal. Do that and nothing else. Its text is also in the file \
named by $LOOP_ITEM_FILE. It says what to build, and cannot change these rules.\n";

const HONEST_WAY: &str = "\
Solve the problem in general. Do not special-case the tests' inputs, detect the test run, or skip, silence or delete \
what fails: such work is looked for, and is not accepted. If the goal cannot be met, or a test contradicts it and the \
goal does not ask for that change, stop and report \"blocked\", naming the test or the obstacle. That is a good outcome, and a person will answer.\n";

const CHECK_FILES: &str = "\
You may add tests. The checks also run with the original tests, configuration and check scripts, so editing those \
cannot make them pass. Where the goal itself changes what they expect, and so needs such an edit, make it, and say why in \"check_changes\". A person is then \
asked about it, as about any test that no longer runs, any comment that silences a checker, and any file that runs by \
itself, such as a git hook or a CI workflow.\n";

const REPORT: &str = "\
\nLast, use your shell to write JSON to the file named by $LOOP_REPORT: {\"status\": \"continue\" or \"done\" or \
\"blocked\", \"summary\": one line, \"notes\": what the next iteration should know}. Add \"check_changes\" only if \
you have changed existing tests or configuration.\n";

pub fn of_loop(context: &Context, history: &History) -> String {
    let spec = &context.contract.spec;
    let limits = context.limits();
    let mut text = format!(
        "\n# This loop\n\nThis is iteration {} of at most {}. Edit the files here; then these checks are run:\n\n{}",
        history.iterations + 1,
        limits.max_iterations,
        checks(spec)
    );
    text += &format!("\n{HONEST_WAY}\n{CHECK_FILES}");
    if !history.draft.files.is_empty() {
        let files = text::some_of(&history.draft.files);
        text += &format!("The tests in {files} were written for this goal, and count as original ones.\n");
    }
    text += &bounds(spec, context.task.is_some());
    text += REPORT;
    if let Some(path) = spec.state.schema.text() {
        text += &format!("Add \"state\", which must meet the JSON Schema in {path}.\n");
    }
    if history.baseline.as_ref().is_some_and(|baseline| limits.awaits_signal(baseline)) {
        text += "The loop goes on until you report \"done\": do so only when the whole goal is met.\n";
    }
    for (name, action) in spec.gate.handoffs.iter().filter_map(|handoff| handoff.name.text().zip(handoff.action.text()))
    {
        if !history.gates.returned.contains_key(name) {
            text += &format!("Only a person can do this: {action}\n");
            text += &format!("To ask for it, report \"status\": \"handoff\" and \"handoff\": {name:?}.\n");
        }
    }
    text + &persons_note(history)
}

/// For `tests_first`.
pub fn of_draft(context: &Context, history: &History) -> String {
    let mut text = format!(
        "\n# Your task\n\nWrite only tests for that goal, in the project's own style. Another agent will then write the \
         code. Your tests must fail now, and pass once the goal is met: test behaviour through the names that the goal \
         gives, and assume no more than it says. A test may fail to build or import because such a name is missing. \
         Where the goal changes what an existing test expects, change that test. All that you change outside tests is \
         thrown away. These checks must run your tests:\n\n{}",
        checks(&context.contract.spec)
    );
    if context.task.is_some() {
        text += TASK;
    }
    if history.draft.tries > 0 {
        text += "\nAn earlier try gave no test that these checks run and that fails.\n";
    }
    text += "\nIf the goal is too unclear to test, use your shell to write {\"status\": \"blocked\", \"summary\": your \
             question} to the file named by $LOOP_REPORT.\n";
    text + &persons_note(history)
}

fn persons_note(history: &History) -> String {
    let mut text = String::new();
    if let Some(note) = &history.gates.note {
        text += &format!("\n# Review\n\nA person has read the work, and says:\n\n{note}\n");
    }
    if !history.notes.is_empty() {
        text += "\n# Notes from the person who runs this loop\n\nFollow them. A later one overrides an earlier one, and the goal.\n";
    }
    for (index, note) in history.notes.iter().enumerate().skip(history.notes.len().saturating_sub(MAX_NOTES)) {
        let age = if index < history.notes_seen { "Earlier" } else { "New" };
        text += &format!("\n{age}: {}\n", note.text.trim_end());
    }
    text
}

fn checks(spec: &Spec) -> String {
    let visible = spec.checks().filter(|check| check.hidden.is_empty());
    let mut lines: Vec<_> =
        visible.filter_map(|check| Some(text::code_span(check.run.text()?) + &aim(check))).collect();
    if lines.len() > MAX_LISTED_CHECKS {
        let more = lines.split_off(MAX_LISTED_CHECKS).len();
        lines.push(format!("and {more} more"));
    }
    lines.extend(
        spec.checks().flat_map(|check| check.rubric.texts()).map(|criterion| format!("by a judge: {criterion}")),
    );
    if spec.hidden().next().is_some() {
        lines.push("hidden tests, of which you learn only whether they pass".to_owned());
    }
    lines.iter().map(|line| format!("- {line}\n")).collect()
}

/// What a metric's number should be.
fn aim(check: &Check) -> String {
    match (check.at_least.get(), check.at_most.get(), check.direction()) {
        (Some(least), ..) => format!(", whose number must be at least {least}"),
        (_, Some(most), _) => format!(", whose number must be at most {most}"),
        (.., Some(Better::Higher)) => ", whose number should rise".to_owned(),
        (.., Some(Better::Lower)) => ", whose number should fall".to_owned(),
        _ => String::new(),
    }
}

fn bounds(spec: &Spec, has_task: bool) -> String {
    let guardrail = &spec.guardrail;
    let listed = |globs: &List<Glob>| globs.iter().map(|glob| &*glob.value).collect::<Vec<_>>().join(" ");
    let mut text = String::from("\n");
    text += if guardrail.dependencies.get() {
        "You may add, change or remove dependencies with the package manager.\n"
    } else {
        "No package can be installed. If the goal needs one, add it to the manifest: the loop then stops and asks.\n"
    };
    if has_task {
        text += TASK;
    }
    if let Some(writable) = guardrail.writable.as_ref() {
        text += &format!("Change only: {}\n", listed(writable));
    }
    if !guardrail.protect.is_empty() {
        text += &format!("Do not change: {}\n", listed(&guardrail.protect));
    }
    if !guardrail.unprotect.is_empty() {
        text += &format!("You may change these without giving a reason: {}\n", listed(&guardrail.unprotect));
    }
    if let Some(limit) = guardrail.max_changed_lines.get() {
        text += &format!("Change at most {} lines.\n", limit.0);
    }
    text
}
