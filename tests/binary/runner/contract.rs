//! The spec may be edited between steps.

use crate::support::{Project, REPOSITORY};

fn count(project: &Project, event: &str) -> usize {
    project.sh("cat .git/loopspec/*/1/events.jsonl").matches(&format!("\"event\":\"{event}\"")).count()
}

#[test]
fn a_change_of_meaning_is_logged_and_takes_the_baseline_again_on_the_snapshot() {
    let project = Project::counter();
    project.spec(Project::COUNT_UP, "cat value; false", "").step().ends(6, "", 1);
    project.spec(Project::COUNT_UP, "cat value; false", "# only a comment").step().ends(6, "", 2);
    assert_eq!([count(&project, "contract"), count(&project, "baseline")], [1, 1]);
    project.spec(Project::COUNT_UP, "test $(cat value) -ge 2", "name = 'renamed'").step().ends(0, "checks-passed", 3);
    assert_eq!([count(&project, "contract"), count(&project, "baseline")], [2, 2]);
}

#[test]
fn raising_the_cap_reopens_a_run_and_nothing_else_does() {
    let project = Project::counter();
    let run = |extra: &str| project.spec(Project::COUNT_UP, Project::CHECK, extra).run();
    run("backstop.max_iterations = 1").ends(1, "max-iterations", 1);
    run("backstop.max_iterations = 1\nbackstop.max_time = '1h'").ends(1, "max-iterations", 1);
    run("workspace.setup = 'true'").ends(0, "checks-passed", 3);
    assert!(run("backstop.max_iterations = 9").ends(0, "checks-passed", 3).stdout.contains("nothing was run"));
    assert_eq!(project.cli("step --fresh --json").ends(6, "", 1).json["branch"], "loop/fix/2");
}

#[test]
fn later_edits_to_the_checkout_are_not_seen_and_the_result_says_so() {
    let project = Project::counter();
    assert_eq!(project.spec("cat value", Project::CHECK, "").step().json["notes"], serde_json::json!([]));
    project.write("value", "3\n");
    let step = project.step();
    assert_eq!(step.agent_log(2), "0\n");
    assert!(step.json["notes"][0].as_str().unwrap().contains("does not see your later edits (value)"));
}

/// The fixture is never regenerated: each later version must open it as it is.
#[test]
fn records_of_format_1_open_whole() {
    let project = Project::counter();
    project.spec("true", "false", "").step();
    project.sh(&format!("cp '{REPOSITORY}/tests/records/format-1.jsonl' .git/loopspec/*/1/events.jsonl"));
    let status = project.cli("status --run 1 --json");
    assert_eq!(status.ends(0, "checks-passed", 4).json["last"]["summary"], "drop punctuation and repeated spaces");
    assert_eq!(
        (&status.json["applied"], &status.json["trends"]["tests"]),
        (&true.into(), &serde_json::json!([3, 2, 2, 0]))
    );
}

#[test]
fn records_of_gates_metrics_and_queues_open_whole() {
    let project = Project::counter();
    project.spec("true", "false", "").step();
    for (kind, reason, iterations, part) in [
        ("gates", "checks-passed", 2, "With your approval `push` ran"),
        ("metrics", "plateau", 6, r#""bytes":[34.0,29.0,29.0,29.0]"#),
        ("queue", "queue-done", 2, r#""title":"usage.md""#),
    ] {
        project.sh(&format!("cp '{REPOSITORY}/tests/records/format-1-{kind}.jsonl' .git/loopspec/*/1/events.jsonl"));
        let status = project.cli("status --run 1 --json");
        assert!(status.ends(0, reason, iterations).stdout.contains(part), "{}", status.stdout);
    }
}
