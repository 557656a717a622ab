//! Spend caps hold in mid-iteration and across restarts, and unknown spend is never zero.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Project, Sleep, until};

/// One request: 100 counted tokens and a dime.
const REQUEST: &str = r#"echo '{"usage": {"input_tokens": 60, "output_tokens": 40, "cost_usd": 0.1}}'"#;
const JSONL: &str = "agent.output = 'jsonl'\n";

#[test]
fn each_cap_ends_an_iteration_in_flight_and_its_work_is_still_checked() {
    let project = Project::counter();
    let agent = format!("{}; for request in 1 2 3; do {REQUEST}; done; sleep 300", Project::COUNT_UP);
    let run = |caps: &str| project.spec(&agent, Project::CHECK, &format!("{JSONL}{caps}")).cli("run --fresh --json");
    assert_eq!(run("backstop.max_tokens = 300").ends(1, "max-tokens", 1).json["last"]["changed"], json!(["value"]));
    assert_eq!(run("backstop.max_cost_usd = 0.3").ends(1, "max-cost", 1).json["spent"]["cost_usd"], 0.3);
    assert_eq!(run("backstop.iteration_cost_usd = 0.25").ends(0, "checks-passed", 3).json["spent"]["tokens"], 900);
}

#[test]
fn the_budget_winds_down_between_iterations_and_price_overrides_the_agents_dollars() {
    let project = Project::counter();
    let agent = format!("{}; {REQUEST}; {REQUEST} >&2", Project::COUNT_UP);
    let run = project.spec(&agent, Project::CHECK, &format!("{JSONL}budget.cost_usd = 0.15")).run();
    assert_eq!(run.ends(1, "budget", 2).json["last"]["agent"]["ending"], "finished");
    let priced =
        project.attempt(&agent, Project::CHECK, &format!("{JSONL}agent.price = {{ input = 1000, output = 2000 }}"));
    assert_eq!(priced.json["spent"]["cost_usd"], 0.14);
}

#[test]
fn a_cap_that_cannot_be_measured_blocks() {
    let project = Project::counter();
    let capped = format!("{JSONL}backstop.max_cost_usd = 5");
    let silent = project.attempt("echo hello", Project::CHECK, &capped);
    assert!(silent.ends(5, "unmetered", 1).json["spent"]["cost_usd"].is_null());
    let tokens_only = r#"echo '{"usage": {"input_tokens": 1000}}'"#;
    project.attempt(&format!("{tokens_only}; sleep 300"), Project::CHECK, &capped).ends(5, "unmetered", 1);
    let listed = project.attempt(tokens_only, Project::CHECK, &format!("{capped}\nagent.model = 'gpt-5.5'"));
    assert!(listed.ends(6, "", 1).json["spent"]["cost_usd"].as_f64() > Some(0.0));
    project.attempt("true", Project::CHECK, "backstop.max_cost_usd = 5").refuses("unenforceable-cap");
}

#[test]
fn spend_in_flight_survives_the_runners_death() {
    let (project, sleep) = (Project::counter(), Sleep::unique());
    project.spec(&format!("{REQUEST}; {}", sleep.0), Project::CHECK, &format!("{JSONL}backstop.max_tokens = 200"));
    let mut runner = project.spawn("run");
    until("the spend", || project.cli("status --json").json["spent"]["tokens"] == 100);
    kill_process(Pid::from_child(&runner), Signal::KILL).unwrap();
    runner.wait().unwrap();
    assert_eq!(project.run().ends(1, "max-tokens", 2).json["spent"]["tokens"], 200);
}

#[test]
fn text_about_a_limit_is_not_taken_for_one() {
    let agent =
        r#"echo 'API Error: 429 usage limit reached'; echo '{"type": "user", "result": "rate limit"}'; echo 3 > value"#;
    Project::counter().attempt(agent, Project::CHECK, "agent.output = 'claude'").ends(0, "checks-passed", 1);
}

#[test]
fn a_preset_that_is_not_installed_blocks_before_the_baseline() {
    let mut project = Project::counter();
    project.hide_bubblewrap();
    project.write(
        "fix.loop.toml",
        &crate::support::spec("x", "false", "").replace("command = '''\nx\n'''", "preset = 'gemini'"),
    );
    assert!(project.run().ends(5, "agent-error", 0).stdout.contains("npm install -g @google/gemini-cli"));
    assert!(project.cli("doctor").stdout.contains("✗ agent: `gemini` is not on PATH"));
}

#[test]
fn odd_usage_lines_are_counted_if_they_can_be_and_owned_up_to_if_not() {
    let spent = |line: &str| {
        let step = Project::counter().attempt(
            &format!("{REQUEST}; echo '{line}'"),
            "false",
            &format!("{JSONL}backstop.max_tokens = 999"),
        );
        json!([step.ends(6, "", 1).json["spent"]["tokens"], step.json["spent"]["partial"]])
    };
    assert_eq!(spent(r#"working...{"usage": {"input_tokens": "50", "cost_usd": "0.1"}}"#), json!([150, false]));
    assert_eq!(spent(r#"{"usage": {"input_tok"#), json!([100, true]));
}

#[test]
fn a_usage_limit_is_waited_out_until_its_stated_end_with_the_work_so_far() {
    let limited = |seconds: u32| {
        format!(
            r#"if [ -e begun ]; then echo 3 > value; exit; fi; touch begun
            echo '{{"type": "rate_limit_event", "rate_limit_info": {{"status": "rejected", "resetsAt": '$(($(date +%s) + {seconds}))'}}}}'
            echo '{{"type": "result", "subtype": "success", "is_error": true, "api_error_status": 429}}'; exit 1"#
        )
    };
    let project = Project::counter();
    project.attempt(&limited(1), Project::CHECK, "agent.output = 'claude'").ends(0, "checks-passed", 1);
    project.attempt(&limited(7200), Project::CHECK, "agent.output = 'claude'\nbudget.max_wait = '1h'").ends(
        5,
        "usage-limit",
        0,
    );
    project.sh("git show $(git for-each-ref --format='%(refname)' 'refs/loopspec/fix/2/1-withdrawn-*'):begun");
}
