//! The programs that confine a job, and the proof that one works here.

use std::io;
use std::path::{Path, PathBuf};

use crate::job::SERVICE_COMPLAINT;
use crate::{Exit, Job, Watcher, find_program};

const CONTAINER_ADVICE: &str =
    "Inside a container that already confines the agent, set `sandbox = false` in [guardrail].";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Bubblewrap,
    Srt,
}

impl Backend {
    pub fn current() -> Self {
        let is_asked_for = std::env::var_os("LOOPSPEC_SANDBOX").is_some_and(|name| name == "srt");
        if cfg!(target_os = "macos") || is_asked_for { Self::Srt } else { Self::Bubblewrap }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Srt => "srt",
        }
    }

    /// Whether a mount can show a folder at any path. If not, only paths in a scratch folder can differ from their
    /// source.
    pub fn moves_paths(self) -> bool {
        self == Self::Bubblewrap
    }

    pub fn program(self) -> io::Result<PathBuf> {
        let (program, install) = match self {
            Self::Bubblewrap => ("bwrap", "`sudo apt install bubblewrap` or `sudo dnf install bubblewrap`"),
            Self::Srt => ("srt", "`npm install -g @anthropic-ai/sandbox-runtime`"),
        };
        let remedy = || format!("{} is not installed. Install it: {install}", self.name());
        find_program(program).ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, remedy()))
    }
}

/// Whether a confined job's exit status is the sandbox's own or a service's, and so says nothing about the command.
pub fn is_launch_failure(exit: Exit, output: &str) -> bool {
    let is_from_sandbox = ["bwrap: ", "sandbox-exec: "].iter().any(|start| output.starts_with(start));
    matches!(exit, Exit::Code(1..))
        && ((is_from_sandbox && output.lines().count() == 1) || output.starts_with(SERVICE_COMPLAINT))
}

/// Proves on a real job that the sandbox starts and confines, as `bwrap --version` succeeds even where it cannot.
/// `secret` is a file that the job must not see. The error says what to do.
pub fn self_test(mut job: Job, secret: &Path) -> Result<(), String> {
    let backend = Backend::current();
    let (test, hint) = match backend {
        Backend::Bubblewrap => (
            "[[ ! -e $SECRET && ! -w /usr && $$ -lt 9 ]]",
            ". If user namespaces are blocked, as on Ubuntu 24.04, allow them for bwrap with the AppArmor profile \
             `bwrap-userns-restrict` from the package `apparmor-profiles`",
        ),
        Backend::Srt => (r#"! cat "$SECRET" &>/dev/null"#, ""),
    };
    job.command = format!("SECRET=${{PROBE#:}}; {test}");
    job.services.clear();
    // With srt, a variable that holds a path under the home folder is rewritten. The leading colon prevents that.
    job.env.insert("PROBE".into(), [":".as_ref(), secret.as_os_str()].into_iter().collect());
    let mut output = Collected::default();
    let problem = match job.run(&mut output) {
        Ok(Exit::Code(0)) => return Ok(()),
        Err(error) => error.to_string(),
        Ok(_) if output.0.is_empty() => "the sandbox started but did not confine its test command".to_owned(),
        Ok(_) => {
            let said = String::from_utf8_lossy(&output.0);
            format!("{} cannot start: {}{hint}", backend.name(), said.trim().trim_end_matches('.'))
        }
    };
    Err(format!("{problem}. {CONTAINER_ADVICE}"))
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
