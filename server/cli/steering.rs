//! The commands that look in on a run, and change its course.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use loopspec_engine::record::Liveness;
use loopspec_engine::{LiveReader, Loop, Options, Project, text};
use loopspec_view::{English, steering};

use crate::args::{RunArgs, RunNumber, Shard, Target};
use crate::loops::{load, print_run};
use crate::render::Terminal;
use crate::specs;

const LOG_POLL: Duration = Duration::from_millis(100);

/// Starts the run in a process of its own, which outlives this one.
pub fn start_runner(runs: &Loop, args: &RunArgs) -> Result<()> {
    runs.detach(runner(runs, args)?)
}

/// The same for an editor, with the spec as it is typed there.
pub fn start_editors_runner(runs: &Loop, options: &Options, typed: &str) -> Result<()> {
    let mut text = tempfile::tempfile()?;
    text.write_all(typed.as_bytes())?;
    text.rewind()?;
    let mut runner = runner(runs, &RunArgs { fresh: options.fresh, item: options.item, ..RunArgs::default() })?;
    runner.arg("--spec-on-stdin").stdin(text);
    runs.detach(runner)
}

fn runner(runs: &Loop, args: &RunArgs) -> Result<Command> {
    let mut runner = Command::new(std::env::current_exe()?);
    runner.stdin(Stdio::null());
    runner.args(["run", "--detached"]).arg(runs.spec_file());
    runner.args(args.fresh.then_some("--fresh"));
    runner.args(args.max_iterations.map(|cap| format!("--max-iterations={cap}")));
    runner.args(args.item.map(|number| format!("--item={number}")));
    runner.args(args.shard.shard.map(|(number, count)| format!("--shard={number}/{count}")));
    Ok(runner)
}

pub fn detach(args: RunArgs) -> Result<u8> {
    let (runs, ..) = load(args.spec.clone(), Shard { shard: args.shard.shard })?;
    start_runner(&runs, &args)?;
    match runs.status()? {
        Some(status) if args.json || status.runner != Liveness::Running => drop(print_run(status, args.json, true)?),
        _ => writeln!(io::stdout(), "{}", steering::DETACHED)?,
    }
    Ok(0)
}

pub fn log(spec: Option<PathBuf>, run: RunNumber, follows: bool) -> Result<u8> {
    let runs = specs::runs_of(spec)?.at_run(run.run)?;
    let mut status = runs.recorded_status()?.context(Loop::NEVER_RUN)?;
    let mut reader = LiveReader::new(&status.dir, u64::MAX);
    loop {
        runs.refresh(&mut status);
        io::stdout().write_all(text::plain(&reader.read_new()?).as_bytes())?;
        if !follows || status.runner != Liveness::Running {
            return Ok(0);
        }
        std::thread::sleep(LOG_POLL);
    }
}

pub fn tell(note: &str, Target { spec, item }: Target) -> Result<u8> {
    let runs = specs::runs_of(spec)?;
    writeln!(io::stdout(), "{}", steering::told(runs.tell(note, item, specs::contract_of(&runs).ok().as_ref())?))?;
    Ok(0)
}

pub fn stop(spec: Option<PathBuf>, all: bool, after: bool) -> Result<u8> {
    let loops = if all { Loop::all(&Project::around(Path::new(".")), &English)? } else { vec![specs::runs_of(spec)?] };
    let stop = if after { Loop::stop_after } else { Loop::stop };
    let stopped = loops.iter().map(|runs| stop(runs).map(usize::from)).sum::<Result<usize>>()?;
    writeln!(io::stdout(), "{}", steering::stopped(stopped, after))?;
    Ok(0)
}

pub fn rewind(iteration: u64, Target { spec, item }: Target) -> Result<u8> {
    writeln!(io::stdout(), "{}", steering::rewound(iteration, &specs::runs_of(spec)?.rewind(iteration, item)?))?;
    Ok(0)
}

pub fn update(spec: Option<PathBuf>, json: bool) -> Result<u8> {
    let (runs, contract, options) = load(spec, Shard::default())?;
    writeln!(io::stderr(), "{}", steering::updated(&runs.update(&contract)?))?;
    let status = runs.run(&contract, &Options { without_agent: true, ..options }, &Terminal::new(true))?;
    print_run(status, json, false).map(|_| 0)
}
