//! The language server. `transport` and `server` know tower-lsp; each file in `features` is a plain function from a
//! document to its answer.

mod asking;
mod commands;
mod document;
mod features;
mod pages;
mod progress;
mod server;
mod state;
mod transport;

use tower_lsp::lsp_types as lsp;

/// Serves on stdin and stdout until the client leaves, and gives the exit code.
pub fn serve() -> anyhow::Result<u8> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(tracing::Level::WARN).init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let code = runtime.block_on(transport::serve());
    runtime.shutdown_background();
    Ok(code)
}
