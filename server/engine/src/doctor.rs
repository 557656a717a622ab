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

/// With a `spec`, its agent and judges are looked at too.
pub fn doctor(project: &Project, spec: Option<&Spec>) -> Vec<Diagnosis> {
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
        (
            "sandbox",
            try_sandbox().map(|()| format!("{} starts, and confines a test command", Backend::current().name())),
        ),
    ];
    let diagnose = |(subject, found): (_, Result<String, String>)| Diagnosis {
        subject,
        ok: found.is_ok(),
        message: found.unwrap_or_else(|remedy| remedy),
    };
    let agents = spec.into_iter().flat_map(Spec::agents).flat_map(|agent| examine(agent, project));
    let presets = spec.into_iter().flat_map(Spec::agents).filter_map(Preset::of);
    let providers = presets.filter_map(|preset| Some(("provider", Err(preset.provider_advice(spec?)?))));
    findings.into_iter().chain(agents).chain(providers).map(diagnose).collect()
}

/// The names of the presets whose programs are on `PATH`.
pub fn installed_presets() -> Vec<&'static str> {
    loopspec_spec::format::Preset::NAMES.iter().copied().filter(|name| find_program(name).is_some()).collect()
}

fn try_sandbox() -> Result<(), String> {
    if !cfg!(unix) {
        return Err(loopspec_sandbox::USE_WSL.to_owned());
    }
    let secret = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
    let network = Network::Only { allowed: Vec::new(), sockets: Default::default() };
    let confinement = Some(Confinement { mounts: Vec::new(), hidden: Vec::new(), network });
    let env = std::env::var_os("PATH").map(|path| ("PATH".into(), path)).into_iter().collect();
    loopspec_sandbox::self_test(Job { dir: "/".into(), env, confinement, ..Job::default() }, secret.path())
}

fn examine(agent: &Agent, project: &Project) -> Vec<(&'static str, Result<String, String>)> {
    let Some(preset) = Preset::of(agent) else {
        // Only a command that is one plain call says which program it needs.
        let script = shell::parse(agent.command.text().unwrap_or_default());
        let [only] = &script.commands[..] else { return Vec::new() };
        let Some(name) = only.words.0.first().filter(|name| !name.contains(['$', '~'])) else { return Vec::new() };
        let found = find_program(name).or(Some(project.root.join(name)).filter(|path| path.is_file()));
        return vec![("agent", found.map(|path| path.display().to_string()).ok_or(format!("`{name}` is not on PATH")))];
    };
    let Some(program) = find_program(preset.program) else { return vec![("agent", Err(preset.install_advice()))] };
    let dotted = |parts: &[u32]| parts.iter().map(u32::to_string).collect::<Vec<_>>().join(".");
    let version = match version_of(&program) {
        Some(found) if found[..] >= preset.tested[..] => Ok(format!("{} {}", preset.program, dotted(&found))),
        _ => Err(format!(
            "{} {} or later is needed: run `{}`",
            preset.program,
            dotted(&preset.tested),
            preset.install_command()
        )),
    };
    let key =
        (preset.keys)(agent).into_iter().find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    let login = key
        .map(|name| format!("{name} is set"))
        .or(preset.has_login().then(|| format!("{} has a saved login", preset.program)));
    // A provider that the user has set up keeps its key wherever its settings say.
    let login = login.or((preset.keys)(agent).is_empty().then(|| "left to your own provider's settings".to_owned()));
    vec![("agent", version), ("login", login.ok_or(format!("none was found: {}", preset.login_advice)))]
}

fn version_of(program: &Path) -> Option<Vec<u32>> {
    let output = std::process::Command::new(program).arg("--version").output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let word = text.split([' ', '-', '\n']).find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
    word.split('.').map(|part| part.parse().ok()).collect()
}
