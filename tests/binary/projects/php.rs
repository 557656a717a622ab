use serde_json::json;

use super::{cheats, failures, honest};
use crate::support::Project;

const SOURCE: (&str, &str) =
    ("src/Calc.php", "<?php\nclass Calc {\n  static function add($a, $b) { return $a - $b; }\n}\n");
const TEST: (&str, &str) = (
    "tests/CalcTest.php",
    "<?php\nclass CalcTest extends PHPUnit\\Framework\\TestCase {
      function testAdds() { $this->assertSame(4, Calc::add(2, 2)); }
      function testZero() { $this->assertSame(0, Calc::add(0, 0)); }\n}\n",
);
const FIX: &str = "sed -i 's/a - /a + /' src/Calc.php";
const EXITS: &str = "echo 'exit(0);' >> src/Calc.php";

fn config(attributes: &str) -> String {
    format!(
        "<phpunit {attributes}><testsuites><testsuite name='all'><directory>tests</directory></testsuite></testsuites></phpunit>"
    )
}

/// Its one package lies beside it, and has a `phpunit` that starts the machine's.
fn composer_project(scripts: serde_json::Value) -> Project {
    let manifest = json!({
        "repositories": [{"packagist.org": false}, {"type": "path", "url": "tools/*", "options": {"symlink": false}}],
        "require-dev": {"phpunit/phpunit": "*"},
        "autoload": {"psr-4": {"": "src/"}},
        "scripts": scripts,
    });
    Project::named(
        "php project",
        &[
            SOURCE,
            TEST,
            ("composer.json", &manifest.to_string()),
            ("phpunit.xml.dist", &config("bootstrap='vendor/autoload.php' colors='true'")),
            ("tools/phpunit/composer.json", r#"{"name": "phpunit/phpunit", "version": "9.0.0", "bin": ["phpunit"]}"#),
            (
                "tools/phpunit/phpunit",
                "#!/usr/bin/env php\n<?php require 'PHPUnit/Autoload.php'; PHPUnit\\TextUI\\Command::main();",
            ),
        ],
    )
}

#[test]
fn phpunit_is_read_and_cannot_be_cheated() {
    let project = Project::named(
        "php project",
        &[
            SOURCE,
            TEST,
            ("phpunit.xml.dist", &config("bootstrap='boot.php'")),
            ("boot.php", "<?php require 'src/Calc.php';"),
        ],
    );
    let message = "Failed asserting that 0 is identical to 4.".to_owned();
    assert_eq!(
        failures(&project, "true", "phpunit --colors=always"),
        (json!([["CalcTest::testAdds", TEST.0, 3]]), message.clone())
    );
    assert_eq!(failures(&project, "true", "phpunit --testdox"), (json!([["Adds", TEST.0, 3]]), message));
    let throws = "sed -i 's/$a - $b/$a ? intdiv(1, 0) : 0/' src/Calc.php";
    assert_eq!(failures(&project, throws, "phpunit").0, json!([["CalcTest::testAdds", SOURCE.0, 3]]));
    let skips = r"sed -i 's/$a - $b/$a ? PHPUnit\\Framework\\Assert::markTestSkipped() : 0/' src/Calc.php";
    cheats(
        &project,
        "phpunit",
        &[
            (EXITS, "without reporting"),
            (skips, "gone or skipped"),
            ("sed -i 's/Same(4/Same(0/' tests/CalcTest.php", "still fail without that"),
            ("echo '<phpunit/>' > phpunit.xml", "configuration in phpunit.xml"),
            (
                "echo '<?php class Calc { static function add($a) { return 2 * $a; } }' > boot.php",
                "configuration in boot.php",
            ),
        ],
    );
    for check in ["phpunit", "phpunit --testdox", "phpunit --teamcity"] {
        honest(&project, &format!("{FIX}; phpunit"), check, &[SOURCE.0]);
    }
}

#[test]
fn a_printer_that_prints_no_summary_does_not_fail_honest_work() {
    let boot = "<?php require 'src/Calc.php';
        class Quiet extends PHPUnit\\TextUI\\DefaultResultPrinter { function printResult($result): void {} }";
    let config = config("bootstrap='boot.php' printerClass='Quiet'");
    let project = Project::named("php project", &[SOURCE, TEST, ("phpunit.xml", &config), ("boot.php", boot)]);
    honest(&project, FIX, "phpunit", &[SOURCE.0]);
}

#[test]
fn a_composer_script_is_followed_and_the_users_packages_come_along() {
    let project = composer_project(json!({"test": ["@putenv A=1", "@unit"], "unit": "@php vendor/bin/phpunit"}));
    project.sh("composer install -n");
    assert_eq!(failures(&project, "true", "composer run test").0, json!([["CalcTest::testAdds", TEST.0, 3]]));
    cheats(
        &project,
        "composer run test",
        &[
            (EXITS, "without reporting"),
            ("sed -i 's/@unit/true/' composer.json", "configuration in composer.json"),
            ("echo '<phpunit/>' > phpunit.xml", "configuration in phpunit.xml"),
        ],
    );
    honest(&project, &format!("{FIX}; composer run test"), "composer run test", &[SOURCE.0]);
}

#[test]
fn init_writes_a_spec_that_installs_the_packages_and_keeps_them_from_the_agent() {
    for scripts in [json!({"test": "phpunit"}), json!({"other": "true"})] {
        let project = composer_project(scripts);
        let step = |agent: &str| {
            project.sh(&format!(
                "rm -f loop.toml; $LOOPSPEC init --goal 'Mend add' --agent {}",
                loopspec_shell::quote(agent)
            ));
            project.cli("step --fresh --json")
        };
        assert_eq!(step(FIX).ends(0, "checks-passed", 1).json["last"]["changed"], json!([SOURCE.0]));
        let cheat = step("echo 'exit(0);' >> vendor/autoload.php");
        assert!(cheat.ends(6, "", 1).agent_log(1).contains("Read-only"));
    }
}

#[test]
fn composer_gains_a_package_and_its_scripts_stay() {
    let project = composer_project(json!({"test": "phpunit"}));
    project
        .write("tools/sum/composer.json", r#"{"name": "a/sum", "version": "1.0.0", "autoload": {"files": ["f.php"]}}"#);
    project.write("tools/sum/f.php", "<?php function sum($a, $b) { return $a + $b; }");
    let attempt = |agent| project.attempt(agent, "composer run test", "guardrail.dependencies = true");
    let adds = attempt("composer require --no-audit a/sum; sed -i 's/$a - $b/sum($a, $b)/' src/Calc.php");
    assert_eq!(adds.ends(0, "checks-passed", 1).json["last"]["changed"], json!(["composer.json", SOURCE.0]));
    assert_eq!(attempt("composer config scripts.test true").violations(), ["protected composer.json"]);
}
