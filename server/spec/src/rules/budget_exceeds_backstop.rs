use super::{Rule, RuleReport, Subject};
use crate::edit::Change;

pub const RULE: Rule = Rule {
    code: "budget-exceeds-backstop",
    what: "A value in `[budget]` that is not below its cap in `[backstop]`.",
    why: "The budget is meant to end the run cleanly between two iterations. Here the cap ends it first, perhaps in \
          the middle of one.",
    advice: "Lower the budget, or raise the cap.",
    bad: "[backstop]\nmax_iterations = 10\n\n[budget]\niterations = 10",
    good: "[backstop]\nmax_iterations = 10\n\n[budget]\niterations = 8",
    check,
};

/// The fixes set the budget to this share of its cap.
const SHARE: f64 = 0.8;

fn check(subject: &Subject, report: &mut RuleReport) {
    let budget = &subject.spec.budget;
    let backstop = &subject.spec.backstop;
    if let Some(plan) = budget.iterations.get()
        && let Some(cap) = backstop.max_iterations.get()
        && plan >= cap
    {
        let message =
            format!("the budget of {} iterations is not below `max_iterations = {}`: lower it", plan.0, cap.0);
        let finding = report.warning(budget.iterations.value_span(), message);
        match (cap.0 as f64 * SHARE) as u64 {
            0 => finding.fix("Remove `iterations`", vec![Change::Remove(budget.iterations.key_span())]),
            lower => finding.replace_with(&lower.to_string()),
        };
    }
    if let Some(plan) = budget.cost_usd.get()
        && let Some(cap) = backstop.max_cost_usd.get()
        && plan >= cap
    {
        let message = format!("the budget of ${} is not below `max_cost_usd = {:?}`: lower it", plan.0, cap.0);
        let in_cents = (cap.0 * SHARE * 100.0).floor() / 100.0;
        let lower = if in_cents > 0.0 && in_cents.is_finite() { in_cents } else { cap.0 * SHARE };
        report.warning(budget.cost_usd.value_span(), message).replace_with(&format!("{lower:?}"));
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{fixed, marks};

    const CODE: &str = super::RULE.code;

    #[test]
    fn a_plan_must_be_strictly_below_its_cap() {
        marks(
            CODE,
            "backstop = { max_iterations = 5, max_cost_usd = 5 }\nbudget = { iterations = «5», cost_usd = «6.0» }",
        );
        marks(
            CODE,
            "backstop = { max_iterations = 5, max_cost_usd = 5 }\nbudget = { iterations = 4, cost_usd = 4.99 }",
        );
    }

    #[test]
    fn the_fix_plans_below_the_cap() {
        assert!(fixed(CODE, "backstop.max_cost_usd = 25\nbudget.cost_usd = 30").ends_with("cost_usd = 20.0"));
        assert!(fixed(CODE, "backstop.max_iterations = 10\nbudget.iterations = 30").ends_with("iterations = 8"));
        assert_eq!(
            fixed(CODE, "backstop.max_iterations = 1\nbudget.iterations = 3\n"),
            "backstop.max_iterations = 1\n"
        );
    }
}
