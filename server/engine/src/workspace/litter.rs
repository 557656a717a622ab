//! What tools leave behind in projects that do not ignore it. It is never part of a change.

use std::path::Path;

use bstr::ByteSlice;

use super::as_path;

const FOLDERS: &[&str] = &[
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".hypothesis",
    ".tox",
    ".nox",
    ".nyc_output",
    ".gradle",
    ".turbo",
];
const GEMS: &str = "vendor/bundle";
const FILES: &[&str] = &[".coverage", ".eslintcache", "Cargo.lock", "uv.lock"];
const ENDINGS: &[&str] = &[".egg-info", ".tsbuildinfo", ".pyc", ".profraw"];
/// A folder that holds one of these is a cache, an environment or a coverage report, whatever it is called.
const MARKS: &[&str] =
    &["CACHEDIR.TAG", ".rustc_info.json", "pyvenv.cfg", "lcov-report", "coverage-final.json", "coverage_html_cb.js"];

/// For a path that git does not track. A folder's path ends in `/`.
pub fn is_litter(root: &Path, path: &[u8]) -> bool {
    let name = as_path(path).file_name().unwrap_or_default().to_string_lossy();
    let is_marked = || MARKS.iter().any(|mark| root.join(as_path(path)).join(mark).symlink_metadata().is_ok());
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        || match path.ends_with_str("/") {
            true => FOLDERS.contains(&&*name) || as_path(path).ends_with(GEMS) || is_marked(),
            false => FILES.contains(&&*name) || name.starts_with(".coverage."),
        }
}

/// Installed packages: a `node_modules`, a bundle of gems or a virtual environment.
pub fn is_dependencies(root: &Path, path: &[u8]) -> bool {
    let dir = root.join(as_path(path));
    ((dir.ends_with("node_modules") || dir.ends_with(GEMS)) && dir.is_dir()) || dir.join("pyvenv.cfg").is_file()
}
