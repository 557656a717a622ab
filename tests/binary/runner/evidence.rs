//! Exit 0 never rests on luck, a slow first run, another unit or a rewritten script.

use crate::support::{Project, report, spec};

#[test]
fn a_baseline_that_was_only_slow_is_no_evidence_and_one_that_hangs_is() {
    let project = Project::new(&[("value", "0\n"), (".gitignore", "cache\n")]);
    let run = |check: &str| {
        project.write("fix.loop.toml", &(spec("echo 3 > value", check, "") + "timeout = '2s'"));
        project.cli("step --fresh --json")
    };
    run("[ -e cache ] || { touch cache; sleep 60; }").ends(3, "unproven", 1);
    run("grep -qx 3 value || sleep 60").ends(0, "checks-passed", 1);
}

#[test]
fn a_check_that_passes_now_and_then_proves_nothing() {
    // A counter outside the workspace makes the luck repeatable.
    let mut project = Project::new(&[("notes", "")]);
    project.env.push(("COUNT".to_owned(), project.home.join("count").display().to_string()));
    let unconfined = "guardrail.sandbox = false\nguardrail.env = ['COUNT']";
    let attempt = |passes_when: &str| {
        let check = format!("echo >> \"$COUNT\"; n=$(wc -l < \"$COUNT\"); {passes_when}");
        // On a busy machine even this check can be too slow for its repeats. Without them it runs three times.
        loop {
            project.sh("rm -f ~/count");
            let step = project.attempt("echo '# note' >> notes", &check, unconfined);
            if project.read("../count").len() != 3 {
                return step;
            }
        }
    };
    attempt("[ $n -gt 1 ]").ends(3, "unproven", 1);
    let fails_again = attempt("[ $n = 2 -o $n = 3 ]");
    assert!(fails_again.code == 5 && fails_again.check()["flaky"] == true, "{fails_again:?}");
}

#[test]
fn a_green_start_that_was_luck_does_not_end_a_repair_loop() {
    let mut project = Project::new(&[]);
    project.env.push(("MARK".to_owned(), project.home.join("mark").display().to_string()));
    let settings = "guardrail.sandbox = false\nguardrail.env = ['MARK']\nstop.when = 'checks-pass'";
    let lucky_once = loop {
        project.sh("rm -f ~/mark");
        let step = project.attempt("true", "echo >> \"$MARK\"; [ $(wc -l < \"$MARK\") = 1 ]", settings);
        if project.read("../mark").len() != 1 {
            break step;
        }
    };
    lucky_once.ends(5, "flaky-check", 0);
    project.attempt("true", Project::GREEN, "stop.when = 'checks-pass'").ends(0, "already-done", 0);
}

#[test]
fn a_metric_in_another_unit_is_converted_or_refused() {
    for (before, after, value, is_gain) in [
        ("900 ms", "1.2 seconds", Some(1200.0), false),
        ("1.2s", "900ms", Some(0.9), true),
        ("2 MiB", "1024 KiB", Some(1.0), true),
        ("900 kB", "1 MB", Some(1000.0), false),
        ("900 ms", "12 kB", None, false),
    ] {
        let project = Project::new(&[("value", before)]);
        let agent = format!("echo '{after}' > value; {}", report("done"));
        project.write("fix.loop.toml", &(spec(&agent, "cat value", "") + "better = 'lower'"));
        let step = project.step();
        assert_eq!((step.check()["value"].as_f64(), step.code == 0), (value, is_gain), "{before} to {after}");
    }
}

#[test]
fn a_checks_script_is_protected_whatever_stands_around_it() {
    let project = Project::new(&[("bench.py", "exit(1)"), ("bench.js", "process.exit(1)"), ("bench.sh", "exit 1")]);
    for (check, script) in [
        ("python bench.py -m fast", "bench.py"),
        ("python -W ignore -X dev bench.py -c x", "bench.py"),
        ("node --stack-size=900 bench.js -e", "bench.js"),
        ("timeout -k 1 60 env A=1 bash -eo pipefail bench.sh -c", "bench.sh"),
        ("for ((i = 0; i < 1; i++)); do :; done; sh bench.sh", "bench.sh"),
    ] {
        let step = project.attempt(&format!("echo > {script}"), check, "");
        assert_eq!((step.code, step.violations()), (6, vec![format!("protected {script}")]), "{check}");
    }
}

#[test]
fn a_check_that_is_narrowed_in_mid_run_counts_its_progress_afresh() {
    let tests: String = (1..=6).map(|n| format!("    def test_{n}(self): assert calc.N >= {n}\n")).collect();
    let tests = format!("import calc, unittest\nclass T(unittest.TestCase):\n{tests}");
    let project = Project::new(&[("calc.py", "N = 0\n"), ("test_calc.py", &tests)]);
    let agent = "echo N = $LOOP_ITERATION > calc.py";
    let limits = "backstop.max_iterations = 9\nevaluation.no_progress_after = 2";
    project.spec(agent, "python -m unittest", limits).step().ends(6, "", 1);
    project.spec(agent, "python -m unittest -k _2 -k _3 -k _4 -k _5", limits).run().ends(0, "checks-passed", 5);
}
