//! The commands that run a loop, or look at its runs.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, ensure};
use loopspec_engine::record::Liveness;
use loopspec_engine::{
    Addressee, Answer, Approval, Contract, Loop, Options, Outdated, Project, RunStatus, Waiting, text,
};
use loopspec_view::{English, HunkView, ProbeView, RunView, json, terminal};
use signal_hook::consts::signal;

use crate::args::{AnswerArgs, HunksArgs, RunArgs, RunNumber, Shard};
use crate::render::{self, Terminal};
use crate::{check, specs};

/// A spec that can be run, and options that Ctrl-C cancels.
pub fn load(given: Option<PathBuf>, shard: Shard) -> Result<(Loop, Contract, Options)> {
    load_typed(given, None, shard)
}

/// `typed` stands in for the file's text.
fn load_typed(given: Option<PathBuf>, typed: Option<String>, shard: Shard) -> Result<(Loop, Contract, Options)> {
    let path = specs::locate(given)?;
    let project = Project::of_spec(&path);
    let analysis = match typed {
        Some(text) => loopspec_spec::Analysis::new(text, &project),
        None => specs::analyse(&path, &project)?,
    };
    check::report(&path, &analysis);
    let (number, count) = shard.shard.unwrap_or((1, 1));
    let contract = Contract::new(&analysis, &project)?.sharded(number, count)?;
    Ok((
        Loop::of(&path, &project, &loopspec_view::English)?,
        contract,
        Options { cancel: set_on_interrupt()?, ..Options::default() },
    ))
}

/// From here on Ctrl-C and its like only set the flag.
pub fn set_on_interrupt() -> Result<Arc<AtomicBool>> {
    let cancel = Arc::new(AtomicBool::new(false));
    let signals = [
        signal::SIGINT,
        signal::SIGTERM,
        #[cfg(unix)]
        signal::SIGHUP,
    ];
    for signal in signals {
        signal_hook::flag::register(signal, Arc::clone(&cancel))?;
    }
    Ok(cancel)
}

/// Gives the exit code.
pub fn print_run(status: RunStatus, as_json: bool, with_round: bool) -> Result<u8> {
    let run = RunView::new(status);
    if as_json {
        render::json(&json::Run::of(&run))?;
    } else {
        terminal::write_run(&mut anstream::stdout().lock(), &run, with_round)?;
    }
    Ok(run.exit_code())
}

pub fn run(args: RunArgs, single_step: bool) -> Result<u8> {
    let typed = args.spec_on_stdin.then(|| io::read_to_string(io::stdin())).transpose()?;
    let (runs, contract, options) = load_typed(args.spec, typed, args.shard)?;
    let options =
        Options { fresh: args.fresh, single_step, max_iterations: args.max_iterations, item: args.item, ..options };
    let summary = runs.run(&contract, &options, &Terminal::new(!single_step))?;
    print_run(summary, args.json, single_step)
}

/// With several specs, the exit code is that of the first run that has not succeeded.
pub fn status(spec: Option<PathBuf>, run: RunNumber, json: bool) -> Result<u8> {
    let paths = if run.run.is_some() { vec![specs::locate(spec)?] } else { specs::locate_all(spec)? };
    let mut codes = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        if paths.len() > 1 && !json {
            render::heading(index > 0, &path.display().to_string())?;
        }
        match current_status(path, run.run)? {
            Some(status) => codes.push(print_run(status, json, paths.len() == 1)?),
            None if paths.len() > 1 && !json => writeln!(io::stdout(), "It has not run yet.")?,
            None => {}
        }
    }
    ensure!(!codes.is_empty(), "{}", Loop::NEVER_RUN);
    Ok(codes.into_iter().find(|code| *code != 0).unwrap_or(0))
}

fn current_status(path: &Path, run: Option<u64>) -> Result<Option<RunStatus>> {
    let Some(mut status) = specs::runs_of(Some(path.to_owned()))?.at_run(run)?.status()? else { return Ok(None) };
    if status.runner == Liveness::Running && specs::contract_of(&specs::runs_of(Some(path.to_owned()))?).is_err() {
        writeln!(
            io::stderr(),
            "The saved spec has errors, so the run goes on under the earlier one. `loopspec check` shows them."
        )?;
    }
    if let Some(spec) = specs::as_written(path)
        && run.is_none()
    {
        status = status.outdated_for(&spec).unwrap_or(status);
        if spec.queue.run.is_some() && status.reason().is_some_and(|reason| reason.is_success()) {
            let (runs, contract, options) = load(Some(path.to_owned()), Shard::default())?;
            if runs.lists_new_tasks(&contract, &options, &Terminal::new(false))? {
                status = status.outdated_by(Outdated::TaskList);
            }
        }
    }
    Ok(Some(status))
}

fn addressee(to: &AnswerArgs) -> Addressee {
    to.target.item.map_or(if to.all { Addressee::All } else { Addressee::TheOnlyOne }, Addressee::Item)
}

pub fn approve(to: AnswerArgs, approval: Approval, now: bool, shard: Shard) -> Result<u8> {
    let (runs, contract, options) = load(to.target.spec.clone(), shard)?;
    let summary = if now {
        runs.approve_and_act(approval, addressee(&to), &contract, &options, &Terminal::new(false))?
    } else {
        runs.answer(&Answer::Approve(approval), addressee(&to), Some(&contract))?
    };
    let is_in_doubt = now && summary.waiting().iter().any(Waiting::is_in_doubt);
    print_run(summary, to.json, false).map(|_| if is_in_doubt { 3 } else { 0 })
}

pub fn reject(to: AnswerArgs, note: Option<String>) -> Result<u8> {
    let summary = specs::runs_of(to.target.spec.clone())?.answer(&Answer::Reject { note }, addressee(&to), None)?;
    print_run(summary, to.json, false).map(|_| 0)
}

pub fn prompt(spec: Option<PathBuf>) -> Result<u8> {
    let (runs, contract, options) = load(spec, Shard::default())?;
    let prompt = runs.prompt(&contract, &options, &Terminal::new(false))?;
    Ok(io::stdout().write_all(prompt.as_bytes()).map(|()| 0)?)
}

pub fn probe(spec: Option<PathBuf>, json: bool) -> Result<u8> {
    let (runs, contract, options) = load(spec, Shard::default())?;
    let probes: Vec<_> =
        runs.probe(&contract, 10, &options, &Terminal::new(false))?.iter().map(ProbeView::new).collect();
    if json {
        render::json(&Vec::from_iter(probes.iter().map(json::Probe::of)))?;
    } else {
        probes.iter().try_for_each(|probe| render::marked(!probe.is_unsound, &probe.line()))?;
    }
    Ok(probes.iter().any(|probe| probe.is_unsound).into())
}

pub fn hunks(HunksArgs { target, seconds, json }: HunksArgs) -> Result<u8> {
    let (runs, contract, options) = load(target.spec, Shard::default())?;
    if seconds > 0 {
        let options = Options { item: target.item, ..options };
        runs.try_hunks(&contract, Duration::from_secs(seconds), &options, &Terminal::new(false))?;
    }
    let hunks: Vec<_> = runs.hunks(target.item)?.iter().map(HunkView::new).collect();
    if json {
        return render::json(&hunks).map(|()| 0);
    }
    for hunk in &hunks {
        writeln!(anstream::stdout(), "{} {}", terminal::mark(hunk.tone()), hunk.one_line())?;
    }
    if hunks.is_empty() {
        writeln!(io::stdout(), "The run has changed nothing.")?;
    }
    Ok(0)
}

pub fn doctor(spec: Option<PathBuf>, json: bool) -> Result<u8> {
    let path = if spec.is_some() { Some(specs::locate(spec)?) } else { specs::locate(None).ok() };
    let project = path.as_deref().map_or_else(|| Project::around(Path::new(".")), Project::of_spec);
    let analysis = path.map(|path| specs::analyse(&path, &project)).transpose()?;
    let diagnoses = loopspec_engine::doctor(&project, analysis.as_ref().map(|analysis| &analysis.spec));
    if json {
        render::json(&diagnoses)?;
    } else {
        diagnoses
            .iter()
            .try_for_each(|found| render::marked(found.ok, &format!("{}: {}", found.subject, found.message)))?;
    }
    Ok(diagnoses.iter().any(|found| !found.ok).into())
}

pub fn clean(all: bool) -> Result<u8> {
    let removed = Loop::all(&Project::around(Path::new(".")), &English)?
        .iter()
        .map(|runs| runs.clean(all))
        .sum::<Result<usize>>()?;
    writeln!(io::stdout(), "Removed {}.", text::count(removed, "workspace"))?;
    Ok(0)
}
