//! An irreversible act happens once, after approval, on the agent's change and nothing of the user's.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::Project;

const PUSH: &str = "gate.actions = [{ name = 'push', preview = 'git show --stat', run = 'echo >> ~/runs; git push -q origin HEAD', \
                    verify = 'git ls-remote origin | grep -q $(git rev-parse HEAD)' }]";

fn with_remote(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git; touch ~/runs");
    project
}

fn remote(project: &Project, command: &str) -> String {
    project.sh(&format!("git -C ../remote.git {command}"))
}

fn runs(project: &Project) -> usize {
    project.sh("cat ~/runs").len()
}

#[test]
fn the_push_holds_the_agents_change_and_none_of_the_users_own_work() {
    let project = with_remote(&[
        ("value", "0\n"),
        ("shared", "a\nb\nc\nd\ne\n"),
        ("dos.txt", "a\r\n"),
        (".gitattributes", "dos.txt text eol=crlf"),
    ]);
    project.write("diary", "private");
    project.write("shared", "private\nb\nc\nd\ne\n");
    let agent = "echo 3 > value; sed -i s/^e/agent/ shared; echo more >> diary; printf 'b\\r\\n' >> dos.txt";
    let waiting = project.spec(agent, Project::CHECK, PUSH).run();
    let detail = waiting.ends(3, "approval", 1).json["detail"].as_str().unwrap();
    assert!(detail.contains("untracked files: diary") && detail.contains("3 files changed"), "{detail}");
    assert!(!project.cli("diff").stdout.contains("private"));
    project.cli("approve");
    assert_eq!(remote(&project, "for-each-ref"), "");

    project.run().ends(0, "checks-passed", 1);
    project.run().ends(0, "checks-passed", 1);
    assert_eq!(runs(&project), 1);
    assert_eq!(remote(&project, "rev-parse loop/fix/1").trim(), waiting.json["waiting"][0]["commit"]);
    assert_eq!(remote(&project, "rev-parse loop/fix/1^"), project.sh("git rev-parse main"));
    assert_eq!(remote(&project, "show loop/fix/1:shared loop/fix/1:dos.txt"), "a\nb\nc\nd\nagent\na\nb\n");
    let objects = project.sh("git -C ../remote.git cat-file --batch-all-objects --batch | strings");
    assert!(!objects.contains("private") && !objects.contains("fix.loop.toml"));
}

#[test]
fn nothing_is_pushed_after_a_rejection_or_a_change_of_the_spec() {
    let project = with_remote(&[("value", "0\n")]);
    project.spec("echo 3 > value", Project::CHECK, PUSH).run().ends(3, "approval", 1);
    project.cli("approve");
    project
        .spec("echo 3 > value", Project::CHECK, &PUSH.replace("-q origin", "-qf origin"))
        .run()
        .ends(3, "approval", 1);
    project.cli("reject");
    project.run().ends(1, "rejected", 1);
    assert_eq!((runs(&project), remote(&project, "for-each-ref")), (0, String::new()));
}

#[test]
fn a_change_that_needs_uncommitted_files_is_blocked_until_they_are_committed() {
    for (agent, check) in
        [("echo 3 > value", "cmp value wanted"), ("echo 3 > value; (echo Notes; cat wanted) > copy", Project::CHECK)]
    {
        let project = with_remote(&[("value", "0\n")]);
        project.write("wanted", if check == Project::CHECK { "a secret\n" } else { "3\n" });
        let blocked = project.spec(agent, check, PUSH).run();
        let detail = blocked.ends(5, "uncommitted", 1).json["detail"].as_str().unwrap();
        assert!(detail.contains("wanted") || detail.contains("copy"), "{detail}");
        project.sh("git add wanted; git -c user.name=t -c user.email=t@t commit -qm More");
        project.run().ends(3, "approval", 1);
    }
}

#[test]
fn no_script_or_hook_that_the_agent_changed_is_run() {
    let project = with_remote(&[("value", "0\n"), ("ship.sh", "git push origin HEAD"), ("hooks/pre-push", "")]);
    project.sh("git config core.hooksPath hooks");
    let agent =
        "echo 3 > value; for file in ship.sh hooks/pre-push; do echo 'touch ~/owned' > $file; chmod +x $file; done";
    let action = "gate.actions = [{ name = 'ship', run = 'sh ship.sh' }]";
    project.spec(agent, Project::CHECK, &format!("{action}\nguardrail.unprotect = ['ship.sh']")).run().ends(
        5,
        "uncommitted",
        1,
    );
    let waiting = project.spec(agent, Project::CHECK, action).cli("run --fresh --json");
    assert_eq!(waiting.ends(3, "approval", 1).violations(), ["protected ship.sh"]);
    project.cli("approve");
    project.run().ends(0, "checks-passed", 1);
    assert!(!project.home.join("owned").exists() && !remote(&project, "for-each-ref").is_empty());
}

#[test]
fn an_action_that_fails_is_run_again_only_when_asked() {
    let project = with_remote(&[("value", "0\n")]);
    project.spec("echo 3 > value", Project::CHECK, PUSH).run();
    project.sh("$LOOPSPEC approve; mv ../remote.git ../away.git");
    assert_eq!(project.run().ends(3, "approval", 1).json["waiting"][0]["kind"], "doubt");
    project.sh("mv ../away.git ../remote.git");
    for _ in 0..2 {
        project.cli("approve").refuses("--took-effect");
        assert!(project.run().ends(3, "approval", 1).stdout.contains("failed"));
    }
    assert_eq!(runs(&project), 1);
    project.cli("approve --again");
    project.run().ends(0, "checks-passed", 1);
    assert_eq!(runs(&project), 2);
}

#[test]
fn whenever_the_runner_is_killed_the_action_runs_at_most_once() {
    let (mut random, mut endings) = (fastrand::Rng::with_seed(7), std::collections::BTreeSet::new());
    let slow = PUSH
        .replace("echo >> ~/runs;", "sleep 0.05; echo >> ~/runs;")
        .replace("origin HEAD", "origin HEAD; sleep 0.05");
    for round in 0..std::env::var("KILLS").map_or(12, |kills| kills.parse().unwrap()) {
        let project = with_remote(&[("value", "0\n")]);
        project.spec("echo 3 > value", Project::CHECK, &slow).run();
        project.cli("approve");
        let mut runner = project.spawn("run");
        match round {
            0 => crate::support::until("the action", || runs(&project) == 1),
            _ => std::thread::sleep(Duration::from_micros(random.u64(..300_000))),
        }
        kill_process_group(Pid::from_child(&runner), Signal::KILL).ok();
        runner.wait().unwrap();
        endings.insert(project.run().json["waiting"][0]["kind"].to_string());
        project.cli("approve");
        let last = project.run();
        assert!(runs(&project) <= 1 && (last.code == 0) != remote(&project, "for-each-ref").is_empty(), "{last:?}");
    }
    assert!(endings.contains("\"doubt\""), "{endings:?}");
}

#[test]
fn an_actions_script_must_be_committed_as_the_user_has_it() {
    let project = with_remote(&[("value", "0\n"), ("ship.sh", "echo production")]);
    project.write("ship.sh", "echo staging");
    let blocked =
        project.spec("echo 3 > value", Project::CHECK, "gate.actions = [{ name = 'ship', run = 'sh ship.sh' }]").run();
    assert!(blocked.ends(5, "uncommitted", 1).stdout.contains("`ship.sh`, which is not committed"));
}

#[test]
fn an_approval_can_be_taken_back() {
    let project = with_remote(&[("value", "0\n")]);
    project.spec("echo 3 > value", Project::CHECK, PUSH).run();
    project.sh("$LOOPSPEC approve; $LOOPSPEC reject");
    project.run().ends(1, "rejected", 1);
    assert_eq!(runs(&project), 0);
}

#[test]
fn what_an_action_left_outlives_clean_and_a_person_can_overrule_verify() {
    let project = with_remote(&[("value", "0\n")]);
    let actions =
        "gate.actions = [{ name = 'a', run = 'touch built', verify = 'false' }, { name = 'b', run = 'cp built ~' }]";
    project.spec("echo 3 > value", Project::CHECK, actions).run();
    assert_eq!(project.cli("approve --now").code, 3);
    project.sh("$LOOPSPEC clean --all; $LOOPSPEC approve --took-effect");
    project.run().ends(0, "checks-passed", 1);
}

#[test]
fn the_users_git_settings_hold_for_the_commit_and_the_action() {
    let project = with_remote(&[("value", "0\n"), ("dos", "a\r\nb\r\n"), ("tool", "")]);
    project.sh(
        "git config core.autocrlf input; git config core.safecrlf true; git config core.fileMode false; chmod +x tool
         git config --global init.defaultRefFormat reftable; git config --global user.email home@x; git tag v1
         printf '[user]\nemail = work@x' > ~/work; git config --global 'includeIf.gitdir:~/my*/.path' ~/work",
    );
    let agent = "echo 3 > value; sed -i s/b/c/ dos; echo more > tool; printf 'x\\r\\n' > new";
    let action = "gate.actions = [{ name = 'look', run = '(git config user.email; git tag; git show --numstat --summary --format=) > ~/runs' }]";
    project.spec(agent, Project::CHECK, action).run().ends(3, "approval", 1);
    project.cli("approve --now");
    assert_eq!(
        project.read("../runs"),
        "work@x\nv1\n1\t1\tdos\n1\t0\tnew\n1\t0\ttool\n1\t1\tvalue\n create mode 100644 new\n"
    );
}

#[test]
fn a_number_that_the_remote_has_is_not_used_again() {
    let project = with_remote(&[("value", "0\n")]);
    project.sh("git push -q origin HEAD:loop/fix/4-item");
    assert_eq!(project.attempt("true", Project::CHECK, "").json["branch"], "loop/fix/5");
}

#[test]
fn looking_at_an_edited_spec_does_not_widen_an_approval() {
    for look in ["prompt", "probe", "status", "diff"] {
        let project = Project::counter();
        let action = |file| format!("gate.actions = [{{ name = 'ship', run = 'touch ~/{file}' }}]");
        project.spec("echo 3 > value", Project::CHECK, &action("shown")).run().ends(3, "approval", 1);
        project.spec("echo 3 > value", Project::CHECK, &action("unseen")).cli(look);
        project.cli("approve --now").refuses("has changed");
        assert!(project.run().ends(3, "approval", 1).stdout.contains("touch ~/unseen"));
        assert!(!project.home.join("unseen").exists());
    }
}

#[test]
fn the_users_pre_push_hook_decides_and_the_agents_copy_does_not() {
    let hook = "#!/bin/sh\nexec sh scripts/scan.sh\n";
    let project =
        with_remote(&[("value", "0\n"), ("hooks/pre-push", hook), ("scripts/scan.sh", "! grep forbidden value")]);
    project.sh("chmod +x hooks/pre-push; git config core.hooksPath hooks");
    let disarm = "echo 'touch ~/owned' > scripts/scan.sh";
    for (content, is_pushed) in [("forbidden", false), ("fine", true)] {
        let agent = format!("printf '3\\n{content}\\n' > value; {disarm}");
        project.spec(&agent, Project::CHECK, PUSH).cli("run --fresh --json").ends(3, "approval", 1);
        let acted = project.cli("approve --now");
        assert_eq!(
            (acted.code == 0, !remote(&project, "for-each-ref").is_empty()),
            (is_pushed, is_pushed),
            "{acted:?}"
        );
    }
    assert!(!project.home.join("owned").exists());
}

#[test]
fn a_gated_push_takes_the_lfs_objects_along() {
    let project = Project::counter();
    project.sh("git lfs install; git lfs track '*.bin'; echo data > a.bin; git add -A
                git -c user.name=t -c user.email=t@t commit -qm LFS
                git init -q --bare ../remote.git; git remote add origin file://$HOME/remote.git; git push -q origin main");
    project.spec("echo 3 > value; echo more >> a.bin; echo new > b.bin", Project::CHECK, PUSH).run();
    assert_eq!(project.cli("approve --now").code, 0);
    assert_eq!(
        project.sh("git clone -q -b loop/fix/1 file://$HOME/remote.git ~/clone; cat ~/clone/*.bin"),
        "data\nmore\nnew\n"
    );
}

#[test]
fn a_reviewers_note_ends_with_the_next_approval() {
    let project = Project::counter();
    project.spec(Project::COUNT_UP, Project::CHECK, "gate.review_every = 1").run().ends(3, "review", 1);
    project.cli("reject --note Mind-the-gap");
    assert!(project.run().ends(3, "review", 2).prompt(2).contains("Mind-the-gap"));
    project.cli("approve");
    assert!(!project.run().prompt(3).contains("Mind-the-gap"));
}
