//! What tools leave behind in projects that do not ignore it: caches, reports and packages. It is never part of a change.

use std::path::Path;
use std::sync::LazyLock;

use crate::STACKS;

pub struct Byproducts {
    /// A folder's name ends in `/`. A `*` may stand at the start or at the end.
    pub names: &'static str,
    /// A folder that holds one of these is a byproduct, whatever it is called.
    pub markers: &'static str,
    /// Caches that can hide a quick edit, and so are removed before the checks run.
    pub stale_folders: &'static str,
}

fn collect(field: fn(&Byproducts) -> &'static str) -> Vec<&'static str> {
    STACKS.iter().flat_map(|stack| field(&stack.byproducts).split_whitespace()).collect()
}

static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| collect(|found| found.names));
static MARKERS: LazyLock<Vec<&str>> = LazyLock::new(|| collect(|found| found.markers));
static STALE_FOLDERS: LazyLock<Vec<&str>> = LazyLock::new(|| collect(|found| found.stale_folders));

fn has_name(path: &str, name: &str) -> bool {
    if let Some(ending) = name.strip_prefix('*') {
        return path.trim_end_matches('/').ends_with(ending);
    }
    if let Some(start) = name.strip_suffix('*') {
        return path.rsplit('/').next().is_some_and(|file| file.starts_with(start));
    }
    path.strip_suffix(name).is_some_and(|above| above.is_empty() || above.ends_with('/'))
}

/// For a path below `root` that git does not track. A folder's path ends in `/`.
pub fn is_byproduct(root: &Path, path: &str) -> bool {
    let holds = |marker: &&str| root.join(path).join(marker).symlink_metadata().is_ok();
    NAMES.iter().any(|name| has_name(path, name)) || (path.ends_with('/') && MARKERS.iter().any(holds))
}

pub fn is_stale_cache(path: &str) -> bool {
    STALE_FOLDERS.iter().any(|name| has_name(path, name))
}
