//! The commands. Each is answered at once, does its work on another thread, and ends by showing a message or a file.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, ensure};
use loopspec_engine::record::Question;
use loopspec_engine::{Addressee, Answer, Approval, Contract, Loop, Options, RunStatus, Selection};
use loopspec_spec::verdict::Assessment;
use loopspec_view::{ProbeView, RunView, Tone};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::unbounded_channel;

use crate::asking;
use crate::document::{Home, View};
use crate::lsp::{self, MessageType, ShowDocumentParams, Url};
use crate::progress::{self, News, Reporter};
use crate::state::{Job, State};

macro_rules! commands {
    ($($command:ident = $id:literal,)+) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Command { $($command,)+ }

        impl Command {
            pub const ALL: &[(Self, &str)] = &[$((Self::$command, concat!("loopspec.", $id)),)+];
        }
    };
}

commands! {
    Step = "step",
    Run = "run",
    Fresh = "fresh",
    Stop = "stop",
    Status = "status",
    Diff = "diff",
    Apply = "apply",
    Prompt = "prompt",
    Check = "check",
    Probe = "probe",
    Approve = "approve",
    Reject = "reject",
    Report = "report",
    Assess = "assess",
}

/// A command's second argument, after the spec's URI.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Arguments {
    /// The name of the one check to run or probe.
    pub check: Option<String>,
    pub item: Option<usize>,
    /// For `reject`: what the agent should fix.
    pub note: Option<String>,
    /// An earlier run, for the commands that only look or apply.
    pub run: Option<u64>,
    /// For `approve`, where an action failed or was interrupted.
    pub approval: Option<Approval>,
    /// For `approve`: the token of the question that the button was drawn for.
    pub question: Option<String>,
}

impl Command {
    pub fn titled(self, title: impl Into<String>, uri: &Url, arguments: &Arguments) -> lsp::Command {
        let mut values = vec![uri.as_str().into()];
        if *arguments != Arguments::default() {
            values.push(serde_json::json!(arguments));
        }
        let (_, id) = Self::ALL[self as usize];
        lsp::Command { title: title.into(), command: id.to_owned(), arguments: Some(values) }
    }

    /// Whether it runs the spec's commands, and so takes time and can be cancelled.
    fn is_job(self) -> bool {
        matches!(self, Self::Step | Self::Run | Self::Fresh | Self::Prompt | Self::Check | Self::Probe | Self::Approve)
    }

    fn only_looks(self) -> bool {
        matches!(self, Self::Status | Self::Diff | Self::Report | Self::Assess)
    }
}

/// `apply` has run, so the editor's buffers may be older than their files.
enum FilesWritten {}

impl lsp::notification::Notification for FilesWritten {
    type Params = ();
    const METHOD: &str = "loopspec/filesWritten";
}

enum Reply {
    Say(MessageType, String),
    Show(PathBuf),
    Nothing,
}

/// `shown` is the spec, or whatever else the user has on the screen.
pub fn start(state: &Arc<State>, command: Command, shown: Option<Url>, arguments: Arguments) {
    // Taken now, so that the command works on the text as it was when the user gave it.
    let view = shown.as_ref().and_then(|uri| state.view(uri));
    let state = Arc::clone(state);
    tokio::spawn(async move {
        match clarify_and_carry_out(&state, command, shown, view, arguments).await {
            Ok(Reply::Say(kind, message)) => state.client.show_message(kind, progress::notice(&message)).await,
            Ok(Reply::Show(path)) => show(&state, path).await,
            Ok(Reply::Nothing) => {}
            Err(error) => {
                state.client.show_message(MessageType::ERROR, progress::notice(&format!("loopspec: {error:#}"))).await
            }
        }
    });
}

async fn show(state: &State, path: PathBuf) {
    let Ok(uri) = Url::from_file_path(&path) else { return };
    let params = ShowDocumentParams {
        uri,
        external: path.ends_with("report.html").then_some(true),
        take_focus: Some(true),
        selection: None,
    };
    if !state.supports().show_document || state.client.show_document(params).await != Ok(true) {
        state.client.show_message(MessageType::INFO, progress::notice(&format!("Open {}", path.display()))).await;
    }
}

/// Asks the user about anything that is not clear, such as which loop is meant, and then carries out the command.
async fn clarify_and_carry_out(
    state: &Arc<State>,
    mut command: Command,
    shown: Option<Url>,
    view: Option<View>,
    mut arguments: Arguments,
) -> Result<Reply> {
    let view = match view {
        Some(view) => view,
        None => {
            let Some(uri) = asking::spec_in_view(state, shown, command.only_looks(), &mut arguments).await? else {
                return Ok(Reply::Nothing);
            };
            state
                .view_or_read(&uri)
                .await
                .context("the loop's spec is gone: open a loop.toml or NAME.loop.toml first")?
        }
    };
    if let Some(run) = arguments.run {
        ensure!(
            command.only_looks() || command == Command::Apply,
            "this is run {run}, and a later run has replaced it: open the spec to act on the latest run"
        );
    }
    let summary = view.summary.as_deref();
    if let Some(last) = summary
        && last.status.outdated.is_none()
        && last.status.has_unapplied_changes()
        && matches!(command, Command::Step | Command::Run)
        && !last.status.can_go_on(&view.analysis.spec)
    {
        let question = format!("{} has finished, and you have not applied its result.", last.name);
        let options = vec![("Apply it".to_owned(), Command::Apply), ("Start a new run".to_owned(), command)];
        let Some(chosen) = asking::choose(state, &question, options).await? else { return Ok(Reply::Nothing) };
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
        let Some(chosen) = asking::choose(state, &question, options).await? else { return Ok(Reply::Nothing) };
        arguments.approval = Some(chosen);
    }
    save_what_is_read(state, command, &view, &arguments).await?;
    carry_out(state, command, view, arguments).await
}

/// The first question that the run waits on. With an `item`, only that item's questions count.
fn first_question(run: &RunView, item: Option<usize>) -> Option<&Question> {
    let mut of_item = run.waiting.iter().filter(|waiting| item.is_none() || waiting.facts.item == item);
    of_item.find_map(|waiting| waiting.facts.question())
}

/// Has the editor save the files that the command is about to read.
async fn save_what_is_read(state: &State, command: Command, view: &View, arguments: &Arguments) -> Result<()> {
    let Some(home) = Home::of(&view.uri) else { return Ok(()) };
    if command == Command::Apply {
        let Arguments { run, item, .. } = *arguments;
        let files =
            tokio::task::spawn_blocking(move || home.runs()?.at_run(run)?.files_to_apply(&Selection::of_item(item)));
        asking::save_files(state, files.await??).await
    } else if command.is_job() && command != Command::Approve {
        asking::save_files(state, vec![home.project.root.clone()]).await
    } else {
        Ok(())
    }
}

async fn carry_out(state: &Arc<State>, command: Command, view: View, arguments: Arguments) -> Result<Reply> {
    static JOBS_STARTED: AtomicU64 = AtomicU64::new(0);
    if command == Command::Assess {
        ensure!(view.can_be_assessed(), "a spec that is not TOML cannot be assessed");
        let verdict = Assessment::of(&view.analysis, view.files()).markdown();
        return Ok(Reply::Show(crate::pages::save("verdict.md", &verdict)?));
    }
    // The repository may have been made since the document was opened.
    let home = Home::of(&view.uri).context("save the spec in a git repository first, as NAME.loop.toml")?;
    let uri = view.uri.clone();
    let options = Options::default();
    let token = format!("loopspec/{}", JOBS_STARTED.fetch_add(1, Ordering::Relaxed));
    if let Some(job) = state.jobs.get(&uri) {
        ensure!(!command.is_job(), "this loop is already running");
        if command == Command::Stop {
            job.cancel.store(true, Ordering::Relaxed);
            return Ok(Reply::Nothing);
        }
    }
    if command.is_job() {
        state.jobs.insert(uri.clone(), Job { token: token.clone(), cancel: Arc::clone(&options.cancel) });
        state.redraw();
    }
    let (sender, news) = unbounded_channel();
    let worker_home = home.clone();
    let work = tokio::task::spawn_blocking(move || {
        perform(command, arguments, &view, &worker_home, options, &Reporter(sender))
    });
    if command.is_job() {
        progress::follow(state, &uri, token, news).await;
    }
    let answer = work.await;
    if command.is_job() {
        state.jobs.remove(&uri);
        state.redraw();
    }
    if command == Command::Apply && state.supports().saves_files {
        state.client.send_notification::<FilesWritten>(()).await;
    }
    if home.runs().is_ok() {
        state.load_summary(&uri, home).await;
    }
    answer?
}

fn tell(status: &RunStatus) -> Reply {
    let run = RunView::new(status.clone());
    Reply::Say(if run.tone == Tone::Bad { MessageType::WARNING } else { MessageType::INFO }, run.one_line())
}

fn perform(
    command: Command,
    arguments: Arguments,
    view: &View,
    home: &Home,
    options: Options,
    reporter: &Reporter,
) -> Result<Reply> {
    let Arguments { check, item, note, run, approval, question } = arguments;
    let runs = home.runs()?.at_run(run)?;
    let contract = || Contract::new(&view.analysis, &home.project);
    let inform = |message: String| Reply::Say(MessageType::INFO, message);
    let status =
        || anyhow::Ok(runs.status()?.map(|summary| summary.outdated_for(&view.analysis.spec).unwrap_or(summary)));
    let addressee = item.map_or(Addressee::TheOnlyOne, Addressee::Item);
    let patch = || {
        let mut patch = Vec::new();
        runs.diff(&Selection::of_item(item), false, &mut patch).map(|()| patch)
    };
    Ok(match command {
        Command::Step | Command::Run | Command::Fresh => {
            // The engine itself knows how to go on from a success that is out of date.
            let is_over = |last: RunStatus| last.outdated.is_none() && !last.can_go_on(&view.analysis.spec);
            let fresh = command == Command::Fresh || status()?.is_some_and(is_over);
            let options = Options { fresh, single_step: command != Command::Run, item, ..options };
            tell(&runs.run(&contract()?, &options, reporter)?)
        }
        Command::Approve => {
            let waiting = runs.recorded_status()?.map(|status| status.waiting()).unwrap_or_default();
            let is_as_shown = question.is_none_or(|shown| waiting.iter().any(|waiting| waiting.token() == shown));
            ensure!(is_as_shown, "nothing was approved, as the question has changed since it was shown: read it again");
            tell(&runs.approve_and_act(approval.unwrap_or_default(), addressee, &contract()?, &options, reporter)?)
        }
        Command::Reject => tell(&runs.answer(&Answer::Reject { note }, addressee, None)?),
        Command::Stop => inform(if runs.stop()? { "Stopped." } else { "Nothing is running." }.to_owned()),
        Command::Status => {
            let markdown = RunView::new(status()?.context(Loop::NEVER_RUN)?).markdown();
            runs.save_view("result.diff", &patch()?)?;
            Reply::Show(runs.save_view("STATUS.md", markdown.as_bytes())?)
        }
        Command::Diff => match patch()? {
            patch if patch.is_empty() => inform("The run has changed nothing.".to_owned()),
            patch => Reply::Show(runs.save_view(&asking::diff_name(item), &patch)?),
        },
        Command::Report => {
            let (html, _) = loopspec_view::report(&runs, item)?;
            Reply::Show(runs.save_view("report.html", html.as_bytes())?)
        }
        Command::Apply => {
            let applied = runs.apply(&Selection::of_item(item), Some(&view.analysis.spec), &options.cancel)?;
            let needs_a_look = applied.unverified.is_some() || !applied.deleted.is_empty();
            let kind = if needs_a_look { MessageType::WARNING } else { MessageType::INFO };
            Reply::Say(kind, loopspec_view::applied_message(&applied))
        }
        Command::Prompt => {
            Reply::Show(runs.save_view("next-prompt.txt", runs.prompt(&contract()?, &options, reporter)?.as_bytes())?)
        }
        Command::Check | Command::Probe => {
            let mut contract = contract()?;
            if let Some(name) = check {
                contract = contract.with_only_check(&name)?;
            }
            let times = if command == Command::Probe { 10 } else { 1 };
            let probes = runs.probe(&contract, times, &options, reporter)?;
            let probes: Vec<_> = probes.iter().map(ProbeView::new).collect();
            let message = probes.iter().map(ProbeView::line).collect::<Vec<_>>().join("; ");
            reporter.0.send(News::Probed(probes)).ok();
            inform(message)
        }
        Command::Assess => Reply::Nothing,
    })
}
