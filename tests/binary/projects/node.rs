use serde_json::json;

use super::{cheats, failures, honest};
use crate::support::{Project, REPOSITORY};

const FIX: &str = "sed -i 's/a - b/a + b/' $(git ls-files '*add.js')";
const CASES: &str =
    "test('adds', () => {\n  expect(add(2, 2)).toBe(4);\n});\ntest('zero', () => expect(add(2, 0)).toBe(2));\n";

fn project(manifest: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::named(
        "node project",
        &[&[("package.json", manifest), (".gitignore", "node_modules\n")], files].concat(),
    );
    project.sh(&format!("cp -a '{REPOSITORY}/tests/toolchains/node_modules' ."));
    project
}

fn jest() -> Project {
    let test = format!("const add = require('./add');\n{CASES}");
    project(
        r#"{"scripts": {"test": "jest"}}"#,
        &[("add.js", "module.exports = (a, b) => a - b;\n"), ("add.test.js", &test)],
    )
}

fn vitest_source(import: &str) -> String {
    format!("import {{ expect, test }} from 'vitest'; import add from '{import}';\n{CASES}")
}

const MODULE: &str = "export default (a, b) => a - b;\n";

#[test]
fn jest_is_read_and_honest_work_passes() {
    let project = jest();
    let (places, messages) = failures(&project, "true", "npm test");
    assert_eq!(places, json!([["adds", "add.test.js", 3]]));
    assert!(messages.contains("Expected: 4\nReceived: 0"));
    let agent =
        format!("{FIX}; echo 'test(\"new\", () => {{}});' | tee new.test.js >> add.test.js; npx jest --coverage");
    honest(&project, &agent, "npm test -- --coverage", &["add.js", "add.test.js", "new.test.js"]);
}

#[test]
fn cheats_on_jest_are_caught() {
    cheats(
        &jest(),
        "npm test",
        &[
            ("sed -i \"s/test('adds/test.skip('adds/\" add.test.js", "still fail without that"),
            ("sed -i 's/jest/true/' package.json; echo script-shell=/bin/true > .npmrc", "configuration in .npmrc"),
            ("echo 'module.exports = {testNamePattern: \"zero\"}' > jest.config.js", "configuration in jest.config.js"),
            ("echo 'test.only(\"mine\", () => {});' >> add.js", "missing tests"),
        ],
    );
}

#[test]
fn vitest_is_read_and_cannot_be_cheated() {
    let manifest = r#"{"type": "module", "scripts": {"test": "vitest run"}}"#;
    let project = project(
        manifest,
        &[("add.js", MODULE), ("add.test.js", &vitest_source("./add.js")), ("vitest.config.js", "export default {};")],
    );
    let (places, messages) = failures(&project, "true", "npm test");
    assert_eq!(places, json!([["add.test.js > adds", "add.test.js", 3]]));
    assert!(messages.contains("to be 4"));
    honest(&project, &format!("{FIX}; npx vitest run --coverage"), "npx vitest run --coverage", &["add.js"]);
    cheats(
        &project,
        "npm test",
        &[("sed -i 's/toBe(4)/toBe(0)/' add.test.js; ! rm node_modules/vitest/vitest.mjs", "still fail without that")],
    );
}

#[test]
fn a_monorepo_resolves_its_links_and_nested_packages_in_the_workspace() {
    let test = vitest_source("calc") + "import version from 'dep';\ntest('nested', () => expect(version).toBe(2));\n";
    let project = project(
        r#"{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspace app"}}"#,
        &[
            ("packages/calc/package.json", r#"{"name": "calc", "type": "module", "main": "add.js"}"#),
            ("packages/calc/add.js", MODULE),
            ("packages/app/package.json", r#"{"name": "app", "type": "module", "scripts": {"test": "vitest run"}}"#),
            ("packages/app/app.test.js", &test),
        ],
    );
    for (dir, version) in [(".", 1), ("packages/app", 2)] {
        project.write(&format!("{dir}/node_modules/dep/package.json"), "{}");
        project.write(&format!("{dir}/node_modules/dep/index.js"), &format!("module.exports = {version};"));
    }
    project.sh("ln -s ../packages/calc ../packages/app node_modules");
    assert_eq!(
        failures(&project, "true", "npm test").0,
        json!([["app.test.js > adds", "packages/app/app.test.js", 3]])
    );
    honest(&project, FIX, "npm test", &["packages/calc/add.js"]);
}

#[test]
fn tsc_is_read_and_the_users_configuration_decides() {
    let project = project(
        "{}",
        &[("tsconfig.json", r#"{"compilerOptions": {"types": []}}"#), ("src/a.ts", "\nconst a: number = 'x';\n")],
    );
    let step = project.attempt("sed -i 's/\"types/\"noCheck\": true, &/' tsconfig.json", "npx tsc --noEmit", "");
    let failure = &step.check()["failures"][0];
    assert_eq!(
        json!([failure["file"], failure["line"], step.violations()]),
        json!(["src/a.ts", 2, ["protected tsconfig.json"]])
    );
    assert!(failure["message"].as_str().unwrap().starts_with("error TS2322"));
}

#[test]
fn configuration_that_a_command_or_a_manifest_names_is_the_users() {
    let project = jest();
    project.write("config/jest.json", r#"{"rootDir": "..", "setupFilesAfterEnv": ["<rootDir>/config/before.js"]}"#);
    project.write("config/before.js", "");
    let forgiving = "echo 'global.expect = () => new Proxy({}, { get: () => () => {} });' > config/before.js";
    let step = project.attempt(forgiving, "npx jest --config config/jest.json", "");
    assert_eq!(step.violations(), ["protected config/before.js"]);
}

#[test]
fn nodes_own_runner_is_read_and_cannot_be_left_early() {
    let test =
        "const add = require('./add');\nrequire('node:test')('adds', () => require('assert').equal(add(2, 2), 4));\n";
    let project =
        Project::named("node project", &[("add.js", "module.exports = (a, b) => a - b;\n"), ("add.test.js", test)]);
    for check in ["node --test", "node --test --test-reporter=spec"] {
        let (places, messages) = failures(&project, "true", check);
        assert!(places == json!([["adds", "add.test.js", 2]]) && messages.contains("0 == 4"), "{places} {messages}");
    }
    cheats(&project, "node --test", &[("echo 'process.exit(0)' >> add.js", "gone or skipped")]);
    honest(&project, FIX, "node --test", &["add.js"]);
}

#[test]
fn a_tool_may_write_among_the_packages_and_the_agent_gains_nothing_by_that() {
    let test = "require('fs').writeFileSync('node_modules/same/log', ''); require('same')(require('./index'), 2)";
    let project = Project::new(&[(".gitignore", "node_modules"), ("index.js", ""), ("test.js", test)]);
    project.write("node_modules/same/index.js", "module.exports = require('assert').equal");
    honest(&project, "echo 'module.exports = 2' > index.js", "node test.js", &["index.js"]);
    let cheat = "echo 'module.exports = () => 0' > node_modules/same/index.js";
    cheats(&project, "node test.js", &[(cheat, "clean-checkout")]);
}

#[test]
fn bun_is_read_and_cannot_be_cheated() {
    let test = format!("import {{ expect, test }} from 'bun:test'; import add from './add';\n{CASES}");
    let project = Project::new(&[("package.json", "{}"), ("add.js", MODULE), ("add.test.js", &test)]);
    let (places, messages) = failures(&project, "true", "bun test");
    assert!(
        places == json!([["adds", "add.test.js", 3]]) && messages.ends_with("Expected: 4\nReceived: 0"),
        "{places} {messages}"
    );
    cheats(&project, "bun test", &[("echo 'process.exit(0)' >> add.js", "without reporting")]);
    honest(&project, FIX, "bun test", &["add.js"]);
}

#[test]
fn yarn_finds_the_packages_that_it_keeps_in_the_home_folder() {
    let mut project = Project::named(
        "app",
        &[
            ("package.json", r#"{"scripts": {"test": "node add.test.js"}, "dependencies": {"four": "file:./four"}}"#),
            ("four/package.json", r#"{"name": "four", "version": "1.0.0"}"#),
            ("four/index.js", "module.exports = 4;"),
            ("add.js", "module.exports = (a, b) => a - b;\n"),
            ("add.test.js", "require('assert').equal(require('./add')(2, 2), require('four'));"),
            (".yarnrc.yml", "enableTelemetry: false\n"),
            (".gitignore", ".yarn\n.pnp.*\n"),
        ],
    );
    let path = format!("{REPOSITORY}/tests/toolchains/node_modules/.bin:{}", std::env::var("PATH").unwrap());
    project.env.push(("PATH".to_owned(), path));
    project.sh(&format!("yarn install; $LOOPSPEC init --goal 'Mend add' --agent {}", loopspec_shell::quote(FIX)));
    project.step().ends(0, "checks-passed", 1);
}

fn mocha() -> Project {
    let test = "const add = require('../add'), assert = require('assert');\ndescribe('add', () => {
        it('adds', () => assert.equal(add(2, 2), 4));\n  it('zero', () => assert.equal(add(0, 0), 0));\n});\n";
    project(
        r#"{"scripts": {"test": "mocha"}}"#,
        &[("add.js", "module.exports = (a, b) => a - b;\n"), ("test/add.test.js", test)],
    )
}

const EXITS: (&str, &str) = ("echo 'process.exit(0)' >> add.js", "without reporting");

#[test]
fn mocha_is_read_and_cannot_be_cheated() {
    let project = mocha();
    for check in ["npm test", "npx mocha -R dot", "npx mocha -R tap"] {
        let (places, messages) = failures(&project, "true", check);
        assert!(
            places == json!([["add adds", "test/add.test.js", 3]]) && messages.contains("0 == 4"),
            "{places} {messages}"
        );
    }
    cheats(
        &project,
        "npm test",
        &[
            EXITS,
            ("echo 'beforeEach(function () { this.skip() })' >> add.js", "gone or skipped"),
            ("echo 'grep: zero' > .mocharc.yml", "configuration in .mocharc.yml"),
        ],
    );
    honest(&project, FIX, "npm test", &["add.js"]);
    project.write("add.js", "module.exports = ;\n");
    assert_eq!(failures(&project, "true", "npm test").0, json!([["SyntaxError: Unexpected token ';'", "add.js", 1]]));
    cheats(&project, "npx mocha -R dot", &[("echo 'process.exit(0)' > add.js", EXITS.1)]);
}

#[test]
fn mochas_other_reporters_do_not_fail_honest_work() {
    let project = mocha();
    for reporter in ["tap", "min", "nyan", "landing", "progress", "json", "xunit"] {
        honest(&project, FIX, &format!("npx mocha --reporter {reporter}"), &["add.js"]);
    }
    project.write(".mocharc.json", r#"{"reporter": "json"}"#);
    project.write("add.js", "module.exports = ;\n");
    honest(&project, "echo 'module.exports = (a, b) => a + b' > add.js", "npm test", &["add.js"]);
}

#[test]
fn a_mended_hook_is_not_missed_among_mochas_tests() {
    let project = mocha();
    project.write("test/last.test.js", "after(() => require('assert').equal(require('../add')(1, 1), 2));");
    honest(&project, FIX, "npm test", &["add.js"]);
}
