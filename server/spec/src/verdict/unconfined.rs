//! The spec's commands that run outside the sandbox, with the user's environment and files.

use serde::Serialize;

use crate::Spec;

#[derive(Debug, Serialize)]
pub struct Unconfined {
    /// The key that holds it, as in "`gate.notify`".
    pub owner: String,
    pub command: String,
}

pub fn unconfined_commands(spec: &Spec) -> Vec<Unconfined> {
    let mut found = Vec::new();
    let mut add = |key: &str, command: Option<&str>| {
        if let Some(command) = command {
            found.push(Unconfined { owner: format!("`{key}`"), command: command.to_owned() });
        }
    };
    for source in spec.channels.data.iter() {
        add("channels.data.run", source.run.text());
    }
    add("queue.run", spec.queue.run.text());
    add("gate.notify", spec.gate.notify.text());
    for action in spec.gate.actions.iter() {
        add("gate.actions.run", action.run.text());
        add("gate.actions.verify", action.verify.text());
    }
    if !spec.guardrail.sandbox.get() {
        for agent in spec.agents() {
            add("command", agent.command.text());
            add("preset", agent.preset.map(|preset| crate::format::Preset::NAMES[preset as usize]));
        }
        for check in spec.checks() {
            add("checks.run", check.run.text());
        }
        for service in spec.workspace.services.texts() {
            add("workspace.services", Some(service));
        }
        for action in spec.gate.actions.iter() {
            add("gate.actions.preview", action.preview.text());
        }
    }
    // The sandbox of macOS cannot give a command the whole network.
    if !spec.guardrail.sandbox.get() || cfg!(target_os = "macos") {
        add("workspace.setup", spec.workspace.setup.text());
    }
    found
}
