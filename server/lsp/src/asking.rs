//! What the server asks of the user, and of their editor, before it carries out a command.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use loopspec_engine::{Loop, Owner, Project};
use serde::Serialize;

use crate::commands::Arguments;
use crate::document::{self, Home};
use crate::lsp::request::Request;
use crate::lsp::{MessageActionItem, MessageType, Url};
use crate::progress;
use crate::state::State;

/// Has the editor save its changed files, so that a run sees them and `apply` merges with them. It answers with the
/// paths that it could not save.
enum SaveFiles {}

#[derive(Serialize, serde::Deserialize)]
struct SaveFilesParams {
    /// Files, and folders for all the files below them.
    paths: Vec<PathBuf>,
}

impl Request for SaveFiles {
    type Params = SaveFilesParams;
    type Result = Vec<String>;
    const METHOD: &str = "loopspec/saveFiles";
}

pub async fn save_files(state: &State, paths: Vec<PathBuf>) -> Result<()> {
    if !state.supports().saves_files {
        return Ok(());
    }
    let unsaved = state.client.send_request::<SaveFiles>(SaveFilesParams { paths }).await?;
    ensure!(
        unsaved.is_empty(),
        "nothing was done, as the editor could not save {}",
        loopspec_engine::text::some_of(&unsaved)
    );
    Ok(())
}

/// The value of the option that the user picks, if they pick one.
pub async fn choose<T>(state: &State, question: &str, options: Vec<(String, T)>) -> Result<Option<T>> {
    let titles =
        options.iter().map(|(title, _)| MessageActionItem { title: title.clone(), properties: Default::default() });
    let question = progress::notice(question);
    let picked = state.client.show_message_request(MessageType::INFO, &question, Some(titles.collect())).await;
    let picked =
        picked.ok().with_context(|| format!("this editor cannot ask, so use the spec's code actions: {question}"))?;
    Ok(picked.and_then(|picked| options.into_iter().find(|(title, _)| *title == picked.title)).map(|(_, value)| value))
}

/// The spec that a command is for. `shown` is the file on the user's screen: a spec, a run's file, or any other.
/// If that does not settle it, the user is asked, or with `may_guess` the spec that was touched last is taken.
pub async fn spec_in_view(
    state: &State,
    shown: Option<Url>,
    may_guess: bool,
    arguments: &mut Arguments,
) -> Result<Option<Url>> {
    if shown.as_ref().is_some_and(|uri| document::is_spec(uri) && !is_among_records(uri)) {
        return Ok(shown);
    }
    let last_touched = state.last_touched.lock().ok().and_then(|last| last.clone());
    let near = shown.clone().or(last_touched.clone()).and_then(|uri| Home::of(&uri));
    let is_given = shown.is_some();
    let search = tokio::task::spawn_blocking(move || {
        let Some(home) = near else { return Search::Candidates(Vec::new()) };
        if let Some(owner) = Loop::owner_of(&home.path, &home.project, &loopspec_view::English) {
            Search::Owner(owner)
        } else if is_given && home.project.is_repository() {
            Search::Candidates(Project::specs_in(&home.project.root))
        } else {
            Search::Candidates(Vec::new())
        }
    });
    let mut specs: Vec<_> = match search.await? {
        Search::Owner(owner) => {
            arguments.run = arguments.run.or(owner.run);
            let in_name = |label| number_in_diff_name(shown.as_ref()?, label);
            arguments.item = arguments.item.or(owner.item).or(in_name("item").map(|number| number as usize));
            arguments.iteration = arguments.iteration.or(owner.iteration).or(in_name("iteration"));
            return Ok(Url::from_file_path(owner.spec).ok());
        }
        Search::Candidates(paths) => paths.into_iter().filter_map(|path| Url::from_file_path(path).ok()).collect(),
    };
    if may_guess
        && let Some(last) = last_touched
        && state.documents.contains_key(&last)
    {
        return Ok(Some(last));
    }
    specs.extend(state.documents.iter().map(|entry| entry.key().clone()));
    specs.sort_by_key(|uri| uri.to_file_path().ok());
    specs.dedup_by_key(|uri| uri.to_file_path().map_err(|()| uri.clone()));
    ensure!(!specs.is_empty(), "open a loop spec first: a file named loop.toml or NAME.loop.toml");
    if specs.len() == 1 {
        return Ok(specs.pop());
    }
    choose(state, "Which loop?", specs.into_iter().map(|uri| (name_of(&uri), uri)).collect()).await
}

/// What the search for a file's spec has found.
enum Search {
    /// The file belongs to one of this spec's runs.
    Owner(Owner),
    Candidates(Vec<PathBuf>),
}

/// The file name of a diff. It holds the item's and the iteration's numbers, for a command that is given in the diff.
pub fn diff_name(Arguments { item, iteration, .. }: &Arguments) -> String {
    let parts = [item.map(|number| format!("item-{number}")), iteration.map(|number| format!("iteration-{number}"))];
    let stem = parts.into_iter().flatten().reduce(|first, second| format!("{first}-{second}"));
    format!("{}.diff", stem.as_deref().unwrap_or("result"))
}

fn number_in_diff_name(uri: &Url, label: &str) -> Option<u64> {
    uri.path()
        .rsplit('/')
        .next()?
        .strip_suffix(".diff")?
        .split('-')
        .skip_while(|word| *word != label)
        .nth(1)?
        .parse()
        .ok()
}

/// Whether the file is in a run's records. A spec there is only a copy for a diff, and must not be run.
fn is_among_records(uri: &Url) -> bool {
    uri.path().contains("/.git/") && uri.path().contains("/loopspec/")
}

fn name_of(uri: &Url) -> String {
    let Some(home) = Home::of(uri) else { return uri.to_string() };
    let outer = home.project.root.parent().unwrap_or(&home.project.root);
    home.path.strip_prefix(outer).unwrap_or(&home.path).display().to_string()
}
