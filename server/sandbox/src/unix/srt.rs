//! Confinement through `srt`, which uses Seatbelt on macOS. It allows and denies paths but cannot move them, so each
//! scratch folder becomes a real one that holds links to its mounts, and the variables that name it are changed.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Backend, Confinement, Destination, Job, Mount, Network};

/// Where people keep their files. All else can be read.
const PRIVATE: &[&str] = &["/Users", "/Volumes", "/home", "/root", "/mnt", "/media", "/srv", "/tmp", "/var/tmp"];
/// srt lets every job write here, so one job could leave files for the next. Writing here is denied.
const SHARED_FOLDERS: &[&str] = &["/tmp/claude", "/private/tmp/claude"];
/// Claude Code and zsh ignore `TMPDIR`, and have variables of their own for it.
const TEMPORARY_FOLDERS: &str = r#"TMPDIR="$3" CLAUDE_CODE_TMPDIR="$3" TMPPREFIX="$3/zsh""#;
/// srt's own list has private addresses bypass its proxy, and they cannot be reached that way.
const NO_PROXY: &str = "NO_PROXY=localhost,127.0.0.1,::1 no_proxy=localhost,127.0.0.1,::1";
/// srt exits with 0 when its child is terminated, so the command's success is passed on as this number instead.
const SUCCESS: u8 = 199;
const TERMINATED: u8 = 143;

/// Adds `srt` and its arguments to the command line. The program that is added next runs confined. Keep the returned
/// folder until the job has ended.
pub(super) fn wrap(command: &mut Command, confinement: &Confinement, job: &Job) -> io::Result<TempDir> {
    // A socket's path must be short, and macOS's own temporary folder takes half of it.
    let stage = tempfile::Builder::new().prefix("loopspec").tempdir_in(Path::new("/tmp").canonicalize()?)?;
    let own = stage.path().join("srt");
    let scratch = stage.path().join("job");
    let places = Places::make(&confinement.mounts, &scratch)?;
    for (name, value) in &job.env {
        if let Some(path) = places.stand_in(Path::new(value)) {
            command.env(name, path);
        }
    }
    let temporary = scratch.join("tmp");
    fs::create_dir_all(&own)?;
    fs::create_dir_all(&temporary)?;
    // srt itself is not confined, so it must not find the workspace's programs. It also creates files where it starts.
    command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("TMPDIR", &own).current_dir(&own);
    // srt has no setting for the whole network.
    if let Network::Only { allowed, .. } = &confinement.network {
        fs::write(own.join("settings.json"), settings(confinement, allowed, job, &own, &scratch)?.to_string())?;
        command.arg(Backend::Srt.program()?).arg("--settings").arg(own.join("settings.json")).arg("--");
    }
    let run = format!(r#"cd "$1" && export PATH="$2" {TEMPORARY_FOLDERS} {NO_PROXY} && shift 3 && "$@""#);
    let enter = format!("{run}; exit $(($? == 0 ? {SUCCESS} : $? == {SUCCESS} ? 1 : $?))");
    command.args(["/bin/sh", "-c", &enter, "sh"]).arg(&job.dir);
    command.arg(job.env.get(std::ffi::OsStr::new("PATH")).cloned().unwrap_or_default()).arg(temporary);
    Ok(stage)
}

pub(super) fn exit_code_of_command(exit_code_of_srt: u8) -> u8 {
    match exit_code_of_srt {
        SUCCESS => 0,
        0 => TERMINATED,
        code => code,
    }
}

fn settings(
    confinement: &Confinement,
    allowed: &[Destination],
    job: &Job,
    own: &Path,
    scratch: &Path,
) -> io::Result<Value> {
    let mut readable = vec![std::env::current_exe()?, own.to_owned()];
    let mut writable = vec![scratch.to_owned()];
    for mount in &confinement.mounts {
        match mount {
            Mount::ReadOnly { from, .. } => readable.extend([from.clone()].into_iter().chain(from.canonicalize())),
            Mount::Writable { from, .. } => writable.push(from.canonicalize()?),
            Mount::Scratch(_) => {}
        }
    }
    // It runs helpers from its own package inside the sandbox.
    let program = Backend::Srt.program()?.canonicalize()?;
    readable.extend(program.ancestors().find(|dir| dir.ends_with("sandbox-runtime")).map(Path::to_owned));
    readable.extend(writable.iter().cloned());
    readable.retain(|path| path.exists());
    let private = PRIVATE.iter().map(PathBuf::from).chain([std::env::temp_dir()]).chain(confinement.hidden.clone());
    let hosts = allowed.iter().flat_map(|to| {
        to.port.map_or(vec![80, 443], |port| vec![port]).into_iter().map(move |port| format!("{}:{port}", to.host))
    });
    Ok(json!({
        "filesystem": {
            "denyRead": private.flat_map(|path| path.canonicalize()).flat_map(patterns).collect::<Vec<_>>(),
            "allowRead": readable.into_iter().flat_map(patterns).collect::<Vec<_>>(),
            "allowWrite": writable,
            "denyWrite": SHARED_FOLDERS,
        },
        "network": {
            "allowedDomains": hosts.collect::<Vec<_>>(),
            "deniedDomains": [],
            "allowUnixSockets": [scratch],
            // On macOS this opens the machine's own loopback, with all that listens on it.
            "allowLocalBinding": !job.services.is_empty() || allowed.iter().any(Destination::is_loopback),
        },
    }))
}

/// srt takes a path with one of these marks for a glob, and has no way to escape them.
fn patterns(path: PathBuf) -> Vec<String> {
    let pattern = path.to_string_lossy().replace(['*', '[', ']'], "?");
    if pattern.contains('?') { vec![format!("{pattern}/**"), pattern] } else { vec![pattern] }
}

/// Each mount's target and the path that stands in for it, outermost first.
struct Places(Vec<(PathBuf, PathBuf)>);

impl Places {
    fn make(mounts: &[Mount], scratch: &Path) -> io::Result<Self> {
        let mut mounts = Vec::from_iter(mounts);
        mounts.sort_by_key(|mount| mount.target().components().count());
        let mut places = Self(Vec::new());
        for (index, mount) in mounts.into_iter().enumerate() {
            let source = match mount {
                Mount::ReadOnly { from, .. } | Mount::Writable { from, .. } => from.clone(),
                Mount::Scratch(_) => {
                    let folder = scratch.join(index.to_string());
                    fs::create_dir_all(&folder).map(|()| folder)?
                }
            };
            if let Some(link) = places.stand_in(mount.target()).filter(|link| *link != source) {
                fs::create_dir_all(link.parent().unwrap_or(scratch))?;
                fs::remove_dir_all(&link).or_else(|_| fs::remove_file(&link)).ok();
                std::os::unix::fs::symlink(&source, link)?;
            }
            places.0.push((mount.target().to_owned(), source));
        }
        Ok(places)
    }

    /// The real path to use in place of `path`, or `None` if that is `path` itself.
    fn stand_in(&self, path: &Path) -> Option<PathBuf> {
        let (place, inner) = self.0.iter().rev().find_map(|(to, place)| Some((place, path.strip_prefix(to).ok()?)))?;
        Some(place.iter().chain(inner).collect::<PathBuf>()).filter(|moved| moved != path)
    }
}
