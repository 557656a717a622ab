//! What a workspace holds besides the snapshot: dependencies, copied files, and the products of `setup`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use loopspec_stacks::packages;

use super::{Folder, Scan, Workspace};
use crate::os;
use crate::paths::as_path;
use crate::paths::{is_byproduct, is_dependencies};
use crate::untrusted;

pub(super) const FILE: &str = "provisions";

/// The paths of folders end in `/`.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Provisions {
    version: String,
    /// Paths outside the snapshot that were there before the agent.
    pub provided: BTreeSet<BString>,
    /// Those of them that a sandbox mounts read-only, from `pristine/`.
    pub read_only: Vec<BString>,
    pub dependencies: Vec<BString>,
    /// Files that git does not ignore and that the baseline's checks wrote, such as reports.
    pub leftovers: BTreeSet<BString>,
    /// Files of the snapshot that they changed.
    rewritten: BTreeSet<BString>,
    /// The holdouts' files, which the run's commits have and the workspace does not.
    pub hidden: BTreeSet<BString>,
    installed: Installation,
}

/// What the dependencies were installed from.
#[derive(Default, Serialize, Deserialize)]
pub struct Installation {
    /// Of the manifests.
    pub digest: String,
    pub requirements: BTreeSet<String>,
}

impl Provisions {
    pub fn hiding(hidden: BTreeSet<BString>) -> Self {
        Self { hidden, ..Self::default() }
    }

    pub fn load(base: &Path) -> Option<Self> {
        postcard::from_bytes(&fs::read(base.join(FILE)).ok()?).ok()
    }
}

impl Workspace {
    pub fn is_prepared_as(&self, version: &str) -> bool {
        self.provisions.version == version
    }

    pub fn is_written_by_checks(&self, path: &str) -> bool {
        self.provisions.rewritten.contains(path.as_bytes()) || self.was_made_by_baseline(path.as_bytes())
    }

    pub fn was_made_by_baseline(&self, path: &[u8]) -> bool {
        self.provisions.leftovers.contains(path)
    }

    pub fn provided(&self) -> &BTreeSet<BString> {
        &self.provisions.provided
    }

    /// Copies in those of the checkout's `ignored` paths that are dependencies, or that `copy` names.
    pub fn bring_along(&mut self, ignored: &[BString], copy: &[&str], dir: &str, has_mounts: bool) -> Result<()> {
        let checkout = &self.repo.root;
        let packages = ignored.iter().filter(|path| is_dependencies(checkout, path)).cloned();
        let wanted: BTreeSet<_> = packages.chain(self.repo.ignored_matching(ignored, copy, dir, false)).collect();
        for path in wanted {
            if self.provisions.provided.last().is_some_and(|outer| outer.ends_with(b"/") && path.starts_with(outer)) {
                continue;
            }
            untrusted::make_parents(&self.folder.root, as_path(&path))?;
            // The user's own link, as from `.env` to a file elsewhere, would lead nowhere in the sandbox.
            let Ok(source) = checkout.join(as_path(&path)).canonicalize() else { continue };
            let target = self.folder.root.join(as_path(&path));
            copy_all(&source, &target)?;
            if !has_mounts
                && let Some(holds_paths) = packages::folder_at(&target).and_then(|kind| kind.holds_absolute_paths)
            {
                repoint(&target, holds_paths, checkout, &self.folder.root)?;
            }
            let is_dir = target.is_dir() && !path.ends_with(b"/");
            self.provisions.provided.insert(if is_dir { [&path[..], b"/"].concat().into() } else { path });
        }
        self.provisions.hidden.iter().try_for_each(|path| self.delete(path))
    }

    /// Takes all that `setup` made as provided, and sets the dependencies and the `locked` paths out of the agent's reach.
    pub fn seal(&mut self, has_mounts: bool, may_install: bool, is_locked: impl Fn(&[u8]) -> bool) -> Result<()> {
        let mut scan = self.scan()?;
        let new = scan.touched.extract_if(.., |(path, _)| self.folder.entry(path).is_none()).map(|(path, _)| path);
        self.provisions.provided = new.chain(scan.ignored.iter().cloned()).collect();
        self.discard(&scan)?;
        for path in &self.provisions.provided {
            let (live, pristine) = (self.folder.root.join(as_path(path)), self.base.join("pristine/tree"));
            let is_packages = is_dependencies(&self.folder.root, path);
            self.provisions.dependencies.extend(is_packages.then(|| path.clone()));
            if !has_mounts
                || live.is_symlink()
                || (is_packages && may_install)
                || !(is_packages || (is_locked(path) && !is_byproduct(&self.folder.root, path)))
            {
                continue;
            }
            for name in packages::folder_at(&live).iter().flat_map(|kind| kind.scratch) {
                untrusted::remove(&live.join(name))?;
                fs::create_dir(live.join(name))?;
            }
            untrusted::make_parents(&pristine, as_path(path))?;
            fs::rename(live, pristine.join(as_path(path)))?;
            self.provisions.read_only.push(path.clone());
        }
        Ok(())
    }

    /// Gives the workspace a writable copy of its dependencies. False if none was read-only.
    pub fn unseal_dependencies(&mut self) -> Result<bool> {
        let Provisions { read_only, dependencies, .. } = &mut self.provisions;
        let sealed: Vec<_> = read_only.extract_if(.., |path| dependencies.contains(path)).collect();
        for path in sealed.iter().map(|path| as_path(path)) {
            untrusted::make_parents(&self.folder.root, path)?;
            untrusted::remove(&self.folder.root.join(path))?;
            fs::rename(self.base.join("pristine/tree").join(path), self.folder.root.join(path))?;
        }
        Ok(!sealed.is_empty())
    }

    /// Saves the caches that the baseline has warmed, and marks the workspace as prepared.
    pub fn save_pristine(&mut self, after_baseline: &Scan, version: String, installed: Installation) -> Result<()> {
        let is_output = |path: &&BString| {
            self.folder.entry(path).is_none()
                && self.folder.root.join(as_path(path)).metadata().is_ok_and(|found| found.len() > 0)
        };
        self.provisions.leftovers =
            after_baseline.touched.iter().map(|(path, _)| path).filter(is_output).cloned().collect();
        let touched = after_baseline.touched.iter().map(|(path, _)| path);
        self.provisions.rewritten = touched.filter(|path| self.folder.entry(path).is_some()).cloned().collect();
        self.discard(after_baseline)?;
        self.provisions.provided.extend(after_baseline.ignored.iter().cloned());
        self.copy_provided("live", "pristine")?;
        self.provisions.version = version;
        self.mark_installed(installed)
    }

    pub fn mark_installed(&mut self, installed: Installation) -> Result<()> {
        self.provisions.installed = installed;
        Ok(os::write_whole(&self.base.join(FILE), postcard::to_stdvec(&self.provisions)?)?)
    }

    pub fn has_installed(&self, digest: &str) -> bool {
        self.provisions.installed.digest == digest
    }

    pub fn requirements(&self) -> &BTreeSet<String> {
        &self.provisions.installed.requirements
    }

    /// Leaves a clean checkout in which an install has made the `ignored` paths. They become the pristine ones, and
    /// replace whatever the agent has installed. [`Workspace::mark_installed`] must follow.
    pub fn adopt_installation(&mut self, agents: Folder, ignored: &[BString], wanted: &BTreeSet<String>) -> Result<()> {
        self.mark_installed(Installation { digest: String::new(), requirements: self.requirements() | wanted })?;
        let Provisions { provided, read_only, dependencies, .. } = &mut self.provisions;
        provided.extend(ignored.iter().cloned());
        *dependencies = provided.iter().filter(|path| is_dependencies(&self.folder.root, path)).cloned().collect();
        let copies: Vec<_> = provided.iter().filter(|path| !read_only.contains(path)).cloned().collect();
        copies
            .iter()
            .try_for_each(|path| untrusted::remove_beneath(&self.base.join("pristine/tree"), as_path(path)))?;
        untrusted::remove(&self.base.join("pristine/caches"))?;
        self.copy_provided("live", "pristine")?;
        self.leave_clean(agents)?;
        let is_installed = |path: &&BString| {
            self.provisions.dependencies.contains(path) || packages::is_lock_file(&path.to_str_lossy())
        };
        copies
            .iter()
            .filter(is_installed)
            .filter(|path| self.folder.entry(path).is_none())
            .try_for_each(|path| self.delete(path))?;
        untrusted::remove(&self.base.join("live/caches"))?;
        self.restore_pristine()
    }

    /// The copies keep their old mtimes, so that the freshly written sources are newer than anything built.
    pub(super) fn restore_pristine(&self) -> Result<()> {
        // A mount needs its folder, which may hold nothing else.
        let mut mounted = self.provisions.read_only.iter();
        mounted.try_for_each(|path| untrusted::make_parents(&self.folder.root, as_path(path)))?;
        self.copy_provided("pristine", "live")
    }

    fn copy_provided(&self, from: &str, to: &str) -> Result<()> {
        let (from, to) = (self.base.join(from), self.base.join(to));
        let (from_tree, to_tree) = (from.join("tree"), to.join("tree"));
        for path in self.provisions.provided.iter().filter(|path| !self.provisions.read_only.contains(path)) {
            let (source, target) = (from_tree.join(as_path(path)), to_tree.join(as_path(path)));
            if source.symlink_metadata().is_ok() && self.folder.entry(path).is_none() {
                untrusted::make_parents(&to_tree, as_path(path))?;
                if target.symlink_metadata().is_err() {
                    copy_all(&source, &target)?;
                }
            }
        }
        copy_all(&from.join("caches"), &to.join("caches"))
    }
}

fn copy_all(source: &Path, target: &Path) -> Result<()> {
    let mut cp = Command::new("cp");
    match cfg!(target_os = "macos") {
        // It has no -T, and copies what a folder holds if its name ends in a slash.
        true if source.is_dir() && !source.is_symlink() => cp.args(["-RPp", "--"]).arg(source.join("")),
        true => cp.args(["-Pp", "--"]).arg(source),
        false => cp.args(["-RPT", "--preserve=mode,timestamps,links", "--reflink=auto", "--"]).arg(source),
    };
    let output = os::in_own_group(cp.arg(target)).output().context("cannot run cp")?;
    ensure!(output.status.success(), "{}", output.stderr.to_str_lossy().trim());
    Ok(())
}

/// With no mounts the workspace is not at the checkout's path, and installed packages that name that path would go on
/// running the checkout's code.
fn repoint(folder: &Path, holds_paths: fn(&Path) -> bool, checkout: &Path, workspace: &Path) -> Result<()> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).max_depth(Some(4)).build().flatten();
    for entry in entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
        if holds_paths(entry.path().strip_prefix(folder)?)
            && let Ok(text) = fs::read_to_string(entry.path())
        {
            fs::write(entry.path(), text.replace(&*checkout.to_string_lossy(), &workspace.to_string_lossy()))?;
        }
    }
    Ok(())
}
