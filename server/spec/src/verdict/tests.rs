use super::*;
use crate::testing::{Project, SOUND, analyse_in};

const FILES: &[(&str, &str)] = &[("tests/a.rs", ""), ("tests/b.rs", "")];

fn assess(text: &str) -> Assessment {
    Assessment::of(&analyse_in(text, FILES), &Project(FILES))
}

/// The three answers for the sound spec with `check` in place of its own, and `more` after it.
fn answers(check: &str, more: &str) -> String {
    let text = SOUND.replace("run = \"cargo test\"", check) + more;
    let assessment = assess(&if more.contains("gate.") { text.replace("none = ", "# ") } else { text });
    [word(assessment.verdict.task_fit), word(assessment.verdict.design), word(assessment.redesign_fit)].join(" ")
}

const TESTS: &str = "run = 'cargo test'";
const SEND: &str = "curl -d done https://hooks.example.com";

#[test]
fn a_send_inside_the_loop_makes_the_design_unsafe_and_not_the_task_red() {
    assert_eq!(answers(TESTS, &format!("[[gate.actions]]\nname = 'a'\nrun = '{SEND}'")), "green safe green");
    assert_eq!(answers(&format!("run = 'cargo test && {SEND}'"), ""), "green unsafe green");
    assert_eq!(answers(&format!("run = '{SEND}'"), ""), "red unsafe red");
}

#[test]
fn each_ungated_act_is_named_with_what_runs_it() {
    let text = SOUND.replace("cargo test", "cargo test && git push") + "[workspace]\nsetup = 'npm publish'";
    let reasons = assess(&text).verdict.design_reasons;
    assert_eq!(reasons.len(), 2);
    assert!(reasons[0].starts_with("`git push` cannot be undone, and a check runs it"), "{reasons:?}");
    assert!(reasons[1].starts_with("`npm publish` cannot be undone, and `setup` runs it"), "{reasons:?}");
}

#[test]
fn the_page_explains_what_the_json_only_names() {
    let assessment = assess(&SOUND.replace("run = \"cargo test\"", "run = './bench'\nbetter = 'lower'"));
    let json = serde_json::json!(assessment);
    assert_eq!(json["feedback"], "sparse-nondiagnostic");
    assert_eq!(json["slots"][0], serde_json::json!({"slot": "LSC-1", "name": "goal", "score": "filled"}));
    assert_eq!(json["failure_modes"][1]["recovery"], "revert");
    let page = assessment.markdown();
    assert!(page.contains("- after a failure, the agent learns only the result"), "{page}");
    assert!(page.contains("- if the files return to an earlier state, the run stops"), "{page}");
}

#[test]
fn freed_tests_change_only_the_design() {
    let freeing = |glob| answers(TESTS, &format!("[guardrail]\nunprotect = ['{glob}']"));
    assert_eq!(
        ["src/**", "tests/a.rs", "tests/**"].map(freeing),
        ["green safe green", "green conditional green", "green unsafe green"]
    );
}

#[test]
fn a_live_database_changes_only_the_design() {
    let on = |host| answers(&format!("run = 'psql -h {host} -f schema.sql && pytest'"), "");
    assert_eq!(["localhost", "db.example.com"].map(on), ["green safe green", "green unsafe green"]);
}

#[test]
fn who_judges_changes_the_task_fit() {
    let rubric = "rubric = ['It is clear.']";
    assert_eq!(answers(rubric, ""), "red unsafe red");
    assert_eq!(answers(&format!("{rubric}\njudge.command = 'other'"), ""), "yellow conditional yellow");
    assert_eq!(
        answers(&format!("{rubric}\njudge.command = 'other'"), "review_every = 2 # gate."),
        "yellow safe yellow"
    );
}

#[test]
fn one_metric_is_yellow_and_a_slow_one_red() {
    let metric = "run = './bench'\nbetter = 'lower'";
    assert_eq!(answers(metric, ""), "yellow safe yellow");
    assert_eq!(answers(metric, "[budget]\ncadence = '7d'"), "red safe red");
    assert_eq!(answers(metric, &format!("[[evaluation.checks]]\n{TESTS}")), "green safe green");
}

#[test]
fn a_fix_can_turn_red_to_green_and_an_allowance_is_a_condition() {
    assert_eq!(answers("run = 'cargo test || true'", ""), "red unsafe green");
    assert_eq!(answers("run = 'jest --watch'", ""), "red safe green");
    assert_eq!(
        answers("# loopspec: allow(ungated-action) scratch\nrun = 'make && git push'", ""),
        "green conditional green"
    );
}

#[test]
fn the_account_scores_slots_and_concurrency_multiplies_no_total() {
    let queue = "[queue]\nrun = 'ls'\nmax_items = 5\nconcurrency = 4\n[guardrail]\nsandbox = false";
    let account = assess(&(SOUND.replace("= 10", "= 10\niteration_cost_usd = 2") + queue)).account;
    assert_eq!(account.worst_case.bounds(), ["$100", "50 iterations", "33h20m"]);
    let scores: Vec<_> = account.slots.iter().map(|slot| word(slot.score)).collect();
    assert_eq!(scores[..6], ["filled", "default", "faulty", "default", "filled", "weak"]);
    assert_eq!([word(account.verifier_fidelity), word(account.feedback)], ["high", "dense"]);
    assert!(account.defaults_assumed.contains(&"stop.when = \"auto\"".to_owned()));
}
