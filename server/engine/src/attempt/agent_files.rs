//! Keeps one agent's changes to files such as `AGENTS.md` from steering the next. While an agent works, the workspace
//! has the user's versions of them.

use anyhow::Result;
use loopspec_spec::protection::Access;

use crate::git::{self, Change, Commit, Repo, Source};
use crate::record::History;
use crate::workbench::Workbench;

/// From the user's versions to those of `commit`.
pub fn changes_in(repo: &Repo, history: &History, bench: &Workbench, commit: &Commit) -> Result<Vec<Change>> {
    if commit == history.start.origin() {
        return Ok(Vec::new());
    }
    let mut changes = repo.changes(&history.start.origin().id, &commit.id)?;
    changes.retain(|change| bench.bounds.access_to(change) == Access::AgentFile);
    Ok(changes)
}

/// Gives the changes that it has taken out of the workspace.
pub fn hide(repo: &Repo, history: &History, bench: &mut Workbench) -> Result<Vec<Change>> {
    if !bench.may_have_agent_files {
        return Ok(Vec::new());
    }
    let hidden = changes_in(repo, history, bench, &history.head)?;
    bench.may_have_agent_files = !hidden.is_empty();
    bench.workspace.undo(&hidden)?;
    Ok(hidden)
}

/// Brings the `hidden` changes back, merged with what the agent has now done to the same files. `stored` is the
/// workspace's commit, and `changes` are the agent's. Gives the commit that the workspace then holds.
pub fn restore(
    repo: &Repo,
    bench: &mut Workbench,
    hidden: &[Change],
    stored: &Commit,
    changes: &[Change],
) -> Result<Commit> {
    let mut files = Vec::new();
    for earlier in hidden {
        let Some(new) = changes.iter().find(|change| change.path == earlier.path) else {
            files.push(earlier.outcome());
            continue;
        };
        let [ours, base, theirs] =
            [&earlier.after, &earlier.before, &new.after].map(|entry| repo.version(entry.as_ref()));
        files.push(match git::merge(&ours?, &base?, &theirs?)? {
            Some(Some((mode, bytes))) => (new.path.clone(), Source::Bytes(bytes, mode)),
            _ => new.outcome(),
        });
    }
    let (commit, entries) = repo.commit(Some(&stored.id), false, "With the agents' files", &files)?;
    let written = files.into_iter().zip(entries).map(|((path, _), after)| Change { path, before: None, after });
    bench.workspace.write(&Vec::from_iter(written))?;
    Ok(commit)
}
