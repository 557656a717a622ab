//! A result hunk by hunk: what needs a reader most, what has been read, and taking a hunk out.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::diffs::{Compared, Holder, holders, holders_to_read};
use super::{Loop, Sides};
use crate::hunks::{self, FileHunks, Hunk};
use crate::read_marks;
use crate::record::{Doubt, Event, Log, Question};
use crate::status::RunStatus;

pub(super) const HUNK_IS_GONE: &str = "that hunk is no longer part of the result: look at the review again";

/// A hunk, with all that is known of whether it needs a look.
pub struct ReviewedHunk {
    pub hunk: Hunk,
    pub item: Option<usize>,
    pub doubts: Vec<Doubt>,
    /// Whether a check notices its absence. `None` if that has not been tried.
    pub is_needed: Option<bool>,
    pub is_read: bool,
    /// It has been applied to the checkout.
    pub is_taken: bool,
}

pub struct ReviewedFile {
    pub sides: Sides,
    /// In the order of their lines.
    pub hunks: Vec<ReviewedHunk>,
}

impl ReviewedHunk {
    /// The lower, the sooner it needs a reader.
    fn urgency(&self) -> (bool, bool) {
        (self.doubts.is_empty(), self.is_needed != Some(false))
    }
}

impl Loop {
    /// Each hunk of the result: first those with doubts, then those that no check needs.
    pub fn hunks(&self, item: Option<usize>) -> Result<Vec<ReviewedHunk>> {
        let whole = self.require_log()?;
        let mut all = Vec::new();
        for holder in holders_to_read(&whole, item)? {
            all.extend(self.hunks_by_file(&whole, &holder)?.into_iter().flatten());
        }
        all.sort_by_key(ReviewedHunk::urgency);
        Ok(all)
    }

    /// The same by file, with copies of the files.
    pub fn review(&self, item: Option<usize>) -> Result<Vec<ReviewedFile>> {
        let whole = self.require_log()?;
        let mut all = Vec::new();
        for holder in holders_to_read(&whole, item)? {
            let hunks = self.hunks_by_file(&whole, &holder)?;
            let (from, to) = (holder.log.history.start.snapshot.id.clone(), holder.log.history.head.id.clone());
            let sides = self.lay_out(&Compared { holder, from, to }, None)?;
            all.extend(sides.into_iter().zip(hunks).map(|(sides, hunks)| ReviewedFile { sides, hunks }));
        }
        all.sort_by_key(|file| file.hunks.iter().map(ReviewedHunk::urgency).min());
        Ok(all)
    }

    fn hunks_by_file(&self, whole: &Log, Holder { item, log }: &Holder) -> Result<Vec<Vec<ReviewedHunk>>> {
        let history = &log.history;
        let status = RunStatus::of(log);
        let doubts = status.doubts();
        let read = read_marks::load(&log.dir);
        let taken = self.applied_hunks(if history.start.is_stacked() { whole } else { log })?;
        let reviewed = |file: &FileHunks, hunk: &Hunk| {
            let is_about_it = |doubt: &&Doubt| {
                let nearest = || file.hunks.iter().min_by_key(|hunk| hunk.distance_to(doubt.line as usize));
                doubt.path == hunk.path && nearest().is_some_and(|nearest| nearest.id == hunk.id)
            };
            ReviewedHunk {
                item: item.as_ref().map(|item| item.number),
                doubts: doubts.iter().map(|(_, doubt)| *doubt).filter(is_about_it).cloned().collect(),
                is_needed: history.tried_hunks.iter().find(|tried| tried.id == hunk.id).map(|tried| tried.is_needed),
                is_read: read.contains(&hunk.id),
                is_taken: taken.contains(&hunk.id),
                hunk: hunk.clone(),
            }
        };
        let files = hunks::between(&self.repo, &history.start.snapshot.id, &history.head.id)?;
        Ok(files.iter().map(|file| file.hunks.iter().map(|hunk| reviewed(file, hunk)).collect()).collect())
    }

    pub(super) fn applied_hunks(&self, log: &Log) -> Result<BTreeSet<String>> {
        if log.history.applied.is_none() {
            return Ok(BTreeSet::new());
        }
        let files = hunks::between(&self.repo, &log.history.start.snapshot.id, &self.still_applied(&log.history)?)?;
        Ok(files.into_iter().flat_map(|file| file.hunks).map(|hunk| hunk.id).collect())
    }

    /// It works while the loop runs. A hunk that changes gets another id, and so is unread again.
    pub fn mark_read(&self, id: &str, item: Option<usize>, is_read: bool) -> Result<()> {
        ensure!(id.chars().all(|letter| letter.is_ascii_alphanumeric()), HUNK_IS_GONE);
        let holders = holders(&self.require_log()?, item, |_| true)?;
        holders.iter().try_for_each(|holder| read_marks::set(&holder.log.dir, id, is_read))
    }

    /// Takes a hunk out of the result. What was there stays reachable, and the next `run` checks the rest.
    pub fn drop_hunk(&self, id: &str, item: Option<usize>) -> Result<()> {
        self.change_head(item, |journal| {
            let history = journal.history();
            ensure!(
                history.question() != Some(&Question::Tests),
                "these tests wait for your answer: comment on the line, and they are written again"
            );
            let files = hunks::between(&self.repo, &history.start.snapshot.id, &history.head.id)?;
            let file = files.iter().find_map(|file| file.without(&[id])).context(HUNK_IS_GONE)?;
            let path = file.0.to_string();
            ensure!(
                !history.draft.files.contains(&path),
                "{path} holds the tests that decide this run, so it cannot be dropped"
            );
            let (head, _) = self.repo.commit(Some(&history.head.id), false, "Drop a hunk", &[file])?;
            journal.preserve(&format!("before-drop-{}", &history.head.id[..8]), &history.head.id)?;
            journal.note(Event::Dropped { head, paths: vec![path] })
        })
    }
}
