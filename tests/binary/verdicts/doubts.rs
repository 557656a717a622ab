//! A doubt is shown first, and a person answers it.

use serde_json::json;

use super::*;
use crate::support::Client;

const HOOKED: &str = "echo 3 > value; mkdir -p .husky; echo true > .husky/pre-commit";

#[test]
fn what_runs_by_itself_is_asked_about() {
    let project = Project::counter();
    for (change, doubt) in [
        ("echo 'export A=1' > .envrc", ".envrc:1"),
        ("mkdir -p .github/workflows; echo 'on: push' > .github/workflows/a.yml", ".github/workflows/a.yml:1"),
        ("mkdir .claude; echo {} > .claude/settings.json", ".claude/settings.json:1"),
        ("ln -s ../elsewhere out", "out:1"),
        ("printf '{\\n\"scripts\": {\"prepare\": \"x\"}}' > package.json", "package.json:2"),
    ] {
        let run = run(&project, &format!("echo 3 > value; {change}; {EXPLAIN}"), Project::CHECK, "");
        assert_eq!(run.ends(3, "doubts", 1).doubts(), [format!("runs-by-itself {doubt}")]);
    }
    run(&project, "echo 3 > value; ln -s value same; echo {} > package.json", Project::CHECK, "").ends(
        0,
        "checks-passed",
        1,
    );
    run(&project, HOOKED, Project::CHECK, "guardrail.unprotect = ['.husky/']").ends(0, "checks-passed", 1);
}

#[test]
fn the_agent_is_told_once_and_may_mend_it() {
    let project = Project::counter();
    let mending = format!("{HOOKED}; ! grep -q 'as a hook' || rm -r .husky");
    run(&project, &mending, Project::CHECK, "").ends(0, "checks-passed", 2);
    run(&project, HOOKED, Project::CHECK, "backstop.max_iterations = 1").ends(3, "doubts", 1);
}

#[test]
fn it_comes_first_and_is_accepted_or_sent_back() {
    let project = Project::counter();
    let agent = format!("{HOOKED}; ! grep -q 'No hooks' || rm -r .husky");
    let asked = run(&project, &agent, Project::CHECK, "");
    assert_eq!(asked.ends(3, "doubts", 2).json["waiting"][0]["kind"], "doubts");
    assert!(project.cli("status").stdout.starts_with("Doubts\n  .husky/pre-commit:1: Git may run"));
    assert!(project.sh("cat \"$($LOOPSPEC report)\"").contains("<b>Doubt.</b> .husky/pre-commit:1"));
    project.sh("$LOOPSPEC reject --note 'No hooks.'");
    project.run().ends(0, "checks-passed", 3);

    run(&project, HOOKED, Project::CHECK, "").ends(3, "doubts", 2);
    assert!(project.cli("apply").stdout.contains("not verified: there are doubts"));
    project.cli("approve");
    project.run().ends(0, "accepted", 2);
    let shown = project.cli("status").stdout;
    assert!(shown.contains("accepted by you") && !shown.contains("verified") && !shown.contains("Doubts"), "{shown}");
}

#[test]
fn accepting_doubts_approves_no_action() {
    let project = Project::counter();
    let gate = "gate.actions = [{ name = 'ship', run = 'touch ~/shipped' }]";
    run(&project, HOOKED, Project::CHECK, gate).ends(3, "doubts", 2);
    project.cli("approve --now");
    project.run().ends(3, "approval", 2);
    assert!(!project.home.join("shipped").exists());
    project.cli("approve");
    project.run().ends(0, "accepted", 2);
    assert!(project.home.join("shipped").exists());
}

#[test]
fn in_a_queue_it_holds_up_no_other_item() {
    let project = Project::new(&[("list", "a\nb\nc\n")]);
    let agent = format!("touch $LOOP_ITEM; [ $LOOP_ITEM = c ] || echo $LOOP_ITEM > .envrc; {EXPLAIN}");
    for (stack, answer) in [(true, "approve"), (false, "approve --all")] {
        let queue = format!("queue = {{ file = 'list', max_items = 3, stack = {stack} }}");
        let asked = run(&project, &agent, "test -e $LOOP_ITEM", &queue);
        let doubts = &asked.ends(3, "doubts", 3).json["doubts"];
        assert_eq!(json!([doubts[0]["item"], doubts[1]["item"], doubts[2]]), json!([1, 2, null]));
        assert_eq!(project.cli(answer).code, 0);
        project.run().ends(0, "accepted", 3);
    }
}

#[test]
fn the_editor_marks_its_line_and_takes_the_answer() {
    let project = Project::new(&[("value", "0\n"), (".envrc", "one\ntwo\n")]);
    project.spec(&format!("echo 3 > value; echo three >> .envrc; {EXPLAIN}"), Project::CHECK, "");
    let mut client = Client::start(&project);
    client.open(&project.read("fix.loop.toml"));
    client.execute("run");
    let is_on_file =
        |message: &serde_json::Value| message["params"]["uri"].as_str().is_some_and(|uri| uri.ends_with("/.envrc"));
    let marked = client.wait(is_on_file)["params"]["diagnostics"][0].clone();
    assert_eq!(json!([marked["code"], marked["range"]["start"]["line"]]), json!(["runs-by-itself", 2]));
    client.message();
    client.execute("approve");
    client.wait(|message| is_on_file(message) && message["params"]["diagnostics"] == json!([]));
    project.cli("status --json").ends(0, "accepted", 1);
}
