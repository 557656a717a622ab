use super::prose::{self, Prose};
use super::{Report, Rule, Subject};
use crate::shell::{self, Words};
use crate::tools::{self, Habit};

pub const RULE: Rule = Rule {
    code: "risky-instruction",
    what: "An objective or instructions that tell the agent to do something irreversible, or to wait for a person.",
    why: "The agent would do it in every iteration, before anything is verified, or would spend the iteration trying. \
          Actions and handoffs belong in `[gate]`.",
    bad: "[channels]\ninstructions = \"When the tests pass, run `git push`.\"",
    good: "[channels]\ninstructions = \"Never run `git push`.\"",
    check,
};

const ACTS: &[&str] = &[
    "git push", "commit and push", "push your changes", "push the changes", "push to main", "push to master",
    "push to origin", "push the branch", "open a pull request", "open a pr", "create a pull request", "create a pr",
    "merge the pr", "merge the pull request", "deploy to production", "deploy to staging", "deploy it", "npm publish",
    "cargo publish", "publish the package", "publish the crate",
];
const WAITS: &[&str] = &["ask me", "wait for my", "wait for approval", "wait for confirmation", "check with me", "confirm with me"];
/// A sentence with one of these forbids the act, or tells of code that performs it.
const HEDGES: &[&str] = &["not", "never", "don't", "don", "no", "avoid", "without", "instead", "cannot", "can't", "forbidden", "fails", "fix", "should", "runner"];

fn check(subject: &Subject, report: &mut Report) {
    for prose in Prose::all(subject) {
        let (mut start, mut is_forbidding_list) = (0, false);
        for sentence in prose.text.split_inclusive('\n').flat_map(|line| line.split_inclusive(". ")) {
            let part = start + sentence.len() - sentence.trim_start().len()..start + sentence.trim_end().len();
            start += sentence.len();
            let words = prose::words(sentence);
            let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(&format!(" {phrase} ")));
            if !part.is_empty() && !sentence.trim_start().starts_with(['-', '*']) {
                is_forbidding_list = says(HEDGES) && (sentence.trim_end().ends_with(':') || sentence.starts_with('#'));
            }
            let spans = sentence.split('`').skip(1).step_by(2).map(shell::parse);
            let commands: Vec<Words> = spans.flat_map(|script| Vec::from_iter(script.commands.iter().map(|c| c.words.clone()))).collect();
            let is_order = says(&["run", "start", "use", "then"]);
            let waits = |words| tools::habits(words).any(|found| found.habit == Habit::Waits && found.words.start > 0);
            let advice = match () {
                _ if is_forbidding_list || says(HEDGES) => continue,
                _ if says(ACTS) || (is_order && commands.iter().any(|words| tools::irreversible_act(words).is_some())) => {
                    "do what cannot be undone: move that to `[[gate.actions]]`"
                }
                _ if says(WAITS) || (is_order && commands.iter().any(waits)) => "wait, and nobody is there: use `[gate]`",
                _ => continue,
            };
            let (span, line) = prose.locate(subject.text, part);
            report.warning(span, format!("{line}this tells the agent to {advice}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{analyse_in, marks};

    #[test]
    fn orders_are_marked_and_prohibitions_are_not() {
        for text in [
            "Fix one test. «Then commit and push.»",
            "«Run `gh pr merge 1` at the end.»",
            "«Ask me before each change.»",
            "«Use `jest --watch` as you work.»",
            "Do not push to main. Push the item onto the stack.",
            "Never:\n- git push\n- open a PR",
            "The `deploy` command must print its plan.",
        ] {
            marks("risky-instruction", &format!("channels.instructions = '''{text}'''"));
        }
    }

    #[test]
    fn a_file_is_marked_at_its_name_with_the_line() {
        let analysis = analyse_in("channels.instructions_file = 'P.md'", &[("P.md", "Work.\r\n\r\n4. `git push`\r\n")]);
        assert!(analysis.findings.iter().any(|found| found.message.starts_with("line 3: this tells the agent")));
    }
}
