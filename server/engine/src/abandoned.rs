//! Saves what a runner that died, or was interrupted, has left in a workspace.

use std::path::Path;

use anyhow::Result;

use crate::agents;
use crate::contract::recorded_spec;
use crate::git::{Change, Repo};
use crate::journal::Journal;
use crate::record::{ActionStage, AgentEnding, Event, Iteration};
use crate::secrets::Secrets;
use crate::workspace::Workspace;

/// Stores the work of the iteration in flight under a ref, and gives the event that closes it. Unless it `counts`,
/// its number is free again.
pub fn close_iteration(
    repo: &Repo,
    journal: &Journal,
    workspace_dir: &Path,
    secrets: &Secrets,
    counts: bool,
) -> Result<Event> {
    let history = journal.history();
    let blank = history.blank_iteration(history.iterations);
    let mut iteration = Iteration { interrupted: true, agent: AgentEnding::Interrupted, ..blank };
    if let Some(mut workspace) = Workspace::open(workspace_dir, repo, repo.tree(&history.head.id)?)? {
        secrets.add_files(repo, workspace.folder.paths().chain(workspace.provided()));
        let scan = workspace.scan()?;
        workspace.scrub(&scan, &secrets.unmistakable())?;
        let (commit, changes) = workspace.store(&scan, &history.head, &format!("Iteration {}", iteration.number))?;
        if !changes.is_empty() {
            let label = if counts { "interrupted".to_owned() } else { format!("withdrawn-{}", &commit.id[..8]) };
            iteration.undone = Some(journal.preserve(&label, &commit.id)?);
        }
        iteration.changed = changes.iter().take(Iteration::MAX_LISTED_CHANGES).map(Change::name).collect();
        workspace.forget_git()?;
    }
    Ok(if counts { Event::Iteration(iteration.into()) } else { Event::IterationWithdrawn { undone: iteration.undone } })
}

/// Stores all unfinished work of a run and of its items. Gives whether its workspaces may now be removed: what an
/// action that is not finished has left in its checkout cannot be made again.
pub fn save_work(repo: &Repo, journal: &mut Journal, workspace_dir: &Path) -> Result<bool> {
    if journal.history().in_flight {
        let secrets = agents::secrets_for(&recorded_spec(journal.history()));
        journal.note(close_iteration(repo, journal, workspace_dir, &secrets, true)?)?;
    }
    let history = journal.history();
    let is_over = history.reason().is_some_and(|reason| !reason.is_pause());
    let is_acting = history.gates.actions.values().any(|stage| *stage != ActionStage::Verified)
        || (!history.gates.actions.is_empty() && history.ending.is_none());
    let mut is_free = is_over || !is_acting;
    for item in history.items.values() {
        let dir = workspace_dir.join(item.folder_name());
        if dir.exists() {
            is_free &= save_work(repo, &mut Journal::new(repo, journal.log().of_item(item)?), &dir)?;
        }
    }
    Ok(is_free)
}
