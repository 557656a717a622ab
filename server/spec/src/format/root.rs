//! The top level of a spec. Its ten main tables are called slots. A slot's doc says what it is for, what goes wrong
//! without it, and what loopspec does with it.

use super::*;

table!(Spec {
    /// Names the loop and its branches. Without it, `NAME.loop.toml` is called NAME, and `loop.toml` is
    /// named after its folder.
    name: Option<Text>, example(r#""fix-tests""#);
    /// The kind of loop. It picks the template, and changes nothing in a run.
    family: Family = Family::Autonomous;

    /// The agent that does the work: a `preset` such as `"claude"`, or any `command`.
    ///
    /// **loopspec** starts it afresh for each iteration, with the prompt on stdin.
    agent: Agent, required(), example(r#"command = "${1:TODO: a command that reads the prompt on stdin}""#);
    /// Where the work happens: a copy of your working tree, outside the checkout.
    workspace: Workspace, example(r#"setup = "${1:npm ci}""#);

    /// What the agent must achieve, in words that anyone could check. If one agent call or a plain script can do it,
    /// you need no loop.
    ///
    /// **Without it** the loop has no reason to stop, and the work drifts away from what you wanted.
    ///
    /// **loopspec** gives the objective to the agent word for word, in every iteration.
    goal: Goal, slot(1), required(), example(r#"objective = "${1:TODO: what the agent must achieve}""#);
    /// How loopspec tells that the work is done.
    ///
    /// **Without it** a shell loop can only guess "done" from what the agent says.
    ///
    /// **loopspec** stops only on checks that it ran itself, and repeats them on a clean checkout first.
    stop: Stop, slot(2), example(r#"when = "${1:auto}""#);
    /// Hard limits ("caps") on iterations, time and spend, which loopspec enforces.
    ///
    /// **Without it** the loop runs away: a stuck agent can't be trusted to stop itself.
    ///
    /// **loopspec** ends the run at the first cap, even in mid-iteration. Restarting does not reset the counts.
    backstop: Backstop, slot(3), required(), example("max_iterations = ${1:10}\nmax_time = \"${2:2h}\"");
    /// What each iteration is told about the ones before it.
    ///
    /// **Without it** the agent repeats its mistakes, or its transcript grows until it costs more than it helps.
    ///
    /// **loopspec** builds each prompt anew, failures first, within a fixed size.
    state: State, slot(4),
        example("carry = [\"failures\", \"diff\", \"files\", \"notes\"]\ncontext_tokens = ${1:8000}");
    /// The checks that decide whether the goal is met, and when to give up for lack of progress. Avoid flaky checks.
    ///
    /// **Without it** the agent approves its own work, or keeps changing files without getting closer.
    ///
    /// **loopspec** runs the checks once before the agent starts, then after each iteration.
    evaluation: Evaluation, slot(5), required(),
        example("no_progress_after = 3\n\n[[evaluation.checks]]\n\
                 run = \"${1:TODO: a command that fails until the goal is met}\"");
    /// What the agent may change and reach, and what must keep passing for a change to be kept.
    ///
    /// **Without it** the easiest way to make a test pass is to change the test.
    ///
    /// **loopspec** runs the agent in a sandbox, undoes changes to locked files, and judges the work by your version
    /// of the tests and the configuration.
    guardrail: Guardrail, slot(6), example("sandbox = ${1:true}");
    /// Which text is an instruction, and which is only data.
    ///
    /// **Without it** a log line or a ticket can give the agent orders.
    ///
    /// **loopspec** puts all data in labelled blocks, and the data can't fake the end of its block.
    channels: Channels, slot(7), example(r#"instructions = "${1:Make the smallest change that meets the goal.}""#);
    /// Which steps wait for a person's approval.
    ///
    /// **Without it** a push or a deploy sits inside a retry loop, and code that nobody has read goes out.
    ///
    /// **loopspec** leaves the result on a branch, and refuses a spec that would push or deploy with no approval.
    gate: Gate, slot(8), required(), example(r#"none = "${1:The result stays on a branch.}""#);
    /// The planned spend and pace, below the hard limits of `[backstop]`.
    ///
    /// **Without it** only a hard limit ends a long run, perhaps in mid-iteration.
    ///
    /// **loopspec** ends the run between two iterations once the budget is used up.
    budget: Budget, slot(9), example(r#"cadence = "${1:0s}""#);
    /// What to do when the loop goes wrong in one of four ways: it goes back and forth, makes changes that are not
    /// allowed, claims to be done too early, or makes no progress.
    ///
    /// **Without it** you notice those problems only after many wasted iterations.
    ///
    /// **loopspec** looks for all four after each iteration.
    failure: Failure, slot(10),
        example("oscillation = \"stop\"\ndrift = \"${1:revert}\"\n\
                 premature_stop = \"${2:continue}\"\nrunaway = \"stop\"");

    /// A list of work items, each of which gets a loop of its own.
    queue: Queue, example("file = \"${1:TASKS.md}\"\nmax_items = ${2:20}");
});

choice!(Family {
    /// One agent works alone until the checks pass.
    Autonomous = "autonomous",
    /// The work is improved round by round, against a metric or a rubric.
    SelfRefinement = "self-refinement",
    /// Several agents share a queue, or one judges another.
    MultiAgent = "multi-agent",
    /// A person reviews the work at set points.
    HumanCheckpointed = "human-checkpointed",
});

impl Spec {
    /// The folder that commands, paths and globs are relative to; `""` for the repository's root.
    pub fn dir(&self) -> String {
        self.workspace.dir.text().and_then(|dir| crate::join("", dir)).unwrap_or_default()
    }

    /// Whether a top-level key is written.
    pub fn has(&self, name: &str) -> bool {
        self.span_of(name).is_some()
    }

    /// The agent that does the work, then each judge that a check names, then the planner.
    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        let judges = self.checks().filter_map(|check| check.judge.as_deref());
        [&self.agent.value].into_iter().chain(judges).chain(self.queue.planner.as_ref())
    }

    /// The guardrail checks, then the evaluation checks: the order in which they run.
    pub fn checks(&self) -> impl Iterator<Item = &Setting<Check>> {
        self.guardrail.checks.iter().chain(self.evaluation.checks.iter())
    }

    /// The globs of the files that checks hide from the agent.
    pub fn hidden(&self) -> impl Iterator<Item = &str> {
        self.checks().flat_map(|check| check.hidden.texts())
    }

    /// The longest that one round of the checks can take.
    pub fn checks_timeout(&self) -> Duration {
        let each =
            self.checks().map(|check| check.timeout.0.saturating_mul(check.samples.0.try_into().unwrap_or(u32::MAX)));
        Duration(each.fold(std::time::Duration::ZERO, std::time::Duration::saturating_add))
    }

    /// A distinct name for each of [`Spec::checks`]. An unnamed check is called after its command.
    pub fn check_names(&self) -> Vec<String> {
        let mut taken: std::collections::HashSet<String> =
            self.checks().filter_map(|check| check.name.text()).map(str::to_owned).collect();
        let mut repeats = std::collections::HashMap::<String, u32>::new();
        let mut invent = |check: &Check| {
            let line = check.run.text().and_then(|run| run.trim().lines().next()).unwrap_or("judge");
            let base: String = line.chars().take(48).collect();
            let mut name = base.clone();
            while !taken.insert(name.clone()) {
                let count = repeats.entry(base.clone()).and_modify(|count| *count += 1).or_insert(2);
                name = format!("{base} ({count})");
            }
            name
        };
        self.checks().map(|check| check.name.text().map_or_else(|| invent(check), str::to_owned)).collect()
    }
}
