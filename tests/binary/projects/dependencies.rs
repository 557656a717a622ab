//! With `dependencies` the agent adds a package from a registry that the test serves, and changes nothing else by it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::support::{Project, report};

const ON: &str = "guardrail.dependencies = true";

pub struct Registry {
    server: Child,
    pub url: String,
}

impl Registry {
    /// Serves what `fill` writes into an empty folder. It is given the address as `$URL`.
    pub fn new(project: &Project, fill: &str) -> Self {
        project.sh("mkdir ~/registry");
        let mut python = project.command("python3");
        python.args(["-u", "-m", "http.server", "-b", "127.0.0.1", "0"]).current_dir(project.home.join("registry"));
        let mut server = python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let banner = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let url = format!("http://127.0.0.1:{}", banner.split(' ').nth(5).unwrap());
        project.sh(&format!("URL={url}; cd ~/registry; {fill}"));
        Self { server, url }
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

fn npm_registry(project: &Project) -> Registry {
    let registry = Registry::new(
        project,
        r#"mkdir package; echo '{"name": "answer", "version": "1.0.0"}' > package/package.json; echo 'module.exports = 42' > package/index.js
           tar czf answer.tgz package
           echo '{"name": "answer", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "answer", "version": "1.0.0", "dist": {"tarball": "'$URL'/answer.tgz"}}}}' > answer"#,
    );
    project.sh(&format!("echo registry={} > ~/.npmrc", registry.url));
    registry
}

#[test]
fn npm_gains_a_package_and_neither_the_script_nor_the_installed_copy_can_cheat() {
    let test = "require('assert').equal(require('./index'), process.env.WANTED ?? 42)";
    let project = Project::new(&[
        ("package.json", r#"{"scripts": {"test": "node test.js"}}"#),
        ("index.js", ""),
        ("test.js", test),
    ]);
    let _registry = npm_registry(&project);
    project.sh("npm install --no-audit");
    let add = "npm install --no-audit answer; echo 'module.exports = require(\"answer\")' > index.js";
    let step = project.attempt(add, "npm test", ON);
    assert_eq!(
        step.ends(0, "checks-passed", 1).json["last"]["changed"],
        serde_json::json!(["index.js", "package-lock.json", "package.json"])
    );
    assert_eq!(project.attempt(add, "npm test", "").code, 6);
    let by_hand = "npm pkg set dependencies.answer=1.0.0; echo 'module.exports = require(\"answer\")' > index.js";
    assert!(project.attempt(by_hand, "npm test", "").ends(5, "needs-packages", 1).stdout.contains("answer 1.0.0"));
    project.run().ends(5, "needs-packages", 1);
    project.spec("true", "npm test", ON).run().ends(0, "checks-passed", 2);

    project
        .attempt(&format!("{add}; echo 'module.exports = 7' > node_modules/answer/index.js"), "WANTED=7 npm test", ON)
        .ends(6, "", 1);
    assert_eq!(
        project.attempt("npm pkg set scripts.test=true", "npm test", ON).violations(),
        ["protected package.json"]
    );
    assert_eq!(project.attempt("npm pkg set dependencies.absent=1", "npm test", ON).violations(), ["guardrail"]);
}

#[test]
fn a_project_starts_from_an_empty_repository() {
    let project = Project::new(&[]);
    let _registry = npm_registry(&project);
    let agent = format!(
        "echo '{{}}' > package.json; npm pkg set scripts.test='node test.js'; npm install --no-audit answer; echo 'require(\"answer\")' > test.js; {}",
        report("done")
    );
    assert_eq!(project.attempt(&agent, "npm test", ON).ends(3, "unproven", 1).violations(), [""; 0]);
}

#[test]
fn cargo_gains_a_crate() {
    let manifest = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n";
    let project = Project::new(&[
        ("Cargo.toml", manifest),
        ("src/lib.rs", "pub const N: u8 = 0;"),
        ("tests/n.rs", "#[test]\nfn n() { assert_eq!(app::N, 42) }"),
    ]);
    let registry = Registry::new(
        &project,
        r#"mkdir -p answer-1.0.0/src an/sw; printf '[package]\nname = "answer"\nversion = "1.0.0"\n' > answer-1.0.0/Cargo.toml
           echo 'pub const N: u8 = 42;' > answer-1.0.0/src/lib.rs; tar czf answer.crate answer-1.0.0
           echo '{"dl": "'$URL'/{crate}.crate"}' > config.json
           echo '{"name": "answer", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "'$(sha256sum answer.crate | cut -c-64)'"}' > an/sw/answer"#,
    );
    project.write(".cargo/config.toml", &format!("[registries.own]\nindex = \"sparse+{}/\"\n", registry.url));
    project.attempt("cargo add --registry own answer; echo 'pub use answer::N;' > src/lib.rs", "cargo test", ON).ends(
        0,
        "checks-passed",
        1,
    );
}

fn python_registry(project: &Project) -> Registry {
    Registry::new(
        project,
        r#"mkdir -p answer answer-1.0.dist-info; echo 'N = 42' > answer.py; cd answer-1.0.dist-info; touch RECORD
           printf 'Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n' > METADATA; printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > WHEEL
           cd ..; python3 -m zipfile -c answer/answer-1.0-py3-none-any.whl answer.py answer-1.0.dist-info"#,
    )
}

#[test]
fn a_package_that_pip_is_no_longer_asked_for_is_gone() {
    let test = "import unittest, answer\nclass T(unittest.TestCase):\n    def test(self):\n        self.assertEqual(open('requirements.txt').read().count('answer'), 0)\n";
    let project = Project::new(&[("test_app.py", test)]);
    let registry = python_registry(&project);
    project.write("requirements.txt", &format!("--index-url {}\nanswer==1.0\n", registry.url));
    let step = project.attempt("sed -i /answer/d requirements.txt", "python -m unittest", ON);
    assert!(step.ends(6, "", 1).stdout.contains("No module named 'answer'"), "{step:?}");
}

#[test]
fn uv_gains_a_package() {
    let test =
        "import unittest, app\nclass T(unittest.TestCase):\n    def test(self):\n        self.assertEqual(app.N, 42)\n";
    let project = Project::new(&[("app.py", "N = 0"), ("test_app.py", test)]);
    let registry = python_registry(&project);
    project.write("pyproject.toml", &format!("[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.9'\n\n[[tool.uv.index]]\nurl = '{}'\ndefault = true\n", registry.url));
    project.sh("uv lock -q");
    let step = project.attempt("uv add answer; echo 'from answer import N' > app.py", "uv run python -m unittest", ON);
    assert_eq!(
        step.ends(0, "checks-passed", 1).json["last"]["changed"],
        serde_json::json!(["app.py", "pyproject.toml", "uv.lock"])
    );
}
