//! Carries a command out on another thread, and keeps the client up to date meanwhile.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use loopspec_engine::Options;
use loopspec_spec::verdict::Assessment;
use tokio::sync::mpsc::unbounded_channel;

use super::performing::Work;
use super::{Arguments, Command, Reply};
use crate::document::{Home, View};
use crate::lsp::{self, Url};
use crate::progress::{self, Reporter};
use crate::state::{Job, State};

/// `apply` has run, so the editor's buffers may be older than their files.
enum FilesWritten {}

impl lsp::notification::Notification for FilesWritten {
    type Params = ();
    const METHOD: &str = "loopspec/filesWritten";
}

pub async fn carry_out(state: &Arc<State>, command: Command, view: View, arguments: Arguments) -> Result<Reply> {
    static JOBS_STARTED: AtomicU64 = AtomicU64::new(0);
    if command == Command::Assess {
        ensure!(view.analysis.is_toml(), "a spec that is not TOML cannot be assessed");
        let verdict = Assessment::of(&view.analysis, view.files()).markdown();
        return Ok(Reply::Show(crate::pages::save("verdict.md", &verdict)?));
    }
    // The repository may have been made since the document was opened.
    let home = Home::of(&view.uri).context("save the spec in a git repository first, as NAME.loop.toml")?;
    let uri = view.uri.clone();
    let options = Options::default();
    let token = format!("loopspec/{}", JOBS_STARTED.fetch_add(1, Ordering::Relaxed));
    if !command.only_looks() && command != Command::Stop {
        end_trial_of_hunks(state, &uri).await;
    }
    if command.is_job() {
        await_ending_job(state, &uri, &home).await;
        end_trial_of_hunks(state, &uri).await;
    }
    if let Some(job) = state.jobs.get(&uri) {
        if command == Command::Hunks {
            return Ok(Reply::Nothing);
        }
        ensure!(!command.is_job(), "this loop is already running");
        if command == Command::Stop {
            job.cancel.store(true, Ordering::Relaxed);
            return Ok(Reply::Nothing);
        }
    }
    if command.is_job() {
        state.jobs.insert(uri.clone(), Job { command, token: token.clone(), cancel: Arc::clone(&options.cancel) });
        state.redraw();
    }
    let (sender, news) = unbounded_channel();
    let (own_home, start_runner) = (home.clone(), state.start_runner);
    let work = tokio::task::spawn_blocking(move || {
        let runs = own_home.runs()?.at_run(arguments.run)?;
        Work { runs, view, home: own_home, arguments, options, reporter: Reporter(sender), start_runner }
            .perform(command)
    });
    if command.is_job() {
        progress::follow(state, &uri, token, news).await;
    }
    let answer = work.await;
    if command.is_job() {
        state.jobs.remove(&uri);
        state.redraw();
    }
    if command.writes_checkout() && state.supports().saves_files {
        state.client.send_notification::<FilesWritten>(()).await;
    }
    if home.runs().is_ok() {
        state.load_summary(&uri, home).await;
    }
    answer?
}

/// A review starts that by itself, so it must not stand in the way of what the user does.
async fn end_trial_of_hunks(state: &State, uri: &Url) {
    let cancel = || {
        state
            .jobs
            .get(uri)
            .filter(|job| job.command == Command::Hunks)
            .map(|job| job.cancel.store(true, Ordering::Relaxed))
    };
    while cancel().is_some() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// The client may see that a run has ended, and act on that, a moment before its job has.
async fn await_ending_job(state: &State, uri: &Url, home: &Home) {
    for _ in 0..50 {
        if !state.jobs.contains_key(uri) || home.runs().is_ok_and(|runs| runs.is_running()) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
