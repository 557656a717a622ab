//! The user's working tree as a commit of its own. Their index, stash and HEAD are only read.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use loopspec_spec::{Files, Globs};

use super::{Commit, Mode, Repo, Source, Tree, git_in};
use crate::os;
use crate::workspace::{as_path, is_litter};

/// The working tree's paths. Those of folders end in `/`.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<(BString, Mode)>,
    /// What git ignores, and the caches and dependencies that it should.
    pub ignored: Vec<BString>,
}

impl Repo {
    pub fn list_working_tree(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        list(&self.root, b"", &mut listing)?;
        listing.ignored.sort();
        listing.ignored.dedup();
        Ok(listing)
    }

    /// The files that have been added, changed or removed in the working tree since `snapshot` was taken, at `time`.
    pub fn edits_since(&self, snapshot: &str, time: jiff::Timestamp) -> Result<Vec<String>> {
        let (mut then, listing) = (self.tree(snapshot)?, self.list_working_tree()?);
        let is_newer = |path: &BString| {
            let found = self.root.join(as_path(path)).symlink_metadata();
            found.and_then(|found| found.modified()).is_ok_and(|modified| os::is_after(modified, time))
        };
        let (mut edited, mut touched) = (Vec::new(), Vec::new());
        for (path, mode) in listing.files {
            match then.remove(&path) {
                Some(_) if !is_newer(&path) => {}
                Some(entry) if entry.mode == mode && mode != Mode::Link => touched.push((path, entry)),
                _ => edited.push(path),
            }
        }
        // A checkout makes files newer without changing them.
        self.read_blobs(&Vec::from_iter(touched.iter().map(|(_, entry)| entry)), |index, content| {
            let (path, mut stored) = (&touched[index].0, Vec::new());
            content.read_to_end(&mut stored)?;
            edited.extend((std::fs::read(self.root.join(as_path(path))).ok() != Some(stored)).then(|| path.clone()));
            Ok(())
        })?;
        let removed = then.keys().filter(|path| self.root.join(as_path(path)).symlink_metadata().is_err());
        Ok(edited.iter().chain(removed).map(BString::to_string).collect())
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

    pub fn snapshot(&self, listing: &Listing) -> Result<Commit> {
        let source =
            |(path, mode): &(BString, Mode)| (path.clone(), Source::Disk(self.root.join(as_path(path)), *mode));
        let files: Vec<_> = listing.files.iter().map(source).collect();
        Ok(self.commit(self.resolve("HEAD")?.as_deref(), true, "Snapshot of the working tree", &files)?.0)
    }
}

/// Submodules and nested repositories are listed as ordinary folders, so that the workspace has their files.
fn list(root: &Path, prefix: &[u8], listing: &mut Listing) -> Result<()> {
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
            dirs.find(|dir| is_untracked && *litter.entry(dir.to_vec()).or_insert_with(|| is_litter(root, dir)));
        let full = root.join(as_path(&path));
        match (cache, full.symlink_metadata().ok().as_ref().and_then(Mode::of)) {
            (Some(cache), _) => listing.ignored.push(cache.into()),
            (None, Some(mode)) => listing.files.push((path, mode)),
            (None, None) if full.join(".git").exists() => list(root, &[&path[..], b"/"].concat(), listing)?,
            (None, None) => {}
        }
    }
    Ok(())
}

/// The start snapshot, as the rules and the inferred protection see it.
pub struct SnapshotFiles<'a> {
    pub repo: &'a Repo,
    pub tree: &'a Tree,
}

impl Files for SnapshotFiles<'_> {
    fn exists(&self, path: &str) -> bool {
        self.tree.contains_key(path.as_bytes())
    }

    fn read(&self, path: &str) -> Option<String> {
        let entry = self.tree.get(path.as_bytes())?;
        String::from_utf8(self.repo.read_blob(entry).ok()?).ok()
    }

    fn any(&self, condition: &dyn Fn(&str) -> bool) -> bool {
        self.tree.keys().any(|path| condition(&path.to_str_lossy()))
    }
}
