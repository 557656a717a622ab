use super::{Rule, RuleReport, Subject};
use crate::edit::Change;

pub const RULE: Rule = Rule {
    code: "no-sandbox",
    what: "`sandbox = false`.",
    why: "The agent and the checks can then read and change whatever you can, including the run's records.",
    advice: "Turn the sandbox back on. If the loop runs in a throwaway container, allow the finding with a comment.",
    bad: "[guardrail]\nsandbox = false",
    good: "[guardrail]\n# loopspec: allow(no-sandbox) this runs in a throwaway container\nsandbox = false",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let sandbox = &subject.spec.guardrail.sandbox;
    if !sandbox.get() {
        let message =
            "without the sandbox the agent can reach all your files and any host: use this only in a container";
        report
            .warning(sandbox.value_span(), message)
            .suggest("Change to true", vec![Change::Replace(sandbox.value_span(), "true".to_owned())]);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_false_is_marked() {
        crate::testing::marks("no-sandbox", "guardrail.sandbox = «false»");
        crate::testing::marks("no-sandbox", "guardrail.sandbox = true");
    }
}
