//! File operations in a folder that an agent has written to: no link is followed out of it, and nothing blocks.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use bstr::ByteSlice;
use cap_fs_ext::OpenOptionsSyncExt;
use cap_std::fs::{Dir, OpenOptions};

use crate::mode::Mode;
use crate::os;

/// Opens a file, if it is a regular one below `root`.
pub fn open_beneath(root: &Path, path: &Path) -> io::Result<File> {
    let root = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
    let file = root.open_with(path, OpenOptions::new().read(true).nonblock(true))?.into_std();
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok(file)
}

/// The first `limit` bytes of a regular file below `root`.
pub fn read_beneath(root: &Path, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_beneath(root, path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether every folder between `root` and `path` exists and is not a link.
pub fn has_real_parents(root: &Path, path: &Path) -> bool {
    path.ancestors().skip(1).all(|dir| root.join(dir).symlink_metadata().is_ok_and(|found| found.is_dir()))
}

/// Removes a file or a whole folder, even one made read-only, as some package caches are. It may be missing.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            os::set_mode(path, 0o700)?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
        _ => fs::remove_file(path),
    }
}

/// Removes `path`, and the folders that this leaves empty.
pub fn remove_beneath(root: &Path, path: &Path) -> io::Result<()> {
    if has_real_parents(root, path) {
        remove(&root.join(path))?;
        for dir in path.ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty()) {
            if fs::remove_dir(root.join(dir)).is_err() {
                break;
            }
        }
    }
    Ok(())
}

/// Creates the folders above `path`, and removes any file or link that is in their way.
pub fn make_parents(root: &Path, path: &Path) -> io::Result<()> {
    let mut dir = root.to_owned();
    for part in path.parent().into_iter().flatten() {
        dir.push(part);
        if !dir.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            remove(&dir)?;
            fs::create_dir(&dir)?;
        }
    }
    Ok(())
}

/// Writes a new file or link in place of whatever is at `path`. It gets a fresh mtime, so build tools notice it.
pub fn create(path: &Path, mode: Mode, content: &mut dyn Read) -> io::Result<()> {
    if mode == Mode::Link {
        let mut target = Vec::new();
        content.read_to_end(&mut target)?;
        return remove(path).and_then(|()| os::symlink(target.to_os_str_lossy(), path));
    }
    let open = || os::create_new(path, if mode == Mode::File { 0o666 } else { 0o777 });
    let mut file = open().or_else(|_| remove(path).and_then(|()| open()))?;
    io::copy(content, &mut file).map(drop)
}
