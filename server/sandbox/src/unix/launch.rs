//! Starts a job under its keeper, and follows its output.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::proxy::Proxy;
use super::{BASH, bubblewrap, keeper, relay, services, srt};
use crate::{Backend, Exit, Job, Network, Watcher};

const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 25_000_000 };

impl Job {
    /// Returns once no process of the job is left.
    pub fn run(&self, watcher: &mut dyn Watcher) -> io::Result<Exit> {
        let mut command = Command::new(own_program()?);
        command.arg0("loopspec").arg(keeper::COMMAND).arg(self.input.clone().unwrap_or_default());
        command.env_clear().envs(&self.env).stdin(Stdio::piped());
        // Both must live until the job has ended.
        let mut _proxy = None;
        let mut srt_folder = None;
        let helper = match (&self.confinement, Backend::current()) {
            (None, _) => {
                command.current_dir(&self.dir);
                own_program()?
            }
            (Some(confinement), Backend::Bubblewrap) => {
                if let Network::Only { allowed, sockets } = &confinement.network
                    && !allowed.is_empty()
                {
                    _proxy = Some(Proxy::start(allowed, sockets)?);
                }
                bubblewrap::wrap(&mut command, confinement, self)?;
                relay::PROGRAM.into()
            }
            (Some(confinement), Backend::Srt) => {
                srt_folder = Some(srt::wrap(&mut command, confinement, self)?);
                std::env::current_exe()?
            }
        };
        if !self.services.is_empty() {
            command.arg(helper).args(services::words(&self.services, self.can_do_without_services));
        }
        command.args(BASH).arg(&self.command);
        Ok(match self.watch(command, watcher)? {
            Exit::Code(code) if srt_folder.is_some() => Exit::Code(srt::exit_code_of_command(code)),
            exit => exit,
        })
    }

    fn watch(&self, mut command: Command, watcher: &mut dyn Watcher) -> io::Result<Exit> {
        let (stdout, writer) = io::pipe()?;
        let mut streams = vec![Stream { pipe: stdout, is_stdout: true }];
        let error_writer = if self.parts_streams {
            let (stderr, error_writer) = io::pipe()?;
            streams.push(Stream { pipe: stderr, is_stdout: false });
            error_writer
        } else {
            writer.try_clone()?
        };
        let mut keeper = command.stdout(writer).stderr(error_writer).spawn()?;
        // `command` holds the pipes' writing ends, and reading would never finish while they are open.
        drop(command);
        let was_ended = follow(&mut keeper, streams, watcher);
        // Closing its stdin tells the keeper to kill whatever is left.
        drop(keeper.stdin.take());
        let status = keeper.wait()?;
        Ok(if was_ended? { Exit::Ended } else { Exit::Code(super::exit_code(status.code(), status.signal())) })
    }
}

struct Stream {
    pipe: PipeReader,
    is_stdout: bool,
}

fn own_program() -> io::Result<PathBuf> {
    // This path still works after the executable has been replaced by an upgrade.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Passes output on until there is no more. True if the watcher ended the job.
fn follow(keeper: &mut Child, mut streams: Vec<Stream>, watcher: &mut dyn Watcher) -> io::Result<bool> {
    let mut buffer = vec![0; 64 * 1024];
    // Output may arrive between a quiet poll and the keeper's exit, so it takes one more to be sure.
    let mut has_exited = false;
    while !streams.is_empty() {
        let mut polled: Vec<_> = streams.iter().map(|stream| PollFd::new(&stream.pipe, PollFlags::IN)).collect();
        if let Err(error) = poll(&mut polled, Some(&TICK))
            && error != rustix::io::Errno::INTR
        {
            return Err(error.into());
        }
        let ready: Vec<_> = (0..streams.len()).rev().filter(|&index| !polled[index].revents().is_empty()).collect();
        if ready.is_empty() && has_exited {
            break;
        }
        has_exited = ready.is_empty() && keeper.try_wait()?.is_some();
        for index in ready {
            let length = streams[index].pipe.read(&mut buffer)?;
            if length == 0 {
                streams.remove(index);
            } else {
                watcher.output(&buffer[..length], streams[index].is_stdout);
            }
        }
        if !streams.is_empty() && watcher.should_end() {
            return Ok(true);
        }
    }
    Ok(false)
}
