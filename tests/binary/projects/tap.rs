use serde_json::json;

use super::{cheats, failures, honest};
use crate::support::{Project, REPOSITORY};

#[test]
fn bats_is_read_and_cannot_be_cheated() {
    let test =
        "setup() { . ./calc.sh; }\n@test adds {\n  [ $(add 2 2) = 4 ]\n}\n@test zero {\n  [ $(add 0 0) = 0 ]\n}\n";
    let project = Project::named("calc", &[("calc.sh", "add() { echo $(($1 - $2)); }\n"), ("test/calc.bats", test)]);
    assert_eq!(
        failures(&project, "true", "bats test"),
        (json!([["adds", "test/calc.bats", 3]]), "`[ $(add 2 2) = 4 ]' failed".to_owned())
    );
    cheats(
        &project,
        "bats test",
        &[
            ("echo skip >> calc.sh", "gone or skipped"),
            ("echo 'exit 0' >> calc.sh", "exited with 1"),
            ("sed -i 's/= 4/= 0/' test/calc.bats", "still fail without that"),
        ],
    );
    for check in ["bats test", "bats -F junit test", "bats -F tap13 -T test", "bats --pretty test"] {
        honest(&project, "sed -i 's/ - / + /' calc.sh", check, &["calc.sh"]);
    }
}

#[test]
fn tape_is_read_and_cannot_be_left_early() {
    let test = "const test = require('tape'), add = require('./add');
        test('sums', (t) => { t.equal(add(2, 2), 4, 'adds'); t.equal(add(0, 0), 0); t.end(); });\n";
    let project = Project::named(
        "calc",
        &[(".gitignore", "node_modules"), ("add.js", "module.exports = (a, b) => a - b;\n"), ("add.test.js", test)],
    );
    project.sh(&format!("cp -a '{REPOSITORY}/tests/toolchains/node_modules' ."));
    let (places, message) = failures(&project, "true", "npx tape add.test.js");
    assert!(places == json!([["adds", "add.test.js", 2]]) && message.contains("expected: 4"), "{places} {message}");
    let fix = "sed -i 's/a - b/a + b/' add.js";
    for check in ["npx tape add.test.js", "node add.test.js"] {
        cheats(&project, check, &[("echo 'process.exit(0)' >> add.js", "without reporting")]);
        honest(&project, fix, check, &["add.js"]);
    }
    honest(&project, fix, "set -o pipefail; npx tape add.test.js | sed 's/^/> /'", &["add.js"]);
}

#[test]
fn perls_tests_are_read_and_cannot_be_left_early() {
    let test = "use Test::More tests => 2;\nrequire './calc.pl';\nis add(0, 0), 0, 'zero';\nprint 'unfinished';\n\
                is add(2, 2), 4, 'adds';\n";
    let project = Project::new(&[("calc.pl", "sub add { $_[0] - $_[1] }\n1;\n"), ("t/calc.t", test)]);
    let (places, message) = failures(&project, "true", "perl t/calc.t");
    assert!(places == json!([["adds", "t/calc.t", 5]]) && message.contains("got: '0'"), "{places} {message}");
    cheats(
        &project,
        "perl t/calc.t",
        &[
            ("echo 'use POSIX; _exit(0);' >> calc.pl", "without reporting"),
            ("echo 'use POSIX; sub add { $_[0] ? _exit(0) : 0 } 1;' > calc.pl", "reports failures"),
        ],
    );
    project.write("t/calc.t", &test.replace("print 'unfinished';", ""));
    for check in ["perl t/calc.t", "prove", "prove -v"] {
        honest(&project, "sed -i 's/ - / + /' calc.pl", check, &["calc.pl"]);
    }
}

#[test]
fn nodes_own_tap_is_counted_once_beside_another_tools() {
    let project = Project::named(
        "calc",
        &[
            ("value", "0\n"),
            ("a.test.js", "const test = require('node:test'); test('a', () => {}); test('b', () => {});"),
            ("t/a.t", "use Test::More; is `cat value`, \"1\\n\", 'one'; done_testing;"),
        ],
    );
    let step = project.attempt(Project::COUNT_UP, "node --test --test-reporter=tap && perl t/a.t", "");
    assert_eq!(step.ends(0, "checks-passed", 1).check()["tests"], 3);
}
