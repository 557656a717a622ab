//! The only writer of a run's log, its refs and its `STATUS.md`. It keeps the three in step.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::{Context, Result, ensure};

use crate::git::{Change, Publisher, Repo, Untracked};
use crate::observer::Wording;
use crate::os;
use crate::record::{Event, History, Line, Liveness, Log};
use crate::status::RunStatus;

pub struct Journal {
    log: Log,
    repo: Repo,
    /// The thread that is moving the branch, while the next agent starts.
    moving: Option<JoinHandle<Result<()>>>,
}

/// Where the run's branch must be for it to be moved.
enum Expected {
    TwinOf(String),
    At(String),
    Absent,
}

impl Journal {
    pub fn new(repo: &Repo, log: Log) -> Self {
        Self { log, repo: repo.clone(), moving: None }
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    pub fn history(&self) -> &History {
        &self.log.history
    }

    /// If the line moves the run's head, the branch follows. It never lags the log by more than one iteration, which
    /// is as much as [`Journal::mend_branch`] mends.
    pub fn append(&mut self, line: Line) -> Result<()> {
        if !matches!(line.event, Event::IterationStarted { .. }) {
            self.await_branch()?;
        }
        let moves_branch = !matches!(line.event, Event::Started(_));
        let head_before = self.history().head.id.clone();
        self.write(&line).context("cannot write the run's log")?;
        Arc::make_mut(&mut self.log.history).absorb(line);
        if moves_branch && self.history().head.id != head_before {
            self.move_branch(Expected::TwinOf(head_before))?;
        }
        Ok(())
    }

    /// For what a person does, which takes none of the run's time.
    pub fn note(&mut self, event: Event) -> Result<()> {
        self.append(Line::new(self.history().elapsed, self.history().spend, event))?;
        self.await_branch()
    }

    fn write(&mut self, line: &Line) -> Result<()> {
        let mut bytes = if self.log.lacks_line_end { vec![b'\n'] } else { Vec::new() };
        serde_json::to_writer(&mut bytes, line)?;
        bytes.push(b'\n');
        let mut file = File::options().append(true).create(true).open(Log::file_in(&self.log.dir))?;
        if file.metadata()?.len() != self.log.length {
            // Half a line is left from a crash.
            file.set_len(self.log.length)?;
        }
        file.write_all(&bytes)?;
        self.log.length += bytes.len() as u64;
        self.log.lacks_line_end = false;
        Ok(())
    }

    /// Makes the log outlast a power cut.
    pub fn sync(&self) -> Result<()> {
        Ok(File::open(Log::file_in(&self.log.dir))?.sync_all()?)
    }

    pub fn write_status(&self, wording: &dyn Wording, runner: Liveness) -> Result<RunStatus> {
        let mut status = RunStatus::of(&self.log);
        status.runner = runner;
        os::write_whole(&self.log.dir.join("STATUS.md"), wording.status_page(&status))?;
        Ok(status)
    }

    fn publisher(&self) -> Publisher {
        let start = &self.history().start;
        let branch = if start.queue.is_some() { start.queues_branch() } else { &start.branch };
        Publisher {
            repo: self.repo.clone(),
            run_dir: self.log.run_dir().to_owned(),
            snapshot: start.origin().id.clone(),
            branch: branch.to_owned(),
        }
    }

    /// The commit that stands for one of the run's in the user's repository.
    pub fn published(&self, commit: &str) -> Result<String> {
        self.publisher().twin_of(commit)
    }

    pub fn create_branch(&self) -> Result<()> {
        self.publisher().create_branch()
    }

    /// Before the run is moved onto it.
    pub fn secure_snapshot(&self, snapshot: &str, untracked: &Untracked) -> Result<()> {
        untracked.append_to(self.log.run_dir())?;
        Publisher { snapshot: snapshot.to_owned(), ..self.publisher() }.secure_snapshot().map(drop)
    }

    pub fn create_users_branch(&self, branch: &str, commit: &str, base: &str) -> Result<()> {
        self.publisher().create_users_branch(branch, commit, base)
    }

    /// Deletes the branches of the run and its items that hold no work. One that the user has moved stays.
    pub fn delete_unused_branches(&self) -> Result<()> {
        let history = self.history();
        let unchanged = self.publisher().twin_of(&history.start.snapshot.id)?;
        for branch in history.items.values().filter_map(|item| item.branch.as_ref()).chain([&history.start.branch]) {
            self.repo.ensure_not_checked_out(branch)?;
            crate::git::run(self.repo.users_git().args([
                "update-ref",
                "-d",
                &format!("refs/heads/{branch}"),
                &unchanged,
            ]))
            .ok();
        }
        Ok(())
    }

    /// For a run of version 0.2.0, whose refs hold the user's untracked files.
    pub fn hide_untracked_files(&self) -> Result<()> {
        self.publisher().hide_untracked_files()
    }

    pub fn await_branch(&mut self) -> Result<()> {
        let Some(moving) = self.moving.take() else { return Ok(()) };
        moving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn move_branch(&mut self, expected: Expected) -> Result<()> {
        let history = self.history();
        self.repo.ensure_not_checked_out(&history.start.branch)?;
        let publisher = self.publisher();
        let reference = history.start.reference();
        let head = history.head.id.clone();
        self.moving = Some(std::thread::spawn(move || {
            let expected = match expected {
                Expected::TwinOf(commit) => publisher.twin_of(&commit)?,
                Expected::At(commit) => commit,
                Expected::Absent => String::new(),
            };
            publisher.publish(&reference, &head, Some(&expected))
        }));
        Ok(())
    }

    /// Puts the branch where the log says, after a runner died between writing the two.
    pub fn mend_branch(&mut self) -> Result<()> {
        let history = self.history();
        let publisher = self.publisher();
        match self.repo.resolve(&history.start.reference())? {
            Some(at) if at == publisher.twin_of(&history.head.id)? => {}
            Some(at) => {
                let previous = &history.previous_head;
                let lags = at == history.head.id || (!previous.is_empty() && at == publisher.twin_of(previous)?);
                if !lags {
                    let is_ahead = publisher.is_own_work_after(&at, &history.head.id)?;
                    ensure!(
                        is_ahead,
                        "the branch `{}` has been moved: `--fresh` starts a new run",
                        history.start.branch
                    );
                    self.repo.set_ref(&history.own_ref("unlogged"), &at, None)?;
                }
                self.move_branch(Expected::At(at))?;
            }
            None => self.move_branch(Expected::Absent)?,
        }
        self.await_branch()
    }

    /// Keeps a commit reachable that is not on the branch, and gives the ref.
    pub fn preserve(&self, label: &str, commit: &str) -> Result<String> {
        let name = self.history().own_ref(label);
        self.publisher().publish(&name, commit, None)?;
        Ok(name)
    }

    /// The same for a commit that holds none of the user's uncommitted work.
    pub fn preserve_proposal(&self, commit: &str) -> Result<()> {
        self.publisher().publish_as_it_is(&self.history().own_ref("proposed"), commit, None)
    }

    /// The changes that are to the user's untracked files, or to copies of them. No ref will hold those.
    pub fn untracked_among<'c>(&self, changes: &'c [Change]) -> Result<Vec<&'c Change>> {
        let untracked = Untracked::read(self.log.run_dir())?;
        Ok(changes.iter().filter(|change| untracked.is_in(change)).collect())
    }

    /// Keeps this path, and any file with this content, off every ref from now on.
    pub fn treat_as_untracked(&self, path: &[u8], blob: Option<&str>) -> Result<()> {
        Untracked::append(self.log.run_dir(), path, blob.unwrap_or_default())
    }
}
