//! Paths as git gives them: bytes, from the repository's root. A folder's path ends in `/`.

use std::path::Path;

use bstr::ByteSlice;
use loopspec_stacks::{byproducts, packages};

pub fn as_path(bytes: &[u8]) -> &Path {
    // Only Windows has bytes that are no path.
    bytes.strip_suffix(b"/").unwrap_or(bytes).to_path().unwrap_or(Path::new("?"))
}

/// Whether a path that git does not track is a cache, a report or installed packages.
pub fn is_byproduct(root: &Path, path: &[u8]) -> bool {
    byproducts::is_byproduct(root, &path.to_str_lossy())
}

/// Whether it is a folder of installed packages.
pub fn is_dependencies(root: &Path, path: &[u8]) -> bool {
    packages::folder_at(&root.join(as_path(path))).is_some()
}
