//! The verdict, fix all, links, related places, and diagnostics for a client that pulls them.

use serde_json::{Value, json};

use super::{codes, each};
use crate::support::{Client, Project, spec};

fn path_of(uri: &Value) -> std::path::PathBuf {
    url::Url::parse(uri.as_str().unwrap()).unwrap().to_file_path().unwrap()
}

#[test]
fn line_one_has_the_verdict_and_its_reasons() {
    let project = Project::new(&[]);
    let mut client = Client::start(&project);
    client.open(&spec("true", "pytest && git push", "# A loop."));
    assert_eq!(each(&client.ask("codeLens", json!({})), "/command/title"), ["green · unsafe · at most 4 iterations"]);
    let hover = client.ask("hover", json!({"position": {"line": 0, "character": 3}})).to_string();
    assert!(hover.contains("**Design as written: unsafe**\\n- `git push` cannot be undone"), "{hover}");
    client.execute("assess");
    let shown = client.wait(|message| message["method"] == "window/showDocument");
    assert!(std::fs::read_to_string(path_of(&shown["params"]["uri"])).unwrap().contains("`git push` runs with no"));
}

#[test]
fn fix_all_is_one_edit_that_leaves_no_finding() {
    let project = Project::new(&[]);
    let text = spec("true", "npx jest --watch é😀 && git push", "stop.wehn = 'auto' # why").replace('\n', "\r\n");
    let mut client = Client::start(&project);
    client.open(&text);
    let start = json!({"line": 0, "character": 0});
    let actions = client.ask(
        "codeAction",
        json!({"range": {"start": start, "end": start}, "context": {"diagnostics": [], "only": ["source.fixAll"]}}),
    );
    let fixed = Client::apply(&text, actions[0]["edit"]["changes"][&client.uri].as_array().unwrap());
    assert!(fixed.contains("# why\r\n") && fixed.ends_with("run = \"git push\"\r\n"), "{fixed}");
    assert_eq!(codes(&client.open(&fixed)), [""; 0]);
}

#[test]
fn a_finding_links_to_its_page_and_its_related_places() {
    let project = Project::new(&[("TASKS.md", "")]);
    let extra =
        "workspace.copy = ['.env']\nqueue = { file = 'TASKS.md', max_items = 1 }\nguardrail.network = ['example.com']";
    let mut client = Client::start(&project);
    assert_eq!(codes(&client.open(&spec("true", "make", extra))), [""; 0]);
    project.sh("git rm -q --cached TASKS.md");
    let trifecta = client.open(&spec("true", "make", extra)).pop().unwrap();
    assert_eq!(each(&trifecta["relatedInformation"], "/message"), ["the private data", "the untrusted input"]);
    assert!(
        std::fs::read_to_string(path_of(&trifecta["codeDescription"]["href"]))
            .unwrap()
            .starts_with("# lethal-trifecta")
    );
}

#[test]
fn paths_are_links_and_a_command_leads_to_its_script() {
    let project = Project::new(&[("P.md", ""), ("ci/run.sh", "make")]);
    let mut client = Client::start(&project);
    let position =
        client.open_at(&spec("true", "sh ci/r$0un.sh", "channels.instructions_file = 'P.md'\nstate.schema = 'gone'"));
    let links = client.ask("documentLink", json!({}));
    assert_eq!((links.as_array().unwrap().len(), path_of(&links[0]["target"])), (1, project.dir.join("P.md")));
    assert_eq!(path_of(&client.ask("definition", json!({"position": position}))["uri"]), project.dir.join("ci/run.sh"));
}

#[test]
fn models_follow_their_agent_and_a_list_is_not_offered_what_it_has() {
    let project = Project::new(&[]);
    let mut client = Client::start(&project);
    for (fixture, first) in [
        ("[agent]\npreset = 'claude'\nmodel = \"$0", "opus"),
        ("agent.preset = 'claude'\n[[evaluation.checks]]\njudge = { model = '$0', preset = 'codex' }", "gpt-6.1-sol"),
        ("state.carry = ['failures', $0]", "diff"),
    ] {
        let position = client.open_at(fixture);
        assert_eq!(each(&client.ask("completion", json!({"position": position})), "/label")[0], first);
    }
}

#[test]
fn hover_on_the_guardrail_lists_what_is_protected() {
    let project = Project::new(&[("Cargo.toml", ""), ("tests/a.rs", ""), ("src/lib.rs", "")]);
    let mut client = Client::start(&project);
    let position = client.open_at(&(spec("true", "cargo test", "") + "[guard$0rail]"));
    let hover = client.ask("hover", json!({"position": position})).to_string();
    assert!(
        hover.contains(
            "your version decides: `tests/a.rs`\\n- Configuration, of which your version decides: `Cargo.toml`"
        ),
        "{hover}"
    );
}

#[test]
fn a_client_that_pulls_is_sent_nothing_twice() {
    let project = Project::counter();
    let capabilities =
        json!({"textDocument": {"diagnostic": {}}, "workspace": {"diagnostics": {"refreshSupport": true}}});
    let mut client = Client::start_with(&project, json!({"capabilities": capabilities}));
    let text = spec("true", Project::CHECK, "budget.iterations = 9");
    client.notify(
        "textDocument/didOpen",
        json!({"textDocument": {"uri": client.uri, "languageId": "toml", "version": 1, "text": text}}),
    );
    client.execute("step");
    client.message();
    assert_eq!(
        codes(client.ask("diagnostic", json!({}))["items"].as_array().unwrap()),
        ["budget-exceeds-backstop", "check-failed"]
    );
    let methods: Vec<_> = client.seen.iter().filter_map(|message| message["method"].as_str()).collect();
    assert!(methods.contains(&"workspace/diagnostic/refresh") && !methods.contains(&"textDocument/publishDiagnostics"));
}
