//! Runs inside a job, before its command: starts each service, and waits until it is ready.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use super::{BASH, processes};
use crate::Service;
use crate::job::SERVICE_COMPLAINT;

pub const COMMAND: &str = "__serve";
/// How long to wait after a server starts to listen, as it may not answer at once.
const GRACE: Duration = Duration::from_millis(200);

/// The arguments for [`main`], up to the job's own command. `is_optional` lets that run even if a service fails.
pub(crate) fn words(services: &[Service], is_optional: bool) -> Vec<String> {
    let need = if is_optional { "optional" } else { "required" };
    let mut words = vec![COMMAND.to_owned(), need.to_owned()];
    for service in services {
        let ready_when = if service.must_exit { "exits" } else { "listens" };
        words.extend([ready_when.to_owned(), service.patience.as_millis().to_string(), service.command.clone()]);
    }
    words.push("--".to_owned());
    words
}

pub fn main(args: Vec<OsString>) -> io::Result<ExitCode> {
    let (need, mut rest) = args.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    loop {
        match rest {
            [end, program, arguments @ ..] if end == "--" => return Err(Command::new(program).args(arguments).exec()),
            [ready_when, patience, command, more @ ..] => {
                let patience = Duration::from_millis(patience.to_string_lossy().parse().map_err(io::Error::other)?);
                if let Some(problem) = start(command, ready_when == "exits", patience)? {
                    eprintln!("{SERVICE_COMPLAINT}: `{}` {problem}", command.display());
                    if need == "required" {
                        return Ok(ExitCode::FAILURE);
                    }
                }
                rest = more;
            }
            _ => return Err(io::ErrorKind::InvalidInput.into()),
        }
    }
}

/// A service is ready when it exits with 0, or stays in the foreground and listens. Gives what went wrong, if anything.
fn start(command: &OsStr, must_exit: bool, patience: Duration) -> io::Result<Option<String>> {
    let mut log = tempfile::tempfile()?;
    let started = Instant::now();
    let mut listening_since = None;
    let mut bash = Command::new(BASH[0]);
    bash.args(&BASH[1..]).arg(command).process_group(0);
    let mut child = bash.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
    let problem = loop {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(None),
            Some(status) => break format!("ended with {status}"),
            None if listening_since.is_some_and(|since: Instant| since.elapsed() > GRACE) => return Ok(None),
            None if started.elapsed() > patience => {
                break "neither exited nor listened on a socket: put `&` after it".to_owned();
            }
            None => std::thread::sleep((started.elapsed() / 10).clamp(GRACE / 20, GRACE)),
        }
        if must_exit || !listens(child.id()) {
            listening_since = None;
        } else if listening_since.is_none() {
            listening_since = Some(Instant::now());
        }
    };
    let mut output = Vec::new();
    log.seek(io::SeekFrom::Start(log.metadata()?.len().saturating_sub(4096)))?;
    log.take(4096).read_to_end(&mut output)?;
    Ok(Some(format!("{problem}\n{}", String::from_utf8_lossy(&output))))
}

/// Whether a process of the group holds a listening socket. A daemon has left the group, and its starter is waited for.
fn listens(group: u32) -> bool {
    if cfg!(target_os = "macos") {
        let lsof =
            Command::new("/usr/sbin/lsof").args(["-anP", "-iTCP", "-sTCP:LISTEN", &format!("-g{group}")]).output();
        return lsof.is_ok_and(|listed| !listed.stdout.is_empty());
    }
    // Each table's column for the state, its value for a listener, and the column for the inode.
    let tables = [("tcp", 3, "0A", 9), ("tcp6", 3, "0A", 9), ("unix", 3, "00010000", 6)];
    let mut listeners = HashSet::new();
    for (table, state, listening, inode) in tables {
        for line in fs::read_to_string(format!("/proc/net/{table}")).unwrap_or_default().lines() {
            let fields: Vec<_> = line.split_whitespace().collect();
            if let Some(inode) = fields.get(inode)
                && fields[state] == listening
            {
                listeners.insert(format!("socket:[{inode}]"));
            }
        }
    }
    if listeners.is_empty() {
        return false;
    }
    let is_listener = |file: fs::DirEntry| {
        fs::read_link(file.path()).is_ok_and(|target| listeners.contains(&*target.to_string_lossy()))
    };
    for process in processes::all().filter(|process| process.group == group) {
        if let Ok(open_files) = fs::read_dir(format!("/proc/{}/fd", process.id))
            && open_files.flatten().any(is_listener)
        {
            return true;
        }
    }
    false
}
