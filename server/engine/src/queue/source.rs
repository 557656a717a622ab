//! Gets a queue's list from its file, its command or its planner.

use std::fs;

use anyhow::Result;
use loopspec_sandbox::Job;
use loopspec_spec::format::Agent;

use crate::agent_call::{self, Request};
use crate::context::Context;
use crate::record::{Activity, AgentEnding, Cause, CommandSource, History};
use crate::supervisor::{Halt, Listener};
use crate::task_list::{self, Entry, PLAN, seen};
use crate::workbench::Workbench;
use crate::{os, prompt, text, unsandboxed};

#[derive(Default)]
struct Stdout(Vec<u8>);

impl Listener for Stdout {
    fn stdout(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }

    fn should_end(&mut self) -> bool {
        self.0.len() > task_list::MAX_BYTES
    }
}

fn unreadable(error: anyhow::Error) -> anyhow::Error {
    Halt::blocked(Cause::UnreadableList(text::one_line(&format!("{error:#}"), 300)))
}

/// Each task with its key. With `sees_later_edits`, a command runs on the user's files as they are now.
pub fn read_list(context: &Context, history: &History, sees_later_edits: bool) -> Result<Vec<(String, Entry)>> {
    let spec = &context.contract.spec;
    context.supervisor.enter(Activity::Listing);
    let (list, file_name) = if let Some(file) = spec.queue.file.text() {
        (seen::read_file(&context.repo.root, spec, file).map_err(unreadable)?, file)
    } else if let Some(command) = spec.queue.run.text() {
        (run_command(context, history, command, sees_later_edits)?, "")
    } else if let Some(planner) = &*spec.queue.planner {
        (plan(context, history, planner)?, PLAN)
    } else {
        return Ok(Vec::new());
    };
    task_list::parse(&list, &file_name.to_lowercase()).map_err(unreadable)
}

fn run_command(context: &Context, history: &History, command: &str, sees_later_edits: bool) -> Result<String> {
    let root = if sees_later_edits {
        unsandboxed::current_checkout(context)?
    } else {
        unsandboxed::original_checkout(context, history)?
    };
    let job = Job { parts_streams: true, ..unsandboxed::job(context, &root, command)? };
    let mut stdout = Stdout::default();
    let finished =
        context.supervisor.run_with_listener(&job, unsandboxed::TIMEOUT, &context.workspace_dir, &mut stdout)?;
    unsandboxed::require_success(context, CommandSource::QueueList, &finished)?;
    Ok(String::from_utf8_lossy(&stdout.0).into_owned())
}

/// The planner is asked once in a run.
fn plan(context: &Context, history: &History, planner: &Agent) -> Result<String> {
    let stored = context.outputs.0.join(PLAN);
    if let Ok(plan) = fs::read_to_string(&stored) {
        return Ok(plan);
    }
    if let Some(cap) = context.limits().shared_cap(history.used()) {
        return Err(Halt::blocked(Cause::Capped(cap)));
    }
    agent_call::require_presets(context)?;
    let bench = Workbench::open(context, history)?;
    let files = bench.workspace.check_out_for_judge(&history.head.id)?;
    let request = Request {
        agent: planner,
        activity: Activity::Planner,
        iteration: 0,
        file_stem: "planner".to_owned(),
        prompt: &prompt::for_planner(context, history, &bench.workspace.folder)?,
        timeout: context.contract.spec.backstop.iteration_timeout.0,
        read_only_files: Some(&files),
    };
    let reply = agent_call::call(context, &bench, &request)?;
    if reply.is_unmetered {
        return Err(Halt::blocked(Cause::UnmeteredPlanner));
    }
    let report: serde_json::Value =
        serde_json::from_slice(&reply.report(task_list::MAX_BYTES).unwrap_or_default()).unwrap_or_default();
    if reply.ending != AgentEnding::Finished || report["items"].as_array().is_none_or(Vec::is_empty) {
        return Err(Halt::blocked(Cause::NoPlan(reply.ending)));
    }
    let plan = context.clean(&report["items"].to_string());
    os::write_whole(&stored, &plan)?;
    Ok(plan)
}
