//! The agent's work in one iteration, before it is kept or rolled back.

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::Result;

use crate::git::{Change, Commit, Repo};
use crate::guard::{Bounds, Changes, CheckFiles, PutBack};
use crate::record::History;

pub struct Candidate {
    /// On the run's head. With no changes it is the head.
    pub commit: Commit,
    pub changes: Vec<Change>,
    /// New files that the baseline's checks also made. They are on disk, and join the commit unless the checks write
    /// them again.
    pub possible_outputs: Vec<Change>,
    head: Commit,
    message: String,
    check_files: OnceCell<Rc<CheckFiles>>,
}

impl Candidate {
    pub fn new(head: Commit, message: String, commit: Commit, changes: Vec<Change>) -> Self {
        Self { commit, changes, possible_outputs: Vec::new(), head, message, check_files: OnceCell::new() }
    }

    pub fn set_changes(&mut self, repo: &Repo, mut changes: Vec<Change>) -> Result<()> {
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        let files: Vec<_> = changes.iter().map(Change::outcome).collect();
        self.commit = if files.is_empty() {
            self.head.clone()
        } else {
            repo.commit(Some(&self.head.id), false, &self.message, &files)?.0
        };
        self.changes = changes;
        self.check_files.take();
        Ok(())
    }

    pub fn take_files_of(&mut self, repo: &Repo, commit: &Commit) -> Result<()> {
        self.set_changes(repo, repo.changes(&self.head.id, &commit.id)?)
    }

    /// What the whole run, with this work, has done to the user's check files.
    pub fn check_files(&self, repo: &Repo, history: &History, bounds: &Bounds) -> Result<Rc<CheckFiles>> {
        if let Some(found) = self.check_files.get() {
            return Ok(Rc::clone(found));
        }
        let changes = Changes::between(repo, bounds, &history.basis.id, &self.commit.id)?;
        let found = CheckFiles::find(repo, bounds, changes)?;
        Ok(Rc::clone(self.check_files.get_or_init(|| found.into())))
    }

    /// A commit with the user's versions of these files. It is the candidate's if there are none.
    pub fn with_users(&self, repo: &Repo, files: &[PutBack]) -> Result<Commit> {
        let files: Vec<_> = files.iter().map(|file| (file.path.clone(), file.users_version.clone())).collect();
        repo.with_files(&self.commit, &files)
    }
}
