//! A folder that holds a known tree, and what is needed to see cheaply how it has been changed.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::{BString, ByteSlice};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::git::{Change, Entry, Repo, Tree};
use crate::os;
use crate::paths::as_path;
use crate::untrusted;

/// Any write moves a file's ctime, which no process can set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    changed: (i64, i64),
    inode: u64,
    size: u64,
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        Self { changed: os::ctime(metadata), inode: os::inode(metadata), size: metadata.len() }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Known {
    pub entry: Entry,
    /// How the file looked when it last held `entry`.
    pub stamp: Option<Stamp>,
}

pub struct Folder {
    pub root: PathBuf,
    pub(super) files: FxHashMap<BString, Known>,
    /// Every folder that has held one of the files, with its `/`.
    pub(super) dirs: FxHashSet<BString>,
    newest: (i64, i64),
}

impl Folder {
    /// A folder that should hold `tree`. Until it is scanned, only the stamps saved in `stamps` vouch for a file.
    pub fn expecting(root: PathBuf, tree: Tree, stamps: Option<&Path>) -> Self {
        let saved = stamps.and_then(|path| postcard::from_bytes(&fs::read(path).ok()?).ok());
        let saved: FxHashMap<BString, Known> = saved.unwrap_or_default();
        let mut folder = Self { root, files: FxHashMap::default(), dirs: FxHashSet::default(), newest: (0, 0) };
        for (path, entry) in tree {
            let stamp = saved.get(&path).filter(|known| known.entry == entry).and_then(|known| known.stamp);
            folder.insert(path, Known { entry, stamp });
        }
        folder
    }

    /// Writes `tree` into a new folder.
    pub fn create(root: PathBuf, repo: &Repo, tree: &Tree) -> Result<Self> {
        untrusted::remove(&root)?;
        fs::create_dir_all(&root)?;
        let mut folder = Self::expecting(root, Tree::new(), None);
        let all =
            tree.iter().map(|(path, entry)| Change { path: path.clone(), before: None, after: Some(entry.clone()) });
        folder.write(repo, &all.collect::<Vec<_>>())?;
        Ok(folder)
    }

    pub fn save_stamps(&self, path: &Path) -> Result<()> {
        Ok(fs::write(path, postcard::to_stdvec(&self.files)?)?)
    }

    pub fn entry(&self, path: &[u8]) -> Option<&Entry> {
        self.files.get(path.as_bstr()).map(|known| &known.entry)
    }

    pub fn paths(&self) -> impl Iterator<Item = &BString> {
        self.files.keys()
    }

    /// The start of a file as it stands, if it is text.
    pub fn read_text(&self, path: &str, limit: usize) -> Option<String> {
        let bytes = untrusted::read_beneath(&self.root, Path::new(path), limit).ok()?;
        (!bytes.contains(&0)).then(|| bytes.to_str_lossy().into_owned())
    }

    /// Makes each path hold its `after`.
    pub fn write(&mut self, repo: &Repo, changes: &[Change]) -> Result<()> {
        for change in changes.iter().filter(|change| change.after.is_none()) {
            untrusted::remove_beneath(&self.root, as_path(&change.path))?;
        }
        let (paths, entries): (Vec<_>, Vec<_>) =
            changes.iter().filter_map(|change| Some((as_path(&change.path), change.after.as_ref()?))).unzip();
        repo.read_blobs(&entries, |index, content| {
            if index == 0 || paths[index].parent() != paths[index - 1].parent() {
                untrusted::make_parents(&self.root, paths[index])?;
            }
            Ok(untrusted::create(&self.root.join(paths[index]), entries[index].mode, content)?)
        })?;
        self.accept(changes)
    }

    /// Takes note that each path already holds its `after`.
    pub fn accept(&mut self, changes: &[Change]) -> Result<()> {
        for change in changes {
            let Some(entry) = change.after.clone() else {
                self.files.remove(&change.path);
                continue;
            };
            let stamp = Stamp::from(&self.root.join(as_path(&change.path)).symlink_metadata()?);
            self.newest = self.newest.max(stamp.changed);
            self.insert(change.path.clone(), Known { entry, stamp: Some(stamp) });
        }
        if changes.is_empty() { Ok(()) } else { self.await_next_tick() }
    }

    fn insert(&mut self, path: BString, known: Known) {
        for slash in path.rfind_iter("/") {
            if self.dirs.contains(path[..=slash].as_bstr()) {
                break;
            }
            self.dirs.insert(path[..=slash].into());
        }
        self.files.insert(path, known);
    }

    /// A time on the file system's clock, which no earlier write is after. An agent takes longer to start than the clock to tick.
    pub fn now(&self) -> Result<std::time::SystemTime> {
        let probe = self.root.with_extension("clock");
        fs::write(&probe, "tick")?;
        Ok(os::changed_at(&probe.metadata()?))
    }

    /// A write within the same tick of the file system's clock would leave a stamp unchanged.
    fn await_next_tick(&self) -> Result<()> {
        let probe = self.root.with_extension("clock");
        for _ in 0..2000 {
            fs::write(&probe, "tick")?;
            if Stamp::from(&probe.metadata()?).changed > self.newest {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        Ok(())
    }
}
