//! Moves work from the commit that it was made on to another.

use std::fs;

use anyhow::Result;
use bstr::BString;

use super::{Mode, Repo, Source, Version, git_in, merge, spawn};

const OWN_SIDE: &str = "checkout";

pub struct Carried {
    /// What turns the new base into the moved work.
    pub files: Vec<(BString, Source)>,
    /// A text file among these holds both sides between marks. Any other is as the new base has it.
    pub conflicts: Vec<String>,
}

pub fn has_conflict_marks(text: &str) -> bool {
    text.lines().any(|line| line.strip_prefix("<<<<<<< ") == Some(OWN_SIDE))
}

impl Repo {
    /// The change from `old_base` to `work`, made on `new_base`.
    pub fn carry(&self, old_base: &str, work: &str, new_base: &str) -> Result<Carried> {
        let moved_on = self.changes(old_base, new_base)?;
        let mut carried = Carried { files: Vec::new(), conflicts: Vec::new() };
        for change in self.changes(old_base, work)? {
            let Some(other) = moved_on.iter().find(|other| other.path == change.path) else {
                carried.files.push(change.outcome());
                continue;
            };
            let [current, base, result] =
                [&other.after, &change.before, &change.after].map(|entry| self.version(entry.as_ref()));
            let (current, base, result) = (current?, base?, result?);
            let merged = match merge(&current, &base, &result)? {
                Some(merged) => merged,
                None => {
                    carried.conflicts.push(change.name());
                    with_marks(&current, &base, &result)?.or(current)
                }
            };
            carried
                .files
                .push((change.path, merged.map_or(Source::Nothing, |(mode, bytes)| Source::Bytes(bytes, mode))));
        }
        Ok(carried)
    }
}

/// A side that has deleted the file counts as empty, so that the other's work is still there to see.
fn with_marks(current: &Version, base: &Version, result: &Version) -> Result<Version> {
    let sides = [current, base, result];
    if sides.into_iter().flatten().any(|(mode, bytes)| *mode == Mode::Link || bytes.contains(&0)) {
        return Ok(None);
    }
    let scratch = tempfile::tempdir()?;
    let names = [OWN_SIDE, "start", "agent"];
    for (name, side) in names.into_iter().zip(sides) {
        fs::write(scratch.path().join(name), side.as_ref().map_or(&[][..], |(_, bytes)| bytes))?;
    }
    let merged = spawn(git_in(scratch.path()).args(["merge-file", "-p"]).args(names))?.wait_with_output()?;
    Ok(current.as_ref().or(result.as_ref()).map(|(mode, _)| (*mode, merged.stdout)))
}
