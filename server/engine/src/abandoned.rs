//! Saves what a runner that died, or was interrupted, has left in a workspace.

use std::path::Path;

use anyhow::Result;

use crate::agents::Preset;
use crate::git::{Change, Repo};
use crate::record::{ActionStage, AgentEnding, Event, Iteration, Log};
use crate::secrets::Secrets;
use crate::workspace::Workspace;

const MAX_LISTED_CHANGES: usize = 1000;

/// Stores the work of the iteration in flight under a ref, and gives the event that closes it. Unless it `counts`,
/// its number is free again.
pub fn close_iteration(repo: &Repo, log: &Log, workspace_dir: &Path, secrets: &Secrets, counts: bool) -> Result<Event> {
    let history = &log.history;
    let blank = history.blank_iteration(history.iterations);
    let mut iteration = Iteration { interrupted: true, agent: AgentEnding::Interrupted, ..blank };
    if let Some(mut workspace) = Workspace::open(workspace_dir, repo, repo.tree(&history.head.id)?)? {
        secrets.add_files(repo, workspace.folder.paths().chain(workspace.provided()));
        let scan = workspace.scan()?;
        workspace.scrub(&scan, &secrets.unmistakable())?;
        let (commit, changes) = workspace.store(&scan, &history.head, &format!("Iteration {}", iteration.number))?;
        if !changes.is_empty() {
            let label = if counts { "interrupted".to_owned() } else { format!("withdrawn-{}", &commit.id[..8]) };
            let reference = history.own_ref(&label);
            log.publisher(repo).publish(&reference, &commit.id, None)?;
            iteration.undone = Some(reference);
        }
        iteration.changed = changes.iter().take(MAX_LISTED_CHANGES).map(Change::name).collect();
        workspace.forget_git()?;
    }
    Ok(if counts { Event::Iteration(iteration.into()) } else { Event::IterationWithdrawn { undone: iteration.undone } })
}

/// Stores all unfinished work of a run and of its items. Gives whether its workspaces may now be removed: what an
/// action that is not finished has left in its checkout cannot be made again.
pub fn save_work(repo: &Repo, log: &mut Log, workspace_dir: &Path) -> Result<bool> {
    if log.history.in_flight {
        let secrets = Secrets::for_spec(&crate::freshness::recorded_spec(&log.history));
        log.note(close_iteration(repo, log, workspace_dir, &secrets, true)?)?;
    }
    let history = &log.history;
    let is_over = history.ending.as_ref().is_some_and(|ending| !ending.reason.is_pause());
    let is_acting = history.gates.actions.values().any(|stage| *stage != ActionStage::Verified)
        || (!history.gates.actions.is_empty() && history.ending.is_none());
    let mut is_free = is_over || !is_acting;
    for item in history.items.values() {
        let dir = workspace_dir.join(item.folder_name());
        if dir.exists() {
            is_free &= save_work(repo, &mut log.of_item(item)?, &dir)?;
        }
    }
    Ok(is_free)
}

impl Secrets {
    /// The secrets in the environment, of which the spec's agents are given some.
    pub fn for_spec(spec: &loopspec_spec::Spec) -> Self {
        let keys = spec.agents().filter_map(|agent| Some((Preset::of(agent)?.keys)(agent))).flatten();
        Self::from_environment(&Vec::from_iter(spec.guardrail.env.texts().chain(keys.map(|key| -> &str { key }))))
    }
}
