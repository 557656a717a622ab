//! The keys of the ten main tables, which are called slots.

use super::*;

table!(Goal {
    /// What the agent must achieve. It is repeated word for word in every prompt, to keep the work on course.
    objective: Option<Text>, required(), example(r#""TODO: what the agent must achieve""#);
    /// One sentence by which an outsider could tell that the work is done. The agent is given it too.
    done_when: Option<Text>;
});

table!(Stop {
    /// What must happen for the work to count as done.
    when: When = When::Auto;
});

choice!(When {
    /// Acts as `signal` if the checks already pass at the start, and as `checks-pass` otherwise.
    Auto = "auto",
    /// The checks pass. If they pass at the start, the run ends at once and costs nothing, which suits a nightly job.
    ChecksPass = "checks-pass",
    /// The checks pass and the agent reports `done`. Use it for features and task lists, where the checks pass long
    /// before the work is finished.
    Signal = "signal",
    /// A metric has stopped improving.
    Plateau = "plateau",
});

table!(Backstop {
    /// The most iterations that a run may use. An interrupted one counts.
    max_iterations: Option<Count>, required(), example("10");
    /// The most working time for the whole run, setup and checks included. Time between two steps is not counted.
    max_time: Option<Duration>, example(r#""2h""#);
    /// The most tokens for the whole run: input, cache writes and output.
    max_tokens: Option<Count>, example("3_000_000");
    /// The most dollars for the whole run.
    max_cost_usd: Option<Dollars>, example("10.0");
    /// The most time for one agent call. The call is then stopped, its changes are checked, and the run goes on.
    iteration_timeout: Duration = Duration::minutes(30);
    /// The most dollars for one agent call.
    iteration_cost_usd: Option<Dollars>, example("2.0");
});

table!(State {
    /// What the next iteration is shown.
    carry: List<Carry> = [Carry::Failures, Carry::Diff, Carry::Files, Carry::Notes].map(Setting::unwritten).into();
    /// The most tokens of data in one prompt, counted as three bytes per token. The prompt says what was left out.
    context_tokens: Count = Count(8000);
    /// A JSON Schema file for the `state` in the agent's report. If the `state` does not fit, the iteration is rolled
    /// back.
    schema: Option<RepoPath>, example(r#""state.schema.json""#);
});

choice!(Carry {
    /// The failing checks: names, `file:line` and the relevant lines of output.
    Failures = "failures",
    /// What the last iteration changed.
    Diff = "diff",
    /// The files that the failures, the last diff and the failing tests' imports point at.
    Files = "files",
    /// The `summary`, `notes` and `state` of the agent's last report.
    Notes = "notes",
});

table!(Evaluation {
    /// The checks that decide whether the goal is met. At least one.
    checks: List<Check>, required(), example(r#"run = "${1:TODO: a command that fails until the goal is met}""#);
    /// How many iterations in a row may make no progress before the run ends.
    no_progress_after: Count = Count(3);
    /// Which iterations are kept.
    keep: Keep = Keep::Always;
    /// Has a separate agent call write failing tests for the goal before the first iteration. Use it where the checks
    /// pass at the start. With `gate.before_start` you approve those tests, and passing them is then evidence.
    tests_first: bool = false;
});

choice!(Keep {
    /// Keep every iteration that breaks no guardrail.
    Always = "always",
    /// Roll back an iteration that made no progress.
    Improved = "improved",
});

table!(Guardrail {
    /// The only files that the agent may change. Without it, the agent may change every file that is not locked.
    writable: Option<List<Glob>>, example(r#"["src/**"]"#);
    /// Files to lock, besides the spec's own. A change to a locked file is undone.
    protect: List<Glob>, example(r#"["migrations/**"]"#);
    /// Tests and configuration whose changes you accept in advance, so that they raise no doubt. A test that no longer
    /// runs still does. The spec itself always stays locked.
    unprotect: List<Glob>, example(r#"["tests/snapshots/**"]"#);
    /// Lets the agent change the dependencies in manifests and lock files, and reach the project's package registries.
    dependencies: bool = false;
    /// An iteration that adds and removes more lines than this is rolled back.
    max_changed_lines: Option<Count>, example("400");
    /// Checks that pass at the start and must keep passing: an iteration that breaks one is rolled back.
    checks: List<Check>, example(r#"run = "${1:TODO: a command that must keep passing}""#);
    /// Runs the agent, the checks, services, previews and `setup` in a sandbox. Turn it off only inside a container.
    sandbox: bool = true;
    /// The hosts that commands in the sandbox can reach. `host` opens ports 80 and 443, `host:port` that port, and
    /// `*.host` its subdomains. `localhost:port` leads to that port of your machine.
    network: List<Host>, example(r#"["api.example.com"]"#);
    /// The names of the environment variables to pass in, beyond the basics such as `PATH` and `LANG`.
    env: List<Variable>, example(r#"["API_KEY"]"#);
});

table!(Channels {
    /// Your instructions to the agent. They are passed as written: no variable or template field is filled in.
    instructions: Option<Text>;
    /// A file with your instructions to the agent. It is read from your checkout before each iteration, and the
    /// agent can't change it. A symbolic link that leads out of the repository is refused.
    instructions_file: Option<RepoPath>, example(r#""PROMPT.md""#);
    /// Untrusted input, shown to the agent as data.
    data: List<DataSource>, example("name = \"${1:tasks}\"\nfile = \"${2:TASKS.md}\"");
});

table!(DataSource {
    /// The label of its block in the prompt.
    name: Option<Text>, required(), example(r#""input""#);
    /// A file, as it stands in the workspace at each iteration.
    file: Option<RepoPath>, example(r#""TASKS.md""#);
    /// A command whose output is the data. It runs outside the sandbox, with your environment, on your files as they
    /// were when the run started.
    run: Option<Command>;
    /// Marks the data as confidential, so that the rule `lethal-trifecta` reports a way for it to leak.
    private: bool = false;
});

table!(Gate {
    /// Your reason why nothing needs approval. It can't be used together with an approval, review, action or handoff.
    none: Option<Text>, example(r#""The result stays on a branch.""#);
    /// Asks for one approval of the spec, before any command runs outside the sandbox; then the loop runs alone.
    before_start: bool = false;
    /// Pauses for a person after this many iterations.
    review_every: Option<Count>, example("3");
    /// Pauses for a person after this many changed lines that nobody has read.
    /// Lines that you have marked as read in a review do not count.
    review_after_lines: Option<Count>, example("800");
    /// Irreversible steps, each run once, after success and approval.
    actions: List<Action>, example("name = \"${1:push}\"\nrun = \"${2:git push -u origin HEAD}\"");
    /// Steps that only a person can do.
    handoffs: List<Handoff>,
        example("name = \"${1:sign-off}\"\naction = \"${2:TODO: what the person does}\"\nreturns = \"${3:answer.md}\"");
    /// A command that is given the result as JSON on stdin when the run ends or waits. It runs outside the sandbox,
    /// so with `before_start` only once the start is approved.
    notify: Option<Command>;
});

impl Gate {
    /// The commands of the gated actions.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.actions.iter().flat_map(|action| [&action.run, &action.preview, &action.verify]).filter_map(Setting::text)
    }

    /// Whether a person looks at the work before the run can finish.
    pub fn has_review(&self) -> bool {
        self.review_every.is_some()
            || self.review_after_lines.is_some()
            || !self.actions.is_empty()
            || !self.handoffs.is_empty()
    }
}

table!(Action {
    /// The action's name, shown when you are asked to approve it.
    name: Option<Text>, required(), example(r#""publish""#);
    /// The irreversible command. It runs outside the sandbox, with your environment, on the commit that you approved.
    run: Option<Command>, required();
    /// A command that shows what would happen. It runs before you approve, so it is in the sandbox, like a check.
    preview: Option<Command>;
    /// A command that exits with 0 if the action took effect. Like `run`, it runs outside the sandbox.
    verify: Option<Command>;
});

table!(Handoff {
    /// The handoff's name, shown to the person who is asked.
    name: Option<Text>, required(), example(r#""sign-off""#);
    /// What the person is asked to do.
    action: Option<Text>, required();
    /// The files that the person needs.
    inputs: List<RepoPath>;
    /// The file that the person gives back.
    returns: Option<RepoPath>, required(), example(r#""answer.md""#);
});

table!(Budget {
    /// The planned number of iterations, below `max_iterations`. The run ends here unless you raise it.
    iterations: Option<Count>, example("6");
    /// The planned dollars, below `max_cost_usd`. The run ends after the iteration that reaches them.
    cost_usd: Option<Dollars>, example("5.0");
    /// Your estimate of one iteration's tokens. The forecast uses it until a real iteration has been measured, and
    /// assumes 60,000 without it.
    tokens_per_iteration: Option<Count>, example("60_000");
    /// The pause between two iterations of `loopspec run`. It counts toward `max_time`.
    cadence: Pause = Pause::default();
    /// The most time in total to wait for a provider's rate and usage limits to lift. Waiting uses no iterations.
    max_wait: Pause = Pause(Duration::minutes(360));
});

table!(Failure {
    /// What to do when the agent goes back and forth, so that the files return to an earlier state.
    oscillation: OnStall = OnStall::Stop;
    /// What to do when the agent makes a change that `[guardrail]` does not allow. The change is always undone.
    drift: OnDrift = OnDrift::Revert;
    /// What to do when the agent reports `done` while checks fail.
    premature_stop: OnPrematureStop = OnPrematureStop::Continue;
    /// What to do when there is no progress, or the budget is used up. A cap in `[backstop]` always ends the run.
    runaway: OnStall = OnStall::Stop;
});

choice!(OnStall {
    /// End the run, unfinished.
    Stop = "stop",
    /// Wait for a person.
    Escalate = "escalate",
});

choice!(OnDrift {
    /// Undo the change, tell the agent, and go on.
    Revert = "revert",
    /// Undo the change and end the run.
    Stop = "stop",
    /// Undo the change and wait for a person.
    Escalate = "escalate",
});

choice!(OnPrematureStop {
    /// Tell the agent what still fails, and go on.
    Continue = "continue",
    /// End the run, unfinished.
    Stop = "stop",
    /// Wait for a person.
    Escalate = "escalate",
});
