//! The server's own requests, for clients that draw a run themselves. Each is worked out on another thread.

pub mod failures;
pub mod review;
pub mod status;
pub mod tree;

use anyhow::Context;
use loopspec_engine::Loop;
use tower_lsp::jsonrpc::{Error, Result};

use crate::asking;
use crate::commands::Arguments;
use crate::document::Home;
use crate::lsp::Url;
use crate::state::State;

#[derive(serde::Deserialize)]
pub struct AboutRun {
    uri: Url,
    #[serde(flatten)]
    arguments: Arguments,
}

pub fn refusal(error: anyhow::Error) -> Error {
    Error::invalid_params(format!("{error:#}"))
}

/// `None` if the user was asked which loop they mean, and chose none.
pub async fn answer<T: Send + 'static>(
    state: &State,
    AboutRun { uri, mut arguments }: AboutRun,
    work: fn(&Loop, &Arguments) -> anyhow::Result<T>,
) -> Result<Option<T>> {
    let outcome = async {
        let Some(spec) = asking::spec_in_view(state, Some(uri), true, &mut arguments).await? else { return Ok(None) };
        let home = Home::of(&spec).context("a spec must be a file")?;
        tokio::task::spawn_blocking(move || work(&home.runs()?.at_run(arguments.run)?, &arguments).map(Some)).await?
    };
    outcome.await.map_err(refusal)
}
