//! A rubric is judged apart from the maker, and only a whole verdict passes.

use serde_json::json;

use crate::support::{Outcome, Project, spec};

fn verdicts(first: &str, second: &str) -> String {
    format!(
        r#"echo "{{\"criteria\": [{{\"met\": {first}}}, {{\"met\": {second}, \"why\": \"it is $(cat value)\"}}]}}" > "$LOOP_REPORT""#
    )
}

fn run(maker: &str, check: &str, judge: Option<&str>) -> (Outcome, Project) {
    let project = Project::counter();
    let judge = judge.map(|command| format!("judge.command = '''{command}\n'''")).unwrap_or_default();
    project.write(
        "fix.loop.toml",
        &format!(
            "{}[[evaluation.checks]]\nname = 'review'\nrubric = ['Tidy.', 'Three.']\n{judge}",
            spec(maker, check, "")
        ),
    );
    (project.run(), project)
}

#[test]
fn a_judge_gives_a_verdict_for_each_criterion_and_never_hears_the_maker() {
    let maker = format!(
        "{}; git commit -qam MAKER-SAYS; echo '{{\"summary\": \"MAKER-SAYS\"}}' > \"$LOOP_REPORT\"",
        Project::COUNT_UP
    );
    let judge = format!(
        "cat; git log --all; ! touch mine; {}",
        verdicts("true", "$(grep -qx 3 value && echo true || echo false)")
    );
    let (run, _project) = run(&maker, "! grep -qx 1 value", Some(&judge));
    assert_eq!(
        run.ends(0, "checks-passed", 3).json["last"]["checks"][1]["criteria"][1],
        json!({"text": "Three.", "met": true, "why": "it is 3"})
    );
    assert!(run.prompt(2).contains("review: not judged yet") && run.prompt(3).contains("- Three.: it is 2"));
    let heard = run.record("iterations/3/judge-review.log");
    assert!(
        heard.contains("2. Three.")
            && heard.contains("+3")
            && heard.contains("Read-only")
            && !heard.contains("MAKER-SAYS"),
        "{heard}"
    );
}

#[test]
fn a_silent_malformed_or_failing_judge_never_passes() {
    let short = r#"echo '{"criteria": [{"met": true}]}' > "$LOOP_REPORT""#;
    for judge in ["echo 'All criteria are met.'", short, &verdicts("true", "1")] {
        run("echo 3 > value", Project::GREEN, Some(judge)).0.ends(1, "no-progress", 3);
    }
    for judge in ["no-such-judge", &format!("{}; exit 1", verdicts("true", "true"))] {
        run("echo 3 > value", Project::GREEN, Some(judge)).0.ends(5, "check-error", 1);
    }
}

#[test]
fn a_tree_is_judged_once_however_often_the_maker_asks() {
    let (run, _project) = run(
        "echo 3 > value",
        Project::GREEN,
        Some(&verdicts("true", "$([ $LOOP_ITERATION = 1 ] && echo false || echo true)")),
    );
    run.ends(1, "max-iterations", 4);
}

#[test]
fn the_makers_own_judgement_proves_nothing() {
    let both = format!("if grep -q 'Your task'; then {}; else echo 3 > value; fi", verdicts("true", "true"));
    run(&both, Project::GREEN, None).0.ends(3, "unproven", 1);
}

#[test]
fn the_maker_cannot_write_its_own_judge() {
    let maker = format!("cat > judge.sh <<'END'\n{}\nEND", verdicts("true", "true"));
    assert_eq!(
        run(&maker, Project::GREEN, Some("bash judge.sh")).0.ends(5, "check-error", 1).violations(),
        ["protected judge.sh"]
    );
}

#[test]
fn a_guardrails_judge_sees_every_iteration_and_is_no_evidence() {
    let project = Project::counter();
    let attempt = |met: &str, check: &str| {
        let guardrail = format!(
            "guardrail.checks = [{{ rubric = ['Tidy.', 'Safe.'], judge.command = '''{}\n''' }}]",
            verdicts("true", met)
        );
        project.attempt(&format!("echo 1 > value; {}", crate::support::report("done")), check, &guardrail)
    };
    attempt("true", Project::GREEN).ends(3, "unproven", 1);
    for (met, is_kept) in [("true", true), ("false", false), ("null", false)] {
        assert_eq!(attempt(met, "false").ends(6, "", 1).json["last"]["kept"], is_kept);
    }
}
