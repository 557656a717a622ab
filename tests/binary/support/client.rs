//! A small LSP client for the real server.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use super::{BINARY, Project};

pub struct Client {
    pub server: Child,
    /// The document that requests are about.
    pub uri: String,
    /// Everything that the server has sent.
    pub seen: Vec<Value>,
    /// The button that the user picks when asked.
    pub answer: &'static str,
    incoming: Receiver<Value>,
    counter: u64,
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

impl Client {
    pub fn start(project: &Project) -> Self {
        let refresh = json!({"refreshSupport": true});
        let capabilities = json!({
            "textDocument": {"completion": {"completionItem": {"snippetSupport": true}},
                "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}},
                "documentSymbol": {"hierarchicalDocumentSymbolSupport": true}},
            "workspace": {"inlayHint": refresh, "codeLens": refresh},
            "window": {"workDoneProgress": true, "showDocument": {"support": true}},
        });
        Self::start_with(project, json!({"capabilities": capabilities}))
    }

    pub fn start_with(project: &Project, initialize: Value) -> Self {
        let mut server =
            project.command(BINARY).arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdout = BufReader::new(server.stdout.take().unwrap());
        let (sender, incoming) = channel();
        std::thread::spawn(move || {
            let mut head = String::new();
            while stdout.read_line(&mut head).unwrap() > 0 && stdout.read_line(&mut head).unwrap() > 0 {
                let mut body = vec![0; std::mem::take(&mut head)["Content-Length:".len()..].trim().parse().unwrap()];
                stdout.read_exact(&mut body).ok();
                sender.send(serde_json::from_slice(&body).unwrap_or_default()).ok();
            }
        });
        let uri = url::Url::from_file_path(project.dir.join("fix.loop.toml")).unwrap().to_string();
        let mut client = Self { server, uri, seen: Vec::new(), answer: "", incoming, counter: 0 };
        client.request("initialize", initialize);
        client.notify("initialized", json!({}));
        client
    }

    pub fn send_raw(&mut self, body: &str) {
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.server.stdin.as_mut().unwrap().write_all(frame.as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_raw(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.counter += 1;
        let id = self.counter;
        self.send_raw(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string());
        let response = self.wait(|message| message["id"] == id && message["method"].is_null());
        assert!(response["error"].is_null(), "{method} {params}: {response}");
        response["result"].clone()
    }

    /// A `textDocument/` request about the document.
    #[track_caller]
    pub fn ask(&mut self, method: &str, mut params: Value) -> Value {
        params["textDocument"] = json!({"uri": self.uri});
        self.request(&format!("textDocument/{method}"), params)
    }

    #[track_caller]
    pub fn wait(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let Ok(message) = self.incoming.recv_timeout(Duration::from_secs(60)) else {
                panic!("nothing more after {:#?}", &self.seen[self.seen.len().saturating_sub(4)..])
            };
            if message["method"].is_string() && !message["id"].is_null() {
                let result = match message["method"].as_str() {
                    Some("window/showDocument") => json!({"success": true}),
                    Some("window/showMessageRequest") => json!({"title": self.answer}),
                    _ => Value::Null,
                };
                self.send_raw(&json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string());
            }
            self.seen.push(message.clone());
            if wanted(&message) {
                return message;
            }
        }
    }

    /// Opens the document, and gives its diagnostics.
    pub fn open(&mut self, text: &str) -> Vec<Value> {
        self.counter += 1;
        let document = json!({"uri": self.uri, "languageId": "toml", "version": self.counter, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
        self.diagnostics_of_this_version()
    }

    /// Opens a text whose cursor is at `$0`, and gives the position.
    pub fn open_at(&mut self, fixture: &str) -> Value {
        self.open(&fixture.replace("$0", ""));
        Self::position(fixture, fixture.find("$0").unwrap())
    }

    pub fn change(&mut self, change: Value) {
        self.counter += 1;
        let document = json!({"uri": self.uri, "version": self.counter});
        self.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": [change]}));
    }

    pub fn diagnostics_of_this_version(&mut self) -> Vec<Value> {
        let version = self.counter;
        self.wait(|message| message["params"]["version"] == version)["params"]["diagnostics"]
            .as_array()
            .unwrap()
            .clone()
    }

    pub fn execute(&mut self, command: &str) {
        self.execute_with(command, &json!({}));
    }

    pub fn execute_with(&mut self, command: &str, arguments: &Value) {
        let params = json!({"command": format!("loopspec.{command}"), "arguments": [self.uri, arguments]});
        self.request("workspace/executeCommand", params);
    }

    pub fn message(&mut self) -> String {
        let is_start = |message: &Value| {
            message["params"]["message"].as_str().is_some_and(|text| text.starts_with("The loop is running"))
        };
        self.wait(|message| message["method"] == "window/showMessage" && !is_start(message))["params"]["message"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn position(text: &str, offset: usize) -> Value {
        let line = text[..offset].rsplit('\n').next().unwrap();
        json!({"line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count()})
    }

    /// Applies edits as an editor does.
    pub fn apply(text: &str, edits: &[Value]) -> String {
        let offset = |position: &Value| {
            (0..=text.len()).find(|&at| text.is_char_boundary(at) && Self::position(text, at) == *position).unwrap()
        };
        edits.iter().rev().fold(text.to_owned(), |mut result, edit| {
            result.replace_range(
                offset(&edit["range"]["start"])..offset(&edit["range"]["end"]),
                edit["newText"].as_str().unwrap(),
            );
            result
        })
    }
}
