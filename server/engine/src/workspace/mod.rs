//! A run's copy of the project, outside the checkout. It can always be made again from the run's commits.
//!
//! `live/` is what commands see: the files in `tree/`, and the toolchains' private `caches/`. `pristine/` holds the
//! dependencies, ignored files and caches as they stood before the agent first ran.

mod confinement;
mod environment;
mod folder;
mod ignored_work;

mod private_git;
mod provision;
mod registries;
mod scan;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::{BString, ByteSlice};
use ignore::gitignore::Gitignore;

pub use confinement::{Launcher, Role};

pub use folder::Folder;

use crate::paths::{as_path, is_byproduct};
pub use provision::Installation;
use provision::Provisions;
pub use registries::Registries;
pub use scan::{MAX_FILE_BYTES, Scan};

use crate::git::{Change, Commit, Mode, Repo, Source, Tree};
use crate::untrusted;

const MAX_SCRUBBED_BYTES: usize = 16 * 1024 * 1024;
const STAMPS: &str = "stamps";

pub struct Workspace {
    base: PathBuf,
    repo: Repo,
    pub folder: Folder,
    provisions: Provisions,
    excludes: Vec<Gitignore>,
    /// How long the last clean checkout took to make.
    pub checkout_seconds: f64,
    /// What that checkout holds.
    clean_commit: String,
}

impl Workspace {
    /// A new workspace that holds `commit` without the `hidden` files, and nothing else.
    pub fn create(base: &Path, repo: &Repo, commit: &str, tree: &Tree, hidden: BTreeSet<BString>) -> Result<Self> {
        // A queue's items and the user's own commands have their folders here too.
        [provision::FILE, STAMPS, "live", "parked", "pristine"]
            .iter()
            .try_for_each(|part| untrusted::remove(&base.join(part)))?;
        let folder = check_out(base.join("live/tree"), repo, commit, tree.clone(), &hidden)?;
        fs::create_dir_all(base.join("pristine/tree"))?;
        fs::create_dir_all(base.join("live/caches"))?;
        Ok(Self {
            base: base.into(),
            repo: repo.clone(),
            folder,
            provisions: Provisions::hiding(hidden),
            excludes: repo.excludes(),
            checkout_seconds: 0.0,
            clean_commit: String::new(),
        })
    }

    /// The workspace at `base`, which should hold `tree`, if it was prepared to the end.
    pub fn open(base: &Path, repo: &Repo, mut tree: Tree) -> Result<Option<Self>> {
        let Some(provisions) = Provisions::load(base) else { return Ok(None) };
        unpark(base)?;
        provisions.hidden.iter().for_each(|path| drop(tree.remove(path)));
        let folder = Folder::expecting(base.join("live/tree"), tree, Some(&base.join(STAMPS)));
        Ok(folder.root.is_dir().then(|| Self {
            base: base.into(),
            repo: repo.clone(),
            folder,
            provisions,
            excludes: repo.excludes(),
            checkout_seconds: 0.0,
            clean_commit: String::new(),
        }))
    }

    pub fn remove(base: &Path) -> Result<()> {
        // The mark of a prepared workspace goes first, so that a half-removed one is never opened.
        untrusted::remove(&base.join(provision::FILE))?;
        Ok(untrusted::remove(base)?)
    }

    /// Lets the next step skip the files that have not changed.
    pub fn save_stamps(&self) -> Result<()> {
        self.folder.save_stamps(&self.base.join(STAMPS))
    }

    /// A folder of this name beside the files, emptied.
    pub fn fresh_folder(&self, name: &str) -> Result<PathBuf> {
        let dir = self.base.join(name);
        untrusted::remove(&dir)?;
        fs::create_dir(&dir)?;
        Ok(dir)
    }

    /// A checkout of `commit` that holds nothing else of the agent's.
    pub fn check_out_for_judge(&self, commit: &str) -> Result<PathBuf> {
        Ok(check_out(self.base.join("judged"), &self.repo, commit, self.repo.tree(commit)?, &self.provisions.hidden)?
            .root)
    }

    /// Also removes the caches that can hide a quick edit of the same size.
    pub fn scan(&self) -> Result<Scan> {
        let mut scan =
            self.folder.scan(scan::Ignored { patterns: &self.excludes, paths: &self.provisions.provided })?;
        for path in
            scan.ignored.extract_if(.., |path| loopspec_stacks::byproducts::is_stale_cache(&path.to_str_lossy()))
        {
            self.delete(&path)?;
        }
        Ok(scan)
    }

    pub fn is_byproduct(&self, path: &[u8]) -> bool {
        is_byproduct(&self.folder.root, path)
    }

    pub fn delete(&self, path: &[u8]) -> Result<()> {
        Ok(untrusted::remove_beneath(&self.folder.root, as_path(path))?)
    }

    /// Replaces each of `secrets` in the touched files that did not hold it before, and gives their paths.
    pub fn scrub(&self, scan: &Scan, secrets: &[(String, String)]) -> Result<Vec<BString>> {
        let mut scrubbed = Vec::new();
        for (path, mode) in scan.touched.iter().filter(|(_, mode)| *mode != Mode::Link && !secrets.is_empty()) {
            let bytes = untrusted::read_beneath(&self.folder.root, as_path(path), MAX_SCRUBBED_BYTES)?;
            let mut found: Vec<_> = secrets.iter().filter(|(value, _)| bytes.contains_str(value)).collect();
            if let Some(entry) = self.folder.entry(path).filter(|_| !found.is_empty()) {
                let before = self.repo.read_blob(entry)?;
                found.retain(|(value, _)| !before.contains_str(value));
            }
            // A file that was only moved or copied is still the user's, and must stay whole.
            if !found.is_empty() && self.holds_copy_of(&bytes)? {
                continue;
            }
            // A value that the project has committed is no secret, and the agent may have moved the code that holds it.
            let mut committed = Vec::new();
            if let Some(head) = found.first().map(|_| self.repo.resolve("HEAD")).transpose()?.flatten() {
                for (value, _) in &found {
                    if self.repo.contains_text(&head, value, None)? {
                        committed.push(value);
                    }
                }
            }
            found.retain(|(value, _)| !committed.contains(&value));
            if !found.is_empty() && bytes.len() < MAX_SCRUBBED_BYTES {
                let clean = found.iter().fold(bytes, |bytes, (value, mark)| bytes.replace(value, mark));
                untrusted::create(&self.folder.root.join(as_path(path)), *mode, &mut &clean[..])?;
                scrubbed.push(path.clone());
            }
        }
        Ok(scrubbed)
    }

    fn holds_copy_of(&self, content: &[u8]) -> Result<bool> {
        let blob = self.repo.blob_id(content)?;
        Ok(self.folder.paths().any(|path| self.folder.entry(path).is_some_and(|entry| entry.blob == blob)))
    }

    /// Stores what a scan found as a commit on `parent`, which the folder then holds. With no change that is `parent`.
    pub fn store(&mut self, scan: &Scan, parent: &Commit, message: &str) -> Result<(Commit, Vec<Change>)> {
        scan.unstorable.iter().try_for_each(|path| self.delete(path))?;
        let on_disk =
            |(path, mode): &(BString, _)| (path.clone(), Source::Disk(self.folder.root.join(as_path(path)), *mode));
        let missing = scan.missing.iter().map(|path| (path.clone(), Source::Nothing));
        let files: Vec<_> = missing.chain(scan.touched.iter().map(on_disk)).collect();
        if files.is_empty() {
            return Ok((parent.clone(), Vec::new()));
        }
        let (commit, entries) = self.repo.commit(Some(&parent.id), false, message, &files)?;
        let change = |((path, _), after): ((BString, Source), _)| Change {
            before: self.folder.entry(&path).cloned(),
            path,
            after,
        };
        let mut changes: Vec<_> = files.into_iter().zip(entries).map(change).collect();
        self.folder.accept(&changes)?;
        changes.retain(|change| change.before != change.after);
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok((if changes.is_empty() { parent.clone() } else { commit }, changes))
    }

    /// Puts back all that a scan found, ignored files aside.
    pub fn discard(&mut self, scan: &Scan) -> Result<()> {
        scan.unstorable.iter().try_for_each(|path| self.delete(path))?;
        let paths = scan.touched.iter().map(|(path, _)| path).chain(&scan.missing);
        let restore =
            |path: &BString| Change { path: path.clone(), before: None, after: self.folder.entry(path).cloned() };
        self.write(&paths.map(restore).collect::<Vec<_>>())
    }

    pub fn write(&mut self, changes: &[Change]) -> Result<()> {
        let visible: Vec<_> = changes
            .iter()
            .filter(|change| change.after.is_none() || !self.provisions.hidden.contains(&change.path))
            .cloned()
            .collect();
        self.folder.write(&self.repo, &visible)
    }

    pub fn undo(&mut self, changes: &[Change]) -> Result<()> {
        self.write(&changes.iter().map(Change::reversed).collect::<Vec<_>>())
    }

    /// Makes the agent's git folder harmless. With `afresh`, its own commits go too, as they hold undone work.
    pub fn settle_git(&self, commit: &str, afresh: bool) -> Result<()> {
        if afresh || !private_git::disarm(&self.folder.root, commit)? {
            create_git(&self.folder.root, &self.repo, commit, &self.provisions.hidden)?;
        }
        Ok(())
    }

    /// Gives the folder a git history that ends in `commit` on `branch`, and begins with its parent `base`.
    pub fn show_history(&self, commit: &str, base: &str, branch: &str) -> Result<()> {
        private_git::create_on_base(&self.folder.root, &self.repo, commit, base, branch)
    }

    /// The next [`Workspace::settle_git`] makes a new one.
    pub fn forget_git(&self) -> Result<()> {
        self.delete(b".git")
    }

    /// Sets the agent's files aside, and puts a checkout of `commit` with the pristine caches at the same path, where
    /// those caches are valid. Gives what [`Workspace::leave_clean`] needs.
    pub fn enter_clean(&mut self, commit: &str) -> Result<Folder> {
        self.enter(commit, &self.provisions.hidden.clone())
    }

    /// The same, with the holdouts' files. Nothing of it outlasts [`Workspace::leave_clean`].
    pub fn enter_with_holdouts(&mut self, commit: &str) -> Result<Folder> {
        self.enter(commit, &BTreeSet::new())
    }

    fn enter(&mut self, commit: &str, hidden: &BTreeSet<BString>) -> Result<Folder> {
        let started = std::time::Instant::now();
        fs::rename(self.base.join("live"), self.base.join("parked"))?;
        let clean = check_out(self.base.join("live/tree"), &self.repo, commit, self.repo.tree(commit)?, hidden)?;
        let agents = std::mem::replace(&mut self.folder, clean);
        self.clean_commit = commit.to_owned();
        self.restore_pristine()?;
        self.checkout_seconds = started.elapsed().as_secs_f64();
        Ok(agents)
    }

    /// Its caches stay.
    pub fn switch_clean_to(&mut self, commit: &str) -> Result<()> {
        if commit != self.clean_commit {
            self.write(&self.repo.changes(&self.clean_commit, commit)?)?;
            self.settle_git(commit, true)?;
            self.clean_commit = commit.to_owned();
        }
        Ok(())
    }

    pub fn leave_clean(&mut self, agents: Folder) -> Result<()> {
        self.folder = agents;
        unpark(&self.base)
    }
}

fn check_out(root: PathBuf, repo: &Repo, commit: &str, mut tree: Tree, hidden: &BTreeSet<BString>) -> Result<Folder> {
    hidden.iter().for_each(|path| drop(tree.remove(path)));
    let folder = Folder::create(root, repo, &tree)?;
    create_git(&folder.root, repo, commit, hidden)?;
    Ok(folder)
}

/// The git folder gets a commit of its own if need be, so that none of its objects is a hidden file.
fn create_git(root: &Path, repo: &Repo, commit: &str, hidden: &BTreeSet<BString>) -> Result<()> {
    let removals: Vec<_> = hidden.iter().map(|path| (path.clone(), Source::Nothing)).collect();
    let visible =
        (!hidden.is_empty()).then(|| repo.commit(Some(commit), false, "The work so far", &removals)).transpose()?;
    private_git::create(root, repo, visible.as_ref().map_or(commit, |(visible, _)| &visible.id))
}

fn unpark(base: &Path) -> Result<()> {
    if base.join("parked").exists() {
        untrusted::remove(&base.join("live"))?;
        fs::rename(base.join("parked"), base.join("live"))?;
    }
    Ok(())
}
