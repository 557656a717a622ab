//! What a run has changed: as a patch, as files side by side, and taken into the checkout.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use loopspec_spec::Spec;
use serde::Serialize;

use crate::contract::work_digest;
use crate::freshness::{self, Success};
use crate::git::{self, Mode, Repo, Source, Tree, Version};
use crate::paths::as_path;
use crate::record::{Event, History, Item, Liveness, Lock, Log, Question, Reason, Summary};
use crate::secrets::Secrets;
use crate::workspace::Folder;
use crate::{Applied, Loop, apply, text};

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
pub(crate) fn save_diff(repo: &Repo, log: &Log, secrets: &Secrets) -> Result<()> {
    let mut patch = Vec::new();
    write_diff(repo, log, None, &mut patch)?;
    Ok(std::fs::write(log.dir.join("result.diff"), secrets.redact(String::from_utf8_lossy(&patch).into_owned()))?)
}

/// Why nobody has seen the checks pass on the files as `apply` leaves them, if nobody has.
fn lack_of_verification(chosen: &[(Option<Item>, Log)], separate_items: usize, edits: &[String]) -> Option<String> {
    let has_passed = |history: &History| {
        history.gates.success.is_some() || history.ending.as_ref().is_some_and(|ending| ending.reason.is_success())
    };
    if let Some((_, own)) = chosen.iter().find(|(_, own)| !has_passed(&own.history)) {
        let ending = own.history.ending.as_ref().map_or("it is still open".to_owned(), |ending| ending.reason.name());
        return Some(format!("the run is unfinished ({ending})"));
    }
    if !edits.is_empty() {
        return Some(format!("the checks never ran with your later edits to {}", text::some_of(edits)));
    }
    if separate_items > 1 {
        return Some("the checks passed for each item alone, and never ran on the items together".to_owned());
    }
    let is_unproven =
        |(_, own): &(_, Log)| own.history.ending.as_ref().is_some_and(|ending| ending.reason == Reason::Unproven);
    chosen.iter().any(is_unproven).then(|| "the checks pass, but none of them shows that the goal is met".to_owned())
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

    /// The files of the checkout that [`Loop::apply`] may write or delete.
    pub fn files_to_apply(&self, item: Option<usize>) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for (_, own) in sources(&self.require_latest()?, item, Item::is_done)? {
            let history = &own.history;
            for from in [&history.start.snapshot.id].into_iter().chain(&history.applied) {
                let changes = self.repo.changes(from, &history.head.id)?;
                files.extend(changes.iter().map(|change| self.repo.root.join(as_path(&change.path))));
            }
        }
        Ok(files)
    }

    /// Takes the result into the checkout, uncommitted. Of a queue with a branch for each item, it takes all the
    /// finished ones together. `spec` is the spec as it stands now. Once `cancel` is set, it writes all or nothing.
    pub fn apply(&self, item: Option<usize>, spec: Option<&Spec>, cancel: &AtomicBool) -> Result<Applied> {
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
        let mut separate_items = 0;
        let (applied, head) = if chosen.iter().all(|(item, _)| item.is_some()) {
            let mut taken = sources(&log, None, |item| item.is_taken)?;
            taken.retain(|(_, own)| own.history.applied.is_some());
            let before =
                taken.iter().filter_map(|(item, own)| Some(((*item)?.number, own.history.applied.as_deref()?)));
            let new = chosen.iter().filter_map(|(item, own)| Some((item.as_ref()?.number, &*own.history.head.id)));
            let all: BTreeMap<_, _> = before.clone().chain(new).collect();
            separate_items = all.len();
            (self.combine(snapshot, before.collect())?, self.combine(snapshot, all)?)
        } else {
            (history.applied.clone().unwrap_or(snapshot.clone()), history.head.id.clone())
        };
        let mut edits = self.repo.edits_since(snapshot, history.started_at, &[snapshot, &applied, &head])?;
        edits.retain(|path| !freshness::is_spec(history, path));
        let mut outcome = apply::apply(&self.repo, [snapshot, &applied, &head], &history.start.branch, cancel)?;
        let has_other_spec = spec
            .zip(Success::of(&log))
            .is_some_and(|(spec, success)| !success.work_digests().contains(&work_digest(spec)));
        outcome.unverified = lack_of_verification(&chosen, separate_items, &edits)
            .or(has_other_spec.then(|| "the goal or the checks have changed since this run".to_owned()));
        outcome.is_empty_result = self.repo.changes(snapshot, &head)?.is_empty();
        outcome.unapplied_runs = history.start.unapplied_runs.clone();
        if separate_items > 0 {
            log.note(Event::ItemsApplied { commit: head })?;
        }
        for (item, mut own) in chosen {
            own.note(Event::Applied { commit: own.history.head.id.clone() })?;
            match item {
                Some(item) => log.note(Event::Item { item: item.updated(&own), checks: Vec::new(), head: None })?,
                None => log = own,
            }
        }
        let summary = Summary::new(&log, Liveness::Idle, None);
        log.write_status(&summary)?;
        if let Ok(mut latest) = self.at_latest().require_latest()
            && latest.history.start.unapplied_runs.contains(&summary.run)
        {
            latest.note(Event::EarlierApplied { run: summary.run })?;
        }
        Ok(outcome)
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
