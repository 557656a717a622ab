//! A scheduled workflow. A queue is spread over a matrix, and gated actions run in a job behind an environment.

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
    let (spec, gate) = (&contract.spec, &contract.spec.gate);
    let escalates = may_escalate(spec);
    let pauses =
        escalates || gate.review_every.is_some() || gate.review_after_lines.is_some() || !gate.handoffs.is_empty();
    ensure!(
        !pauses,
        "nobody can answer a review, a handoff or an escalation in mid-job: keep only `before_start` and `actions`"
    );
    let has_private_data = spec.channels.data.iter().any(|source| source.private.get());
    ensure!(
        !has_private_data,
        "the workflow uploads each prompt with the records, and `private` data would be among them"
    );
    let is_cron = schedule.cron.split_whitespace().count() == 5
        && schedule.cron.chars().all(|c| c.is_ascii_alphanumeric() || " */,-".contains(c));
    ensure!(is_cron, "`--cron` takes five fields, as in '0 3 * * *'");
    let most = spec.queue.max_items.filter(|_| contract.can_be_sharded()).map_or(1, |items| items.0.min(MAX_JOBS));
    let jobs = schedule.jobs.unwrap_or(4.min(most));
    ensure!(
        (1..=most).contains(&jobs),
        "this spec can use {}: only a queue from a file or a command, and not a stack, is spread",
        crate::text::count(most, "job")
    );

    let presets: Vec<_> = spec.agents().filter_map(|agent| Some((Preset::of(agent)?, agent))).collect();
    let keys = presets.iter().filter_map(|(preset, agent)| (preset.keys)(agent).first().copied());
    let secrets: std::collections::BTreeSet<&str> =
        spec.guardrail.env.texts().chain(keys.map(|key| -> &str { key })).collect();
    let version = |preset: &Preset| preset.tested.map(|part| part.to_string()).join(".");
    let packages: std::collections::BTreeSet<_> =
        presets.iter().map(|(preset, _)| format!(" {}@{}", preset.package, version(preset))).collect();
    let string = |text: &str| serde_json::Value::from(text).to_string();
    let workflow = Workflow {
        name,
        spec: string(path),
        cron: string(&schedule.cron),
        install: string(&schedule.install),
        jobs,
        minutes: spec
            .backstop
            .max_time
            .map_or(MAX_MINUTES, |cap| (cap.0.as_secs() / 60 + SPARE_MINUTES).min(MAX_MINUTES)),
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
    let (workspace, gate) = (&contract.spec.workspace, &contract.spec.gate);
    let needs = [
        (
            true,
            "Add steps that install whatever the checks, `setup` and the services need and the runner's image lacks.",
        ),
        (
            !workspace.copy.is_empty() || !workspace.expose.is_empty(),
            "Add a step that writes the files of `workspace.copy` and `expose`.",
        ),
        (
            !contract.spec.guardrail.env.is_empty(),
            "Each name in `guardrail.env` is taken from a secret: set it, or write its value below.",
        ),
        (
            gate.notify.is_some() || !gate.actions.is_empty(),
            "`gate.notify` and the actions get only GH_TOKEN: add the other variables that they use.",
        ),
    ];
    needs.into_iter().filter(|need| need.0).map(|need| need.1).collect()
}
