//! The agent's work in one iteration, before it is kept or rolled back.

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::Result;

use crate::git::{Change, Commit, Repo};
use crate::guard::{Bounds, UsersTests};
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
    users_tests: OnceCell<Rc<UsersTests>>,
}

impl Candidate {
    pub fn new(head: Commit, message: String, commit: Commit, changes: Vec<Change>) -> Self {
        Self { commit, changes, possible_outputs: Vec::new(), head, message, users_tests: OnceCell::new() }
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
        self.users_tests.take();
        Ok(())
    }

    pub fn take_files_of(&mut self, repo: &Repo, commit: &Commit) -> Result<()> {
        self.set_changes(repo, repo.changes(&self.head.id, &commit.id)?)
    }

    /// What the whole run, with this work, has done to the user's tests.
    pub fn users_tests(&self, repo: &Repo, history: &History, bounds: &Bounds) -> Result<Rc<UsersTests>> {
        if let Some(found) = self.users_tests.get() {
            return Ok(Rc::clone(found));
        }
        let found = UsersTests::find(repo, bounds, &repo.changes(&history.start.snapshot.id, &self.commit.id)?)?;
        Ok(Rc::clone(self.users_tests.get_or_init(|| found.into())))
    }

    /// A commit with the user's tests put back and the agent's taken out. It is the candidate's if that changes nothing.
    pub fn with_users_tests(&self, repo: &Repo, tests: &UsersTests) -> Result<String> {
        let files: Vec<_> = tests.restored.iter().chain(&tests.removed).cloned().collect();
        if files.is_empty() {
            return Ok(self.commit.id.clone());
        }
        Ok(repo.commit(Some(&self.commit.id), false, "With the original tests", &files)?.0.id)
    }
}
