//! The tables that are not slots: the agent, its workspace and the queue.

use super::*;

table!(Agent {
    /// An agent CLI that loopspec knows how to run. Use either this or `command`.
    preset: Option<Preset>;
    /// The model that the preset uses. With `command`, it only tells loopspec which price applies.
    model: Option<Text>;
    /// Extra command-line arguments for the preset.
    args: List<Text>;
    /// The command of any other agent. It reads the prompt on stdin, and may write a JSON report to `$LOOP_REPORT`.
    /// List its API's host in `guardrail.network`, and its key's variable in `guardrail.env`.
    command: Option<Command>;
    /// The format in which `command` reports the tokens that it uses. Token and cost caps depend on it.
    output: Output = Output::Text;
    /// The model's prices, in dollars per million tokens. They replace the built-in prices.
    price: Price, example("input = ${1:3.0}\noutput = ${2:15.0}");
});

table!(Price {
    /// Dollars per million input tokens.
    input: Option<Rate>, required(), example("3.0");
    /// Dollars per million output tokens.
    output: Option<Rate>, required(), example("15.0");
    /// Dollars per million tokens read from the prompt cache. Without it, `input` applies.
    cache_read: Option<Rate>, example("0.3");
    /// Dollars per million tokens written to the prompt cache. Without it, `input` applies.
    cache_write: Option<Rate>, example("3.75");
});

table!(Workspace {
    /// A subfolder of a monorepo. Commands, paths and globs are then relative to it.
    dir: Option<RepoPath>, example(r#""packages/app""#);
    /// A command that prepares a new workspace, such as by installing dependencies. It runs on your files as they were
    /// when the run started, in the sandbox but with full network access.
    setup: Option<Command>, example(r#""npm ci""#);
    /// Commands that start what the tests need, such as a database. They run inside each step's sandbox, and can store
    /// data in `$TMPDIR`. A service is ready when it exits with 0 or listens on a socket; if it does neither, put `&`
    /// after it.
    services: List<Command>;
    /// Files that git ignores and that the workspace needs a copy of.
    copy: List<Glob>, example(r#"[".env.test"]"#);
    /// Folders outside the workspace that commands in the sandbox may read.
    expose: List<Text>, example(r#"["~/datasets"]"#);
});

table!(Queue {
    /// Takes the items from a file: lines, JSON or a Markdown task list. It is read from your checkout when a step or
    /// run starts.
    file: Option<RepoPath>, example(r#""TASKS.md""#);
    /// Takes the items from a command, run outside the sandbox with your environment.
    run: Option<Command>;
    /// Has an agent plan the items.
    planner: Option<Agent>, example(r#"preset = "${1:claude}""#);
    /// The most items to work on. `max_iterations` then counts for each item.
    max_items: Option<Count>, required(), example("20");
    /// How many items are worked on at once.
    concurrency: Count = Count(1);
    /// Starts each item from the result of the one before, on one branch. Otherwise each item gets its own branch.
    stack: bool = false;
});
