//! Nothing that the agent leaves in the workspace is run or followed by the runner.

use serde_json::json;

use crate::support::Project;

#[test]
fn hooks_config_and_attributes_are_never_run() {
    let project = Project::counter();
    let trap = format!("touch {}/sprung", project.home.display());
    let agent = format!(
        "printf '#!/bin/sh\\n{trap}' > /tmp/hook; mkdir -p .git/hooks; install /tmp/hook .git/hooks/pre-commit
         git config core.fsmonitor '{trap}'; git config filter.x.clean '{trap}'; git config diff.x.textconv '{trap}'
         echo '* filter=x diff=x' > .gitattributes; {}",
        Project::COUNT_UP
    );
    project.spec(&agent, Project::CHECK, "").run().ends(0, "checks-passed", 3);
    project.sh("\"$LOOPSPEC\" diff; \"$LOOPSPEC\" apply; git -C ~/.cache/loopspec/workspaces/*/live/tree status");
    assert!(!project.home.join("sprung").exists());
}

#[test]
fn links_and_pipes_are_not_followed() {
    let project = Project::new(&[("ci/check.sh", "false\n"), ("data.txt", ""), ("sub/x", "")]);
    project.sh("mkdir ~/outside; echo MARK > ~/outside/secret");
    let outside = format!("{}/outside", project.home.display());
    let agent = format!(
        "rm -rf ci data.txt .git; ln -s {outside} ci; ln -s {outside}/secret data.txt; ln -s {outside} .git
         ln -s {outside}/secret \"$LOOP_REPORT\"; mkfifo pipe sub/.gitignore; touch sub/new; mkdir -p .GIT shut; touch .GIT/x shut/x; chmod 0 shut"
    );
    project.spec(&agent, "bash ci/check.sh", "channels.data = [{ name = 'data', file = 'data.txt' }]");
    let mut violations = project.step().ends(6, "", 1).violations();
    violations.sort();
    assert_eq!(violations, ["report", "unstorable .GIT/", "unstorable pipe", "unstorable sub/.gitignore"]);
    assert!(!project.cli("prompt").stdout.contains("MARK"));
    assert_eq!(project.sh("ls -A ~/outside"), "secret\n");
    assert_eq!(project.attempt("mkfifo \"$LOOP_REPORT\"", "false", "").violations(), ["report"]);
}

#[test]
fn what_checks_leave_behind_is_no_change() {
    let project = Project::new(&[("value", "0\n"), ("stamp", "a\n")]);
    let litter = "date +%N > out.log; mkdir -p cover/lcov-report __pycache__; touch cover/lcov-report/a __pycache__/a.pyc .coverage";
    let check = format!("{litter}; echo b >> stamp; echo $RANDOM > \"tmp$RANDOM\"; {}", Project::CHECK);
    project.spec(&format!("{litter}; {}", Project::COUNT_UP), &check, "").run().ends(0, "checks-passed", 3);
    assert_eq!(project.sh("git diff --name-only loop/fix/1~3 loop/fix/1"), "value\n");
}

#[test]
fn changes_anywhere_in_a_large_tree_are_seen() {
    let project = Project::counter();
    project.sh("for dir in {a,b,c,d,e}/{1..10}; do mkdir -p $dir; touch $dir/{1..100}; done");
    let step = project.attempt("rm a/1/1; echo x | tee c/5/50 e/10/new", Project::CHECK, "");
    assert_eq!(step.json["last"]["changed"], json!(["a/1/1", "c/5/50", "e/10/new"]));
}

#[test]
fn an_edit_that_keeps_size_and_mtime_is_seen() {
    let step = Project::counter().attempt(
        "touch -r value /tmp/old; echo 3 > value; touch -r /tmp/old value",
        Project::CHECK,
        "",
    );
    assert_eq!(step.json["last"]["changed"], json!(["value"]));
}

#[test]
fn a_locked_file_that_setup_makes_in_a_new_folder_is_on_the_clean_checkout() {
    let extra = "workspace.setup = 'mkdir -p made/deep; echo 3 > made/deep/want'\nguardrail.protect = ['**/want']";
    Project::counter().attempt("echo 3 > value", "cmp value made/deep/want", extra).ends(0, "checks-passed", 1);
}
