//! Moves the agent's change from the snapshot onto one of the user's commits, leaving their uncommitted work behind.

use std::collections::{HashMap, HashSet};
use std::process::Stdio;

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::{Change, Commit, Entry, Mode, Repo, Source, merge, run};
use crate::workspace::as_path;

/// Two files that are shorter may be alike by chance.
const LEAST_TELLING_BYTES: usize = 8;

pub struct Transplant {
    /// The result as git stores files, with line ends and filters applied.
    pub tree: String,
    /// The same files as they would be on disk, for the checks.
    pub on_disk: Commit,
    /// The paths at which the snapshot is not the user's commit.
    pub uncommitted: Vec<String>,
    /// Those of them that the agent changed, and whose change is left out or cannot be told from the user's.
    pub left_out: Vec<String>,
    pub entangled: Vec<String>,
}

impl Repo {
    /// `changes` lead from `snapshot` to the result.
    pub fn transplant(&self, changes: &[Change], snapshot: &str, base: &str) -> Result<Transplant> {
        let mut dirty: HashMap<BString, Change> = HashMap::new();
        for change in self.changes(base, snapshot)?.into_iter().filter(|change| !self.is_in_submodule(&change.path)) {
            let may_be_filtered = change.before.is_some() && change.after.is_some();
            if !may_be_filtered || self.as_stored(&change.path, change.after.as_ref())? != change.before {
                dirty.insert(change.path.clone(), change);
            }
        }
        let private: HashSet<_> =
            dirty.values().filter_map(|change| change.after.as_ref()).map(|entry| &entry.blob).collect();
        let mut on_disk: HashMap<_, _> =
            dirty.values().map(|change| (change.path.clone(), Source::from(change.before.clone()))).collect();
        let (mut stored, mut left_out, mut entangled) = (Vec::new(), Vec::new(), Vec::new());
        for change in changes {
            let (path, mut after) = (&change.path, self.as_stored(&change.path, change.after.as_ref())?);
            let is_private_copy = |entry: &Entry| {
                Ok::<_, anyhow::Error>(
                    private.contains(&entry.blob) && self.read_blob(entry)?.trim().len() >= LEAST_TELLING_BYTES,
                )
            };
            match dirty.get(path) {
                _ if self.is_in_submodule(path) => {
                    left_out.push(change.name());
                    continue;
                }
                Some(own) if own.before == after => {}
                Some(Change { before: None, .. }) => {
                    left_out.push(change.name());
                    continue;
                }
                Some(own) => {
                    let [committed, start, result] =
                        [own.before.clone(), self.as_stored(path, change.before.as_ref())?, after]
                            .map(|entry| self.version(entry.as_ref()));
                    let Some(merged) = merge(&committed?, &start?, &result?)? else {
                        entangled.push(change.name());
                        continue;
                    };
                    let source = merged.map_or(Source::Nothing, |(mode, bytes)| Source::Bytes(bytes, mode));
                    after = self.commit(None, false, "A merged file", &[(path.clone(), source)])?.1.remove(0);
                    on_disk.insert(path.clone(), after.clone().into());
                }
                None if change.after.as_ref().map(is_private_copy).transpose()? == Some(true) => {
                    entangled.push(change.name())
                }
                None => drop(on_disk.insert(path.clone(), change.after.clone().into())),
            }
            stored.push((path.clone(), after.into()));
        }
        let mut uncommitted: Vec<_> = dirty.values().map(Change::name).collect();
        uncommitted.sort();
        Ok(Transplant {
            tree: self.commit(Some(base), false, "The agent's change", &stored)?.0.tree,
            on_disk: self.commit(Some(snapshot), false, "The agent's change", &Vec::from_iter(on_disk))?.0,
            uncommitted,
            left_out,
            entangled,
        })
    }

    fn is_in_submodule(&self, path: &[u8]) -> bool {
        let mut dirs = as_path(path).ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty());
        dirs.any(|dir| self.root.join(dir).join(".git").exists())
    }

    /// What `git add` would store for these bytes, by the attributes and filters of the user's own checkout.
    fn as_stored(&self, path: &[u8], entry: Option<&Entry>) -> Result<Option<Entry>> {
        let Some(entry) = entry.filter(|entry| entry.mode != Mode::Link) else { return Ok(entry.cloned()) };
        let mut reader = super::spawn(self.git().args(["cat-file", "blob", &entry.blob]))?;
        let bytes = reader.stdout.take().map_or_else(Stdio::null, Stdio::from);
        let blob = run(self.git().args(["hash-object", "-w", "--stdin", "--path"]).arg(as_path(path)).stdin(bytes));
        super::finish(reader)?;
        Ok(Some(Entry { mode: entry.mode, blob: blob?.trim().to_str_lossy().into_owned() }))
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
