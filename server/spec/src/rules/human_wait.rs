use super::commands::{CallName, Role, Split};
use super::{Rule, RuleReport, Subject, gate_entry};
use loopspec_stacks::forms::Effect;

pub const RULE: Rule = Rule {
    code: "human-wait",
    what: "A step that waits for a person or never ends: a prompt, `git add -p`, `--pdb`, `--watch`, a dev server in \
           the foreground, or opening a browser. The shell scripts that a command calls are read too.",
    why: "Nobody is at the terminal, so the step hangs until its timeout in every iteration.",
    advice: "Use the tool's non-interactive form, start a server with `workspace.services`, or give the step to a \
             person with `[[gate.handoffs]]`.",
    bad: "[[evaluation.checks]]\nrun = \"npx jest --watchAll\"",
    good: "[[evaluation.checks]]\nrun = \"npx jest --watchAll=false\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    for command in subject.commands.iter().filter(|command| !matches!(command.role, Role::Service)) {
        let mut marked = None;
        for (call, found) in command.calls_with_effect(Effect::Waits) {
            // Several rows may know the same call, and the first knows it best.
            if marked.replace(&call.origin) == Some(&call.origin) {
                continue;
            }
            // A script may well keep such a step behind an option that the spec does not give.
            if call.context.status.is_unawaited || (call.context.conditional && call.via.is_some()) {
                continue;
            }
            let corrected = command.corrected(call, &found);
            let advice = if corrected.is_some() {
                "use its non-interactive form"
            } else {
                "move it to `workspace.services` or `[[gate.handoffs]]`"
            };
            let message = format!("{} waits for a person or never ends: {advice}", CallName::of(call, Some(&found)));
            let finding = report.error(command.span(subject.text, &call.origin), message);
            if let Some(corrected) = corrected {
                finding.fix(
                    format!("Change to {corrected}"),
                    vec![command.rewrite(subject.text, &call.origin, &corrected)],
                );
            }
            if command.check().is_some()
                && let Some(Split { removal, moved, is_harmless }) =
                    command.split_off(std::slice::from_ref(&call.origin))
            {
                let name = gate_entry::free_name(subject, "by-hand");
                let action = format!("Run `{moved}`, and write down what you found.");
                let pairs = [("name", &*name), ("action", &action), ("returns", &format!("{name}.md"))];
                let entry = gate_entry::add(subject, "handoffs", subject.spec.gate.handoffs.place, &pairs);
                let changes = [removal].into_iter().chain(entry).collect();
                finding.fix_if(is_harmless && finding.fixes.is_empty(), "Hand it to a person", changes);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{SOUND, analyse_in, codes, fixed, in_check, marks, marks_in};

    const CODE: &str = super::RULE.code;

    #[test]
    fn waiting_is_marked_unless_something_ends_it() {
        for command in [
            "«pytest --pdb»",
            "npm ci && «npx vite»",
            "«read -p 'Looks right? ' answer»",
            "«python manage.py runserver»",
            "npx jest --watchAll=false",
            "npx vitest",
            "«npx start-test dev 3000 'cypress open'»",
            "npx start-test 'next dev' 3000 'cypress run'",
            "python -m http.server 8000 & sleep 1; curl -f localhost:8000",
            "timeout 5 npx next dev",
            "docker compose up --exit-code-from tests",
            "cargo test -p parser",
        ] {
            marks(CODE, &in_check(command));
        }
        marks(CODE, "agent.command = 'claude -p'\nworkspace.services = ['npx vite']");
        let files = &[("a.sh", "npx tsc -w"), ("b.sh", "if [ \"$1\" = watch ]; then npx tsc -w; fi")];
        marks_in(CODE, &in_check("sh b.sh && «sh a.sh»"), files);
    }

    #[test]
    fn the_first_fix_is_the_batch_form() {
        assert_eq!(fixed(CODE, &in_check("npm test -- --watch")), in_check("npm test"));
        assert_eq!(fixed(CODE, &in_check("npx jest --watchAll true")), in_check("npx jest"));
        assert_eq!(fixed(CODE, &in_check("npx cypress open")), in_check("npx cypress run"));
        for (watcher, once) in [
            ("ptw", "pytest"),
            ("pytest-watcher . -- -q", "pytest -q"),
            ("pytest -xf", "pytest -x"),
            ("cargo watch -x clippy -x test", "cargo clippy && cargo test"),
            ("watch -n1 pytest -q", "pytest -q"),
            ("watch -n 1 make test", "make test"),
            ("watchexec -e py -- pytest", "pytest"),
        ] {
            assert_eq!(fixed(CODE, &in_check(watcher)), in_check(once));
        }
        let analysis =
            analyse_in(&in_check("npm run tdd"), &[("package.json", r#"{"scripts": {"tdd": "jest --watch src"}}"#)]);
        assert_eq!(
            analysis.findings.iter().find(|found| found.code == CODE).unwrap().fixes[0].title,
            "Change to npx jest src"
        );
    }

    #[test]
    fn a_step_with_no_batch_form_becomes_a_handoff() {
        let result = fixed(CODE, &SOUND.replace("cargo test", "cargo test && xdg-open report.html"));
        assert!(
            result.contains("run = \"cargo test\"\n") && result.contains("action = \"Run `xdg-open report.html`"),
            "{result}"
        );
        assert_eq!(codes(&result), [""; 0]);
    }
}
