//! Confinement on Linux: an empty root, the mounts that were asked for, and namespaces for everything.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::path::PathBuf;
use std::process::Command;

use super::relay;
use crate::toolchains::SYSTEM;
use crate::{Backend, Confinement, Job, Mount, Network};

/// Files in the system's folders that only root could read.
const ROOTS_SECRETS: &[&str] = &["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private"];

/// Adds `bwrap` and its arguments to the command line. The program that is added next runs confined.
pub(crate) fn wrap(command: &mut Command, confinement: &Confinement, job: &Job) -> io::Result<()> {
    command.arg(Backend::Bubblewrap.program()?).args([
        "--unshare-all",
        "--die-with-parent",
        "--new-session",
        "--cap-drop",
        "ALL",
    ]);
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    let mut mounts =
        vec![Mount::Scratch("/tmp".into()), Mount::Scratch("/var/tmp".into()), Mount::shown("/sys/devices/system/cpu")];
    for folder in SYSTEM {
        match std::fs::read_link(folder) {
            Ok(target) => {
                command.arg("--symlink").arg(target).arg(folder);
            }
            Err(_) => mounts.push(Mount::shown(folder)),
        }
    }
    if rustix::process::geteuid().is_root() {
        // Databases refuse to run as root.
        if !job.services.is_empty() {
            command.args(["--unshare-user", "--uid", "65534", "--gid", "65534"]);
        }
        for secret in ROOTS_SECRETS.iter().map(Path::new) {
            if secret.is_dir() {
                mounts.push(Mount::Scratch(secret.into()));
            } else if secret.exists() {
                mounts.push(Mount::ReadOnly { from: "/dev/null".into(), to: secret.into() });
            }
        }
    }
    let mut relay_words: Vec<OsString> = Vec::new();
    match &confinement.network {
        Network::Whole => {
            command.arg("--share-net");
            mounts.extend(Path::new("/etc/resolv.conf").canonicalize().map(Mount::shown));
        }
        Network::Only { allowed, sockets } if !allowed.is_empty() => {
            mounts.push(Mount::ReadOnly { from: sockets.clone(), to: relay::SOCKETS.into() });
            relay_words = vec![relay::PROGRAM.into(), relay::COMMAND.into()];
        }
        Network::Only { .. } => {}
    }
    if !relay_words.is_empty() || !job.services.is_empty() {
        mounts.push(Mount::ReadOnly { from: std::env::current_exe()?, to: relay::PROGRAM.into() });
    }
    mounts.extend(confinement.mounts.iter().cloned());
    mounts.retain(|mount| !matches!(mount, Mount::ReadOnly { from, .. } if !from.exists()));
    for mount in arrange(mounts, &confinement.hidden) {
        match mount {
            Mount::ReadOnly { from, to } => command.arg("--ro-bind").args([from, to]),
            Mount::Writable { from, to } => command.arg("--bind").args([from, to]),
            Mount::Scratch(to) => command.arg("--tmpfs").arg(to),
        };
    }
    command.args(["--remount-ro", "/", "--chdir"]).arg(&job.dir).arg("--").args(relay_words);
    Ok(())
}

/// Outer mounts first, with a cover over each hidden folder that one of them would show.
fn arrange(mut mounts: Vec<Mount>, hidden: &[PathBuf]) -> Vec<Mount> {
    let shown: Vec<_> = mounts
        .iter()
        .filter_map(|mount| match mount {
            Mount::ReadOnly { from, to } => Some((from.canonicalize().ok()?, to.clone())),
            _ => None,
        })
        .collect();
    let mut covers: Vec<PathBuf> = Vec::new();
    for secret in hidden.iter().filter_map(|secret| secret.canonicalize().ok()) {
        for (from, to) in &shown {
            let Ok(inner) = secret.strip_prefix(from) else { continue };
            let place = to.join(inner);
            let is_between = |other: &Path| place.starts_with(other) && other.starts_with(to) && other != to;
            if !mounts.iter().map(Mount::target).chain(covers.iter().map(PathBuf::as_path)).any(is_between) {
                covers.push(place);
            }
        }
    }
    mounts.extend(covers.into_iter().map(Mount::Scratch));
    mounts.sort_by_key(|mount| mount.target().components().count());
    mounts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hidden_folder_is_covered_only_where_it_would_show() {
        let hidden = ["/usr/lib".into(), "/usr/share".into(), "/etc".into()];
        let own = Mount::Writable { from: "/elsewhere".into(), to: "/usr/share".into() };
        let arranged = arrange(vec![own.clone(), Mount::shown("/usr")], &hidden);
        assert_eq!(arranged, [Mount::shown("/usr"), own, Mount::Scratch("/usr/lib".into())]);
    }
}
