use super::{Rule, RuleReport, Subject};
use crate::edit::Change;
use crate::format::{Agent, Check, Setting};
use crate::{Span, Spec};

pub const RULE: Rule = Rule {
    code: "conflicting-keys",
    what: "Two keys that cannot be used together.",
    why: "One of them would have to be ignored, and loopspec never ignores a key.",
    advice: "Remove the one that you do not need.",
    bad: "[gate]\nnone = \"The result stays on a branch.\"\nreview_every = 3",
    good: "[gate]\nreview_every = 3",
    check,
};

/// A key's name and place, or `None` if it is not written.
type Written<'a> = Option<(&'a str, Span)>;

fn written<'a, T>(name: &'a str, setting: &Setting<T>) -> Written<'a> {
    setting.place.map(|place| (name, place.key))
}

/// A key that is switched off, as by `false` or `[]`, conflicts with nothing.
fn written_and_on<'a, T>(name: &'a str, setting: &Setting<T>, is_on: bool) -> Written<'a> {
    if is_on { written(name, setting) } else { None }
}

/// Reports `key` if it is written together with any of `others`.
fn exclude(report: &mut RuleReport, key: Written, others: &[Written]) {
    let Some((name, span)) = key else { return };
    let Some((other, _)) = others.iter().flatten().next() else { return };
    report
        .error(span, format!("`{name}` cannot be used with `{other}`: remove one of them"))
        .suggest(format!("Remove `{name}`"), vec![Change::Remove(span)]);
}

fn check(subject: &Subject, report: &mut RuleReport) {
    let spec = subject.spec;
    let Spec { gate, queue, guardrail, .. } = spec;
    let gates = [
        written_and_on("before_start", &gate.before_start, gate.before_start.get()),
        written("review_every", &gate.review_every),
        written("review_after_lines", &gate.review_after_lines),
        written_and_on("actions", &gate.actions, !gate.actions.is_empty()),
        written_and_on("handoffs", &gate.handoffs, !gate.handoffs.is_empty()),
    ];
    exclude(report, written("none", &gate.none), &gates);
    exclude(report, written("run", &queue.run), &[written("file", &queue.file)]);
    exclude(report, written("planner", &queue.planner), &[written("file", &queue.file), written("run", &queue.run)]);
    if !guardrail.sandbox.get() {
        let no_sandbox = [written("sandbox = false", &guardrail.sandbox)];
        for check in spec.checks() {
            exclude(report, written_and_on("hidden", &check.hidden, !check.hidden.is_empty()), &no_sandbox);
        }
        exclude(report, written_and_on("network", &guardrail.network, !guardrail.network.is_empty()), &no_sandbox);
    }
    if queue.concurrency.0 > 1 && queue.stack.get() {
        exclude(report, written("concurrency", &queue.concurrency), &[written("stack", &queue.stack)]);
    }
    for source in spec.channels.data.iter() {
        exclude(report, written("run", &source.run), &[written("file", &source.file)]);
    }
    for check in spec.checks() {
        inspect_check(check, report);
    }
    inspect_agent(&spec.agent, report);
    if let Some(planner) = &*queue.planner {
        inspect_agent(planner, report);
    }
}

fn inspect_check(check: &Check, report: &mut RuleReport) {
    let at_least = written("at_least", &check.at_least);
    let at_most = written("at_most", &check.at_most);
    let better = written("better", &check.better);
    let rubric = written("rubric", &check.rubric);
    let junit = written("junit", &check.junit);
    let command_keys = [written("run", &check.run), junit, written("hidden", &check.hidden)];
    let metric_keys = [at_least, at_most, better];

    exclude(report, rubric, &command_keys);
    if check.better.get() != check.direction() {
        exclude(report, better, &[at_least, at_most]);
    }
    if command_keys.iter().all(Option::is_none) {
        exclude(report, rubric, &metric_keys);
    }
    exclude(report, junit, &metric_keys);
    exclude(report, at_most, &[at_least]);
    if rubric.is_none() {
        exclude(report, written("judge", &check.judge), &command_keys);
    }
    if let Some(judge) = &*check.judge {
        inspect_agent(judge, report);
    }
}

fn inspect_agent(agent: &Agent, report: &mut RuleReport) {
    let preset = [written("preset", &agent.preset)];
    exclude(report, written("command", &agent.command), &preset);
    if agent.command.is_absent() {
        exclude(report, written("output", &agent.output), &preset);
    } else if agent.preset.is_absent() {
        exclude(report, written("args", &agent.args), &[written("command", &agent.command)]);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{fixed, marks};

    #[test]
    fn the_extra_key_is_marked() {
        marks("conflicting-keys", "[agent]\npreset = 'claude'\n«command» = 'x'");
        marks("conflicting-keys", "[guardrail]\nsandbox = false\n«network» = ['a.example']");
        marks("conflicting-keys", "[gate]\nnone = 'x'\nbefore_start = false\nactions = []");
    }

    #[test]
    fn removal_keeps_comments_in_any_spelling() {
        assert_eq!(
            fixed("conflicting-keys", "[gate]\nnone = 'x' # why\nreview_every = 2"),
            "[gate]\n# why\nreview_every = 2"
        );
        assert_eq!(fixed("conflicting-keys", "gate = { none = 'x', review_every = 2 }"), "gate = { review_every = 2 }");
        assert_eq!(
            fixed("conflicting-keys", "gate.none = 'x'\r\ngate.review_every = 2\r\n"),
            "gate.review_every = 2\r\n"
        );
    }
}
