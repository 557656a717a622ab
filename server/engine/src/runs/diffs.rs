//! What a run has changed: as a patch, and as files side by side.

use std::io::Write;

use anyhow::{Context, Result};

use super::{Loop, Selection};
use crate::git::{self, Patch};
use crate::record::{History, Item, Log, Question};
use crate::status::RunStatus;

/// A run that holds a result: an item's, or the whole run.
pub(super) struct Holder {
    pub item: Option<Item>,
    pub log: Log,
}

/// The two commits of one diff.
pub(super) struct Compared {
    pub holder: Holder,
    pub from: String,
    pub to: String,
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
pub(super) fn holders_to_read(log: &Log, number: Option<usize>) -> Result<Vec<Holder>> {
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

    pub(super) fn to_compare(&self, log: &Log, selection: &Selection) -> Result<Vec<Compared>> {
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
        // Work from before an update is shown as it was made, as it may not fit the newer files.
        if let (Some(number), [holder]) = (selection.iteration, &holders[..])
            && let Ok(past) = self.past(&holder.log, number)
            && past.snapshot != *holder.log.history.start.origin()
        {
            let compared = holders.into_iter().map(|holder| Compared {
                holder,
                from: past.snapshot.id.clone(),
                to: past.files.clone(),
            });
            return Ok(compared.collect());
        }
        let parts = self.parts(log, selection)?.into_iter();
        Ok(parts.map(|part| Compared { holder: part.holder, from: from.clone(), to: part.commit }).collect())
    }

    /// The start of an item's whole change.
    pub fn patch_of_item(&self, queue: &RunStatus, item: &Item) -> Result<String> {
        let history = Log::read(&item.dir_in(&queue.dir))?.history;
        Ok(Patch::between(&self.repo, &history.start.snapshot.id, &history.head.id)?.text)
    }
}
