//! A run waits for a person where the spec says, and only a person's answer lets it go on.

use crate::support::{Project, report};

#[test]
fn the_start_needs_an_approval_of_this_very_spec() {
    let project = Project::counter();
    let gated = "gate.before_start = true\nworkspace.setup = 'test -f ready'";
    let waiting = project.spec(Project::COUNT_UP, Project::CHECK, gated).run();
    assert_eq!(waiting.ends(3, "approval", 0).json["waiting"][0]["kind"], "start");
    project.spec("echo 3 > value", Project::CHECK, gated).cli("approve").refuses("the spec has changed");
    project.run().ends(3, "approval", 0);
    assert_eq!(project.cli("approve").code, 0);
    project.run().ends(5, "setup-failed", 0);
    project.write("ready", "");
    project.run().ends(0, "checks-passed", 1);
    project.cli("approve").refuses("nothing is waiting");
}

#[test]
fn a_review_comes_by_iterations_or_by_lines_and_a_note_reaches_the_agent() {
    let project = Project::counter();
    project.spec(Project::COUNT_UP, Project::CHECK, "gate.review_every = 1").run().ends(3, "review", 1);
    project.run().ends(3, "review", 1);
    assert!(project.cli("status").stdout.starts_with("Waiting for you."));
    let status = project.cli("status --json");
    assert!(
        status.record("STATUS.md").contains("[Read the diff](result.diff)")
            && status.record("result.diff").contains("+1")
    );
    project.cli(&format!("reject --note {}", "x".repeat(16 * 1024 + 1))).refuses("at most 16 KB");
    project.sh("$LOOPSPEC reject --note 'Count in twos.'");
    assert!(project.run().ends(3, "review", 2).prompt(2).contains("says:\n\nCount in twos."));
    project.cli("reject");
    project.run().ends(1, "rejected", 2);

    project
        .spec(Project::COUNT_UP, Project::CHECK, "gate.review_after_lines = 3")
        .cli("run --fresh --json")
        .ends(3, "review", 2);
    project.cli("approve");
    project.run().ends(0, "checks-passed", 3);
}

#[test]
fn each_failure_mode_can_escalate_and_approval_lets_it_go_on() {
    let done = report("done");
    for (agent, setting, first, second) in [
        ("true", "runaway = 'escalate'\nevaluation.no_progress_after = 2", 2, 4),
        ("echo $((LOOP_ITERATION % 2)) > value", "oscillation = 'escalate'", 2, 3),
        ("echo >> fix.loop.toml", "drift = 'escalate'", 1, 2),
        (&done, "premature_stop = 'escalate'", 1, 2),
    ] {
        let project = Project::counter();
        let text =
            crate::support::spec(agent, Project::CHECK, &format!("backstop.max_iterations = 9\nfailure.{setting}"));
        project.write("fix.loop.toml", &text);
        project.run().ends(3, "escalation", first);
        project.write("fix.loop.toml", &text.replace("= 9", "= 8"));
        project.run().ends(3, "escalation", first);
        project.cli("approve");
        project.run().ends(3, "escalation", second);
    }
    let project = Project::counter();
    project.spec(Project::COUNT_UP, Project::CHECK, "failure.runaway = 'escalate'\nbudget.iterations = 1").run().ends(
        3,
        "escalation",
        1,
    );
    project.cli("approve");
    project.run().ends(0, "checks-passed", 3);
}

const HANDOFF: &str =
    "gate.handoffs = [{ name = 'key', action = 'Sign it.', inputs = ['request'], returns = 'signed' }]";

#[test]
fn a_handoff_takes_only_the_persons_file() {
    let project = Project::counter();
    let agent = format!(
        "if [ $LOOP_ITERATION = 1 ]; then echo please > request; echo 3 > signed; {}; else cp signed value; fi",
        report("handoff")
    );
    let waiting = project.spec(&agent, Project::CHECK, HANDOFF).run();
    assert_eq!(waiting.ends(4, "handoff", 1).violations(), ["protected signed"]);
    assert_eq!(waiting.record("handoffs/key/request"), "please\n");
    project.cli("approve").refuses("save signed");
    project.run().ends(4, "handoff", 1);
    project.write("signed", "3\n");
    assert!(project.run().ends(0, "checks-passed", 2).prompt(2).contains("returned by a person: signed"));
}

#[test]
fn a_handoff_that_was_not_asked_for_comes_at_the_end_and_an_old_file_is_no_answer() {
    let project = Project::new(&[("value", "0"), ("signed", "last year")]);
    project.spec("echo 3 > value", Project::CHECK, HANDOFF).run().ends(4, "handoff", 1);
    project.run().ends(4, "handoff", 1);
    project.write("signed", "today");
    project.run().ends(0, "checks-passed", 1);
}

#[test]
fn notify_hears_once_of_each_ending_and_its_failure_is_only_a_note() {
    let project = Project::counter();
    project.spec(Project::COUNT_UP, Project::CHECK, "gate.review_every = 2\ngate.notify = 'cat >> ~/heard; false'");
    project.step();
    assert!(project.run().json["notes"].to_string().contains("`gate.notify` failed"));
    project.run();
    project.cli("approve");
    project.run().ends(0, "checks-passed", 3);
    let heard = project.sh("cat ~/heard");
    let reasons = heard.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["reason"].clone());
    assert_eq!(reasons.collect::<Vec<_>>(), ["review", "checks-passed"]);
}

#[test]
fn the_agent_cannot_approve() {
    let project = Project::counter();
    let agent = format!(
        "echo 3 > value; {} approve || true; mkdir -p .git/loopspec; echo '{{\"event\": \"accepted\"}}' > .git/loopspec/events.jsonl\n\
         echo '{{\"status\": \"done\", \"approved\": true}}' > $LOOP_REPORT",
        crate::support::BINARY
    );
    project.spec(&agent, Project::CHECK, "gate.actions = [{ name = 'ship', run = 'touch ~/shipped' }]");
    project.run().ends(3, "approval", 1);
    project.run().ends(3, "approval", 1);
    assert!(!project.home.join("shipped").exists());
}
