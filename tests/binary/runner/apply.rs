//! `apply` writes the whole change or nothing, and never over the user's edits.

use std::io::Write;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::Project;

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n";

#[test]
fn every_kind_of_change_arrives_uncommitted() {
    let project = Project::new(&[("gone", "x"), ("was-file", ""), ("was-dir/a", ""), ("mode", ""), ("crlf", "a\r\n")]);
    let agent = "rm -r gone was-file was-dir; mkdir was-file; echo a > was-file/in; echo b > was-dir; chmod +x mode
        printf '\\0\\1' > 'bin \"é\nary'; ln -s mode link; printf 'b\\r\\n' >> crlf; touch $'\\xff'";
    project.spec(agent, "test -L link", "").run().ends(0, "checks-passed", 1);
    project.sh("\"$LOOPSPEC\" diff | git apply --check");
    assert_eq!(project.cli("apply").code, 0);
    project.sh("test ! -e gone -a -x mode -a -L link -a -e $'\\xff'; git diff --cached --quiet");
    assert_eq!(
        ["was-file/in", "was-dir", "bin \"é\nary", "crlf"].map(|path| project.read(path)),
        ["a\n", "b\n", "\0\u{1}", "a\r\nb\r\n"]
    );
    assert!(project.cli("apply").stdout.starts_with("Nothing to apply"));
}

#[test]
fn the_users_later_edits_are_merged_or_else_nothing_is_written() {
    let project = Project::new(&[("a", LINES), ("b", LINES)]);
    project.spec("sed -i s/1/one/ a b; echo agent > c", "test -e c", "").run().ends(0, "checks-passed", 1);
    for (edit, conflict) in
        [("sed -i s/1/uno/ b", "b"), ("echo mine > c", "c"), ("mkdir c; touch c/mine", "c"), ("rm b", "b")]
    {
        project.sh(&format!("git checkout -q a b; rm -rf c; {edit}"));
        project.cli("apply").refuses(&format!("conflict in {conflict}."));
        assert_eq!(project.read("a"), LINES);
    }
    project.sh("git checkout -q b; sed -i s/8/eight/ b");
    assert_eq!(project.cli("apply").code, 0);
    assert_eq!(project.read("b"), LINES.replace('1', "one").replace('8', "eight"));
}

#[test]
fn a_later_result_can_be_applied_over_an_earlier_one() {
    let project = Project::counter();
    project.spec(Project::COUNT_UP, Project::CHECK, "");
    for expected in ["1\n", "2\n", "3\n"] {
        project.step();
        project.cli("apply");
        assert_eq!(project.read("value"), expected);
    }
}

/// A finished run that changes the first line of many files, and an `apply` of it that has just begun.
fn applying() -> (Project, std::process::Child) {
    let project = Project::counter();
    project.sh("mkdir d; for n in $(seq 100 699); do seq 8 > d/$n; done");
    project.spec("echo 3 > value; sed -i s/1/one/ d/*", Project::CHECK, "").run().ends(0, "checks-passed", 1);
    let apply = project.spawn("apply");
    (project, apply)
}

fn applied_files(project: &Project) -> String {
    project.sh("grep -l one d/* | wc -l")
}

#[test]
fn no_edit_that_is_saved_meanwhile_is_lost() {
    let (project, mut apply) = applying();
    let mut saves = 0;
    while apply.try_wait().unwrap().is_none() {
        let mut file = std::fs::File::options().append(true).open(project.dir.join("d/100")).unwrap();
        file.write_all(b"my edit\n").unwrap();
        saves += 1;
        std::thread::sleep(Duration::from_millis(3));
    }
    assert_eq!(project.read("d/100").matches("my edit").count(), saves);
    assert_eq!(applied_files(&project), if apply.wait().unwrap().success() { "600\n" } else { "0\n" });
    assert_eq!((project.cli("apply").code, applied_files(&project).as_str()), (0, "600\n"));
}

#[test]
fn ctrl_c_leaves_all_or_nothing() {
    let (project, mut apply) = applying();
    while apply.try_wait().unwrap().is_none() && !project.read("d/100").starts_with("one") {
        std::thread::yield_now();
    }
    kill_process_group(Pid::from_child(&apply), Signal::INT).ok();
    apply.wait().unwrap();
    assert!(["0\n", "600\n"].contains(&applied_files(&project).as_str()));
    assert_eq!(project.sh("ls -A | grep loopspec-apply || true"), "");
}

#[test]
fn permissions_are_kept_and_deletions_are_named() {
    let project = Project::new(&[("private", "a\n"), ("tool", "a\n"), ("becomes-tool", "a\n"), ("old", "")]);
    project.write("my-notes", "my only copy");
    project.sh("chmod 600 private; chmod 750 tool; chmod 640 becomes-tool");
    let agent = "echo b | tee -a private tool; chmod +x becomes-tool; rm old my-notes";
    project.spec(agent, "test ! -e old", "").run().ends(0, "checks-passed", 1);
    let applied = project.cli("apply").stdout;
    assert!(applied.ends_with("Deleted 2 files: my-notes, old.\n") && !applied.contains("not verified"), "{applied}");
    assert_eq!(project.sh("stat -c %a private tool becomes-tool"), "600\n750\n750\n");
}

#[test]
fn it_says_when_the_checks_never_passed_on_what_it_leaves() {
    let project = Project::new(&[("value", "0\n"), ("other", "")]);
    project.spec(Project::COUNT_UP, Project::CHECK, "").step();
    assert!(project.cli("apply").stdout.contains("not verified: the run is unfinished"));
    project.run().ends(0, "checks-passed", 3);
    project.write("other", "edited");
    assert!(project.cli("apply").stdout.contains("not verified: the checks never ran with your later edits to other"));
}
