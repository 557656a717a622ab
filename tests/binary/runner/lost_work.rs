//! Nothing that the agent did vanishes or is corrupted without the result saying so.

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use crate::support::{Project, Sleep, until};

#[test]
fn a_setting_that_is_passed_to_the_agent_is_not_redacted_from_its_source() {
    let mut project = Project::counter();
    let settings =
        [("GOPRIVATE", "example.org/acme"), ("AWS_REGION", "eu-central-1"), ("MODEL", "gpt-4o-mini-2024-07-18")];
    let key = ("ACME_TOKEN", "madeup-Zx81kQp0Lm3Vb7Tn");
    project.env.extend(settings.iter().chain([&key]).map(|(name, value)| (name.to_string(), value.to_string())));
    let passed = "guardrail.env = ['GOPRIVATE', 'AWS_REGION', 'MODEL', 'ACME_TOKEN']";
    project.attempt("echo $GOPRIVATE $AWS_REGION $MODEL $ACME_TOKEN > value", Project::CHECK, passed);
    let expected = "example.org/acme eu-central-1 gpt-4o-mini-2024-07-18 [redacted ACME_TOKEN]\n";
    assert_eq!(project.sh("git show loop/fix/1:value"), expected);
}

#[test]
fn work_under_an_ignore_rule_is_named_and_caches_are_not() {
    let project = Project::new(&[("value", "0\n"), (".gitignore", "lib/\n*.gen.ts\nnode_modules\n__pycache__\n")]);
    let agent = "echo 3 > value; mkdir -p src/lib __pycache__ node_modules/a
                 touch src/lib/util.js api.gen.ts __pycache__/a.pyc node_modules/a/index.js";
    let step = project.attempt(agent, Project::CHECK, "");
    assert_eq!(step.json["last"]["left_out"], json!(["api.gen.ts", "src/lib/"]));
    assert!(project.cli("status").stdout.contains("src/lib/"));
}

#[test]
fn a_file_that_the_baseline_wrote_is_kept_if_it_is_the_agents_and_not_if_it_is_the_checks() {
    let project = Project::counter();
    let check = "[ -e schema.json ] || echo made > schema.json; date +%N > run.log; grep -qx 3 value";
    let step = project.attempt("echo 3 > value; echo real > schema.json; echo mine > run.log", check, "");
    assert_eq!(step.ends(0, "checks-passed", 1).json["last"]["changed"], json!(["schema.json", "value"]));
    assert_eq!(project.sh("git show loop/fix/1:schema.json"), "real\n");
}

#[test]
fn the_work_of_a_killed_iteration_outlives_fresh_and_clean() {
    for (queue, then) in [
        ("", "clean --all"),
        ("", "step --fresh"),
        ("queue = { file = 'list', max_items = 1 }", "clean --all"),
        ("queue = { file = 'list', max_items = 1 }", "step --fresh"),
    ] {
        let (project, sleep) = (Project::new(&[("list", "a\n")]), Sleep::unique());
        let mut runner = project.spec(&format!("echo precious > work; {}", sleep.0), "false", queue).spawn("run");
        until("the agent", || sleep.count() == 1);
        kill_process_group(Pid::from_child(&runner), Signal::KILL).unwrap();
        runner.wait().unwrap();
        project.spec("true", "false", queue).cli(then);
        project.cli("clean --all");
        assert_eq!(project.sh("git show $(git log --all --format=%H -- work):work"), "precious\n", "{queue} {then}");
    }
}

#[test]
fn a_log_that_is_torn_anywhere_in_its_last_line_goes_on() {
    for bytes in [1, 2, 40, 200] {
        let project = Project::counter();
        project.spec(Project::COUNT_UP, Project::CHECK, "").step().ends(6, "", 1);
        project.sh(&format!("truncate -s -{bytes} .git/loopspec/*/1/events.jsonl"));
        assert_eq!(project.run().json["reason"], "checks-passed", "{bytes}");
        assert_eq!(project.sh("jq -c . .git/loopspec/*/1/events.jsonl >&2; git show loop/fix/1:value"), "3\n");
    }
}

#[test]
fn worktrees_that_start_at_once_get_a_branch_each() {
    let project = Project::counter();
    project.spec("echo 3 > value", Project::CHECK, "");
    project.sh("for n in 1 2 3; do git worktree add -q ../tree$n; cp fix.loop.toml ../tree$n; done
                for n in 1 2 3; do (cd ../tree$n; $LOOPSPEC run) & jobs+=($!); done
                for job in ${jobs[@]}; do wait $job; done");
    assert_eq!(project.sh("git branch --list 'loop/*'"), "  loop/fix/1\n  loop/fix/2\n  loop/fix/3\n");
}

#[test]
fn the_checkout_of_a_failed_action_outlives_a_fresh_run() {
    let project = Project::counter();
    let action = "gate.actions = [{ name = 'release', run = 'echo built > package; false' }]";
    project.spec("echo 3 > value", Project::CHECK, action).run();
    project.cli("approve --now");
    project.cli("step --fresh");
    project.cli("clean --all");
    assert_eq!(project.sh("cat ~/.cache/loopspec/workspaces/*/gated/package"), "built\n");
}
