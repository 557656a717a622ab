use serde_json::{Value, json};

use super::{codes, each};
use crate::support::{Client, Project, spec};

fn complete(client: &mut Client, fixture: &str) -> Value {
    let position = client.open_at(fixture);
    client.ask("completion", json!({"position": position}))
}

/// The text after the item with this label is accepted.
fn accept(client: &mut Client, fixture: &str, label: &str) -> String {
    let items = complete(client, fixture);
    let item = items
        .as_array()
        .unwrap()
        .iter()
        .find(|item| item["label"] == label)
        .unwrap_or_else(|| panic!("{fixture}: {items}"));
    loopspec_spec::template::plain(&Client::apply(&fixture.replace("$0", ""), &[item["textEdit"].clone()]))
}

#[test]
fn the_default_template_runs_once_it_is_filled_in() {
    let project = Project::counter();
    let mut text = accept(&mut Client::start(&project), "$0", "autonomous loop");
    for value in ["echo 3 > value", "Make it three.", Project::CHECK] {
        let start = text.find("TODO").unwrap();
        text.replace_range(start..start + text[start..].find('"').unwrap(), value);
    }
    project.write("loop.toml", &text);
    assert_eq!(project.cli("check --format json").json, json!([]));
    project.run().ends(0, "checks-passed", 1);
}

#[test]
fn a_bracket_offers_the_missing_slots_in_order() {
    let mut client = Client::start(&Project::new(&[]));
    let labels = each(&complete(&mut client, "[agent]\n[workspace]\n[stop]\nwhen = 'auto'\n[$0"), "/label");
    assert_eq!(labels[..4], ["[goal]", "[backstop]", "[state]", "[evaluation]"]);
    assert_eq!(accept(&mut client, "a = 1\r\n[st$0]\r\n", "[stop]"), "a = 1\r\n[stop]\r\nwhen = \"auto\"\r\n");
}

#[test]
fn keys_and_values_complete_on_half_typed_text_in_any_spelling() {
    let project = Project::new(&[("Cargo.toml", ""), ("docs/PROMPT.md", "")]);
    let mut client = Client::start(&project);
    for (fixture, label, expected) in [
        ("[backstop]\nmax_$0\n[gate]", "max_iterations", "[backstop]\nmax_iterations = 10\n[gate]"),
        ("[backstop]\nmax_t$0 = '1h'", "max_time", "[backstop]\nmax_time = '1h'"),
        ("backstop.$0", "max_time", "backstop.max_time = \"2h\""),
        ("backstop = { max_iterations = 1, $0 }", "max_time", "backstop = { max_iterations = 1, max_time = \"2h\" }"),
        ("evaluation.checks = [\n  { ti$0", "timeout", "evaluation.checks = [\n  { timeout = \"10m\""),
        ("x = [\n[stop]\nwhen = $0", "signal", "x = [\n[stop]\nwhen = \"signal\""),
        ("stop.when = \"si$0\" # 😀", "signal", "stop.when = \"signal\" # 😀"),
        ("state.carry = ['diff', '$0", "notes", "state.carry = ['diff', \"notes\""),
        ("guardrail.sandbox = $0", "false", "guardrail.sandbox = false"),
        ("backstop.max_time = $0", "1h", "backstop.max_time = \"1h\""),
        ("[[evaluation.checks]]\nrun = \"$0\"", "cargo test", "[[evaluation.checks]]\nrun = \"cargo test\""),
        ("channels.instructions_file = 'docs/$0'", "docs/PROMPT.md", "channels.instructions_file = \"docs/PROMPT.md\""),
    ] {
        assert_eq!(accept(&mut client, fixture, label), expected);
    }
    let labels = each(&complete(&mut client, "[goal]\n$0\nobjective = 'x'"), "/label");
    assert!(labels[0] == "done_when" && !labels.contains(&"objective".to_owned()));
    assert_eq!(complete(&mut client, "[goal]\n# a comment $0"), json!([]));
}

#[test]
fn hover_explains_slots_keys_and_choices() {
    let mut client = Client::start(&Project::new(&[]));
    for (fixture, expected) in [
        ("[ga$0te]", "LSC-8"),
        ("[[evalu$0ation.checks]]", "LSC-5"),
        ("broken = \n[backstop]\niteration_$0timeout", "Default: `\"30m\"`"),
        ("failure = { drift = 'St$0op' }", "Undo the change and end the run."),
        ("gate.review_$0every = 5", "Pauses for a person"),
        ("backstop.max_iter$0ations = 4\nevaluation.checks = [{ run = 'x' }]", "4 × (30m agent + 10m checks) = 2h40m"),
    ] {
        let position = client.open_at(fixture);
        let hover = client.ask("hover", json!({"position": position}));
        assert!(hover["contents"]["value"].as_str().unwrap().contains(expected), "{fixture}: {hover}");
    }
}

#[test]
fn the_outline_folds_and_selections_follow_the_slots() {
    let mut client = Client::start(&Project::new(&[]));
    client.open("[goal]\nobjective = 'x'\n\n# next\n[[evaluation.checks]]\nname = 'unit'\n[[evaluation.checks]]\nrun = 'make'\n");
    let outline = client.ask("documentSymbol", json!({}));
    assert_eq!(each(&outline, "/name"), ["goal", "evaluation"]);
    assert_eq!(each(&outline, "/detail"), ["main table 1 of 10 (LSC-1)", "main table 5 of 10 (LSC-5)"]);
    assert_eq!(each(&outline[1]["children"], "/name"), ["unit", "make"]);
    assert_eq!(client.ask("foldingRange", json!({}))[0], json!({"startLine": 0, "endLine": 1}));
    let selection = client.ask("selectionRange", json!({"positions": [{"line": 1, "character": 2}]}));
    assert_eq!(
        [&selection[0]["range"]["end"]["character"], &selection[0]["parent"]["range"]["end"]["character"]],
        [9, 15]
    );
}

#[test]
fn a_fix_after_an_emoji_keeps_the_text_and_its_line_ends() {
    let mut client = Client::start(&Project::new(&[]));
    let text = "\u{feff}# 😀\r\nevaluation.checks = [{ name = '😀é', run = 'make && git push' }]\r\n";
    let push = client.open(text).into_iter().find(|found| found["code"] == "ungated-action").unwrap();
    assert_eq!(push["range"]["start"], Client::position(text, text.find("git").unwrap()));
    let actions =
        client.ask("codeAction", json!({"range": push["range"], "context": {"diagnostics": [], "only": ["quickfix"]}}));
    assert_eq!(
        Client::apply(text, actions[0]["edit"]["changes"][&client.uri].as_array().unwrap()),
        "\u{feff}# 😀\r\nevaluation.checks = [{ name = '😀é', run = \"make\" }]\r\n\r\n[[gate.actions]]\r\nname = \"push\"\r\nrun = \"git push\"\r\n"
    );
}

#[test]
fn a_burst_of_edits_is_applied_in_order() {
    let mut client = Client::start(&Project::new(&[]));
    let text = spec("true", Project::GREEN, &format!("# {}\nbackstop.max_iterations = 0", "😀".repeat(500)));
    client.open("");
    for (offset, character) in text.char_indices() {
        let at = Client::position(&text, offset);
        client.change(json!({"range": {"start": at, "end": at}, "text": character}));
    }
    let found = client.diagnostics_of_this_version();
    assert_eq!(codes(&found), ["invalid-value"]);
    assert_eq!(found.last().unwrap()["range"]["start"], json!({"line": 1, "character": 26}));
}

#[test]
fn every_prefix_of_a_spec_gets_answers() {
    let mut client = Client::start(&Project::new(&[]));
    let text = "name = \"é😀\"\r\nstate = { carry = ['diff'], x.y = 1.5 }\n[[evaluation.checks]] # c\nrun = \"\"\"\na && git push\"\"\"\n[gate]\nnone = 'x'";
    for (end, _) in text.char_indices() {
        client.open(&text[..end]);
        let position = Client::position(text, end);
        let params = json!({"position": position, "positions": [position], "range": {"start": position, "end": position}, "context": {"diagnostics": [], "triggerKind": 1}});
        for method in
            ["completion", "codeAction", "documentSymbol", "foldingRange", "selectionRange", "codeLens", "inlayHint"]
        {
            assert!(client.ask(method, params.clone()).is_array(), "{method} at {end}");
        }
        client.ask("documentLink", params.clone());
        for (at, _) in text[..end].char_indices() {
            for method in ["completion", "hover", "definition"] {
                client.ask(method, json!({"position": Client::position(text, at)}));
            }
        }
    }
}

#[test]
fn a_finding_about_a_file_goes_when_the_file_comes() {
    let project = Project::new(&[]);
    let mut client = Client::start(&project);
    assert_eq!(
        codes(&client.open(&spec("true", Project::GREEN, "channels.instructions_file = 'P.md'"))),
        ["missing-file"]
    );
    project.write("P.md", "Be brief.");
    assert_eq!(codes(&client.diagnostics_of_this_version()), [""; 0]);
}
