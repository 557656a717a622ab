//! `apply` writes the whole change or nothing, and never over the user's edits.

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
