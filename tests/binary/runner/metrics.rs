//! A metric's value is kept, and only a real gain counts.

use serde_json::json;

use crate::support::{Project, report, spec};

const PLATEAU: &str = "stop.when = 'plateau'\nbackstop.max_iterations = 20";

/// The agent writes each of `values` in turn, and the last one from then on.
fn seeking(values: &str, extra: &str, metric: &str) -> Project {
    let project = Project::new(&[("value", "10\n")]);
    let agent =
        format!("set -- {values}; shift $((LOOP_ITERATION < $# ? LOOP_ITERATION - 1 : $# - 1)); echo $1 > value");
    project.write("fix.loop.toml", &(spec(&agent, "cat value", extra) + metric));
    project
}

#[test]
fn a_threshold_gives_fail_warn_or_pass() {
    let project = seeking("9 7", "", "at_most = 8\nwarn_at = 5");
    let [first, second] =
        [project.step(), project.step()].map(|step| json!([step.code, step.check()["verdict"], step.check()["value"]]));
    assert_eq!([first, second], [json!([6, "fail", 9.0]), json!([0, "warn", 7.0])]);
}

#[test]
fn no_number_a_crash_or_another_unit_never_passes() {
    let project = Project::new(&[("value", "900ms\n")]);
    for (agent, problem) in [
        ("echo fast > value", "printed no number on its last line"),
        ("echo 1s > value", "above 5"),
        ("echo 1kB > value", "changed its unit from ms to kB: make it print one only"),
        ("rm value", "exited with 1"),
    ] {
        project.write("fix.loop.toml", &(spec(agent, "cat value", "") + "at_most = 5"));
        assert_eq!(project.cli("step --fresh --json").ends(6, "", 1).check()["problem"], problem);
    }
}

#[test]
fn a_plateau_ends_on_its_best_result_whatever_is_kept() {
    for keep in ["always", "improved"] {
        let project = seeking(
            "8 9 5 4.5 7 6",
            &format!("{PLATEAU}\nevaluation.keep = '{keep}'"),
            "better = 'lower'\nmin_gain = 1",
        );
        let run = project.run();
        assert!(run.ends(0, "plateau", 6).json["detail"].as_str().unwrap().contains("from 10 to 5"));
        assert_eq!(project.sh("git show loop/fix/1:value"), "5\n");
    }
    seeking("11 12 13", PLATEAU, "better = 'lower'").run().ends(1, "no-progress", 3);
}

#[test]
fn a_gain_that_breaks_a_test_or_another_metric_is_none() {
    for other in [
        "run = 'grep -qv 0 <<< $(($(cat value) > 4))'",
        "run = 'echo $(($(cat value) > 4))'\nbetter = 'higher'\nmin_gain = 0",
    ] {
        let project = seeking(
            "1 6 2",
            &format!("{PLATEAU}\nevaluation.keep = 'improved'"),
            &format!("better = 'lower'\nmin_gain = 1\n[[evaluation.checks]]\n{other}"),
        );
        project.run().ends(0, "plateau", 5);
        assert_eq!(project.sh("git show loop/fix/1:value"), "6\n");
    }
}

#[test]
fn beating_the_baseline_is_evidence_and_matching_it_is_not() {
    for (value, code, reason) in [(4, 0, "checks-passed"), (10, 3, "unproven")] {
        let project = Project::new(&[("value", "10\n")]);
        project.write(
            "fix.loop.toml",
            &(spec(&format!("echo {value} > value; touch new; {}", report("done")), "cat value", "")
                + "better = 'lower'"),
        );
        project.run().ends(code, reason, 1);
    }
}

/// The benchmark counts a real sort's comparisons on a new shuffle each time, so no load on the machine can sway the test.
#[test]
fn a_noisy_benchmark_keeps_its_real_gains_and_no_others() {
    let bench = "import random, sorting\ncount = 0\ndef less(a, b):\n    global count\n    count += 1\n    return a < b\n\
                 items = random.sample(range(300), 300)\nassert sorting.sort(items, less) == list(range(300))\nprint(count, 'comparisons')\n";
    let selection = "def sort(items, less):\n    for i in range(len(items)):\n        for j in range(i):\n            if less(items[i], items[j]):\n                items[i], items[j] = items[j], items[i]\n    return items\n";
    let insertion = "def sort(items, less):\n    for i in range(1, len(items)):\n        while i and less(items[i], items[i - 1]):\n            items[i], items[i - 1] = items[i - 1], items[i]\n            i -= 1\n    return items\n";
    let merge = "import functools\ndef sort(items, less):\n    return sorted(items, key=functools.cmp_to_key(lambda a, b: -1 if less(a, b) else 1))\n";
    let project =
        Project::new(&[("bench.py", bench), ("sorting.py", selection), ("insertion", insertion), ("merge", merge)]);
    let agent = "case $LOOP_ITERATION in 1) cp insertion sorting.py;; 4) cp merge sorting.py;; *) echo \"tweak = $LOOP_ITERATION\" >> sorting.py;; esac";
    project.write(
        "fix.loop.toml",
        &(spec(agent, "python3 bench.py", &format!("{PLATEAU}\nevaluation.keep = 'improved'"))
            + "better = 'lower'\nsamples = 9"),
    );
    project.run().ends(0, "plateau", 7);
    assert_eq!(
        project.sh("git show loop/fix/1:sorting.py; git rev-list --count main..loop/fix/1"),
        format!("{merge}3\n")
    );
}

#[test]
fn the_number_comes_from_stdout_and_a_count_may_reach_zero() {
    let project = Project::new(&[("value", "50\n")]);
    for (agent, check, code) in [
        ("true", "cat value; echo 'warning: 1 old call' >&2", 6),
        ("echo 0 > value", "cat value >&2", 0),
        ("echo 0 > value", "grep -c 5 value", 0),
        ("rm value", "grep -c 5 value", 6),
        ("echo 0 > value", "{ cat value; exit 9; } | grep -c 5", 6),
    ] {
        project.write("fix.loop.toml", &(spec(agent, check, "") + "at_most = 0.5"));
        assert_eq!(project.cli("step --fresh --json").code, code, "{check}");
    }
}

#[test]
fn noise_is_no_gain_even_with_no_setting_for_it() {
    // Each measurement takes the next value, from a counter in an ignored file.
    let noisy = "n=$(($(cat n 2>/dev/null || echo 0) + 1)); echo $n > n; set -- 119 101 110 118 102 115 105; shift $((n % 7)); echo $1";
    let project = Project::new(&[(".gitignore", "n\n")]);
    project.write("fix.loop.toml", &(spec("echo x >> other", noisy, PLATEAU) + "better = 'lower'"));
    project.run().ends(1, "no-progress", 3);
}

#[test]
fn a_guardrail_with_no_threshold_must_not_get_worse() {
    let project = Project::counter();
    for (change, violations) in [(79, vec!["guardrail"]), (81, vec![])] {
        project.write("cover", "80\n");
        let guardrail = "guardrail.checks = [{ run = 'cat cover', better = 'higher' }]";
        let step = project.attempt(&format!("echo 3 > value; echo {change} > cover"), Project::CHECK, guardrail);
        assert_eq!(step.violations(), violations);
    }
}
