//! Changes many files of the checkout as one, while the user may be saving them.
//!
//! Each new file is staged, and then trades places with the old one. The old one is thus kept, and shows whether it
//! was edited at the last moment. If it was, or if anything fails, every step is taken back.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};

use crate::git::{Mode, Version, merge, read_version};
use crate::untrusted;
use crate::{os, text};

pub struct Write<'a> {
    pub path: &'a Path,
    /// What the checkout held when `after` was worked out.
    pub before: Version,
    pub after: Version,
}

impl Write<'_> {
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}

struct Step<'a> {
    write: &'a Write<'a>,
    target: PathBuf,
    /// Holds the new file until the step is taken, and the old one after that.
    aside: PathBuf,
}

pub fn write_all(root: &Path, writes: &[Write], cancel: &AtomicBool) -> Result<()> {
    if writes.is_empty() {
        return Ok(());
    }
    let stage = tempfile::Builder::new().prefix(".loopspec-apply").tempdir_in(root)?;
    // Even after `kill -9`, git does not see what is left here.
    fs::write(stage.path().join(".gitignore"), "*\n")?;
    let mut steps = Vec::new();
    for (index, write) in writes.iter().enumerate() {
        steps.push(Step { write, target: root.join(write.path), aside: stage.path().join(index.to_string()) });
    }
    // Deletions come first, since a folder may take a file's place, or a file a folder's.
    steps.sort_by_key(|step| step.write.after.is_some());
    let deletions = &steps[..steps.partition_point(|step| step.write.after.is_none())];
    for step in &steps {
        step.stage(deletions).context("nothing was applied")?;
    }
    ensure!(!cancel.load(Ordering::Relaxed), "nothing was applied, as it was interrupted");
    for step in &steps {
        step.ensure_unedited(&step.target).context("nothing was applied")?;
    }

    let mut taken = 0;
    let outcome = steps.iter().try_for_each(|step| {
        step.take(root).with_context(|| format!("cannot write {}", step.write.name()))?;
        taken += 1;
        Ok(())
    });
    let Err(error) = outcome.and_then(|()| steps.iter().try_for_each(|step| step.ensure_unedited(&step.aside))) else {
        return Ok(());
    };
    let mut stuck = Vec::new();
    for step in steps[..taken].iter().rev() {
        if step.take_back(root).is_err() {
            stuck.push(step.write.name());
        }
    }
    if stuck.is_empty() {
        return Err(error.context("nothing was applied"));
    }
    Err(error.context(format!(
        "the result was not applied, but {} could not be put back; your earlier versions are in {}",
        text::some_of(&stuck),
        stage.keep().display()
    )))
}

impl Step<'_> {
    fn stage(&self, deletions: &[Step]) -> Result<()> {
        let Some((mode, bytes)) = &self.write.after else { return Ok(()) };
        untrusted::create(&self.aside, *mode, &mut &bytes[..])?;
        let moved_from = || deletions.iter().find(|step| step.write.before == self.write.after && !bytes.is_empty());
        let earlier = if self.write.before.is_some() { Some(self) } else { moved_from() };
        let existing = earlier.and_then(|step| step.target.symlink_metadata().ok());
        if let Some(existing) = existing
            && existing.is_file()
            && *mode != Mode::Link
        {
            os::set_mode(&self.aside, permissions(os::mode(&existing), Mode::of(&existing) == Some(*mode), *mode))?;
        }
        Ok(())
    }

    fn ensure_unedited(&self, old_file: &Path) -> Result<()> {
        if self.write.before.is_some() && read_version(old_file)? != self.write.before {
            bail!("{} was saved while the result was being applied: apply it again", self.write.name());
        }
        Ok(())
    }

    fn take(&self, root: &Path) -> io::Result<()> {
        match (&self.write.before, &self.write.after) {
            (_, None) => {
                fs::rename(&self.target, &self.aside)?;
                remove_empty_parents(root, self.write.path);
                Ok(())
            }
            (None, _) => {
                remove_empty_folders(&self.target);
                place(&self.aside, &self.target).inspect_err(|_| remove_empty_parents(root, self.write.path))
            }
            _ => trade_places(&self.aside, &self.target),
        }
    }

    /// An edit that the user has saved to the new file in the meantime is carried back to the old one.
    fn take_back(&self, root: &Path) -> Result<()> {
        match (&self.write.before, &self.write.after) {
            (_, None) => place(&self.aside, &self.target)?,
            (None, after) => {
                ensure!(read_version(&self.target)? == *after, "it was edited");
                fs::remove_file(&self.target)?;
                remove_empty_parents(root, self.write.path);
            }
            (_, after) => {
                trade_places(&self.aside, &self.target)?;
                let new = read_version(&self.aside)?;
                if new != *after {
                    let merged = merge(&read_version(&self.target)?, after, &new)?;
                    let (_, bytes) = merged.flatten().context("it was edited")?;
                    fs::write(&self.target, bytes)?;
                }
            }
        }
        Ok(())
    }
}

/// The old file's permissions. If it becomes a program or stops being one, that holds for all who may read it.
fn permissions(old: u32, is_same_kind: bool, mode: Mode) -> u32 {
    if is_same_kind {
        old
    } else if mode == Mode::Executable {
        old | (old & 0o444) >> 2
    } else {
        old & !0o111
    }
}

/// Moves a file, and fails if something is already at `target`.
fn place(file: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir_all(target.parent().unwrap_or(target))?;
    let mut file = tempfile::TempPath::try_from_path(file)?;
    file.disable_cleanup(true);
    file.persist_noclobber(target).map_err(|failure| failure.error)
}

fn trade_places(aside: &Path, target: &Path) -> io::Result<()> {
    match os::exchange(aside, target) {
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => {
            let old = aside.with_extension("old");
            fs::rename(target, &old)?;
            place(aside, target).inspect_err(|_| drop(place(&old, target)))?;
            fs::rename(old, aside)
        }
        outcome => outcome,
    }
}

fn remove_empty_parents(root: &Path, path: &Path) {
    for dir in path.ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty()) {
        if fs::remove_dir(root.join(dir)).is_err() {
            break;
        }
    }
}

/// Removes `dir` if it holds only empty folders.
fn remove_empty_folders(dir: &Path) {
    if dir.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        fs::read_dir(dir).into_iter().flatten().flatten().for_each(|entry| remove_empty_folders(&entry.path()));
        fs::remove_dir(dir).ok();
    }
}
