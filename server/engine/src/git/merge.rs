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
    } else if base == result {
        return Ok(Some(current.clone()));
    }
    let (Some(current), Some(base), Some(result)) = (current, base, result) else { return Ok(None) };
    if [current, base, result].iter().any(|(mode, _)| *mode == Mode::Link) {
        return Ok(None);
    }
    let scratch = tempfile::tempdir()?;
    for (name, (_, bytes)) in [("current", current), ("base", base), ("result", result)] {
        fs::write(scratch.path().join(name), bytes)?;
    }
    let merged =
        spawn(git_in(scratch.path()).args(["merge-file", "-p", "current", "base", "result"]))?.wait_with_output()?;
    let mode = if current.0 == base.0 { result.0 } else { current.0 };
    Ok(merged.status.success().then_some(Some((mode, merged.stdout))))
}
/// Merges changes to neighbouring lines too, such as two ticks in a task list, if no line is added or removed.
pub fn merge_by_line(current: &Version, base: &Version, result: &Version) -> Option<Version> {
    let [ours, old, theirs] = [current, base, result]
        .map(|version| Some(Vec::from_iter(version.as_ref()?.1.split_inclusive(|byte| *byte == b'\n'))));
    let (ours, old, theirs) = (ours?, old?, theirs?);
    let pick = |at: usize| {
        if ours[at] == old[at] {
            Some(theirs[at])
        } else {
            (theirs[at] == old[at] || theirs[at] == ours[at]).then_some(ours[at])
        }
    };
    let lines = (ours.len() == old.len() && theirs.len() == old.len())
        .then(|| (0..old.len()).map(pick).collect::<Option<Vec<_>>>())??;
    Some(Some((current.as_ref()?.0, lines.concat())))
}
