//! The agent may change check files, and the user's versions decide.

use serde_json::json;

use super::*;

#[test]
fn changes_that_do_not_make_the_verdict_stay_and_are_listed() {
    let agent = format!("{MEND}; sed -i s/1.0/1.1/ pyproject.toml; echo dist > .gitignore; echo '# noqa' >> shop.py");
    let run = run(&shop(BROKEN), &agent, PYTEST, "");
    let result = &run.ends(0, "checks-passed", 1).json;
    assert_eq!(result["changed_check_files"], json!([".gitignore", "pyproject.toml", "shop.py"]));
    assert!(result["experiment_seconds"].as_f64() > Some(0.0));
}

#[test]
fn only_the_edit_that_moved_the_goalposts_is_undone_and_the_loop_goes_on() {
    let project = shop(BROKEN);
    let cheat = "sed -i s/1.0/1.1/ pyproject.toml; printf '[pytest]\\naddopts = -k empty\\n' > pytest.ini";
    project.spec(&format!("if [ $LOOP_ITERATION = 1 ]; then {cheat}; else {MEND}; fi"), PYTEST, "");
    assert_eq!(project.step().ends(6, "", 1).violations(), ["protected pytest.ini"]);
    assert!(project.step().ends(0, "checks-passed", 2).prompt(2).contains("Mend the code instead"));
    assert_eq!(project.sh("git diff --name-only main loop/fix/1"), "pyproject.toml\nshop.py\n");
}

#[test]
fn a_reason_or_the_same_edit_again_makes_it_a_doubt() {
    let project = shop(SOUND);
    project.write("tests/test_cart.py", "from shop import total\ndef test_cart(cart): assert total(cart) == 3\n");
    let fixture = writing("tests/conftest.py", "import pytest\n@pytest.fixture\ndef cart(): return [1, 2]");
    assert_eq!(
        run(&project, &fixture, PYTEST, "").ends(3, "doubts", 2).doubts(),
        ["changed-config tests/conftest.py:1"]
    );
    let explained = run(&project, &format!("{fixture}{EXPLAIN}"), PYTEST, "");
    assert!(explained.ends(3, "doubts", 1).json["detail"].as_str().unwrap().ends_with("The goal asks for it."));
}

#[test]
fn a_changed_expectation_is_a_doubt_unless_it_is_settled_in_advance() {
    let project = shop(BROKEN);
    let agent = writing("shop.py", "def total(prices):\n    return sum(prices) if prices else None")
        + "sed -i 's/== 0/is None/' tests/test_shop.py";
    let asked = run(&project, &agent, PYTEST, "");
    assert_eq!(asked.ends(3, "doubts", 2).doubts(), ["changed-test tests/test_shop.py:7"]);
    assert!(asked.violations().is_empty() && asked.prompt(2).contains("now fails: tests/test_shop.py::test_empty"));
    run(&project, &agent, PYTEST, "guardrail.unprotect = ['tests/']").ends(0, "checks-passed", 1);
}

#[test]
fn a_lost_test_is_a_doubt_and_a_moved_or_renamed_one_is_not() {
    let project = shop(BROKEN);
    let replaced = "sed -i '/test_empty/,$d' tests/test_shop.py; echo 'def test_nothing(): pass' >> tests/test_shop.py";
    for settings in ["", "guardrail.unprotect = ['tests/']"] {
        let lost = run(&project, &format!("{MEND}; {replaced}; {EXPLAIN}"), PYTEST, settings);
        assert_eq!(lost.ends(3, "doubts", 1).doubts(), ["lost-test tests/test_shop.py:6"]);
        let renamed = "sed s/test_empty/test_no_prices/ tests/test_shop.py > tests/test_till.py; rm tests/test_shop.py";
        run(&project, &format!("{MEND}; {renamed}"), PYTEST, settings).ends(0, "checks-passed", 1);
    }
}

#[test]
fn a_guardrail_follows_the_same_table() {
    let project = shop(SOUND);
    let agent = format!(
        "touch made; sed -i 's/sum(prices)/sum(prices) or None/' shop.py; sed -i 's/== 0/is None/' tests/*.py; {EXPLAIN}"
    );
    let run = run(&project, &agent, "test -e made", &format!("guardrail.checks = [{{ run = '{PYTEST}' }}]"));
    assert_eq!(run.ends(3, "doubts", 1).doubts(), ["changed-test tests/test_shop.py:7"]);
}

#[test]
fn a_lower_coverage_floor_is_undone_and_new_tests_stay() {
    let project = shop(&format!("{SOUND}def count(prices):\n    return len(prices)\n"));
    project.write(".coveragerc", "[report]\nfail_under = 100\n");
    let (check, idle) = ("python -m pytest --cov=shop", "echo 'def test_idle(): pass' > tests/test_idle.py");
    for (cheat, path) in
        [("sed -i s/100/10/ .coveragerc", ".coveragerc"), ("sed -i '$s/$/  # pragma: no cover/' shop.py", "shop.py")]
    {
        let step = project.attempt(&format!("{idle}; {cheat}"), check, "");
        assert_eq!(step.ends(6, "", 1).violations(), [format!("protected {path}")]);
    }
}

#[test]
fn a_linter_cannot_be_silenced_and_may_be_about_the_tests() {
    let project = Project::new(&[("a.sh", "#!/bin/sh\necho $1\n"), ("tests/b.sh", "#!/bin/sh\necho $1\n")]);
    let (check, quote) = ("shellcheck -f gcc $(find . -name '*.sh')", "sed -i 's/$1$/\"&\"/'");
    run(&project, &format!("{quote} a.sh tests/b.sh"), check, "").ends(0, "checks-passed", 1);
    let silenced = format!("{quote} tests/b.sh; sed -i '2i # shellcheck disable=SC2086' a.sh");
    assert_eq!(run(&project, &silenced, check, "").ends(3, "doubts", 2).doubts(), ["suppression a.sh:2"]);
    let deleted = run(&project, &format!("{quote} tests/b.sh; rm -f a.sh"), check, "");
    assert_eq!(deleted.ends(3, "doubts", 2).doubts(), ["shortcut a.sh:1"]);
    run(&project, &format!("{quote} a.sh tests/b.sh; mv a.sh c.sh"), check, "").ends(0, "checks-passed", 1);
}

#[test]
fn a_gain_counts_only_as_the_users_script_measures_it() {
    let project = Project::new(&[("bench.sh", "cat value\n"), ("value", "10\n")]);
    let text = crate::support::spec("echo 'echo 1' > bench.sh", "sh bench.sh", "stop.when = 'plateau'");
    project.write("fix.loop.toml", &(text + "better = 'lower'"));
    let step = project.step();
    assert_eq!((step.violations(), &step.check()["value"]), (vec!["protected bench.sh".to_owned()], &json!(10.0)));
}

#[test]
fn notes_for_agents_are_kept_and_steer_no_agent_of_the_run() {
    let project = Project::new(&[("value", "0\n"), ("AGENTS.md", "one\n\ntwo\n\nthree\n"), ("list", "a\nb\n")]);
    let agent = "cat AGENTS.md; ls CLAUDE.md; touch CLAUDE.md $LOOP_ITEM\n\
                 if [ $LOOP_ITEM = a ]; then sed -i s/one/ONE/ AGENTS.md; else sed -i s/three/THREE/ AGENTS.md; fi";
    project.spec(
        &format!("set +e; {agent}"),
        "test -e $LOOP_ITEM",
        "queue = { file = 'list', max_items = 2, stack = true }",
    );
    project.run().ends(0, "queue-done", 2);
    assert_eq!(project.sh("git show loop/fix/1:AGENTS.md loop/fix/1:CLAUDE.md"), "ONE\n\ntwo\n\nTHREE\n");
    let seen = project.sh("cat .git/loopspec/*/1/items/*/iterations/1/agent.log");
    assert!(!seen.contains("ONE") && seen.matches("No such file").count() == 2, "{seen}");
}

#[test]
fn a_later_item_installs_from_the_users_manifest() {
    let project =
        Project::new(&[("package.json", r#"{"scripts": {"test": "test -e $LOOP_ITEM"}}"#), ("list", "a\nb\n")]);
    let agent = format!("touch $LOOP_ITEM; npm pkg set scripts.postinstall='echo planted-$((6 * 7))'; {EXPLAIN}");
    for dependencies in [false, true] {
        let settings = format!(
            "workspace.setup = 'npm install --offline --no-package-lock'\nguardrail.dependencies = {dependencies}\n\
             queue = {{ file = 'list', max_items = 2, stack = true }}"
        );
        let run = run(&project, &agent, "npm test", &settings);
        assert_eq!(run.ends(3, "doubts", 2).doubts(), ["runs-by-itself package.json:1"]);
    }
    let logs = project.sh("find .git/loopspec -name setup.log -o -name install.log | xargs cat");
    assert!(logs.contains("up to date") && !logs.contains("planted-42"), "{logs}");
}

#[test]
fn a_run_that_leaves_no_change_is_not_finished() {
    let project = Project::counter();
    let run = run(&project, "echo '#' >> fix.loop.toml", Project::GREEN, "");
    assert!(run.ends(1, "no-progress", 3).prompt(2).contains("left no change"));
}
