//! Which part of a run's work a command is about.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Loop;
use super::diffs::{Holder, holders};
use super::reviewing::HUNK_IS_GONE;
use crate::git::{Change, Commit};
use crate::record::{Event, History, Item, Iteration, Log};
use crate::{hunks, text};

#[derive(Clone, Default)]
pub struct Selection {
    /// An item with a branch of its own, or a stack up to that item.
    pub item: Option<usize>,
    /// The files as that iteration left them, even if it was rolled back.
    pub iteration: Option<u64>,
    /// Files and folders, from the repository's root. With none, all.
    pub paths: Vec<String>,
    /// Only the hunk with this id.
    pub hunk: Option<String>,
}

/// Work, and the snapshot that it was made on.
pub(super) struct Past {
    pub snapshot: Commit,
    /// A commit or a tree.
    pub files: String,
    /// `None` for the start.
    pub iteration: Option<Iteration>,
}

/// What is selected of one run's work.
pub(super) struct Part {
    pub holder: Holder,
    /// The whole run's snapshot with the selected state, at all paths.
    pub commit: String,
    /// The changes at the selected paths. `None` if those are all.
    pub chosen: Option<Vec<Change>>,
}

impl Selection {
    pub fn of_item(item: Option<usize>) -> Self {
        Self { item, ..Self::default() }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.item.is_none() && self.iteration.is_none() && self.paths.is_empty() && self.hunk.is_none()
    }

    /// The marks of a conflict must not reach the user's files.
    pub(super) fn ensure_no_conflicts(&self, history: &History) -> Result<()> {
        let is_chosen =
            |file: &&String| self.paths.is_empty() || self.paths.iter().any(|path| Path::new(file).starts_with(path));
        let open: Vec<_> = history.conflicts.iter().filter(is_chosen).cloned().collect();
        ensure!(
            open.is_empty() || self.iteration.is_some(),
            "nothing was taken, as the conflicts in {} are not resolved yet: `loopspec run` has the agent do that",
            text::some_of(&open)
        );
        Ok(())
    }

    pub(super) fn includes(&self, change: &Change) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|path| is_at(change, path))
    }
}

impl Part {
    /// It is an item with a branch of its own.
    pub fn is_separate(&self) -> bool {
        self.holder.item.is_some() && !self.holder.log.history.start.is_stacked()
    }
}

fn is_at(change: &Change, path: &str) -> bool {
    Path::new(&change.name()).starts_with(path)
}

impl Loop {
    /// A path as a person gives it, from the repository's root. The file need not be there.
    pub fn path_in_repo(&self, path: &Path) -> Result<String> {
        let mut whole = PathBuf::new();
        for part in std::env::current_dir()?.join(path).components() {
            match part {
                Component::ParentDir => drop(whole.pop()),
                part => whole.push(part),
            }
        }
        let inner = whole
            .strip_prefix(&self.repo.root)
            .ok()
            .with_context(|| format!("{} is outside the repository", path.display()))?;
        Ok(inner.to_string_lossy().into_owned())
    }
    pub(super) fn parts(&self, whole: &Log, selection: &Selection) -> Result<Vec<Part>> {
        let is_queue = !whole.history.items.is_empty();
        ensure!(
            selection.iteration.is_none() || selection.item.is_some() || !is_queue,
            "each item of a queue counts its own iterations: name one with `--item`"
        );
        let snapshot = &whole.history.start.snapshot;
        let mut parts = Vec::new();
        for holder in holders(whole, selection.item, Item::is_done)? {
            let mut commit = self.selected_commit(snapshot, &holder.log, selection.iteration)?;
            let mut chosen = None;
            if let Some(id) = &selection.hunk {
                let applied =
                    self.applied_hunks(if holder.log.history.start.is_stacked() { whole } else { &holder.log })?;
                let files = hunks::between(&self.repo, &snapshot.id, &commit)?;
                let file =
                    files.iter().find(|file| file.hunks.iter().any(|hunk| hunk.id == *id)).context(HUNK_IS_GONE)?;
                let others =
                    file.hunks.iter().map(|hunk| &*hunk.id).filter(|other| other != id && !applied.contains(*other));
                if let Some(lesser) = file.without(&Vec::from_iter(others)) {
                    commit = self.repo.commit(Some(&commit), false, "One hunk of the result", &[lesser])?.0.id;
                }
                let changes = self.repo.changes(&snapshot.id, &commit)?.into_iter();
                chosen = Some(changes.filter(|change| change.name() == file.hunks[0].path).collect());
            } else if !selection.paths.is_empty() {
                let mut changes = self.repo.changes(&snapshot.id, &commit)?;
                changes.retain(|change| selection.includes(change));
                chosen = Some(changes);
            }
            parts.push(Part { holder, commit, chosen });
        }
        for path in &selection.paths {
            let mut changes = parts.iter().filter_map(|part| part.chosen.as_ref()).flatten();
            ensure!(
                changes.any(|change| is_at(change, path)),
                "the run has changed nothing at `{}`",
                text::one_line(path, 200)
            );
        }
        Ok(parts)
    }

    fn selected_commit(&self, snapshot: &Commit, log: &Log, iteration: Option<u64>) -> Result<String> {
        let history = &log.history;
        if iteration.is_none() && history.start.origin() == snapshot {
            return Ok(history.head.id.clone());
        }
        let head =
            || Past { snapshot: history.start.origin().clone(), files: history.head.id.clone(), iteration: None };
        let past = iteration.map_or_else(|| Ok(head()), |number| self.past(log, number))?;
        let carried = self.repo.carry(&past.snapshot.id, &past.files, &snapshot.id)?;
        ensure!(
            carried.conflicts.is_empty(),
            "that work conflicts with what `update` brought in, in {}: `loopspec rewind` has the agent resolve that",
            text::some_of(&carried.conflicts)
        );
        Ok(self.repo.with_files(snapshot, &carried.files)?.id)
    }

    /// The files as an iteration left them. Iteration 0 is the start.
    pub(super) fn past(&self, log: &Log, number: u64) -> Result<Past> {
        let history = &log.history;
        if number == 0 {
            return Ok(Past {
                snapshot: history.start.origin().clone(),
                files: history.basis.id.clone(),
                iteration: None,
            });
        }
        let mut snapshot = Commit::default();
        let mut found = None;
        Log::replay(&log.dir, &mut |line| match &line.event {
            Event::Started(start) => snapshot = start.origin().clone(),
            Event::Updated { snapshot: new, .. } => snapshot = new.clone(),
            Event::Iteration(iteration) if iteration.number == number => {
                found = Some((snapshot.clone(), *iteration.clone()))
            }
            _ => {}
        })?;
        let done = history.iterations - u64::from(history.in_flight);
        let (snapshot, iteration) =
            found.with_context(|| format!("there is no iteration {number}: the run has had {done}"))?;
        let files = match &iteration.undone {
            Some(reference) if iteration.interrupted => {
                let changes = self.repo.changes(&format!("{reference}^"), reference)?;
                self.repo.with_files(&iteration.head, &Vec::from_iter(changes.iter().map(Change::outcome)))?.id
            }
            Some(_) if !iteration.kept => iteration.checked_tree.clone(),
            _ => iteration.head.id.clone(),
        };
        Ok(Past { snapshot, files, iteration: Some(iteration) })
    }
}
