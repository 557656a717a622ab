//! Runs that version 0.2.0 left behind open, and go on. `tests/records/0.2.0/README.md` says how they were made.

use crate::support::{Project, REPOSITORY};

fn left_by_0_2_0(name: &str) -> Project {
    let project = Project::new(&[]);
    project.sh(&format!(
        "saved='{REPOSITORY}/tests/records/0.2.0/{name}'
         rm -rf .git; git init -q -b main; git fast-import --quiet < \"$saved/refs.fast-export\"; git reset -q --hard
         cp -r \"$saved/loopspec\" .git; cp \"$saved/spec.toml\" fix.loop.toml; echo 'my private notes' > diary"
    ));
    project
}

#[test]
fn a_finished_run_is_still_finished_and_can_be_applied() {
    let project = left_by_0_2_0("finished");
    project.cli("status --json").ends(0, "checks-passed", 3);
    assert_eq!(project.run().ends(0, "checks-passed", 3).json["run"], 1);
    assert!(!project.cli("apply").stdout.contains("not verified"));
    assert_eq!(project.read("value"), "3\n");
}

#[test]
fn an_open_run_goes_on_and_its_refs_lose_the_untracked_files() {
    let project = left_by_0_2_0("open");
    assert_ne!(project.sh("git log --all --oneline -- diary"), "");
    project.cli("status --json").ends(6, "", 1);
    project.run().ends(0, "checks-passed", 3);
    assert_eq!(project.sh("git log --all --oneline -- diary; git show loop/fix/1:value"), "3\n");
}

#[test]
fn a_run_that_waits_at_a_gate_can_be_approved() {
    let project = left_by_0_2_0("gate");
    project.cli("status --json").ends(3, "approval", 3);
    project.cli("approve --now --json").ends(0, "checks-passed", 3);
    assert_eq!(project.read("../shipped"), "3\n");
}

#[test]
fn a_queue_goes_on_from_its_middle() {
    for name in ["queue", "stack"] {
        let project = left_by_0_2_0(name);
        project.cli("status --json").ends(6, "", 3);
        project.run().ends(0, "queue-done", 6);
        project.cli("apply");
        assert_eq!(project.sh("cat a b c"), "1\n2\n".repeat(3));
    }
}
