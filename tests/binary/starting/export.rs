use serde_json::Value;

use crate::support::{Project, spec};

const EXPORT: &str =
    "$LOOPSPEC export github-actions --install 'cargo install --locked --git https://example.com/loopspec'";
const WORKFLOW: &str = ".github/workflows/loop-fix.yml";
const LINT: &str = "actionlint; zizmor --offline --quiet .github/workflows >&2";

/// Stands in for `gh api`, which lists who has approved the workflow's run.
fn set_approvals(project: &Project, approvals: &str) {
    project.write("../approvals.json", approvals);
    project.sh("mkdir -p ~/bin; echo 'cat ~/approvals.json' > ~/bin/gh; chmod +x ~/bin/gh");
}

fn approval(state: &str, user: &str, environment: &str) -> String {
    format!(r#"[{{"state": "{state}", "user": {{"type": "{user}"}}, "environments": [{{"name": "{environment}"}}]}}]"#)
}

/// Runs one job of the matrix in a clone of its own, less the steps that install tools or talk to GitHub.
fn run_job(project: &Project, job: &Value, name: &str, number: u64) {
    let shard = job["env"]["SHARD"].as_str().unwrap().replace("${{ matrix.job }}", &number.to_string());
    project.sh(&format!("git clone -q ~/remote.git ~/{name}{number}; mkdir -p ~/temp{number}"));
    let commands = job["steps"].as_array().unwrap().iter().filter_map(|step| step["run"].as_str());
    for command in commands.filter(|command| !["cargo ", "sudo ", "gh "].iter().any(|tool| command.starts_with(tool))) {
        project.sh(&format!(
            "cd ~/{name}{number}; PATH=$(dirname $LOOPSPEC):~/bin:$PATH
             export SPEC=fix.loop.toml SHARD={shard} RUNNER_TEMP=~/temp{number} GITHUB_STEP_SUMMARY=~/summary GITHUB_RUN_ATTEMPT=1
             {command}"
        ));
    }
}

#[test]
fn the_jobs_of_a_workflow_finish_a_queue_and_push_only_after_the_approval() {
    let extra = "queue = { file = 'TASKS.md', max_items = 9 }\ngate.before_start = true\ngate.actions = [{ name = 'push', run = 'git push origin HEAD' }]";
    let text = spec("cat $LOOP_ITEM_FILE > done", "cmp done $LOOP_ITEM_FILE", extra);
    let project = Project::named(
        "app",
        &[("TASKS.md", "- [ ] a\n- [ ] b\n- [ ] c\n- [ ] d\n- [ ] e\n"), ("fix.loop.toml", &text)],
    );
    project.sh(&format!("git clone -q --bare . ~/remote.git; {EXPORT} --jobs 2; {LINT}"));
    let workflow: Value = serde_norway::from_str(&project.read(WORKFLOW)).unwrap();
    let pushed = || {
        project.sh("cd ~/remote.git; for branch in $(git branch --list 'loop/*'); do git show $branch:done; echo; done | grep . | sort")
    };

    for job in ["loop", "act"] {
        let first_step = workflow["jobs"][job]["steps"][0]["run"].as_str().unwrap();
        for unapproved in [
            "[]".to_owned(),
            approval("rejected", "User", "loopspec-approval"),
            approval("approved", "Bot", "loopspec-approval"),
            approval("approved", "User", "staging"),
        ] {
            set_approvals(&project, &unapproved);
            let printed = project.sh(&format!("PATH=~/bin:$PATH; ({first_step}) || echo refused"));
            assert!(printed.contains("Nobody approved") && printed.ends_with("refused\n"), "{unapproved}");
        }
    }
    set_approvals(&project, &approval("approved", "User", "loopspec-approval"));
    (1..=2).for_each(|number| run_job(&project, &workflow["jobs"]["loop"], "loop", number));
    assert_eq!((pushed().as_str(), workflow["jobs"]["act"]["environment"].as_str()), ("", Some("loopspec-approval")));
    (1..=2).for_each(|number| run_job(&project, &workflow["jobs"]["act"], "act", number));
    assert_eq!(pushed(), "a\nb\nc\nd\ne\n");
}

#[test]
fn a_single_loop_with_a_preset_is_exported_and_a_review_is_refused() {
    let project = Project::counter();
    project
        .sh("echo 'test:\n\tgrep 3 value' > Makefile; $LOOPSPEC init fix --agent claude --goal 'Say ${{ secrets.X }}'");
    project.sh(&format!("{EXPORT}; {LINT}; $LOOPSPEC export claude-code"));
    assert!(
        project.read(WORKFLOW).contains("secrets.ANTHROPIC_API_KEY") && !project.read(WORKFLOW).contains("secrets.X")
    );
    assert!(project.read(".claude/commands/loop-fix.md").contains("Bash(loopspec step fix.loop.toml)"));
    project.cli("export claude-code").refuses("already there");
    project
        .spec("true", Project::CHECK, "gate.review_every = 2")
        .cli("export github-actions --install x")
        .refuses("nobody can answer");
}
