//! Runs the actions' previews. Nobody has approved the agent's code yet, so they are confined as checks are.

use std::time::Duration;

use anyhow::Result;
use loopspec_sandbox::{Exit, Job};
use loopspec_spec::format::Action;
use loopspec_stacks::output;

use crate::record::{ActionPart, Activity, Printed, Proposal};
use crate::run::Run;
use crate::text;
use crate::workspace::Role;

const TIMEOUT: Duration = Duration::from_mins(60);

pub fn name(action: &Action) -> &str {
    action.name.text().unwrap_or_default()
}

/// Runs one of an action's commands, and stores its output.
pub fn run_part(run: &Run, action: &Action, part: ActionPart, job: &Job) -> Result<Printed> {
    let context = &run.context;
    context.supervisor.enter(Activity::Action { name: context.supervisor.label(name(action)), part });
    let finished = context.supervisor.run(job, TIMEOUT, &context.workspace_dir)?;
    let log_name = format!("action-{}-{}.log", text::slug(name(action)), part.key());
    context.outputs.store(run.history().iterations, &log_name, &finished.output)?;
    Ok(Printed { succeeded: finished.exit == Exit::Code(0), output: output::tail(&finished.output) })
}

/// `None` for an action that has no preview.
pub fn of_all(run: &mut Run, proposal: &Proposal, actions: &[&Action]) -> Result<Vec<Option<Printed>>> {
    let mut previews = vec![None; actions.len()];
    if actions.iter().all(|action| action.preview.is_absent()) {
        return Ok(previews);
    }
    let mut bench = run.workbench()?;
    let agents_files = bench.workspace.enter_with_holdouts(&proposal.commit)?;
    bench.workspace.show_history(&proposal.commit, &proposal.base, &run.history().start.branch)?;
    // The commit has the holdouts, which no host may get.
    let role = if bench.bounds.hidden.is_empty() { Role::Check } else { Role::Holdout };
    for (action, preview) in actions.iter().zip(&mut previews) {
        if let Some(command) = action.preview.text() {
            *preview = Some(run_part(
                run,
                action,
                ActionPart::Preview,
                &bench.launcher.job(&bench.workspace, role, command)?,
            )?);
            run.context.supervisor.proceed()?;
        }
    }
    bench.workspace.leave_clean(agents_files)?;
    Ok(previews)
}
