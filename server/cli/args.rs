use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::demo::Family;

const EXIT_CODES: &str = "Exit codes of step, run and status:
  0  done                    4  waits for a file that a person returns
  1  stopped unfinished      5  blocked; goes on once the cause is mended
  2  unusable input          6  still open, or out of date
  3  waits for a person";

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
        #[arg(long, value_enum, default_value_t = Family::Autonomous)]
        family: Family,
    },
    /// Write a spec for the project in this folder
    #[command(after_help = example("init --goal 'Make the parser accept trailing commas.'"))]
    Init(InitArgs),
    /// Turn a shell loop into a spec, and audit it; the script is never run
    #[command(after_help = example("import ralph.sh"))]
    Import(ImportArgs),
    /// Write a GitHub Actions workflow or a Claude Code command that runs the loop
    #[command(after_help = example("export github-actions --cron '0 3 * * 1-5'"))]
    Export(ExportArgs),
    /// Print the findings in specs; exits with 1 on errors
    #[command(after_help = example("check --format json fix-tests.loop.toml"))]
    Check(CheckArgs),
    /// Give the verdict: whether the task suits a loop, and whether the design is safe
    #[command(after_help = example("assess --json"))]
    Assess {
        /// The spec; may be left out where there is just one
        spec: Option<PathBuf>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print the page of a rule, a slot or a key
    #[command(after_help = example("explain swallowed-exit"))]
    Explain {
        /// A finding's code, a slot such as LSC-3, or a key [default: list the rules]
        topic: Option<String>,
    },
    /// Run one iteration
    #[command(after_help = example("step fix-tests.loop.toml\n\n") + EXIT_CODES)]
    Step(RunArgs),
    /// Run iterations until the loop ends
    #[command(after_help = example("run --max-iterations 3\n\n") + EXIT_CODES)]
    Run {
        #[command(flatten)]
        args: RunArgs,
        /// Return at once; the run goes on when the terminal is closed
        #[arg(long)]
        detach: bool,
        /// This is the process that `--detach` has started
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Follow every loop of this repository on a live screen; leaving it stops nothing
    #[command(after_help = example("watch"))]
    Watch {
        /// The loop to show first [default: one that is running]
        spec: Option<PathBuf>,
    },
    /// Print what the agent and the checks have printed
    #[command(after_help = example("log -f"))]
    Log {
        /// The spec; may be left out where there is just one
        spec: Option<PathBuf>,
        #[command(flatten)]
        run: RunNumber,
        /// Go on printing until the run stops
        #[arg(short, long)]
        follow: bool,
    },
    /// Leave a note for the agent's next iteration; a blocked or finished run can then go on
    #[command(after_help = example("tell 'Leave the public API as it is.'"))]
    Tell {
        text: String,
        #[command(flatten)]
        target: Target,
    },
    /// List every run of every loop in this repository
    #[command(after_help = example("list"))]
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Go back to the files of an iteration, even one that was rolled back; later work stays reachable
    #[command(after_help = example("rewind 3"))]
    Rewind {
        /// 0 is the start
        iteration: u64,
        #[command(flatten)]
        target: Target,
    },
    /// Move the run's work onto the checkout as it is now, and check it there
    #[command(after_help = example("update"))]
    Update {
        /// The spec; may be left out where there is just one
        spec: Option<PathBuf>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Show where the latest run stands
    #[command(after_help = example("status --json\n\n") + EXIT_CODES)]
    Status {
        /// The spec [default: each one here]
        spec: Option<PathBuf>,
        #[command(flatten)]
        run: RunNumber,
        /// Print one JSON object for each spec
        #[arg(long)]
        json: bool,
    },
    /// Print the change from the start of the run to its result
    #[command(after_help = example("diff --iteration 2 -- src"))]
    Diff {
        #[command(flatten)]
        part: PartArgs,
        /// Print only a line for each file
        #[arg(long)]
        stat: bool,
    },
    /// Take each hunk out of the result in turn, and list those that no check needs
    #[command(after_help = example("hunks --seconds 300"))]
    Hunks(HunksArgs),
    /// Write the run as one HTML page and print its path, or print the body of a pull request
    #[command(after_help = example("report --output run.html"))]
    Report {
        #[command(flatten)]
        result: ResultArgs,
        #[arg(long, value_enum, default_value_t = ReportFormat::Html)]
        format: ReportFormat,
        /// Where to write it [default: a page beside the run's records, Markdown to stdout]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Say yes to what the run waits for, or accept a result that is unproven or has doubts
    #[command(after_help = example("approve && loopspec run"))]
    Approve {
        #[command(flatten)]
        to: AnswerArgs,
        /// Run an action that failed or was interrupted once more
        #[arg(long)]
        again: bool,
        /// Say that such an action has worked all the same
        #[arg(long, conflicts_with = "again")]
        took_effect: bool,
        /// Run the approved actions at once, and exit with 3 if one fails
        #[arg(long)]
        now: bool,
        #[command(flatten)]
        shard: Shard,
    },
    /// Say no to what the run waits for, which ends it unless a note is given
    #[command(after_help = example("reject --note 'Keep the old flag working.'"))]
    Reject {
        #[command(flatten)]
        to: AnswerArgs,
        /// What the agent is to mend; `run` then goes on
        #[arg(long)]
        note: Option<String>,
    },
    /// Take the result into the checkout, uncommitted
    #[command(after_help = example("apply --check -- src/parser.rs"))]
    Apply {
        #[command(flatten)]
        part: PartArgs,
        /// Run the checks on what is to be taken first; exits with 1, and takes nothing, if one fails
        #[arg(long)]
        check: bool,
    },
    /// Put the result on a new branch from your HEAD, as you; the checkout stays as it is
    #[command(after_help = example("commit --branch fix-parser"))]
    Commit {
        #[command(flatten)]
        part: PartArgs,
        /// The new branch [default: the loop's name and a number]
        #[arg(long, value_name = "NAME")]
        branch: Option<String>,
    },
    /// Halt a running loop, wherever it was started; the run stays open
    #[command(after_help = example("stop --all"))]
    Stop {
        /// The spec; may be left out where there is just one
        spec: Option<PathBuf>,
        /// Halt every loop of this repository
        #[arg(long, conflicts_with = "spec")]
        all: bool,
        /// Let the iteration finish first, and keep it; returns at once
        #[arg(long)]
        after: bool,
    },
    /// Print the next prompt, without calling the agent
    #[command(after_help = example("prompt | wc -c"))]
    Prompt {
        /// The spec; may be left out where there is just one
        spec: Option<PathBuf>,
    },
    /// Run the checks ten times, and give each judge work to turn down; exits with 1 if one cannot be relied on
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
    /// Print the completions for a shell
    #[command(after_help = example("completions bash > ~/.local/share/bash-completion/completions/loopspec"))]
    Completions { shell: clap_complete::Shell },
    /// Serve the language server protocol on stdin and stdout
    #[command(after_help = example("lsp"))]
    Lsp {
        /// Some clients always pass this
        #[arg(long, hide = true)]
        stdio: bool,
    },
}

#[derive(Args)]
pub struct Target {
    /// The spec; may be left out where there is just one
    pub spec: Option<PathBuf>,
    /// Only this item of the queue; of a stack, the result up to this item
    #[arg(long, value_name = "N")]
    pub item: Option<usize>,
}

#[derive(Args)]
pub struct RunNumber {
    /// An earlier run, in place of the latest
    #[arg(long, value_name = "N")]
    pub run: Option<u64>,
}

#[derive(Args)]
pub struct ResultArgs {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub run: RunNumber,
}

#[derive(Args)]
pub struct PartArgs {
    #[command(flatten)]
    pub result: ResultArgs,
    /// The files as this iteration left them, even if it was rolled back
    #[arg(long, value_name = "N")]
    pub iteration: Option<u64>,
    /// Only these files and folders
    #[arg(last = true)]
    pub paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ReportFormat {
    Html,
    /// The body of a pull request
    Markdown,
}

#[derive(Args)]
pub struct HunksArgs {
    #[command(flatten)]
    pub target: Target,
    /// Start on no further hunk after this long; with 0, only list what is known
    #[arg(long, default_value_t = 120)]
    pub seconds: u64,
    /// Print a JSON array
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct AnswerArgs {
    #[command(flatten)]
    pub target: Target,
    /// Answer every item that is waiting
    #[arg(long, conflicts_with = "item")]
    pub all: bool,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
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
    /// Work only on this item of the queue, counted from 1
    #[arg(long, value_name = "N")]
    pub item: Option<usize>,
    #[command(flatten)]
    pub shard: Shard,
    /// An editor gives the spec as it is typed
    #[arg(long, hide = true)]
    pub spec_on_stdin: bool,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Args)]
pub struct CheckArgs {
    /// Specs, or folders to look for them in [default: this folder]
    pub paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Apply each fix that needs no choice, and report what is left
    #[arg(long)]
    pub fix: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    pub strict: bool,
}

#[derive(Args, Default)]
pub struct Shard {
    /// Be machine I of N that share a queue, with an equal share of its caps on spend
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    pub shard: Option<(u64, u64)>,
}

fn parse_shard(text: &str) -> Result<(u64, u64), &'static str> {
    let pair = text.split_once('/').and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
    pair.filter(|(number, count)| (1..=*count).contains(number)).ok_or("it takes two numbers, as in 2/4")
}

#[derive(Args)]
pub struct InitArgs {
    /// Writes NAME.loop.toml [default: loop.toml]
    pub name: Option<String>,
    /// What the agent must achieve
    #[arg(long)]
    pub goal: Option<String>,
    /// A preset's name, or a command [default: a preset that is installed]
    #[arg(long)]
    pub agent: Option<String>,
}

#[derive(Args)]
pub struct ImportArgs {
    /// The script
    pub file: PathBuf,
    /// Writes NAME.loop.toml [default: the script's name]
    #[arg(long)]
    pub name: Option<String>,
    /// What the agent must achieve
    #[arg(long)]
    pub goal: Option<String>,
    /// Print the audit as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExportTarget {
    /// A scheduled workflow
    GithubActions,
    /// A command that drives `loopspec step`
    ClaudeCode,
}

#[derive(Args)]
pub struct ExportArgs {
    pub target: ExportTarget,
    /// The spec; may be left out where there is just one
    pub spec: Option<PathBuf>,
    /// Where to write it, or - to print it [default: where the target looks for it]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// When the workflow runs, in UTC
    #[arg(long, default_value = "17 3 * * *")]
    pub cron: String,
    /// How many of the workflow's jobs share a queue [default: 4]
    #[arg(long, value_name = "N")]
    pub jobs: Option<u64>,
    /// The command by which the workflow installs loopspec [default: from where this build was released]
    #[arg(long, value_name = "COMMAND")]
    pub install: Option<String>,
}
