use super::{Rule, RuleReport, Subject};

pub const RULE: Rule = Rule {
    code: "vague-goal",
    what: "A `done_when` that is a matter of opinion, such as \"looks good\" or \"high quality\".",
    why: "Nobody can tell whether it is met, so the agent stops too early or never.",
    advice: "Name a result that anyone could check, such as a command that passes.",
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

fn check(subject: &Subject, report: &mut RuleReport) {
    let done_when = &subject.spec.goal.done_when;
    let Some(sentence) = done_when.text() else { return };
    let words = super::prose::words(sentence);
    let says = |phrase: &str| words.contains(&format!(" {phrase} "));
    let has_code_or_number = sentence.contains(|c: char| c == '`' || c.is_ascii_digit());
    if has_code_or_number || OBSERVABLE.iter().any(|word| says(word)) {
        return;
    }
    if let Some(phrase) = VAGUE.iter().find(|phrase| says(phrase)) {
        let message = format!("\"{phrase}\" is a matter of opinion: name a result that anyone could check");
        report.warning(done_when.value_span(), message);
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
