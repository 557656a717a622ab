//! It always stops, and says why.

use crate::support::{Project, report};

const NEVER: &str = "cat value; false";

#[test]
fn the_iteration_cap_holds_across_restarts_and_success_on_the_last_one_counts() {
    let project = Project::counter();
    project.spec(Project::COUNT_UP, NEVER, "backstop.max_iterations = 2");
    project.step().ends(6, "", 1);
    project.cli("run --json --max-iterations 9").ends(1, "max-iterations", 2);
    project.run().ends(1, "max-iterations", 2);
    project.spec(Project::COUNT_UP, Project::CHECK, "backstop.max_iterations = 3");
    project.cli("run --json --fresh --max-iterations 1").ends(1, "max-iterations", 1);
    project.run().ends(0, "checks-passed", 3);
    project.cli("run --max-iterations 0").refuses("0");
}

#[test]
fn the_time_cap_ends_an_iteration_in_flight_and_keeps_its_work_reachable() {
    let project = Project::counter();
    let run = project.spec("echo 3 > value; sleep 300", Project::CHECK, "backstop.max_time = '3s'").run();
    assert_eq!(run.ends(1, "max-time", 1).json["last"]["kept"], false);
    assert_eq!(project.sh("git show refs/loopspec/fix/1/1-interrupted:value"), "3\n");
    project.run().ends(1, "max-time", 1);
}

#[test]
fn the_work_of_an_agent_that_times_out_or_fails_is_still_checked() {
    let project = Project::counter();
    project.attempt("echo 3 > value; sleep 300", Project::CHECK, "backstop.iteration_timeout = '2s'").ends(
        0,
        "checks-passed",
        1,
    );
    project.attempt("echo 3 > value; exit 1", Project::CHECK, "").ends(0, "checks-passed", 1);
}

#[test]
fn a_check_that_hangs_never_passes() {
    let project = Project::counter();
    project.spec("true", "sleep 300; test -d .", "").sh("echo 'timeout = \"0.2s\"' >> fix.loop.toml");
    assert_eq!(project.step().ends(6, "", 1).check()["problem"], "timed out after 0.2 s");
}

#[test]
fn a_broken_agent_blocks_and_is_not_retried_for_ever() {
    let project = Project::counter();
    let cap = "backstop.max_iterations = 9";
    project.spec("no-such-agent", Project::CHECK, cap).run().ends(5, "agent-error", 1);
    let run = project.spec("echo 'bad key' >&2; exit 1", Project::CHECK, cap).run();
    assert!(run.ends(5, "agent-error", 4).json["detail"].as_str().unwrap().ends_with("bad key"));
    project.spec(&report("blocked"), Project::CHECK, cap).run().ends(5, "agent-blocked", 5);
    project.spec("echo 3 > value", Project::CHECK, cap).run().ends(0, "checks-passed", 6);
}

#[test]
fn stalls_oscillation_and_the_budget_each_end_a_run() {
    let project = Project::counter();
    let run = |agent: &str, check: &str, extra: &str| project.spec(agent, check, extra).cli("run --fresh --json");
    run("echo $((1 - $(cat value))) > value", NEVER, "").ends(1, "oscillation", 2);
    run("echo >> value", "wc -l value; false", "").ends(1, "no-progress", 3);
    run(Project::COUNT_UP, "date +%T.%N; mktemp; false", "").ends(1, "no-progress", 3);
    run(Project::COUNT_UP, NEVER, "budget.iterations = 2").ends(1, "budget", 2);
    run(&format!("{}; git commit -qam more", Project::COUNT_UP), NEVER, "").ends(1, "max-iterations", 4);
}

#[test]
fn keep_improved_rolls_back_what_made_no_progress() {
    let project = Project::counter();
    project.write(
        "fix.loop.toml",
        &(crate::support::spec("seq $LOOP_ITERATION > junk", NEVER, "") + "[evaluation]\nkeep = 'improved'"),
    );
    assert_eq!(project.run().ends(1, "no-progress", 3).json["has_changes"], false);
}

#[test]
fn a_flaky_check_blocks_and_probe_finds_it() {
    let project = Project::new(&[(".gitignore", "toggle\n")]);
    project.spec("true", "if [ -e toggle ]; then rm toggle; else touch toggle; false; fi", "").run().ends(
        5,
        "flaky-check",
        1,
    );
    let probe = project.cli("probe --json");
    assert_eq!((probe.code, &probe.json[0]["passes"]), (1, &5.into()));
    assert_eq!(project.spec("true", "false", "").cli("probe").code, 0);
}
