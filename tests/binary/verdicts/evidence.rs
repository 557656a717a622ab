//! What can be shown when no test fails at the start.

use serde_json::json;

use super::*;
use crate::support::{Client, spec};

const COUNT: &str = "echo 'def count(prices): return len(prices)' >> shop.py";
const TEST_COUNT: &str =
    "printf 'import shop\\ndef test_count():\\n    assert shop.count([7]) == 1\\n' > tests/test_count.py";
const FIRST: &str = "evaluation.tests_first = true";

fn by_role(tests: &str, work: &str) -> String {
    format!("if [ $LOOP_ROLE = tests ]; then {tests}; else {work}; fi")
}

#[test]
fn new_tests_are_tried_without_the_change_and_the_result_can_be_accepted() {
    let project = shop(SOUND);
    let agent = format!("{COUNT}; {TEST_COUNT}; echo 'def test_one(): assert total([1]) == 1' >> tests/test_shop.py");
    let run = run(&project, &agent, PYTEST, "");
    assert_eq!(
        run.ends(3, "unproven", 1).json["new_tests"],
        json!([
            {"name": "tests/test_count.py::test_count", "fails_without_change": true},
            {"name": "tests/test_shop.py::test_one", "fails_without_change": false},
        ])
    );
    assert!(run.stdout.contains("One fails without the change") && run.stdout.contains("tests_first = true"));
    project.cli("approve");
    project.run().ends(0, "accepted", 1);
}

#[test]
fn approved_tests_are_evidence_and_are_guarded() {
    let project = shop(SOUND);
    let draft = format!(
        "{TEST_COUNT}; {COUNT}; ! grep -q 'Also none' || echo '    assert shop.count([]) == 0' >> tests/test_count.py"
    );
    let work = format!(
        "if [ $LOOP_ITERATION = 1 ]; then echo 'def test_count(): pass' > tests/test_count.py; else {COUNT}; fi"
    );
    project
        .spec(&by_role(&draft, &work), PYTEST, &format!("{FIRST}\ngate.before_start = true"))
        .run()
        .ends(3, "approval", 0);
    project.cli("approve");
    assert_eq!(project.run().ends(3, "approval", 0).json["waiting"][0]["kind"], "tests");
    assert_eq!(project.sh("git diff --name-only main loop/fix/1"), "tests/test_count.py\n");
    project.sh("$LOOPSPEC reject --note 'Also none.'");
    project.run().ends(3, "approval", 0);
    assert!(project.cli("diff").stdout.contains("count([]) == 0"));
    project.cli("approve");
    assert_eq!(project.step().ends(6, "", 1).violations(), ["protected tests/test_count.py"]);
    project.run().ends(0, "checks-passed", 2);
}

#[test]
fn tests_that_nobody_has_read_prove_nothing_and_ones_that_pass_are_dropped() {
    let project = shop(SOUND);
    let alone = run(&project, &by_role(TEST_COUNT, COUNT), PYTEST, FIRST);
    assert!(alone.ends(3, "unproven", 1).json["detail"].as_str().unwrap().ends_with("tests/test_count.py."));
    let idle = run(&project, &by_role("echo 'def test_idle(): pass' > tests/test_idle.py", COUNT), PYTEST, FIRST);
    assert!(idle.ends(3, "unproven", 1).stdout.contains("gave no test that fails"));
    assert!(!project.cli("diff").stdout.contains("test_idle"));
}

#[test]
fn an_inline_test_that_does_not_build_is_kept_and_each_item_gets_its_own() {
    let manifest = "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n";
    let project = Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", "\n"), ("list", "one\ntwo\n")]);
    let function = "echo \"pub fn $LOOP_ITEM() -> bool { true }\" >> src/lib.rs";
    let tests =
        format!("{function}; printf \"#[test]\\nfn has_$LOOP_ITEM() {{ assert!($LOOP_ITEM()) }}\\n\" >> src/lib.rs");
    let queue = format!("{FIRST}\nqueue = {{ file = 'list', max_items = 2, stack = true }}");
    run(&project, &by_role(&tests, function), "cargo test", &queue).ends(3, "unproven", 2);
    assert_eq!(project.sh("git show loop/fix/1:src/lib.rs | grep -c 'fn '"), "4\n");
}

#[test]
fn the_editor_offers_tests_first_for_a_green_start() {
    let project = Project::counter();
    let text = spec("touch new", Project::GREEN, "");
    let mut client = Client::start(&project);
    client.open(&text);
    client.execute("step");
    client.message();
    let whole = json!({"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}});
    let actions = client.ask("codeAction", json!({"range": whole, "context": {"diagnostics": []}}));
    let fix = actions
        .as_array()
        .unwrap()
        .iter()
        .find(|action| action["title"] == "Have failing tests written first")
        .unwrap();
    let fixed = Client::apply(&text, fix["edit"]["changes"][&client.uri].as_array().unwrap());
    assert!(fixed.contains("[evaluation]\ntests_first = true"), "{fixed}");
}

#[test]
fn the_hunks_that_no_check_needs_come_first() {
    let project = Project::new(&[("value", "0\n"), ("notes", "a\nb\nc\nd\ne\nf\n")]);
    let agent = "echo 3 > value; sed -i 's/a/A/; s/f/F/' notes";
    run(&project, agent, "grep -qx 3 value && grep -q F notes", "").ends(0, "checks-passed", 1);
    let known = |outcome: Outcome| -> Vec<_> {
        outcome
            .json
            .as_array()
            .unwrap()
            .iter()
            .map(|hunk| json!([hunk["path"], hunk["line"], hunk["needed"]]))
            .collect()
    };
    assert_eq!(known(project.cli("hunks --seconds 0 --json"))[0], json!(["notes", 1, null]));
    let tried = [json!(["notes", 1, false]), json!(["notes", 6, true]), json!(["value", 1, true])];
    assert_eq!(known(project.cli("hunks --json")), tried);
    assert_eq!(known(project.cli("hunks --seconds 0 --json")), tried);
    project.cli("status --json").ends(0, "checks-passed", 1);
}

#[test]
fn probe_says_how_often_a_judge_wrongly_accepts() {
    let project = Project::counter();
    let judged = |met: &str| {
        let judge =
            format!(r#"echo "{{\"criteria\": [{{\"met\": $({met} && echo true || echo false)}}]}}" > $LOOP_REPORT"#);
        let text = spec("echo 9 > value", Project::GREEN, "guardrail.checks = [{ run = '! grep -qx 9 value' }]");
        project.write(
            "fix.loop.toml",
            &format!("{text}[[evaluation.checks]]\nrubric = ['Three.']\njudge.command = '''{judge}'''"),
        );
    };
    judged("grep -qx 3 value");
    project.step().ends(6, "", 1);
    for (met, code, accepted) in [("grep -qx 3 value", 0, 0), ("! grep -qx 0 value", 1, 1), ("true", 1, 4)] {
        judged(met);
        let probe = project.cli("probe --json");
        assert_eq!(
            json!([probe.code, probe.json[2]["runs"], probe.json[2]["wrongly_accepted"]]),
            json!([code, 4, accepted])
        );
    }
}
