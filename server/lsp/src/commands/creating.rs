//! From a sentence to a running loop.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use loopspec_engine::{Project, installed_presets, text};
use loopspec_starter::Draft;

use super::{Arguments, Command, Reply, clarifying, jobs, show};
use crate::asking;
use crate::lsp::{MessageType, Url};
use crate::state::State;

const WORDS_IN_NAME: usize = 4;

/// Writes a spec into the folder, shows it, and offers to run it.
pub async fn create(state: &Arc<State>, folder: Option<Url>, arguments: &Arguments) -> Result<Reply> {
    let folder = folder
        .and_then(|uri| uri.to_file_path().ok())
        .filter(|path| path.is_dir())
        .context("open the project's folder first")?;
    let goal = goal(arguments);
    let installed = installed_presets();
    let mut agent = installed.first().copied();
    if installed.len() > 1 {
        let options = installed.iter().map(|name| (name.to_string(), *name)).collect();
        // What was typed is not lost for want of an answer.
        agent = asking::choose(state, "Which agent?", options).await?.or(agent);
    }
    let path = tokio::task::spawn_blocking(move || write(&folder, &goal, agent)).await??;
    let uri = Url::from_file_path(&path).ok().context("a spec must be a file")?;
    let name = path.file_name().unwrap_or_default().display().to_string();
    show(state, path).await;
    if !state.view_or_read(&uri).await.is_some_and(|view| view.can_run()) {
        return Ok(Reply::Say(MessageType::INFO, format!("Wrote {name}. Fill in what is marked, and then run it.")));
    }
    let options = vec![
        ("Run the loop".to_owned(), Some(Command::Run)),
        ("Run one iteration".to_owned(), Some(Command::Step)),
        ("Read the spec first".to_owned(), None),
    ];
    let Some(command) = asking::choose(state, &format!("Wrote {name}. Run it now?"), options).await?.flatten() else {
        return Ok(Reply::Nothing);
    };
    let mut arguments = Arguments::default();
    match clarifying::clarify(state, command, Some(uri), None, &mut arguments).await? {
        Some((command, view)) => jobs::carry_out(state, command, view, arguments).await,
        None => Ok(Reply::Nothing),
    }
}

fn goal(Arguments { goal, test, path, line, .. }: &Arguments) -> String {
    let name = test.as_ref().map(|name| format!(" {}", text::code_span(name))).unwrap_or_default();
    // A failure may be shown in a copy among a run's records.
    let path = path.as_deref().map(|path| {
        path.split_once("/failures/").filter(|(outer, _)| outer.contains("loopspec/")).map_or(path, |(_, own)| own)
    });
    let place = match (path, line) {
        (Some(path), Some(line)) if test.is_none() => format!(" at line {line} of {path}"),
        (Some(path), _) => format!(" in {path}"),
        (None, _) if test.is_none() => return goal.clone().unwrap_or_default(),
        (None, _) => String::new(),
    };
    format!("Fix the test{name}{place}: change the code so that it passes.")
}

fn write(folder: &Path, goal: &str, agent: Option<&str>) -> Result<PathBuf> {
    let project = Project::around(folder);
    let mut draft = Draft::default();
    if !goal.trim().is_empty() {
        draft.set_goal(goal);
    }
    if let Some(agent) = agent {
        draft.set_agent(agent, Some("it is installed here".to_owned()));
    }
    let text = draft.finish(&project, &project.inner(folder).unwrap_or_default());
    let stem = text::slug(&Vec::from_iter(goal.split_whitespace().take(WORDS_IN_NAME)).join(" ").to_lowercase());
    let numbered = (2..).map(|number| format!("{stem}-{number}.loop.toml"));
    let names = ["loop.toml".to_owned(), format!("{stem}.loop.toml")].into_iter().chain(numbered);
    let path = names.map(|name| folder.join(name)).find(|path| path.symlink_metadata().is_err()).unwrap_or_default();
    File::create_new(&path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}
