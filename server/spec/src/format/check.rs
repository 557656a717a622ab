//! A check. Its keys make it one of four kinds: a command, a metric, a judge, or a holdout with hidden files.

use super::*;

table!(Check {
    /// The check's name in results. Without it, the command is its name.
    name: Option<Text>, example(r#""tests""#);
    /// The command. The check passes if it exits with 0. A test runner that loopspec knows must also print a summary
    /// with no failure, and still run every test that it ran at the start.
    run: Option<Command>;
    /// How long the check may take. After that it is stopped, and does not pass.
    timeout: Duration = Duration::minutes(10);
    /// A JUnit XML report that the command writes. Failures and test names are read from it.
    junit: Option<RepoPath>, example(r#""report.xml""#);
    /// Makes the check a metric: the command prints a number on its last line of stdout, which must be at least this.
    at_least: Option<f64>, example("90");
    /// Makes the check a metric: the command prints a number on its last line of stdout, which must be at most this.
    at_most: Option<f64>, example("100");
    /// Makes the check a metric with no threshold, and says which direction is better. In `guardrail.checks`, the
    /// number must not get worse than it was at the start.
    better: Option<Better>;
    /// A metric past this value still passes, with a warning.
    warn_at: Option<f64>, example("95");
    /// How many times a metric is measured; the median counts. With no `samples`, `min_gain` or threshold, loopspec
    /// measures up to 7 times at the start, and an improvement must be larger than the variation that it saw.
    samples: Count = Count(1);
    /// The smallest improvement of a metric that counts as progress.
    min_gain: Option<Rate>, example("1.0");
    /// Has a model judge the work: a separate, read-only agent says whether each of these criteria is met.
    rubric: List<Text>, example(r#"["TODO: one criterion"]"#);
    /// The agent that judges the rubric. Without it, the agent that does the work judges itself, and a pass is not
    /// counted as evidence.
    judge: Option<Box<Agent>>, example(r#"preset = "${1:codex}""#);
    /// Files that the agent can't read, such as held-out tests. It learns only whether this check passed.
    hidden: List<Glob>, example(r#"["tests/holdout/**"]"#);
});

choice!(Better {
    /// A larger number is better.
    Higher = "higher",
    /// A smaller number is better.
    Lower = "lower",
});

impl Check {
    /// Which way is better, if it is a metric.
    pub fn direction(&self) -> Option<Better> {
        let by_threshold = self.at_least.map(|_| Better::Higher).or(self.at_most.map(|_| Better::Lower));
        by_threshold.or(self.better.get())
    }

    /// Whether it is a rubric that the same model as `worker`'s would judge.
    pub fn is_self_graded(&self, worker: &Agent) -> bool {
        fn model(agent: &Agent) -> Option<&str> {
            agent.likely_model()?.rsplit('/').next()
        }
        let is_same = |judge: &Agent| match (model(judge), model(worker)) {
            (None, None) => judge.preset.get() == worker.preset.get() && judge.command.text() == worker.command.text(),
            (judge_model, worker_model) => judge_model == worker_model,
        };
        !self.rubric.is_empty() && self.judge.as_deref().is_none_or(is_same)
    }
}
