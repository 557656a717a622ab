//! Finds how a folder differs from the tree that it should hold.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, thread};

use anyhow::{Context, Result};
use bstr::{BStr, BString, ByteSlice, ByteVec};
use ignore::gitignore::Gitignore;
use rustc_hash::FxHashSet;

use super::folder::{Folder, Stamp};
use crate::git::Mode;
use crate::os;
use crate::paths::as_path;
use crate::paths::is_byproduct;
use crate::untrusted::read_beneath;

pub const MAX_FILE_BYTES: u64 = 512 * 1024 * 1024;
const FILES_PER_THREAD: usize = 2000;
const MAX_PATH_BYTES: usize = 1024;
const MAX_IGNORE_FILE_BYTES: usize = 256 * 1024;

/// The paths of folders end in `/`.
#[derive(Default)]
pub struct Scan {
    /// New, or perhaps changed.
    pub touched: Vec<(BString, Mode)>,
    pub missing: Vec<BString>,
    /// What cannot be stored: pipes, sockets, and files past the limits.
    pub unstorable: Vec<BString>,
    /// The outermost paths that are ignored or litter.
    pub ignored: Vec<BString>,
}

/// What is ignored besides that which the folder's own `.gitignore` files name.
#[derive(Clone, Copy)]
pub struct Ignored<'a> {
    pub patterns: &'a [Gitignore],
    pub paths: &'a BTreeSet<BString>,
}

/// One thread's share of a scan.
struct Scanner<'a> {
    folder: &'a Folder,
    also_ignored: Ignored<'a>,
    ignore_files: HashMap<BString, Gitignore>,
    found: Vec<&'a BStr>,
    next_level: Vec<BString>,
    scan: Scan,
}

impl Folder {
    pub fn scan(&self, also_ignored: Ignored) -> Result<Scan> {
        let threads = match self.files.len() / FILES_PER_THREAD {
            0 | 1 => 1,
            wanted => wanted.min(thread::available_parallelism()?.get()),
        };
        let scanner = |_| {
            let (ignore_files, found, next_level, scan) = Default::default();
            Scanner { folder: self, also_ignored, ignore_files, found, next_level, scan }
        };
        let mut scanners: Vec<_> = (0..threads).map(scanner).collect();
        grant(&self.root, &self.root.symlink_metadata()?, 0o700)?;
        let mut level = vec![BString::default()];
        while !level.is_empty() {
            visit_level(&mut scanners, &level).context("cannot read the workspace")?;
            level = scanners.iter_mut().flat_map(|scanner| scanner.next_level.drain(..)).collect();
        }

        let mut scan = Scan::default();
        if scanners.iter().map(|scanner| scanner.found.len()).sum::<usize>() < self.files.len() {
            let found: FxHashSet<&BStr> = scanners.iter().flat_map(|scanner| &scanner.found).copied().collect();
            scan.missing = self.paths().filter(|path| !found.contains(path.as_bstr())).cloned().collect();
        }
        for Scanner { scan: share, .. } in scanners {
            scan.touched.extend(share.touched);
            scan.unstorable.extend(share.unstorable);
            scan.ignored.extend(share.ignored);
        }
        scan.touched.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(scan)
    }
}

fn visit_level(scanners: &mut [Scanner], dirs: &[BString]) -> io::Result<()> {
    let next = AtomicUsize::new(0);
    let work = |scanner: &mut Scanner| {
        std::iter::from_fn(|| dirs.get(next.fetch_add(1, Ordering::Relaxed))).try_for_each(|dir| scanner.visit(dir))
    };
    let (own, others) = scanners.split_at_mut(1);
    thread::scope(|scope| {
        let helpers: Vec<_> = others.iter_mut().take(dirs.len() - 1).map(|other| scope.spawn(|| work(other))).collect();
        work(&mut own[0])?;
        helpers
            .into_iter()
            .try_for_each(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// An agent may have taken away the owner's rights.
fn grant(path: &Path, metadata: &Metadata, rights: u32) -> io::Result<()> {
    match os::mode(metadata) {
        mode if mode & rights == rights => Ok(()),
        mode => os::set_mode(path, mode | rights),
    }
}

impl Scanner<'_> {
    fn visit(&mut self, dir: &BString) -> io::Result<()> {
        let path = &mut dir.clone();
        for entry in fs::read_dir(self.folder.root.join(as_path(path)))? {
            let entry = entry?;
            let (name, metadata) = (entry.file_name(), entry.metadata()?);
            path.truncate(dir.len());
            path.push_str(name.as_encoded_bytes());
            if metadata.is_dir() {
                path.push(b'/');
            }
            let known = self.folder.files.get_key_value(path);
            let is_tracked = known.is_some() || self.folder.dirs.contains(path);
            let is_sound =
                path.len() <= MAX_PATH_BYTES && (is_tracked || !is_gits_own(name.as_encoded_bytes(), &metadata));
            if name == ".git" {
                continue;
            } else if let Some((key, _)) = known.filter(|(_, known)| known.stamp == Some(Stamp::from(&metadata))) {
                self.found.push(key.as_bstr());
            } else if !is_tracked && is_sound && self.is_ignored(path) {
                self.scan.ignored.push(path.clone());
            } else if metadata.is_dir() && is_sound {
                grant(&entry.path(), &metadata, 0o700)?;
                self.next_level.push(path.clone());
            } else if let Some(mode) =
                Mode::of(&metadata).filter(|_| is_sound && (is_tracked || metadata.len() <= MAX_FILE_BYTES))
            {
                grant(&entry.path(), &metadata, 0o400)?;
                self.found.extend(known.map(|(key, _)| key.as_bstr()));
                self.scan.touched.push((path.clone(), mode));
            } else {
                self.scan.unstorable.push(path.clone());
            }
        }
        Ok(())
    }

    fn is_ignored(&mut self, path: &BString) -> bool {
        let root = &self.folder.root;
        if self.also_ignored.paths.contains(path) || is_byproduct(root, path) {
            return true;
        }
        let is_dir = path.ends_with(b"/");
        let verdict = |rules: &Gitignore, from: usize| {
            let found = rules.matched_path_or_any_parents(as_path(&path[from..]), is_dir);
            (!found.is_none()).then(|| found.is_ignore())
        };
        let dir_ends = path[..path.len() - 1].rfind_iter("/").map(|slash| slash + 1).chain([0]);
        let nearest = dir_ends.into_iter().find_map(|end| {
            verdict(self.ignore_files.entry(path[..end].into()).or_insert_with(|| ignore_file(root, &path[..end])), end)
        });
        nearest.or_else(|| self.also_ignored.patterns.iter().find_map(|rules| verdict(rules, 0))).unwrap_or(false)
    }
}

/// Names that git refuses in a tree, as some file system would take them for its own folder.
fn is_gits_own(name: &[u8], metadata: &Metadata) -> bool {
    let name = name.to_ascii_lowercase();
    name.split_str("\\").any(|part| {
        let stem = part.split_str(":").next().unwrap_or(part).trim_end_with(|last| last == '.' || last == ' ');
        stem == b".git"
            || stem == b"git~1"
            || (metadata.is_symlink() && (stem == b".gitmodules" || stem.starts_with(b"gitmod~")))
    })
}

fn ignore_file(root: &Path, dir: &[u8]) -> Gitignore {
    crate::git::ignore_rules(
        &read_beneath(root, &as_path(dir).join(".gitignore"), MAX_IGNORE_FILE_BYTES).unwrap_or_default(),
    )
}
