//! The commands. Each is answered at once, does its work on another thread, and ends by showing a message or a file.

mod clarifying;
mod creating;
mod jobs;
mod performing;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use loopspec_engine::{Approval, Selection};
use serde::{Deserialize, Serialize};

use crate::document::View;
use crate::lsp::{self, MessageType, ShowDocumentParams, Url};
use crate::progress;
use crate::state::State;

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
    Log = "log",
    Tell = "tell",
    StopAfter = "stopAfter",
    Rewind = "rewind",
    Update = "update",
    Commit = "commit",
    Review = "review",
    Hunks = "hunks",
    Take = "take",
    Drop = "drop",
    Read = "read",
    Init = "init",
}

/// A command's second argument, after the spec's URI.

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Arguments {
    /// The name of the one check to run or probe.
    pub check: Option<String>,
    pub item: Option<usize>,
    /// For `reject` and `tell`: words for the agent.
    pub note: Option<String>,
    /// An earlier run, for the commands that only look at a result or take it.
    pub run: Option<u64>,
    pub iteration: Option<u64>,
    /// For `approve`, where an action failed or was interrupted.
    pub approval: Option<Approval>,
    /// For `approve`: the token of the question that the button was drawn for.
    pub question: Option<String>,
    /// For `take`, `drop` and `read`: a hunk's id.
    pub hunk: Option<String>,
    /// For `read`: false makes it unread.
    pub read: Option<bool>,
    /// The place that a note is about, or that of the failing test for `init`.
    pub path: Option<String>,
    pub line: Option<u32>,
    /// For `init`: the goal, or the name of a test that is to pass.
    pub goal: Option<String>,
    pub test: Option<String>,
}

impl Arguments {
    pub fn selection(&self) -> Selection {
        Selection { item: self.item, iteration: self.iteration, hunk: self.hunk.clone(), paths: Vec::new() }
    }
}

impl Command {
    pub fn titled(self, title: impl Into<String>, uri: &Url, arguments: &Arguments) -> lsp::Command {
        let mut values = vec![uri.as_str().into()];
        if *arguments != Arguments::default() {
            values.push(serde_json::json!(arguments));
        }
        lsp::Command { title: title.into(), command: self.id().to_owned(), arguments: Some(values) }
    }

    pub fn id(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// Whether it runs the spec's commands, and so takes time and can be cancelled.
    fn is_job(self) -> bool {
        self.reads_checkout() || matches!(self, Self::Approve | Self::Rewind | Self::Drop | Self::Hunks)
    }

    fn reads_checkout(self) -> bool {
        matches!(self, Self::Step | Self::Run | Self::Fresh | Self::Prompt | Self::Check | Self::Probe | Self::Update)
    }

    fn writes_checkout(self) -> bool {
        matches!(self, Self::Apply | Self::Take)
    }

    fn only_looks(self) -> bool {
        matches!(self, Self::Status | Self::Diff | Self::Report | Self::Assess | Self::Log | Self::Review | Self::Read)
    }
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
        match reply(&state, command, shown, view, arguments).await {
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

async fn reply(
    state: &Arc<State>,
    command: Command,
    shown: Option<Url>,
    view: Option<View>,
    mut arguments: Arguments,
) -> Result<Reply> {
    if command == Command::Init {
        return creating::create(state, shown, &arguments).await;
    }
    match clarifying::clarify(state, command, shown, view, &mut arguments).await? {
        Some((command, view)) => jobs::carry_out(state, command, view, arguments).await,
        None => Ok(Reply::Nothing),
    }
}
