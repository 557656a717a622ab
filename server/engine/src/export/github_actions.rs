//! A scheduled workflow. A queue is spread over a matrix, and gated actions run in a job behind an environment.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use askama::Template;

use crate::agents::Preset;
use crate::contract::Contract;
use crate::decision::may_escalate;

/// GitHub ends a job at six hours.
const MAX_MINUTES: u64 = 350;
const MAX_JOBS: u64 = 256;
/// For installing the tools and saving the results.
const SPARE_MINUTES: u64 = 30;

pub struct Schedule {
    pub cron: String,
    /// For a queue.
    pub jobs: Option<u64>,
    /// The command that installs loopspec.
    pub install: String,
}

#[derive(Template)]
#[template(path = "github-actions.yml", syntax = "workflow", escape = "none")]
struct Workflow<'a> {
    name: &'a str,
    spec: String,
    cron: String,
    install: String,
    jobs: u64,
    minutes: u64,
    packages: String,
    secrets: Vec<&'a str>,
    to_do: Vec<&'static str>,
    approves_start: bool,
    has_actions: bool,
}

pub fn workflow(contract: &Contract, name: &str, path: &str, schedule: &Schedule) -> Result<String> {
    let spec = &contract.spec;
    let gate = &spec.gate;
    let escalates = may_escalate(spec);
    let pauses =
        escalates || gate.review_every.is_some() || gate.review_after_lines.is_some() || !gate.handoffs.is_empty();
    ensure!(
        !pauses,
        "nobody can answer a review, a handoff or an escalation while a workflow runs: \
         use no gates but `gate.before_start` and `gate.actions`"
    );
    let has_private_data = spec.channels.data.iter().any(|source| source.private.get());
    ensure!(
        !has_private_data,
        "a spec with `private` data cannot be exported, as the workflow uploads each prompt with the run's records"
    );
    let is_cron = schedule.cron.split_whitespace().count() == 5
        && schedule.cron.chars().all(|c| c.is_ascii_alphanumeric() || " */,-".contains(c));
    ensure!(is_cron, "`--cron` takes five fields, as in '0 3 * * *'");
    let most = match spec.queue.max_items.get() {
        Some(items) if contract.can_be_sharded() => items.0.min(MAX_JOBS),
        _ => 1,
    };
    let jobs = schedule.jobs.unwrap_or(4.min(most));
    ensure!(
        (1..=most).contains(&jobs),
        "this spec can use at most {}: several jobs can share only a queue that comes from a file or a command, \
         and that has no `stack = true`",
        crate::text::count(most, "job")
    );

    let mut secrets: BTreeSet<&str> = spec.guardrail.env.texts().collect();
    let mut packages = BTreeSet::new();
    for agent in spec.agents() {
        let Some(preset) = Preset::of(agent) else { continue };
        if let Some(key) = (preset.keys)(agent).first() {
            secrets.insert(key);
        }
        let [major, minor, patch] = preset.tested;
        packages.insert(format!(" {}@{major}.{minor}.{patch}", preset.package));
    }
    let minutes = match spec.backstop.max_time.get() {
        Some(cap) => (cap.0.as_secs() / 60 + SPARE_MINUTES).min(MAX_MINUTES),
        None => MAX_MINUTES,
    };
    let string = |text: &str| serde_json::Value::from(text).to_string();
    let workflow = Workflow {
        name,
        spec: string(path),
        cron: string(&schedule.cron),
        install: string(&schedule.install),
        jobs,
        minutes,
        packages: packages.into_iter().collect(),
        secrets: secrets.into_iter().filter(|name| *name != "GH_TOKEN").collect(),
        to_do: to_do(contract),
        approves_start: gate.before_start.get(),
        has_actions: !gate.actions.is_empty(),
    };
    Ok(workflow.render()?.trim_end().to_owned() + "\n")
}

/// What only the user can add.
fn to_do(contract: &Contract) -> Vec<&'static str> {
    let spec = &contract.spec;
    let mut to_do =
        vec!["Add steps that install whatever the checks, `setup` and the services need and the runner's image lacks."];
    if !spec.workspace.copy.is_empty() || !spec.workspace.expose.is_empty() {
        to_do.push("Add a step that writes the files of `workspace.copy` and `expose`.");
    }
    if !spec.guardrail.env.is_empty() {
        to_do.push("Each name in `guardrail.env` is taken from a secret: set it, or write its value below.");
    }
    if spec.gate.notify.is_some() || !spec.gate.actions.is_empty() {
        to_do.push("`gate.notify` and the actions get only GH_TOKEN: add the other variables that they use.");
    }
    to_do
}
