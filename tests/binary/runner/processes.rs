//! Nothing outlives its step, with the sandbox or without.

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::{Outcome, Project, Sleep, until};

const MODES: [&str; 2] = ["", "guardrail.sandbox = false"];

fn daemons(sleep: &Sleep) -> String {
    format!("trap '' TERM INT HUP; {0} & (setsid {0} > /dev/null 2>&1 &); (nohup bash -c '{0} &' &)", sleep.0)
}

#[test]
fn children_end_with_the_agent_and_the_check() {
    for mode in MODES {
        let (project, sleep) = (Project::counter(), Sleep::unique());
        let [agent, check] =
            ["echo 3 > value", Project::CHECK].map(|command| format!("{}; {command}", daemons(&sleep)));
        project.spec(&agent, &check, mode).run().ends(0, "checks-passed", 1);
        assert_eq!(sleep.count(), 0);
    }
}

#[test]
fn children_end_at_ctrl_c_stop_and_the_runners_death() {
    for mode in MODES {
        let (project, sleep) = (Project::counter(), Sleep::unique());
        project.spec(&format!("echo 3 > value; {}; {}", daemons(&sleep), sleep.0), Project::CHECK, mode);
        for (number, ending) in (1..).zip(["ctrl-c", "stop", "kill"]) {
            let runner = project.spawn("run --json");
            until("the agent's children", || sleep.count() == 4);
            assert_eq!(project.cli("status --json").json["runner"], "running");
            match ending {
                "ctrl-c" => kill_process_group(Pid::from_child(&runner), Signal::INT).unwrap(),
                "stop" => {
                    project.step().refuses("another runner holds this loop");
                    assert!(project.cli("stop --all").stdout.starts_with("Stopped 1 loop"));
                }
                _ => kill_process(Pid::from_child(&runner), Signal::KILL).unwrap(),
            }
            let outcome = Outcome::from(runner.wait_with_output().unwrap());
            if ending == "kill" {
                until("the children's end", || sleep.count() == 0);
                assert_eq!(project.cli("status --json").json["runner"], "dead");
            } else {
                assert_eq!(outcome.ends(6, "", number).json["last"]["kept"], false);
                assert_eq!(sleep.count(), 0);
            }
        }
        assert_eq!(
            project.spec("cat value", Project::CHECK, mode).step().ends(1, "max-iterations", 4).agent_log(4),
            "0\n"
        );
        assert_eq!(project.sh("git show refs/loopspec/fix/1/3-interrupted:value"), "3\n");
    }
}
