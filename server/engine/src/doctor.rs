//! Whether this machine can run loops.

use std::path::Path;

use loopspec_sandbox::{Confinement, Job, Network, find_program};
use serde::Serialize;

use crate::{Project, git};

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub subject: &'static str,
    pub ok: bool,
    /// What was found, or what to do.
    pub message: String,
}

pub fn doctor(project: &Project) -> Vec<Diagnosis> {
    let version = git::run(git::git_in(Path::new("/")).arg("--version"));
    let bash = find_program("bash").map(|path| path.display().to_string());
    let repository = project.is_repository().then(|| project.root.display().to_string());
    let findings = [
        (
            "git",
            version.map(|text| String::from_utf8_lossy(&text).trim().to_owned()).map_err(|error| error.to_string()),
        ),
        ("bash", bash.ok_or("commands run under bash: install it".to_owned())),
        ("repository", repository.ok_or("this folder is not in one: run `git init` (no commit is needed)".to_owned())),
        ("sandbox", try_sandbox().map(|()| "bubblewrap starts, and confines a test command".to_owned())),
    ];
    let diagnose = |(subject, found): (_, Result<String, String>)| Diagnosis {
        subject,
        ok: found.is_ok(),
        message: found.unwrap_or_else(|remedy| remedy),
    };
    findings.into_iter().map(diagnose).collect()
}

fn try_sandbox() -> Result<(), String> {
    let secret = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
    let network = Network::Only { allowed: Vec::new(), sockets: Default::default() };
    let confinement = Some(Confinement { mounts: Vec::new(), hidden: Vec::new(), network });
    let env = std::env::var_os("PATH").map(|path| ("PATH".into(), path)).into_iter().collect();
    loopspec_sandbox::self_test(
        Job { command: String::new(), dir: "/".into(), env, input: None, confinement },
        secret.path(),
    )
}
