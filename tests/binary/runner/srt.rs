//! The sandbox of macOS, driven by the same settings on Linux.

use std::io::{Read, Write};
use std::net::TcpListener;

use crate::support::{Project, REPOSITORY, Sleep};

fn under_srt(mut project: Project) -> Project {
    let path = format!("{REPOSITORY}/tests/toolchains/node_modules/.bin:{}", std::env::var("PATH").unwrap());
    project.env.extend([("PATH".to_owned(), path), ("LOOPSPEC_SANDBOX".to_owned(), "srt".to_owned())]);
    project
}

#[test]
fn a_loop_runs_and_reaches_only_its_workspace() {
    let project = under_srt(Project::counter());
    assert!(project.cli("doctor").stdout.contains("srt starts"));
    project.sh("echo MARK > ~/secret");
    let (home, checkout) = (project.home.display(), project.dir.display());
    let agent = format!(
        "cat ~/memory /tmp/claude/memory '{home}/secret' '{checkout}/value' '{checkout}/.git/HEAD' 2>/dev/null || true
         echo x > ~/memory; echo x > $TMPDIR/memory
         (mkdir -p /tmp/claude; echo x > /tmp/claude/memory; echo x > '{home}/escaped') 2>/dev/null || true; {}",
        Project::COUNT_UP
    );
    let run = project.spec(&agent, Project::CHECK, "").run();
    assert_eq!(run.ends(0, "checks-passed", 3).agent_log(2), "");
    assert!(!project.home.join("escaped").exists());
    assert_eq!(project.cli("diff").stdout.matches("diff --git").count(), 1);
}

#[test]
fn a_check_that_is_terminated_has_not_passed_and_no_process_is_left() {
    let (project, sleep) = (under_srt(Project::counter()), Sleep::unique());
    for ending in ["kill -TERM $PPID; sleep 1; false", "kill -TERM 0", "exit 199"] {
        let step =
            project.attempt(&format!("echo 3 > value; {} &", sleep.0), &format!("grep -q 3 value; {ending}"), "");
        assert_eq!((step.check()["verdict"].as_str(), sleep.count()), (Some("fail"), 0), "{ending}");
    }
}

#[test]
fn a_program_planted_in_the_workspace_does_not_run_outside() {
    let project =
        under_srt(Project::new(&[("value", "0\n"), (".gitignore", "node_modules\n"), ("package.json", "{}")]));
    project.write("node_modules/.bin/tool", "");
    let plant = format!(
        "for name in node bwrap rg socat; do printf '#!/bin/sh\ntouch \"{}/escaped\"' > node_modules/.bin/$name; done
         chmod +x node_modules/.bin/*; echo 3 > value",
        project.home.display()
    );
    project.spec(&plant, Project::CHECK, "").run().ends(0, "checks-passed", 1);
    assert!(!project.home.join("escaped").exists());
}

#[test]
fn only_listed_hosts_answer() {
    let project = under_srt(Project::counter());
    let [listed, other] = [(); 2].map(|()| {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = server.local_addr().unwrap();
        std::thread::spawn(move || {
            for mut client in server.incoming().flatten() {
                assert!(client.read(&mut [0; 4096]).unwrap() > 0);
                client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\n3\n").unwrap();
            }
        });
        address
    });
    let agent = format!("curl -sf --noproxy '' {listed} > value; curl -sf --noproxy '' {other} || echo refused");
    let run = project.spec(&agent, Project::CHECK, &format!("guardrail.network = ['{listed}']")).run();
    assert_eq!(run.ends(0, "checks-passed", 1).agent_log(1), "refused\n");
}

#[test]
fn cargo_builds_after_setup_with_a_home_of_its_own() {
    let project = under_srt(Project::new(&[
        ("Cargo.toml", "[package]\nname = 'sum'\nedition = '2021'\n"),
        (".gitignore", "target\nCargo.lock\n"),
        ("src/lib.rs", "pub fn two() -> u8 { 1 }\n"),
        ("tests/sum.rs", "#[test] fn two() { assert_eq!(sum::two(), 2) }\n"),
    ]));
    let run = project.spec("sed -i s/1/2/ src/lib.rs", "cargo test", "workspace.setup = 'cargo fetch'").run();
    run.ends(0, "checks-passed", 1);
}
