use serde_json::{Value, json};

use super::codes;
use crate::support::{Client, Project, spec, until};

fn exit_code(client: &mut Client) -> Option<i32> {
    until("the server's exit", || client.server.try_wait().unwrap().is_some());
    client.server.wait().unwrap().code()
}

#[test]
fn it_leaves_on_exit_though_stdin_stays_open() {
    let mut client = Client::start(&Project::new(&[]));
    client.request("shutdown", Value::Null);
    client.notify("exit", Value::Null);
    assert_eq!(exit_code(&mut client), Some(0));
}

#[test]
fn it_leaves_when_the_editor_does() {
    let project = Project::new(&[]);
    let mut client = Client::start(&project);
    drop(client.server.stdin.take());
    assert_eq!(exit_code(&mut client), Some(1));

    let mut editor = project.command("sleep").arg("60").spawn().unwrap();
    let mut client = Client::start_with(&project, json!({"processId": editor.id(), "capabilities": {}}));
    client.open("");
    editor.kill().unwrap();
    editor.wait().unwrap();
    assert_eq!(exit_code(&mut client), Some(1));
}

#[test]
fn a_malformed_message_or_a_hostile_text_costs_nothing_more() {
    let mut client = Client::start(&Project::new(&[]));
    for body in ["{not json", "[]", r#"{"jsonrpc": "2.0", "method": 5}"#] {
        client.send_raw(body);
        client.wait(|message| message["error"].is_object());
    }
    for text in ["{\"goal\": [1, 2]}".to_owned(), "[".repeat(1 << 20), "a".repeat(5 << 20)] {
        assert_eq!(codes(&client.open(&text)), ["syntax"]);
    }
    client.change(
        json!({"range": {"start": {"line": 9, "character": 9}, "end": {"line": 0, "character": 0}}, "text": ""}),
    );
    assert_eq!(codes(&client.diagnostics_of_this_version()), ["missing-slot"]);
}

#[test]
fn findings_go_with_a_closed_file() {
    let mut client = Client::start(&Project::new(&[]));
    assert_eq!(codes(&client.open("")), ["missing-slot"]);
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": client.uri}}));
    assert_eq!(client.wait(|message| message["params"]["diagnostics"].is_array())["params"]["diagnostics"], json!([]));
}

#[test]
fn any_spec_is_served_however_its_uri_is_spelled() {
    let project = Project::new(&[("P.md", "")]);
    let mut client = Client::start(&project);
    let text = spec("true", Project::GREEN, "channels.instructions_file = 'P.md'\nbackstop.max_iterations = 0");
    let raw = format!("file://{}/loop.toml", project.dir.display());
    for uri in [raw.clone(), raw.replace('[', "%5B").replace(' ', "%20"), "untitled:Untitled-1".to_owned()] {
        client.uri = uri;
        assert_eq!(codes(&client.open(&text)), ["invalid-value"]);
    }
    client.execute("step");
    assert!(client.message().contains("save the spec"));
    client.uri = format!("file://{}/not yet/a.loop.toml", project.home.display());
    assert_eq!(codes(&client.open(&text)), ["missing-file", "invalid-value"]);
}

#[test]
fn any_other_toml_file_gets_silence() {
    let mut client = Client::start(&Project::new(&[]));
    client.uri = client.uri.replace("fix.loop.toml", "Cargo.toml");
    client.notify(
        "textDocument/didOpen",
        json!({"textDocument": {"uri": client.uri, "languageId": "toml", "version": 1, "text": "["}}),
    );
    assert_eq!(client.ask("completion", json!({"position": {"line": 0, "character": 1}})), Value::Null);
    assert_eq!(client.ask("codeLens", json!({})), Value::Null);
    assert!(client.seen.iter().all(|message| message["method"].is_null()));
}

#[test]
fn a_simple_client_gets_only_what_it_can_take() {
    let project = Project::new(&[]);
    let capabilities = json!({"textDocument": {"hover": {"contentFormat": ["plaintext"]}}});
    let mut client = Client::start_with(&project, json!({"capabilities": capabilities}));
    client.open(&crate::support::spec("true", "cargo test", ""));
    let top = json!({"line": 1, "character": 1});
    assert_eq!(client.ask("hover", json!({"position": top}))["contents"]["kind"], "plaintext");
    assert_eq!(client.ask("documentSymbol", json!({}))[1]["containerName"], "backstop");
    let actions =
        client.ask("codeAction", json!({"range": {"start": top, "end": top}, "context": {"diagnostics": []}}));
    assert_eq!(actions[0]["command"], "loopspec.step");
}

#[test]
fn an_unknown_dollar_request_and_half_an_emoji_are_not_dropped() {
    let project = Project::new(&[]);
    let mut client = Client::start(&project);
    client.send_raw(r#"{"jsonrpc": "2.0", "id": "a", "method": "$/unknown"}"#);
    assert_eq!(client.wait(|message| message["id"] == "a")["error"]["code"], -32601);
    let document = json!({"uri": client.uri, "languageId": "toml", "version": 99, "text": "'HALF' = 1"});
    let open = json!({"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument": document}});
    client.send_raw(&open.to_string().replace("HALF", r"\ud83d\ud83d\ude00"));
    assert!(client.wait(|message| message["params"]["version"] == 99).to_string().contains("\u{fffd}😀"));
}
