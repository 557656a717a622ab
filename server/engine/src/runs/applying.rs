//! Takes a run's result into the checkout, and records that.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use loopspec_spec::Spec;

use super::Loop;
use super::diffs::{Holder, holders};
use crate::apply::{self, Applied, Unverified};
use crate::contract::work_digest;
use crate::freshness::{self, Success};
use crate::git::{self, Source, Version};
use crate::journal::Journal;
use crate::paths::as_path;
use crate::record::{Event, History, Item, Liveness, Log, Reason};
use crate::text;

/// The commits between which `apply` works.
struct Commits {
    /// What earlier calls have applied.
    applied: String,
    result: String,
    /// How many items with branches of their own the result combines.
    separate_items: usize,
}

impl Loop {
    /// The files of the checkout that [`Loop::apply`] may write or delete.
    pub fn files_to_apply(&self, item: Option<usize>) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for holder in holders(&self.require_log()?, item, Item::is_done)? {
            let history = &holder.log.history;
            for from in [&history.start.snapshot.id].into_iter().chain(&history.applied) {
                let changes = self.repo.changes(from, &history.head.id)?;
                files.extend(changes.iter().map(|change| self.repo.root.join(as_path(&change.path))));
            }
        }
        Ok(files)
    }

    /// Leaves the result uncommitted. Of a queue with a branch for each item, it takes all the finished ones together.
    /// `spec` is the spec as it stands now. Once `cancel` is set, it writes all or nothing.
    pub fn apply(&self, item: Option<usize>, spec: Option<&Spec>, cancel: &AtomicBool) -> Result<Applied> {
        let (_lock, mut journal) = self.lock_run()?;
        let log = journal.log();
        let history = journal.history();
        let chosen = holders(log, item, Item::is_done)?;
        let is_part_of_stack = chosen.iter().any(|holder| holder.log.history.start.is_stacked());
        ensure!(!is_part_of_stack, "the items of a stack build on each other: apply it whole");
        let snapshot = &*history.start.snapshot.id;
        let commits = self.commits(log, &chosen)?;
        let versions = [snapshot, &commits.applied, &commits.result];
        let mut edits = self.repo.edits_since(snapshot, history.started_at, &versions)?;
        edits.retain(|path| !freshness::is_spec(history, path));

        let mut outcome = apply::apply(&self.repo, versions, &history.start.branch, cancel)?;
        outcome.unverified = lack_of_verification(&chosen, commits.separate_items, edits);
        if let Some((spec, success)) = spec.zip(Success::of(log))
            && !success.work_digests().contains(&work_digest(spec))
        {
            outcome.unverified.get_or_insert(Unverified::OtherSpec);
        }
        outcome.is_empty_result = self.repo.changes(snapshot, &commits.result)?.is_empty();
        outcome.unapplied_runs = history.start.unapplied_runs.clone();
        self.record_applied(&mut journal, chosen, commits)?;
        Ok(outcome)
    }

    fn commits(&self, log: &Log, chosen: &[Holder]) -> Result<Commits> {
        let history = &log.history;
        let snapshot = &history.start.snapshot.id;
        if chosen.iter().any(|holder| holder.item.is_none()) {
            let applied = history.applied.as_ref().unwrap_or(snapshot).clone();
            return Ok(Commits { applied, result: history.head.id.clone(), separate_items: 0 });
        }
        let taken = holders(log, None, |item| item.is_taken)?;
        let mut items: BTreeMap<_, _> = taken
            .iter()
            .filter_map(|holder| Some((holder.item.as_ref()?.number, holder.log.history.applied.as_deref()?)))
            .collect();
        let applied = self.combine(snapshot, &items)?;
        items.extend(
            chosen.iter().filter_map(|holder| Some((holder.item.as_ref()?.number, &*holder.log.history.head.id))),
        );
        Ok(Commits { applied, result: self.combine(snapshot, &items)?, separate_items: items.len() })
    }

    /// A commit with the changes of all the items, each given by its number and its commit.
    fn combine(&self, snapshot: &str, items: &BTreeMap<usize, &str>) -> Result<String> {
        let mut files: BTreeMap<_, (usize, Version)> = BTreeMap::new();
        for (&number, commit) in items {
            for change in self.repo.changes(snapshot, commit)? {
                let mut version = self.repo.version(change.after.as_ref())?;
                if let Some((other, so_far)) = files.get(&change.path) {
                    let base = self.repo.version(change.before.as_ref())?;
                    let merged =
                        git::merge(so_far, &base, &version)?.or_else(|| git::merge_by_line(so_far, &base, &version));
                    let path = text::one_line(&change.name(), 200);
                    let conflict = format!("the items {other} and {number} conflict in {path}");
                    let advice = "apply one with `--item`, or merge their branches";
                    version = merged.with_context(|| format!("nothing was applied, as {conflict}: {advice}"))?;
                }
                files.insert(change.path, (number, version));
            }
        }
        let source = |version: Version| version.map_or(Source::Nothing, |(mode, bytes)| Source::Bytes(bytes, mode));
        let files: Vec<_> = files.into_iter().map(|(path, (_, version))| (path, source(version))).collect();
        Ok(self.repo.commit(Some(snapshot), false, "The finished items", &files)?.0.id)
    }

    fn record_applied(&self, journal: &mut Journal, chosen: Vec<Holder>, commits: Commits) -> Result<()> {
        if commits.separate_items > 0 {
            journal.note(Event::ItemsApplied { commit: commits.result })?;
        }
        for Holder { item, log } in chosen {
            let event = Event::Applied { commit: log.history.head.id.clone() };
            let Some(item) = item else {
                journal.note(event)?;
                continue;
            };
            let mut own = self.journal(log);
            own.note(event)?;
            journal.note(Event::Item { item: item.updated(own.history()).into(), checks: Vec::new(), head: None })?;
        }
        let run = journal.write_status(self.wording, Liveness::Idle)?.number;
        let latest = Self { chosen: None, ..self.clone() }.require_log();
        if let Ok(latest) = latest
            && latest.history.start.unapplied_runs.contains(&run)
        {
            self.journal(latest).note(Event::EarlierApplied { run })?;
        }
        Ok(())
    }
}

fn lack_of_verification(chosen: &[Holder], separate_items: usize, edits: Vec<String>) -> Option<Unverified> {
    let histories = || chosen.iter().map(|holder| &*holder.log.history);
    let has_passed =
        |history: &History| history.gates.success.is_some() || history.reason().is_some_and(Reason::is_success);
    if let Some(unfinished) = histories().find(|history| !has_passed(history)) {
        return Some(Unverified::Unfinished(unfinished.reason()));
    }
    if !edits.is_empty() {
        return Some(Unverified::LaterEdits(edits));
    }
    if separate_items > 1 {
        return Some(Unverified::SeparateItems);
    }
    let reasons = histories().filter_map(History::reason);
    reasons.into_iter().find_map(|reason| match reason {
        Reason::Unproven => Some(Unverified::Unproven),
        Reason::Doubts => Some(Unverified::Doubts),
        Reason::Accepted => Some(Unverified::Accepted),
        _ => None,
    })
}
