use serde_json::{Value, json};

use super::{codes, each};
use crate::support::{Client, Project, Sleep, spec, until};

fn lenses(client: &mut Client) -> Vec<String> {
    each(&client.ask("codeLens", json!({})), "/command/title")
}

fn everything() -> Value {
    json!({"range": {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}, "context": {"diagnostics": []}})
}

#[test]
fn opening_editing_and_asking_run_nothing() {
    let project = Project::new(&[]);
    let touch = format!("touch {}/ran", project.home.display());
    let extra = format!("workspace.setup = '{touch}'\nchannels.data = [{{ name = 'a', run = 'echo $({touch})' }}]");
    let mut client = Client::start(&project);
    client.open(&spec(&touch, &touch, &extra));
    client.change(json!({"text": spec(&touch, &touch, "")}));
    assert_eq!(each(&client.ask("codeAction", everything()), "/title")[1], "Run one iteration");
    let mut on_save = everything();
    on_save["context"]["only"] = json!(["source.fixAll"]);
    assert_eq!(client.ask("codeAction", on_save), json!([]));
    client.request("shutdown", Value::Null);
    assert!(!project.home.join("ran").exists() && !project.has_run());
}

#[test]
fn a_step_uses_the_unsaved_text_and_its_result_follows_edits_and_restarts() {
    let project = Project::counter();
    let text =
        spec(Project::COUNT_UP, "echo \"value:1: it is $(cat value)\" | sed s/value/a.txt/; grep -qx 2 value", "");
    project.write("a.txt", "");
    let mut client = Client::start(&project);
    client.open(&text);
    client.execute("step");
    assert_eq!(client.message(), "fix: #1 not done: 1 failing");
    assert_eq!(
        lenses(&mut client),
        [
            "▶ Run one iteration",
            "Run loop",
            "green · safe · at most 4 iterations",
            "#1 not done: 1 failing",
            "Diff",
            "Apply",
            "▶ Run check",
            "Probe ×10"
        ]
    );

    client.change(json!({"text": format!("\n\n{text}")}));
    let failed = client.diagnostics_of_this_version().pop().unwrap();
    assert_eq!((&failed["message"], &failed["range"]["start"]["line"]), (&json!("it is 1 (a.txt:1)"), &json!(12)));
    assert_eq!(failed["relatedInformation"][0]["location"]["uri"], client.uri.replace("fix.loop.toml", "a.txt"));
    client.change(json!({"text": text.replace("-qx", "-q -x")}));
    assert_eq!(each(&client.ask("inlayHint", everything()), "/label"), ["✗ 1 failure · stale", "· 1 used"]);

    let mut client = Client::start(&project);
    client.open(&text);
    client.wait(|message| {
        message["params"]["diagnostics"].as_array().is_some_and(|found| codes(found) == ["check-failed"])
    });
    client.request("workspace/executeCommand", json!({"command": "loopspec.step"}));
    assert!(client.message().contains("#2 done"));
    assert_eq!(lenses(&mut client)[0], "▶ Run one iteration (new run)");
    client.execute("diff");
    let shown = client.wait(|message| message["method"] == "window/showDocument");
    let diff = url::Url::parse(shown["params"]["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
    assert!(std::fs::read_to_string(diff).unwrap().ends_with("-0\n+2\n"));
    client.answer = "Start a new run";
    client.execute("step");
    assert!(client.message().starts_with("fix: #1 not done: 1 failing. The result of run 1 was never applied"));
}

#[test]
fn a_run_from_a_terminal_shows_in_a_client_without_hints() {
    let project = Project::counter();
    project.spec("echo 3 > value", Project::CHECK, "");
    let mut client = Client::start_with(&project, json!({"capabilities": {}}));
    client.open(&project.read("fix.loop.toml"));
    project.run().ends(0, "checks-passed", 1);
    client.wait(|message| message["params"]["diagnostics"].to_string().contains("✓ passed"));
}

#[test]
fn a_spec_that_cannot_run_says_why() {
    let project = Project::counter();
    let mut client = Client::start(&project);
    client.open(&spec("true", Project::GREEN, "backstop.max_iterations = 0"));
    assert_eq!(lenses(&mut client), ["green · unsafe · no cap"]);
    client.execute("step");
    assert!(client.message().contains("`max_iterations` must be at least 1"));
    assert!(!project.has_run());
}

#[test]
fn editing_goes_on_during_a_run_and_cancelling_or_leaving_ends_it() {
    let (project, sleep) = (Project::counter(), Sleep::unique());
    let text = spec(&format!("echo '[x](command:y)'; {}", sleep.0), Project::CHECK, "");
    let mut client = Client::start(&project);
    client.open(&text);
    client.execute("run");
    let progress =
        client.wait(|message| message["params"]["value"]["message"] == "iteration 1: agent: [x] (command:y)");
    assert_eq!(progress["params"]["value"]["cancellable"], true);
    client.change(json!({"text": format!("oops = 1\n{text}")}));
    assert!(codes(&client.diagnostics_of_this_version()).contains(&"unknown-key"));
    assert_eq!(lenses(&mut client)[0], "■ Stop");
    client.notify("window/workDoneProgress/cancel", json!({"token": progress["params"]["token"]}));
    assert_eq!(client.message(), "fix: #1 interrupted and rolled back");
    assert_eq!(sleep.count(), 0);

    client.change(json!({"text": text}));
    client.execute("step");
    until("the agent", || sleep.count() == 1);
    drop(client.server.stdin.take());
    client.server.wait().unwrap();
    until("the agent's end", || sleep.count() == 0);
}

/// Gives the command, and holds the lens, the status and `STATUS.md` to `headline` while `sleep` keeps the run busy.
fn says_while_busy(project: &Project, client: &mut Client, sleep: &Sleep, command: &str, headline: &str) {
    client.execute(command);
    until("the slow step", || sleep.count() == 1);
    until(headline, || lenses(client).iter().any(|lens| lens == headline));
    let status = client.request("loopspec/status", json!({"uri": client.uri}));
    assert_eq!(status["result"]["runner"], "running", "{status}");
    assert!(project.sh("head -1 .git/loopspec/*/1/STATUS.md").contains("running"));
    client.execute("stop");
    client.message();
    assert!(!lenses(client).iter().any(|lens| lens.contains("running")));
    assert!(!project.sh("head -1 .git/loopspec/*/1/STATUS.md").contains("running"));
}

#[test]
fn a_run_at_work_is_never_shown_as_stopped() {
    let sleep = Sleep::unique();
    let (slow, fix) = (&*sleep.0, "echo 3 > value");
    let action = format!("gate.actions = [{{ name = 'ship', run = '{slow}' }}]");
    let second_is_slow = format!("echo 1 > value; test $LOOP_ITERATION = 1 || {slow}");
    for (text, before, command, headline) in [
        (spec(fix, &format!("{slow}; false"), ""), None, "step", "running"),
        (spec(slow, Project::CHECK, ""), None, "step", "#1 running: 1 failing"),
        (spec(&second_is_slow, Project::CHECK, ""), Some("step"), "step", "#2 running: 1 failing"),
        (spec(&second_is_slow, Project::CHECK, ""), None, "run", "#2 running: 1 failing"),
        (spec(fix, Project::CHECK, &action), Some("step"), "approve", "#1 running"),
        (
            spec(slow, Project::CHECK, "queue = { run = 'seq 2', max_items = 2 }"),
            None,
            "run",
            "running: 0 of 2 items done",
        ),
    ] {
        let project = Project::counter();
        let mut client = Client::start(&project);
        client.open(&text);
        if let Some(before) = before {
            client.execute(before);
            client.message();
        }
        says_while_busy(&project, &mut client, &sleep, command, headline);
    }
}

#[test]
fn spend_shows_in_hints_and_the_forecast_turns_from_estimate_to_measurement() {
    let project = Project::counter();
    let agent = r#"echo '{"usage": {"input_tokens": 30000, "cost_usd": 0.5}}'"#;
    let caps =
        "budget = { iterations = 3, tokens_per_iteration = 1000 }\nagent.output = 'jsonl'\nbackstop.max_cost_usd = 1.2";
    let mut client = Client::start(&project);
    let hover = |client: &mut Client| client.ask("hover", json!({"position": {"line": 0, "character": 1}})).to_string();
    assert_eq!(codes(&client.open(&spec(agent, Project::CHECK, caps))), [""; 0]);
    assert!(hover(&mut client).contains("As estimated, with a tenth of the tokens as output: 3 × 1000 = 3000 tokens."));
    client.execute("step");
    client.message();
    assert!(hover(&mut client).contains("As measured: 3 × 30k = 90k tokens, and 3 × $0.50 = $1.50."));
    assert!(
        each(&client.ask("inlayHint", everything()), "/label").contains(&"· $0.50 spent · about $0.50 each".to_owned())
    );
    assert!(
        client.seen.iter().any(|message| message.to_string().contains("`max_cost_usd` ends the run at iteration 3"))
    );
}

#[test]
fn one_check_runs_by_itself_on_the_working_tree() {
    let project = Project::counter();
    let mut client = Client::start(&project);
    client.open(&(spec("true", Project::CHECK, "") + "[[evaluation.checks]]\nrun = 'test -f value'"));
    let lenses = client.ask("codeLens", json!({}));
    let probe = &lenses.as_array().unwrap().last().unwrap()["command"];
    client.request("workspace/executeCommand", probe.clone());
    assert!(client.message().starts_with("test -f value: steady, passed 10 of 10"));
    let hints = each(&client.ask("inlayHint", everything()), "/label");
    assert!(hints.len() == 1 && hints[0].starts_with("✓ passed · steady 10/10") && !project.has_run(), "{hints:?}");
}

#[test]
fn a_violation_offers_the_edit_that_allows_it() {
    let project = Project::new(&[("value", "0"), ("check.sh", "false\n")]);
    let text = spec("echo true > check.sh", "sh check.sh", "") + "\n[guardrail]\n";
    let mut client = Client::start(&project);
    client.open(&text);
    client.execute("step");
    client.message();
    let actions = client.ask("codeAction", everything());
    let allow =
        actions.as_array().unwrap().iter().find(|action| action["title"] == "Add check.sh to `unprotect`").unwrap();
    client.change(json!({"text": Client::apply(&text, allow["edit"]["changes"][&client.uri].as_array().unwrap())}));
    client.execute("step");
    client.message();
    assert_eq!(project.sh("git show loop/fix/1:check.sh"), "true\n");
}

#[test]
fn what_waits_comes_first_and_approving_it_runs_the_action() {
    let project = Project::counter();
    let mut client = Client::start(&project);
    client.open(&spec(
        "echo 3 > value",
        Project::CHECK,
        "gate.actions = [{ name = 'ship', run = 'cat value >> ~/shipped' }]",
    ));
    client.execute("run");
    client.message();
    assert_eq!(
        lenses(&mut client)[..4],
        ["#1 waiting for you: approve the gated actions", "Diff", "Approve", "Reject"]
    );
    assert!(client.seen.iter().any(|message| message.to_string().contains("`ship` would run: cat value")));
    client.execute("approve");
    assert!(client.message().contains("#1 done"));
    assert_eq!(project.sh("cat ~/shipped"), "3\n");
}

#[test]
fn a_metrics_trend_shows_inline() {
    let project = Project::counter();
    let mut client = Client::start(&project);
    client.open(&(spec(Project::COUNT_UP, "cat value", "") + "at_least = 2"));
    client.execute("run");
    client.message();
    assert!(each(&client.ask("inlayHint", everything()), "/label")[0].starts_with("✓ 2 · 0→1→2"));
}
