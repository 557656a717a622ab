//! The only code that writes to the user's checkout. It writes all files or none, and never over a conflicting edit.

mod transaction;

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, ensure};
use bstr::{BString, ByteSlice};

use transaction::Write;

use crate::git::{Entry, Repo, Version, merge, read_version};
use crate::paths::as_path;
use crate::text;
use crate::untrusted;

/// What `apply` did.
#[derive(Default)]
pub struct Applied {
    pub written: Vec<String>,
    pub deleted: Vec<String>,
    pub unverified: Option<Unverified>,
    /// The run changed no file.
    pub is_empty_result: bool,
    /// Earlier runs whose results have not been applied.
    pub unapplied_runs: Vec<u64>,
}

/// Why nobody has seen the checks pass on the checkout as it is now.
pub enum Unverified {
    /// With the run's reason, if it has ended.
    Unfinished(Option<crate::record::Reason>),
    LaterEdits(Vec<String>),
    SeparateItems,
    /// Only some of the result's paths, or an earlier state of it.
    Part,
    /// The same, and the checks have been run on it.
    CheckedPart,
    Unproven,
    Doubts,
    Accepted,
    OtherSpec,
}

/// Brings the change from the snapshot to the head into the working tree.
/// `commits` are the snapshot, what an earlier call has applied, and the head.
pub fn apply(repo: &Repo, commits: [&str; 3], branch: &str, cancel: &AtomicBool) -> Result<Applied> {
    let [start, applied, head] = commits;
    let start = repo.tree(start)?;
    let applied = repo.tree(applied)?;
    let head = repo.tree(head)?;
    let mut paths: Vec<&BString> = start.keys().chain(applied.keys()).chain(head.keys()).collect();
    paths.retain(|path| start.get(*path) != head.get(*path) || applied.get(*path) != head.get(*path));
    paths.sort();
    paths.dedup();

    let entries = paths.iter().flat_map(|path| [&start, &applied, &head].map(|tree| tree.get(*path))).flatten();
    let contents = read_all(repo, entries.collect())?;
    let version = |entry: Option<&Entry>| entry.map(|entry| (entry.mode, contents[&entry.blob].clone()));

    let mut spellings: HashMap<_, usize> = HashMap::new();
    for path in &paths {
        *spellings.entry(path.to_lowercase()).or_default() += 1;
    }
    let mut writes = Vec::new();
    let mut conflicts = Vec::new();
    for &path in &paths {
        let has_other_spelling = spellings[&path.to_lowercase()] > 1;
        let mut current = on_disk(&repo.root, as_path(path))?;
        if has_other_spelling && !exists_with_exact_case(&repo.root, as_path(path)) {
            current = None;
        }
        let [original, earlier, result] = [&start, &applied, &head].map(|tree| version(tree.get(path)));
        // If the user still has what an earlier `apply` wrote, only the rest is new to them.
        let has_earlier = earlier != original && merge(&current, &original, &earlier)?.as_ref() == Some(&current);
        match merge(&current, if has_earlier { &earlier } else { &original }, &result)? {
            Some(merged) if merged == current => {}
            Some(merged) => writes.push(Write { path: as_path(path), before: current, after: merged }),
            None => conflicts.push(path.to_string()),
        }
    }
    let is_removed =
        |file: &Path| writes.iter().any(|write| write.after.is_none() && repo.root.join(write.path) == file);
    let obstructed =
        writes.iter().filter(|write| write.after.is_some() && is_obstructed(&repo.root, write.path, &is_removed));
    conflicts.extend(obstructed.map(Write::name));
    ensure!(
        conflicts.is_empty(),
        "nothing was applied, as your own edits conflict in {}. Undo them, or start a fresh run from them; \
         the result stays on the branch `{branch}`",
        text::some_of(&conflicts)
    );
    transaction::write_all(&repo.root, &writes, cancel)?;
    let (written, deleted): (Vec<_>, Vec<_>) = writes.iter().partition(|write| write.after.is_some());
    let names = |writes: Vec<&Write>| writes.into_iter().map(Write::name).collect();
    Ok(Applied { written: names(written), deleted: names(deleted), ..Applied::default() })
}

/// The content of each entry, by its blob's id.
fn read_all(repo: &Repo, mut entries: Vec<&Entry>) -> Result<HashMap<String, Vec<u8>>> {
    entries.sort_by_key(|entry| &entry.blob);
    entries.dedup_by_key(|entry| &entry.blob);
    let mut contents: HashMap<String, Vec<u8>> = HashMap::new();
    repo.read_blobs(&entries, |index, content| {
        let bytes = contents.entry(entries[index].blob.clone()).or_default();
        content.read_to_end(bytes)?;
        Ok(())
    })?;
    Ok(contents)
}

fn on_disk(root: &Path, path: &Path) -> Result<Version> {
    Ok(if untrusted::has_real_parents(root, path) { read_version(&root.join(path))? } else { None })
}

/// A file system that ignores case finds `a` when asked for `A`, so this compares the names in each folder.
fn exists_with_exact_case(root: &Path, path: &Path) -> bool {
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

impl Unverified {
    /// What is left of it once the checks have passed on the files that are taken.
    pub fn after_passing_checks(self) -> Option<Self> {
        match self {
            Self::Part => Some(Self::CheckedPart),
            Self::SeparateItems => None,
            other => Some(other),
        }
    }
}
