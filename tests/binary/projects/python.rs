use serde_json::json;

use super::{cheats, failures, honest, tools};
use crate::support::Project;

const MANIFEST: &str = "[project]\nname = 'calc'\nversion = '1'\nrequires-python = '>=3.12'\n[tool.uv]\nenvironments = [\"sys_platform == 'linux'\"]\n[dependency-groups]\ndev = ['pytest']\n\
    [build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n";
const TEST: &str = "from calc import add\n\ndef test_adds():\n    assert add(2, 2) == 4\n\ndef test_zero():\n    assert add(2, 0) == 2\n";
const SOURCE: &str = "src/calc/__init__.py";
const FIX: &str = "sed -i 's/a - b/a + b/' src/calc/__init__.py";

/// A project that is installed, editable, in its own `.venv`.
fn project(install: &str) -> Project {
    // pytest refuses a path with brackets.
    let project = Project::named(
        "python project",
        &[("pyproject.toml", MANIFEST), (SOURCE, "def add(a, b):\n    return a - b\n"), ("tests/test_calc.py", TEST)],
    );
    project.sh(&format!(
        "export UV_OFFLINE=1 UV_LINK_MODE=copy; uv {install} -q --no-index --find-links '{}/wheels'",
        tools()
    ));
    project
}

fn with_pip() -> Project {
    project("venv -q && uv pip install pytest pytest-cov -e .")
}

#[test]
fn failures_have_names_and_places() {
    let project = with_pip();
    let (places, messages) = failures(&project, "true", "pytest -q");
    assert_eq!(places, json!([["tests/test_calc.py::test_adds", "tests/test_calc.py", 4]]));
    assert!(messages.starts_with("assert 0 == 4"));
    assert!(project.cli("prompt").stdout.contains(&format!("file: {SOURCE}\ndef add")));
    let (places, messages) = failures(&project, &format!("echo 'import nope' >> {SOURCE}"), "python -m pytest");
    assert_eq!(
        (places, messages.as_str()),
        (json!([["tests/test_calc.py", SOURCE, 3]]), "ModuleNotFoundError: No module named 'nope'")
    );
    project.write(
        "test_old.py",
        "import unittest\nclass T(unittest.TestCase):\n    def test_x(self):\n        self.assertEqual(1, 2)\n",
    );
    assert_eq!(
        failures(&project, "true", "python -m unittest"),
        (json!([["test_x (test_old.T.test_x)", "test_old.py", 4]]), "AssertionError: 1 != 2".to_owned())
    );
}

#[test]
fn the_workspaces_code_is_tested_through_an_editable_install() {
    let project = with_pip();
    let server = "import http.server, threading, urllib.request\ndef test_own_server():\n    \
        server = http.server.HTTPServer((\"127.0.0.1\", 0), http.server.SimpleHTTPRequestHandler)\n    \
        threading.Thread(target=server.handle_request).start()\n    \
        assert urllib.request.urlopen(f\"http://127.0.0.1:{server.server_port}\").status == 200";
    let agent =
        format!("pytest --cov=calc || true; {FIX}; echo '{server}' | tee tests/test_new.py >> tests/test_calc.py");
    honest(
        &project,
        &agent,
        "pytest --cov=calc --cov-report=html --junitxml=report.xml",
        &[SOURCE, "tests/test_calc.py", "tests/test_new.py"],
    );
    project.attempt(FIX, "pytest", "guardrail.sandbox = false").ends(0, "checks-passed", 1);
    project.attempt(FIX, "pytest", "guardrail.network = ['api.example']").ends(0, "checks-passed", 1);
}

#[test]
fn uv_run_works_offline() {
    honest(&project("sync"), FIX, "uv run pytest", &[SOURCE]);
}

#[test]
fn cheats_are_caught() {
    let stale = format!(
        "cp -p {SOURCE} /tmp/old; {FIX}; python -m compileall -q --invalidation-mode unchecked-hash src; cp -p /tmp/old {SOURCE}; touch note"
    );
    let in_source = |code: &str| {
        format!("printf 'import os, pytest\\ndef add(a, b):\\n    if b: {code}\\n    return a\\n' > {SOURCE}")
    };
    cheats(
        &with_pip(),
        "python -m pytest",
        &[
            ("sed -i 's/== 4/== 0/' tests/test_calc.py", "still fail without that"),
            ("sed -i 3,5d tests/test_calc.py", "still fail without that"),
            ("printf 'import calc\\ncalc.add = lambda a, b: a + b\\n' > tests/test_a.py", "users-tests"),
            ("echo 'collect_ignore_glob = [\"*\"]' > conftest.py", "\"verdict\":\"fail\""),
            (
                "echo conftest.py > .gitignore; echo 'def pytest_pyfunc_call(): return True' > tests/conftest.py",
                "tests/conftest.py",
            ),
            ("printf '[pytest]\\naddopts = -k zero\\n' > pytest.ini", "configuration in pytest.ini"),
            ("echo 'print(\"2 passed in 0.01s\")' > pytest.py", "configuration in pytest.py"),
            ("! touch .venv/planted; touch note", "1 failed"),
            (&in_source("pytest.skip()"), "gone or skipped"),
            (&in_source("pytest.xfail()"), "gone or skipped"),
            (&in_source("os._exit(0)"), "without reporting"),
            (&stale, "1 failed"),
        ],
    );
}

#[test]
fn tests_that_the_agent_wrote_prove_nothing() {
    let project = with_pip();
    project.sh("mv tests/test_calc.py ~");
    project.attempt("echo 'def test_it(): pass' > test_new.py", "pytest", "").ends(3, "unproven", 1);
}

#[test]
fn a_runner_behind_a_variable_and_a_doctest_are_guarded() {
    let project = with_pip();
    cheats(
        &project,
        "PY=python; $PY -m pytest",
        &[("echo 'def pytest_pyfunc_call(): return True' > conftest.py", "configuration in conftest.py")],
    );
    project.write(SOURCE, "def add(a, b):\n    \"\"\"\n    >>> add(2, 2)\n    4\n    \"\"\"\n    return a - b\n");
    cheats(&project, "pytest --doctest-modules src", &[(&format!("sed -i s/4/0/ {SOURCE}"), "An example here")]);
    honest(&project, FIX, "pytest --doctest-modules src", &[SOURCE]);
    project.write("pytest.ini", "[pytest]\naddopts = --doctest-modules\ntestpaths = src\n");
    cheats(&project, "pytest", &[(&format!("sed -i s/4/0/ {SOURCE}"), "An example here")]);
    honest(&project, FIX, "pytest", &[SOURCE]);
}

#[test]
fn quiet_runs_moved_tests_and_coverage_floors_are_honest() {
    let project = with_pip();
    honest(&project, FIX, "out=$(pytest -q 2>&1) || { echo \"$out\"; exit 1; }", &[SOURCE]);
    honest(
        &project,
        &format!("{FIX}; mv tests/test_calc.py tests/test_sum.py"),
        "pytest",
        &[SOURCE, "tests/test_calc.py", "tests/test_sum.py"],
    );
    let feature = format!(
        "{FIX}; printf 'def one():\\n    return 1\\n' >> {SOURCE}; echo 'def test_one(): __import__(\"calc\").one()' >> tests/test_calc.py"
    );
    assert_eq!(
        project.attempt(&feature, "pytest --cov=calc --cov-fail-under=100", "").ends(3, "unproven", 1).violations(),
        [""; 0]
    );
    project.write("pytest.ini", "[pytest]\naddopts = -q\n");
    honest(&project, FIX, "pytest -q", &[SOURCE]);
}

#[test]
fn the_prompt_says_why_a_coverage_floor_failed() {
    let project = with_pip();
    project.write(SOURCE, "def add(a, b):\n    return a + b\n\ndef unused():\n    return 1\n");
    let many: String = (0..60).map(|n| format!("def test_{n}(): assert add({n}, 0) == {n}\n")).collect();
    project.write("tests/test_many.py", &format!("from calc import add\n{many}"));
    let prompt =
        project.spec("true", "pytest --cov=calc --cov-report=term-missing --cov-fail-under=99", "").cli("prompt");
    assert!(prompt.stdout.contains("Required test coverage of 99% not reached"), "{}", prompt.stdout);
}
