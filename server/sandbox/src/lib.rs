//! Runs one shell command, confined or not, and ends its whole process tree.
//!
//! A job's processes are children of a keeper, which is this same executable: call [`run_helper_if_asked`] first
//! in `main`.

mod backend;
mod job;
mod mounts;
mod toolchains;
#[cfg(unix)]
mod unix;

pub use backend::{Backend, is_launch_failure, self_test};
pub use job::{Confinement, Destination, Exit, Job, Network, SERVICE_COMPLAINT, Service, Watcher};
pub use mounts::Mount;
pub use toolchains::{find_program, is_system, toolchains};
#[cfg(unix)]
pub use unix::run_helper_if_asked;

/// What to tell a user where no job can run.
pub const USE_WSL: &str =
    "loops run on Linux and macOS: on Windows, open the project in WSL and install loopspec there";

#[cfg(not(unix))]
pub fn run_helper_if_asked() -> Option<std::process::ExitCode> {
    None
}

#[cfg(not(unix))]
impl Job {
    pub fn run(&self, _: &mut dyn Watcher) -> std::io::Result<Exit> {
        Err(std::io::Error::other(USE_WSL))
    }
}
