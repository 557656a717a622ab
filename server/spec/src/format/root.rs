//! The top level of a spec. A slot's doc says what to decide, what goes wrong without it, and what the runner does.

use super::*;

table!(Spec {
    /// Names the loop and its branches. Without it, the file's stem is used, or its folder's name for `loop.toml`.
    name: Option<Text>, example(r#""fix-tests""#);
    /// The kind of loop. It picks the template, and changes nothing in a run.
    family: Family = Family::Autonomous;

    /// Who does the work: any `command`, or a `preset` such as `"claude"` in its place.
    ///
    /// **The runner** starts it afresh for each iteration, with the prompt on stdin.
    agent: Agent, required(), example(r#"command = "${1:TODO: a command that reads the prompt on stdin}""#);
    /// Where the work happens: a copy of your working tree, outside the checkout.
    workspace: Workspace, example(r#"setup = "${1:npm ci}""#);

    /// What "done" is, in words that an outsider could check. If one call or a plain script would do, you need no loop.
    ///
    /// **Without it** the loop can never rightly stop, and drifts.
    ///
    /// **The runner** gives the objective to the agent word for word, in every iteration.
    goal: Goal, slot(1), required(), example(r#"objective = "${1:TODO: what the agent must achieve}""#);
    /// The observable sign that the work is done.
    ///
    /// **Without it** "done" is guessed from the agent's prose.
    ///
    /// **The runner** stops only on checks that it ran itself, and repeats them on a clean checkout first.
    stop: Stop, slot(2), example(r#"when = "${1:auto}""#);
    /// The hard caps, held by the runner and not by the agent.
    ///
    /// **Without it** the loop runs away: a stuck agent can't be trusted to stop itself.
    ///
    /// **The runner** ends the run at the first cap, in mid-iteration if need be. Restarting resets no counter.
    backstop: Backstop, slot(3), required(), example("max_iterations = ${1:10}\nmax_time = \"${2:2h}\"");
    /// The least that the next attempt needs to know.
    ///
    /// **Without it** retries are blind, or a transcript grows until it costs more and helps less each round.
    ///
    /// **The runner** builds each prompt anew, failures first, within a fixed size.
    state: State, slot(4), example("carry = [\"failures\", \"diff\", \"files\", \"notes\"]\ncontext_tokens = ${1:8000}");
    /// An outside verdict on each round, and a detector for stalls. A flaky check is worse than none.
    ///
    /// **Without it** the agent approves its own work, or churns.
    ///
    /// **The runner** runs the checks once before the agent starts, then after each iteration.
    evaluation: Evaluation, slot(5), required(),
        example("no_progress_after = 3\n\n[[evaluation.checks]]\nrun = \"${1:TODO: a command that fails until the goal is met}\"");
    /// What the agent may touch, and what is validated before anything is kept.
    ///
    /// **Without it** the cheapest way to a green test is to break the test.
    ///
    /// **The runner** confines the agent, undoes changes to locked files, and lets your tests decide, not the agent's.
    guardrail: Guardrail, slot(6), example("sandbox = ${1:true}");
    /// Which text is an instruction, and which is only data.
    ///
    /// **Without it** a log line or a ticket can give the agent orders.
    ///
    /// **The runner** puts all data in labelled blocks whose delimiter the data can't forge.
    channels: Channels, slot(7), example(r#"instructions = "${1:Make the smallest change that meets the goal.}""#);
    /// Which acts wait for a person.
    ///
    /// **Without it** a push or a deploy sits inside a retry loop, and code that nobody has read goes out.
    ///
    /// **The runner** leaves the result on a branch, and refuses a spec with an irreversible act inside the loop.
    gate: Gate, slot(8), required(), example(r#"none = "${1:The result stays on a branch.}""#);
    /// The planned spend and pace, below the backstop.
    ///
    /// **Without it** the backstop becomes the plan, with no early warning.
    ///
    /// **The runner** winds down between two iterations once the plan is used.
    budget: Budget, slot(9), example(r#"cadence = "${1:0s}""#);
    /// The answer to each way in which a loop goes wrong: oscillation, drift, stopping early and running away.
    ///
    /// **Without it** those failures show only at round 20.
    ///
    /// **The runner** looks for all four after each iteration.
    failure: Failure, slot(10),
        example("oscillation = \"stop\"\ndrift = \"${1:revert}\"\npremature_stop = \"${2:continue}\"\nrunaway = \"stop\"");

    /// A list of work items, each of which gets a loop of its own.
    queue: Queue, example("file = \"${1:TASKS.md}\"\nmax_items = ${2:20}");
});

choice!(Family {
    /// One agent works alone until commands say that it is done.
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

    /// The maker, then each judge that a check names, then the planner.
    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        let judges = self.checks().filter_map(|check| check.judge.as_deref());
        [&self.agent.value].into_iter().chain(judges).chain(self.queue.planner.as_ref())
    }

    /// The guardrail checks, then the evaluation checks: the order in which they run.
    pub fn checks(&self) -> impl Iterator<Item = &Setting<Check>> {
        self.guardrail.checks.iter().chain(self.evaluation.checks.iter())
    }

    /// The globs of all holdouts.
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
