//! What the handlers and the background tasks share, and how the client is kept up to date.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use dashmap::DashMap;
use loopspec_engine::record::Liveness;
use loopspec_view::RunView;
use tokio::sync::Notify;
use tower_lsp::Client;

use crate::StartRunner;
use crate::commands::Command;
use crate::document::{Document, Home, View};
use crate::features::diagnostics;
use crate::features::doubts::{self, PlacedDoubt};
use crate::lsp::{ClientCapabilities, MarkupKind, MessageType, Url};
use crate::requests::tree;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub struct State {
    pub client: Client,
    pub documents: DashMap<Url, Document>,
    /// The command at work for each spec. It outlives the document, if that is closed.
    pub jobs: DashMap<Url, Job>,
    pub last_touched: Mutex<Option<Url>>,
    pub editor_died: Notify,
    pub opened: Notify,
    pub start_runner: StartRunner,
    /// By the spec's path.
    pub loop_nodes: DashMap<PathBuf, (tree::Version, tree::Node)>,
    supports: OnceLock<Supports>,
}

pub struct Job {
    pub command: Command,
    pub token: String,
    pub cancel: Arc<AtomicBool>,
}

/// What the client can do.
#[derive(Clone, Copy, Default)]
pub struct Supports {
    pub snippets: bool,
    pub progress: bool,
    pub hint_refresh: bool,
    pub lens_refresh: bool,
    /// It asks for diagnostics.
    pub pull: bool,
    /// It can be told to ask for them again.
    pub pull_refresh: bool,
    pub action_literals: bool,
    pub nested_symbols: bool,
    pub show_document: bool,
    pub markdown_hover: bool,
    /// It wants `loopspec/changed`.
    pub run_news: bool,
    /// It answers `loopspec/saveFiles`.
    pub saves_files: bool,
}

/// A run, or a command at work on one, has news.
enum Changed {}

impl crate::lsp::notification::Notification for Changed {
    type Params = ();
    const METHOD: &str = "loopspec/changed";
}

impl State {
    pub fn new(client: Client, start_runner: StartRunner) -> Self {
        Self {
            start_runner,
            loop_nodes: DashMap::new(),
            client,
            documents: DashMap::new(),
            jobs: DashMap::new(),
            last_touched: Mutex::new(None),
            editor_died: Notify::new(),
            opened: Notify::new(),
            supports: OnceLock::new(),
        }
    }

    pub fn learn(&self, client: &ClientCapabilities) {
        let is_on = |flag: Option<bool>| flag == Some(true);
        let workspace = client.workspace.as_ref();
        let text = client.text_document.as_ref();
        self.supports.get_or_init(|| Supports {
            snippets: is_on(text.and_then(|text| text.completion.as_ref()?.completion_item.as_ref()?.snippet_support)),
            progress: is_on(client.window.as_ref().and_then(|window| window.work_done_progress)),
            hint_refresh: is_on(workspace.and_then(|workspace| workspace.inlay_hint.as_ref()?.refresh_support)),
            lens_refresh: is_on(workspace.and_then(|workspace| workspace.code_lens.as_ref()?.refresh_support)),
            pull: text.is_some_and(|text| text.diagnostic.is_some()),
            pull_refresh: is_on(workspace.and_then(|workspace| workspace.diagnostic.as_ref()?.refresh_support)),
            action_literals: text.is_some_and(|text| {
                text.code_action.as_ref().is_some_and(|action| action.code_action_literal_support.is_some())
            }),
            nested_symbols: is_on(
                text.and_then(|text| text.document_symbol.as_ref()?.hierarchical_document_symbol_support),
            ),
            show_document: is_on(
                client.window.as_ref().and_then(|window| Some(window.show_document.as_ref()?.support)),
            ),
            markdown_hover: text
                .and_then(|text| text.hover.as_ref()?.content_format.as_ref())
                .is_none_or(|kinds| kinds.contains(&MarkupKind::Markdown)),
            saves_files: client.experimental.as_ref().is_some_and(|more| more["loopspecSaveFiles"] == true),
            run_news: client.experimental.as_ref().is_some_and(|more| more["loopspecChanged"] == true),
        });
    }

    pub fn supports(&self) -> Supports {
        self.supports.get().copied().unwrap_or_default()
    }

    pub fn view(&self, uri: &Url) -> Option<View> {
        // Trying hunks gives way to any command, so it hides none.
        let is_busy = self.jobs.get(uri).is_some_and(|job| job.command != Command::Hunks);
        Some(View { has_review: self.supports().run_news, ..self.documents.get_mut(uri)?.view(uri, is_busy) })
    }

    /// For a spec that need not be open.
    pub async fn view_or_read(&self, uri: &Url) -> Option<View> {
        if let Some(view) = self.view(uri) {
            return Some(view);
        }
        let uri = uri.clone();
        let read = move || {
            let text = std::fs::read_to_string(uri.to_file_path().ok()?).ok()?;
            let mut document = Document::new(&uri, 0, &text);
            let status = document.home.as_ref()?.runs().and_then(|runs| runs.status());
            document.set_summary(status.ok().flatten().map(RunView::new));
            Some(document.view(&uri, false))
        };
        tokio::task::spawn_blocking(read).await.ok()?
    }

    pub fn touch(&self, uri: &Url) {
        if let Ok(mut last) = self.last_touched.lock() {
            *last = Some(uri.clone());
        }
    }

    /// Changes a document, and sends its diagnostics once the messages that have already arrived are handled.
    pub fn update(self: &Arc<Self>, uri: &Url, change: impl FnOnce(&mut Document)) {
        let Some(mut document) = self.documents.get_mut(uri) else { return };
        change(&mut document);
        document.is_unpublished = true;
        let state = Arc::clone(self);
        let uri = uri.clone();
        tokio::spawn(async move { state.publish_diagnostics(uri).await });
    }

    /// The document's version, if its diagnostics are yet to be sent. They then count as sent.
    fn take_unpublished_version(&self, uri: &Url) -> Option<i32> {
        let mut document = self.documents.get_mut(uri)?;
        std::mem::take(&mut document.is_unpublished).then_some(document.version)
    }

    async fn publish_diagnostics(&self, uri: Url) {
        let Some(version) = self.take_unpublished_version(&uri) else { return };
        let supports = self.supports();
        if supports.pull && supports.pull_refresh {
            return;
        }
        let Some(view) = self.view(&uri) else { return };
        // A client that pulls gets the findings that way, but it would never know when to ask for a run's results.
        let mut found = if supports.pull { Vec::new() } else { diagnostics::findings(&view) };
        found.extend(diagnostics::results(&view, supports));
        drop(view);
        self.client.publish_diagnostics(uri, found, Some(version)).await;
    }

    pub fn show_summary(self: &Arc<Self>, uri: &Url, summary: Option<RunView>) {
        self.update(uri, |document| document.set_summary(summary));
        self.redraw();
    }

    /// Has the client ask for lenses, hints and diagnostics again. A client that never answers holds up nothing.
    pub fn redraw(&self) {
        let client = self.client.clone();
        let supports = self.supports();
        tokio::spawn(async move {
            if supports.run_news {
                client.send_notification::<Changed>(()).await;
            }
            if supports.pull && supports.pull_refresh {
                client.workspace_diagnostic_refresh().await.ok();
            }
        });
        if supports.lens_refresh {
            let client = self.client.clone();
            tokio::spawn(async move { client.code_lens_refresh().await });
        }
        if supports.hint_refresh {
            let client = self.client.clone();
            tokio::spawn(async move { client.inlay_hint_refresh().await });
        }
    }

    pub async fn show_doubts(&self, spec: &Url, now: Vec<PlacedDoubt>) {
        let Some(mut document) = self.documents.get_mut(spec) else { return };
        let files = doubts::by_file(&document.doubts, &now);
        document.doubts = now.into();
        drop(document);
        for (uri, diagnostics) in files {
            self.client.publish_diagnostics(uri, diagnostics, None).await;
        }
    }

    pub async fn load_summary(self: &Arc<Self>, uri: &Url, home: Home) {
        let read = move || {
            let summary = home.runs()?.status()?.map(RunView::new);
            let doubts = summary.as_ref().map(|run| doubts::place(run, &home)).transpose()?;
            anyhow::Ok((summary, doubts.unwrap_or_default()))
        };
        match tokio::task::spawn_blocking(read).await {
            Ok(Ok((summary, doubts))) => {
                self.show_doubts(uri, doubts).await;
                self.show_summary(uri, summary);
                Arc::clone(self).load_failing_files(uri.clone()).await;
            }
            Ok(Err(error)) => tracing::warn!("cannot read the run of {uri}: {error:#}"),
            Err(error) => tracing::error!("reading the run of {uri} failed: {error}"),
        }
    }

    pub async fn load_failing_files(self: Arc<Self>, uri: Url) {
        let open = self.documents.get(&uri).and_then(|document| document.home.clone().zip(document.summary.clone()));
        let Some((home, run)) = open.filter(|(_, run)| run.checks.iter().any(|check| !check.failures.is_empty()))
        else {
            return;
        };
        let copied = tokio::task::spawn_blocking(move || home.runs()?.failing_files(&run.status)).await;
        if let Ok(Ok(files)) = copied {
            self.update(&uri, |document| document.failing_files = files.into());
            self.redraw();
        }
    }

    /// Loads the news of a run that no command of this server's follows, and tells when it has ended.
    async fn follow_elsewhere(self: &Arc<Self>, uri: &Url, home: Home) {
        let summary = || self.documents.get(uri)?.summary.clone();
        let was_running =
            summary().is_some_and(|run| run.status.runner == Liveness::Running && run.status.ending().is_none());
        self.load_summary(uri, home).await;
        if let Some(run) = summary().filter(|run| was_running && run.status.ending().is_some()) {
            self.client.show_message(MessageType::INFO, crate::progress::notice(&run.one_line())).await;
        }
    }

    /// Follows what changes without the client's knowledge: runs started elsewhere, the files that a spec names, and
    /// the editor's own process.
    pub async fn watch(self: Arc<Self>, editor: Option<u32>) {
        // In a container the editor's process may be out of sight from the start.
        let editor = editor.map(|id| PathBuf::from(format!("/proc/{id}"))).filter(|path| path.exists());
        while editor.as_ref().is_none_or(|path| path.exists()) {
            tokio::time::timeout(POLL_INTERVAL, self.opened.notified()).await.ok();
            let open: Vec<_> = self.documents.iter().map(|entry| entry.key().clone()).collect();
            for uri in open {
                if self.documents.get_mut(&uri).is_some_and(|mut document| document.poll_files(&uri)) {
                    self.update(&uri, |_| {});
                    self.redraw();
                }
                let changed = self.documents.get_mut(&uri).and_then(|mut document| document.poll_run());
                if let Some(home) = changed
                    && !self.jobs.contains_key(&uri)
                {
                    self.follow_elsewhere(&uri, home).await;
                }
            }
        }
        self.editor_died.notify_one();
    }

    /// Gives each job a moment to record its interruption. Its processes end with this one in any case. A whole loop
    /// has a process of its own, and goes on.
    pub async fn end_jobs(&self) {
        self.jobs.retain(|_, job| job.command != Command::Run);
        self.jobs.iter().for_each(|job| job.cancel.store(true, Ordering::Relaxed));
        for _ in 0..150 {
            if self.jobs.is_empty() {
                break;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}
