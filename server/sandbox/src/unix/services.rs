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
/// A server listens a moment before it answers.
const GRACE: Duration = Duration::from_millis(200);

/// `is_optional` lets the command run even if a service fails.
pub(crate) fn words(services: &[Service], is_optional: bool) -> Vec<String> {
    let each = services.iter().flat_map(|service| {
        let sign = if service.must_exit { "exits" } else { "listens" };
        [sign.to_owned(), service.patience.as_millis().to_string(), service.command.clone()]
    });
    let start = [COMMAND, if is_optional { "optional" } else { "required" }].map(str::to_owned);
    start.into_iter().chain(each).chain(["--".to_owned()]).collect()
}

pub fn main(args: Vec<OsString>) -> io::Result<ExitCode> {
    let (need, mut rest) = args.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    loop {
        match rest {
            [end, program, arguments @ ..] if end == "--" => return Err(Command::new(program).args(arguments).exec()),
            [sign, patience, command, more @ ..] => {
                let patience = Duration::from_millis(patience.to_string_lossy().parse().map_err(io::Error::other)?);
                if let Some(problem) = start(command, sign == "exits", patience)? {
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
    let (mut log, started, mut listening_since) = (tempfile::tempfile()?, Instant::now(), None);
    let mut bash = Command::new(BASH[0]);
    bash.args(&BASH[1..]).arg(command).process_group(0);
    let mut child = bash.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
    let problem = loop {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(None),
            Some(status) => break format!("ended with {status}"),
            None if listening_since.is_some_and(|since: Instant| since.elapsed() > GRACE) => return Ok(None),
            None if started.elapsed() > patience => break "neither exited nor listened: end it with `&`".to_owned(),
            None => std::thread::sleep((started.elapsed() / 10).clamp(GRACE / 20, GRACE)),
        }
        listening_since = (!must_exit && listens(child.id())).then(|| listening_since.unwrap_or_else(Instant::now));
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
            listeners.extend(
                fields.get(inode).filter(|_| fields[state] == listening).map(|inode| format!("socket:[{inode}]")),
            );
        }
    }
    let members = processes::all().filter(|process| process.group == group);
    let mut files =
        members.flat_map(|process| fs::read_dir(format!("/proc/{}/fd", process.id)).into_iter().flatten().flatten());
    !listeners.is_empty()
        && files
            .any(|file| fs::read_link(file.path()).is_ok_and(|target| listeners.contains(&*target.to_string_lossy())))
}
