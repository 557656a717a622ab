//! The language server. `transport` and `server` know tower-lsp; each file in `features` is a plain function from a
//! document to its answer.

mod asking;
mod commands;
mod document;
mod features;
mod pages;
mod progress;
mod requests;
mod server;
mod state;
mod transport;

use tower_lsp::lsp_types as lsp;

/// Starts a run in a process of its own, under the spec with this text.
pub type StartRunner = fn(&loopspec_engine::Loop, &loopspec_engine::Options, &str) -> anyhow::Result<()>;

/// Serves on stdin and stdout until the client leaves, and gives the exit code.
pub fn serve(start_runner: StartRunner) -> anyhow::Result<u8> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(tracing::Level::WARN).init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let code = runtime.block_on(transport::serve(start_runner));
    runtime.shutdown_background();
    Ok(code)
}
