use super::commands::{Site, describe};
use super::{Report, Rule, Subject};
use loopspec_stacks::calls::Call;
use loopspec_stacks::forms::Effect;
use loopspec_stacks::tools;

pub const RULE: Rule = Rule {
    code: "swallowed-exit",
    what: "A check that cannot fail, or whose tests cannot fail it: `|| true`, `|| echo`, `set +e`, `gofmt -l`, or a flag \
           that ignores failures. Package scripts, make targets and test scripts are looked through.",
    why: "The exit status is the verdict. A check that always passes lets the agent's own \"done\" end the run.",
    bad: "[[evaluation.checks]]\nrun = \"npm test || true\"",
    good: "[[evaluation.checks]]\nrun = \"npm test || { echo failed; exit 1; }\"",
    check,
};

fn check(subject: &Subject, report: &mut Report) {
    // A metric's verdict is its number.
    for site in subject.sites.iter().filter(|site| site.check().is_some_and(|check| check.direction().is_none())) {
        let flagged = site.with_habit(Effect::IgnoresFailure);
        let flag = |call: &Call| flagged.iter().find(|(owner, _)| owner.leads_to(call));
        let is_lost = |call: &&Call| {
            !call.words.is("exit") && (call.context.status.is_lost || flag(call).is_some() || only_lists(call))
        };
        let (lost, heard): (Vec<_>, Vec<_>) = site.workers().partition(is_lost);
        let test = lost.iter().find(|call| tools::is_test_runner(call));
        // Beside something that can fail, an ignored linter or clean-up is most likely meant.
        let is_covered = |call: &&Call| {
            tools::is_test_runner(call)
                || !(call.context.status.is_unawaited || tools::only_inspects(std::slice::from_ref(call)))
        };
        let fatal = test.filter(|_| !heard.iter().any(is_covered)).or(lost.last().filter(|_| heard.is_empty()));
        let lister = || {
            lost.iter()
                .find(|call| only_lists(call) && call.via.is_none() && !heard.iter().any(|call| call.words.is("test")))
        };
        // A script with no `set -e` runs on past its tests. What follows may read their report, and so decide.
        let passed_over = || {
            test.filter(|test| {
                test.in_shell_script
                    && test.context.status.needs_strict_shell
                    && !heard.iter().any(|call| tools::is_test_runner(call))
            })
        };
        let Some(&call) = fatal.or_else(lister).or_else(passed_over) else {
            continue;
        };
        let (text, lost_by) = (subject.text, call.context.status.lost_by.map(|lost_by| lost_by.range()));
        let name = flag(call).map_or_else(|| describe(call, None), |(owner, found)| describe(owner, Some(found)));
        let message = format!("a failure of {name} cannot fail this check: let its exit status through");
        let span = site.span(text, &lost_by.clone().map_or(call.origin.clone(), |e| trim(site, e)));
        let finding = if fatal.is_some() { report.error(span, message) } else { report.warning(span, message) };
        let mended = flag(call).and_then(|(owner, found)| site.mended(owner, found)).or_else(|| {
            (only_lists(call) && call.via.is_none())
                .then(|| format!("{} | (! grep .)", &site.command[call.origin.clone()]))
        });
        match (lost_by, mended) {
            (Some(lost_by), _) => finding.fix("Let the failure through", vec![site.rewrite(text, &lost_by, "")]),
            (_, Some(mended)) => {
                finding.fix(format!("Change to {mended}"), vec![site.rewrite(text, &call.origin, &mended)])
            }
            _ => finding,
        };
    }
}

/// Go's formatters name the files that need them, and exit with 0.
fn only_lists(call: &Call) -> bool {
    call.words.is("gofmt|goimports|gofumpt")
        && call.words.has(&["-l"])
        && !call.words.has(&["-w", "-d"])
        && !call.context.captured
}

fn trim(site: &Site, part: std::ops::Range<usize>) -> std::ops::Range<usize> {
    let text = &site.command[part.clone()];
    part.end - text.trim_start().len()..part.start + text.trim_end_matches([';', ' ', '\n']).len()
}

#[cfg(test)]
mod tests {
    use crate::testing::{fixed, in_check, marks, marks_in};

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
