//! What a run has changed: as a patch, and as files side by side.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Loop, Selection};
use crate::git::{self, Change, Entry, Mode, Patch, Tree};
use crate::hunks::{self, Hunk};
use crate::paths::as_path;
use crate::record::{Doubt, History, Item, Log, Question};
use crate::status::RunStatus;
use crate::untrusted;
use crate::workspace::Folder;

/// One changed file, and copies of it before and after. A side on which it is absent or a link has none.
#[derive(Serialize)]
pub struct Sides {
    pub path: String,
    pub before: Option<PathBuf>,
    pub after: Option<PathBuf>,
}

/// A hunk, with all that is known of whether it needs a look.
pub struct ReviewedHunk {
    pub hunk: Hunk,
    pub item: Option<usize>,
    pub doubts: Vec<Doubt>,
    /// Whether a check notices its absence. `None` if that has not been tried.
    pub is_needed: Option<bool>,
}

/// A run that holds a result: an item's, or the whole run.
pub(super) struct Holder {
    pub item: Option<Item>,
    pub log: Log,
}

/// The two commits of one diff.
struct Compared {
    holder: Holder,
    from: String,
    to: String,
}

pub(super) fn started_item(history: &History, number: usize) -> Result<&Item> {
    history
        .items
        .get(&number)
        .filter(|item| item.branch.is_some())
        .with_context(|| format!("the run has not started an item {number}"))
}

/// That of the item `number`, or each chosen item that has a branch of its own, or the run itself.
pub(super) fn holders(log: &Log, number: Option<usize>, is_chosen: impl Fn(&Item) -> bool) -> Result<Vec<Holder>> {
    let history = &log.history;
    let items: Vec<_> = match number {
        Some(number) => vec![started_item(history, number)?],
        None if history.items.is_empty() || history.has_changes() => {
            return Ok(vec![Holder { item: None, log: Log::read(&log.dir)? }]);
        }
        None => history.items.values().filter(|item| item.has_changes && is_chosen(item)).collect(),
    };
    items.into_iter().map(|item| Ok(Holder { item: Some(item.clone()), log: log.of_item(item)? })).collect()
}

/// While items wait for an answer, their changes are the ones to read.
fn holders_to_read(log: &Log, number: Option<usize>) -> Result<Vec<Holder>> {
    let asking: Vec<_> =
        log.history.items.values().filter(|item| item.question().is_some()).map(|item| item.number).collect();
    match (number, &asking[..]) {
        (None, [only]) => holders(log, Some(*only), |_| true),
        _ => holders(log, number, |item| asking.is_empty() || asking.contains(&item.number)),
    }
}

/// From the snapshot to the result; while an approval is waiting, exactly what the actions would get.
fn ends(history: &History) -> (&str, &str) {
    match history.question() {
        Some(Question::Approval(proposal)) => (&proposal.base, &proposal.commit),
        Some(Question::Review) => (&history.start.origin().id, &history.head.id),
        _ => (&history.start.snapshot.id, &history.head.id),
    }
}

impl Loop {
    /// Writes the patch in a form that `git apply` takes, or with `as_summary` a line for each file.
    pub fn diff(&self, selection: &Selection, as_summary: bool, out: &mut dyn Write) -> Result<()> {
        self.write_diff(&self.require_log()?, selection, as_summary, out)
    }

    pub(super) fn write_diff(
        &self,
        log: &Log,
        selection: &Selection,
        as_summary: bool,
        out: &mut dyn Write,
    ) -> Result<()> {
        for Compared { holder, from, to } in self.to_compare(log, selection)? {
            if let Some(item) = &holder.item
                && selection.item.is_none()
            {
                writeln!(out, "# {}", self.wording.item(item))?;
            }
            let mut git = self.repo.diff(&from, &to);
            git.args(if as_summary { &["--stat=100", "-M"][..] } else { &["-p", "--binary", "-M"] });
            let paths = selection.paths.iter().map(|path| format!(":(literal){path}"));
            let mut git = git::spawn(git.arg("--").args(paths))?;
            std::io::copy(&mut git.stdout.take().context("git has no output")?, out)?;
            git::finish(git)?;
        }
        Ok(())
    }

    fn to_compare(&self, log: &Log, selection: &Selection) -> Result<Vec<Compared>> {
        let holders = holders_to_read(log, selection.item)?;
        let is_asking = holders.iter().any(|holder| holder.log.history.question().is_some());
        if selection.is_whole() || (is_asking && selection.iteration.is_none()) {
            let compared = holders.into_iter().map(|holder| {
                let (from, to) = ends(&holder.log.history);
                Compared { from: from.to_owned(), to: to.to_owned(), holder }
            });
            return Ok(compared.collect());
        }
        let from = &log.history.start.snapshot.id;
        let parts = self.parts(log, selection)?.into_iter();
        Ok(parts.map(|part| Compared { holder: part.holder, from: from.clone(), to: part.commit }).collect())
    }

    /// Each hunk of the result, in the order in which it needs a reader: doubts, then what no check needs.
    pub fn hunks(&self, item: Option<usize>) -> Result<Vec<ReviewedHunk>> {
        let mut all = Vec::new();
        for Holder { item, log } in holders_to_read(&self.require_log()?, item)? {
            let history = &log.history;
            let status = RunStatus::of(&log);
            let doubts = status.doubts();
            let files = hunks::between(&self.repo, &history.start.snapshot.id, &history.head.id)?;
            for file in files {
                let holds = |hunk: &Hunk, doubt: &Doubt| {
                    let nearest = file.hunks.iter().min_by_key(|hunk| hunk.distance_to(doubt.line as usize));
                    doubt.path == hunk.path && nearest.is_some_and(|nearest| nearest.id == hunk.id)
                };
                all.extend(file.hunks.iter().map(|hunk| ReviewedHunk {
                    item: item.as_ref().map(|item| item.number),
                    doubts:
                        doubts.iter().map(|(_, doubt)| *doubt).filter(|doubt| holds(hunk, doubt)).cloned().collect(),
                    is_needed:
                        history.tried_hunks.iter().find(|tried| tried.id == hunk.id).map(|tried| tried.is_needed),
                    hunk: hunk.clone(),
                }));
            }
        }
        all.sort_by_key(|found| (found.doubts.is_empty(), found.is_needed != Some(false)));
        Ok(all)
    }

    /// Writes the result's version of each file that a doubt is about beside the records, for an editor to mark.
    /// Where the checkout has that very version, its own file is given.
    pub fn doubted_files(&self, status: &RunStatus) -> Result<Vec<PathBuf>> {
        let mut trees = BTreeMap::new();
        let mut files = Vec::new();
        for (item, doubt) in status.doubts() {
            let dir = item.map_or(status.dir.clone(), |number| status.history.items[&number].dir_in(&status.dir));
            if !trees.contains_key(&dir) {
                trees.insert(dir.clone(), self.repo.tree(&Log::read(&dir)?.history.head.id)?);
            }
            let version = self.repo.version(trees[&dir].get(doubt.path.as_bytes()))?;
            let own = self.repo.root.join(&doubt.path);
            if version.as_ref().is_some_and(|(mode, _)| *mode != Mode::Link) && git::read_version(&own)? == version {
                files.push(own);
                continue;
            }
            let copy = dir.join("doubts").join(&doubt.path);
            untrusted::make_parents(&dir, &Path::new("doubts").join(&doubt.path))?;
            let bytes = version.map(|(_, bytes)| bytes).unwrap_or_default();
            if std::fs::read(&copy).ok().as_ref() != Some(&bytes) {
                untrusted::create(&copy, Mode::File, &mut &bytes[..])?;
            }
            files.push(copy);
        }
        Ok(files)
    }

    /// The start of an item's whole change.
    pub fn patch_of_item(&self, queue: &RunStatus, item: &Item) -> Result<String> {
        let history = Log::read(&item.dir_in(&queue.dir))?.history;
        Ok(Patch::between(&self.repo, &history.start.snapshot.id, &history.head.id)?.text)
    }

    /// Writes the changed files beside the records, for an editor's own diff view.
    pub fn sides(&self, selection: &Selection) -> Result<Vec<Sides>> {
        let mut all = Vec::new();
        for Compared { holder: Holder { item, log }, from, to } in self.to_compare(&self.require_log()?, selection)? {
            let changes = self.repo.changes(&from, &to)?;
            let lay_out = |name: &str, side: fn(&Change) -> Option<Entry>| {
                let entries = changes.iter().filter_map(|change| Some((change.path.clone(), side(change)?)));
                let tree: Tree = entries.filter(|(_, entry)| entry.mode != Mode::Link).collect();
                Folder::create(log.dir.join("sides").join(name), &self.repo, &tree)
            };
            let before = lay_out("before", |change| change.before.clone())?;
            let after = lay_out("after", |change| change.after.clone())?;
            let prefix = item.map(|item| format!("item {}/", item.number)).unwrap_or_default();
            for change in &changes {
                let copy = |side: &Folder| side.entry(&change.path).map(|_| side.root.join(as_path(&change.path)));
                all.push(Sides {
                    path: format!("{prefix}{}", change.name()),
                    before: copy(&before),
                    after: copy(&after),
                });
            }
        }
        Ok(all)
    }
}
