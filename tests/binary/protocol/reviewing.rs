//! Reviewing and steering through the server, as both editors do it.

use serde_json::{Value, json};

use super::each;
use crate::support::{Client, Project, Sleep, spec, until};

fn review(client: &mut Client) -> Value {
    client.request("loopspec/review", json!({"uri": client.uri}))
}

fn loops(client: &mut Client, project: &Project) -> Value {
    client.request("loopspec/loops", json!({"folders": [project.dir]}))
}

#[test]
fn a_loop_runs_as_it_is_typed_and_outlives_the_server() {
    let (project, sleep) = (Project::counter(), Sleep::unique());
    project.spec("true", Project::CHECK, "");
    let mut client = Client::start(&project);
    client.open(&spec(&sleep.0, Project::CHECK, ""));
    client.execute("run");
    until("the agent", || sleep.count() == 1);
    client.request("shutdown", Value::Null);
    drop(client);
    let mut client = Client::start(&project);
    assert_eq!((&loops(&mut client, &project)[0]["state"], sleep.count()), (&json!("running"), 1));
    client.execute("stop");
    assert_eq!((client.message(), sleep.count()), ("Stopped.".to_owned(), 0));
}

#[test]
fn lines_that_were_read_do_not_count_until_they_change() {
    for (second, ending) in [("seq 6 > b", ""), ("seq 2 7 > a; seq 6 > b", "review")] {
        let project = Project::counter();
        let agent = format!("if [ $LOOP_ITERATION = 1 ]; then seq 6 > a; else {second}; fi");
        project.spec(&agent, Project::CHECK, "gate.review_after_lines = 10").step();
        let mut client = Client::start(&project);
        let hunk = review(&mut client)["files"][0]["hunks"][0]["arguments"].clone();
        client.execute_with("read", &hunk);
        until("the mark", || review(&mut client)["files"][0]["hunks"][0]["read"] == true);
        assert_eq!(project.step().json["reason"].as_str().unwrap_or_default(), ending);
    }
}

#[test]
fn drafted_tests_are_commented_on_and_approved_in_the_review() {
    let project = Project::new(&[("tests/old.sh", "true\n")]);
    let agent = "if grep -q 'line 1 of `tests/new.sh`'; then echo 'test -e second'; else echo 'test -e first'; fi > tests/new.sh";
    project.spec(agent, "cat tests/* | sh -e", "evaluation.tests_first = true\ngate.before_start = true").run();
    project.cli("approve");
    project.run();
    let mut client = Client::start(&project);
    client.execute_with("tell", &json!({"path": "tests/new.sh", "line": 1, "note": "Another name."}));
    client.message();
    project.run();
    let shown = review(&mut client);
    assert_eq!(std::fs::read_to_string(shown["files"][0]["after"].as_str().unwrap()).unwrap(), "test -e second\n");
    assert!(shown["request"].as_str().unwrap().starts_with("Read the tests"));
    client.execute_with("approve", &shown["answer"]);
    client.message();
    assert_eq!(project.cli("status --json").json["waiting"], json!([]));
}

#[test]
fn items_that_conflict_are_applied_one_at_a_time_and_earlier_runs_stay_listed() {
    let project = Project::new(&[("list", "a\nb\n"), ("shared", "0\n"), (".gitignore", ".venv\n")]);
    project.write(".venv/lib/loop.toml", "");
    project
        .spec("echo $LOOP_ITEM > shared", "grep $LOOP_ITEM shared", "queue = { file = 'list', max_items = 2 }")
        .run();
    project.cli("run --fresh");
    let mut client = Client::start(&project);
    let tree = loops(&mut client, &project);
    assert_eq!(each(&tree, "/label"), ["fix"]);
    let rows = &tree[0]["children"];
    assert_eq!(each(rows, "/label"), ["item 1 (a): checks-passed", "item 2 (b): checks-passed", "run 1"]);
    assert_eq!(rows[1]["children"][0]["arguments"]["iteration"], 1);
    assert!(rows[1]["commands"].as_array().unwrap().contains(&json!("loopspec.apply")));
    client.execute_with("apply", &rows[1]["arguments"]);
    client.message();
    assert_eq!(project.read("shared"), "b\n");
    client.open(&project.read("fix.loop.toml"));
    let everything = json!({"range": {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}});
    until("the item's name", || client.ask("inlayHint", everything.clone()).to_string().contains("✓ item "));
}

#[test]
fn dropping_an_items_fix_checks_that_item_again() {
    let project = Project::new(&[("list", "a\nb\n")]);
    project.spec("touch $LOOP_ITEM extra", "test -e $LOOP_ITEM", "queue = { file = 'list', max_items = 2 }").run();
    let mut client = Client::start(&project);
    let shown = client.request("loopspec/review", json!({"uri": client.uri, "item": 2}));
    client.execute_with("drop", &shown["files"][0]["hunks"][0]["arguments"]);
    assert!(client.message().ends_with("#1 not done: 1 failing"));
    project.cli("status --json").ends(6, "", 2);
    project.run().ends(0, "queue-done", 3);
}

#[test]
fn a_failure_is_shown_in_the_version_that_failed() {
    let test = "import unittest\nclass T(unittest.TestCase):\n    def test(self):\n        self.fail()\n";
    let project = Project::new(&[("test_a.py", test)]);
    project.attempt("sed -i '1i # One.\\n# Two.' test_a.py; cp test_a.py test_new.py", "python3 -B -m unittest", "");
    let mut client = Client::start(&project);
    let checks = client.request("loopspec/failures", json!({"uri": client.uri}));
    let failures = checks[0]["failures"].as_array().unwrap();
    assert_eq!(failures.len(), 2);
    for failure in failures {
        let text = std::fs::read_to_string(failure["file"].as_str().unwrap()).unwrap();
        assert_eq!(text.lines().nth(failure["line"].as_u64().unwrap() as usize - 1), Some("        self.fail()"));
    }
}

#[test]
fn binary_and_deleted_files_say_what_they_are_and_an_iterations_diff_applies_that_iteration() {
    let project = Project::new(&[("gone", "text\n")]);
    project.spec("rm -f gone; printf 'a\\0b' > image; touch n$LOOP_ITERATION", "false", "").step();
    project.step();
    let mut client = Client::start(&project);
    let files = review(&mut client)["files"].clone();
    assert_eq!(
        (&each(&files, "/note")[..2], &files[1]["after"]),
        (&["deleted".to_owned(), "added, binary".to_owned()][..], &Value::Null)
    );
    let sides = client.request("loopspec/sides", json!({"uri": client.uri, "iteration": 1}));
    client.uri = url::Url::from_file_path(sides[1]["after"].as_str().unwrap()).unwrap().to_string();
    client.execute("apply");
    client.message();
    assert_eq!(project.sh("ls n?"), "n1\n");
}

#[test]
fn a_spec_is_described_truly_while_it_is_typed() {
    let project = Project::counter();
    let mut client = Client::start(&project);
    let queue = spec("true", "cargo test", "queue = { file = 'value', max_items = 3 }\nbackstop.max_$0iterations = 4");
    let position = client.open_at(&queue);
    assert!(client.ask("hover", json!({"position": position})).to_string().contains("3 items × 4 × ("));
    client.open(&spec("true", "cargo test", "backstop.max_cost_usd = 5"));
    assert!(
        each(&client.ask("codeLens", json!({})), "/command/title").contains(&"cannot run: 1 error to fix".to_owned())
    );
    let position = client.open_at("[agent]\npreset = 'claude'\n$0");
    assert!(!each(&client.ask("completion", json!({"position": position})), "/label").contains(&"command".to_owned()));
    let position = client.open_at("[agent]\npreset = 'claude'\n[agent.$0");
    assert!(
        each(&client.ask("completion", json!({"position": position})), "/label").contains(&"[agent.price]".to_owned())
    );
    client.execute("assess");
    client.open("goal.objective = 'Mend it.'");
    client.execute("assess");
    client.wait(|message| message["method"] == "window/showDocument");
}
