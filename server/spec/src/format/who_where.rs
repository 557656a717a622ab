//! The tables that say who works, where, and on what.

use super::*;

table!(Agent {
    /// A known agent CLI, in place of `command`.
    preset: Option<Preset>;
    /// The model, passed to the preset. With `command` it only says whose price applies.
    model: Option<Text>;
    /// More arguments for the preset.
    args: List<Text>;
    /// Any agent, in place of `preset`. It reads the prompt on stdin, and may write a JSON report to `$LOOP_REPORT`.
    /// Give it its host in `guardrail.network` and its key in `guardrail.env`.
    command: Option<Command>;
    /// How `command` reports its usage: in one of two plain forms, or as a preset does.
    output: Output = Output::Text;
    /// Dollars for a million tokens, over the built-in prices.
    price: Price, example("input = ${1:3.0}\noutput = ${2:15.0}");
});

table!(Price {
    /// For input tokens.
    input: Option<Rate>, required(), example("3.0");
    /// For output tokens.
    output: Option<Rate>, required(), example("15.0");
    /// For tokens read from the prompt cache.
    cache_read: Option<Rate>, example("0.3");
    /// For tokens written to the prompt cache.
    cache_write: Option<Rate>, example("3.75");
});

table!(Workspace {
    /// A subfolder of a monorepo. Commands, paths and globs are then relative to it.
    dir: Option<RepoPath>, example(r#""packages/app""#);
    /// Prepares a new workspace. It runs on the start snapshot, in the sandbox but with the whole network.
    setup: Option<Command>, example(r#""npm ci""#);
    /// Commands that start what the tests need, such as a database, inside each step's sandbox, with `$TMPDIR` as
    /// their storage. One is ready when it exits with 0 or listens on a socket; end any other with `&`.
    services: List<Command>;
    /// Ignored files to bring along.
    copy: List<Glob>, example(r#"[".env.test"]"#);
    /// Folders outside the workspace to make readable.
    expose: List<Text>, example(r#"["~/datasets"]"#);
});

table!(Queue {
    /// Takes the items from a file: lines, JSON or a Markdown task list. It is read from your checkout when a step or
    /// run starts.
    file: Option<RepoPath>, example(r#""TASKS.md""#);
    /// Takes the items from a command, run outside the sandbox with your environment.
    run: Option<Command>;
    /// Takes the items from an agent.
    planner: Option<Agent>, example(r#"preset = "${1:claude}""#);
    /// The most items to work on. `max_iterations` then counts for each item.
    max_items: Option<Count>, required(), example("20");
    /// How many items are worked on at once.
    concurrency: Count = Count(1);
    /// Builds the items on each other, on one branch, in place of a branch each.
    stack: bool = false;
});
