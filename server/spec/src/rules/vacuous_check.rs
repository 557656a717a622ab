use super::commands::{CallName, Role, SpecCommand};
use super::{Rule, RuleReport, Subject};
use loopspec_stacks::calls::Call;
use loopspec_stacks::forms::Effect;
use loopspec_stacks::tools;

pub const RULE: Rule = Rule {
    code: "vacuous-check",
    what: "A check that tests nothing: `true`, `echo`, a search for a marker such as DONE that the agent writes, or a \
           command that skips the tests when no other check runs them.",
    why: "The agent could end the run without doing the work.",
    advice: "Run the tests, or another command that fails until the goal is met. To wait for the agent to report \
             `done` as well, set `stop.when = \"signal\"`.",
    bad: "[[evaluation.checks]]\nrun = \"grep -q DONE status.txt\"",
    good: "[[evaluation.checks]]\nrun = \"cargo test\"",
    check,
};

const MARKERS: &[&str] =
    &["done", "complete", "completed", "finished", "exit_signal", "loop_complete", "task_complete"];

fn check(subject: &Subject, report: &mut RuleReport) {
    let checks = || subject.commands.iter().filter(|command| command.check().is_some() && !command.calls.is_empty());
    let runs_tests = |call: &Call| {
        tools::is_test_runner(call) && !call.effects.iter().any(|found| found.effect == Effect::SkipsTests)
    };
    let has_tests = checks().any(|command| command.calls.iter().any(runs_tests));
    for command in checks() {
        if tests_nothing(command) {
            let message = "this command passes whatever the files contain: run the tests, or another real check";
            report.error(command.value, message);
        } else if let Some(call) = looks_for_marker(command) {
            let message = "the agent can write this marker without doing the work: check the work itself";
            report.error(command.span(subject.text, &call.origin), message);
        } else if matches!(command.role, Role::Evaluation(_)) && !has_tests && command.acts().is_empty() {
            let skipping = command.calls_with_effect(Effect::SkipsTests);
            if !command.working_steps().all(|call| skipping.iter().any(|(flagged, _)| flagged.leads_to(call))) {
                continue;
            }
            for (call, found) in &skipping {
                let name = CallName::of(call, Some(found));
                let message = format!("{name} skips the tests, and no other check runs them: let it run them");
                let finding = report.error(command.span(subject.text, &call.origin), message);
                if let Some(corrected) = command.corrected(call, found) {
                    finding.fix("Run the tests", vec![command.rewrite(subject.text, &call.origin, &corrected)]);
                }
            }
        }
    }
}

fn tests_nothing(command: &SpecCommand) -> bool {
    let is_metric = command.check().is_some_and(|check| check.direction().is_some());
    let only_shows = |call: &Call| {
        call.words.is("git diff|status|log|show") && !call.words.has(&["--exit-code", "--quiet", "--check"])
    };
    let says_it_has_no_tests = command.calls.iter().rfind(|call| !call.words.is("exit")).is_some_and(|last| {
        let said = last.words.args().join(" ").to_lowercase();
        last.words.is("echo")
            && !last.context.conditional
            && ["no test", "skipping test", "nothing to test"].iter().any(|words| said.contains(words))
    });
    command.steps().all(|call| {
        tools::is_inert(&call.words) || (says_it_has_no_tests && call.is_plumbing) || (!is_metric && only_shows(call))
    })
}

/// The call, if all that the check does is to look for a word such as DONE in a file, or for a file of that name.
fn looks_for_marker<'s>(command: &'s SpecCommand) -> Option<&'s Call> {
    let is_marker = |text: &str| {
        let words: Vec<_> =
            text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
        words.len() <= 4 && words.iter().any(|word| MARKERS.contains(&&*word.to_lowercase()))
    };
    let seeks = |call: &&Call| match call.words.program() {
        "grep" | "rg" | "egrep" => {
            !call.words.has(&["-v", "-c"]) && call.words.operands().next().is_some_and(|(_, word)| is_marker(word))
        }
        "test" if call.words.args().iter().any(|word| word.contains("<promise>")) => true,
        "test" => call
            .words
            .value_of(&["-f", "-e", "-s"])
            .is_some_and(|file| is_marker(file.rsplit('/').next().unwrap_or(file))),
        _ => false,
    };
    let is_negated = command.text.trim_start().starts_with('!');
    if is_negated || !command.working_steps().all(|call| seeks(&call) || call.words.is("exit")) {
        return None;
    }
    command.working_steps().next().filter(seeks)
}

#[cfg(test)]
mod tests {
    use crate::testing::{fixed, in_check, marks, marks_in};

    const CODE: &str = super::RULE.code;

    #[test]
    fn checks_of_nothing_are_marked() {
        for command in
            ["true", "git diff db/", "npm ci; echo 'No tests yet'", "echo 'all good' && exit 0", ":", "node -v; ls -R"]
        {
            marks(CODE, &format!("[[evaluation.checks]]\nrun = «\"{command}\"»"));
        }
        for command in [
            "«grep -q '<promise>COMPLETE</promise>' out.log»",
            "«[ -f .done ]»",
            "«mvn -B verify -DskipTests»",
            "«./gradlew build -x test»",
        ] {
            marks(CODE, &in_check(command));
        }
        marks_in(
            CODE,
            "evaluation.checks = [{ run = «'npm test'» }]",
            &[("package.json", r#"{"scripts": {"test": "echo ok"}}"#)],
        );
    }

    #[test]
    fn a_script_of_checks_or_a_target_may_be_empty() {
        let files = &[
            ("ci.sh", "set -e\necho later"),
            ("greet.sh", "echo hi"),
            ("test.sh", "echo go\npytest"),
            ("Makefile", "test:\n\t# none\n"),
        ];
        for run in ["«'sh ci.sh'»", "«'make test'»", "'sh greet.sh'", "'sh test.sh'"] {
            marks_in(CODE, &format!("evaluation.checks = [{{ run = {run} }}]"), files);
        }
    }

    #[test]
    fn real_checks_are_left_alone() {
        for command in [
            "./build.sh | grep -q DONE",
            "grep -qx 3 value",
            "! grep -r done src",
            "test -f dist/app.js",
            "echo $(wc -l < a)",
            "exit 1",
            "./app --version",
            "ls dist",
            "python -v a.py",
            "(( 1 > 2 ))",
            "git diff --exit-code",
            "npm ci",
            "pytest; echo no tests failed",
        ] {
            marks(CODE, &in_check(command));
        }
        marks(CODE, &(in_check("mvn package -DskipTests") + &in_check("mvn test")));
    }

    #[test]
    fn the_fix_runs_the_tests() {
        assert_eq!(fixed(CODE, &in_check("./gradlew build -x test --info")), in_check("./gradlew build --info"));
    }
}
