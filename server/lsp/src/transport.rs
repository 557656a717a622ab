//! Carries messages between stdio and tower-lsp's service. Its own loop runs handlers out of order, outlives `exit`,
//! and ends at a panic or at one malformed message; this one does none of that.

use std::io::{self, BufRead, Read, Write};
use std::panic::AssertUnwindSafe;

use futures::{FutureExt, SinkExt, StreamExt};
use regex::bytes::{Captures, Regex};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc;
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_service::Service;

use crate::server;

const MAX_MESSAGE_BYTES: u64 = 256 * 1024 * 1024;

enum Incoming {
    Request(Request),
    Response(Response),
    Malformed(Error),
}

pub async fn serve() -> u8 {
    let (mut service, socket, state) = server::build();
    let (outgoing, mut responses) = socket.split();
    tokio::spawn(outgoing.for_each(async |request| send(&request)));
    let (sender, mut incoming) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while read_frame(&mut stdin).is_some_and(|body| sender.send(decode(&body)).is_ok()) {}
    });

    let mut was_shut_down = false;
    loop {
        let message = tokio::select! {
            message = incoming.recv() => message,
            () = state.editor_died.notified() => None,
        };
        match message {
            None => break,
            Some(Incoming::Request(request)) if request.method() == "exit" => break,
            // These read records, or ask the user. No edit may wait for that, and their order does not matter.
            Some(Incoming::Request(request)) if request.method().starts_with("loopspec/") => {
                let id = request.id().cloned();
                let answer = AssertUnwindSafe(service.call(request)).catch_unwind();
                tokio::spawn(async move {
                    let failure = || id.map(|id| Response::from_error(id, Error::internal_error()));
                    answer.await.ok().and_then(Result::ok).flatten().or_else(failure).inspect(send);
                });
            }
            // No other handler waits for the client, so each can finish before the next message is looked at.
            Some(Incoming::Request(request)) => {
                let (id, is_shutdown) = (request.id().cloned(), request.method() == "shutdown");
                let response = match AssertUnwindSafe(async { service.call(request).await }).catch_unwind().await {
                    Ok(Ok(Some(response))) => Some(response),
                    // tower-lsp passes over a `$/` request as if it were a notification.
                    Ok(_) => id.map(|id| Response::from_error(id, Error::method_not_found())),
                    Err(_) => id.map(|id| Response::from_error(id, Error::internal_error())),
                };
                was_shut_down |= is_shutdown && response.as_ref().is_some_and(Response::is_ok);
                response.inspect(send);
            }
            Some(Incoming::Response(response)) => drop(responses.send(response).await),
            Some(Incoming::Malformed(error)) => send(&Response::from_error(Id::Null, error)),
        }
    }
    state.end_jobs().await;
    u8::from(!was_shut_down)
}

fn read_frame(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let (mut length, mut line) = (None, Vec::new());
    while length.is_none() || line != b"\r\n" {
        line.clear();
        input.by_ref().take(4096).read_until(b'\n', &mut line).ok().filter(|read| *read > 0)?;
        let header = String::from_utf8_lossy(&line).to_ascii_lowercase();
        length =
            header.split_once("content-length:").and_then(|(_, number)| number.trim().parse::<u64>().ok()).or(length);
    }
    let mut body = Vec::new();
    input.take(length?.min(MAX_MESSAGE_BYTES)).read_to_end(&mut body).ok()?;
    Some(body)
}

fn decode(body: &[u8]) -> Incoming {
    let Ok(Value::Object(mut message)) =
        serde_json::from_slice(body).or_else(|_| serde_json::from_slice(&without_lone_surrogates(body)))
    else {
        return Incoming::Malformed(Error::parse_error());
    };
    // Clients send `shutdown` with empty params in several spellings, all of which tower-lsp refuses.
    if message.get("params").is_some_and(Value::is_null)
        || message.get("method").is_some_and(|method| method == "shutdown")
    {
        message.remove("params");
    }
    // lsp-types knows this capability only under a misspelled name.
    if let Some(Value::Object(workspace)) =
        message.get_mut("params").and_then(|params| params.pointer_mut("/capabilities/workspace"))
        && let Some(diagnostics) = workspace.remove("diagnostics")
    {
        workspace.insert("diagnostic".to_owned(), diagnostics);
    }
    let decoded = match message.contains_key("method") {
        true => serde_json::from_value(message.into()).map(Incoming::Request),
        false => serde_json::from_value(message.into()).map(Incoming::Response),
    };
    decoded.unwrap_or_else(|_| Incoming::Malformed(Error::invalid_request()))
}

/// An editor may send half of an emoji. If that edit were dropped, the texts would differ from then on.
fn without_lone_surrogates(body: &[u8]) -> Vec<u8> {
    let escapes = r"(?i-u)(\\ud[89ab]..\\ud[c-f]..|\\\\)|\\ud[89a-f]..";
    let keep_whole = |found: &Captures| found.get(1).map_or(&br"\ufffd"[..], |whole| whole.as_bytes()).to_vec();
    Regex::new(escapes).expect("a valid pattern").replace_all(body, keep_whole).into_owned()
}

fn send(message: &impl Serialize) {
    let sent = serde_json::to_string(message).map_err(io::Error::from).and_then(|body| {
        let mut stdout = io::stdout().lock();
        // Stdout is written by lines, so with a last line end the client is woken once and not twice.
        stdout.write_all(format!("Content-Length: {}\r\n\r\n{body}\n", body.len() + 1).as_bytes())?;
        stdout.flush()
    });
    if let Err(error) = sent {
        tracing::warn!("cannot write to the client: {error}");
    }
}
