//! Remembers what a queue's list held, so that a task that is added or reworded later is noticed.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use loopspec_spec::{Spec, join};

use super::{self as list, Entry};
use crate::project::read_inside;
use crate::record::Log;
use crate::{os, text};

/// In the run's folder, each with a fingerprint on a line: the tasks as last listed, and those that earlier runs finished.
const LISTED: &str = "tasks-listed";
const FINISHED_BEFORE: &str = "tasks-finished-before";

/// Ticking a step inside a task does not make it another.
pub fn wording(body: &str) -> String {
    body.replace("[x]", "[ ]").replace("[X]", "[ ]")
}

/// What a command prints about a task, such as its comments, changes all the time. There only the key counts.
pub fn fingerprint(spec: &Spec, key: &str, entry: &Entry) -> String {
    if spec.queue.file.is_some() { text::digest(format!("{key}\n{}", wording(&entry.body))) } else { key.to_owned() }
}

pub fn read_file(root: &Path, spec: &Spec, name: &str) -> Result<String> {
    let path = join(&spec.dir(), name).unwrap_or_default();
    String::from_utf8(read_inside(root, &path, list::MAX_BYTES)?)
        .ok()
        .with_context(|| format!("`{name}` is not UTF-8 text: save it as UTF-8"))
}

fn read_set(path: &Path) -> Option<HashSet<String>> {
    Some(fs::read_to_string(path).ok()?.lines().map(str::to_owned).collect())
}

fn write_set(path: &Path, fingerprints: impl IntoIterator<Item = String>) -> Result<()> {
    Ok(os::write_whole(path, fingerprints.into_iter().map(|line| line + "\n").collect::<String>())?)
}

pub fn remember(log: &Log, spec: &Spec, entries: &[(String, Entry)]) -> Result<()> {
    write_set(&log.dir.join(LISTED), entries.iter().map(|(key, entry)| fingerprint(spec, key, entry)))
}

/// Whether the list's file has an open task that the run has not seen. A list that cannot be read may have.
pub fn has_new_tasks(root: &Path, log: &Log, spec: &Spec) -> bool {
    let Some(name) = spec.queue.file.text() else { return false };
    let Ok(entries) = read_file(root, spec, name).and_then(|text| list::parse(&text, &name.to_lowercase())) else {
        return true;
    };
    has_unknown_task(log, spec, &entries)
}

pub fn has_unknown_task(log: &Log, spec: &Spec, entries: &[(String, Entry)]) -> bool {
    match read_set(&log.dir.join(LISTED)) {
        Some(listed) => entries.iter().any(|(key, entry)| !listed.contains(&fingerprint(spec, key, entry))),
        None => entries.iter().any(|(key, _)| !log.history.items.values().any(|item| item.key == *key)),
    }
}

/// Fingerprints, and for a run that kept none, keys.
pub fn finished_tasks(log: &Log) -> HashSet<String> {
    read_set(&log.dir.join(FINISHED_BEFORE)).unwrap_or_default()
}

pub fn set_finished_tasks(log: &Log, tasks: HashSet<String>) -> Result<()> {
    if tasks.is_empty() { Ok(()) } else { write_set(&log.dir.join(FINISHED_BEFORE), tasks) }
}

/// Boxes are not ticked, so a new run would otherwise pay again for all that the last one finished.
pub fn carry_over_finished_tasks(finished: &Log, new: &Log) -> Result<()> {
    let keys = || finished.history.items.values().map(|item| item.key.clone()).collect();
    set_finished_tasks(new, read_set(&finished.dir.join(LISTED)).unwrap_or_else(keys))
}
