use super::{Report, Rule, Subject};

pub const RULE: Rule = Rule {
    code: "vague-goal",
    what: "A `done_when` that is a matter of taste, such as \"looks good\" or \"high quality\", and names nothing to observe.",
    why: "Nobody could say that it is met, so the agent stops when it pleases or never.",
    bad: "[goal]\ndone_when = \"The code looks good.\"",
    good: "[goal]\ndone_when = \"`cargo clippy` reports nothing.\"",
    check,
};

const VAGUE: &[&str] = &[
    "looks good",
    "look good",
    "looks right",
    "looks nice",
    "looks great",
    "feels right",
    "high quality",
    "good quality",
    "good enough",
    "production ready",
    "works well",
    "is better",
    "is good",
    "is clean",
    "is perfect",
    "is polished",
    "is improved",
    "is done",
    "is finished",
    "it works",
    "everything works",
    "best practices",
    "elegant",
    "satisfied",
    "as good as possible",
    "as fast as possible",
];
const OBSERVABLE: &[&str] = &[
    "pass", "passes", "exit", "exits", "returns", "prints", "reports", "ticked", "green", "rubric", "judge", "every",
    "each", "no", "than", "clippy", "lint", "linter", "mypy", "eslint", "tree", "build",
];

fn check(subject: &Subject, report: &mut Report) {
    let done_when = &subject.spec.goal.done_when;
    let Some(sentence) = done_when.text().filter(|text| !text.contains(|c: char| c == '`' || c.is_ascii_digit()))
    else {
        return;
    };
    let words = super::prose::words(sentence);
    let says = |phrase: &&&str| words.contains(&format!(" {phrase} "));
    if let Some(phrase) = VAGUE.iter().find(says).filter(|_| !OBSERVABLE.iter().any(|word| says(&word))) {
        report.warning(
            done_when.value_span(),
            format!("an outsider could not check \"{phrase}\": name what they would observe"),
        );
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn taste_is_marked_unless_something_can_be_observed() {
        for value in [
            "«'The result is High-Quality.'»",
            "'The lint is clean and the tests pass.'",
            "'`git status` is clean.'",
            "'Users can log in.'",
        ] {
            crate::testing::marks("vague-goal", &format!("goal.done_when = {value}"));
        }
    }
}
