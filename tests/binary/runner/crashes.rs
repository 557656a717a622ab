//! Nothing is lost to `kill -9` or to a full disk.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use crate::support::{BINARY, Project, Sleep, until};

const FOR_EVER: &str = "backstop.max_iterations = 100000";

/// Asserts that the branch holds exactly the kept iterations of the log, and that no number was used twice.
fn assert_consistent(project: &Project) {
    let events: Vec<Value> = project
        .sh("cat .git/loopspec/*/1/events.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let finished: Vec<_> = events.iter().filter(|event| event["event"] == "iteration").collect();
    assert!(finished.iter().zip(1..).all(|(event, number)| event["number"] == number));
    assert!(events.is_sorted_by(|a, b| a["elapsed"].as_f64() <= b["elapsed"].as_f64()));
    let kept: String =
        finished.iter().filter(|event| event["kept"] == true).map(|event| format!("{}\n", event["number"])).collect();
    assert_eq!(project.sh("git show loop/fix/1:log"), kept);
    project.sh("git fsck --no-dangling");
}

/// Set `KILLS=200` for the long version.
#[test]
fn a_run_survives_kills_at_random_instants() {
    let (project, sleep) = (Project::new(&[("log", "")]), Sleep::unique());
    project.spec(&format!("(setsid {} &); echo $LOOP_ITERATION >> log", sleep.0), "tail -1 log; false", FOR_EVER);
    let (mut random, mut before) = (fastrand::Rng::with_seed(7), (0, 0.0));
    for _ in 0..std::env::var("KILLS").map_or(20, |kills| kills.parse().unwrap()) {
        let mut runner = project.spawn("run");
        std::thread::sleep(Duration::from_micros(random.u64(..400_000)));
        assert!(runner.try_wait().unwrap().is_none(), "{:?}", runner.wait_with_output());
        kill_process_group(Pid::from_child(&runner), Signal::KILL).unwrap();
        runner.wait().unwrap();
        until("the end of all children", || sleep.count() == 0);
        let status = project.cli("status --json").json;
        let now = (status["iterations"].as_u64().unwrap_or(0), status["spent"]["seconds"].as_f64().unwrap_or(0.0));
        assert!(before.0 == 0 || (now.0 >= before.0 && now.1 >= before.1), "{before:?} then {now:?}");
        before = now;
    }
    project.step().ends(6, "", before.0 + 1);
    assert_consistent(&project);
}

#[test]
fn a_run_survives_a_full_disk() {
    let project = Project::new(&[("log", "")]);
    project.spec("echo $LOOP_ITERATION >> log", "tail -1 log; false", FOR_EVER);
    // On a small disk of its own: first the records' disk fills up, and then the workspace's too.
    let script = r#"
        cp -a . ~/disk/project; cd ~/disk/project; "$LOOPSPEC" step || [ $? = 6 ]
        for cache in ~/.cache ~/disk/cache; do
          export XDG_CACHE_HOME=$cache
          for free in 0 4 8 12 16 20 24 32 40 48 64 280; do
            cat /dev/zero > ../filler || truncate -s -${free}K ../filler
            "$LOOPSPEC" run 2> ~/errors || [ $? = 2 ]
            grep -q 'is full' ~/errors
            rm ../filler
            "$LOOPSPEC" step || [ $? = 6 ]
          done
        done
        cp -a . ~/after"#;
    project.write("../script", script);
    project.sh(&format!(
        "mkdir ~/disk; LOOPSPEC='{BINARY}' bwrap --dev-bind / / --size 16000000 --tmpfs ~/disk bash -e ~/script"
    ));
    let mut project = project;
    project.dir = project.home.join("after");
    assert_consistent(&project);
}

#[test]
fn a_torn_line_or_a_lost_workspace_costs_nothing() {
    let project = Project::counter();
    project.spec(Project::COUNT_UP, Project::CHECK, "").step().ends(6, "", 1);
    project.sh("printf '{\"at\":\"20' >> .git/loopspec/*/1/events.jsonl; git clean -qfdx -e fix.loop.toml; git gc -q --prune=now");
    assert_eq!(project.cli("clean").stdout, "Removed 0 workspaces.\n");
    assert_eq!(project.cli("clean --all").stdout, "Removed 1 workspace.\n");
    project.run().ends(0, "checks-passed", 3);
    assert_eq!(project.cli("clean").stdout, "Removed 1 workspace.\n");
    project.sh("sed -i '1s/\"format\":2/\"format\":99/' .git/loopspec/*/1/events.jsonl");
    project.cli("status").refuses("newer loopspec");
}
