use super::{Rule, RuleReport, Subject};

pub const RULE: Rule = Rule {
    code: "self-graded",
    what: "A rubric that is judged by the same model that does the work.",
    why: "A model tends to approve its own work. Its verdict is not counted as evidence, so the run ends as \
          `unproven`.",
    advice: "Give the check a `judge` with another model.",
    bad: "[agent]\npreset = \"claude\"\n\n[[evaluation.checks]]\nrubric = [\"Each error names its cause.\"]",
    good: "[agent]\npreset = \"claude\"\n\n\
           [[evaluation.checks]]\nrubric = [\"Each error names its cause.\"]\njudge = { preset = \"codex\" }",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    for check in subject.spec.checks().filter(|check| check.is_self_graded(&subject.spec.agent)) {
        let span = check.span_of("judge").unwrap_or(check.rubric.key_span());
        let is_guessed = check.judge.is_some() && subject.spec.agent.model.is_absent();
        let advice = if is_guessed {
            "name another `model` here, or in `[agent]`"
        } else {
            "give the check a `judge` with another model"
        };
        report.warning(span, format!("the model that does the work would also judge it: {advice}"));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn another_model_or_another_agent_is_independent() {
        for judge in [
            "«judge» = { preset = 'claude', model = 'opus' }",
            "judge = { preset = 'claude', model = 'sonnet' }",
            "judge.command = 'x'",
        ] {
            crate::testing::marks(
                "self-graded",
                &format!("agent.preset = 'claude'\n[[evaluation.checks]]\nrubric = ['a']\n{judge}"),
            );
        }
    }
}
