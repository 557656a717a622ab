//! The user's working tree as a commit of its own. Their index, stash and HEAD are only read.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use loopspec_spec::{Files, Globs};

use super::{Commit, Mode, Repo, Source, Tree, Untracked, git_in};
use crate::os;
use crate::paths::{as_path, is_byproduct};

/// The working tree's paths. Those of folders end in `/`.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<(BString, Mode)>,
    /// Those of the files that git does not track.
    pub untracked: HashSet<BString>,
    /// What git ignores, and also untracked folders of caches and dependencies.
    pub ignored: Vec<BString>,
}

impl Repo {
    pub fn list_working_tree(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        list(&self.root, b"", false, &mut listing)?;
        listing.ignored.sort();
        listing.ignored.dedup();
        Ok(listing)
    }

    /// The paths at which the working tree differs from every one of the `commits`. `snapshot` was taken at `time`, so
    /// the files that have not been touched since then need not be read.
    pub fn edits_since(&self, snapshot: &str, time: jiff::Timestamp, commits: &[&str]) -> Result<Vec<String>> {
        let start = self.tree(snapshot)?;
        let tree_of = |commit: &&str| if *commit == snapshot { Ok(start.clone()) } else { self.tree(commit) };
        let trees = commits.iter().map(tree_of).collect::<Result<Vec<_>>>()?;
        let listing = self.list_working_tree()?;
        let mut paths: Vec<_> =
            listing.files.iter().map(|(path, _)| path).chain(trees.iter().flat_map(Tree::keys)).collect();
        paths.sort();
        paths.dedup();

        let mut edited = Vec::new();
        let mut to_compare = Vec::new();
        for path in paths {
            let found = self.root.join(as_path(path)).symlink_metadata().ok().filter(|found| !found.is_dir());
            let is_touched = found.as_ref().is_some_and(|found| os::is_after(os::changed_at(found), time));
            let mut versions = trees.iter().map(|tree| tree.get(path));
            let is_known = match &found {
                None => versions.any(|version| version.is_none()),
                Some(_) => {
                    !is_touched && start.contains_key(path) && versions.any(|version| version == start.get(path))
                }
            };
            if !is_known {
                edited.push(path);
                let mode = found.as_ref().and_then(Mode::of);
                let alike = trees.iter().filter_map(|tree| tree.get(path)).filter(|entry| Some(entry.mode) == mode);
                to_compare.extend(alike.map(|entry| (path, entry)));
            }
        }
        // A checkout touches files without changing them.
        let mut unchanged = HashSet::new();
        self.read_blobs(&Vec::from_iter(to_compare.iter().map(|(_, entry)| *entry)), |index, content| {
            let (path, entry) = to_compare[index];
            let mut stored = Vec::new();
            content.read_to_end(&mut stored)?;
            if super::read_version(&self.root.join(as_path(path))).ok().flatten() == Some((entry.mode, stored)) {
                unchanged.insert(path);
            }
            Ok(())
        })?;
        Ok(edited.into_iter().filter(|path| !unchanged.contains(path)).map(BString::to_string).collect())
    }

    /// The ignored paths that `globs` match, and the matching files inside ignored folders that they reach into.
    pub fn ignored_matching(&self, ignored: &[BString], globs: &[&str], dir: &str, as_files: bool) -> Vec<BString> {
        if globs.is_empty() {
            return Vec::new();
        }
        let matcher = Globs::new(dir, globs.iter().copied());
        let mut found = Vec::new();
        for path in ignored {
            let name = path.to_str_lossy();
            let is_folder = name.ends_with('/');
            let is_match = matcher.matches(&name);
            let reaches_inside =
                |glob: &&str| loopspec_spec::join(dir, glob).is_some_and(|glob| glob.starts_with(&*name));
            if is_match && !(as_files && is_folder) {
                found.push(path.clone());
            } else if is_folder && (is_match || globs.iter().any(reaches_inside)) {
                let inside = ignore::WalkBuilder::new(self.root.join(&*name)).standard_filters(false).build().flatten();
                let files = inside.filter(|entry| !entry.path().is_dir());
                let names =
                    files.filter_map(|entry| Some(entry.path().strip_prefix(&self.root).ok()?.to_str()?.to_owned()));
                found.extend(names.filter(|name| matcher.matches(name)).map(BString::from));
            }
        }
        found
    }

    pub fn snapshot(&self, listing: &Listing) -> Result<(Commit, Untracked)> {
        let source =
            |(path, mode): &(BString, Mode)| (path.clone(), Source::Disk(self.root.join(as_path(path)), *mode));
        let files: Vec<_> = listing.files.iter().map(source).collect();
        let (commit, entries) =
            self.commit(self.resolve("HEAD")?.as_deref(), true, "Snapshot of the working tree", &files)?;
        if listing.untracked.is_empty() {
            return Ok((commit, Untracked::default()));
        }
        let tree: Tree = files.into_iter().zip(entries).filter_map(|((path, _), entry)| Some((path, entry?))).collect();
        Ok((commit, Untracked::among(self, &tree, |path| listing.untracked.contains(path))))
    }
}

/// Submodules and nested repositories are listed as ordinary folders, so that the workspace has their files.
fn list(root: &Path, prefix: &[u8], is_in_untracked_folder: bool, listing: &mut Listing) -> Result<()> {
    let ls_files = |options: &[&str]| {
        super::spawn(
            git_in(&root.join(as_path(prefix))).args(["ls-files", "-z", "-o", "--exclude-standard"]).args(options),
        )
    };
    // The two commands run at the same time, and both are waited for even if one fails.
    let ignored = ls_files(&["-i", "--directory"])?;
    let seen = super::finish(ls_files(&["-c", "-t"])?);
    let ignored = super::finish(ignored)?;
    let seen = seen?;
    for path in ignored.split_str("\0").filter(|path| !path.is_empty()) {
        listing.ignored.push([prefix, path].concat().into());
    }

    // Each line is a letter for the file's status, a space and a path.
    let mut lines: Vec<_> = seen.split_str("\0").filter(|line| line.len() > 2).collect();
    lines.dedup();
    let mut known_links = HashMap::new();
    let mut is_link = |dir: &[u8]| {
        *known_links.entry(dir.to_vec()).or_insert_with(|| root.join(as_path(&dir[..dir.len() - 1])).is_symlink())
    };
    let mut known_byproducts = HashMap::new();
    let mut holds_byproducts =
        |dir: &[u8]| *known_byproducts.entry(dir.to_vec()).or_insert_with(|| is_byproduct(root, dir));
    for line in lines {
        let path = BString::from([prefix, line[2..].trim_end_with(|last| last == '/')].concat());
        let parents = || path.find_iter("/").map(|slash| &path[..=slash]);
        if parents().any(&mut is_link) {
            continue;
        }
        let is_untracked = line[0] == b'?';
        if is_untracked && let Some(folder) = parents().find(|dir| holds_byproducts(dir)) {
            listing.ignored.push(folder.into());
            continue;
        }
        let full = root.join(as_path(&path));
        if let Some(mode) = full.symlink_metadata().ok().as_ref().and_then(Mode::of) {
            if is_untracked || is_in_untracked_folder {
                listing.untracked.insert(path.clone());
            }
            listing.files.push((path, mode));
        } else if full.join(".git").exists() {
            list(root, &[&path[..], b"/"].concat(), is_untracked || is_in_untracked_folder, listing)?;
        }
    }
    Ok(())
}

/// The start snapshot, as the rules and the inferred protection see it.
pub struct SnapshotFiles<'a> {
    repo: &'a Repo,
    tree: &'a Tree,
    /// Git's last failure to read a file. [`Files`] cannot return an error, and the file must not count as absent.
    failure: RefCell<Option<anyhow::Error>>,
}

impl<'a> SnapshotFiles<'a> {
    /// Gives what `look` finds in the tree, unless git failed meanwhile.
    pub fn with<T>(repo: &'a Repo, tree: &'a Tree, look: impl FnOnce(&dyn Files) -> T) -> Result<T> {
        let files = Self::new(repo, tree);
        let found = look(&files);
        files.finish().map(|()| found)
    }

    /// The caller must call [`SnapshotFiles::finish`] before it trusts what it has read.
    pub fn new(repo: &'a Repo, tree: &'a Tree) -> Self {
        Self { repo, tree, failure: RefCell::default() }
    }

    pub fn finish(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

impl Files for SnapshotFiles<'_> {
    fn exists(&self, path: &str) -> bool {
        self.tree.contains_key(path.as_bytes())
    }

    fn read(&self, path: &str) -> Option<String> {
        let entry = self.tree.get(path.as_bytes())?;
        let bytes = self.repo.read_blob(entry).map_err(|error| self.failure.replace(Some(error))).ok()?;
        // A script with one stray byte in a comment still runs.
        (!bytes.contains(&0)).then(|| bytes.to_str_lossy().into_owned())
    }

    fn any(&self, condition: &dyn Fn(&str) -> bool) -> bool {
        self.tree.keys().any(|path| condition(&path.to_str_lossy()))
    }
}
