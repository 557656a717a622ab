use super::{Rule, RuleReport, Subject};
use crate::edit::Change;
use crate::format::{Agent, Fault, Key, When, lookup};
use crate::{Span, template};

pub const RULE: Rule = Rule {
    code: "missing-key",
    what: "A table that lacks a key which it needs.",
    why: "There is no safe default for an objective, an iteration cap or a check's command.",
    advice: "Add the key that the message names.",
    bad: "[backstop]\nmax_time = \"2h\"",
    good: "[backstop]\nmax_iterations = 10\nmax_time = \"2h\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let spec = subject.spec;
    let mut needs = Needs { subject, report };
    for fault in subject.faults {
        if let Fault::MissingKey { table, span, key } = fault
            && !table.is_empty()
        {
            needs.one_of(table, *span, &[key.name], |_| false);
        }
    }
    needs.agent(&["agent"], spec.span_of("agent"), &spec.agent);
    if let Some(planner) = &*spec.queue.planner {
        needs.agent(&["queue", "planner"], spec.queue.span_of("planner"), planner);
    }
    for check in spec.checks() {
        if let Some(judge) = &*check.judge {
            needs.agent(&["evaluation", "checks", "judge"], check.span_of("judge"), judge);
        }
    }
    for (slot, checks) in [("guardrail", &spec.guardrail.checks), ("evaluation", &spec.evaluation.checks)] {
        for check in checks.iter().filter(|check| check.run.is_absent() && check.rubric.is_empty()) {
            needs.one_of(&[slot, "checks"], check.value_span(), &["run", "rubric"], |_| false);
        }
    }
    for source in spec.channels.data.iter() {
        let has = |key: &str| source.span_of(key).is_some();
        needs.one_of(&["channels", "data"], source.value_span(), &["file", "run"], has);
    }
    if let Some(span) = spec.span_of("queue") {
        needs.one_of(&["queue"], span, &["file", "run", "planner"], |key| spec.queue.span_of(key).is_some());
    }
    if let Some(span) = spec.span_of("gate") {
        let gate = &spec.gate;
        let has_gate = gate.before_start.get() || !gate.actions.is_empty() || !gate.handoffs.is_empty();
        let keys = ["none", "review_every", "review_after_lines"];
        needs.one_of(&["gate"], span, &keys, |key| has_gate || gate.span_of(key).is_some());
    }
    for check in spec.checks() {
        if ["better", "at_least", "at_most"].iter().any(|key| check.span_of(key).is_some()) {
            continue;
        }
        let metric_key = ["warn_at", "samples", "min_gain"].iter().find_map(|key| Some((key, check.span_of(key)?)));
        if let Some((name, span)) = metric_key {
            report.error(span, format!("`{name}` works only on a metric: add `better`, `at_least` or `at_most`"));
        }
    }
    let checks = &spec.evaluation.checks;
    if spec.stop.when.get() == When::Plateau
        && !checks.is_empty()
        && checks.iter().all(|check| check.direction().is_none())
    {
        report.error(
            spec.stop.when.value_span(),
            "`plateau` needs a metric to watch: give a check `better`, `at_least` or `at_most`",
        );
    }
    if checks.is_written() && checks.is_empty() && !subject.is_half_typed(&["evaluation"], "checks") {
        report.error(checks.value_span(), "`checks` is empty: add at least one check");
    }
}

struct Needs<'a> {
    subject: &'a Subject<'a>,
    report: &'a mut RuleReport,
}

impl Needs<'_> {
    fn agent(&mut self, table: &[&str], span: Option<Span>, agent: &Agent) {
        if let Some(span) = span {
            self.one_of(table, span, &["command", "preset"], |key| agent.span_of(key).is_some());
        }
    }

    /// Reports the table unless it `has` one of `keys`. The fix writes the first of them.
    fn one_of(&mut self, table: &[&str], span: Span, keys: &[&str], has: impl Fn(&str) -> bool) {
        if keys.iter().any(|key| has(key) || self.subject.is_half_typed(table, key)) {
            return;
        }
        let finding = self.report.error(span, format!("`{}` needs `{}`", table.join("."), keys.join("` or `")));
        let path = [table, &keys[..1]].concat();
        if let Some(key) = lookup(&path) {
            finding.fix(format!("Add `{}`", key.name), vec![addition(self.subject.text, &path, key, span)]);
        }
    }
}

fn addition(text: &str, path: &[&str], key: &Key, table: Span) -> Change {
    let has_header = table.lines(text).of(text).trim_start().starts_with('[');
    if has_header && !key.kind.keys().is_empty() {
        return Change::Append(template::plain(&template::table(path, key)) + "\n");
    }
    Change::AddPair { table, pair: template::plain(&template::pair(key)).replace("\"\"", "\"TODO\"") }
}

#[cfg(test)]
mod tests {
    use crate::testing::{fixed, marks};

    #[test]
    fn the_key_is_added_in_the_tables_own_spelling() {
        for (without, with) in [
            ("[backstop]\r\nmax_time = '1h' # c\r\n", "[backstop]\r\nmax_time = '1h' # c\r\nmax_iterations = 10\r\n"),
            ("backstop.max_time = '1h'\n", "backstop.max_time = '1h'\nbackstop.max_iterations = 10\n"),
            ("backstop = { max_time = '1h' }", "backstop = { max_time = '1h', max_iterations = 10 }"),
            ("backstop = {}", "backstop = {max_iterations = 10}"),
            ("[[evaluation.checks]]\nname = 'a'", "[[evaluation.checks]]\nname = 'a'\nrun = \"TODO\""),
            ("evaluation.checks = [{ name = 'a' }]", "evaluation.checks = [{ name = 'a', run = \"TODO\" }]"),
            (
                "[agent.price]\ninput = 1\noutput = 1",
                "[agent]\ncommand = \"TODO\"\n\n[agent.price]\ninput = 1\noutput = 1",
            ),
        ] {
            assert_eq!(fixed("missing-key", without), with);
        }
    }

    #[test]
    fn an_empty_gate_or_list_of_checks_is_not_enough() {
        marks("missing-key", "[«gate»]\nbefore_start = false");
        marks("missing-key", "evaluation.checks = «[]»");
    }
}
