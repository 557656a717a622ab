//! Runs one shell command, confined or not, and ends its whole process tree.
//!
//! A job's processes are children of a keeper, which is this same executable: call [`run_helper_if_asked`] first
//! in `main`.

mod bubblewrap;
mod job;
mod keeper;
mod mounts;
mod processes;
mod proxy;
mod relay;
mod services;
mod toolchains;

use std::process::ExitCode;

pub use bubblewrap::{is_launch_failure, self_test};
pub use job::{Confinement, Exit, Job, Network, Watcher};
pub use mounts::Mount;
pub use proxy::Destination;
pub use services::Service;
pub use toolchains::{find_program, is_system, toolchains};

/// Acts as a keeper, a relay or a starter of services if the process was started as one.
pub fn run_helper_if_asked() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    let outcome = match args.next()?.to_str()? {
        keeper::COMMAND => keeper::main(args.collect()),
        relay::COMMAND => relay::main(args.collect()),
        services::COMMAND => services::main(args.collect()),
        _ => return None,
    };
    Some(outcome.unwrap_or_else(|error| {
        eprintln!("loopspec: cannot start the command: {error}");
        ExitCode::from(126)
    }))
}

/// The number that a shell would give for a process's ending.
fn exit_code(code: Option<i32>, signal: Option<i32>) -> u8 {
    code.or(signal.map(|signal| 128 + signal)).unwrap_or(1) as u8
}
