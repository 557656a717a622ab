use crate::support::Project;

fn make_project() -> Project {
    Project::new(&[("Makefile", "test:\n\tgrep -qx 3 value\n"), ("value", "0\n")])
}

#[test]
fn init_leaves_only_the_goal_and_never_overwrites() {
    let project = make_project();
    project.sh("$LOOPSPEC init --agent 'echo 3 > value'");
    let step = project.cli("step");
    assert!(step.code == 2 && step.stderr.matches("error[").count() == 1 && step.stderr.contains("TODO"), "{step:?}");
    let written = project.read("loop.toml");
    project.cli("init --goal Other").refuses("loopspec init NAME");
    assert_eq!(project.read("loop.toml"), written);

    project.sh("$LOOPSPEC init three --agent 'echo 3 > value' --goal 'Make it \"3\".'; $LOOPSPEC check --strict three.loop.toml");
    project.cli("step three.loop.toml --json").ends(0, "checks-passed", 1);
}

#[test]
fn import_never_runs_the_script_and_its_spec_runs() {
    let project = make_project();
    project.write("PROMPT.md", "Make it 3.");
    project.write(
        "ralph.sh",
        "touch ran\nfor i in $(seq 5); do\n  claude -p < PROMPT.md\n  make test && git push\ndone\n",
    );
    let import = project.cli("import ralph.sh --goal Three");
    assert!(import.code == 0 && import.stdout.contains("line 4") && !project.dir.join("ran").exists(), "{import:?}");
    project.write(
        "ralph.loop.toml",
        &project
            .read("ralph.loop.toml")
            .replace("preset = \"claude\"", "command = 'echo 3 > value'")
            .replace("max_cost", "# "),
    );
    project.run().ends(3, "approval", 1);
    project.cli("import ralph.sh").refuses("already there");
    project.cli("import Makefile").refuses("cannot be imported");
}

#[test]
fn each_first_error_says_what_to_do() {
    let mut project = make_project();
    project.cli("step").refuses("`loopspec init` writes one");
    project.spec("echo 3 > value", "make test", "");
    project.sh("cp fix.loop.toml other.loop.toml");
    project.cli("step").refuses("name one: fix.loop.toml");
    project.sh("rm -rf .git other.loop.toml");
    project.cli("step").refuses("run `git init`");
    project.sh("git init -q");
    project.run().ends(0, "checks-passed", 1);

    project.hide_bubblewrap();
    assert!(project.cli("step --fresh").stdout.contains("apt install bubblewrap"));
    project.sh("sed -i \"/^agent.command/,+2c agent.preset = 'codex'\" fix.loop.toml");
    assert!(project.cli("step --fresh").stdout.contains("npm install -g @openai/codex"));
    project.sh("/bin/rm ~/few/git");
    project.cli("step --fresh").refuses("install");
}

#[test]
fn completions_load_in_bash() {
    let script = "source <($LOOPSPEC completions bash); COMP_WORDS=(loopspec app); COMP_CWORD=1; _loopspec loopspec app loopspec; echo ${COMPREPLY[@]}";
    assert_eq!(make_project().sh(script), "approve apply\n");
}
