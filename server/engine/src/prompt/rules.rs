//! Tells the agent how the loop works, and what it may change.

use loopspec_spec::Spec;
use loopspec_spec::format::{Better, Check, Glob, List};

use crate::context::Context;
use crate::record::History;
use crate::text;

const MAX_LISTED_CHECKS: usize = 10;

pub fn of_loop(context: &Context, history: &History) -> String {
    let spec = &context.contract.spec;
    let limits = context.limits();
    let mut text = format!(
        "\n# This loop\n\nThis is iteration {} of at most {}. Edit the files here; then these checks are run:\n\n{}",
        history.iterations + 1,
        limits.max_iterations,
        checks(spec)
    );
    text += &bounds(spec, context.task.is_some());
    text += "\nLast, write JSON to the file named by $LOOP_REPORT: {\"status\": \"continue\" or \"done\" or \"blocked\", \
             \"summary\": one line, \"notes\": for the next iteration}.\n";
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
    if let Some(note) = &history.gates.note {
        text += &format!("\n# Review\n\nA person has read the work, and says:\n\n{note}\n");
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
    let mut text =
        "\nYou may add tests, but the original ones must pass. Changes to manifests, check scripts and test or agent \
                    configuration are undone.\n"
            .to_owned();
    if guardrail.dependencies.get() {
        text += "Dependencies are the exception: add, change or remove them with the package manager.\n";
    }
    if has_task {
        text += "Work only on the work item below, which is also in the file named by $LOOP_ITEM_FILE.\n";
    }
    if let Some(writable) = guardrail.writable.as_ref() {
        text += &format!("Change only: {}\n", listed(writable));
    }
    if !guardrail.protect.is_empty() {
        text += &format!("Do not change: {}\n", listed(&guardrail.protect));
    }
    if !guardrail.unprotect.is_empty() {
        text += &format!("These are exceptions, which you may change: {}\n", listed(&guardrail.unprotect));
    }
    if let Some(limit) = guardrail.max_changed_lines.get() {
        text += &format!("Change at most {} lines.\n", limit.0);
    }
    text
}
