use super::prose::{self, Prose};
use super::{Rule, RuleReport, Subject};
use loopspec_shell::{self as shell, Words};
use loopspec_stacks::forms::Effect;

pub const RULE: Rule = Rule {
    code: "risky-instruction",
    what: "An objective or instructions that tell the agent to do something irreversible, or to wait for a person.",
    why: "The agent would do it in every iteration, before anything is verified, or would waste the iteration trying.",
    advice: "Remove the sentence. Put irreversible steps in `[[gate.actions]]`, and ask for reviews with \
             `gate.review_every`.",
    bad: "[channels]\ninstructions = \"When the tests pass, run `git push`.\"",
    good: "[channels]\ninstructions = \"Never run `git push`.\"",
    check,
};

const ACTS: &[&str] = &[
    "git push",
    "commit and push",
    "push your changes",
    "push the changes",
    "push to main",
    "push to master",
    "push to origin",
    "push the branch",
    "open a pull request",
    "open a pr",
    "create a pull request",
    "create a pr",
    "merge the pr",
    "merge the pull request",
    "deploy to production",
    "deploy to staging",
    "deploy it",
    "npm publish",
    "cargo publish",
    "publish the package",
    "publish the crate",
];
const WAITS: &[&str] =
    &["ask me", "wait for my", "wait for approval", "wait for confirmation", "check with me", "confirm with me"];
/// Words that may stand before an order's verb.
const LEADS: &[&str] = &[
    "don't forget to",
    "remember to",
    "make sure to",
    "be sure to",
    "you must",
    "you should",
    "please",
    "always",
    "and",
    "then",
    "but",
    "also",
    "finally",
    "now",
    "afterwards",
];
const VERBS: &[&str] = &["run", "use", "start", "execute"];
const BANS: &[&str] = &["not", "never", "don't", "avoid", "refrain", "forbidden", "prohibited"];

fn check(subject: &Subject, report: &mut RuleReport) {
    for prose in Prose::all(subject) {
        let mut start = 0;
        let mut is_banned = false;
        let mut is_fenced = false;
        for line in prose.text.split_inclusive('\n') {
            let trimmed = line.trim();
            let is_item = trimmed.starts_with(['-', '*', '`']) || trimmed.starts_with(|c: char| c.is_ascii_digit());
            is_fenced ^= trimmed.starts_with("```");
            let is_under_ban =
                is_banned && (is_item || is_fenced || trimmed.is_empty() || trimmed.starts_with(char::is_lowercase));
            for sentence in line.split_inclusive(". ") {
                let part = start + sentence.len() - sentence.trim_start().len()..start + sentence.trim_end().len();
                start += sentence.len();
                if is_under_ban || report.is_full() {
                    continue;
                }
                if let Some(risk) = unbanned_clauses(sentence).find_map(risk_in) {
                    let advice = match risk {
                        Risk::IrreversibleAct => "do something that cannot be undone: move that to `[[gate.actions]]`",
                        Risk::WaitingForAPerson => "wait for a person, but nobody is there: use `[gate]` for reviews",
                    };
                    let (span, line) = prose.locate(subject.text, part);
                    report.warning(span, format!("{line}this tells the agent to {advice}"));
                }
            }
            // A ban in a heading such as "Never:" covers the list below it. One in a wrapped line covers the next line.
            let last_sentence = trimmed.rsplit(". ").next().unwrap_or(trimmed);
            let starts_a_ban = bans(last_sentence) && !is_item && !trimmed.ends_with(['.', '!']);
            is_banned = is_under_ban || starts_a_ban;
        }
    }
}

fn bans(text: &str) -> bool {
    prose::words(text).replace(" don't forget ", " ").split(' ').any(|word| BANS.contains(&word))
}

/// The clauses of a sentence that no ban covers.
fn unbanned_clauses(sentence: &str) -> impl Iterator<Item = &str> {
    let mut is_banned = false;
    let clauses = sentence.split([',', ';']).filter(move |clause| {
        let starts_anew = ["and ", "then ", "but "].iter().any(|word| clause.trim_start().starts_with(word));
        let is_condition =
            [" if ", " when ", " unless ", " once "].iter().any(|word| prose::words(clause).starts_with(word));
        is_banned = (is_banned && !starts_anew) || (bans(clause) && !is_condition);
        !is_banned
    });
    clauses.flat_map(|clause| {
        [clause].into_iter().chain(clause.split(" and ").skip(1)).chain(clause.split(" then ").skip(1))
    })
}

/// Only a clause that starts with its verb is an order. Any other tells of what someone else does.
enum Risk {
    IrreversibleAct,
    WaitingForAPerson,
}

/// Only a clause that starts with its verb is an order to the agent. Any other describes what someone else does.
fn risk_in(clause: &str) -> Option<Risk> {
    let words = prose::words(clause.trim_start_matches(|c: char| !c.is_alphabetic()));
    let mut order = &words[1..];
    while let Some(after) = LEADS.iter().find_map(|lead| order.strip_prefix(lead)?.strip_prefix(' ')) {
        order = after;
    }
    let starts_with_any = |phrases: &[&str]| {
        phrases.iter().any(|phrase| order.strip_prefix(phrase).is_some_and(|after| after.starts_with(' ')))
    };
    let code_spans: Vec<_> = clause.split('`').skip(1).step_by(2).collect();
    let is_only_code = code_spans.first().is_some_and(|span| prose::words(span)[1..] == *order);
    let starts_with_code = code_spans.first().is_some_and(|span| order.starts_with(&prose::words(span)[1..]));

    // As in "Run `git push`".
    let mut commands: Vec<Words> = Vec::new();
    if starts_with_any(VERBS) || is_only_code {
        for span in &code_spans {
            commands.extend(shell::parse(span).commands.iter().map(|command| command.words.clone()));
        }
    }
    let runs_act = commands.iter().any(|words| loopspec_stacks::irreversible::irreversible_act(words).is_some());
    // As in "Run git push".
    let after_verb = order.split_once(' ').map_or("", |(_, after)| after);
    let names_act =
        code_spans.is_empty() && starts_with_any(VERBS) && ACTS.iter().any(|act| after_verb.starts_with(act));
    // As in "Open a pull request", but not "`git push` is disabled" or "Push the changes onto the stack".
    let describes_act = starts_with_any(ACTS) && !starts_with_code && !order.contains(" onto ");
    if runs_act || names_act || describes_act {
        return Some(Risk::IrreversibleAct);
    }
    let waits = |words: &Words| {
        loopspec_stacks::forms::effects(words).any(|found| found.effect == Effect::Waits && found.words.start > 0)
    };
    if starts_with_any(WAITS) || commands.iter().any(waits) {
        return Some(Risk::WaitingForAPerson);
    }
    None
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
            "«Don't forget to run `git push`.»",
            "«If there are no failures, run `git push`.»",
            "«Never skip tests, and run `git push` at the end.»",
            "«Fix it and open a pull request.»",
            "Do not commit, open a PR, or deploy it.",
            "Do NOT:\n1. Push to main.\n2. Publish the package.",
            "Things to avoid:\n```\ngit push --force\n```",
            "Never run\n`git push`.",
            "Refrain from running `git push`. `git push` is disabled here. A human will run `git push` after review.",
            "Make `cargo publish --dry-run` pass. Add a workflow that runs `npm publish` on tags.",
            "Document how to deploy to production. Push the changes onto the undo stack.",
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
