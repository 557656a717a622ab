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
    assert_eq!(project.spec("true", "true", "budget.iterations = 9").cli("check").code, 0);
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
    let with = |extra| spec("true", "true", extra);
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
fn a_setting_that_cannot_be_enforced_is_refused_by_name() {
    let project = Project::counter();
    for setting in [
        "gate.notify = 'true'",
        "failure.runaway = \"escalate\"",
        "guardrail.dependencies = true",
        "workspace.services = ['a']",
    ] {
        project.spec("true", "true", setting).step().refuses(setting.split(' ').next().unwrap());
    }
    assert!(!project.has_run());
    project.spec("echo 3 > value", Project::CHECK, "guardrail.dependencies = false").run().ends(0, "checks-passed", 1);
}

#[test]
fn a_newcomers_mistakes_say_what_to_do() {
    let project = Project::counter();
    project.run().refuses("no loop.toml");
    project.spec("true", "true", "").cli("status").refuses("`loopspec step`");
    project.write("other.loop.toml", "");
    project.run().refuses("name one: fix.loop.toml, other.loop.toml");
    project.sh("rm -rf .git other.loop.toml");
    project.run().refuses("git init");
}
