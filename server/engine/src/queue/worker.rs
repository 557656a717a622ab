//! One item's run, on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use anyhow::{Result, anyhow};

use crate::context::Task;
use crate::journal::Journal;
use crate::live_log::LiveLog;
use crate::observer::Observer;
use crate::record::{Event, History, Item, Lock, Log, Phase, Question, Spend, Start};
use crate::run::{Order, Placement, Run, used_so_far};
use crate::status::RunStatus;
use crate::supervisor::Share;
use crate::workspace::Workspace;
use crate::{abandoned, driver};

pub enum News {
    Phase(Phase),
    Activity(String, Spend),
    Action(String),
    Result(usize, Box<RunStatus>),
    /// The item as it was given out, and its run as it is now.
    Ended(Box<Item>, Result<Arc<History>>),
}

pub struct Worker {
    pub item: Item,
    /// For an item that has no log yet.
    pub start: Start,
    pub earlier: Vec<Item>,
    pub queue_dir: PathBuf,
    pub workspace_dir: PathBuf,
    pub share: Share,
    pub news: Sender<News>,
}

impl Worker {
    pub fn work(self, order: Order) {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.run(order)))
            .unwrap_or_else(|_| Err(anyhow!("the runner of an item failed")));
        self.news.send(News::Ended(self.item.into(), outcome)).ok();
    }

    fn run(&self, order: Order) -> Result<Arc<History>> {
        let dir = self.item.dir_in(&self.queue_dir);
        let lock = Lock::acquire(&dir)?;
        let mut journal = Journal::new(order.repo, Log::read(&dir)?);
        self.start_on_current_top(order, &mut journal)?;
        let mut context = order.context(Placement {
            lock: &lock,
            observer: self,
            heartbeat: used_so_far(1, journal.history(), &lock),
            outputs_dir: &dir,
            workspace_dir: &self.workspace_dir,
            share: Some(self.share.clone()),
            live: LiveLog::new(&self.queue_dir, Some(self.item.number)),
        });
        context.task = Some(Task { earlier: self.earlier.clone(), ..Task::of(&self.item, &self.queue_dir) });
        let mut run = Run::new(context, journal, order);
        if self.item.ending.is_none() && !self.item.is_at_gate {
            run.take_notes()?;
        }
        run.passes_gates = !self.start.is_stacked();
        if driver::may_go_on(&run) {
            driver::drive(&mut run, driver::iterate)?;
        }
        // Hundreds of workspaces would fill the disk. The user may need the checkout of an action that is in doubt.
        let history = &run.journal.log().history;
        if history.ending.is_some() && !matches!(history.question(), Some(Question::Doubt { .. })) {
            Workspace::remove(&self.workspace_dir)?;
        }
        Ok(Arc::clone(history))
    }

    /// An item of a stack starts again if other items have been put on the stack since it last ran.
    fn start_on_current_top(&self, order: Order, journal: &mut Journal) -> Result<()> {
        if !journal.log().is_empty() {
            if !self.start.is_stacked() || journal.history().start.snapshot == self.start.snapshot {
                return Ok(());
            }
            abandoned::save_work(order.repo, journal, &self.workspace_dir)?;
            journal.preserve("left-behind", &journal.history().head.id)?;
            Workspace::remove(&self.workspace_dir)?;
        }
        journal.note(Event::Started(self.start.clone()))
    }
}

impl Observer for Worker {
    fn phase(&self, phase: &Phase) {
        self.news.send(News::Phase(Phase { item: Some(self.item.number), ..phase.clone() })).ok();
    }

    fn activity(&self, line: &str, spend: Spend) {
        self.news.send(News::Activity(line.to_owned(), spend)).ok();
    }

    fn action(&self, line: &str) {
        self.news.send(News::Action(format!("item {}: {line}", self.item.number))).ok();
    }

    fn result(&self, status: &RunStatus) {
        self.news.send(News::Result(self.item.number, status.clone().into())).ok();
    }
}
