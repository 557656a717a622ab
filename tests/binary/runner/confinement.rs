//! The agent and the checks reach only the workspace.

use crate::support::Project;

#[test]
fn the_home_the_checkout_its_history_and_the_records_are_out_of_reach() {
    let mut project = Project::new(&[("value", "0\n"), ("old", "MARK-history\n"), (".gitignore", "ignored\n")]);
    project.sh("git rm -q old; git -c user.name=t -c user.email=t@t commit -qm Drop; echo MARK-ignored > ignored; echo MARK-home > ~/secret");
    project.env.extend(
        [("PATH", "/usr/bin:/bin"), ("PRIVATE", "MARK-variable"), ("WANTED", "yes")]
            .map(|(name, value)| (name.to_owned(), value.to_owned())),
    );
    let hunt = "set +e; grep -rhs 'MARK[-]' ~ /tmp /run; git log -p --all | grep 'MARK[-]'; cat /proc/*/environ | grep -a 'MARK[-]'
        find ~ /tmp /run -name events.jsonl 2>/dev/null; touch ~/escaped ../escaped; touch /usr/escaped /escaped 2>/dev/null && echo wrote
        test -t 0 -o -t 1 && echo terminal; (: < /dev/tty) 2>/dev/null && echo terminal; echo $WANTED $CI";
    let step = project.spec(hunt, &format!("{hunt}; false"), "guardrail.env = ['WANTED']").step();
    assert_eq!([step.agent_log(1).trim(), step.check()["output"].as_str().unwrap()], ["yes true"; 2]);
    assert!(!project.home.join("escaped").exists());
}

#[test]
fn nothing_in_the_home_folder_carries_over_to_the_next_iteration() {
    let project = Project::counter();
    let run = project
        .spec(
            &format!(
                "cat ~/memory /tmp/memory 2>/dev/null || true; echo x | tee ~/memory > /tmp/memory; {}",
                Project::COUNT_UP
            ),
            Project::CHECK,
            "",
        )
        .run();
    assert_eq!(run.ends(0, "checks-passed", 3).agent_log(2), "");
}

#[test]
fn programs_on_path_work_through_their_links_without_showing_the_rest_of_the_home() {
    let mut project = Project::counter();
    project.sh("cd; mkdir -p .local/bin .local/share/tool/bin .local/share/tool/lib .local/share/keys scripts
         echo 3 > .local/share/tool/lib/three; touch .local/share/keys/key scripts/other
         printf '#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/three\"' > .local/share/tool/bin/tool
         chmod +x .local/share/tool/bin/tool; ln -s ../share/tool/bin/tool .local/bin/tool
         echo 'tool > value; ls ~/.local/share ~/scripts; ! touch ~/.local/bin/new 2>/dev/null' > scripts/agent.sh");
    project.env.push(("PATH".to_owned(), format!("{}/.local/bin:/usr/bin:/bin", project.home.display())));
    let run = project.spec("bash ~/scripts/agent.sh", Project::CHECK, "").run();
    let listed: Vec<_> = run
        .ends(0, "checks-passed", 1)
        .agent_log(1)
        .lines()
        .filter(|line| !line.ends_with(':'))
        .map(str::to_owned)
        .collect();
    assert_eq!(listed, ["tool", "", "agent.sh"]);
    assert_eq!(run.json["last"]["agent"]["ending"], "finished");
}

#[test]
fn without_a_working_sandbox_it_fails_closed_with_the_remedy() {
    let mut project = Project::counter();
    assert_eq!(project.cli("doctor").code, 0);
    project.hide_bubblewrap();
    project.spec("echo 3 > value", Project::CHECK, "");
    assert!(project.run().ends(5, "no-sandbox", 0).stdout.contains("apt install bubblewrap"));
    for (impostor, remedy) in [
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "AppArmor"),
        ("while [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"", "did not confine"),
    ] {
        project.write("../few/bwrap", &format!("#!/bin/sh\n{impostor}"));
        project.sh("/bin/chmod +x ../few/bwrap");
        assert!(project.run().ends(5, "no-sandbox", 0).stdout.contains(remedy));
        let doctor = project.cli("doctor");
        assert!(doctor.code == 1 && doctor.stdout.contains(remedy));
    }
    let run = project.spec("echo 3 > value", Project::CHECK, "guardrail.sandbox = false").run();
    assert!(run.ends(0, "checks-passed", 1).json["notes"][0].as_str().unwrap().contains("unguarded"));
}
