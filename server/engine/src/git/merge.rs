use std::path::Path;
use std::{fs, io};

use anyhow::Result;

use super::{Entry, Mode, Repo, git_in, spawn};

/// A file's mode and bytes, or its absence.
pub type Version = Option<(Mode, Vec<u8>)>;

/// What is on disk at the path. A folder counts as absent.
pub fn read_version(path: &Path) -> io::Result<Version> {
    Ok(match path.symlink_metadata().ok().as_ref().and_then(Mode::of) {
        Some(Mode::Link) => Some((Mode::Link, fs::read_link(path)?.into_os_string().into_encoded_bytes())),
        Some(mode) => Some((mode, fs::read(path)?)),
        None => None,
    })
}

impl Repo {
    pub fn version(&self, entry: Option<&Entry>) -> Result<Version> {
        entry.map(|entry| Ok((entry.mode, self.read_blob(entry)?))).transpose()
    }
}

/// `current` with the change from `base` to `result`, or `None` if the two conflict.
pub fn merge(current: &Version, base: &Version, result: &Version) -> Result<Option<Version>> {
    if current == base || current == result {
        return Ok(Some(result.clone()));
    }
    if base == result {
        return Ok(Some(current.clone()));
    }
    let (Some((current_mode, current)), Some((base_mode, base)), Some((result_mode, result))) = (current, base, result)
    else {
        return Ok(None);
    };
    if [current_mode, base_mode, result_mode].contains(&&Mode::Link) {
        return Ok(None);
    }
    let scratch = tempfile::tempdir()?;
    for (name, bytes) in [("current", current), ("base", base), ("result", result)] {
        fs::write(scratch.path().join(name), bytes)?;
    }
    let merged =
        spawn(git_in(scratch.path()).args(["merge-file", "-p", "current", "base", "result"]))?.wait_with_output()?;
    if !merged.status.success() {
        return Ok(None);
    }
    let mode = if current_mode == base_mode { result_mode } else { current_mode };
    Ok(Some(Some((*mode, merged.stdout))))
}

/// Merges changes to neighbouring lines too, such as two ticks in a task list, if no line is added or removed.
pub fn merge_by_line(current: &Version, base: &Version, result: &Version) -> Option<Version> {
    let (Some((mode, current)), Some((_, base)), Some((_, result))) = (current, base, result) else { return None };
    let [current, base, result] =
        [current, base, result].map(|bytes| Vec::from_iter(bytes.split_inclusive(|byte| *byte == b'\n')));
    if current.len() != base.len() || result.len() != base.len() {
        return None;
    }
    let mut merged = Vec::new();
    for index in 0..base.len() {
        if current[index] == base[index] {
            merged.extend_from_slice(result[index]);
        } else if result[index] == base[index] || result[index] == current[index] {
            merged.extend_from_slice(current[index]);
        } else {
            return None;
        }
    }
    Some(Some((*mode, merged)))
}
