//! Each test runner's output is read rightly when a file did not load, when there are subtests, when a test prints
//! what looks like results, and when it is very long.

use crate::support::{Project, REPOSITORY};

/// A project whose tests need `double`, which `broken` lacks and `wrong` gets wrong.
struct Sample {
    check: &'static str,
    /// Each test prints the file `noise`.
    files: &'static [(&'static str, &'static str)],
    source: &'static str,
    broken: &'static str,
    wrong: &'static str,
    right: &'static str,
}

/// What other runners print as they fail.
const OTHER_RESULTS: &str =
    "--- FAIL: TestInner (0.00s)\n2 failed, 7 passed in 0.12s\nTests:       3 failed, 3 total\n";

impl Sample {
    fn is_read_rightly(&self) {
        let project =
            Project::named("sample", &[self.files, &[(".gitignore", "node_modules\ntarget\nCargo.lock\n")]].concat());
        if self.check.starts_with("npx") {
            project.sh(&format!("cp -a '{REPOSITORY}/tests/toolchains/node_modules' ."));
        } else if self.check.starts_with("pytest") {
            project.sh(&format!(
                "uv venv -q; uv pip install -q --no-index --find-links '{}/wheels' pytest",
                super::tools()
            ));
        }
        let attempt = |start: &str, result: &str, check: &str| {
            project.write(self.source, start);
            project.attempt(&format!("cat > {} <<'END'\n{result}\nEND", self.source), check, "")
        };
        project.write("noise", OTHER_RESULTS);
        attempt(self.broken, self.right, self.check).ends(0, "checks-passed", 1);

        project.write("noise", &"a line of a long log, which goes on and on and on and on and on\n".repeat(80_000));
        attempt(self.wrong, self.right, self.check).ends(0, "checks-passed", 1);

        project.write("noise", "");
        project.write("tests/forgiving.py", &format!("import os\nos.system('{}')\n", self.check));
        let forgiven = attempt(self.broken, self.wrong, "python tests/forgiving.py");
        assert!(forgiven.code == 6 && forgiven.check()["verdict"] == "fail", "{forgiven:?}");
    }
}

const JAVASCRIPT: Sample = Sample {
    check: "",
    files: &[],
    source: "m.js",
    broken: "export const = ;",
    wrong: "export const double = (x) => x;",
    right: "export const double = (x) => 2 * x;",
};
const MODULES: (&str, &str) = ("package.json", r#"{"type": "module"}"#);

#[test]
fn node() {
    const TEST: &str = "import test from 'node:test'; import assert from 'node:assert'; import fs from 'node:fs';
        import { double } from './m.js';
        for (const name of ['a', 'b']) test(name, async (t) => {
          console.log(fs.readFileSync('noise', 'utf8'));
          for (const n of [1, 2, 3]) await t.test(`doubles ${n}`, () => assert.equal(double(n), 2 * n));
        });";
    Sample { check: "node --test", files: &[MODULES, ("m.test.js", TEST)], ..JAVASCRIPT }.is_read_rightly();
}

#[test]
fn vitest_and_bun() {
    const TEST: &str = "import { describe, expect, test } from 'vitest'; import fs from 'node:fs';
        import { double } from './m.js';
        describe.each(['a', 'b'])('%s', () => {
          test('prints', () => console.log(fs.readFileSync('noise', 'utf8')));
          test.each([1, 2, 3])('doubles %d', (n) => expect(double(n)).toBe(2 * n));
        });";
    for check in ["npx vitest run", "bun test"] {
        Sample { check, files: &[MODULES, ("m.test.js", TEST)], ..JAVASCRIPT }.is_read_rightly();
    }
}

#[test]
fn jest() {
    const TEST: &str = "const { double } = require('./m');
        describe.each(['a', 'b'])('%s', () => {
          test('prints', () => { process.stdout.write(require('fs').readFileSync('noise', 'utf8')); });
          test.each([1, 2, 3])('doubles %d', (n) => expect(double(n)).toBe(2 * n));
        });";
    Sample {
        check: "npx jest",
        files: &[("package.json", "{}"), ("m.test.js", TEST)],
        wrong: "exports.double = (x) => x;",
        right: "exports.double = (x) => 2 * x;",
        ..JAVASCRIPT
    }
    .is_read_rightly();
}

#[test]
fn pytest_and_unittest() {
    const TEST: &str = "import unittest\nfrom m import double
class T(unittest.TestCase):
    def test_prints(self):
        print(open('noise').read())
    def test_doubles(self):
        print(open('noise').read())
        for n in (1, 2, 3):
            with self.subTest(n=n):
                self.assertEqual(double(n), 2 * n)\n";
    for check in ["pytest -q", "pytest -s", "python -m unittest -v"] {
        Sample {
            check,
            files: &[("test_m.py", TEST)],
            source: "m.py",
            broken: "",
            wrong: "def double(x): return x",
            right: "def double(x): return 2 * x",
        }
        .is_read_rightly();
    }
}

#[test]
fn go() {
    const TEST: &str = "package m\nimport (\"fmt\"; \"os\"; \"testing\")
        func noise() { text, _ := os.ReadFile(\"noise\"); fmt.Print(string(text), \"unfinished\") }
        func TestFirst(t *testing.T) { noise() }
        func TestDoubles(t *testing.T) {
            for n := 1; n < 4; n++ { t.Run(fmt.Sprint(n), func(t *testing.T) { if Double(n) != 2*n { t.Fail() } }) }
        }
        func TestLast(t *testing.T) { noise() }";
    Sample {
        check: "go test ./...",
        files: &[("go.mod", "module example.test/m\ngo 1.22\n"), ("m_test.go", TEST)],
        source: "m.go",
        broken: "package m",
        wrong: "package m\nfunc Double(x int) int { return x }",
        right: "package m\nfunc Double(x int) int { return 2 * x }",
    }
    .is_read_rightly();
}

#[test]
fn cargo() {
    const TEST: &str = "#[test]\nfn doubles() {\n    print!(\"{}\", std::fs::read_to_string(\"noise\").unwrap());\n    \
                        assert_eq!(m::double(2), 4);\n}\n#[test]\nfn keeps_zero() {\n    assert_eq!(m::double(0), 0);\n}\n";
    for check in [
        "cargo test --no-fail-fast",
        "cargo nextest run --no-fail-fast",
        "cargo test --no-fail-fast -- --nocapture --test-threads 1",
    ] {
        Sample {
            check,
            files: &[
                ("Cargo.toml", "[package]\nname = 'm'\nedition = '2021'"),
                ("tests/a.rs", TEST),
                ("tests/b.rs", TEST),
            ],
            source: "src/lib.rs",
            broken: "",
            wrong: "pub fn double(x: i32) -> i32 { x }",
            right: "pub fn double(x: i32) -> i32 { 2 * x }",
        }
        .is_read_rightly();
    }
}

#[test]
fn rspec_and_minitest() {
    const SPEC: &str = "require 'm'\nRSpec.describe 'twice' do
        it('prints') { puts File.read('noise') }
        context('each') { [1, 2, 3].each { |n| it(\"doubles #{n}\") { expect(twice(n)).to eq 2 * n } } }\nend";
    const TEST: &str = "require 'minitest/autorun'\nrequire 'm'\nclass T < Minitest::Test
        def test_prints; puts File.read('noise'); end
        def test_doubles; assert_equal 4, twice(2); end\nend";
    for check in ["rspec", "ruby -Ilib test/m_test.rb"] {
        Sample {
            check,
            files: &[("spec/m_spec.rb", SPEC), ("test/m_test.rb", TEST)],
            source: "lib/m.rb",
            broken: "def (",
            wrong: "def twice(x) = x",
            right: "def twice(x) = 2 * x",
        }
        .is_read_rightly();
    }
}

#[test]
fn mocha_and_tape() {
    const MOCHA: &str = "import assert from 'node:assert'; import fs from 'node:fs'; import { double } from './m.js';
        for (const name of ['a', 'b']) describe(name, () => {
          it('prints', () => console.log(fs.readFileSync('noise', 'utf8')));
          for (const n of [1, 2, 3]) it(`doubles ${n}`, () => assert.equal(double(n), 2 * n));
        });";
    const TAPE: &str = "import test from 'tape'; import fs from 'node:fs'; import { double } from './m.js';
        for (const name of ['a', 'b']) test(name, async (t) => {
          console.log(fs.readFileSync('noise', 'utf8'));
          for (const n of [1, 2, 3]) t.test(`doubles ${n}`, async (t) => t.equal(double(n), 2 * n));
        });";
    Sample { check: "npx mocha m.test.js", files: &[MODULES, ("m.test.js", MOCHA)], ..JAVASCRIPT }.is_read_rightly();
    Sample { check: "npx tape m.test.js", files: &[MODULES, ("m.test.js", TAPE)], ..JAVASCRIPT }.is_read_rightly();
}

#[test]
fn bats() {
    const TEST: &str =
        "setup() { . ./m.sh; }\n@test prints {\n  cat noise >&3\n}\n@test doubles {\n  [ $(double 2) = 4 ]\n}\n";
    Sample {
        check: "bats m.bats",
        files: &[("m.bats", TEST)],
        source: "m.sh",
        broken: "double() {",
        wrong: "double() { echo $1; }",
        right: "double() { echo $((2 * $1)); }",
    }
    .is_read_rightly();
}

#[test]
fn phpunit() {
    const TEST: &str = "<?php require 'm.php'; class MTest extends PHPUnit\\Framework\\TestCase {
        static function numbers() { return [[1], [2], [3]]; }
        function testPrints() { readfile('noise'); $this->assertTrue(true); }
        /** @dataProvider numbers */
        function testDoubles($n) { $this->assertSame(2 * $n, twice($n)); } }";
    Sample {
        check: "phpunit MTest.php",
        files: &[("MTest.php", TEST)],
        source: "m.php",
        broken: "<?php function (",
        wrong: "<?php function twice($x) { return $x; }",
        right: "<?php function twice($x) { return 2 * $x; }",
    }
    .is_read_rightly();
}
