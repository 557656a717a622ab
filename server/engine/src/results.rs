//! What a run has changed: as a patch, as files side by side, and taken into the checkout.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::git::{self, Mode, Repo, Source, Tree, Version};
use crate::record::{Event, History, Item, Liveness, Lock, Log, Question, Summary};
use crate::workspace::{Folder, as_path};
use crate::{Loop, apply, text};

/// One changed file, and copies of it before and after. A side on which it is absent or a link has none.
#[derive(Serialize)]
pub struct Sides {
    pub path: String,
    pub before: Option<PathBuf>,
    pub after: Option<PathBuf>,
}

/// The runs that hold results: that of the item `number`, or each chosen item that has a branch of its own, or the run itself.
fn sources(log: &Log, number: Option<usize>, is_chosen: impl Fn(&Item) -> bool) -> Result<Vec<(Option<&Item>, Log)>> {
    let history = &log.history;
    let items: Vec<_> = match number {
        Some(number) => vec![
            history
                .items
                .get(&number)
                .filter(|item| item.branch.is_some())
                .with_context(|| format!("the run has not started an item {number}"))?,
        ],
        None if history.items.is_empty() || history.has_changes() => return Ok(vec![(None, Log::read(&log.dir)?)]),
        None => history.items.values().filter(|item| item.has_changes && is_chosen(item)).collect(),
    };
    items.into_iter().map(|item| Ok((Some(item), log.of_item(item)?))).collect()
}

/// While items wait for an answer, their changes are the ones to read.
fn to_read(log: &Log, number: Option<usize>) -> Result<Vec<(Option<&Item>, Log)>> {
    let is_asking = |item: &Item| item.question().is_some();
    let asking: Vec<_> = log.history.items.values().filter(|item| is_asking(item)).map(|item| item.number).collect();
    sources(log, number.or(asking.first().copied().filter(|_| asking.len() == 1)), |item| {
        asking.is_empty() || is_asking(item)
    })
}

/// From the snapshot to the result; while an approval is waiting, exactly what the actions would get.
fn ends(history: &History) -> (&str, &str) {
    match history.ending.as_ref().and_then(|ending| ending.question.as_ref()) {
        Some(Question::Approval(proposal)) => (&proposal.base, &proposal.commit),
        Some(Question::Review) if let Some(queue) = &history.start.queue => (&queue.origin.id, &history.head.id),
        _ => (&history.start.snapshot.id, &history.head.id),
    }
}

fn write_diff(repo: &Repo, log: &Log, number: Option<usize>, out: &mut dyn Write) -> Result<()> {
    for (item, own) in to_read(log, number)? {
        item.filter(|_| number.is_none()).map(|item| writeln!(out, "# {}", item.line())).transpose()?;
        let (from, to) = ends(&own.history);
        let mut git = git::spawn(repo.diff(from, to).args(["-p", "--binary", "-M"]))?;
        std::io::copy(&mut git.stdout.take().context("git has no output")?, out)?;
        git::finish(git)?;
    }
    Ok(())
}

/// Beside `STATUS.md`, which links to it.
pub(crate) fn save_diff(repo: &Repo, log: &Log) -> Result<()> {
    write_diff(repo, log, None, &mut std::fs::File::create(log.dir.join("result.diff"))?)
}

impl Loop {
    /// Writes the patch in a form that `git apply` takes.
    pub fn diff(&self, item: Option<usize>, out: &mut dyn Write) -> Result<()> {
        write_diff(&self.repo, &self.require_latest()?, item, out)
    }

    /// Writes the changed files beside the records, for an editor's own diff view.
    pub fn sides(&self, item: Option<usize>) -> Result<Vec<Sides>> {
        let (log, mut all) = (self.require_latest()?, Vec::new());
        for (item, own) in to_read(&log, item)? {
            let (from, to) = ends(&own.history);
            let changes = self.repo.changes(from, to)?;
            let lay_out = |side: &str| {
                let entries = changes.iter().filter_map(|change| {
                    Some((change.path.clone(), if side == "before" { &change.before } else { &change.after }.clone()?))
                });
                let tree: Tree = entries.filter(|(_, entry)| entry.mode != Mode::Link).collect();
                Folder::create(own.dir.join("sides").join(side), &self.repo, &tree)
            };
            let (before, after) = (lay_out("before")?, lay_out("after")?);
            all.extend(changes.iter().map(|change| {
                let copy = |side: &Folder| side.entry(&change.path).map(|_| side.root.join(as_path(&change.path)));
                let prefix = item.map(|item| format!("item {}/", item.number)).unwrap_or_default();
                Sides { path: prefix + &change.name(), before: copy(&before), after: copy(&after) }
            }));
        }
        Ok(all)
    }

    /// Takes the result into the checkout, uncommitted, and gives the paths that were written. Of a queue with a
    /// branch for each item, it takes all the finished ones together.
    pub fn apply(&self, item: Option<usize>) -> Result<Vec<String>> {
        self.require_latest()?;
        let _lock = Lock::acquire(self.dir())?;
        let mut log = self.require_latest()?;
        let chosen =
            sources(&log, item, Item::is_done)?.into_iter().map(|(item, own)| (item.cloned(), own)).collect::<Vec<_>>();
        ensure!(
            chosen.iter().all(|(_, own)| !own.history.start.is_stacked()),
            "the items of a stack build on each other: apply it whole"
        );
        let (history, snapshot) = (&log.history, &log.history.start.snapshot.id);
        let (applied, head) = if chosen.iter().all(|(item, _)| item.is_some()) {
            let mut taken = sources(&log, None, |item| item.is_taken)?;
            taken.retain(|(_, own)| own.history.applied.is_some());
            let before =
                taken.iter().filter_map(|(item, own)| Some(((*item)?.number, own.history.applied.as_deref()?)));
            let new = chosen.iter().filter_map(|(item, own)| Some((item.as_ref()?.number, &*own.history.head.id)));
            (self.combine(snapshot, before.clone().collect())?, self.combine(snapshot, before.chain(new).collect())?)
        } else {
            (history.applied.clone().unwrap_or(snapshot.clone()), history.head.id.clone())
        };
        let written = apply::apply(&self.repo, [snapshot, &applied, &head], &history.start.branch)?;
        for (item, mut own) in chosen {
            own.note(Event::Applied { commit: own.history.head.id.clone() })?;
            match item {
                Some(item) => log.note(Event::Item { item: item.updated(&own), checks: Vec::new(), head: None })?,
                None => log = own,
            }
        }
        log.write_status(&Summary::new(&log, Liveness::Idle, None))?;
        Ok(written)
    }

    /// A commit with the changes of all the items, each given by its number and its commit.
    fn combine(&self, snapshot: &str, items: BTreeMap<usize, &str>) -> Result<String> {
        let mut files: BTreeMap<_, (usize, Version)> = BTreeMap::new();
        for (number, commit) in items {
            for change in self.repo.changes(snapshot, commit)? {
                let mut version = self.repo.version(change.after.as_ref())?;
                if let Some((other, so_far)) = files.get(&change.path) {
                    let base = self.repo.version(change.before.as_ref())?;
                    version = git::merge(so_far, &base, &version)?.or_else(|| git::merge_by_line(so_far, &base, &version)).with_context(|| {
                        format!("nothing was applied, as the items {other} and {number} conflict in {}: apply one with `--item`, or merge their branches", text::one_line(&change.name(), 200))
                    })?;
                }
                files.insert(change.path, (number, version));
            }
        }
        let source = |version: Version| version.map_or(Source::Nothing, |(mode, bytes)| Source::Bytes(bytes, mode));
        let files: Vec<_> = files.into_iter().map(|(path, (_, version))| (path, source(version))).collect();
        Ok(self.repo.commit(Some(snapshot), false, "The finished items", &files)?.0.id)
    }
}
