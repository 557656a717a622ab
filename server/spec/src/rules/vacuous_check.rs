use super::commands::{Role, Site, describe};
use super::{Report, Rule, Subject};
use loopspec_stacks::calls::Call;
use loopspec_stacks::forms::Effect;
use loopspec_stacks::tools;

pub const RULE: Rule = Rule {
    code: "vacuous-check",
    what: "A check that tests nothing: `true`, `echo`, a search for a done-marker that the agent writes, or a test command \
           with its tests skipped where no other check runs them.",
    why: "The agent would decide by itself when it is done, and a model that grades its own work approves it.",
    bad: "[[evaluation.checks]]\nrun = \"grep -q DONE status.txt\"",
    good: "[[evaluation.checks]]\nrun = \"cargo test\"",
    check,
};

const MARKERS: &[&str] =
    &["done", "complete", "completed", "finished", "exit_signal", "loop_complete", "task_complete"];

fn check(subject: &Subject, report: &mut Report) {
    let checks = || subject.sites.iter().filter(|site| site.check().is_some() && !site.calls.is_empty());
    let runs_tests = |call: &Call| {
        tools::is_test_runner(call) && !call.effects.iter().any(|found| found.effect == Effect::SkipsTests)
    };
    let has_tests = checks().any(|site| site.calls.iter().any(runs_tests));
    for site in checks() {
        if tests_nothing(site) {
            report
                .error(site.value, "this command passes whatever the files hold: run the tests, or another real check");
        } else if let Some(call) = looks_for_marker(site) {
            let message = "the agent can write this marker without doing the work: check the work itself, and use \
                           `stop.when = \"signal\"` to wait for its word as well";
            report.error(site.span(subject.text, &call.origin), message);
        } else if matches!(site.role, Role::Evaluation(_)) && !has_tests && site.acts().is_empty() {
            let skipping = site.with_habit(Effect::SkipsTests);
            let is_all = site.workers().all(|call| skipping.iter().any(|(owner, _)| owner.leads_to(call)));
            for (call, found) in skipping.iter().filter(|_| is_all) {
                let message = format!("{} runs no test, and no other check does", describe(call, Some(found)));
                let finding = report.error(site.span(subject.text, &call.origin), message);
                if let Some(mended) = site.mended(call, found) {
                    finding.fix("Run the tests", vec![site.rewrite(subject.text, &call.origin, &mended)]);
                }
            }
        }
    }
}

fn tests_nothing(site: &Site) -> bool {
    let is_metric = site.check().is_some_and(|check| check.direction().is_some());
    let only_shows = |call: &Call| {
        call.words.is("git diff|status|log|show") && !call.words.has(&["--exit-code", "--quiet", "--check"])
    };
    let admits_it = site.calls.iter().rfind(|call| !call.words.is("exit")).is_some_and(|last| {
        let said = last.words.args().join(" ").to_lowercase();
        last.words.is("echo")
            && !last.context.conditional
            && ["no test", "skipping test", "nothing to test"].iter().any(|words| said.contains(words))
    });
    site.steps()
        .all(|call| tools::is_inert(&call.words) || (admits_it && call.is_plumbing) || (!is_metric && only_shows(call)))
}

/// The call, if all that the check does is to look for a word such as DONE in a file, or for a file of that name.
fn looks_for_marker<'s>(site: &'s Site) -> Option<&'s Call> {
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
    let is_negated = site.command.trim_start().starts_with('!');
    site.workers()
        .next()
        .filter(|_| !is_negated && site.workers().all(|call| seeks(&call) || call.words.is("exit")))
        .filter(seeks)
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
