//! Carries messages between stdio and tower-lsp's service. This replaces tower-lsp's own loop, which runs handlers out
//! of order, keeps running after `exit`, and ends at a panic or at one malformed message.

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

pub async fn serve(start_runner: crate::StartRunner) -> u8 {
    let (mut service, socket, state) = server::build(start_runner);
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
                    let response = match answer.await {
                        Ok(Ok(Some(response))) => Some(response),
                        _ => id.map(|id| Response::from_error(id, Error::internal_error())),
                    };
                    response.inspect(send);
                });
            }
            // No other handler waits for the client, so each can finish before the next message is looked at.
            Some(Incoming::Request(request)) => {
                let id = request.id().cloned();
                let is_shutdown = request.method() == "shutdown";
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
    let mut length = None;
    let mut line = Vec::new();
    while length.is_none() || line != b"\r\n" {
        line.clear();
        let bytes_read = input.by_ref().take(4096).read_until(b'\n', &mut line).ok()?;
        if bytes_read == 0 {
            return None;
        }
        let header = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, number)) = header.split_once("content-length:")
            && let Ok(number) = number.trim().parse::<u64>()
        {
            length = Some(number);
        }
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
    let decoded = if message.contains_key("method") {
        serde_json::from_value(message.into()).map(Incoming::Request)
    } else {
        serde_json::from_value(message.into()).map(Incoming::Response)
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
        // Stdout is buffered by lines. With a line end after the body, the message goes out in one write and not two.
        stdout.write_all(format!("Content-Length: {}\r\n\r\n{body}\n", body.len() + 1).as_bytes())?;
        stdout.flush()
    });
    if let Err(error) = sent {
        tracing::warn!("cannot write to the client: {error}");
    }
}
