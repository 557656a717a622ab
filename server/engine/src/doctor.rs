//! Whether this machine can run loops.

use std::path::Path;

use loopspec_sandbox::{Backend, Confinement, Job, Network, find_program};
use loopspec_shell as shell;
use loopspec_spec::Spec;
use loopspec_spec::format::Agent;
use serde::Serialize;

use crate::agents::Preset;
use crate::git;
use crate::project::Project;

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub subject: &'static str,
    pub ok: bool,
    /// What was found, or what to do.
    pub message: String,
}

impl Diagnosis {
    /// `found` holds what was found, or else what to do.
    fn new(subject: &'static str, found: Result<String, String>) -> Self {
        match found {
            Ok(message) => Self { subject, ok: true, message },
            Err(message) => Self { subject, ok: false, message },
        }
    }
}

/// With a `spec`, its agent and judges are looked at too.
pub fn doctor(project: &Project, spec: Option<&Spec>) -> Vec<Diagnosis> {
    let mut diagnoses = vec![
        Diagnosis::new("git", git_version()),
        Diagnosis::new("bash", bash_path()),
        Diagnosis::new("repository", repository_root(project)),
        Diagnosis::new("sandbox", try_sandbox()),
    ];
    let Some(spec) = spec else { return diagnoses };
    for agent in spec.agents() {
        match Preset::of(agent) {
            Some(preset) => diagnoses.extend(examine_preset(preset, agent)),
            None => diagnoses.extend(examine_command(agent, project)),
        }
    }
    for preset in spec.agents().filter_map(Preset::of) {
        if let Some(advice) = preset.provider_advice(spec) {
            diagnoses.push(Diagnosis::new("provider", Err(advice)));
        }
    }
    diagnoses
}

/// The names of the presets whose programs are on `PATH`.
pub fn installed_presets() -> Vec<&'static str> {
    loopspec_spec::format::Preset::NAMES.iter().copied().filter(|name| find_program(name).is_some()).collect()
}

fn git_version() -> Result<String, String> {
    let output = git::run(git::git_in(Path::new("/")).arg("--version")).map_err(|error| error.to_string())?;
    Ok(String::from_utf8_lossy(&output).trim().to_owned())
}

fn bash_path() -> Result<String, String> {
    let path = find_program("bash").ok_or("commands run under bash: install it")?;
    Ok(path.display().to_string())
}

fn repository_root(project: &Project) -> Result<String, String> {
    if !project.is_repository() {
        return Err("this folder is not in a git repository: run `git init` (no commit is needed)".to_owned());
    }
    Ok(project.root.display().to_string())
}

fn try_sandbox() -> Result<String, String> {
    if !cfg!(unix) {
        return Err(loopspec_sandbox::USE_WSL.to_owned());
    }
    let secret = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
    let network = Network::Only { allowed: Vec::new(), sockets: Default::default() };
    let confinement = Some(Confinement { mounts: Vec::new(), hidden: Vec::new(), network });
    let env = std::env::var_os("PATH").map(|path| ("PATH".into(), path)).into_iter().collect();
    loopspec_sandbox::self_test(Job { dir: "/".into(), env, confinement, ..Job::default() }, secret.path())?;
    Ok(format!("{} starts, and confines a test command", Backend::current().name()))
}

/// `None` unless the command is one plain call, as only then is it clear which program it needs.
fn examine_command(agent: &Agent, project: &Project) -> Option<Diagnosis> {
    let script = shell::parse(agent.command.text().unwrap_or_default());
    let [only] = &script.commands[..] else { return None };
    let name = only.words.0.first().filter(|name| !name.contains(['$', '~']))?;
    let in_project = project.root.join(name);
    let found = match find_program(name) {
        Some(path) => Ok(path.display().to_string()),
        None if in_project.is_file() => Ok(in_project.display().to_string()),
        None => Err(format!("`{name}` is not on PATH")),
    };
    Some(Diagnosis::new("agent", found))
}

fn examine_preset(preset: &Preset, agent: &Agent) -> Vec<Diagnosis> {
    let Some(program) = find_program(preset.program) else {
        return vec![Diagnosis::new("agent", Err(preset.install_advice()))];
    };
    vec![Diagnosis::new("agent", check_version(preset, &program)), Diagnosis::new("login", find_login(preset, agent))]
}

fn check_version(preset: &Preset, program: &Path) -> Result<String, String> {
    let name = preset.program;
    let dotted = |parts: &[u32]| parts.iter().map(u32::to_string).collect::<Vec<_>>().join(".");
    match version_of(program) {
        Some(found) if found[..] >= preset.tested[..] => Ok(format!("{name} {}", dotted(&found))),
        _ => Err(format!("{name} {} or later is needed: run `{}`", dotted(&preset.tested), preset.install_command())),
    }
}

fn find_login(preset: &Preset, agent: &Agent) -> Result<String, String> {
    let keys = (preset.keys)(agent);
    if let Some(name) = keys.iter().find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty())) {
        return Ok(format!("{name} is set"));
    }
    if preset.has_login() {
        return Ok(format!("{} has a saved login", preset.program));
    }
    // A provider that the user has set up keeps its key wherever its settings say.
    if keys.is_empty() {
        return Ok("not checked, as your own provider's settings say where its key is".to_owned());
    }
    Err(format!("none was found: {}", preset.login_advice))
}

fn version_of(program: &Path) -> Option<Vec<u32>> {
    let output = std::process::Command::new(program).arg("--version").output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let word = text.split([' ', '-', '\n']).find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
    word.split('.').map(|part| part.parse().ok()).collect()
}
