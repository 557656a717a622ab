//! The runs' own store of git objects, beside their records.
//!
//! A run's commits hold the user's untracked files. No ref points into this store, so no push can send them, and git's
//! garbage collection does not touch it.

use std::fs;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{Repo, finish, git_in, run, spawn, spawn_with};
use crate::os;

/// A smaller pack is stored as loose objects, as `git fetch` does.
const LEAST_PACKED_OBJECTS: u32 = 100;

impl Repo {
    pub fn records_dir(&self) -> PathBuf {
        self.git_dir.join("loopspec")
    }

    pub(super) fn store_dir(&self) -> PathBuf {
        self.scratch_store.clone().unwrap_or_else(|| self.records_dir().join(".objects"))
    }

    /// Git that reads the user's objects and the runs', and writes only to the runs'.
    pub fn git(&self) -> Command {
        let mut git = self.users_git();
        if self.store_dir().join("info/alternates").exists() {
            git.env("GIT_OBJECT_DIRECTORY", self.store_dir());
        }
        git
    }

    /// Git as the user has it, which knows nothing of the runs' objects.
    pub fn users_git(&self) -> Command {
        git_in(&self.root)
    }

    pub(super) fn ensure_store(&self) -> Result<()> {
        let common = self.common_dir();
        // A relative path outlives a move of the repository.
        let up = self.store_dir().strip_prefix(&common).map(|below| "../".repeat(below.components().count()));
        let users_objects = up.map_or(common, PathBuf::from).join("objects");
        let wanted = users_objects.as_os_str().as_encoded_bytes();
        let alternates = self.store_dir().join("info/alternates");
        if fs::read(&alternates).ok().as_deref() != Some(wanted) {
            fs::create_dir_all(self.store_dir().join("pack"))?;
            fs::create_dir_all(self.store_dir().join("info"))?;
            os::write_whole(&alternates, wanted)?;
        }
        Ok(())
    }

    /// Copies the objects of `commit` to the user's repository, except those of `present`, which it already has.
    pub(super) fn export(&self, commit: &str, present: Option<&str>) -> Result<()> {
        let mut packer = self.git();
        packer.args(["pack-objects", "-q", "--revs", "--stdout", "--window=0", "--no-use-bitmap-index"]);
        let excluded = present.map(|present| format!("^{present}\n")).unwrap_or_default();
        let mut packer = spawn_with(&mut packer, &format!("{commit}\n{excluded}"))?;
        let mut pack = packer.stdout.take().context("git has no output")?;
        let received = self.receive_pack(&mut pack);
        drop(pack);
        let packed = finish(packer);
        match received {
            Err(error) if error.is::<io::Error>() => packed.and(Err(error)),
            received => received.and(packed.map(drop)),
        }
    }

    fn receive_pack(&self, pack: &mut impl Read) -> Result<()> {
        let mut header = [0; 12];
        pack.read_exact(&mut header)?;
        let count = u32::from_be_bytes([header[8], header[9], header[10], header[11]]);
        let receiver = if count < LEAST_PACKED_OBJECTS { ["unpack-objects", "-q"] } else { ["index-pack", "--stdin"] };
        let mut receiver = spawn(self.users_git().args(receiver).stdin(Stdio::piped()))?;
        let mut stdin = receiver.stdin.take().context("git has no stdin")?;
        // Git may exit as soon as it has the whole pack, which breaks the pipe. It fails if any of the pack is missing.
        stdin.write_all(&header).and_then(|()| io::copy(pack, &mut stdin)).ok();
        drop(stdin);
        finish(receiver).map(drop)
    }

    /// Git stores no object twice, so a run may depend on one that is only in the user's repository, where garbage
    /// collection may delete it. This copies those of `commits` to the runs' store, except what `lasting` keeps alive.
    pub(super) fn copy_borrowed_objects(&self, commits: &[&str], lasting: Option<&str>) -> Result<()> {
        self.ensure_store()?;
        let revisions: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
        let excluded = lasting.map(|lasting| format!("^{lasting}\n")).unwrap_or_default();
        let mut lister = self.git();
        lister.args(["rev-list", "--objects", "--no-object-names", "--stdin"]);
        let mut lister = spawn_with(&mut lister, &(revisions + &excluded))?;
        let needed = lister.stdout.take().context("git has no output")?;
        let mut finder = self.users_git();
        finder.args(["cat-file", "--batch-check=%(objectname)"]).env("GIT_NO_LAZY_FETCH", "1").stdin(needed);
        let found = run(&mut finder);
        // This closes the pipe, so that the lister cannot block on it.
        drop(finder);
        finish(lister)?;
        let found = found?;
        // For an object that it lacks, git adds " missing" to the line.
        let borrowed: Vec<_> = found.lines_with_terminator().filter(|line| !line.contains(&b' ')).collect();
        if !borrowed.is_empty() {
            let mut packer = self.git();
            packer.args(["pack-objects", "-q", "--window=0"]).arg(self.store_dir().join("pack/pack"));
            finish(spawn_with(&mut packer, &borrowed.concat())?)?;
        }
        Ok(())
    }
}
