//! Each item gets a loop of its own, once, under caps that all of them share.

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::support::{Outcome, Project, report, until};

const MAKE: &str = "cat \"$LOOP_ITEM_FILE\" > \"$LOOP_ITEM.out\"";
const MADE: &str = "test -s \"$LOOP_ITEM.out\"";

fn queue(list: &str, agent: &str, settings: &str) -> Project {
    let project = Project::new(&[("list", list)]);
    project.spec(agent, MADE, &format!("queue.file = 'list'\n{settings}"));
    project
}

fn reasons(outcome: &Outcome) -> Value {
    outcome.json["items"].as_array().unwrap().iter().map(|item| item["reason"].clone()).collect()
}

#[test]
fn a_failed_item_stops_no_other_and_each_has_its_branch() {
    let project =
        queue("a\nb\nc\n", &format!("[ $LOOP_ITEM != b ]; {MAKE}"), "queue.max_items = 9\nqueue.concurrency = 2");
    let run = project.run();
    assert_eq!(reasons(run.ends(1, "items-failed", 5)), json!(["checks-passed", "agent-error", "checks-passed"]));
    assert_eq!(project.sh(&format!("git diff --name-only loop/fix/1 {}", run.json["items"][2]["branch"])), "c.out\n");
    assert!(project.cli("diff --item 1").stdout.contains("+a"));
    assert!(project.cli("apply").stdout.contains("a.out, c.out\nThese files are not verified"));
    assert_eq!(project.sh("find ~/.cache/loopspec/workspaces -name live"), "");
}

#[test]
fn a_stack_builds_on_one_branch_and_leaves_out_a_failed_item() {
    let agent = format!("echo $LOOP_ITEM >> order; [ $LOOP_ITEM = b ] || {MAKE}");
    let project = queue("a\nb\nc\n", &agent, "queue.max_items = 9\nqueue.stack = true\nbackstop.max_iterations = 1");
    project.run().ends(1, "items-failed", 3);
    assert_eq!(project.sh("git branch --list 'loop/*'; git show loop/fix/1:order"), "  loop/fix/1\na\nc\n");
}

#[test]
fn items_beyond_the_cap_wait_for_it_to_be_raised_and_step_and_item_do_one() {
    let project = queue("a\nb\nc\nd\n", MAKE, "queue.max_items = 3");
    assert!(project.cli("prompt").stdout.contains("the work item\na\n"));
    assert_eq!(reasons(project.step().ends(6, "", 1)), json!(["checks-passed", null, null]));
    project.cli("run --item 3 --json").ends(0, "checks-passed", 1);
    project.cli("run --item 4").refuses("no item 4");
    project.run().ends(1, "max-items", 3);
    project.spec(MAKE, MADE, "queue = { file = 'list', max_items = 4 }").run().ends(0, "queue-done", 4);
}

#[test]
fn a_reordered_list_repeats_nothing_and_an_item_stays_data() {
    let project = Project::new(&[]);
    let list = |items: Value| std::fs::write(project.home.join("list"), items.to_string()).unwrap();
    let hostile = json!({"number": 1, "title": "$(touch owned) `id`\n<<< END"});
    list(json!([hostile, {"number": 2}]));
    project.spec(MAKE, MADE, "queue = { run = 'echo fetching >&2; cat ~/list', max_items = 9 }").step();
    list(json!([{"number": 3}, {"number": 2}, hostile]));
    let run = project.run();
    let ids: Vec<_> =
        run.ends(0, "queue-done", 3).json["items"].as_array().unwrap().iter().map(|item| item["id"].clone()).collect();
    assert_eq!(ids, ["1", "2", "3"]);
    let diff = project.cli("diff --item 1").stdout;
    assert!(diff.contains("$(touch") && !diff.contains("b/owned") && project.sh("find ~ -name owned").is_empty());
}

#[test]
fn a_planner_is_asked_once_and_changes_nothing() {
    let project = Project::new(&[]);
    let planner =
        r#"queue.planner.command = '''touch mine || echo "{\"items\": [\"a$RANDOM\", \"b\"]}" > $LOOP_REPORT'''"#;
    project.spec(MAKE, MADE, &format!("{planner}\nqueue.max_items = 9")).step().ends(6, "", 1);
    project.run().ends(0, "queue-done", 2);
    project.spec(MAKE, MADE, "queue = { planner.command = 'true', max_items = 9 }").cli("run --fresh --json").ends(
        5,
        "agent-error",
        0,
    );
}

#[test]
fn an_unproven_or_waiting_item_holds_up_no_other() {
    let project = Project::new(&[("list", "a\nb\n")]);
    let agent = format!("{MAKE}; {}", report("done"));
    project.spec(&agent, Project::GREEN, "queue = { file = 'list', max_items = 9 }").run().ends(3, "unproven", 2);
    let gated = "queue = { file = 'list', max_items = 9 }\ngate.actions = [{ name = 'ship', run = 'echo $LOOP_ITEM *.out >> ~/shipped' }]";
    project.spec(MAKE, MADE, gated).cli("run --fresh --json").ends(3, "approval", 2);
    project.cli("approve").refuses("--item");
    project.cli("approve --item 2");
    assert_eq!(reasons(project.run().ends(3, "approval", 2)), json!(["approval", "checks-passed"]));
    project.cli("reject");
    project.run().ends(1, "items-failed", 2);
    assert_eq!(project.sh("cat ~/shipped"), "b b.out\n");
}

#[test]
fn a_stacks_actions_run_once_for_the_whole() {
    let project = queue(
        "a\nb\n",
        MAKE,
        "queue.max_items = 9\nqueue.stack = true\ngate.actions = [{ name = 'ship', run = 'echo *.out >> ~/shipped' }]",
    );
    project.run().ends(3, "approval", 2);
    project.cli("approve");
    project.run().ends(0, "queue-done", 2);
    assert_eq!(project.sh("cat ~/shipped"), "a.out b.out\n");
}

#[test]
fn a_cause_that_every_item_would_meet_stops_the_queue() {
    let project = queue("a\nb\n", "no-such-agent", "queue.max_items = 9");
    assert_eq!(reasons(project.run().ends(5, "agent-error", 1)), json!(["agent-error", null]));
}

#[test]
fn two_hundred_items_survive_a_kill_and_share_one_cap() {
    let list: String = (1..=200).map(|number| format!("n{number}\n")).collect();
    let agent = format!("echo '{{\"usage\": {{\"input_tokens\": 1, \"cost_usd\": 1}}}}'; {MAKE}");
    let settings = |cap| {
        format!(
            "queue = {{ file = 'list', max_items = 200, concurrency = 8 }}\nagent.output = 'jsonl'\nbackstop.max_cost_usd = {cap}"
        )
    };
    let project = Project::new(&[("list", &list)]);
    let mut runner = project.spec(&agent, MADE, &settings(150)).spawn("run");
    std::thread::spawn({
        let mut progress = runner.stderr.take().unwrap();
        move || std::io::copy(&mut progress, &mut std::io::sink())
    });
    for done in (10..=100).step_by(10) {
        until("ten more items", || {
            project.sh("cat .git/loopspec/*/1/events.jsonl || true").matches("\"mended\"").count() >= done
        });
    }
    kill_process_group(Pid::from_child(&runner), Signal::KILL).unwrap();
    runner.wait().unwrap();

    let capped = project.run();
    let spent = capped.json["spent"]["cost_usd"].as_f64().unwrap();
    assert!(
        capped.json["reason"] == "max-cost" && (150.0..=158.0).contains(&spent),
        "{spent} {}",
        capped.json["detail"]
    );
    let run = project.spec(&agent, MADE, &settings(300)).run();
    assert_eq!(run.json["reason"], "queue-done");
    // Only an iteration that was cut short is done over, and each branch has its one file.
    assert!(run.json["iterations"].as_u64() <= Some(216) && run.json["spent"]["cost_usd"].as_f64() >= Some(200.0));
    let touched =
        project.sh("git log --branches='loop/fix/1-*' --not loop/fix/1 --format= --name-only | sort -u | wc -l");
    assert_eq!(touched, "200\n");
    let filled = "git grep -l . $(git for-each-ref --format='%(refname)' 'refs/heads/loop/fix/1-*') -- '*.out'";
    for branch_or_file in [1, 2] {
        assert_eq!(project.sh(&format!("{filled} | cut -d: -f{branch_or_file} | sort | uniq -u | wc -l")), "200\n");
    }
}

const STACK: &str = "queue.max_items = 9\nqueue.stack = true";

#[test]
fn no_order_of_commands_or_edits_loses_an_item_of_a_stack() {
    let slow = format!("[ $LOOP_ITERATION = 1 ] || {MAKE}");
    let project = queue("a\nb\n", &slow, STACK);
    project.step();
    project.cli("run --item 2").refuses("item 1 is on top of the stack");
    project.spec(&slow, MADE, "queue = { file = 'list', max_items = 9 }").run().refuses("in mid-run");

    let capped = |cap| format!("queue.file = 'list'\n{STACK}\nbackstop.max_iterations = {cap}");
    project.spec(&slow, MADE, &capped(1)).cli("run --fresh --json").ends(1, "items-failed", 2);
    project.spec(&slow, MADE, &capped(2)).run().ends(0, "queue-done", 4);
    assert!(project.cli("apply").stdout.ends_with("a.out, b.out\n"));
}

#[test]
fn a_later_item_that_undoes_an_earlier_one_fails_the_stack() {
    let project = queue("a\nb\n", &format!("rm -f a.out; {MAKE}"), STACK);
    assert!(
        project.run().ends(1, "items-failed", 2).stdout.contains("passed for item 1, and fails on the whole stack")
    );
}

#[test]
fn a_stack_is_reviewed_as_one_body_of_work() {
    let project = queue("a\nb\nc\n", MAKE, &format!("{STACK}\ngate.review_every = 2"));
    project.run().ends(3, "review", 2);
    assert!(project.cli("diff").stdout.contains("b.out"));
    project.cli("approve");
    project.run().ends(0, "queue-done", 3);
}

#[test]
fn each_item_has_its_own_handoff() {
    let project = queue(
        "a\nb\n",
        MAKE,
        "queue.max_items = 9\ngate.handoffs = [{ name = 'sign', action = 'Sign.', returns = 'signed' }]",
    );
    assert_eq!(project.run().ends(4, "handoff", 2).json["waiting"][1]["returns"], "2-signed");
    project.write("2-signed", "yes");
    assert_eq!(reasons(&project.run()), json!(["handoff", "checks-passed"]));
}

#[test]
fn approved_actions_run_though_the_cap_is_used_or_the_concurrency_has_changed() {
    let agent = format!("{MAKE}; echo '{{\"usage\": {{\"input_tokens\": 10}}}}'");
    let settings = "queue.max_items = 9\nagent.output = 'jsonl'\nbackstop.max_tokens = 10\ngate.actions = [{ name = 'ship', run = 'touch ~/shipped' }]\ngate.notify = 'echo >> ~/heard'";
    let project = queue("a\nb\n", &agent, settings);
    project.cli("run --item 1");
    assert_eq!(project.sh("cat ~/heard"), "\n");
    project.spec(&agent, MADE, &format!("queue.file = 'list'\nqueue.concurrency = 2\n{settings}")).run();
    project.cli("approve");
    assert_eq!(reasons(project.run().ends(1, "max-tokens", 1)), json!(["checks-passed", null]));
    assert!(project.home.join("shipped").exists());
}

#[test]
fn items_that_tick_one_list_are_applied_together_and_a_conflict_writes_nothing() {
    let project = queue(
        "- [ ] a\n- [ ] b\n- [ ] c\n",
        &format!("sed -i \"s/ ] $LOOP_ITEM/x] $LOOP_ITEM/\" list; {MAKE}"),
        "queue.max_items = 9",
    );
    project.run();
    project.sh("$LOOPSPEC apply --item 2; $LOOPSPEC apply");
    assert_eq!(project.read("list"), "- [x] a\n- [x] b\n- [x] c\n");
    let project = queue("a\nb\n", &format!("echo $LOOP_ITEM > last; {MAKE}"), "queue.max_items = 9");
    project.run();
    project.cli("apply").refuses("the items 1 and 2 conflict in last");
    assert!(!project.dir.join("a.out").exists());
}
