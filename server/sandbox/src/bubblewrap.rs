//! Confinement on Linux: an empty root, the mounts that were asked for, and namespaces for everything.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::mounts::arrange;
use crate::{Confinement, Exit, Job, Mount, Network, Watcher, find_program, relay};

pub(crate) const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store"];
/// Files in the system's folders that only root could read.
const ROOTS_SECRETS: &[&str] = &["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private"];
const WAY_OUT: &str = "Inside a container that already confines the agent, set `sandbox = false` in [guardrail].";

fn program() -> io::Result<PathBuf> {
    find_program("bwrap").ok_or_else(|| {
        let remedy =
            "bubblewrap is not installed. Install it: `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`";
        io::Error::new(io::ErrorKind::NotFound, remedy)
    })
}

/// Adds the words that confine whatever follows them.
pub(crate) fn wrap(command: &mut Command, confinement: &Confinement, job: &Job) -> io::Result<()> {
    command.arg(program()?).args(["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    let mut mounts =
        vec![Mount::Scratch("/tmp".into()), Mount::Scratch("/var/tmp".into()), Mount::shown("/sys/devices/system/cpu")];
    for folder in SYSTEM {
        match std::fs::read_link(folder) {
            Ok(target) => drop(command.arg("--symlink").arg(target).arg(folder)),
            Err(_) => mounts.push(Mount::shown(folder)),
        }
    }
    if rustix::process::geteuid().is_root() {
        // Databases refuse to run as root.
        command
            .args(["--unshare-user", "--uid", "65534", "--gid", "65534"].iter().filter(|_| !job.services.is_empty()));
        mounts.extend(ROOTS_SECRETS.iter().map(Path::new).filter(|path| path.exists()).map(
            |path| match path.is_dir() {
                true => Mount::Scratch(path.into()),
                false => Mount::ReadOnly { from: "/dev/null".into(), to: path.into() },
            },
        ));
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

/// Whether a confined job's exit status is bubblewrap's own or a service's, and so says nothing about the command.
pub fn is_launch_failure(exit: Exit, output: &str) -> bool {
    let is_bubblewraps = output.starts_with("bwrap: ") && output.lines().count() == 1;
    exit == Exit::Code(1) && (is_bubblewraps || output.starts_with(crate::services::COMPLAINT))
}

/// Proves on a real job that the sandbox starts and confines, as `bwrap --version` succeeds even where it cannot.
/// `secret` is a file that the job must not see. The error says what to do.
pub fn self_test(mut job: Job, secret: &Path) -> Result<(), String> {
    job.command = r#"[[ ! -e $SECRET && ! -w /usr && $$ -lt 9 ]]"#.to_owned();
    job.services.clear();
    job.env.insert("SECRET".into(), secret.into());
    let mut output = Collected::default();
    let problem = match job.run(&mut output) {
        Ok(Exit::Code(0)) => return Ok(()),
        Err(error) => error.to_string(),
        Ok(_) if output.0.is_empty() => "the sandbox started but did not confine its test command".to_owned(),
        Ok(_) => format!(
            "bubblewrap cannot start: {}. If user namespaces are blocked, as on Ubuntu 24.04, allow them for bwrap with \
             the AppArmor profile `bwrap-userns-restrict` from the package `apparmor-profiles`",
            String::from_utf8_lossy(&output.0).trim().trim_end_matches('.')
        ),
    };
    Err(format!("{problem}. {WAY_OUT}"))
}

#[derive(Default)]
struct Collected(Vec<u8>);

impl Watcher for Collected {
    fn output(&mut self, bytes: &[u8], _: bool) {
        self.0.extend(bytes);
    }

    fn should_end(&mut self) -> bool {
        false
    }
}
