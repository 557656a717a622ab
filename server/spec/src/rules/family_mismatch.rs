use super::{Rule, RuleReport, Subject};
use crate::format::Family;

pub const RULE: Rule = Rule {
    code: "family-mismatch",
    what: "A `family` that does not fit the spec: `human-checkpointed` with no review, `multi-agent` with no queue or \
           judge, or `self-refinement` with no rubric or metric.",
    why: "The family is only a label, so a reader would count on something that the run does not do.",
    advice: "Add what is missing, or change the family.",
    bad: "family = \"human-checkpointed\"\n\n[gate]\nnone = \"The result stays on a branch.\"",
    good: "family = \"human-checkpointed\"\n\n[gate]\nreview_every = 3",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let spec = subject.spec;
    let has_rubric = || spec.checks().any(|check| !check.rubric.is_empty());
    let lack = match spec.family.get() {
        Family::HumanCheckpointed if !spec.gate.has_review() => {
            "no person ever reviews the work: add `gate.review_every`"
        }
        Family::MultiAgent if !spec.has("queue") && !has_rubric() => "only one agent works: add a `[queue]` or a judge",
        Family::SelfRefinement if !has_rubric() && spec.checks().all(|check| check.direction().is_none()) => {
            "no check measures whether the work gets better: add a metric or a rubric"
        }
        _ => return,
    };
    let span = spec.family.value_span();
    let change = vec![crate::edit::Change::Replace(span, "\"autonomous\"".to_owned())];
    report.warning(span, format!("{lack}, or change the family")).suggest("Change to \"autonomous\"", change);
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_family_needs_its_mark() {
        for (family, mark) in [
            ("human-checkpointed", "gate.review_after_lines = 500"),
            ("multi-agent", "queue.run = 'ls'"),
            ("self-refinement", "evaluation.checks = [{ run = './bench', better = 'lower' }]"),
        ] {
            crate::testing::marks("family-mismatch", &format!("family = «'{family}'»"));
            crate::testing::marks("family-mismatch", &format!("family = '{family}'\n{mark}"));
        }
    }
}
