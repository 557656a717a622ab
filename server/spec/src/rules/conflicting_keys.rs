use super::{Report, Rule, Subject};
use crate::Span;
use crate::edit::Change;
use crate::format::{Agent, Setting};

pub const RULE: Rule = Rule {
    code: "conflicting-keys",
    what: "Two keys that exclude each other.",
    why: "One of the two would have to be ignored, and no key ever is.",
    bad: "[gate]\nnone = \"The result stays on a branch.\"\nreview_every = 3",
    good: "[gate]\nreview_every = 3",
    check,
};

type Written<'a> = Option<(&'a str, Span)>;

fn written<'a, T>(name: &'a str, setting: &Setting<T>) -> Written<'a> {
    setting.place.map(|place| (name, place.key))
}

fn exclude(report: &mut Report, extra: Written, others: &[Written]) {
    if let (Some((name, span)), Some((other, _))) = (extra, others.iter().flatten().next()) {
        report
            .error(span, format!("`{name}` cannot be used with `{other}`: remove one of them"))
            .suggest(format!("Remove `{name}`"), vec![Change::Remove(span)]);
    }
}

fn check(subject: &Subject, report: &mut Report) {
    let spec = subject.spec;
    let (gate, queue, guardrail) = (&spec.gate, &spec.queue, &spec.guardrail);
    let gates = [
        written("before_start", &gate.before_start).filter(|_| gate.before_start.get()),
        written("review_every", &gate.review_every),
        written("review_after_lines", &gate.review_after_lines),
        written("actions", &gate.actions).filter(|_| !gate.actions.is_empty()),
        written("handoffs", &gate.handoffs).filter(|_| !gate.handoffs.is_empty()),
    ];
    exclude(report, written("none", &gate.none), &gates);
    exclude(report, written("run", &queue.run), &[written("file", &queue.file)]);
    exclude(report, written("planner", &queue.planner), &[written("file", &queue.file), written("run", &queue.run)]);
    if !guardrail.sandbox.get() {
        let network = written("network", &guardrail.network).filter(|_| !guardrail.network.is_empty());
        let hidden = spec.checks().map(|check| written("hidden", &check.hidden).filter(|_| !check.hidden.is_empty()));
        hidden.chain([network]).for_each(|key| exclude(report, key, &[written("sandbox = false", &guardrail.sandbox)]));
    }
    let concurrency = written("concurrency", &queue.concurrency).filter(|_| queue.concurrency.0 > 1);
    exclude(report, concurrency, &[written("stack", &queue.stack).filter(|_| queue.stack.get())]);
    for source in spec.channels.data.iter() {
        exclude(report, written("run", &source.run), &[written("file", &source.file)]);
    }
    for check in spec.checks() {
        let commands = [written("run", &check.run), written("junit", &check.junit), written("hidden", &check.hidden)];
        exclude(report, written("rubric", &check.rubric), &commands);
        let thresholds = [written("at_least", &check.at_least), written("at_most", &check.at_most)];
        exclude(
            report,
            written("better", &check.better).filter(|_| check.better.get() != check.direction()),
            &thresholds,
        );
        let metric = [thresholds[0], thresholds[1], written("better", &check.better)];
        exclude(report, written("rubric", &check.rubric).filter(|_| commands.iter().all(Option::is_none)), &metric);
        exclude(report, written("junit", &check.junit), &metric);
        exclude(report, written("at_most", &check.at_most), &[written("at_least", &check.at_least)]);
        exclude(report, written("judge", &check.judge).filter(|_| check.rubric.is_absent()), &commands);
        check.judge.iter().for_each(|judge| check_agent(judge, report));
    }
    check_agent(&spec.agent, report);
    queue.planner.iter().for_each(|planner| check_agent(planner, report));
}

fn check_agent(agent: &Agent, report: &mut Report) {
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
