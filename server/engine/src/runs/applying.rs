//! Takes a run's result, or a part of it, into the checkout, and records that.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};
use loopspec_spec::Spec;

use super::diffs::holders;
use super::selection::Part;
use super::{Loop, Selection};
use crate::apply::{self, Applied, Unverified};
use crate::contract::work_digest;
use crate::freshness::{self, Success};
use crate::git::{self, Change, Source, Version};
use crate::journal::Journal;
use crate::paths::as_path;
use crate::record::{Event, History, Liveness, Log, Reason};
use crate::text;

/// The commits between which `apply` works.
pub(super) struct Commits {
    /// What earlier calls have applied.
    applied: String,
    pub result: String,
    /// For each part: all that is applied of it afterwards.
    of_parts: Vec<String>,
    /// How many items with branches of their own the result combines.
    separate_items: usize,
}

impl Loop {
    /// The files of the checkout that [`Loop::apply`] may write or delete.
    pub fn files_to_apply(&self, selection: &Selection) -> Result<Vec<PathBuf>> {
        let log = self.require_log()?;
        let commits = self.commits(&log, &self.parts(&log, selection)?)?;
        let mut files = Vec::new();
        for from in [&log.history.start.snapshot.id, &commits.applied] {
            let changes = self.repo.changes(from, &commits.result)?;
            files.extend(changes.iter().map(|change| self.repo.root.join(as_path(&change.path))));
        }
        Ok(files)
    }

    /// Leaves the result uncommitted. Of a queue with a branch for each item, it takes all the finished ones together.
    /// `spec` is the spec as it stands now. Once `cancel` is set, it writes all or nothing.
    pub fn apply(&self, selection: &Selection, spec: Option<&Spec>, cancel: &AtomicBool) -> Result<Applied> {
        let (_lock, mut journal) = self.lock_run()?;
        let log = journal.log();
        let history = journal.history();
        let parts = self.parts(log, selection)?;
        selection.ensure_no_conflicts(history)?;
        let snapshot = &*history.start.snapshot.id;
        let commits = self.commits(log, &parts)?;
        let versions = [snapshot, &commits.applied, &commits.result];
        let mut edits = self.repo.edits_since(snapshot, history.started_at, &versions)?;
        edits.retain(|path| !freshness::is_spec(history, path));

        let mut outcome = apply::apply(&self.repo, versions, &history.start.branch, cancel)?;
        let is_whole_by_now = commits.result == history.head.id;
        let whole = Selection::default();
        outcome.unverified =
            self.lack_of_verification(log, &parts, if is_whole_by_now { &whole } else { selection })?;
        let is_only_unproven = matches!(outcome.unverified, None | Some(Unverified::Unproven));
        if is_only_unproven && !edits.is_empty() {
            outcome.unverified = Some(Unverified::LaterEdits(edits));
        } else if is_only_unproven && commits.separate_items > 1 {
            outcome.unverified = Some(Unverified::SeparateItems);
        }
        if let Some((spec, success)) = spec.zip(Success::of(log))
            && !success.work_digests().contains(&work_digest(spec))
        {
            outcome.unverified.get_or_insert(Unverified::OtherSpec);
        }
        outcome.is_empty_result = self.repo.changes(snapshot, &commits.result)?.is_empty();
        outcome.unapplied_runs = history.start.unapplied_runs.clone();
        self.record_applied(&mut journal, parts, commits)?;
        Ok(outcome)
    }

    pub(super) fn commits(&self, log: &Log, parts: &[Part]) -> Result<Commits> {
        let history = &log.history;
        let snapshot = &history.start.snapshot.id;
        if let Some(part) = parts.iter().find(|part| !part.is_separate()) {
            let result = self.after_applying(part, history)?;
            let applied = if part.chosen.is_some() {
                self.still_applied(history)?
            } else {
                history.applied.as_ref().unwrap_or(snapshot).clone()
            };
            return Ok(Commits { applied, of_parts: vec![result.clone()], result, separate_items: 0 });
        }
        let started = holders(log, None, |_| true)?;
        let mut items: BTreeMap<_, _> = started
            .iter()
            .filter_map(|holder| Some((holder.item.as_ref()?.number, holder.log.history.applied.as_deref()?)))
            .collect();
        let applied = self.combine(snapshot, &items)?;
        let of_parts =
            parts.iter().map(|part| self.after_applying(part, &part.holder.log.history)).collect::<Result<Vec<_>>>()?;
        let numbers = parts.iter().filter_map(|part| part.holder.item.as_ref()).map(|item| item.number);
        items.extend(numbers.zip(of_parts.iter().map(String::as_str)));
        Ok(Commits { applied, result: self.combine(snapshot, &items)?, separate_items: items.len(), of_parts })
    }

    /// Chosen paths are added to what has been applied of `history`'s run before.
    fn after_applying(&self, part: &Part, history: &History) -> Result<String> {
        let mut commit = part.commit.clone();
        if let Some(chosen) = &part.chosen {
            let earlier = &self.still_applied(history)?;
            let files: Vec<_> = chosen.iter().map(Change::outcome).collect();
            commit = self.repo.commit(Some(earlier), false, "A part of the result", &files)?.0.id;
        }
        let is_whole = commit == history.head.id || self.repo.changes(&commit, &history.head.id)?.is_empty();
        Ok(if is_whole { history.head.id.clone() } else { commit })
    }

    /// What has been applied, less the files that the user has put back since.
    pub(super) fn still_applied(&self, history: &History) -> Result<String> {
        let snapshot = &history.start.snapshot.id;
        let Some(applied) = &history.applied else { return Ok(snapshot.clone()) };
        let mut put_back = Vec::new();
        for change in self.repo.changes(snapshot, applied)? {
            if git::read_version(&self.repo.root.join(as_path(&change.path)))?
                == self.repo.version(change.before.as_ref())?
            {
                put_back.push(change.reversed().outcome());
            }
        }
        if put_back.is_empty() {
            return Ok(applied.clone());
        }
        Ok(self.repo.commit(Some(applied), false, "What is still applied", &put_back)?.0.id)
    }

    /// A commit with the changes of all the items, each given by its number and its commit.
    pub(super) fn combine(&self, snapshot: &str, items: &BTreeMap<usize, &str>) -> Result<String> {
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
                    let advice = "take one with `--item`, or merge their branches";
                    version = merged.with_context(|| format!("nothing was done, as {conflict}: {advice}"))?;
                }
                files.insert(change.path, (number, version));
            }
        }
        let source = |version: Version| version.map_or(Source::Nothing, |(mode, bytes)| Source::Bytes(bytes, mode));
        let files: Vec<_> = files.into_iter().map(|(path, (_, version))| (path, source(version))).collect();
        Ok(self.repo.commit(Some(snapshot), false, "The finished items", &files)?.0.id)
    }

    fn record_applied(&self, journal: &mut Journal, parts: Vec<Part>, commits: Commits) -> Result<()> {
        if commits.separate_items > 0 {
            journal.note(Event::ItemsApplied { commit: commits.result })?;
        }
        for (part, commit) in parts.into_iter().zip(commits.of_parts) {
            let event = Event::Applied { commit };
            let Some(item) = part.holder.item.clone().filter(|_| part.is_separate()) else {
                journal.note(event)?;
                continue;
            };
            let mut own = self.journal(part.holder.log);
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

    /// Why nobody has seen the checks pass on the selected files.
    pub(super) fn lack_of_verification(
        &self,
        whole: &Log,
        parts: &[Part],
        selection: &Selection,
    ) -> Result<Option<Unverified>> {
        for part in parts {
            let all = self.repo.changes(&whole.history.start.snapshot.id, &part.holder.log.history.head.id)?.len();
            let has_fewer_paths = part.chosen.as_ref().is_some_and(|chosen| chosen.len() < all);
            let is_other_state =
                !selection.is_whole() && !self.repo.changes(&part.commit, &part.holder.log.history.head.id)?.is_empty();
            if has_fewer_paths || is_other_state {
                return Ok(Some(Unverified::Part));
            }
        }
        let histories = || parts.iter().map(|part| &*part.holder.log.history);
        let has_passed =
            |history: &History| history.gates.success.is_some() || history.reason().is_some_and(Reason::is_success);
        if let Some(unfinished) = histories().find(|history| !has_passed(history)) {
            return Ok(Some(Unverified::Unfinished(unfinished.reason())));
        }
        Ok(histories().find_map(|history| match history.reason()? {
            Reason::Unproven => Some(Unverified::Unproven),
            Reason::Doubts => Some(Unverified::Doubts),
            Reason::Accepted => Some(Unverified::Accepted),
            _ => None,
        }))
    }
}
