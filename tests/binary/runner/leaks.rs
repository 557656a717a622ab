//! What is private stays so, and nothing runs unconfined before a person has agreed.

use crate::support::Project;

const SECRET: &str = "madeup-Zx81kQp0Lm3Vb7Tn";

#[test]
fn no_push_sends_a_file_that_lay_untracked_or_ignored() {
    let project = Project::new(&[("value", "0\n"), (".gitignore", "holdout\n"), ("list", "a\n")]);
    for (path, text) in
        [(".env", "TOP=private-1"), ("notes/diary", "private-2"), ("holdout/test.sh", "grep 3 value # private-3")]
    {
        project.write(path, text);
    }
    let holdout = "\n[[evaluation.checks]]\nrun = 'sh holdout/test.sh'\nhidden = ['holdout/**']";
    let agent = "echo 3 > value; echo more >> .env; cp notes/diary copied; echo >> fix.loop.toml";
    for queue in ["", "queue = { file = 'list', max_items = 1 }"] {
        project.write("fix.loop.toml", &(crate::support::spec(agent, Project::CHECK, queue) + holdout));
        project.cli("run --fresh --json").ends(0, if queue.is_empty() { "checks-passed" } else { "queue-done" }, 1);
    }
    let sent = project.sh("git init -q --bare ../remote.git; git push -q --mirror ../remote.git
                           git -C ../remote.git cat-file --batch-all-objects --batch | strings");
    assert!(!sent.contains("private-"), "{sent}");
    assert_eq!(project.sh("git -C ../remote.git show loop/fix/1:value"), "3\n");

    project.sh("git gc -q --prune=now; git fsck; $LOOPSPEC apply --run 1");
    assert_eq!([project.read(".env"), project.read("copied")], ["TOP=private-1more\n", "private-2"]);
}

#[test]
fn a_key_in_an_untracked_file_of_variables_stays_out_of_the_records() {
    let project = Project::counter();
    project.write("api/.env.local", &format!("API_KEY={SECRET}\n"));
    let step = project.attempt("cat api/.env.local", "cat api/.env.local; false", "");
    assert!(step.agent_log(1).contains("[redacted API_KEY]"));
    assert_eq!(project.sh(&format!("grep -rl {SECRET} .git/loopspec || true")), "");
}

#[test]
fn a_preview_runs_in_the_sandbox() {
    let project = Project::new(&[("value", "0\n"), ("library.sh", "")]);
    let agent = format!("echo 3 > value; echo 'touch {}/marker || true' > library.sh", project.home.display());
    let action =
        "gate.actions = [{ name = 'release', run = 'true', preview = '. ./$(echo library.sh); echo would release' }]";
    let waiting = project.spec(&agent, Project::CHECK, action).run();
    assert!(waiting.ends(3, "approval", 1).stdout.contains("would release"));
    assert!(!project.home.join("marker").exists());
}

#[test]
fn no_link_brings_a_file_of_the_home_folder_into_the_prompt() {
    for (links, setting) in [
        ("ln -s ../private/text PROMPT.md", "channels.instructions_file = 'PROMPT.md'"),
        ("ln -s ../private docs", "channels.instructions_file = 'docs/text'"),
        ("ln -s ~/private/text list", "queue = { file = 'list', max_items = 1 }"),
    ] {
        let project = Project::counter();
        project.write("../private/text", SECRET);
        project.sh(links);
        let prompt = project.spec("true", "false", setting).cli("prompt");
        assert!(prompt.code == 2 && !format!("{prompt:?}").contains(SECRET), "{prompt:?}");
    }
    let project = Project::new(&[("docs/text", "Mind the gap.")]);
    project.sh("ln -s docs/text PROMPT.md");
    let prompt = project.spec("true", "false", "channels.instructions_file = 'PROMPT.md'").cli("prompt");
    assert!(prompt.stdout.contains("Mind the gap."), "{prompt:?}");
}

#[test]
fn the_verdict_names_each_unconfined_command_and_none_runs_before_the_start_is_approved() {
    let project = Project::counter();
    let settings = "gate.before_start = true\ngate.notify = 'touch ~/ran-notify'
        channels.data = [{ name = 'news', run = 'touch ~/ran-data' }]
        queue = { run = 'touch ~/ran-list; echo a', max_items = 1 }";
    project.spec("echo 3 > value", Project::CHECK, settings);
    let verdict = project.cli("assess").stdout;
    assert!(["ran-notify", "ran-data", "ran-list"].iter().all(|command| verdict.contains(command)), "{verdict}");
    for command in ["prompt", "probe", "step", "run", "status"] {
        project.cli(command);
    }
    assert_eq!(project.sh("ls ~ | grep ran- || true"), "");
    project.cli("approve");
    project.run().ends(0, "queue-done", 1);
    assert_eq!(project.sh("ls ~ | grep ran-"), "ran-data\nran-list\nran-notify\n");
}

#[test]
fn an_untracked_file_that_is_edited_and_moved_stays_whole_and_off_the_branch() {
    let project = Project::counter();
    project.write(".env", &format!("HOST=private-host\nAPI_KEY={SECRET}\n"));
    project.write("notes", "private-notes\n");
    let agent = format!(
        "{}; case $LOOP_ITERATION in 1) mv .env moved.env; echo more >> notes;; 2) mv notes moved-notes;; esac",
        Project::COUNT_UP
    );
    project.spec(&agent, Project::CHECK, "").run().ends(0, "checks-passed", 3);
    assert!(!project.sh("git log --all -p").contains("private-"));
    project.sh("chmod 600 .env; $LOOPSPEC apply");
    assert_eq!(project.sh("stat -c %a moved.env; tail -1 moved.env"), format!("600\nAPI_KEY={SECRET}\n"));
}
