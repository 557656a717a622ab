//! The recipes for everyday work run as they are written, and so does the spec that `init` writes for the same goal.

use super::*;
use crate::projects::dependencies::Registry;
use crate::support::REPOSITORY;

/// The first block of code under the heading.
fn recipe(heading: &str) -> String {
    let page = std::fs::read_to_string(format!("{REPOSITORY}/docs/recipes.md")).unwrap();
    let block = page.split_once(&format!("## {heading}\n")).unwrap().1.split("```").nth(1).unwrap();
    block.split_once('\n').unwrap().1.to_owned()
}

fn use_recipe(project: &Project, heading: &str, agent: &str) {
    let recipe = recipe(heading);
    let gate = if recipe.contains("[gate]") { "" } else { "gate.none = 'It stays on a branch.'" };
    let agent = format!("agent.command = '''{}\n{agent}\n'''", report("done"));
    project.write("loop.toml", &format!("{agent}\nbackstop.max_iterations = 3\n{gate}\n{recipe}"));
}

fn use_init(project: &Project, heading: &str, agent: &str) {
    let goal = recipe(heading).split('"').nth(1).unwrap().to_owned();
    let [goal, agent] = [goal, format!("{}\n{agent}", report("done"))].map(|text| loopspec_shell::quote(&text));
    project.sh(&format!("rm -f loop.toml; $LOOPSPEC init --goal {goal} --agent {agent}"));
}

fn accept_and_apply(project: &Project) {
    project.cli("approve");
    assert_eq!(project.run().json["reason"], "accepted");
    assert_eq!(project.cli("apply").code, 0);
}

#[test]
fn a_feature() {
    let project = shop(SOUND);
    let test = "printf 'import shop\\ndef test_count(): assert shop.count([7]) == 1\\n' > tests/test_count.py";
    let agent = format!("{test}; [ $LOOP_ROLE = tests ] || echo 'def count(prices): return len(prices)' >> shop.py");
    use_recipe(&project, "Add a feature", &agent);
    for _ in ["the spec", "the tests"] {
        project.run().ends(3, "approval", 0);
        project.cli("approve");
    }
    project.run().ends(0, "checks-passed", 1);

    let changing = format!(
        "{agent}; sed -i 's/sum(prices)/& or None/' shop.py; sed -i 's/== 0/is None/' tests/test_shop.py; {EXPLAIN}"
    );
    use_init(&project, "Add a feature", &changing);
    project.cli("run --fresh --json").ends(3, "doubts", 1);
    accept_and_apply(&project);
    assert!(project.read("tests/test_shop.py").contains("is None"));
}

#[test]
fn a_refactor() {
    let project = shop(SOUND);
    for prepare in [use_recipe, use_init] {
        prepare(
            &project,
            "Refactor",
            &format!("mv shop.py till.py; sed -i s/shop/till/ tests/test_shop.py; {EXPLAIN}"),
        );
        assert_eq!(
            project.cli("run --fresh --json").ends(3, "doubts", 1).doubts(),
            ["changed-test tests/test_shop.py:1"]
        );
    }
    accept_and_apply(&project);
    assert_eq!(project.read("till.py"), SOUND);
}

#[test]
fn an_upgrade() {
    let test =
        "import unittest, app\nclass T(unittest.TestCase):\n    def test(self):\n        self.assertEqual(app.N, 42)\n";
    let project = Project::named("app", &[("app.py", "from answer import V1 as N\n"), ("test_app.py", test)]);
    let registry = Registry::new(
        &project,
        r#"mkdir answer; for v in 1 2; do
             info=answer-$v.0.dist-info; mkdir $info; echo "V$v = 42" > answer.py; printf "answer.py,,\n$info/METADATA,,\n$info/WHEEL,,\n$info/RECORD,,\n" > $info/RECORD
             printf "Metadata-Version: 2.1\nName: answer\nVersion: $v.0\n" > $info/METADATA
             printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > $info/WHEEL
             python3 -m zipfile -c answer/answer-$v.0-py3-none-any.whl answer.py $info
           done"#,
    );
    project.write("requirements.txt", &format!("--index-url {}\nanswer==1.0\n", registry.url));
    project.sh("uv venv -q --seed --no-project --offline 2>/dev/null || python3 -m venv --clear .venv; .venv/bin/pip -q install -r requirements.txt");
    for prepare in [use_recipe, use_init] {
        prepare(&project, "Upgrade a package", "sed -i s/==1.0/==2.0/ requirements.txt; sed -i s/V1/V2/ app.py");
        project.cli("run --fresh --json").ends(3, "unproven", 1);
    }
    accept_and_apply(&project);
    assert!(project.read("requirements.txt").ends_with("==2.0\n"));
}

#[test]
fn raising_coverage() {
    let project = shop(&format!("{SOUND}def count(prices):\n    return len(prices)\n"));
    let test = "printf 'import shop\\ndef test_count(): assert shop.count([7]) == 1\\n' > tests/test_count.py";
    use_recipe(&project, "Raise coverage", &format!("[ $LOOP_ITERATION = 1 ] && sed -i '3,$d' shop.py || {test}"));
    project.run().ends(3, "unproven", 2);
    accept_and_apply(&project);
    assert!(project.read("shop.py").contains("count") && project.read("tests/test_count.py").contains("count"));
}

#[test]
fn a_new_app() {
    let project = with_pytest(&[("TASKS.md", "- [ ] one\n- [ ] two\n")]);
    let agent = format!(
        "echo \"$LOOP_ITEM = 1\" >> app.py; printf \"import app\\ndef test(): assert app.$LOOP_ITEM\\n\" > test_$LOOP_ITEM.py; {}",
        report("done")
    );
    let init = recipe("Start a new app").replace("loopspec", "$LOOPSPEC");
    project.sh(&format!("{} --agent {}", init.trim(), loopspec_shell::quote(&agent)));
    project.run().ends(3, "unproven", 2);
    accept_and_apply(&project);
    assert_eq!(project.read("app.py"), "one = 1\ntwo = 1\n");
}
