//! Gives the items out to workers, and records what becomes of each.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread::Scope;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::worker::{News, Worker};
use crate::decision::stops_the_queue;
use crate::record::{Ending, Event, History, Item, Lock, Membership, Spend, Start};
use crate::run::{Order, Run};
use crate::steering::locked;
use crate::supervisor::{Halt, Share};
use crate::text;

/// A status page grows with the queue, so it is not written after each of many quick items.
const STATUS_INTERVAL: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(40);

struct Dispatcher<'r, 'a> {
    run: &'r mut Run<'a>,
    /// The last of them is the first to be given out.
    due: Vec<usize>,
    /// What the whole queue has spent.
    pool: Arc<Mutex<Spend>>,
    at_work: Vec<usize>,
    /// An item's ending that every other item would meet too.
    common_ending: Option<Ending>,
    last_status: Instant,
}

/// Gives an item's ending, if that is the whole queue's.
pub fn work_on_due_items(order: Order, run: &mut Run) -> Result<Option<Ending>> {
    let pool = Arc::new(Mutex::new(recount(run)?));
    let due = due_items(run)?;
    let mut dispatcher =
        Dispatcher { run, due, pool, at_work: Vec::new(), common_ending: None, last_status: Instant::now() };
    let cancel = &order.options.cancel;
    std::thread::scope(|scope| {
        dispatcher.dispatch(order, scope).inspect_err(|_| cancel.store(true, Ordering::Relaxed))
    })?;
    if cancel.load(Ordering::Relaxed) {
        return Err(Halt::Cancelled.into());
    }
    Ok(dispatcher.common_ending)
}

impl Dispatcher<'_, '_> {
    fn dispatch<'s>(&mut self, order: Order<'s>, scope: &'s Scope<'s, '_>) -> Result<()> {
        let workers = if order.options.single_step { 1 } else { order.contract.spec.queue.concurrency.0 };
        let (sender, news) = mpsc::channel();
        loop {
            self.pass_on_notes()?;
            let supervisor = &self.run.context.supervisor;
            supervisor.set_spend(Share::total(&self.pool));
            let may_start = !matches!(supervisor.proceed(), Err(Halt::Cancelled)) && self.common_ending.is_none();
            if self.run.context.limits().shared_cap(self.run.used()).is_some() {
                // Passing a gate costs nothing.
                self.due.retain(|number| self.run.history().items[number].is_at_gate);
            }
            if may_start
                && (self.at_work.len() as u64) < workers
                && !self.due.is_empty()
                && !self.run.should_pause()
                && let Some(number) = self.due.pop()
            {
                if let Some(worker) = self.assign(number, &sender)? {
                    scope.spawn(move || worker.work(order));
                    self.at_work.push(number);
                }
            } else if self.at_work.is_empty() {
                return Ok(());
            } else if let Ok(news) = news.recv_timeout(POLL_INTERVAL) {
                self.take_news(news)?;
            }
        }
    }

    /// A note may open an item again that had ended.
    fn pass_on_notes(&mut self) -> Result<()> {
        self.run.take_notes()?;
        let history = self.run.history();
        let mut passed = locked(&self.run.steering.queue_notes);
        if passed.len() != history.notes.len() {
            passed.clone_from(&history.notes);
            let is_open = |number: &usize| history.items[number].ending.is_none() && !self.at_work.contains(number);
            let reopened: Vec<_> =
                due_items(self.run)?.into_iter().filter(is_open).filter(|number| !self.due.contains(number)).collect();
            self.due.splice(0..0, reopened);
        }
        Ok(())
    }

    fn take_news(&mut self, news: News) -> Result<()> {
        let supervisor = &self.run.context.supervisor;
        match news {
            News::Phase(phase) => supervisor.enter_phase(phase),
            News::Activity(line, spend) => supervisor.observer.activity(&line, spend),
            News::Action(line) => supervisor.observer.action(&line),
            News::Result(number, status) => supervisor.observer.item_result(number, &status),
            News::Ended(item, history) => self.finish_item(&item, &*history?)?,
        }
        Ok(())
    }

    fn finish_item(&mut self, before: &Item, own: &History) -> Result<()> {
        self.at_work.retain(|number| *number != before.number);
        self.run.context.supervisor.set_spend(Share::total(&self.pool));
        self.common_ending = self.common_ending.take().or(stops_the_queue(own));
        let item = record_item(self.run, before, own)?;
        let has_stepped = self.run.options.single_step && item.iterations > before.iterations;
        let holds_up_stack = own.start.is_stacked() && !item.is_done() && !item.has_failed();
        if has_stepped || holds_up_stack {
            self.due.clear();
        }
        if self.last_status.elapsed() > STATUS_INTERVAL {
            self.run.announce_result()?;
            self.last_status = Instant::now();
        }
        Ok(())
    }

    /// A worker for the item, unless it is finished.
    fn assign(&mut self, number: usize, news: &Sender<News>) -> Result<Option<Worker>> {
        let run = &mut *self.run;
        let item = run.history().items[&number].clone();
        if item.question().is_none()
            && !run.context.limits().has_new_gates_for(&item)
            && item.reason().is_some_and(|reason| !run.context.limits().reopens(reason, item.used()))
        {
            return Ok(None);
        }
        let start = start_of(run, &item);
        let branch = if start.is_stacked() { &run.history().start.branch } else { &start.branch };
        let item = Item { branch: Some(branch.clone()), ending: None, ..item };
        run.record(Event::Item { item: item.clone().into(), checks: Vec::new(), head: None })?;
        Ok(Some(Worker {
            queue_dir: run.journal.log().dir.clone(),
            workspace_dir: run.context.workspace_dir.join(item.folder_name()),
            share: Share { pool: Arc::clone(&self.pool), elapsed: run.context.supervisor.elapsed() },
            news: news.clone(),
            earlier: super::earlier_items(&run.context, run.history()),
            item,
            start,
        }))
    }
}

fn due_items(run: &Run) -> Result<Vec<usize>> {
    let items = &run.history().items;
    let is_stack = run.context.contract.spec.queue.stack.get();
    let on_top = items
        .values()
        .find(|item| is_stack && item.branch.is_some() && !item.is_done() && !item.has_failed())
        .map(|item| item.number);
    let Some(number) = run.options.item else {
        return Ok(items.keys().rev().copied().filter(|number| Some(*number) != on_top).chain(on_top).collect());
    };
    ensure!(items.contains_key(&number), "the queue has no item {number}");
    if let Some(open) = on_top
        && open != number
    {
        bail!("item {open} is on top of the stack, and must end before item {number} can start");
    }
    Ok(vec![number])
}

/// The spend of the planner and of every item. An open item's own records may be ahead of the queue's.
fn recount(run: &mut Run) -> Result<Spend> {
    let open: Vec<_> =
        run.history().items.values().filter(|item| item.branch.is_some() && item.ending.is_none()).cloned().collect();
    let mut total = run.history().queue_spend.unwrap_or_default();
    for item in open {
        let own = run.journal.log().of_item(&item)?;
        if let (_, Some(heartbeat)) = Lock::observe(&own.dir)
            && heartbeat.elapsed >= own.history.elapsed
        {
            total = total.plus(heartbeat.spend.minus(own.history.spend));
        }
        if !own.is_empty() && item.updated(&own.history) != item {
            record_item(run, &item, &own.history)?;
        }
    }
    Ok(run.history().items.values().fold(total, |sum, item| sum.plus(item.spend)))
}

/// Records where an item stands, and puts a finished one on the stack.
fn record_item(run: &mut Run, before: &Item, own: &History) -> Result<Item> {
    let item = before.updated(own);
    let head = (own.start.is_stacked() && item.is_done()).then(|| own.head.clone());
    run.record(Event::Item { item: item.clone().into(), checks: own.checks.clone(), head })?;
    Ok(item)
}

fn start_of(run: &Run, item: &Item) -> Start {
    let history = run.history();
    let slug: String = text::slug(&item.title).to_lowercase().chars().take(32).collect();
    Start {
        name: format!("{}, item {}", history.start.name, item.number),
        spec: history.start.spec.clone(),
        branch: format!("{}-{}-{}", history.start.branch, slug.trim_end_matches('-'), &item.key[..6]),
        snapshot: history.head.clone(),
        queue: Some(Membership {
            number: item.number,
            unread: (history.gates.unread_iterations, history.gates.unread_lines),
            id: item.id.clone(),
            title: item.title.clone(),
            is_stacked: run.context.contract.spec.queue.stack.get(),
            origin: history.start.snapshot.clone(),
        }),
        unapplied_runs: Vec::new(),
    }
}
