//! Shows the client what a command is doing.

use std::sync::Arc;
use std::time::Duration;

use loopspec_engine::record::{Phase, Spend};
use loopspec_engine::{Observer, RunStatus, text};
use loopspec_view::{ProbeView, RunView};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use crate::lsp::notification::Progress;
use crate::lsp::request::WorkDoneProgressCreate;
use crate::lsp::*;
use crate::state::State;

const DETACHED: &str = "The loop is running, and goes on if you close the editor.";

pub enum News {
    Phase(String),
    Activity(String),
    Result(Box<RunView>),
    Probed(Vec<ProbeView>),
    /// The run is in a process of its own.
    Detached,
}

/// Hands the engine's news from its thread to [`follow`].
pub struct Reporter(pub UnboundedSender<News>);

impl Observer for Reporter {
    fn phase(&self, phase: &Phase) {
        self.0.send(News::Phase(loopspec_view::phase_line(phase))).ok();
    }

    fn activity(&self, line: &str, spend: Spend) {
        self.0.send(News::Activity(loopspec_view::activity_line(line, spend))).ok();
    }

    fn at_work(&self, status: &RunStatus) {
        self.result(status);
    }

    fn result(&self, status: &RunStatus) {
        self.0.send(News::Result(RunView::new(status.clone()).into())).ok();
    }

    fn item_result(&self, item: usize, status: &RunStatus) {
        self.0.send(News::Activity(format!("item {item}: {}", RunView::new(status.clone()).headline))).ok();
    }
}

/// One line for a notification. VS Code would make a link of `[text](command:...)` there.
pub fn notice(message: &str) -> String {
    let sentences = message.replace(".\n", "\n").replace('\n', ". ");
    text::one_line(&sentences, 500).replace("](", "] (")
}

/// Reports cancellable progress until the reporter is dropped.
pub async fn follow(state: &Arc<State>, uri: &Url, token: String, mut news: UnboundedReceiver<News>) {
    let client = state.client.clone();
    let token = ProgressToken::String(token);
    // Spawned, since tower-lsp panics at the answer to a request whose future has been dropped.
    let params = WorkDoneProgressCreateParams { token: token.clone() };
    let create = async move { client.send_request::<WorkDoneProgressCreate>(params).await };
    let is_shown = state.supports().progress
        && matches!(tokio::time::timeout(Duration::from_secs(2), tokio::spawn(create)).await, Ok(Ok(Ok(()))));
    let send = async |progress| {
        if is_shown {
            let params = ProgressParams { token: token.clone(), value: ProgressParamsValue::WorkDone(progress) };
            state.client.send_notification::<Progress>(params).await;
        }
    };
    let report = |message: &str| {
        WorkDoneProgress::Report(WorkDoneProgressReport {
            cancellable: Some(true),
            message: Some(notice(message)),
            percentage: None,
        })
    };

    let begin = WorkDoneProgressBegin { title: "loopspec".to_owned(), cancellable: Some(true), ..Default::default() };
    send(WorkDoneProgress::Begin(begin)).await;
    let mut phase = String::new();
    while let Some(item) = news.recv().await {
        match item {
            News::Phase(new) => {
                phase = new;
                state.client.log_message(MessageType::LOG, &phase).await;
                send(report(&phase)).await;
            }
            News::Activity(line) => {
                state.client.log_message(MessageType::LOG, format!("  {line}")).await;
                send(report(&format!("{phase}: {line}"))).await;
            }
            News::Result(summary) => {
                state.show_summary(uri, Some(*summary));
                tokio::spawn(Arc::clone(state).load_failing_files(uri.clone()));
            }
            News::Detached => state.client.show_message(MessageType::INFO, DETACHED).await,
            News::Probed(probes) => {
                state.update(uri, |document| document.add_probes(probes));
                state.redraw();
            }
        }
    }
    send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
}
