use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::proxy::Proxy;
use crate::{Destination, Mount, Service, bubblewrap, keeper, relay, services};

pub(crate) const BASH: &[&str] = &["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c", "--"];

/// One command for `bash -e -o pipefail`, with no terminal.
#[derive(Default)]
pub struct Job {
    pub command: String,
    /// The working directory, as the command sees it.
    pub dir: PathBuf,
    /// The whole environment.
    pub env: BTreeMap<OsString, OsString>,
    /// A file to feed to stdin.
    pub input: Option<PathBuf>,
    /// Keeps stderr out of stdout, which is then fit to be parsed.
    pub parts_streams: bool,
    pub confinement: Option<Confinement>,
    /// Started before the command, and ended with it.
    pub services: Vec<Service>,
    /// The command runs even if a service does not start.
    pub can_do_without_services: bool,
}

/// What a confined job sees besides the system's own folders.
pub struct Confinement {
    pub mounts: Vec<Mount>,
    /// Folders that stay out of sight even where a mount holds them.
    pub hidden: Vec<PathBuf>,
    pub network: Network,
}

pub enum Network {
    /// Everything that the machine reaches.
    Whole,
    /// A loopback of its own, and these. `sockets` is a private folder for the way out.
    Only { allowed: Vec<Destination>, sockets: PathBuf },
}

pub trait Watcher {
    /// Unless the streams are parted, all comes as stdout, in the order written.
    fn output(&mut self, bytes: &[u8], is_stdout: bool);
    /// Asked after each piece of output, and at least every 25 ms.
    fn should_end(&mut self) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(u8),
    /// The watcher ended it.
    Ended,
}

const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 25_000_000 };

impl Job {
    /// Returns once no process of the job is left.
    pub fn run(&self, watcher: &mut dyn Watcher) -> io::Result<Exit> {
        let _proxy = match self.confinement.as_ref().map(|confinement| &confinement.network) {
            Some(Network::Only { allowed, sockets }) if !allowed.is_empty() => Some(Proxy::start(allowed, sockets)?),
            _ => None,
        };
        let (stdout, writer) = io::pipe()?;
        let (stderr, error_writer) = match self.parts_streams {
            true => io::pipe().map(|(reader, writer)| (Some((reader, false)), writer))?,
            false => (None, writer.try_clone()?),
        };
        let mut keeper = self.command()?.stdout(writer).stderr(error_writer).spawn()?;
        let was_ended = follow(&mut keeper, [(stdout, true)].into_iter().chain(stderr).collect(), watcher);
        drop(keeper.stdin.take());
        let status = keeper.wait()?;
        Ok(if was_ended? { Exit::Ended } else { Exit::Code(crate::exit_code(status.code(), status.signal())) })
    }

    fn command(&self) -> io::Result<Command> {
        // This path still works after the executable has been replaced by an upgrade.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("loopspec").arg(keeper::COMMAND).arg(self.input.clone().unwrap_or_default());
        command.env_clear().envs(&self.env).stdin(Stdio::piped());
        match &self.confinement {
            Some(confinement) => bubblewrap::wrap(&mut command, confinement, self)?,
            None => drop(command.current_dir(&self.dir)),
        }
        if !self.services.is_empty() {
            command.arg(if self.confinement.is_some() { relay::PROGRAM } else { "/proc/self/exe" });
            command.args(services::words(&self.services, self.can_do_without_services));
        }
        command.args(BASH).arg(&self.command);
        Ok(command)
    }
}

/// Passes output on until there is no more. True if the watcher ended the job.
fn follow(keeper: &mut Child, mut streams: Vec<(PipeReader, bool)>, watcher: &mut dyn Watcher) -> io::Result<bool> {
    let mut buffer = vec![0; 64 * 1024];
    // Output may arrive between a quiet poll and the keeper's exit, so it takes one more to be sure.
    let mut has_exited = false;
    while !streams.is_empty() {
        let mut polled: Vec<_> = streams.iter().map(|(pipe, _)| PollFd::new(pipe, PollFlags::IN)).collect();
        poll(&mut polled, Some(&TICK))
            .or_else(|error| if error == rustix::io::Errno::INTR { Ok(0) } else { Err(error) })?;
        let ready: Vec<_> = (0..streams.len()).rev().filter(|&index| !polled[index].revents().is_empty()).collect();
        if ready.is_empty() && has_exited {
            break;
        }
        has_exited = ready.is_empty() && keeper.try_wait()?.is_some();
        for index in ready {
            match streams[index].0.read(&mut buffer)? {
                0 => drop(streams.remove(index)),
                length => watcher.output(&buffer[..length], streams[index].1),
            }
        }
        if !streams.is_empty() && watcher.should_end() {
            return Ok(true);
        }
    }
    Ok(false)
}
