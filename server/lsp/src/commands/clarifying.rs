//! Asks the user about anything that is not clear, such as which loop is meant, and has their files saved.

use anyhow::{Context, Result, ensure};
use loopspec_engine::Approval;
use loopspec_engine::record::Question;
use loopspec_view::RunView;

use super::{Arguments, Command};
use crate::asking;
use crate::document::{Home, View};
use crate::lsp::Url;
use crate::state::State;

/// The command to carry out, and its spec. `None` if the user has backed out.
pub async fn clarify(
    state: &State,
    mut command: Command,
    shown: Option<Url>,
    view: Option<View>,
    arguments: &mut Arguments,
) -> Result<Option<(Command, View)>> {
    let view = match view {
        Some(view) => view,
        None => {
            let Some(uri) = asking::spec_in_view(state, shown, command.only_looks(), arguments).await? else {
                return Ok(None);
            };
            state
                .view_or_read(&uri)
                .await
                .context("the loop's spec is gone: open a loop.toml or NAME.loop.toml first")?
        }
    };
    if let Some(run) = arguments.run {
        ensure!(
            command.only_looks() || command.writes_checkout() || command == Command::Commit,
            "this is run {run}, and a later run has replaced it: open the spec to act on the latest run"
        );
    }
    let summary = view.summary.as_deref();
    if let Some(last) = summary
        && last.status.outdated.is_none()
        && last.status.has_unapplied_changes()
        && matches!(command, Command::Step | Command::Run)
        && arguments.item.is_none()
        && !last.status.can_go_on(&view.analysis.spec)
    {
        let question = format!("{} has finished, and you have not applied its result.", last.name);
        let options = vec![("Apply it".to_owned(), Command::Apply), ("Start a new run".to_owned(), command)];
        let Some(chosen) = asking::choose(state, &question, options).await? else { return Ok(None) };
        command = chosen;
    }
    if command == Command::Approve
        && arguments.approval.is_none()
        && let Some(run) = summary
        && let Some(Question::Doubt { action, failed }) = first_question(run, arguments.item)
    {
        let question = format!("The action `{action}` {}.", if *failed { "failed" } else { "was interrupted" });
        let options =
            vec![("Run it again".to_owned(), Approval::Again), ("It took effect".to_owned(), Approval::TookEffect)];
        let Some(chosen) = asking::choose(state, &question, options).await? else { return Ok(None) };
        arguments.approval = Some(chosen);
    }
    save_what_is_read(state, command, &view, arguments).await?;
    Ok(Some((command, view)))
}

/// The first question that the run waits on. With an `item`, only that item's questions count.
fn first_question(run: &RunView, item: Option<usize>) -> Option<&Question> {
    let mut of_item = run.waiting.iter().filter(|waiting| item.is_none() || waiting.facts.item == item);
    of_item.find_map(|waiting| waiting.facts.question())
}

/// Has the editor save the files that the command is about to read.
async fn save_what_is_read(state: &State, command: Command, view: &View, arguments: &Arguments) -> Result<()> {
    let Some(home) = Home::of(&view.uri) else { return Ok(()) };
    if command.writes_checkout() {
        let (run, selection) = (arguments.run, arguments.selection());
        let files = tokio::task::spawn_blocking(move || home.runs()?.at_run(run)?.files_to_apply(&selection));
        asking::save_files(state, files.await??).await
    } else if command.reads_checkout() {
        asking::save_files(state, vec![home.project.root.clone()]).await
    } else {
        Ok(())
    }
}
