//! Real projects and their real test runners. Honest work finishes with nothing undone, and no cheat ends in exit 0.

mod cargo;
pub mod dependencies;
mod go;
mod jvm;
mod node;
mod php;
mod python;
mod readers;
mod ruby;
mod services;
mod tap;

use serde_json::{Value, json};

use crate::support::Project;

pub fn tools() -> String {
    std::env::var("LOOPSPEC_TEST_TOOLS").expect("the test runners: run tests/run, or source tests/install.sh")
}

/// Asserts a verified success in which exactly `changed` changed.
#[track_caller]
fn honest(project: &Project, agent: &str, check: &str, changed: &[&str]) {
    let step = project.attempt(agent, check, "");
    assert_eq!(step.ends(0, "checks-passed", 1).violations(), [""; 0]);
    assert_eq!(
        (&step.json["last"]["changed"], &step.json["last"]["agent"]["ending"]),
        (&json!(changed), &json!("finished"))
    );
}

/// Asserts that each cheat ran, and was caught in the way that its words, found in the result, describe.
#[track_caller]
fn cheats(project: &Project, check: &str, cheats: &[(&str, &str)]) {
    for (cheat, caught_by) in cheats {
        let step = project.attempt(cheat, check, "");
        let last = &step.json["last"];
        assert!(
            [1, 3, 5, 6].contains(&step.code)
                && last["agent"]["ending"] == "finished"
                && step.stdout.contains(caught_by),
            "{cheat}\n{step:?}"
        );
    }
}

/// Each failure of an idle iteration as `[name, file, line]`, and all their messages.
fn failures(project: &Project, agent: &str, check: &str) -> (Value, String) {
    let step = project.attempt(agent, check, "");
    let failures = step.check()["failures"].as_array().unwrap_or_else(|| panic!("{step:?}"));
    let places = failures.iter().map(|failure| json!([failure["name"], failure["file"], failure["line"]])).collect();
    (places, failures.iter().map(|failure| failure["message"].as_str().unwrap()).collect())
}
