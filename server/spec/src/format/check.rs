//! A check: one type with four uses (command, metric, judge and holdout).

use super::*;

table!(Check {
    /// What results call it. Without it, the command is used.
    name: Option<Text>, example(r#""tests""#);
    /// The command, which must exit with 0. A known test runner must also print a summary with no failure, and run
    /// every test that it ran at the start.
    run: Option<Command>;
    /// A check that takes longer is ended, and does not pass.
    timeout: Duration = Duration::minutes(10);
    /// A JUnit XML report that the command writes. Failures and test names are read from it.
    junit: Option<RepoPath>, example(r#""report.xml""#);
    /// Makes it a metric: the number on the last line of stdout must be at least this.
    at_least: Option<f64>, example("90");
    /// Makes it a metric: the number on the last line of stdout must be at most this.
    at_most: Option<f64>, example("100");
    /// Makes it a metric with no threshold, and says which way is better. As a guardrail it must not get worse than
    /// at the start.
    better: Option<Better>;
    /// A metric past this value still passes, with a warning.
    warn_at: Option<f64>, example("95");
    /// How often a metric is measured. The median is taken. With no `samples`, `min_gain` or threshold, the
    /// start is measured up to 7 times, and a gain must exceed that noise.
    samples: Count = Count(1);
    /// The least improvement of a metric that counts as progress.
    min_gain: Option<Rate>, example("1.0");
    /// Makes it a judge: the criteria on which a separate, read-only agent gives its verdict.
    rubric: List<Text>, example(r#"["TODO: one criterion"]"#);
    /// The agent that judges the rubric. Without it the maker's own agent does, and its verdict is no evidence.
    judge: Option<Box<Agent>>, example(r#"preset = "${1:codex}""#);
    /// Makes it a holdout: the agent can't read these files, and learns only pass or fail.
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

    /// Whether it is a rubric that `maker`'s own model would judge.
    pub fn is_self_graded(&self, maker: &Agent) -> bool {
        fn model(agent: &Agent) -> Option<&str> {
            agent.likely_model()?.rsplit('/').next()
        }
        let is_same = |judge: &Agent| match (model(judge), model(maker)) {
            (None, None) => judge.preset.get() == maker.preset.get() && judge.command.text() == maker.command.text(),
            (judges, makers) => judges == makers,
        };
        !self.rubric.is_empty() && self.judge.as_deref().is_none_or(is_same)
    }
}
