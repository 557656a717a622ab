//! A run as text with colours. The stream that it is written to leaves them out where there is no terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use loopspec_engine::text;

use crate::{CheckView, RunView, Tone};

const DIM: Style = Style::new().dimmed();
/// Of a longer queue, only the items that failed are listed.
const MAX_LISTED_ITEMS: usize = 30;

pub fn style(tone: Tone) -> Style {
    match tone {
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Warning => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
        Tone::Pending => Style::new(),
    }
}

pub fn mark(tone: Tone) -> String {
    format!("{style}{}{style:#}", tone.mark(), style = style(tone))
}

pub fn write_check(out: &mut impl Write, check: &CheckView, most_failures: usize) -> io::Result<()> {
    let time = check.time().map(|time| format!(" {DIM}· {time}{DIM:#}")).unwrap_or_default();
    writeln!(out, "  {} {}: {}{time}", mark(check.tone), text::one_line(&check.result.name, 80), check.headline)?;
    if check.result.value().is_none() {
        for line in check.evidence(most_failures).lines() {
            writeln!(out, "      {}", text::shorten(line, 300))?;
        }
    }
    Ok(())
}

/// The last iteration, or the baseline.
pub fn write_round(out: &mut impl Write, run: &RunView, most_failures: usize) -> io::Result<()> {
    let history = &run.status.history;
    let checks = match &run.last {
        _ if history.unchecked.is_some() && run.checks.is_empty() => return Ok(()),
        _ if history.rechecked.is_some() => {
            writeln!(out, "checked again")?;
            &run.checks
        }
        Some(last) => {
            writeln!(out, "{}", last.line)?;
            for violation in &last.violations {
                writeln!(out, "  {} the agent {}", mark(Tone::Warning), violation.message)?;
            }
            if run.shows_kept_result() {
                writeln!(out, "the result that is kept")?;
                &run.checks
            } else {
                &last.checks
            }
        }
        None if run.checks.is_empty() || !run.items.is_empty() => return Ok(()),
        None => {
            writeln!(out, "baseline")?;
            &run.checks
        }
    };
    checks.iter().try_for_each(|check| write_check(out, check, most_failures))
}

/// `with_round` is false where the last round has just been shown as it happened.
pub fn write_run(out: &mut impl Write, run: &RunView, with_round: bool) -> io::Result<()> {
    let (above, below) = if with_round { ("", "\n") } else { ("\n", "") };
    if run.open_doubts().next().is_some() {
        let heading = style(Tone::Warning).bold();
        writeln!(out, "{above}{heading}Doubts{heading:#}")?;
        for doubt in run.open_doubts() {
            writeln!(out, "  {}", doubt.one_line())?;
        }
        write!(out, "{below}")?;
    }
    for question in run.questions() {
        let heading = style(Tone::Warning).bold();
        writeln!(out, "{above}{heading}{}{heading:#} {}", question.heading(), question.request)?;
        for line in text::plain(&question.detail).lines() {
            writeln!(out, "  {line}")?;
        }
        write!(out, "{below}")?;
    }
    if run.status.outdated.is_none() {
        if with_round {
            write_round(out, run, 10)?;
        }
        let shown = run.items.iter().filter(|item| run.items.len() <= MAX_LISTED_ITEMS || item.tone == Tone::Bad);
        for item in shown.take(MAX_LISTED_ITEMS) {
            writeln!(out, "{} {}", mark(item.tone), item.line)?;
        }
    }
    let headline = style(run.tone).bold();
    writeln!(out, "\n{headline}{}: {}{headline:#}", run.name, run.headline)?;
    let phase = run.phase.as_ref().map(|phase| format!("Phase: {phase}"));
    for remark in run.remarks().cloned().chain(phase).chain(run.undone_work()) {
        writeln!(out, "{}", text::plain(&remark))?;
    }
    writeln!(out, "{DIM}{}\nrecords in {}{DIM:#}", run.totals, run.status.dir.display())?;
    run.next_steps.iter().try_for_each(|step| writeln!(out, "  {}  {DIM}# {}{DIM:#}", step.command, step.purpose))
}

/// A line for each run.
pub fn write_list(out: &mut impl Write, runs: &[RunView]) -> io::Result<()> {
    let specs: Vec<_> = runs.iter().map(|run| text::one_line(&run.status.history.start.spec, 200)).collect();
    let width = specs.iter().map(|spec| spec.chars().count()).max().unwrap_or_default();
    for (run, spec) in runs.iter().zip(specs) {
        let status = &run.status;
        let started = status.history.started_at.strftime("%Y-%m-%d %H:%M UTC");
        let taken = match &status.history.committed {
            _ if status.has_unapplied_changes() => " · not applied".to_owned(),
            _ if status.is_applied() => " · applied".to_owned(),
            Some((branch, _)) => format!(" · committed to {branch}"),
            None => String::new(),
        };
        writeln!(
            out,
            "{} {spec:width$}  run {:<2}  {DIM}{started}{DIM:#}  {}{DIM}{taken}{DIM:#}",
            mark(run.tone),
            status.number,
            run.headline
        )?;
    }
    if runs.is_empty() {
        writeln!(out, "No loop of this repository has run yet.")?;
    }
    Ok(())
}
