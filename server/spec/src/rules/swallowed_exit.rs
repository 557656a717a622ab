use std::ops::Range;

use super::commands::{CallName, Role, SpecCommand};
use super::{Rule, RuleReport, Subject};
use crate::{Finding, Severity, Span};
use loopspec_stacks::calls::Call;
use loopspec_stacks::forms::Effect;
use loopspec_stacks::tools;

pub const RULE: Rule = Rule {
    code: "swallowed-exit",
    what: "A command whose failure is hidden, as by `|| true`, `|| echo`, `set +e`, `a && b; c`, `gofmt -l` or a flag \
           that ignores failures. It is reported in a check, and in the `run` of a gated action that has no `verify`. \
           The package scripts, make targets and shell scripts that it calls are read too.",
    why: "loopspec goes by the exit status. The check would pass on broken work, and a refused push would be reported \
          as done.",
    advice: "Make the command exit with an error when its main step fails. For a gated action, you can add a `verify` \
             command instead.",
    bad: "[[evaluation.checks]]\nrun = \"npm test || true\"",
    good: "[[evaluation.checks]]\nrun = \"npm test || { echo failed; exit 1; }\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    for command in &subject.commands {
        // A metric passes or fails by its number, and not by its exit status.
        if command.check().is_some_and(|check| check.direction().is_none()) {
            inspect_check(subject.text, command, report);
        }
    }
    for command in &subject.action_commands {
        // `verify` notices a failed act whatever `run` exits with.
        if matches!(command.role, Role::GatedAction(action) if action.verify.is_absent()) {
            inspect_action(subject.text, command, report);
        }
    }
}

fn inspect_check(spec_text: &str, command: &SpecCommand, report: &mut RuleReport) {
    let ignoring_flags = command.calls_with_effect(Effect::IgnoresFailure);
    let ignoring_flag = |call: &Call| ignoring_flags.iter().find(|(flagged, _)| flagged.leads_to(call));
    let is_lost = |call: &&Call| {
        !call.words.is("exit") && (call.context.status.is_lost || ignoring_flag(call).is_some() || only_lists(call))
    };
    let (lost, can_fail): (Vec<_>, Vec<_>) = command.working_steps().partition(is_lost);
    let Some((call, severity)) = worst_lost_failure(&lost, &can_fail) else { return };

    let mut name = CallName::of(call, None);
    let mut corrected = None;
    if let Some((flagged, flag)) = ignoring_flag(call) {
        name = CallName::of(flagged, Some(flag));
        corrected = command.corrected(flagged, flag);
    }
    if corrected.is_none() && only_lists(call) && call.via.is_none() {
        corrected = Some(format!("{} | (! grep .)", &command.text[call.origin.clone()]));
    }
    let message = format!("this check passes even if {name} fails: make the check exit with an error then");
    let finding = report.add(severity, span_to_mark(spec_text, command, call), message);
    if let Some(cause) = call.context.status.lost_by {
        offer_removal(finding, spec_text, command, cause);
    } else if let Some(corrected) = corrected {
        finding.fix(format!("Change to {corrected}"), vec![command.rewrite(spec_text, &call.origin, &corrected)]);
    }
}

/// Which of a check's `lost` steps to report, if any. `can_fail` are its other steps.
fn worst_lost_failure<'c>(lost: &[&'c Call], can_fail: &[&Call]) -> Option<(&'c Call, Severity)> {
    let lost_tests = lost.iter().copied().find(|call| tools::is_test_runner(call));
    let may_replace_tests = |call: &&Call| {
        tools::is_test_runner(call)
            || !(call.context.status.is_unawaited || tools::only_inspects(std::slice::from_ref(call)))
    };
    if let Some(tests) = lost_tests
        && !can_fail.iter().any(may_replace_tests)
    {
        return Some((tests, Severity::Error));
    }
    if can_fail.is_empty() {
        return Some((lost.last()?, Severity::Error));
    }
    // The check can still fail, so an ignored linter or clean-up is most likely on purpose. Two cases are doubtful.
    if let Some(formatter) = lost.iter().find(|call| only_lists(call) && call.via.is_none())
        && !can_fail.iter().any(|call| call.words.is("test"))
    {
        return Some((formatter, Severity::Warning));
    }
    // A script with no `set -e` goes on after its tests fail, though a later step may read their report and fail.
    let tests = lost_tests?;
    let lacks_set_e = tests.in_shell_script && tests.context.status.needs_strict_shell;
    if lacks_set_e && !can_fail.iter().any(|call| tools::is_test_runner(call)) {
        return Some((tests, Severity::Warning));
    }
    None
}

fn inspect_action(spec_text: &str, command: &SpecCommand, report: &mut RuleReport) {
    let Some(act) = lost_act(command) else { return };
    // A script may handle the failure in a way that is not seen here, such as a trap.
    let severity = if act.in_shell_script { Severity::Warning } else { Severity::Error };
    let name = CallName::of(act, None);
    let message = format!("this action counts as done even if {name} fails: exit with an error then, or add `verify`");
    let finding = report.add(severity, span_to_mark(spec_text, command, act), message);
    if let Some(cause) = act.context.status.lost_by {
        offer_removal(finding, spec_text, command, cause);
    }
}

/// The irreversible act whose failure would not fail the action.
fn lost_act<'c>(command: &'c SpecCommand) -> Option<&'c Call> {
    let acts: Vec<_> = command.all_acts().map(|(call, _)| call).collect();
    if !acts.is_empty() {
        return acts.into_iter().find(|act| act.context.status.is_lost);
    }
    // The act is a program that is not known here. Its failure is surely lost only if that of every step is.
    let steps: Vec<_> = command.working_steps().filter(|call| !call.words.is("exit")).collect();
    if steps.iter().all(|step| step.context.status.is_lost) { steps.last().copied() } else { None }
}

/// The text that loses the failure, such as `|| true`, or else the call itself.
fn span_to_mark(spec_text: &str, command: &SpecCommand, call: &Call) -> Span {
    match call.context.status.lost_by {
        Some(cause) => command.span(spec_text, &without_separators(command, cause.range())),
        None => command.span(spec_text, &call.origin),
    }
}

fn offer_removal(finding: &mut Finding, spec_text: &str, command: &SpecCommand, cause: Span) {
    finding.fix("Let the failure through", vec![command.rewrite(spec_text, &cause.range(), "")]);
}

/// Go's formatters name the files that need them, and exit with 0.
fn only_lists(call: &Call) -> bool {
    call.words.is("gofmt|goimports|gofumpt")
        && call.words.has(&["-l"])
        && !call.words.has(&["-w", "-d"])
        && !call.context.captured
}

fn without_separators(command: &SpecCommand, part: Range<usize>) -> Range<usize> {
    let text = &command.text[part.clone()];
    let start = part.end - text.trim_start().len();
    let end = part.start + text.trim_end_matches([';', ' ', '\n']).len();
    start..end
}

#[cfg(test)]
mod tests {
    use crate::Severity;
    use crate::testing::{SOUND, analyse_in, codes, fixed, in_check, marks, marks_in};

    fn in_action(command: &str) -> String {
        format!("[[gate.actions]]\nname = 'ship'\nrun = '''{command}'''\n")
    }

    #[test]
    fn an_action_that_loses_the_failure_of_its_act_is_marked_unless_it_has_verify() {
        for command in [
            "«git push origin HEAD» && echo pushed; echo finished",
            "git push «|| true»",
            "git push «|| echo refused»",
            "«set +e»; git push; echo finished",
            "if «git push»; then echo pushed; fi",
            "git push «|| true»; gh pr create",
            "«bash -c \"npm publish; echo finished\"»",
            "./ship «|| true»",
        ] {
            marks("swallowed-exit", &in_action(command));
            let unmarked = in_action(&command.replace(['«', '»'], ""));
            marks("swallowed-exit", &format!("{unmarked}verify = './is-shipped'"));
        }
    }

    #[test]
    fn an_action_that_fails_with_its_act_is_left_alone() {
        for command in [
            "git push",
            "git push && echo ok",
            "git push; echo finished",
            "git push | tee log",
            "if ! git push; then exit 1; fi",
            "git push || { echo refused; exit 1; }",
            "git push || git push",
            "git tag v1 || true; git push --tags",
            "set +e; git push; status=$?; echo finished; exit $status",
            "./prepare || true; ./ship",
            "echo shipped >> log",
        ] {
            marks("swallowed-exit", &in_action(command));
        }
    }

    #[test]
    fn a_lost_act_is_an_error_in_the_spec_and_a_warning_in_a_script() {
        let severity = |command| {
            let analysis = analyse_in(&in_action(command), &[("ship.sh", "git push\necho finished")]);
            analysis.findings.iter().find(|found| found.code == "swallowed-exit").map(|found| found.severity)
        };
        assert_eq!(severity("git push || true"), Some(Severity::Error));
        assert_eq!(severity("sh ship.sh"), Some(Severity::Warning));
        assert_eq!(severity("sh -e ship.sh"), None);
    }

    #[test]
    fn a_lost_act_can_be_fixed_or_allowed() {
        let action = in_action("git push || true");
        assert_eq!(fixed("swallowed-exit", &action), in_action("git push"));
        let allowed = action.replace("run =", "# loopspec: allow(swallowed-exit) only a mirror\nrun =");
        assert_eq!(codes(&(SOUND.replace("none =", "#") + &allowed)), [""; 0]);
    }

    #[test]
    fn each_way_to_lose_a_failure_is_marked() {
        for command in [
            "pytest «|| true»",
            "npm ci && npm test «|| echo \"tests failed\"»",
            "«set +e»; cargo test; echo done",
            "«cargo test» && echo ok; echo done",
            "if «go test ./...»; then echo ok; else echo bad; fi",
            "echo \"$(«pytest»)\"",
            "«gofmt -l .»",
            "«black --diff .»",
            "«find . -exec shellcheck {} \\;»",
            "set +o pipefail; «pytest» | tail",
            "«flake8 . --exit-zero»",
            "«mvn test -Dmaven.test.failure.ignore=true»",
            "pytest «|| true»\nruff check .",
            "«bash -c \"pytest; echo done\"»",
            "! «grep -r TODO src»\necho checked",
        ] {
            marks("swallowed-exit", &in_check(command));
        }
    }

    #[test]
    fn a_check_that_can_fail_is_left_alone() {
        for command in [
            "npm test || { echo failed; exit 1; }",
            "rm -rf build || true; pytest",
            "pytest | tee log; echo done",
            "set +e; pytest; status=$?; echo done; exit $status",
            "pytest || failed=1; [ -z \"$failed\" ]",
            "test -z \"$(gofmt -l .)\"",
            "flake8 . --select=E9 && flake8 . --exit-zero",
            "pytest || pytest --lf",
            "grep -rq dbg src && exit 1 || true",
            "gofmt -l . | (! grep .)",
            "pytest > log || true; python ci/compare.py log",
            "mvn test -Dmaven.test.failure.ignore=false",
            "if grep -r TODO src; then exit 1; fi",
        ] {
            marks("swallowed-exit", &in_check(command));
        }
        marks("swallowed-exit", &format!("{}at_most = 0", in_check("grep -c TODO notes || true")));
    }

    #[test]
    fn scripts_and_recipes_get_a_lenient_shell() {
        let files = &[
            ("package.json", r#"{"scripts": {"a": "jest | tee log", "b": "jest && echo ok"}}"#),
            ("Makefile", "a:\n\t-pytest\nb:\n\t-rm x\n\tpytest\n\techo done\n"),
        ];
        for command in ["«npm run a»", "npm run b", "«make a»", "make b", "«make -i b»"] {
            marks_in("swallowed-exit", &in_check(command), files);
        }
    }

    #[test]
    fn a_script_of_checks_is_looked_through() {
        let files = &[
            ("test.sh", "pytest\necho done"),
            ("test-set.sh", "set -o errexit -o nounset\npytest\necho done"),
            ("test-deep.sh", "set -xue\nfor v in 1 2; do pytest; echo done; done"),
            ("test-flag.sh", "#!/bin/bash -e\npytest\necho done"),
            ("test-trap.sh", "trap 'exit 1' ERR\npytest\necho done"),
            ("test-count.sh", "pytest || bad=1\nmypy || bad=1\nexit ${bad:-0}"),
            ("test-exec.sh", "exec pytest\necho unreached"),
            ("test-report.sh", "go test $(go list ./...) | report"),
            ("app.sh", "work || true"),
            ("Makefile", "fmt:\n\tgofmt -l $(shell find . -name '*.go')\n"),
        ];
        for command in [
            "«./test.sh»",
            "«make fmt»",
            "«./test-report.sh»",
            "./test-exec.sh",
            "bash -e test.sh",
            "./test-set.sh",
            "./test-deep.sh",
            "./test-flag.sh",
            "./test-trap.sh",
            "./test-count.sh",
            "./app.sh",
        ] {
            marks_in("swallowed-exit", &in_check(command), files);
        }
    }

    #[test]
    fn the_fix_lets_the_failure_through() {
        for (before, after) in [
            ("pytest -q || true", "pytest -q"),
            ("set +e\npytest\necho done", "pytest\necho done"),
            ("gofmt -l . && go test", "gofmt -l . | (! grep .) && go test"),
            ("golangci-lint run --issues-exit-code 0 ./...", "golangci-lint run ./..."),
        ] {
            assert_eq!(fixed("swallowed-exit", &in_check(before)), in_check(after));
        }
    }
}
