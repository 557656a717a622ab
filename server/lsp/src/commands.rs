//! The commands. Each is answered at once, does its work on another thread, and ends in a message or a file to look at.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, ensure};
use loopspec_engine::{Contract, Loop, Options, Probe, text};
use tokio::sync::mpsc::unbounded_channel;

use crate::document::{Home, View};
use crate::lsp::{self, MessageType, ShowDocumentParams, Url};
use crate::progress::{self, Reporter};
use crate::state::{Job, State};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Step,
    Run,
    Fresh,
    Stop,
    Status,
    Diff,
    Apply,
    Prompt,
    Probe,
}

impl Command {
    pub const ALL: &[Self] = &[
        Self::Step,
        Self::Run,
        Self::Fresh,
        Self::Stop,
        Self::Status,
        Self::Diff,
        Self::Apply,
        Self::Prompt,
        Self::Probe,
    ];

    pub fn id(self) -> &'static str {
        match self {
            Self::Step => "loopspec.step",
            Self::Run => "loopspec.run",
            Self::Fresh => "loopspec.fresh",
            Self::Stop => "loopspec.stop",
            Self::Status => "loopspec.status",
            Self::Diff => "loopspec.diff",
            Self::Apply => "loopspec.apply",
            Self::Prompt => "loopspec.prompt",
            Self::Probe => "loopspec.probe",
        }
    }

    pub fn titled(self, title: impl Into<String>, uri: &Url) -> lsp::Command {
        lsp::Command { title: title.into(), command: self.id().to_owned(), arguments: Some(vec![uri.as_str().into()]) }
    }

    /// Whether it runs the spec's commands, and so takes time and can be cancelled.
    fn is_job(self) -> bool {
        matches!(self, Self::Step | Self::Run | Self::Fresh | Self::Prompt | Self::Probe)
    }
}

enum Answer {
    Say(MessageType, String),
    Show(PathBuf),
    Nothing,
}

/// With no `uri`, the command is for the spec that was touched last.
pub fn start(state: &Arc<State>, command: Command, uri: Option<Url>) {
    let uri = uri.or_else(|| state.last_touched.lock().ok()?.clone());
    // Taken now, so that the command works on the text as it was when the user gave it.
    let view = uri.and_then(|uri| state.view(&uri));
    let state = Arc::clone(state);
    tokio::spawn(async move {
        match carry_out(&state, command, view).await {
            Ok(Answer::Say(kind, message)) => state.client.show_message(kind, progress::notice(&message)).await,
            Ok(Answer::Show(path)) => show(&state, path).await,
            Ok(Answer::Nothing) => {}
            Err(error) => {
                state.client.show_message(MessageType::ERROR, progress::notice(&format!("loopspec: {error:#}"))).await
            }
        }
    });
}

async fn show(state: &State, path: PathBuf) {
    let Ok(uri) = Url::from_file_path(&path) else { return };
    let params = ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None };
    if state.client.show_document(params).await != Ok(true) {
        state.client.show_message(MessageType::INFO, progress::notice(&format!("Open {}", path.display()))).await;
    }
}

async fn carry_out(state: &Arc<State>, command: Command, view: Option<View>) -> Result<Answer> {
    static JOBS_STARTED: AtomicU64 = AtomicU64::new(0);
    let view = view.context("open a loop spec first: a file named loop.toml or NAME.loop.toml")?;
    // The repository may have been made since the document was opened.
    let home = Home::of(&view.uri).context("save the spec in a git repository first, as NAME.loop.toml")?;
    let (uri, options) = (view.uri.clone(), Options::default());
    let token = format!("loopspec/{}", JOBS_STARTED.fetch_add(1, Ordering::Relaxed));
    if let Some(job) = state.jobs.get(&uri) {
        ensure!(!command.is_job(), "this loop is already running");
        if command == Command::Stop {
            job.cancel.store(true, Ordering::Relaxed);
            return Ok(Answer::Nothing);
        }
    }
    if command.is_job() {
        state.jobs.insert(uri.clone(), Job { token: token.clone(), cancel: Arc::clone(&options.cancel) });
        state.redraw();
    }
    let (sender, news) = unbounded_channel();
    let worker_home = home.clone();
    let work = tokio::task::spawn_blocking(move || perform(command, &view, &worker_home, options, &Reporter(sender)));
    if command.is_job() {
        progress::follow(state, &uri, token, news).await;
    }
    let answer = work.await;
    if command.is_job() {
        state.jobs.remove(&uri);
        state.redraw();
    }
    if home.runs().is_ok() {
        state.load_summary(&uri, home).await;
    }
    answer?
}

fn perform(command: Command, view: &View, home: &Home, options: Options, reporter: &Reporter) -> Result<Answer> {
    let runs = home.runs()?;
    let contract = || Contract::new(&view.analysis, &home.project);
    let inform = |message: String| Answer::Say(MessageType::INFO, message);
    Ok(match command {
        Command::Step | Command::Run | Command::Fresh => {
            let fresh =
                command == Command::Fresh || runs.status()?.is_some_and(|last| !last.can_go_on(&view.analysis.spec));
            let summary =
                runs.run(&contract()?, &Options { fresh, single_step: command != Command::Run, ..options }, reporter)?;
            let kind = if matches!(summary.exit_code(), 1 | 5) { MessageType::WARNING } else { MessageType::INFO };
            let remarks = summary.detail.iter().filter(|_| summary.exit_code() != 0).chain(&summary.notes);
            let headline = format!("{}: {}", summary.name, summary.headline());
            Answer::Say(
                kind,
                remarks.fold(headline, |line, remark| format!("{}. {remark}", line.trim_end_matches('.'))),
            )
        }
        Command::Stop => inform(if runs.stop()? { "Stopped." } else { "Nothing is running." }.to_owned()),
        Command::Status => {
            Answer::Show(runs.save_view("STATUS.md", runs.status()?.context(Loop::NEVER_RUN)?.markdown().as_bytes())?)
        }
        Command::Diff => {
            let mut patch = Vec::new();
            runs.diff(&mut patch)?;
            if patch.is_empty() {
                inform("The run has changed nothing.".to_owned())
            } else {
                Answer::Show(runs.save_view("result.diff", &patch)?)
            }
        }
        Command::Apply => inform(text::applied(&runs.apply()?)),
        Command::Prompt => {
            Answer::Show(runs.save_view("next-prompt.txt", runs.prompt(&contract()?, &options, reporter)?.as_bytes())?)
        }
        Command::Probe => {
            inform(runs.probe(&contract()?, &options, reporter)?.iter().map(Probe::line).collect::<Vec<_>>().join("; "))
        }
    })
}
