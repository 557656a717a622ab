//! Points the user's refs at a run's work. A ref gets the *twin* of the run's commit, which is the same commit without
//! the user's untracked files.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::objects::{OWN_EMAIL, parse_changes};
use super::{Change, Repo, Tree, Untracked, run};

/// In the run's folder: a line for each commit whose twin has been made.
const TWINS: &str = "twins";

#[derive(Clone)]
pub struct Publisher {
    pub repo: Repo,
    /// This and the next two fields are the whole run's, even when the work is that of a queue's item.
    pub run_dir: PathBuf,
    pub snapshot: String,
    pub branch: String,
}

struct RunRef {
    name: String,
    commit: String,
    /// The user has checked it out or committed to it.
    is_users: bool,
}

struct Description {
    id: String,
    parent: Option<String>,
    date: String,
    message: String,
    changes: Vec<Change>,
}

impl Publisher {
    /// Makes the run's branch, which must not be there yet.
    pub fn create_branch(&self) -> Result<()> {
        let twin = self.secure_snapshot()?;
        self.repo.set_ref(&format!("refs/heads/{}", self.branch), &twin, Some(""))
    }

    /// Sees to it that the snapshot's objects outlast whatever the user prunes. Gives its twin.
    pub fn secure_snapshot(&self) -> Result<String> {
        let twin = self.twin_of(&self.snapshot)?;
        if twin != self.snapshot {
            self.repo.copy_borrowed_objects(&[&self.snapshot], Some(&twin))?;
        }
        self.repo.export(&twin, self.base()?.as_deref())?;
        Ok(twin)
    }

    /// Makes a branch at `commit`, which was made on the user's commit `base`.
    pub fn create_users_branch(&self, branch: &str, commit: &str, base: &str) -> Result<()> {
        self.repo.export(commit, Some(base))?;
        self.repo.set_ref(&format!("refs/heads/{branch}"), commit, Some(""))
    }

    /// Points the ref at the commit's twin. `expected` is as for [`Repo::set_ref`].
    pub fn publish(&self, reference: &str, commit: &str, expected: Option<&str>) -> Result<()> {
        self.publish_as_it_is(reference, &self.twin_of(commit)?, expected)
    }

    /// For a commit that holds none of the user's uncommitted work.
    pub fn publish_as_it_is(&self, reference: &str, commit: &str, expected: Option<&str>) -> Result<()> {
        let already_exported = match expected {
            Some(at) if !at.is_empty() => Some(at.to_owned()),
            _ => match self.repo.resolve(&format!("refs/heads/{}", self.branch))? {
                Some(tip) => Some(tip),
                None => self.base()?,
            },
        };
        self.repo.export(commit, already_exported.as_deref())?;
        self.repo.set_ref(reference, commit, expected)
    }

    /// The commit that the user had checked out.
    fn base(&self) -> Result<Option<String>> {
        self.repo.resolve(&format!("{}^", self.snapshot))
    }

    pub fn twin_of(&self, commit: &str) -> Result<String> {
        self.twin_without(&Untracked::read(&self.run_dir)?, commit)
    }

    fn twin_without(&self, untracked: &Untracked, commit: &str) -> Result<String> {
        let listed = fs::read_to_string(self.run_dir.join(TWINS)).unwrap_or_default();
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        // A crash may have cut a line short.
        let twins: HashMap<_, _> = pairs.filter(|(own, twin)| own.len() == twin.len()).collect();
        if untracked.is_empty() && !twins.contains_key(commit) {
            return self.remember(commit, commit.to_owned());
        }
        let mut pending = Vec::new();
        let mut next = commit.to_owned();
        let mut twin = loop {
            if let Some(twin) = twins.get(&*next) {
                break Some(twin.to_string());
            }
            let description = self.describe(&next)?;
            let parent = description.parent.clone();
            pending.push(description);
            if next == self.snapshot {
                break parent;
            }
            next = parent.context("a commit of the run does not come from its snapshot")?;
        };
        for Description { id, date, message, changes, .. } in pending.into_iter().rev() {
            let files: Vec<_> = changes.iter().filter(|change| !untracked.is_in(change)).map(Change::outcome).collect();
            // With the same date, making a twin again gives the same commit.
            let made = self.repo.commit_dated(twin.as_deref(), &date, &message, &files)?;
            twin = Some(self.remember(&id, made.id)?);
        }
        twin.context("a commit of the run has no twin")
    }

    fn remember(&self, commit: &str, twin: String) -> Result<String> {
        let mut file = File::options().append(true).create(true).open(self.run_dir.join(TWINS))?;
        file.write_all(format!("{commit} {twin}\n").as_bytes())?;
        Ok(twin)
    }

    fn describe(&self, commit: &str) -> Result<Description> {
        let options = ["diff-tree", "-r", "-z", "--root", "--always", "--no-renames", "--format=%P%n%ct%n%B"];
        let output = run(self.repo.git().args(options).arg(commit))?;
        let (header, listing) = output.split_once_str("\0").unwrap_or((&output, b""));
        let header = header.to_str_lossy();
        let mut lines = header.splitn(3, '\n');
        Ok(Description {
            id: commit.to_owned(),
            parent: lines.next().filter(|parent| !parent.is_empty()).map(str::to_owned),
            date: lines.next().unwrap_or_default().to_owned(),
            message: lines.next().unwrap_or_default().trim_end().to_owned(),
            changes: parse_changes(listing.trim_start()),
        })
    }

    /// Whether `at` adds only loopspec's own commits to `commit`. That happens when the log has lost its last line.
    pub fn is_own_work_after(&self, at: &str, commit: &str) -> Result<bool> {
        let range = [at.to_owned(), format!("^{}", self.twin_of(commit)?)];
        let emails = run(self.repo.git().args(["log", "--no-show-signature", "--format=%ce"]).args(range))?;
        Ok(!emails.is_empty() && emails.lines().all(|email| email == OWN_EMAIL.as_bytes()))
    }

    /// For a run whose refs point at its own commits, as those of version 0.2.0 do: puts twins in their place.
    pub fn hide_untracked_files(&self) -> Result<()> {
        if self.repo.resolve(&format!("{}^{{commit}}", self.snapshot))?.is_none() {
            return Ok(Untracked::default().write(&self.run_dir)?);
        }
        let base = self.base()?;
        let committed = match &base {
            Some(base) => self.repo.tree(base)?,
            None => Tree::new(),
        };
        let untracked =
            Untracked::among(&self.repo, &self.repo.tree(&self.snapshot)?, |path| !committed.contains_key(path));
        let refs = self.refs_of_run()?;
        if !untracked.is_empty() {
            let commits: Vec<_> = refs.iter().map(|found| &*found.commit).chain([&*self.snapshot]).collect();
            self.repo.copy_borrowed_objects(&commits, base.as_deref())?;
            for found in refs.iter().filter(|found| !found.is_users && !found.name.ends_with("-proposed")) {
                let twin = self.twin_without(&untracked, &found.commit)?;
                self.repo.export(&twin, base.as_deref())?;
                self.repo.set_ref(&found.name, &twin, Some(&found.commit))?;
            }
        }
        Ok(untracked.write(&self.run_dir)?)
    }

    /// The refs of the run and its items that lead back to its snapshot.
    fn refs_of_run(&self) -> Result<Vec<RunRef>> {
        let own = self.branch.trim_start_matches("loop/");
        let mut git = self.repo.users_git();
        git.args(["for-each-ref", "--format=%(objectname) %(refname) %(committeremail)%(worktreepath)"]);
        git.args(["--contains", &self.snapshot]);
        git.args([format!("refs/heads/loop/{own}"), format!("refs/heads/loop/{own}-*")]);
        git.args([format!("refs/loopspec/{own}"), format!("refs/loopspec/{own}-*/*")]);
        let parse = |line: &str| {
            let (commit, rest) = line.split_once(' ')?;
            let (name, email_and_worktree) = rest.split_once(' ')?;
            let is_users = email_and_worktree != format!("<{OWN_EMAIL}>");
            Some(RunRef { name: name.to_owned(), commit: commit.to_owned(), is_users })
        };
        Ok(run(&mut git)?.to_str_lossy().lines().filter_map(parse).collect())
    }
}
