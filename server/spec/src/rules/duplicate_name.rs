use std::collections::HashSet;

use super::{Rule, RuleReport, Subject};
use crate::format::{Setting, Text};
use crate::syntax::quote;

pub const RULE: Rule = Rule {
    code: "duplicate-name",
    what: "Two checks, two data sources, or two gated actions or handoffs with the same name.",
    why: "Results, approvals and the prompt tell them apart by name.",
    advice: "Rename one of them.",
    bad: "[[evaluation.checks]]\nname = \"tests\"\nrun = \"cargo test\"\n\n\
          [[evaluation.checks]]\nname = \"tests\"\nrun = \"pytest\"",
    good: "[[evaluation.checks]]\nname = \"rust\"\nrun = \"cargo test\"\n\n\
           [[evaluation.checks]]\nname = \"python\"\nrun = \"pytest\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let spec = subject.spec;
    let actions = spec.gate.actions.iter().map(|action| &action.name);
    distinct("check", spec.checks().map(|check| &check.name).collect(), report);
    distinct("data source", spec.channels.data.iter().map(|source| &source.name).collect(), report);
    distinct(
        "action or handoff",
        actions.chain(spec.gate.handoffs.iter().map(|handoff| &handoff.name)).collect(),
        report,
    );
}

fn distinct(thing: &str, mut names: Vec<&Setting<Option<Text>>>, report: &mut RuleReport) {
    names.sort_by_key(|name| name.value_span());
    let mut seen = HashSet::with_capacity(names.len());
    for (index, setting) in names.iter().enumerate() {
        if let Some(name) = setting.text()
            && !seen.insert(name)
        {
            let message = format!("another {thing} is already called `{}`: rename one of them", name.escape_debug());
            report.error(setting.value_span(), message).replace_with(&quote(&format!("{name}-{}", index + 1)));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{analyse, marks};

    #[test]
    fn the_later_one_is_marked() {
        marks("duplicate-name", "evaluation.checks = [{ name = 'a' }]\nguardrail.checks = [{ name = «'a'» }]");
    }

    #[test]
    fn unnamed_checks_never_clash() {
        let spec = analyse("evaluation.checks = [{ run = 'x' }, { run = 'x' }, { name = 'x', run = 'y' }]").spec;
        assert_eq!(spec.check_names(), ["x (2)", "x (3)", "x"]);
    }
}
