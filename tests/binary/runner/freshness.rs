//! A success is not repeated for a spec, a list or a checkout that has changed since, and its result stays in reach.

use serde_json::json;

use crate::support::{Project, spec};

const FIX: &str = "echo 3 > value";

fn finished() -> Project {
    let project = Project::counter();
    project.spec(FIX, Project::CHECK, "").run().ends(0, "checks-passed", 1);
    project
}

#[test]
fn a_new_goal_or_check_is_not_run_yet_and_a_new_cap_changes_nothing() {
    let old = spec(FIX, Project::CHECK, "");
    for (new, code) in [
        (old.replace("Make it pass.", "Add a feature."), 6),
        (old.replace("grep -qx 3", "grep -qx 4"), 6),
        (format!("{old}\n[[evaluation.checks]]\nname = 'more'\nrun = 'test -e more'"), 6),
        (old.replace("max_iterations = 4", "max_iterations = 9 # more"), 0),
    ] {
        let project = finished();
        project.write("fix.loop.toml", &new);
        let status = project.cli("status --json");
        assert_eq!((status.code, status.json["outdated"].is_null()), (code, code == 0), "{new}");
        assert_eq!(project.step().json["run"], if code == 0 { 1 } else { 2 });
    }
}

#[test]
fn a_result_that_was_not_applied_stays_in_reach_of_a_new_run() {
    let project = finished();
    let second = project.spec("true", "test -e feature", "").step();
    assert_eq!(second.json["unapplied_runs"], json!([1]));
    assert!(project.cli("apply").stdout.contains("loopspec apply --run 1"));
    assert!(project.cli("diff --run 1").stdout.ends_with("-0\n+3\n"));
    project.cli("status --run 1 --json").ends(0, "checks-passed", 1);
    project.cli("status --run 3").refuses("no run 3");
    assert!(project.cli("apply --run 1").stdout.contains("the goal or the checks have changed"));
    assert_eq!(project.read("value"), "3\n");
}

#[test]
fn applying_and_committing_the_result_leaves_it_current() {
    let project = finished();
    project.sh("$LOOPSPEC apply; echo > README; git add -A; git -c user.name=t -c user.email=t@t commit -qm Fix");
    project.cli("status --json").ends(0, "checks-passed", 1);
    assert_eq!(project.run().ends(0, "checks-passed", 1).json["run"], 1);
}

#[test]
fn a_changed_test_or_instructions_file_outdates_a_success() {
    for edit in ["echo 'exit 1' >> tests/check.sh", "echo more >> PROMPT.md"] {
        let project = Project::new(&[("value", "0\n"), ("tests/check.sh", "grep -qx 3 value\n"), ("PROMPT.md", "Go.")]);
        project.spec(FIX, "sh tests/check.sh", "channels.instructions_file = 'PROMPT.md'");
        project.run().ends(0, "checks-passed", 1);
        project.sh(edit);
        assert_eq!(project.cli("status").code, 6, "{edit}");
    }
}

#[test]
fn a_nightly_repair_looks_at_the_checkout_again() {
    let project = Project::new(&[("value", "3\n")]);
    project.spec(FIX, Project::CHECK, "stop.when = 'checks-pass'").run().ends(0, "already-done", 0);
    for broken in ["1\n", "2\n"] {
        project.write("value", broken);
        assert_eq!(project.cli("status").code, 6);
        project.run().ends(0, "checks-passed", 1);
        project.cli("apply");
        assert_eq!((project.read("value").as_str(), project.cli("status").code), ("3\n", 0));
    }
}

#[test]
fn a_task_that_is_added_to_a_finished_list_is_done_and_no_other_is_done_again() {
    for (source, is_applied) in
        [("file = 'list'", false), ("file = 'list'", true), ("run = 'cat list'", false), ("run = 'cat list'", true)]
    {
        let project = Project::new(&[("list", "a\n")]);
        let queue = &format!("queue = {{ {source}, max_items = 9, stack = true }}");
        project.spec("echo $LOOP_ITEM >> done", "grep -x $LOOP_ITEM done", queue).run().ends(0, "queue-done", 1);
        if is_applied {
            project.cli("apply");
        }
        assert_eq!(project.cli("status").code, 0);
        project.write("list", "a\nb\n");
        assert_eq!(project.cli("status").code, 6);
        assert_eq!(project.run().json["reason"], "queue-done");
        project.cli("apply");
        assert_eq!(project.read("done"), "a\nb\n");
    }
}

#[test]
fn a_reverted_result_or_an_edited_doctest_outdates_a_success_and_other_source_edits_do_not() {
    for (edit, code) in [("git checkout value", 6), ("sed -i s/^2/3/ m.py", 6), ("echo 'x = 1' >> m.py", 0)] {
        let project = Project::new(&[("value", "0\n"), ("m.py", "'''\n>>> 1 + 1\n2\n'''\n")]);
        project.spec(FIX, Project::CHECK, "").run().ends(0, "checks-passed", 1);
        project.sh(&format!("$LOOPSPEC apply; {edit}"));
        assert_eq!(project.cli("status").code, code, "{edit}");
    }
}
