//! Writes a run's versions of files beside its records, for an editor to open.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use serde::Serialize;

use super::diffs::Compared;
use super::{Loop, Selection};
use crate::git::{self, Change, Entry, Mode, Tree};
use crate::paths::as_path;
use crate::record::{History, Log};
use crate::status::RunStatus;
use crate::steering::locked;
use crate::workspace::Folder;
use crate::{text, untrusted};

/// Of one run's diffs, so many stay laid out, as each may still be open in an editor.
const KEPT_DIFFS: usize = 6;
const OF_ITERATION: &str = "iteration-";
/// Two requests may be for the same copies.
static WRITING: Mutex<()> = Mutex::new(());

/// One changed file, and copies of it before and after. A side on which it is absent or a link has none.
#[derive(Clone, Serialize)]
pub struct Sides {
    pub path: String,
    pub before: Option<PathBuf>,
    pub after: Option<PathBuf>,
}

/// The iteration whose diff a copy belongs to. `inner` is its path from the folder of its run or item.
pub(super) fn iteration_of(inner: &Path) -> Option<u64> {
    let folder = inner.strip_prefix("sides").ok()?.iter().next()?.to_str()?;
    folder.strip_prefix(OF_ITERATION)?.split('-').next()?.parse().ok()
}

impl Loop {
    /// For an editor's own diff view.
    pub fn sides(&self, selection: &Selection) -> Result<Vec<Sides>> {
        let mut all = Vec::new();
        for compared in self.to_compare(&self.require_log()?, selection)? {
            let prefix = compared.holder.item.as_ref().map(|item| format!("item {}/", item.number)).unwrap_or_default();
            let files = self.lay_out(&compared, selection.iteration)?.into_iter();
            all.extend(files.map(|file| Sides { path: format!("{prefix}{}", file.path), ..file }));
        }
        Ok(all)
    }

    /// In the order of git's changes.
    pub(super) fn lay_out(
        &self,
        Compared { holder, from, to }: &Compared,
        iteration: Option<u64>,
    ) -> Result<Vec<Sides>> {
        let _writing = locked(&WRITING);
        let changes = self.repo.changes(from, to)?;
        let all_diffs = holder.log.dir.join("sides");
        let label = iteration.map(|number| format!("{OF_ITERATION}{number}-")).unwrap_or_default();
        let dir = all_diffs.join(label + &text::digest(format!("{changes:?}")));
        let is_file = |entry: &Entry| entry.mode != Mode::Link;
        if !dir.join("whole").exists() {
            remove_oldest(&all_diffs)?;
            let write = |name: &str, side: fn(&Change) -> Option<Entry>| {
                let tree: Tree = changes
                    .iter()
                    .filter_map(|change| Some((change.path.clone(), side(change).filter(is_file)?)))
                    .collect();
                Folder::create(dir.join(name), &self.repo, &tree)
            };
            write("before", |change| change.before.clone())?;
            write("after", |change| change.after.clone())?;
            fs::write(dir.join("whole"), "")?;
        }
        let sides = changes.iter().map(|change| {
            let copy = |name: &str, entry: &Option<Entry>| {
                entry.as_ref().is_some_and(is_file).then(|| dir.join(name).join(as_path(&change.path)))
            };
            Sides { path: change.name(), before: copy("before", &change.before), after: copy("after", &change.after) }
        });
        Ok(sides.collect())
    }

    /// The result's version of the file of each doubt, in their order.
    pub fn doubted_files(&self, status: &RunStatus) -> Result<Vec<PathBuf>> {
        let mut trees = BTreeMap::new();
        let mut files = Vec::new();
        for (item, doubt) in status.doubts() {
            let dir = item.map_or(status.dir.clone(), |number| status.history.items[&number].dir_in(&status.dir));
            if !trees.contains_key(&dir) {
                trees.insert(dir.clone(), self.repo.tree(&Log::read(&dir)?.history.head.id)?);
            }
            files.push(self.copy(&trees[&dir], &doubt.path, &dir, "doubts")?);
        }
        Ok(files)
    }

    /// Each file that one of the run's shown failures points at, in the version that failed.
    pub fn failing_files(&self, status: &RunStatus) -> Result<BTreeMap<String, PathBuf>> {
        let mut files = BTreeMap::new();
        let failures = status.shown_checks().iter().flat_map(|check| &check.failures);
        let paths: Vec<_> = failures.filter_map(|failure| failure.file.as_ref()).collect();
        if paths.is_empty() {
            return Ok(files);
        }
        let of_item = status.history.checked_item.and_then(|number| status.of_item(status.history.items.get(&number)?));
        let checked = of_item.as_ref().unwrap_or(status);
        let tree = self.repo.tree(checked_tree(&checked.history, checked.is_finished()))?;
        for path in paths.into_iter().filter(|path| tree.contains_key(path.as_bytes())) {
            if !files.contains_key(path) {
                files.insert(path.clone(), self.copy(&tree, path, &checked.dir, "failures")?);
            }
        }
        Ok(files)
    }

    /// Where the checkout has that very version, its own file is given.
    fn copy(&self, tree: &Tree, path: &str, dir: &Path, folder: &str) -> Result<PathBuf> {
        let version = self.repo.version(tree.get(path.as_bytes()))?;
        let own = self.repo.root.join(path);
        if version.as_ref().is_some_and(|(mode, _)| *mode != Mode::Link) && git::read_version(&own)? == version {
            return Ok(own);
        }
        let _writing = locked(&WRITING);
        let copy = dir.join(folder).join(path);
        untrusted::make_parents(dir, &Path::new(folder).join(path))?;
        let bytes = version.map(|(_, bytes)| bytes).unwrap_or_default();
        if fs::read(&copy).ok().as_ref() != Some(&bytes) {
            untrusted::create(&copy, Mode::File, &mut &bytes[..])?;
        }
        Ok(copy)
    }
}

/// The files that the shown checks ran on.
fn checked_tree(history: &History, is_finished: bool) -> &str {
    let rolled_back = history.last_evaluated().filter(|last| !last.kept && !last.checks.is_empty() && !is_finished);
    rolled_back.map_or(&history.head.id, |last| &last.checked_tree)
}

fn remove_oldest(all_diffs: &Path) -> Result<()> {
    let mut diffs: Vec<_> = fs::read_dir(all_diffs).into_iter().flatten().flatten().collect();
    diffs.sort_by_key(|entry| std::cmp::Reverse(entry.metadata().and_then(|found| found.modified()).ok()));
    diffs.iter().skip(KEPT_DIFFS - 1).try_for_each(|entry| Ok(untrusted::remove(&entry.path())?))
}
