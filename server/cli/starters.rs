//! The commands that write a new file: `init`, `import` and `export`. None of them overwrites one.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use loopspec_engine::{Contract, Export, Loop, Project, Schedule, text};
use loopspec_shell as shell;
use loopspec_spec::{Analysis, is_spec_name};
use loopspec_starter::Draft;
use loopspec_starter::import::{Import, MAX_SCRIPT_BYTES, Remark};

use crate::args::{ExportArgs, ExportTarget, ImportArgs, InitArgs};
use crate::{check, render, specs};

fn ensure_absent(path: &Path, advice: &str) -> Result<()> {
    ensure!(path.symlink_metadata().is_err(), "{} is already there, and is left as it is: {advice}", path.display());
    Ok(())
}

fn create(path: &Path, text: &str, advice: &str) -> Result<()> {
    ensure_absent(path, advice)?;
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        File::create_new(path)?.write_all(text.as_bytes())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn spec_path(name: &str) -> PathBuf {
    let has_extension = is_spec_name(name.rsplit('/').next().unwrap_or(name));
    if has_extension { name.into() } else { format!("{name}.loop.toml").into() }
}

/// `None` without a terminal, or for an empty answer.
fn ask(question: &str) -> Option<String> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return None;
    }
    write!(io::stderr(), "{question} ").ok()?;
    let answer = io::stdin().lines().next()?.ok()?;
    Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty())
}

/// Asks only if there is a choice.
fn ask_for_agent(installed: &[&str]) -> Option<String> {
    if installed.len() < 2 {
        return None;
    }
    ask(&format!("Which agent: {}?", installed.join(", "))).filter(|name| installed.contains(&name.as_str()))
}

/// What is left to do before the new spec can run.
fn advice(path: &Path, text: String, project: &Project) -> String {
    let analysis = Analysis::new(text, project);
    let file = shell::quote(&path.to_string_lossy());
    let errors = analysis.errors().count();
    let git = if project.is_repository() { "" } else { "`git init`, and then " };
    let next = if errors == 0 {
        format!("Read its assumptions, then run {git}`loopspec step {file}`.")
    } else if analysis.errors().all(|error| error.code == "placeholder") {
        format!("Fill in what it marks as TODO, then run {git}`loopspec step {file}`.")
    } else {
        format!("`loopspec check {file}` shows {} to fix.", text::count(errors, "error"))
    };
    format!("Wrote {}. {next}", path.display())
}

pub fn init(InitArgs { name, goal, agent }: InitArgs) -> Result<u8> {
    let path = spec_path(name.as_deref().unwrap_or("loop.toml"));
    let elsewhere = "`loopspec init NAME` writes NAME.loop.toml";
    ensure_absent(&path, elsewhere)?;
    let project = Project::around(Path::new("."));
    let installed = loopspec_engine::installed_presets();
    let mut draft = Draft::default();
    if let Some(goal) = goal.or_else(|| ask("What must the agent achieve?")) {
        draft.set_goal(&goal);
    }
    if let Some(agent) = agent.or_else(|| ask_for_agent(&installed)) {
        draft.set_agent(&agent, None);
    } else if let Some(first) = installed.first() {
        draft.set_agent(first, Some("it is installed here".to_owned()));
    }
    let text = draft.finish(&project, &project.inner(Path::new(".")).unwrap_or_default());
    create(&path, &text, elsewhere)?;
    writeln!(io::stdout(), "{}", path.display())?;
    writeln!(io::stderr(), "{}", advice(&path, text, &project))?;
    Ok(0)
}

pub fn import(ImportArgs { file, name, goal, json }: ImportArgs) -> Result<u8> {
    let mut bytes = Vec::new();
    let read = File::open(&file).and_then(|script| script.take(MAX_SCRIPT_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", file.display()))?;
    let project = Project::around(Path::new("."));
    let dir = std::path::absolute(&file)?.parent().and_then(|dir| project.inner(dir)).unwrap_or_default();
    let import = Import::of(&String::from_utf8_lossy(&bytes), &dir, goal.as_deref(), &project);
    let mut import = import.map_err(|problem| anyhow!("{} cannot be imported: {problem}", file.display()))?;
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let path = spec_path(name.as_deref().unwrap_or(if stem == "loop" { "loop.toml" } else { &stem }));
    let text = std::mem::take(&mut import.draft).finish(&project, "");
    create(&path, &text, "`--name NAME` writes NAME.loop.toml")?;
    if json {
        render::json(&serde_json::json!({"spec": path, "audit": import.audit, "not_carried": import.not_carried}))?;
        return Ok(0);
    }
    let with_line = |Remark { line, text }: &Remark| match line {
        Some(line) => format!("line {line}: {text}"),
        None => text.clone(),
    };
    render::markdown(&format!("# How {} covers the ten main tables of a spec", file.display()))?;
    for audit in &import.audit {
        render::marked(audit.sound, &format!("{:<6} {:<10} {}", audit.slot, audit.name, with_line(&audit.remark)))?;
    }
    let not_carried: String = import.not_carried.iter().map(|remark| format!("- {}\n", with_line(remark))).collect();
    let heading = if not_carried.is_empty() { "" } else { "\n# Not carried over\n" };
    render::markdown(&format!("{heading}{not_carried}\n{}", advice(&path, text, &project)))?;
    Ok(0)
}

pub fn export(ExportArgs { target, spec, output, cron, jobs, install }: ExportArgs) -> Result<u8> {
    let path = specs::locate(spec)?;
    let project = Project::of_spec(&path);
    let analysis = specs::analyse(&path, &project)?;
    check::report(&path, &analysis);
    let target = match target {
        ExportTarget::GithubActions => {
            let advice = "say how the workflow gets loopspec, as in `--install 'cargo install --locked --git URL'`";
            let install = install.or(option_env!("LOOPSPEC_INSTALL").map(str::to_owned)).context(advice)?;
            Export::GithubActions(Schedule { cron, jobs, install })
        }
        ExportTarget::ClaudeCode => Export::ClaudeCode,
    };
    let runs = Loop::of(&path, &project, &loopspec_view::English)?;
    let (usual_file, text) = runs.export(&Contract::new(&analysis, &project)?, &target)?;
    let file = output.unwrap_or(usual_file);
    if file == Path::new("-") {
        io::stdout().write_all(text.as_bytes())?;
        return Ok(0);
    }
    create(&file, &text, "remove it first, or use `--output`")?;
    writeln!(io::stdout(), "{}", file.display())?;
    for to_do in text.lines().filter_map(|line| line.strip_prefix("# TODO: ")) {
        writeln!(io::stderr(), "{to_do}")?;
    }
    Ok(0)
}
