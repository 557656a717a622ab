//! What a job is.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::Mount;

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
    /// Only a loopback of its own and the `allowed` hosts. `sockets` is a private folder for the proxy's sockets.
    Only { allowed: Vec<Destination>, sockets: PathBuf },
}

pub trait Watcher {
    /// Unless the job sets `parts_streams`, all output arrives as stdout, in the order written.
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

/// One entry of the allow-list. `*.host` means the subdomains, and no port means 80 and 443.
#[derive(Clone, Debug)]
pub struct Destination {
    pub host: String,
    pub port: Option<u16>,
}

#[derive(Clone)]
pub struct Service {
    pub command: String,
    /// It puts its server in the background by itself, so it is ready only once it has exited.
    pub must_exit: bool,
    /// How long it may take to be ready.
    pub patience: std::time::Duration,
}

/// Starts the output of a job whose service did not come up.
pub const SERVICE_COMPLAINT: &str = "loopspec: a service did not start";
