//! What differs between systems. On Windows the engine only reads specs and records, so most of this is stubs there.

use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::time::SystemTime;

pub use system::*;

/// When the file or its attributes last changed.
pub fn changed_at(metadata: &Metadata) -> SystemTime {
    let (seconds, nanoseconds) = ctime(metadata);
    SystemTime::UNIX_EPOCH + std::time::Duration::new(seconds.max(0) as u64, nanoseconds as u32)
}

/// Replaces the file in one step, so that a crash or a full disk leaves it as it was.
pub fn write_whole(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    io::Write::write_all(&mut draft, bytes.as_ref())?;
    Ok(draft.persist(path).map(drop)?)
}

pub fn is_after(time: SystemTime, moment: jiff::Timestamp) -> bool {
    time.duration_since(SystemTime::UNIX_EPOCH)
        .is_ok_and(|since| since.as_nanos().cast_signed() > moment.as_nanosecond())
}

#[cfg(unix)]
mod system {
    use std::fs::{self, File, Metadata, Permissions};
    use std::io;
    pub use std::os::unix::fs::symlink;
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::Command;

    use rustix::fs::{CWD, RenameFlags, renameat_with};

    pub fn mode(metadata: &Metadata) -> u32 {
        metadata.mode()
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, Permissions::from_mode(mode))
    }

    pub fn create_new(path: &Path, mode: u32) -> io::Result<File> {
        File::options().write(true).create_new(true).mode(mode).open(path)
    }

    /// Trades two files' places in one step. Not every file system can.
    pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
        Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
    }

    pub fn ctime(metadata: &Metadata) -> (i64, i64) {
        (metadata.ctime(), metadata.ctime_nsec())
    }

    pub fn inode(metadata: &Metadata) -> u64 {
        metadata.ino()
    }

    /// Gives the command its own process group, which the terminal's Ctrl-C does not reach.
    pub fn in_own_group(command: &mut Command) -> &mut Command {
        command.process_group(0)
    }

    pub fn free_bytes(dir: &Path) -> Option<u64> {
        let space = dir.ancestors().find_map(|dir| rustix::fs::statvfs(dir).ok())?;
        (space.f_blocks > 0).then(|| space.f_bavail * space.f_frsize)
    }
}

#[cfg(windows)]
mod system {
    use std::fs::{File, Metadata};
    use std::io;
    use std::os::windows::fs::MetadataExt;
    pub use std::os::windows::fs::symlink_file as symlink;
    use std::path::Path;
    use std::process::Command;

    pub fn mode(_: &Metadata) -> u32 {
        0o666
    }

    pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
        Ok(())
    }

    pub fn create_new(path: &Path, _: u32) -> io::Result<File> {
        File::create_new(path)
    }

    pub fn exchange(_: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn ctime(metadata: &Metadata) -> (i64, i64) {
        let time = metadata.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        time.map_or((0, 0), |time| (time.as_secs().cast_signed(), time.subsec_nanos().into()))
    }

    pub fn inode(metadata: &Metadata) -> u64 {
        metadata.creation_time()
    }

    pub fn in_own_group(command: &mut Command) -> &mut Command {
        command
    }

    pub fn free_bytes(_: &Path) -> Option<u64> {
        None
    }
}
