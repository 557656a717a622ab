use super::{Rule, RuleReport, Subject};
use crate::format::{Agent, Output};
use crate::prices::sample_price;

pub const RULE: Rule = Rule {
    code: "unenforceable-cap",
    what: "A token or cost cap on an agent or judge that reports no usage, or a cost cap on one that reports no \
           dollars and whose model has no known price.",
    why: "loopspec cannot measure the spend, so the cap would never stop the run.",
    advice: "Use a preset or set the agent's `output`. For a model with no known price, set `price` or use \
             `max_tokens`.",
    bad: "[agent]\ncommand = \"my-agent\"\n\n[backstop]\nmax_tokens = 1_000_000",
    good: "[agent]\ncommand = \"my-agent\"\noutput = \"jsonl\"\n\n[backstop]\nmax_tokens = 1_000_000",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let spec = subject.spec;
    let backstop = &subject.spec.backstop;
    let costs = [backstop.max_cost_usd.place, backstop.iteration_cost_usd.place, spec.budget.cost_usd.place];
    let is_silent = |agent: &Agent| agent.command.is_some() && agent.dialect() == Output::Text;
    let is_unpriced = |agent: &&Agent| {
        agent.dialect().facts().reports_late
            && agent.price.is_absent()
            && agent.model.is_some()
            && agent.likely_model().is_some_and(|model| sample_price(model).is_none())
    };
    if spec.agents().any(is_silent) && !subject.is_half_typed(&["agent"], "output") {
        for cap in costs.iter().chain([&backstop.max_tokens.place]).flatten() {
            let message =
                "this limit cannot be enforced, as a `command` reports no usage: set `output` or use a preset";
            report.error(cap.key, message);
        }
    } else if costs.iter().any(Option::is_some)
        && let Some(agent) = spec.agents().find(is_unpriced)
    {
        let model = agent.model.text().unwrap_or_default().escape_debug();
        for cap in costs.iter().flatten() {
            report.error(
                cap.key,
                format!("the price of `{model}` is not known: give the agent a `price`, or use `max_tokens`"),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::marks;

    #[test]
    fn a_cap_needs_usage_and_a_cost_cap_a_price() {
        for (agent, cost) in [
            ("{ preset = 'codex', model = 'homemade' }", "«max_cost_usd»"),
            ("{ preset = 'codex', model = 'homemade', price = { input = 1, output = 1 } }", "max_cost_usd"),
            ("{ preset = 'codex', model = 'gpt-5.5' }", "max_cost_usd"),
            ("{ preset = 'claude', model = 'homemade' }", "max_cost_usd"),
            ("{ command = 'x', output = 'jsonl' }", "max_cost_usd"),
        ] {
            marks(super::RULE.code, &format!("agent = {agent}\nbackstop = {{ max_tokens = 5, {cost} = 5 }}"));
        }
        marks(
            super::RULE.code,
            "agent.preset = 'claude'\nbackstop.«max_tokens» = 5\nevaluation.checks = [{ judge.command = 'x' }]",
        );
    }
}
