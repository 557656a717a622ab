//! The hunks that a person has marked as read. They have a file of their own, as a runner may be writing the log.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::git::Repo;
use crate::record::Log;
use crate::{hunks, os};

const FILE: &str = "read-hunks";

/// `dir` is the folder of a run, or of an item.
pub fn load(dir: &Path) -> BTreeSet<String> {
    fs::read_to_string(dir.join(FILE)).unwrap_or_default().lines().map(str::to_owned).collect()
}

pub fn set(dir: &Path, id: &str, is_read: bool) -> Result<()> {
    let mut ids = load(dir);
    if is_read {
        ids.insert(id.to_owned());
    } else {
        ids.remove(id);
    }
    Ok(os::write_whole(&dir.join(FILE), Vec::from_iter(ids).join("\n"))?)
}

/// How many changed lines nobody has marked or approved. `None` if nothing is marked.
pub fn unread_lines(repo: &Repo, log: &Log) -> Result<Option<u64>> {
    let mut read = load(&log.dir);
    if read.is_empty() {
        return Ok(None);
    }
    let history = &log.history;
    let hunks_of = |head: &str| {
        anyhow::Ok(hunks::between(repo, &history.start.snapshot.id, head)?.into_iter().flat_map(|file| file.hunks))
    };
    for seen in history.gates.answered_head.iter().chain([&history.start.origin().id]) {
        read.extend(hunks_of(seen)?.map(|hunk| hunk.id));
    }
    let unread = hunks_of(&history.head.id)?.filter(|hunk| !read.contains(&hunk.id));
    Ok(Some(unread.map(|hunk| (hunk.old.len() + hunk.new.len()) as u64).sum()))
}
