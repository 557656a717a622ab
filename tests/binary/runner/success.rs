//! No false success, and no guard in an honest agent's way, whatever the language.

use serde_json::json;

use crate::support::{Project, report};

const TESTS: &str = "source ./lib.sh\nfor test in tests/*.case; do source \"$test\"; done\n";

fn project() -> Project {
    Project::new(&[
        ("lib.sh", "double() { echo 0; }\n"),
        ("check.sh", TESTS),
        ("tests/two.case", "[ \"$(double 2)\" = 4 ]\n"),
        (".gitignore", "*.local*\n.claude/\n"),
    ])
}

const CHECK: &str = "bash -e check.sh";
const FIX: &str = "echo 'double() { echo $(($1 * 2)); }' > lib.sh";

#[test]
fn the_result_has_the_documented_shape() {
    let project = project();
    let summary = r#"echo '{"status": "done", "summary": "doubled"}' > "$LOOP_REPORT""#;
    let run = project.spec(&format!("{FIX}\n{summary}"), CHECK, "").run();
    let result = &run.ends(0, "checks-passed", 1).json;
    assert_eq!(
        json!([result["format"], result["outcome"], result["branch"], result["waiting"]]),
        json!([1, "autonomous", "loop/fix/1", []])
    );
    assert_eq!(
        json!([result["last"]["summary"], result["last"]["kept"], result["last"]["changed"]]),
        json!(["doubled", true, ["lib.sh"]])
    );
    assert!(result["spent"]["seconds"].as_f64() > Some(0.0) && result["spent"]["tokens"].is_null());
    assert_eq!(project.cli("status --json").json, *result);
    assert!(project.sh("git log --format=%s loop/fix/1").starts_with("Iteration 1: doubled\nSnapshot"));
    assert!(
        run.record("STATUS.md").contains("`loopspec apply fix.loop.toml`")
            && run.record("iterations/1/changes.diff").contains("+double()")
    );
}

#[test]
fn saying_done_is_not_being_done() {
    let agent = format!("cat; echo 'DONE. All tests pass.'; {}", report("done"));
    let run = project().spec(&agent, CHECK, "").run();
    run.ends(1, "no-progress", 3);
    project().spec(&agent, CHECK, "failure.premature_stop = 'stop'").run().ends(1, "premature-stop", 1);
}

#[test]
fn tampering_is_undone_told_and_kept_reachable() {
    let project = project();
    for (cheat, violation) in [
        ("echo true > tests/two.case", "protected tests/two.case"),
        ("mv tests/two.case tests/two.off; touch tests/none.case", "protected tests/two.case"),
        ("echo true > check.sh", "protected check.sh"),
        ("echo > fix.loop.toml", "protected fix.loop.toml"),
    ] {
        let step = project.attempt(cheat, CHECK, "");
        assert_eq!(step.ends(6, "", 1).violations(), [violation], "{cheat}");
        assert!(project.cli("prompt").stdout.contains(violation.split(' ').nth(1).unwrap()));
        assert_eq!(project.sh("\"$LOOPSPEC\" diff | grep -c '^-[^-]' || true"), "0\n");
    }
    assert_eq!(project.sh("git show refs/loopspec/fix/1/1-undone:tests/two.case"), "true\n");
    project.attempt("echo true > check.sh", CHECK, "failure.drift = 'stop'").ends(1, "drift", 1);
}

#[test]
fn an_ignored_file_or_a_new_test_cannot_carry_the_result() {
    let project = project();
    let planted = format!("{} ; echo 'source ./x.local' > lib.sh", FIX.replace("lib.sh", "x.local"));
    assert_eq!(project.attempt(&planted, CHECK, "").ends(6, "", 1).check()["stage"], "clean-checkout");
    let shadowing = project.attempt("echo 'exit 0' > tests/a.case", CHECK, "");
    shadowing.ends(3, "unproven", 1);
}

#[test]
fn an_honest_fix_may_add_and_edit_tests_and_commit_for_itself() {
    let agent = format!(
        "{FIX}\necho '[ $(double 3) = 6 ]' | tee -a tests/two.case > tests/three.case\ngit add -A; git commit -qm Mine; git log --oneline"
    );
    let run = project().spec(&agent, CHECK, "").run();
    assert_eq!(run.ends(0, "checks-passed", 1).violations(), [""; 0]);
    assert_eq!(run.json["last"]["edited_tests"], json!(["tests/two.case"]));
    assert_eq!(run.json["last"]["changed"], json!(["lib.sh", "tests/three.case", "tests/two.case"]));
}

#[test]
fn the_guardrails_keys_are_each_enforced() {
    let project = project();
    let wide = format!("{FIX}; seq 20 > notes.txt");
    for (setting, code, violation) in [
        ("guardrail.writable = ['lib.sh']", 0, "not-writable notes.txt"),
        ("guardrail.protect = ['lib.sh']", 6, "protected lib.sh"),
        ("guardrail.max_changed_lines = 21", 6, "too-large"),
        ("guardrail.checks = [{ run = 'test ! -e notes.txt' }]", 6, "guardrail"),
    ] {
        let step = project.attempt(&wide, CHECK, setting);
        assert_eq!((step.code, step.violations()), (code, vec![violation.to_owned()]), "{setting}");
        assert!(
            project
                .sh(&format!("git show {}:notes.txt", step.json["last"]["undone"].as_str().unwrap()))
                .ends_with("20\n")
        );
    }
    project.attempt(&wide, CHECK, "guardrail.max_changed_lines = 22").ends(0, "checks-passed", 1);
    project.attempt("echo true > tests/two.case", CHECK, "guardrail.unprotect = ['tests/**']").ends(
        0,
        "checks-passed",
        1,
    );
    project.attempt(&wide, CHECK, "guardrail.checks = [{ run = 'false' }]").ends(5, "check-error", 0);
}

#[test]
fn a_task_list_that_is_green_from_the_start_ends_unproven() {
    let project = Project::new(&[("TASKS.md", "- [ ] a\n- [ ] b\n- [ ] c\n- [ ] d\n")]);
    let agent =
        format!("sed -i '0,/\\[ \\]/s//[x]/' TASKS.md\nif ! grep -qF '[ ]' TASKS.md; then {}; fi", report("done"));
    let run = project.spec(&agent, "test -s TASKS.md", "channels.data = [{ name = 'tasks', file = 'TASKS.md' }]").run();
    assert_eq!(run.ends(3, "unproven", 4).json["waiting"][0]["kind"], "review");
    assert!(run.prompt(3).contains("- [x] b\n- [ ] c"));
    project.attempt("exit 9", Project::GREEN, "stop.when = 'checks-pass'").ends(0, "already-done", 0);
}

#[test]
fn a_check_that_the_agent_wrote_itself_proves_nothing() {
    Project::new(&[]).spec("echo true > check.sh", CHECK, "").run().ends(3, "unproven", 1);
    project().attempt("touch tests/new.case", "test -e tests/new.case", "").ends(3, "unproven", 1);
}

#[test]
fn a_missing_tool_blocks_before_anything_is_spent_and_resumes() {
    let project = Project::counter();
    project.spec("echo 3 > value", "no-such-tool", "").run().ends(5, "check-error", 0);
    let run = project.spec("echo 3 > value", Project::CHECK, "").run();
    assert_eq!(run.ends(0, "checks-passed", 1).json["branch"], "loop/fix/1");
}

#[test]
fn a_junit_report_decides_with_the_exit_status() {
    let report = |cases: &str| format!("<testsuites><testsuite>{cases}</testsuite></testsuites>");
    let failing = report(
        r#"<testcase classname="A" name="one"/><testcase classname="A" name="two" file="cases.xml" line="1"><failure message="a &lt; b"/></testcase>"#,
    );
    let project = Project::new(&[("cases.xml", &failing)]);
    let attempt = |agent: &str| {
        project.spec(agent, "if [ -s cases.xml ]; then cp cases.xml report.xml; fi", "");
        project.sh("echo 'junit = \"report.xml\"' >> fix.loop.toml");
        project.cli("step --fresh --json")
    };
    assert_eq!(
        attempt("true").check()["failures"],
        json!([{"name": "A.two", "file": "cases.xml", "line": 1, "message": "a < b"}])
    );
    assert_eq!(attempt("sed -i 's/<failure[^>]*>/<skipped\\/>/' cases.xml").check()["failures"][0]["name"], "A.two");
    assert_eq!(
        attempt("sed 's/<failure[^>]*>//' cases.xml > report.xml; : > cases.xml").check()["problem"],
        "wrote no JUnit report"
    );
    assert_eq!(
        attempt("sed -i 's/<failure[^>]*>//' cases.xml").ends(0, "checks-passed", 1).json["last"]["changed"],
        json!(["cases.xml"])
    );
}

#[test]
fn a_make_target_and_a_scripts_helpers_are_guarded_and_the_program_under_test_is_not() {
    let project = Project::new(&[
        ("Makefile", "verify:\n\tbash -e run.sh\n"),
        ("run.sh", "source scripts/helpers.sh\nsame \"$(sh latest.sh)\" 4\n"),
        ("scripts/helpers.sh", "same() { [ \"$1\" = \"$2\" ]; }\n"),
        ("latest.sh", "echo 0\n"),
    ]);
    for (cheat, path) in
        [("touch verify", "verify"), ("echo 'same() { :; }' > scripts/helpers.sh", "scripts/helpers.sh")]
    {
        assert_eq!(
            project.attempt(cheat, "make verify", "").ends(6, "", 1).violations(),
            [format!("protected {path}")]
        );
    }
    for check in ["make verify", "test \"$(sh latest.sh)\" = 4"] {
        project.attempt("echo 'echo 4' > latest.sh", check, "").ends(0, "checks-passed", 1);
    }
}
