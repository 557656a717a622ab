//! One item's run, on a thread of its own.

use std::path::PathBuf;
use std::sync::mpsc::Sender;

use anyhow::Result;

use crate::git::Repo;
use crate::record::{Event, Item, Lock, Log, Question, Start};
use crate::run::control::Share;
use crate::run::{Assignment, Observer, Options, Runner};
use crate::workspace::Workspace;
use crate::{Contract, Summary};

pub enum News {
    Phase(String),
    Activity(String),
    Result(Item, Box<Summary>),
    Ended(Item, Box<Result<Log>>),
}

pub struct Worker {
    pub item: Item,
    /// For an item that has no log yet.
    pub start: Start,
    pub repo: Repo,
    pub dir: PathBuf,
    pub workspace_dir: PathBuf,
    pub share: Share,
    pub options: Options,
    pub news: Sender<News>,
}

impl Worker {
    pub fn work(self, contract: &Contract) {
        let attempt = std::panic::AssertUnwindSafe(|| self.run(contract));
        let outcome =
            std::panic::catch_unwind(attempt).unwrap_or_else(|_| Err(anyhow::anyhow!("the runner of an item failed")));
        self.news.send(News::Ended(self.item, outcome.into())).ok();
    }

    fn run(&self, contract: &Contract) -> Result<Log> {
        let (lock, mut log) = (Lock::acquire(&self.dir)?, Log::read(&self.dir)?);
        let has_moved_on =
            self.start.is_stacked() && !log.is_empty() && log.history.start.snapshot != self.start.snapshot;
        if has_moved_on {
            crate::abandoned::save_work(&self.repo, &mut log, &self.workspace_dir)?;
            log.publisher(&self.repo).publish(&log.history.own_ref("left-behind"), &log.history.head.id, None)?;
            Workspace::remove(&self.workspace_dir)?;
        }
        if has_moved_on || log.is_empty() {
            log.note(Event::Started(self.start.clone()))?;
        }
        let (repo, workspace_dir, share) = (self.repo.clone(), self.workspace_dir.clone(), Some(self.share.clone()));
        let run = Assignment { number: 1, repo, log, workspace_dir, listing: None, share, relists: false };
        Runner::new(contract, run, &lock, &self.options, self).run()?;
        let log = Log::read(&self.dir)?;
        // Hundreds of workspaces would fill the disk. The user may need the checkout of an action that is in doubt.
        if log.history.ending.as_ref().is_some_and(|ending| !matches!(ending.question, Some(Question::Doubt { .. }))) {
            Workspace::remove(&self.workspace_dir)?;
        }
        Ok(log)
    }
}

impl Observer for Worker {
    fn phase(&self, phase: &str) {
        self.news.send(News::Phase(format!("item {}: {phase}", self.item.number))).ok();
    }

    fn activity(&self, line: &str) {
        self.news.send(News::Activity(line.to_owned())).ok();
    }

    fn result(&self, summary: &Summary) {
        self.news.send(News::Result(self.item.clone(), Box::new(summary.clone()))).ok();
    }
}
