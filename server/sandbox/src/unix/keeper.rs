//! The parent of a job. It adopts every orphan, and kills them all when the job's main process exits or when its own
//! stdin closes. The runner holds the other end of that pipe, so even `kill -9` of the runner closes it.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::thread;

use rustix::process::{self, Pid, Signal, WaitOptions};

pub const COMMAND: &str = "__keep";

/// Takes the input file, or an empty word, then the program and its arguments.
pub fn main(args: Vec<OsString>) -> io::Result<ExitCode> {
    let [input, program, arguments @ ..] = &args[..] else { return Err(io::ErrorKind::InvalidInput.into()) };
    process::setsid()?;
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    let input = if input.is_empty() { None } else { Some(File::open(input)?) };
    // A pipe, since a job could open a file again for writing through /proc/self/fd.
    let stdin = if input.is_some() { Stdio::piped() } else { Stdio::null() };
    let mut child = Command::new(program).args(arguments).stdin(stdin).process_group(0).spawn()?;
    if let Some((mut input, mut stdin)) = input.zip(child.stdin.take()) {
        thread::spawn(move || io::copy(&mut input, &mut stdin));
    }
    thread::spawn(|| {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        kill_children();
    });

    let status = loop {
        match process::wait(WaitOptions::empty())? {
            Some((pid, status)) if pid == Pid::from_child(&child) => break status,
            _ => {}
        }
    };
    // On macOS a process cannot adopt orphans, so there only the job's process group can be killed.
    process::kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
    // When a child dies this process adopts its children, so kill again until none is left.
    while let Ok(reaped) = process::wait(WaitOptions::NOHANG) {
        if reaped.is_none() {
            kill_children();
            process::wait(WaitOptions::empty()).ok();
        }
    }
    Ok(super::exit_code(status.exit_status(), status.terminating_signal()).into())
}

fn kill_children() {
    let children = super::processes::all().filter(|found| found.parent == std::process::id());
    for pid in children.filter_map(|child| Pid::from_raw(child.id.cast_signed())) {
        process::kill_process_group(pid, Signal::KILL).ok();
        process::kill_process(pid, Signal::KILL).ok();
    }
}
