//! Moves the agent's change from the snapshot onto one of the user's commits, leaving their uncommitted work behind.

use std::collections::HashMap;
use std::io::Read;
use std::process::Stdio;

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::{Change, Commit, Entry, Mode, Repo, Source, merge, run};
use crate::paths::as_path;

/// A shorter text is not looked for in the agent's files, as it may be there by chance.
const MIN_SAMPLE_BYTES: usize = 8;
const MAX_SAMPLE_BYTES: u64 = 16 * 1024;

pub struct Transplant {
    /// The result as git stores files, with line ends and filters applied.
    pub tree: String,
    /// The same files as they would be on disk, for the checks.
    pub on_disk: Commit,
    /// The paths at which the snapshot is not the user's commit.
    pub uncommitted: Vec<String>,
    /// The agent's changes that are left out, as they are to an uncommitted new file or inside a submodule.
    pub left_out: Vec<String>,
    /// The agent's changes that cannot be separated from the user's uncommitted work.
    pub entangled: Vec<String>,
}

impl Repo {
    /// `changes` lead from `snapshot` to the result.
    pub fn transplant(&self, changes: &[Change], snapshot: &str, base: &str) -> Result<Transplant> {
        self.ensure_store()?;
        let committed = self.tree(base)?;
        let trusts_modes =
            !run(self.git().args(["config", "--type=bool", "core.fileMode"])).is_ok_and(|is| is.trim() == b"false");
        let as_stored = |path: &BString, entry| self.as_stored(path, entry, committed.get(path), trusts_modes);
        let mut dirty: HashMap<BString, Change> = HashMap::new();
        for change in self.changes(base, snapshot)?.into_iter().filter(|change| !self.is_in_submodule(&change.path)) {
            let may_be_filtered = change.before.is_some() && change.after.is_some();
            if !may_be_filtered || as_stored(&change.path, change.after.clone())? != change.before {
                dirty.insert(change.path.clone(), change);
            }
        }
        let samples = self.samples_of(dirty.values().filter_map(|change| change.after.as_ref()).collect())?;
        let mut on_disk: HashMap<_, _> =
            dirty.values().map(|change| (change.path.clone(), Source::from(change.before.clone()))).collect();
        let mut stored = Vec::new();
        let mut left_out = Vec::new();
        let mut entangled = Vec::new();
        for change in changes {
            let path = &change.path;
            let mut after = as_stored(path, change.after.clone())?;
            if self.is_in_submodule(path) {
                left_out.push(change.name());
                continue;
            }
            match dirty.get(path) {
                Some(own) if own.before == after => {}
                Some(Change { before: None, .. }) => {
                    left_out.push(change.name());
                    continue;
                }
                Some(own) => {
                    let [committed, start, result] =
                        [own.before.clone(), as_stored(path, change.before.clone())?, after]
                            .map(|entry| self.version(entry.as_ref()));
                    let Some(merged) = merge(&committed?, &start?, &result?)? else {
                        entangled.push(change.name());
                        continue;
                    };
                    let source = merged.map_or(Source::Nothing, |(mode, bytes)| Source::Bytes(bytes, mode));
                    let (_, mut entries) = self.commit(None, false, "A merged file", &[(path.clone(), source)])?;
                    after = entries.remove(0);
                    on_disk.insert(path.clone(), after.clone().into());
                }
                None if self.adds_any_of(change, &samples)? => entangled.push(change.name()),
                None => {
                    on_disk.insert(path.clone(), change.after.clone().into());
                }
            }
            stored.push((path.clone(), after.into()));
        }
        let mut uncommitted: Vec<_> = dirty.values().map(Change::name).collect();
        uncommitted.sort();
        let (stored, _) = self.commit(Some(base), false, "The agent's change", &stored)?;
        let (on_disk, _) = self.commit(Some(snapshot), false, "The agent's change", &Vec::from_iter(on_disk))?;
        Ok(Transplant { tree: stored.tree, on_disk, uncommitted, left_out, entangled })
    }

    /// The start of each file, by which a copy of it can be recognised.
    fn samples_of(&self, entries: Vec<&Entry>) -> Result<Vec<Vec<u8>>> {
        let mut samples = Vec::new();
        self.read_blobs(&entries, |_, content| {
            let mut text = Vec::new();
            content.take(MAX_SAMPLE_BYTES).read_to_end(&mut text)?;
            if text.trim().len() >= MIN_SAMPLE_BYTES {
                samples.push(text.trim().to_vec());
            }
            Ok(())
        })?;
        Ok(samples)
    }

    /// Whether the change puts one of the samples into a file that did not have it.
    fn adds_any_of(&self, change: &Change, samples: &[Vec<u8>]) -> Result<bool> {
        if samples.is_empty() {
            return Ok(false);
        }
        let content = |entry: &Option<Entry>| match entry {
            Some(entry) => self.read_blob(entry),
            None => Ok(Vec::new()),
        };
        let before = content(&change.before)?;
        let after = content(&change.after)?;
        Ok(samples.iter().any(|sample| after.contains_str(sample) && !before.contains_str(sample)))
    }

    fn is_in_submodule(&self, path: &[u8]) -> bool {
        let mut dirs = as_path(path).ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty());
        dirs.any(|dir| self.root.join(dir).join(".git").exists())
    }

    /// What `git add` would store for these bytes, by the attributes and filters of the user's own checkout.
    fn as_stored(
        &self,
        path: &[u8],
        entry: Option<Entry>,
        committed: Option<&Entry>,
        trusts_modes: bool,
    ) -> Result<Option<Entry>> {
        let Some(entry) = entry.clone().filter(|entry| entry.mode != Mode::Link) else { return Ok(entry) };
        let committed = committed.filter(|committed| committed.mode != Mode::Link);
        let mode = match committed {
            Some(committed) if !trusts_modes => committed.mode,
            _ => entry.mode,
        };
        // `git add` leaves the line ends of a file that is committed with CRLF, and `hash-object` does not.
        let has_crlf = |text: Vec<u8>| text.contains_str("\r\n") && !text.contains(&0);
        if let Some(committed) = committed
            && has_crlf(self.read_blob(committed)?)
        {
            return Ok(Some(Entry { mode, ..entry }));
        }
        let mut reader = super::spawn(self.git().args(["cat-file", "blob", &entry.blob]))?;
        let bytes = reader.stdout.take().map_or_else(Stdio::null, Stdio::from);
        let blob = run(self
            .git()
            .args(["-c", "core.safecrlf=false", "hash-object", "-w", "--stdin", "--path"])
            .arg(as_path(path))
            .stdin(bytes));
        super::finish(reader)?;
        Ok(Some(Entry { mode, blob: blob?.trim().to_str_lossy().into_owned() }))
    }

    /// A commit in the user's name, if git knows it.
    pub fn commit_as_user(&self, tree: &str, parent: &str, message: &str) -> Result<String> {
        let mut git = self.git();
        if run(self.git().args(["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"])).is_err() {
            git.args(["-c", "user.name=loopspec", "-c", "user.email=loopspec@localhost"]);
        }
        let id = run(git.args(["commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, tree]))?;
        Ok(id.trim().to_str_lossy().into_owned())
    }
}
