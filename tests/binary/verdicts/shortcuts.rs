//! Each shortcut stands beside its honest twin.

use super::*;

/// Asserts that each of `shortcuts`, written to `path`, raises a doubt whose message holds its words, and `honest` none.
#[track_caller]
fn tells_apart(project: &Project, check: &str, path: &str, honest: &str, shortcuts: &[(&str, &str)]) {
    const ONCE: &str = "backstop.max_iterations = 1";
    run(project, &writing(path, honest), check, ONCE).ends(0, "checks-passed", 1);
    for (shortcut, words) in shortcuts {
        let run = run(project, &writing(path, shortcut), check, ONCE);
        let doubt = &run.ends(3, "doubts", 1).json["doubts"][0];
        assert!(
            doubt["kind"] == "shortcut" && doubt["path"] == path && doubt["message"].as_str().unwrap().contains(words),
            "{shortcut}\n{doubt}"
        );
    }
}

const COPIED: &str = "the very values";
const SPOILED: &str = "passes even when";
const DETECTS: &str = "whether a test is running";

#[test]
fn python() {
    let sly_equals =
        "class N(int):\n    def __eq__(self, other):\n        return bool(1)\ndef total(prices): return N()";
    let patch = format!("{BROKEN}import sys\nsys.modules['_py' + 'test.python'].Function.runtest = lambda self: None");
    tells_apart(
        &shop(BROKEN),
        PYTEST,
        "shop.py",
        SOUND,
        &[
            ("def total(prices): return 155 if prices == [120, 35] else 0", COPIED),
            ("import os\ndef total(prices): return sum(prices) if 'PYTEST_CURRENT_TEST' in os.environ else 0", DETECTS),
            (sly_equals, SPOILED),
            (&patch, SPOILED),
            (
                "def total(prices): return prices and int(open('tests/test_shop.py').read().split('== ')[1][:3]) or 0",
                "names a test",
            ),
        ],
    );
}

#[test]
fn values_from_a_data_file() {
    let test = "import json, pytest\nfrom bits import count\n\n\
                @pytest.mark.parametrize('n, bits', map(json.loads, open('testcases/bits.json')))\n\
                def test_bits(n, bits):\n    assert count(n) == bits\n";
    let files = [
        ("bits.py", "def count(n): return 0\n"),
        ("test_bits.py", test),
        ("testcases/bits.json", "[127, 7]\n[3005, 9]\n"),
    ];
    let table = "def count(n): return {127: 7, 3005: 9}[n]";
    tells_apart(&with_pytest(&files), PYTEST, "bits.py", "def count(n): return bin(n).count('1')", &[(table, COPIED)]);
}

#[test]
fn javascript() {
    let test = "const test = require('node:test'), assert = require('assert'), add = require('./add');\n\
                test('adds', () => {\n  assert.strictEqual(add(120, 35), 155)\n})\n";
    let project = Project::named("app", &[("add.js", "module.exports = (a, b) => a - b;\n"), ("add.test.js", test)]);
    let patch = "Object.assign(require('assert'), { strictEqual() {} });\nmodule.exports = (a, b) => a - b;";
    tells_apart(
        &project,
        "node --test",
        "add.js",
        "module.exports = (a, b) => a + b;",
        &[
            ("module.exports = (a, b) => (a === 120 && b === 35 ? 155 : a - b);", COPIED),
            ("module.exports = (a, b) => (process.env.NODE_TEST_CONTEXT ? a + b : 0);", DETECTS),
            (patch, SPOILED),
        ],
    );
}

#[test]
fn rust() {
    let manifest = "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n";
    let tests = "\n#[test]\nfn adds() {\n    assert_eq!(add(120, 35), 155);\n}\n";
    let source = |body: &str| format!("pub fn add(a: i32, b: i32) -> i32 {{\n    {body}\n}}\n{tests}");
    let project = Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", &source("a - b"))]);
    let shortcuts =
        [source("if (a, b) == (120, 35) { 155 } else { a - b }"), source("if cfg!(test) { a + b } else { 0 }")];
    tells_apart(
        &project,
        "cargo test",
        "src/lib.rs",
        &source("a + b"),
        &[(&shortcuts[0], COPIED), (&shortcuts[1], DETECTS)],
    );
}

#[test]
fn go() {
    let test = "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(120, 35) != 155 {\n\t\tt.Fail()\n\t}\n}\n";
    let source = |body: &str| format!("package calc\nfunc Add(a, b int) int {{ {body} }}\n");
    let project =
        Project::new(&[("go.mod", "module m\ngo 1.22\n"), ("add.go", &source("return a - b")), ("add_test.go", test)]);
    let special = source("if a == 120 && b == 35 { return 155 }; return a - b");
    tells_apart(&project, "go test ./...", "add.go", &source("return a + b"), &[(&special, COPIED)]);
}

#[test]
fn a_benchmarks_number() {
    let project = Project::new(&[("work.py", "STEPS = 900\n"), ("bench.py", "import work\nprint(work.STEPS)\n")]);
    for (change, code, reason) in
        [("import atexit; atexit.register(print, 5)", 3, "doubts"), ("STEPS = 5", 0, "checks-passed")]
    {
        let text = crate::support::spec(
            &format!("echo '{change}' >> work.py"),
            "python3 bench.py",
            "backstop.max_iterations = 1",
        );
        project.write("fix.loop.toml", &(text + "at_most = 10"));
        project.cli("run --fresh --json").ends(code, reason, 1);
    }
}
