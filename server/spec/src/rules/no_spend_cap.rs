use super::{Rule, RuleReport, Subject};
use crate::edit::Change;
use crate::format::Output;

pub const RULE: Rule = Rule {
    code: "no-spend-cap",
    what: "An agent that reports its usage, with neither a token cap nor a cost cap.",
    why: "One iteration can cost any amount, so a cap on iterations does not limit the bill.",
    advice: "Add `max_cost_usd` or `max_tokens` to `[backstop]`.",
    bad: "[agent]\npreset = \"claude\"\n\n[backstop]\nmax_iterations = 10",
    good: "[agent]\npreset = \"claude\"\n\n[backstop]\nmax_iterations = 10\nmax_cost_usd = 10.0",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let spec = subject.spec;
    let is_capped = ["max_tokens", "max_cost_usd"]
        .iter()
        .any(|key| spec.backstop.span_of(key).is_some() || subject.is_half_typed(&["backstop"], key));
    let reports_usage = spec.agent.dialect() != Output::Text;
    if reports_usage
        && !is_capped
        && let Some(table) = spec.span_of("backstop")
    {
        let finding = report.warning(table, "nothing limits what the agent spends: add `max_cost_usd` or `max_tokens`");
        for pair in ["max_cost_usd = 10.0", "max_tokens = 3_000_000"] {
            finding.fix(format!("Add `{pair}`"), vec![Change::AddPair { table, pair: pair.to_owned() }]);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{fixed, marks};

    #[test]
    fn only_a_metered_agent_is_asked_for_a_cap() {
        marks("no-spend-cap", "agent.command = 'x'\n[backstop]");
        assert_eq!(
            fixed("no-spend-cap", "agent.preset = 'codex'\n[backstop]"),
            "agent.preset = 'codex'\n[backstop]\nmax_cost_usd = 10.0"
        );
    }
}
