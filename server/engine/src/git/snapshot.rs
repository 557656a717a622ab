//! The user's working tree as a commit of its own. Their index, stash and HEAD are only read.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use loopspec_spec::{Files, Globs};

use super::{Commit, Mode, Repo, Source, Tree, Untracked, git_in};
use crate::os;
use crate::paths::as_path;
use crate::paths::is_byproduct;

/// The working tree's paths. Those of folders end in `/`.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<(BString, Mode)>,
    /// Those of the files that git does not track.
    pub untracked: HashSet<BString>,
    /// What git ignores, and the caches and dependencies that it should.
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

    /// The paths at which the working tree is like none of the `commits`. `snapshot` was taken of it at `time`, and
    /// spares reading the files that have not been touched since.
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
        let (matcher, mut found) = (Globs::new(dir, globs.iter().copied()), Vec::new());
        for path in ignored.iter().filter(|_| !globs.is_empty()) {
            let name = path.to_str_lossy();
            let reaches_inside =
                |glob: &&str| loopspec_spec::join(dir, glob).is_some_and(|glob| glob.starts_with(&*name));
            if matcher.matches(&name) && !(as_files && name.ends_with('/')) {
                found.push(path.clone());
            } else if name.ends_with('/') && (matcher.matches(&name) || globs.iter().any(reaches_inside)) {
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
    let ignored = ls_files(&["-i", "--directory"])?;
    let seen = super::finish(ls_files(&["-c", "-t"])?);
    let (ignored, seen) = (super::finish(ignored)?, seen?);
    listing
        .ignored
        .extend(ignored.split_str("\0").filter(|path| !path.is_empty()).map(|path| [prefix, path].concat().into()));

    let mut lines: Vec<_> = seen.split_str("\0").filter(|line| line.len() > 2).collect();
    lines.dedup();
    let mut litter = HashMap::new();
    let mut links = HashMap::new();
    for line in lines {
        let path = BString::from([prefix, line[2..].trim_end_with(|last| last == '/')].concat());
        let mut dirs = path.find_iter("/").map(|slash| &path[..=slash]);
        let is_link = |dir: &[u8]| root.join(as_path(&dir[..dir.len() - 1])).is_symlink();
        if path.find_iter("/").any(|slash| *links.entry(path[..=slash].to_vec()).or_insert_with_key(|dir| is_link(dir)))
        {
            continue;
        }
        let is_untracked = line[0] == b'?';
        let cache =
            dirs.find(|dir| is_untracked && *litter.entry(dir.to_vec()).or_insert_with(|| is_byproduct(root, dir)));
        let full = root.join(as_path(&path));
        match (cache, full.symlink_metadata().ok().as_ref().and_then(Mode::of)) {
            (Some(cache), _) => listing.ignored.push(cache.into()),
            (None, Some(mode)) => {
                if is_untracked || is_in_untracked_folder {
                    listing.untracked.insert(path.clone());
                }
                listing.files.push((path, mode));
            }
            (None, None) if full.join(".git").exists() => {
                list(root, &[&path[..], b"/"].concat(), is_untracked || is_in_untracked_folder, listing)?
            }
            (None, None) => {}
        }
    }
    Ok(())
}

/// The start snapshot, as the rules and the inferred protection see it.
pub struct SnapshotFiles<'a> {
    repo: &'a Repo,
    tree: &'a Tree,
    /// [`Files`] has no way to tell of it, and a file that git failed to read must not pass for one that is absent.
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
