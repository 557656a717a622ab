//! The commands that read a run's result, or take it.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use loopspec_engine::{Loop, Project, Selection, Unverified};
use loopspec_view::{English, RunView, json, terminal};

use crate::args::{PartArgs, ReportFormat, ResultArgs, Shard};
use crate::render::{self, Terminal};
use crate::{loops, specs};

fn select(PartArgs { result: ResultArgs { target, run }, iteration, paths }: PartArgs) -> Result<(Loop, Selection)> {
    let runs = specs::runs_of(target.spec)?.at_run(run.run)?;
    let mut paths = paths.iter().map(|path| runs.path_in_repo(path)).collect::<Result<Vec<_>>>()?;
    // The root is all paths.
    if paths.iter().any(String::is_empty) {
        paths.clear();
    }
    Ok((runs, Selection { item: target.item, iteration, paths, hunk: None }))
}

pub fn list(as_json: bool) -> Result<u8> {
    let loops = Loop::all(&Project::around(Path::new(".")), &English)?;
    let mut runs: Vec<_> = loops.iter().flat_map(Loop::runs).map(RunView::new).collect();
    runs.sort_by_key(|run| run.status.history.started_at);
    if as_json {
        render::json(&Vec::from_iter(runs.iter().map(json::Run::of)))?;
    } else {
        terminal::write_list(&mut anstream::stdout().lock(), &runs)?;
    }
    Ok(0)
}

pub fn report(ResultArgs { target, run }: ResultArgs, format: ReportFormat, output: Option<PathBuf>) -> Result<u8> {
    let runs = specs::runs_of(target.spec)?.at_run(run.run)?;
    let (text, path) = match format {
        ReportFormat::Markdown => (loopspec_view::pull_request(&runs, target.item)?, output),
        ReportFormat::Html => {
            let (page, usual) = loopspec_view::report(&runs, target.item)?;
            (page, output.or(Some(usual)))
        }
    };
    let Some(path) = path else { return Ok(io::stdout().write_all(text.as_bytes()).map(|()| 0)?) };
    std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(writeln!(io::stdout(), "{}", path.display()).map(|()| 0)?)
}

pub fn diff(part: PartArgs, as_summary: bool) -> Result<u8> {
    let (runs, selection) = select(part)?;
    if !io::stdout().is_terminal() {
        return runs.diff(&selection, as_summary, &mut io::stdout().lock()).map(|()| 0);
    }
    let mut patch = Vec::new();
    runs.diff(&selection, as_summary, &mut patch)?;
    Ok(render::patch(&String::from_utf8_lossy(&patch)).map(|()| 0)?)
}

pub fn apply(part: PartArgs, checks_first: bool) -> Result<u8> {
    let (runs, selection) = select(part)?;
    if checks_first {
        let (_, contract, options) = loops::load(Some(runs.spec_file()), Shard::default())?;
        let failure = runs.check_selection(&selection, &contract, &options, &Terminal::new(false))?;
        if let Some(check) = failure {
            terminal::write_check(&mut anstream::stdout().lock(), &loopspec_view::CheckView::new(&check), 10)?;
            writeln!(io::stdout(), "Nothing was applied, as a check fails on those files.")?;
            return Ok(1);
        }
    }
    let mut applied =
        runs.apply(&selection, specs::as_written(&runs.spec_file()).as_ref(), &*loops::set_on_interrupt()?)?;
    if checks_first {
        applied.unverified = applied.unverified.and_then(Unverified::after_passing_checks);
    }
    writeln!(io::stdout(), "{}", loopspec_view::applied_message(&applied))?;
    Ok(0)
}

pub fn commit(part: PartArgs, branch: Option<&str>) -> Result<u8> {
    let (runs, selection) = select(part)?;
    writeln!(io::stdout(), "{}", loopspec_view::steering::committed(&runs.commit(&selection, branch)?))?;
    Ok(0)
}
