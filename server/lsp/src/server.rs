//! Routes each request to its feature.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Context;
use loopspec_engine::{Loop, Sides};
use loopspec_view::RunView;
use serde_json::Value;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::{ClientSocket, LanguageServer, LspService};

use crate::commands::{self, Arguments, Command};
use crate::document::{self, Document, View};
use crate::features::{actions, completion, diagnostics, hints, hover, lenses, links, outline, shape, simpler};
use crate::lsp::*;
use crate::requests::failures::CheckNode;
use crate::requests::review::Review;
use crate::requests::tree::{self, Node};
use crate::requests::{self, AboutRun, status};
use crate::state::{State, Supports};
use crate::{StartRunner, asking};

pub struct Server(Arc<State>);

pub fn build(start_runner: StartRunner) -> (LspService<Server>, ClientSocket, Arc<State>) {
    let (service, socket) = LspService::build(|client| Server(Arc::new(State::new(client, start_runner))))
        .custom_method("window/workDoneProgress/cancel", Server::cancel_progress)
        .custom_method("loopspec/status", Server::status)
        .custom_method("loopspec/sides", Server::sides)
        .custom_method("loopspec/review", Server::review)
        .custom_method("loopspec/failures", Server::failures)
        .custom_method("loopspec/loops", Server::loops)
        .finish();
    let state = Arc::clone(&service.inner().0);
    (service, socket, state)
}

impl Server {
    fn answer<T>(
        &self,
        document: &TextDocumentIdentifier,
        feature: impl FnOnce(&View) -> Option<T>,
    ) -> Result<Option<T>> {
        Ok(self.0.view(&document.uri).and_then(|view| feature(&view)))
    }

    async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        for job in &self.0.jobs {
            if params.token == ProgressToken::String(job.token.clone()) {
                job.cancel.store(true, Ordering::Relaxed);
            }
        }
    }

    /// The latest run of a spec, which need not be open.
    async fn status(&self, document: TextDocumentIdentifier) -> Result<Option<Value>> {
        let open = self.answer(&document, |view| Some(status::status(view.summary.as_ref()?, view.home.as_ref()?)))?;
        if open.is_some() {
            return Ok(open);
        }
        let spec = asking::spec_in_view(&self.0, Some(document.uri), true, &mut Default::default()).await;
        let Ok(Some(spec)) = spec else { return Ok(None) };
        let view = self.0.view_or_read(&spec).await;
        Ok(view.and_then(|view| Some(status::status(view.summary.as_ref()?, view.home.as_ref()?))))
    }

    async fn sides(&self, params: AboutRun) -> Result<Option<Vec<Sides>>> {
        requests::answer(&self.0, params, |runs, arguments| runs.sides(&arguments.selection())).await
    }

    async fn review(&self, params: AboutRun) -> Result<Option<Review>> {
        requests::answer(&self.0, params, Review::of).await
    }

    async fn failures(&self, params: AboutRun) -> Result<Option<Vec<CheckNode>>> {
        let of_run =
            |runs: &Loop, _: &Arguments| CheckNode::all(runs, &RunView::new(runs.status()?.context(Loop::NEVER_RUN)?));
        requests::answer(&self.0, params, of_run).await
    }

    async fn loops(&self, params: tree::Params) -> Result<Vec<Node>> {
        tree::of(&self.0, params).await.map_err(requests::refusal)
    }
}

fn capabilities(supports: Supports) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(TextDocumentSyncSaveOptions::Supported(true)),
        ..Default::default()
    };
    let triggers = ["[", ".", "\"", "/"].map(String::from).into();
    let commands = Command::ALL.iter().map(|(_, id)| id.to_string()).collect();
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        completion_provider: Some(CompletionOptions { trigger_characters: Some(triggers), ..Default::default() }),
        hover_provider: Some(true.into()),
        document_symbol_provider: Some(OneOf::Left(true)),
        folding_range_provider: Some(true.into()),
        selection_range_provider: Some(true.into()),
        code_action_provider: Some(
            CodeActionOptions {
                code_action_kinds: Some(vec![CodeActionKind::EMPTY, CodeActionKind::QUICKFIX, actions::FIX_ALL]),
                ..Default::default()
            }
            .into(),
        ),
        document_link_provider: Some(DocumentLinkOptions {
            resolve_provider: None,
            work_done_progress_options: Default::default(),
        }),
        definition_provider: Some(OneOf::Left(true)),
        diagnostic_provider: supports.pull.then(|| {
            DiagnosticServerCapabilities::Options(DiagnosticOptions {
                inter_file_dependencies: true,
                ..Default::default()
            })
        }),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
        inlay_hint_provider: Some(OneOf::Left(true)),
        execute_command_provider: Some(ExecuteCommandOptions { commands, ..Default::default() }),
        ..Default::default()
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        self.0.learn(&params.capabilities);
        tokio::spawn(Arc::clone(&self.0).watch(params.process_id));
        let server_info =
            Some(ServerInfo { name: "loopspec".to_owned(), version: Some(env!("CARGO_PKG_VERSION").to_owned()) });
        Ok(InitializeResult { capabilities: capabilities(self.0.supports()), server_info })
    }

    async fn shutdown(&self) -> Result<()> {
        self.0.end_jobs().await;
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, version, text, .. } = params.text_document;
        if document::is_spec(&uri) {
            self.0.documents.insert(uri.clone(), Document::new(&uri, version, &text));
            self.0.touch(&uri);
            self.0.update(&uri, |_| {});
            self.0.opened.notify_one();
        }
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        self.0.update(&uri, |document| {
            document.version = version;
            params.content_changes.into_iter().for_each(|change| document.edit(change));
            self.0.touch(&uri);
        });
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        let uri = params.text_document.uri;
        self.0.update(&uri, |document| document.reread_project(&uri));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.0.show_doubts(&params.text_document.uri, Vec::new()).await;
        if let Some((uri, _)) = self.0.documents.remove(&params.text_document.uri) {
            self.0.client.publish_diagnostics(uri, Vec::new(), None).await;
        }
    }

    // The default handlers of these two log a warning each time.
    async fn did_change_configuration(&self, _: DidChangeConfigurationParams) {}

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {}

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position;
        self.answer(&text_document, |view| {
            Some(completion::completion(view, position, self.0.supports().snippets).into())
        })
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        self.answer(&text_document, |view| Some(simpler::hover(hover::hover(view, position)?, self.0.supports())))
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        self.answer(&params.text_document, |view| {
            Some(simpler::symbols(outline::outline(view), &view.uri, self.0.supports()))
        })
    }

    async fn folding_range(&self, params: FoldingRangeParams) -> Result<Option<Vec<FoldingRange>>> {
        self.answer(&params.text_document, shape::folds)
    }

    async fn selection_range(&self, params: SelectionRangeParams) -> Result<Option<Vec<SelectionRange>>> {
        self.answer(&params.text_document, |view| shape::selections(view, &params.positions))
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        self.answer(&params.text_document, |view| {
            let actions = actions::actions(view, params.range, params.context.only.as_deref());
            Some(simpler::actions(actions, self.0.supports()))
        })
    }

    async fn diagnostic(&self, params: DocumentDiagnosticParams) -> Result<DocumentDiagnosticReportResult> {
        let supports = self.0.supports();
        let found = self.answer(&params.text_document, |view| {
            let mut found = diagnostics::findings(view);
            // A client that pulls and cannot be told to pull again gets the results pushed instead.
            if supports.pull_refresh || !supports.pull {
                found.extend(diagnostics::results(view, supports));
            }
            Some(found)
        })?;
        let full_document_diagnostic_report =
            FullDocumentDiagnosticReport { result_id: None, items: found.unwrap_or_default() };
        Ok(DocumentDiagnosticReport::Full(RelatedFullDocumentDiagnosticReport {
            related_documents: None,
            full_document_diagnostic_report,
        })
        .into())
    }

    async fn document_link(&self, params: DocumentLinkParams) -> Result<Option<Vec<DocumentLink>>> {
        self.answer(&params.text_document, |view| Some(links::links(view)))
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        self.answer(&text_document, |view| Some(links::definition(view, position)?.into()))
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        self.answer(&params.text_document, |view| Some(lenses::lenses(view)))
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.answer(&params.text_document, |view| Some(hints::hints(view, params.range)))
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let Some(&(command, _)) = Command::ALL.iter().find(|(_, id)| *id == params.command) else {
            return Err(Error::invalid_params(format!("unknown command {}", params.command)));
        };
        let uri = params.arguments.first().map(|uri| serde_json::from_value(uri.clone()));
        let uri = uri.transpose().map_err(|_| Error::invalid_params("the first argument must be a spec's URI"))?;
        let arguments = match params.arguments.get(1) {
            Some(object) => serde_json::from_value(object.clone())
                .map_err(|error| Error::invalid_params(format!("the second argument is unusable: {error}")))?,
            None => commands::Arguments::default(),
        };
        commands::start(&self.0, command, uri, arguments);
        Ok(None)
    }
}
