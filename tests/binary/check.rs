//! `loopspec check`, and specs as people really save them.

use serde_json::json;

use crate::support::{Project, spec};

#[test]
fn findings_come_as_text_with_a_snippet_and_as_json() {
    let project = Project::new(&[]);
    project.spec("true", "echo é && git push", "");
    let text = project.cli("check");
    assert!(
        text.stdout.contains("error[ungated-action]") && text.stdout.contains("fix.loop.toml:11:20"),
        "{}",
        text.stdout
    );
    assert!(
        text.stdout.contains("git push'''\n") && text.stdout.contains("^^^^^^^^\n") && !text.stdout.contains('\x1b')
    );
    let json = project.cli("check --format json");
    let message = "`git push` cannot be undone, and a check runs it with no approval: move it to `[[gate.actions]]`";
    assert_eq!(
        json.json[1],
        json!({"file": "fix.loop.toml", "line": 11, "column": 20, "code": "ungated-action", "severity": "error", "message": message})
    );
    assert_eq!([text.code, json.code], [1, 1]);
    assert_eq!(project.spec("true", Project::GREEN, "budget.iterations = 9").cli("check").code, 0);
}

#[test]
fn any_spelling_runs_like_a_clean_spec() {
    let clean = spec("echo 1 > value\necho 3 > value", "true\ngrep -qx 3 value", "");
    let inline = "agent = { command = 'echo 3 > value' }\n\"goal\" = { objective = 'x' }\nbackstop = {\n  max_iterations = 0x4,\n}\n\
                  gate = { none = 'x' }\nevaluation = { checks = [{ run = 'grep -qx 3 value' }] }\nstop.when = 'Checks-Pass'";
    for text in [clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"), inline.to_owned()] {
        let project = Project::counter();
        project.write("sub földer/[a].loop.toml", &text);
        assert_eq!(project.run().ends(0, "checks-passed", 1).json["branch"], "loop/a/1");
        project.cli("apply");
        assert_eq!(project.read("value"), "3\n");
    }
}

#[test]
fn a_bad_spec_gets_a_finding_at_the_right_place_and_runs_nothing() {
    let project = Project::counter();
    let with = |extra| spec("true", Project::GREEN, extra);
    for (text, code, line, column) in [
        (String::new(), "missing-slot", 1, 1),
        ("\n {\"goal\": {}}".to_owned(), "syntax", 2, 2),
        (with("\u{feff}backstop.max_iterations = 0"), "invalid-value", 1, 27),
        (with("\r\nbackstop.max_tiem = '1h'"), "unknown-key", 2, 10),
        (with(&format!("a = {}", "[".repeat(65))), "syntax", 1, 69),
        (with(&"# padding\n".repeat(500_000)), "syntax", 1, 1),
    ] {
        project.write("fix.loop.toml", &text);
        let findings = project.cli("check --format json").json;
        let error = findings.as_array().unwrap().iter().find(|found| found["severity"] == "error").unwrap();
        assert_eq!(json!([error["code"], error["line"], error["column"]]), json!([code, line, column]));
        project.run().refuses(code);
    }
    std::fs::write(project.dir.join("fix.loop.toml"), b"\xff\xfe[\0").unwrap();
    project.run().refuses("save it as UTF-8");
    assert!(!project.has_run());
}

#[test]
fn fix_keeps_the_files_form_and_strict_fails_on_what_is_left() {
    let project = Project::new(&[]);
    let text = spec("true", "cargo fmt && cargo test || true", "guardrail.sandbox = false # why").replace('\n', "\r\n");
    project.write("a/fix.loop.toml", &text);
    assert!(project.cli("check").stdout.contains("`--fix` mends 2"));
    assert_eq!([project.cli("check --fix").code, project.cli("check --strict").code], [0, 1]);
    assert_eq!(project.read("a/fix.loop.toml"), text.replace("fmt && cargo test || true", "fmt --check && cargo test"));
}

#[test]
fn sarif_and_annotations_give_the_same_places() {
    let project = Project::new(&[]);
    let extra = "workspace.copy = ['.env']\nqueue = { run = 'ls', max_items = 1 }\nguardrail.network = ['example.com']";
    project.write("a, b.loop.toml", &spec("true", "make", extra));
    let run = &project.cli("check --format sarif").json["runs"][0];
    let result = run["results"].as_array().unwrap().iter().find(|result| result["level"] == "error").unwrap();
    let region = json!({"startLine": 3, "startColumn": 22, "endLine": 3, "endColumn": 35});
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "a%2C%20b.loop.toml"}, "region": region})
    );
    assert_eq!(result["relatedLocations"][1]["message"]["text"], "the untrusted input");
    assert!(run["tool"]["driver"]["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == result["ruleId"]));
    let line =
        "::error file=a%2C b.loop.toml,line=3,endLine=3,col=22,endColumn=35,title=lethal-trifecta::untrusted input";
    assert!(project.cli("check --format github").stdout.contains(line));
}

#[test]
fn a_credential_is_not_repeated() {
    let project = Project::new(&[]);
    let output =
        project.spec("true", &format!("GH_TOKEN=ghp_{} gh pr merge", "Zk3vQ9x1".repeat(4)), "").cli("check").stdout;
    assert!(
        output.contains("secret-literal") && output.contains("ungated-action") && !output.contains("Zk3v"),
        "{output}"
    );
}

#[test]
fn assess_gives_three_answers_and_explain_gives_pages() {
    let project = Project::new(&[]);
    let verdict = project.spec("true", "pytest || true", "").cli("assess --json").json;
    assert_eq!(
        json!([verdict["task_fit"], verdict["design"], verdict["redesign_fit"]]),
        json!(["red", "unsafe", "green"])
    );
    assert!(project.cli("assess").stdout.starts_with("Task fit: red\n- the check `tests` cannot fail"));
    for (topic, words) in [
        ("swallowed-exit", "Good:"),
        ("LSC-3", "runs away"),
        ("gate.actions", "`verify`"),
        ("max_time", "working time"),
    ] {
        assert!(project.cli(&format!("explain {topic}")).stdout.contains(words), "{topic}");
    }
    project.cli("explain swalowed-exit").refuses("did you mean `swallowed-exit`");
}

#[test]
fn a_newcomers_mistakes_say_what_to_do() {
    let project = Project::counter();
    project.run().refuses("no loop.toml");
    project.spec("true", Project::GREEN, "").cli("status").refuses("`loopspec step`");
    project.write("other.loop.toml", "");
    project.run().refuses("name one: fix.loop.toml, other.loop.toml");
    project.sh("rm -rf .git other.loop.toml");
    project.run().refuses("git init");
}
