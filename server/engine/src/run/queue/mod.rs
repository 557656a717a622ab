//! Works through a queue. Each item is a run of its own; the caps on time and spend are shared.

mod list;
mod listed;
mod source;
mod worker;

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

#[cfg(any(test, fuzzing))]
pub use list::parse as parse_list;
pub use listed::{carry_over_finished_tasks, finished_tasks, has_new_tasks, set_finished_tasks};
pub use source::PLAN;
use worker::{News, Worker};

use super::control::Share;
use super::{Halt, Options, Runner};
use crate::decide::{queue_ending, stops_the_queue};
use crate::record::{Ending, Event, Item, Lock, Log, Membership, Reason, Spend, Start};
use crate::{freshness, text};

const ITEM_FILE: &str = "item";
/// A summary grows with the queue, so it is not written after each of many quick items.
const STATUS_INTERVAL: Duration = Duration::from_millis(500);

impl Runner<'_> {
    /// The id and the file of the item that this run is for.
    pub(super) fn item(&self) -> Option<(&str, PathBuf)> {
        Some((&self.log.history.start.queue.as_ref()?.id, self.log.dir.join(ITEM_FILE)))
    }

    pub(super) fn item_file(&self, item: &Item) -> PathBuf {
        self.log.item_dir(&item.key).join(ITEM_FILE)
    }

    /// Results that lie on one branch cannot be made to lie on many, nor the other way.
    pub(super) fn ensure_same_shape(&self) -> Result<()> {
        let history = &self.log.history;
        let is_alike = match history.items.values().find_map(|item| item.branch.as_ref()) {
            Some(branch) => {
                self.is_queue() && (*branch == history.start.branch) == self.contract.spec.queue.stack.get()
            }
            None => !self.is_queue() || history.iterations == 0,
        };
        anyhow::ensure!(
            is_alike,
            "`[queue]` and `stack` cannot be added or removed in mid-run: undo that, or use `--fresh`"
        );
        Ok(())
    }

    pub(super) fn is_queue(&self) -> bool {
        self.contract.spec.has("queue") && self.log.history.start.queue.is_none()
    }

    /// For a rehearsal: makes this run that of the item which would be next.
    pub(super) fn become_next_item(&mut self) -> Result<()> {
        let is_unplanned = self.contract.spec.queue.planner.is_some() && self.log.history.items.is_empty();
        anyhow::ensure!(!is_unplanned, "the planner has not listed the items yet: `loopspec step` asks it");
        self.list_items()?;
        let item = self
            .log
            .history
            .items
            .values()
            .find(|item| item.ending.is_none())
            .context("the queue has no open item")?
            .clone();
        let (start, scratch) = (self.start_of(&item), self.workspace_dir.join("rehearsal"));
        crate::workspace::untrusted::remove(&scratch)?;
        std::fs::create_dir_all(&scratch)?;
        std::fs::copy(self.item_file(&item), scratch.join(ITEM_FILE))?;
        std::fs::copy(Log::file_in(&self.log.item_dir(&item.key)), Log::file_in(&scratch)).ok();
        (self.log, self.workspace_dir) = (Log::read(&scratch)?, scratch.join("workspace"));
        if self.log.is_empty() { self.record(Event::Started(start)) } else { Ok(()) }
    }

    /// Gives the queue's ending, unless it is still open.
    pub(super) fn work_queue(&mut self) -> Result<Option<Ending>> {
        if self.log.history.items.is_empty() || self.terms().shared_cap(self.used_now()).is_none() {
            self.list_items()?;
            self.announce_work();
        }
        let pool = Arc::new(Mutex::new(self.recount()?));
        let (spec, options, mut due) = (&self.contract.spec, self.options.clone(), self.due_items()?);
        let workers = if options.single_step { 1 } else { spec.queue.concurrency.0 };
        let (sender, news) = mpsc::channel();
        let (mut running, mut stop, mut last_status, contract) = (0, None, Instant::now(), self.contract);
        std::thread::scope(|scope| {
            let mut conduct = || {
                loop {
                    self.control.set_spend(Share::total(&pool));
                    let may_start = !matches!(self.control.proceed(), Err(Halt::Cancelled)) && stop.is_none();
                    if self.terms().shared_cap(self.used_now()).is_some() {
                        due.retain(|number| self.log.history.items[number].is_at_gate);
                    }
                    if may_start
                        && running < workers
                        && let Some(number) = due.pop()
                    {
                        if let Some(worker) = self.assign(number, &pool, &sender)? {
                            scope.spawn(move || worker.work(contract));
                            running += 1;
                        }
                        continue;
                    } else if running == 0 {
                        return anyhow::Ok(());
                    }
                    match news.recv_timeout(Duration::from_millis(40)) {
                        Ok(News::Phase(phase)) => self.control.enter(&phase),
                        Ok(News::Activity(line)) => self.control.observer.activity(&line),
                        Ok(News::Result(item, summary)) => self.control.observer.item_result(&item, &summary),
                        Ok(News::Ended(item, log)) => {
                            let log = (*log)?;
                            running -= 1;
                            self.control.set_spend(Share::total(&pool));
                            stop = stop.take().or(stops_the_queue(&log.history));
                            let has_stepped = options.single_step && log.history.iterations > item.iterations;
                            let item = self.settle(&item, &log)?;
                            if has_stepped || (spec.queue.stack.get() && !item.is_done() && !item.has_failed()) {
                                due.clear();
                            }
                            if last_status.elapsed() > STATUS_INTERVAL {
                                self.announce()?;
                                last_status = Instant::now();
                            }
                        }
                        Err(_) => {}
                    }
                }
            };
            conduct().inspect_err(|_| options.cancel.store(true, Ordering::Relaxed))
        })?;
        if options.cancel.load(Ordering::Relaxed) {
            return Err(Halt::Cancelled.into());
        }
        let ending = stop.or_else(|| queue_ending(self.terms(), &self.log.history, self.used_now()));
        ending
            .map(|ending| self.verify_stack(ending).and_then(|ending| self.discount_outdated_items(ending)))
            .transpose()
    }

    /// An item that finished under another goal or other checks is no evidence for these.
    fn discount_outdated_items(&self, ending: Ending) -> Result<Ending> {
        if ending.reason != Reason::QueueDone {
            return Ok(ending);
        }
        let current = &self.contract.work.spec;
        let mut outdated = Vec::new();
        for item in self.log.history.items.values().filter(|item| item.work.as_ref() != Some(current)) {
            let history = self.log.of_item(item)?.history;
            if !freshness::work_digests(&history, &freshness::recorded_spec(&history)).contains(current) {
                outdated.push(item.number.to_string());
            }
        }
        if outdated.is_empty() {
            return Ok(ending);
        }
        Ok(Reason::Unproven.because(format!(
            "{} You changed the goal or the checks after some had finished, so nothing shows that these meet them: {}. \
             `loopspec run --fresh` works on them again.",
            ending.detail,
            text::some_of(&outdated)
        )))
    }

    /// The last of them is the first to be given out.
    fn due_items(&self) -> Result<Vec<usize>> {
        let items = &self.log.history.items;
        let is_begun = |item: &&Item| item.branch.is_some() && !item.is_done() && !item.has_failed();
        let on_top =
            items.values().find(is_begun).filter(|_| self.contract.spec.queue.stack.get()).map(|item| item.number);
        let Some(number) = self.options.item else {
            return Ok(items.keys().rev().copied().filter(|number| Some(*number) != on_top).chain(on_top).collect());
        };
        anyhow::ensure!(items.contains_key(&number), "the queue has no item {number}");
        match on_top.filter(|open| *open != number) {
            Some(open) => {
                anyhow::bail!("item {open} is on top of the stack, and must end before item {number} can start")
            }
            None => Ok(vec![number]),
        }
    }

    /// The spend of the planner and of every item. An open item's own records may be ahead of the queue's.
    fn recount(&mut self) -> Result<Spend> {
        let open: Vec<_> = self
            .log
            .history
            .items
            .values()
            .filter(|item| item.branch.is_some() && item.ending.is_none())
            .cloned()
            .collect();
        let mut unlogged = Spend::default();
        for item in open {
            let dir = self.log.item_dir(&item.key);
            let (log, (_, pulse)) = (Log::read(&dir)?, Lock::observe(&dir));
            let pulse = pulse.filter(|pulse| pulse.elapsed >= log.history.elapsed);
            unlogged = unlogged.plus(pulse.map_or(Spend::default(), |pulse| pulse.spend.minus(log.history.spend)));
            if !log.is_empty() && item.updated(&log) != item {
                self.settle(&item, &log)?;
            }
        }
        let history = &self.log.history;
        Ok(history
            .items
            .values()
            .fold(history.queue_spend.unwrap_or_default().plus(unlogged), |sum, item| sum.plus(item.spend)))
    }

    fn start_of(&self, item: &Item) -> Start {
        let (history, is_stacked) = (&self.log.history, self.contract.spec.queue.stack.get());
        let slug: String = text::slug(&item.title).to_lowercase().chars().take(32).collect();
        Start {
            name: format!("{}, item {}", history.start.name, item.number),
            branch: format!("{}-{}-{}", history.start.branch, slug.trim_end_matches('-'), &item.key[..6]),
            snapshot: history.head.clone(),
            queue: Some(Membership {
                number: item.number,
                unread: (history.gates.unread_iterations, history.gates.unread_lines),
                id: item.id.clone(),
                title: item.title.clone(),
                is_stacked,
                origin: history.start.snapshot.clone(),
            }),
            unapplied_runs: Vec::new(),
            ..history.start.clone()
        }
    }

    /// A worker for the item, unless it is finished.
    fn assign(&mut self, number: usize, pool: &Arc<Mutex<Spend>>, news: &Sender<News>) -> Result<Option<Worker>> {
        let history = &self.log.history;
        let item = history.items[&number].clone();
        let (start, dir, is_stacked) =
            (self.start_of(&item), self.log.item_dir(&item.key), self.contract.spec.queue.stack.get());
        let is_over = item
            .ending
            .as_ref()
            .is_some_and(|ending| ending.question.is_none() && !self.terms().reopens(ending.reason, item.used()));
        if is_over {
            return Ok(None);
        }
        let branch = Some(if is_stacked { history.start.branch.clone() } else { start.branch.clone() });
        let item = Item { branch, ending: None, ..item };
        self.record(Event::Item { item: item.clone(), checks: Vec::new(), head: None })?;
        Ok(Some(Worker {
            workspace_dir: self.workspace_dir.join(item.folder_name()),
            share: Share { pool: Arc::clone(pool), elapsed: self.control.elapsed() },
            options: Options { item: None, ..self.options.clone() },
            repo: self.repo.clone(),
            news: news.clone(),
            item,
            start,
            dir,
        }))
    }

    /// Records where an item stands, and puts a finished one on the stack.
    fn settle(&mut self, before: &Item, log: &Log) -> Result<Item> {
        let (item, history) = (before.updated(log), &log.history);
        let head = (history.start.is_stacked() && item.is_done()).then(|| history.head.clone());
        self.advance(Event::Item { item: item.clone(), checks: history.checks.clone(), head })?;
        Ok(item)
    }
}
