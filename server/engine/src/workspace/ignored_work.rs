//! Finds what an agent has written where git does not look, so that the result can say what it lacks.

use std::path::Path;
use std::time::SystemTime;

use super::{Scan, Workspace};
use crate::os;
use crate::paths::as_path;
use crate::paths::is_byproduct;

/// How far one ignored folder is searched.
const MAX_ENTRIES: usize = 5000;

impl Workspace {
    /// The ignored paths that have been written since `since`. Caches, dependencies and rebuilt products are not work.
    pub fn ignored_work(&self, scan: &Scan, since: SystemTime) -> Vec<String> {
        let mut work = Vec::new();
        for path in
            scan.ignored.iter().filter(|path| !self.is_byproduct(path) && !self.provisions.read_only.contains(path))
        {
            let is_folder = path.ends_with(b"/");
            let mut written = self.written_files(as_path(path), since).into_iter();
            if is_folder && self.provisions.provided.contains(path) {
                let pristine = self.base.join("pristine/tree");
                work.extend(written.filter(|file| pristine.join(file).symlink_metadata().is_err()));
            } else if written.next().is_some() && !self.is_unchanged_copy(as_path(path)) {
                work.push(path.to_string());
            }
        }
        work.sort();
        work
    }

    fn written_files(&self, path: &Path, since: SystemTime) -> Vec<String> {
        let root = self.folder.root.clone();
        let mut walk = ignore::WalkBuilder::new(root.join(path));
        walk.standard_filters(false).filter_entry(move |entry| {
            let inner = entry.path().strip_prefix(&root).unwrap_or(entry.path()).to_string_lossy();
            let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
            !is_byproduct(&root, format!("{inner}{slash}").as_bytes())
        });
        // The walk would follow a link at its very start.
        if self.folder.root.join(path).is_symlink() {
            return Vec::new();
        }
        let entries = walk.build().flatten().take(MAX_ENTRIES);
        let written = entries
            .filter(|entry| entry.metadata().is_ok_and(|found| found.is_file() && os::changed_at(&found) > since));
        written
            .filter_map(|entry| Some(entry.path().strip_prefix(&self.folder.root).ok()?.to_string_lossy().into_owned()))
            .collect()
    }

    fn is_unchanged_copy(&self, path: &Path) -> bool {
        let read = |root: &Path| crate::untrusted::read_beneath(root, path, 1 << 20).ok();
        read(&self.base.join("pristine/tree")).is_some_and(|before| Some(before) == read(&self.folder.root))
    }
}
