//! Works through a queue. Each item is a run of its own; the caps on time and spend are shared.

mod list;
mod source;
mod worker;

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub use source::PLAN;
use worker::{News, Worker};

use super::control::Share;
use super::{Halt, Options, Runner};
use crate::decide::{queue_ending, stops_the_queue};
use crate::record::{Ending, Event, Item, Lock, Log, Membership, Spend, Start};
use crate::text;

const ITEM_FILE: &str = "item";
/// A summary grows with the queue, so it is not written after each of many quick items.
const STATUS_INTERVAL: Duration = Duration::from_millis(500);

impl Runner<'_> {
    /// The id and the file of the item that commands are told of. A stack as a whole is checked as its last item.
    pub(super) fn item(&self) -> Option<(&str, PathBuf)> {
        let history = &self.log.history;
        let own = history.start.queue.as_ref().map(|queue| (&*queue.id, self.log.dir.clone()));
        let last = || history.items.values().rfind(|item| item.is_done() && history.gates.success.is_some());
        own.or_else(|| last().map(|item| (&*item.id, self.log.item_dir(&item.key))))
            .map(|(id, dir)| (id, dir.join(ITEM_FILE)))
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
        std::fs::copy(self.log.item_dir(&item.key).join(ITEM_FILE), scratch.join(ITEM_FILE))?;
        std::fs::copy(Log::file_in(&self.log.item_dir(&item.key)), Log::file_in(&scratch)).ok();
        (self.log, self.workspace_dir) = (Log::read(&scratch)?, scratch.join("workspace"));
        if self.log.is_empty() { self.record(Event::Started(start)) } else { Ok(()) }
    }

    /// Gives the queue's ending, unless it is still open.
    pub(super) fn work_queue(&mut self) -> Result<Option<Ending>> {
        self.list_items()?;
        let pool = Arc::new(Mutex::new(self.recount()?));
        let (spec, options) = (&self.contract.spec, self.options.clone());
        if let Some(number) = options.item {
            anyhow::ensure!(self.log.history.items.contains_key(&number), "the queue has no item {number}");
        }
        let mut due: Vec<_> = self
            .log
            .history
            .items
            .keys()
            .copied()
            .filter(|number| options.item.is_none_or(|only| only == *number))
            .rev()
            .collect();
        let workers = if options.single_step { 1 } else { spec.queue.concurrency.0 };
        let (sender, news) = mpsc::channel();
        let (mut running, mut stop, mut last_status, contract) = (0, None, Instant::now(), self.contract);
        std::thread::scope(|scope| {
            let mut conduct = || {
                loop {
                    self.control.set_spend(Share::total(&pool));
                    let may_start = self.control.proceed().is_ok()
                        && stop.is_none()
                        && self.terms().shared_cap(self.used_now()).is_none();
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
        Ok(stop.or_else(|| queue_ending(self.terms(), &self.log.history, self.used_now())))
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
            branch: format!("{}-{}-{}", history.start.branch, item.number, slug.trim_end_matches('-')),
            snapshot: history.head.clone(),
            queue: Some(Membership {
                id: item.id.clone(),
                title: item.title.clone(),
                is_stacked,
                origin: history.start.snapshot.clone(),
            }),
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
        // The stack has moved on without it.
        if is_stacked && item.ending.is_some() && Log::read(&dir)?.history.start.snapshot != history.head {
            return Ok(None);
        }
        let branch = Some(if is_stacked { history.start.branch.clone() } else { start.branch.clone() });
        let item = Item { branch, ending: None, ..item };
        self.record(Event::Item { item: item.clone(), checks: Vec::new(), head: None })?;
        Ok(Some(Worker {
            workspace_dir: self.workspace_dir.join(format!("item-{number}")),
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
        let is_stacked = history.start.queue.as_ref().is_some_and(|queue| queue.is_stacked);
        let head = (is_stacked && item.is_done()).then(|| history.head.clone());
        self.advance(Event::Item { item: item.clone(), checks: history.checks.clone(), head })?;
        Ok(item)
    }
}
