use super::commands::CallName;
use super::{Rule, RuleReport, Subject};
use loopspec_stacks::calls::Call;
use loopspec_stacks::forms::Effect;

pub const RULE: Rule = Rule {
    code: "mutating-check",
    what: "A check that rewrites the files that it checks, such as `eslint --fix`, `jest -u` or `cargo fmt`, with no \
           `git diff` after it.",
    why: "It passes because it has repaired the files. loopspec discards what a check writes, so the result still has \
          the problem.",
    advice: "Use the form of the tool that only reports, or follow it with `git diff --exit-code`.",
    bad: "[[evaluation.checks]]\nrun = \"cargo fmt\"",
    good: "[[evaluation.checks]]\nrun = \"cargo fmt --check\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let compares = |call: &Call| {
        call.words.is("diff|cmp")
            || (call.words.is("git diff*|status")
                && (call.words.has(&["--exit-code", "--quiet"]) || call.context.captured))
    };
    for command in subject.commands.iter().filter(|command| command.check().is_some()) {
        for (call, found) in command.calls_with_effect(Effect::Rewrites) {
            // A script that is not about formatting may only be tidying files that it has just generated.
            let is_formatting = call
                .via
                .as_ref()
                .is_some_and(|script| ["format", "fmt", "fix"].iter().any(|word| script.contains(word)));
            let is_its_job = || is_formatting || command.steps().any(|step| call.leads_to(step));
            let may_be_meant = call.in_shell_script && (call.context.conditional || !is_its_job());
            if may_be_meant || call.context.compared || command.calls.iter().any(compares) {
                continue;
            }
            let message = format!(
                "{} rewrites the files that it checks: use the form that only reports",
                CallName::of(call, Some(&found))
            );
            let finding = report.warning(command.span(subject.text, &call.origin), message);
            if let Some(corrected) = command.corrected(call, &found) {
                finding.fix(
                    format!("Change to {corrected}"),
                    vec![command.rewrite(subject.text, &call.origin, &corrected)],
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{fixed, in_check, marks, marks_in};

    #[test]
    fn the_fix_gives_the_form_that_only_reports() {
        for (before, after) in [
            ("cargo fmt --all && cargo test", "cargo fmt --check --all && cargo test"),
            ("npx prettier --write .", "npx prettier --check ."),
            ("uv run ruff check --fix src", "uv run ruff check src"),
            ("npx jest -u", "npx jest"),
            ("cargo clippy --fix --allow-dirty -- -D warnings", "cargo clippy -- -D warnings"),
            ("python -m black .", "python -m black --check ."),
        ] {
            assert_eq!(fixed("mutating-check", &in_check(before)), in_check(after));
        }
    }

    #[test]
    fn arguments_reach_the_tool_behind_a_task() {
        let files = &[
            ("tox.ini", "[testenv:black]\ncommands = black {posargs:--quiet} .\n"),
            ("package.json", r#"{"scripts": {"biome": "deno"}}"#),
            ("lint.sh", "black .\nmypy"),
            ("generate.sh", "black out"),
        ];
        for command in [
            "«tox -e black»",
            "tox -e black -- --check",
            "«yarn biome fmt»",
            "«sh lint.sh»",
            "sh generate.sh",
            "«go run mvdan.cc/gofumpt@latest -w .»",
        ] {
            marks_in("mutating-check", &in_check(command), files);
        }
    }

    #[test]
    fn an_escaped_character_stays_escaped() {
        let text = "evaluation.checks = [{ run = \"black \\u0018\" }]";
        assert_eq!(fixed("mutating-check", text), text.replace("black", "black --check"));
    }

    #[test]
    fn a_rewrite_that_is_compared_is_a_check() {
        for command in [
            "cargo fmt --all -- --check",
            "go mod tidy && git diff --exit-code",
            "eslint --fix-dry-run .",
            "rustfmt /tmp/a.rs && diff /tmp/a.rs b.rs",
        ] {
            marks("mutating-check", &in_check(command));
        }
    }
}
