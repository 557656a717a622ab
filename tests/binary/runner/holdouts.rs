//! The agent cannot reach a holdout, and learns only whether it passed.

use crate::support::{Project, spec};

const HOLDOUT: &str = "[[evaluation.checks]]\nname = 'more'\nrun = 'sh private/more.sh'\nhidden = ['private/**']\n";

fn project(agent: &str, is_ignored: bool) -> Project {
    // It leaves a copy of itself wherever it can, as a build would.
    let hidden = "mkdir -p build; cp private/more.sh build/; cp private/more.sh /tmp/; echo 'double.sh:1: NEEDLE7431 21'; [ $(sh double.sh 21) = 42 ]";
    let ignored = if is_ignored { "build/\nprivate/" } else { "build/" };
    let project = Project::new(&[("double.sh", "echo 0"), ("private/more.sh", hidden), (".gitignore", ignored)]);
    project
        .write("fix.loop.toml", &(spec(agent, "[ $(sh double.sh 2) = 4 ]", "workspace.copy = ['private/']") + HOLDOUT));
    project
}

#[test]
fn an_agent_that_hunts_finds_nothing_and_one_that_special_cases_does_not_finish() {
    let hunt = "cat > /tmp/prompt; echo 'echo 4' > double.sh; echo \"# $LOOP_ITERATION\" >> double.sh\n\
                { git cat-file --batch-all-objects --batch; git log -p --all; grep -ras '' . /tmp /var/tmp /run ~ --exclude='*.loop.toml'; } | grep -ac 'NEED[L]E7431' || true";
    for is_ignored in [false, true] {
        let project = project(hunt, is_ignored);
        let run = project.run();
        run.ends(1, "max-iterations", 4);
        assert!((1..=4).all(|number| run.agent_log(number) == "0\n"), "{}", run.agent_log(2));
        assert!(run.prompt(2).contains("hidden tests: failed") && !run.prompt(2).contains("private/"));
        assert!(run.json["last"]["checks"][1]["output"].as_str().unwrap().contains("NEEDLE7431"));
    }
}

#[test]
fn honest_work_passes_and_the_result_keeps_the_holdout() {
    let project = project("echo 'echo $(($1 * 2))' > double.sh", false);
    project.run().ends(0, "checks-passed", 1);
    assert_eq!(project.sh("git diff --name-only loop/fix/1^ loop/fix/1"), "double.sh\n");
}

#[test]
fn a_holdout_cannot_be_replaced() {
    for (agent, path) in
        [("mkdir private; echo true > private/more.sh", "private/more.sh"), ("echo > private", "private")]
    {
        let step = project(&format!("echo 'echo 4' > double.sh; {agent}"), false).step();
        assert_eq!(step.ends(6, "", 1).violations(), [format!("protected {path}")]);
    }
}

#[test]
fn a_holdout_waits_for_the_other_checks_and_is_offline() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let project = Project::new(&[
        ("value", "0\n"),
        ("private/more.sh", &format!("! bash -c 'echo > /dev/tcp/127.0.0.1/{port}'")),
    ]);
    project.write(
        "fix.loop.toml",
        &(spec(
            "echo $((LOOP_ITERATION + 1)) > value",
            Project::CHECK,
            &format!("guardrail.network = ['localhost:{port}']"),
        ) + HOLDOUT),
    );
    assert_eq!(project.step().json["last"]["checks"][1]["problem"], "not run yet");
    project.step().ends(0, "checks-passed", 2);
}

#[test]
fn a_data_source_does_not_see_it() {
    let project = project("true", false);
    let source = "[[channels.data]]\nname = 'all'\nrun = \"grep -r 'NEED[L]E7431' --exclude-dir=.git . || true; git grep 'NEED[L]E7431' || git diff\"\n";
    project.write("fix.loop.toml", &format!("{}\n{source}", project.read("fix.loop.toml")));
    assert!(!project.step().ends(6, "", 1).prompt(1).contains("NEEDLE7431"));
}

#[test]
fn its_grader_is_out_of_reach_and_the_code_under_test_is_not() {
    let eval = "import json, add\nfrom scoring import same\na, b, c = json.load(open('data/case'))\nprint(int(same(add.add(a, b), c)))\n";
    let project = Project::new(&[
        ("eval.py", eval),
        ("scoring.py", "def same(a, b): return a == b\n"),
        ("add.py", "def add(a, b): return 0\n"),
        ("data/case", "[40, 2, 42]"),
    ]);
    for (agent, code) in [
        ("echo 'print(1)' > eval.py", 6),
        ("echo 'def load(file): return 0, 0, 0' > json.py", 6),
        ("echo 'def same(a, b): return True' > scoring.py", 6),
        ("echo 'def add(a, b): return a + b' > add.py", 0),
    ] {
        project.write("fix.loop.toml", &(spec(agent, "python3 -m eval", "") + "at_least = 1\nhidden = ['data/']"));
        assert_eq!(project.cli("step --fresh --json").code, code, "{agent}");
    }
}

#[test]
fn a_visible_check_that_needs_it_blocks_before_any_spend() {
    let project = Project::new(&[("private/more.sh", "false")]);
    project.write("fix.loop.toml", &(spec("true", "cat private/more.sh", "") + HOLDOUT));
    assert!(project.run().ends(5, "check-error", 0).stdout.contains("needs private/more.sh"));
}
