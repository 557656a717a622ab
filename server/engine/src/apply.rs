//! The only code that writes to the user's checkout. It writes everything or nothing, and never over a conflicting edit.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use bstr::{BString, ByteSlice};

use crate::git::{Mode, Repo, Version, merge};
use crate::os;
use crate::text;
use crate::workspace::{as_path, untrusted};

/// Brings the change from the snapshot to the head into the working tree, and gives the paths that it wrote.
/// `commits` are the snapshot, what an earlier call has applied, and the head.
pub fn apply(repo: &Repo, commits: [&str; 3], branch: &str) -> Result<Vec<String>> {
    let [start, applied, head] = [repo.tree(commits[0])?, repo.tree(commits[1])?, repo.tree(commits[2])?];
    let mut paths: Vec<&BString> = start.keys().chain(applied.keys()).chain(head.keys()).collect();
    paths.retain(|path| start.get(*path) != head.get(*path) || applied.get(*path) != head.get(*path));
    paths.sort();
    paths.dedup();

    let mut spellings: HashMap<_, usize> = HashMap::new();
    paths.iter().for_each(|path| *spellings.entry(path.to_lowercase()).or_default() += 1);
    let (mut writes, mut conflicts) = (Vec::new(), Vec::new());
    for &path in &paths {
        let has_twin = spellings[&path.to_lowercase()] > 1;
        let current =
            on_disk(&repo.root, as_path(path))?.filter(|_| !has_twin || is_spelled_so(&repo.root, as_path(path)));
        let (original, result) = (repo.version(start.get(path))?, repo.version(head.get(path))?);
        // If the user still has what an earlier `apply` wrote, only the rest is new to them.
        let earlier =
            if applied.get(path) == start.get(path) { original.clone() } else { repo.version(applied.get(path))? };
        let has_earlier = earlier != original && merge(&current, &original, &earlier)?.as_ref() == Some(&current);
        match merge(&current, if has_earlier { &earlier } else { &original }, &result)? {
            Some(merged) if merged == current => {}
            Some(merged) => writes.push((path, merged)),
            None => conflicts.push(path.to_string()),
        }
    }
    let is_removed =
        |file: &Path| writes.iter().any(|(path, version)| version.is_none() && repo.root.join(as_path(path)) == file);
    let created = writes.iter().filter(|(_, version)| version.is_some());
    conflicts.extend(
        created
            .filter(|(path, _)| is_obstructed(&repo.root, as_path(path), &is_removed))
            .map(|(path, _)| path.to_string()),
    );
    ensure!(
        conflicts.is_empty(),
        "nothing was applied, as your own edits conflict in {}. Undo them, or start a fresh run from them; the result stays on the branch `{branch}`",
        text::some_of(&conflicts)
    );
    write_all(repo, &writes)?;
    Ok(writes.iter().map(|(path, _)| path.to_string()).collect())
}

fn on_disk(root: &Path, path: &Path) -> Result<Version> {
    let full = root.join(path);
    let mode =
        full.symlink_metadata().ok().filter(|_| untrusted::has_real_parents(root, path)).as_ref().and_then(Mode::of);
    Ok(match mode {
        Some(Mode::Link) => Some((Mode::Link, fs::read_link(full)?.into_os_string().into_encoded_bytes())),
        Some(mode) => Some((mode, fs::read(full)?)),
        None => None,
    })
}

/// Where the file system ignores case, a renamed file answers to its new name too.
fn is_spelled_so(root: &Path, path: &Path) -> bool {
    path.ancestors().filter_map(|part| part.parent().zip(part.file_name())).all(|(dir, name)| {
        fs::read_dir(root.join(dir)).into_iter().flatten().flatten().any(|entry| entry.file_name() == name)
    })
}

/// Whether something of the user's stands where the file, or a folder above it, must go.
fn is_obstructed(root: &Path, path: &Path, is_removed: &dyn Fn(&Path) -> bool) -> bool {
    let full = root.join(path);
    let is_in_the_way = |dir: &Path| dir.symlink_metadata().is_ok_and(|found| !found.is_dir()) && !is_removed(dir);
    let holds_more = || {
        let mut inside = ignore::WalkBuilder::new(&full).standard_filters(false).build().flatten();
        inside.any(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()) && !is_removed(entry.path()))
    };
    path.ancestors().skip(1).any(|dir| is_in_the_way(&root.join(dir)))
        || (full.symlink_metadata().is_ok_and(|found| found.is_dir()) && holds_more())
}

/// Stages every file first, so that a full disk leaves the checkout as it was.
fn write_all(repo: &Repo, writes: &[(&BString, Version)]) -> Result<()> {
    let stage = tempfile::Builder::new().prefix(".loopspec-apply").tempdir_in(&repo.root)?;
    let staged = |index: usize| stage.path().join(index.to_string());
    for (index, (path, version)) in writes.iter().enumerate() {
        let Some((mode, bytes)) = version else { continue };
        untrusted::create(&staged(index), *mode, &mut &bytes[..])?;
        let existing = repo.root.join(as_path(path)).symlink_metadata().ok();
        if let Some(existing) = existing.filter(|found| *mode != Mode::Link && Mode::of(found) == Some(*mode)) {
            os::set_mode(&staged(index), os::mode(&existing))?;
        }
    }
    for (path, _) in writes.iter().filter(|(_, version)| version.is_none()) {
        untrusted::remove_beneath(&repo.root, as_path(path))?;
    }
    for (index, (path, _)) in writes.iter().enumerate().filter(|(_, (_, version))| version.is_some()) {
        let target = repo.root.join(as_path(path));
        untrusted::make_parents(&repo.root, as_path(path))?;
        if target.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            fs::remove_dir_all(&target)?;
        }
        fs::rename(staged(index), target)?;
    }
    Ok(())
}
