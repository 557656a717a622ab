//! Finds what the programs on `PATH` need in order to run, without showing the rest of the home folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

pub(crate) const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store"];
/// A folder that holds one of these beside its `bin` is an installation, and is shown whole.
const INSTALLATION_MARKS: &[&str] = &["lib", "lib64", "libexec", "installs", "pyvenv.cfg", "VERSION", "tools/image"];
/// These hold thousands of the distribution's own links, which lead nowhere else.
const DISTRIBUTION_BINS: &[&str] = &["/usr/bin", "/usr/sbin", "/bin", "/sbin"];
const MAX_LINK_HOPS: usize = 16;

/// The first file of this name in an absolute folder on `PATH`. Relative folders are skipped, as they could lead into a
/// repository.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let name = &format!("{name}{}", std::env::consts::EXE_SUFFIX);
    std::env::split_paths(&path).filter(|dir| dir.is_absolute()).map(|dir| dir.join(name)).find(|file| file.is_file())
}

/// The folders `bins`, the targets of the links in them, and the installations around both. None is inside another.
pub fn toolchains(bins: impl IntoIterator<Item = PathBuf>, home: &Path) -> Vec<PathBuf> {
    // These mix programs with the user's data.
    let is_too_wide = |dir: &Path| home.join(".local/share").starts_with(dir) || dir == Path::new("/tmp");
    let mut pending: Vec<PathBuf> = bins.into_iter().collect();
    let mut seen = BTreeSet::new();
    let mut found = BTreeSet::new();
    while let Some(bin) = pending.pop() {
        let is_distributions = DISTRIBUTION_BINS.iter().any(|dir| bin == Path::new(dir));
        if is_distributions || is_too_wide(&bin) || !bin.is_absolute() || !bin.is_dir() || !seen.insert(bin.clone()) {
            continue;
        }
        match bin.parent() {
            Some(prefix) if prefix == home.join(".local") => found.extend([prefix.join("lib"), bin.clone()]),
            Some(prefix) if !is_too_wide(prefix) && is_installation(prefix) => {
                found.insert(prefix.to_owned());
            }
            _ => {
                found.insert(bin.clone());
            }
        }
        let entries = fs::read_dir(&bin).into_iter().flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        for target in links.flat_map(|link| hops(link.path())).filter(|target| target.parent() != Some(&bin)) {
            let packages = target.ancestors().filter(|dir| dir.ends_with("node_modules")).last();
            if let Some(packages) = packages {
                found.insert(packages.to_owned());
            } else if let Some(dir) = target.parent()
                && dir.ends_with("bin")
            {
                pending.push(dir.to_owned());
            } else if target.is_file() {
                found.insert(target);
            }
        }
    }
    let mut outermost: Vec<PathBuf> = Vec::new();
    for path in found.into_iter().filter(|path| path.exists() && !is_system(path)) {
        if !outermost.last().is_some_and(|outer| path.starts_with(outer)) {
            outermost.push(path);
        }
    }
    outermost
}

/// Whether every confined job sees the path anyway.
pub fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|dir| path.starts_with(dir))
}

fn is_installation(prefix: &Path) -> bool {
    INSTALLATION_MARKS.iter().any(|mark| prefix.join(mark).exists())
}

/// Each path that a link leads through, since all of them must be there for it to resolve.
fn hops(link: PathBuf) -> impl Iterator<Item = PathBuf> {
    let next = |path: &PathBuf| {
        let target = fs::read_link(path).ok()?;
        let joined = path.parent()?.join(&target);
        let is_plain = !target.components().any(|part| part == std::path::Component::ParentDir);
        if is_plain { Some(joined) } else { Some(joined.parent()?.canonicalize().ok()?.join(joined.file_name()?)) }
    };
    std::iter::successors(Some(link), next).skip(1).take(MAX_LINK_HOPS)
}
