use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

const EXIT_CODES: &str = "Exit codes of step, run and status:
  0  done, and verified      3  waits for a person
  1  stopped unfinished      5  blocked; goes on once the cause is mended
  2  unusable input          6  the run is still open";

/// Describe a coding-agent loop in TOML, check it as you type, and run it with every limit enforced.
#[derive(Parser)]
#[command(version, after_help = format!("Example:\n  loopspec demo\n\n{EXIT_CODES}"))]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

fn example(arguments: &str) -> String {
    format!("Example:\n  loopspec {arguments}")
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a real loop in a scratch repository, with a scripted agent and no key
    #[command(after_help = example("demo /tmp/first-loop"))]
    Demo {
        /// A new or empty folder [default: a temporary one]
        dir: Option<PathBuf>,
    },
    /// Print the findings in specs; exits with 1 on errors
    #[command(after_help = example("check --format json fix-tests.loop.toml"))]
    Check {
        /// Specs, or folders to look for them in [default: this folder]
        paths: Vec<PathBuf>,
        #[arg(long, value_enum, default_value_t = Format::Text)]
        format: Format,
    },
    /// Run one iteration
    #[command(after_help = example("step fix-tests.loop.toml\n\n") + EXIT_CODES)]
    Step(RunArgs),
    /// Run iterations until the loop ends
    #[command(after_help = example("run --max-iterations 3\n\n") + EXIT_CODES)]
    Run(RunArgs),
    /// Show where the latest run stands
    #[command(after_help = example("status --json\n\n") + EXIT_CODES)]
    Status {
        /// The spec; may be left out where there is just one
        spec: Option<PathBuf>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print the change from the start of the run to its result
    #[command(after_help = example("diff | less"))]
    Diff {
        /// The spec; may be left out where there is just one
        spec: Option<PathBuf>,
    },
    /// Take the result into the checkout, uncommitted
    #[command(after_help = example("apply"))]
    Apply {
        /// The spec; may be left out where there is just one
        spec: Option<PathBuf>,
    },
    /// Halt a running loop, wherever it was started; the run stays open
    #[command(after_help = example("stop --all"))]
    Stop {
        /// The spec; may be left out where there is just one
        spec: Option<PathBuf>,
        /// Halt every loop of this repository
        #[arg(long, conflicts_with = "spec")]
        all: bool,
    },
    /// Print the next prompt, without calling the agent
    #[command(after_help = example("prompt | wc -c"))]
    Prompt {
        /// The spec; may be left out where there is just one
        spec: Option<PathBuf>,
    },
    /// Run the checks ten times on the working tree; exits with 1 if one is flaky
    #[command(after_help = example("probe"))]
    Probe {
        /// The spec; may be left out where there is just one
        spec: Option<PathBuf>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Say whether this machine can run loops; exits with 1 if not
    #[command(after_help = example("doctor"))]
    Doctor {
        /// A spec whose agent is looked at too; may be left out where there is just one
        spec: Option<PathBuf>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Remove the workspaces of this repository's finished runs; records and branches stay
    #[command(after_help = example("clean"))]
    Clean {
        /// Also those of open runs, which are made again when needed
        #[arg(long)]
        all: bool,
    },
    /// Print the JSON Schema of a spec
    #[command(after_help = example("schema > loopspec.schema.json"))]
    Schema,
    /// Serve the language server protocol on stdin and stdout
    #[command(after_help = example("lsp"))]
    Lsp {
        /// Some clients always pass this
        #[arg(long, hide = true)]
        stdio: bool,
    },
}

#[derive(Args, Default)]
pub struct RunArgs {
    /// The spec; may be left out where there is just one
    pub spec: Option<PathBuf>,
    /// Start a new run from the working tree as it is now
    #[arg(long)]
    pub fresh: bool,
    /// Lower the spec's cap
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_iterations: Option<u64>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}
