//! The files of a run that lay untracked or ignored in the user's checkout.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::{fs, io};

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::{Change, Repo, Tree};
use crate::os;
use crate::paths::as_path;

/// In the run's folder. Each entry is a blob's id or nothing, a space, a path, and a zero byte.
const FILE: &str = "untracked";
/// A shorter file is not recognised by its content, as two such files may be alike by chance.
const MIN_RECOGNISABLE_BYTES: u64 = 8;

#[derive(Default)]
pub struct Untracked {
    paths: HashSet<BString>,
    /// The ids of their contents, by which a moved or copied file is recognised.
    blobs: HashSet<String>,
    text: Vec<u8>,
}

impl Untracked {
    pub fn among(repo: &Repo, snapshot: &Tree, is_untracked: impl Fn(&BString) -> bool) -> Self {
        let (untracked, tracked): (Vec<_>, Vec<_>) = snapshot.iter().partition(|(path, _)| is_untracked(path));
        let tracked_blobs: HashSet<_> = tracked.iter().map(|(_, entry)| &entry.blob).collect();
        let mut found = Self::default();
        for (path, entry) in untracked {
            let is_telling = Self::is_telling(&repo.root.join(as_path(path))) && !tracked_blobs.contains(&entry.blob);
            found.add(path, if is_telling { &entry.blob } else { "" });
        }
        found
    }

    pub fn is_listed_in(run_dir: &Path) -> bool {
        run_dir.join(FILE).exists()
    }

    pub fn read(run_dir: &Path) -> Result<Self> {
        let mut found = Self::default();
        let text = fs::read(run_dir.join(FILE))?;
        for (blob, path) in text.split_str("\0").filter_map(|entry| entry.split_once_str(" ")) {
            found.add(path, &blob.to_str_lossy());
        }
        Ok(found)
    }

    pub fn write(&self, run_dir: &Path) -> io::Result<()> {
        os::write_whole(&run_dir.join(FILE), &self.text)
    }

    /// Adds these to a run's list.
    pub fn append_to(&self, run_dir: &Path) -> Result<()> {
        Ok(fs::File::options().append(true).open(run_dir.join(FILE))?.write_all(&self.text)?)
    }

    /// One write adds it, so that runs which share the list need no lock.
    pub fn append(run_dir: &Path, path: &[u8], blob: &str) -> Result<()> {
        let mut addition = Self::default();
        addition.add(path, blob);
        addition.append_to(run_dir)
    }

    /// Whether a file is long enough to be known by its content.
    pub fn is_telling(file: &Path) -> bool {
        !file.metadata().is_ok_and(|found| found.len() < MIN_RECOGNISABLE_BYTES)
    }

    fn add(&mut self, path: &[u8], blob: &str) {
        self.paths.insert(path.into());
        self.blobs.insert(blob.to_owned());
        self.text.extend([blob.as_bytes(), b" ", path, b"\0"].concat());
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// Whether the change would put one of the files into a commit.
    pub fn is_in(&self, change: &Change) -> bool {
        change.after.as_ref().is_some_and(|after| self.paths.contains(&change.path) || self.blobs.contains(&after.blob))
    }
}
