//! Results for a person at a terminal. Colour and the live line appear only on one.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};

use anstream::{stderr, stdout};
use anstyle::{AnsiColor, Style};
use loopspec_engine::{CheckResult, Observer, Summary, text};

const GOOD: Style = AnsiColor::Green.on_default();
const BAD: Style = AnsiColor::Red.on_default();
const WARNING: Style = AnsiColor::Yellow.on_default();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

pub fn error(error: &anyhow::Error) {
    writeln!(stderr(), "{BAD}error{BAD:#}: {}", text::plain(&format!("{error:#}"))).ok();
}

pub fn marked(is_good: bool, line: &str) -> io::Result<()> {
    writeln!(stdout(), "{} {}", mark(is_good), text::plain(line))
}

fn mark(is_good: bool) -> String {
    if is_good { format!("{GOOD}✓{GOOD:#}") } else { format!("{BAD}✗{BAD:#}") }
}

pub fn patch(patch: &str) -> io::Result<()> {
    let mut out = stdout().lock();
    text::plain(patch).lines().try_for_each(|line| {
        let styles = [("diff ", BOLD), ("+", GOOD), ("-", BAD), ("@@", DIM)];
        let style =
            styles.into_iter().find(|(start, _)| line.starts_with(start)).map(|(_, style)| style).unwrap_or_default();
        writeln!(out, "{style}{line}{style:#}")
    })
}

fn write_check(out: &mut impl Write, check: &CheckResult, failures: usize) -> io::Result<()> {
    let (name, seconds) = (text::one_line(&check.name, 80), text::seconds(check.seconds));
    if check.awaits_judge() {
        return writeln!(out, "  {} {name}: {}", check.mark(), check.headline());
    }
    writeln!(out, "  {} {name}: {} {DIM}· {seconds}{DIM:#}", mark(check.passed()), check.headline())?;
    check.evidence(failures).lines().try_for_each(|line| writeln!(out, "      {}", text::shorten(line, 300)))
}

/// The last iteration, or the baseline.
fn write_round(out: &mut impl Write, summary: &Summary, failures: usize) -> io::Result<()> {
    let checks = summary.last.as_ref().map_or(&summary.checks, |last| &last.checks);
    match &summary.last {
        Some(last) => writeln!(out, "{}", last.line())?,
        None if checks.is_empty() => return Ok(()),
        None => writeln!(out, "baseline")?,
    }
    for violation in summary.last.iter().flat_map(|last| &last.violations) {
        writeln!(out, "  {WARNING}!{WARNING:#} the agent {}", violation.message)?;
    }
    checks.iter().try_for_each(|check| write_check(out, check, failures))
}

/// `with_round` is false where the last round has just been shown as it happened.
pub fn summary(summary: &Summary, with_round: bool) -> io::Result<()> {
    let mut out = stdout().lock();
    if with_round {
        write_round(&mut out, summary, 10)?;
    }
    let colour = match summary.exit_code() {
        0 => GOOD,
        1 | 5 => BAD,
        _ => WARNING,
    };
    let style = colour.bold();
    writeln!(out, "\n{style}{}: {}{style:#}", summary.name, summary.headline())?;
    let doing = summary.phase.as_ref().map(|phase| format!("Phase: {phase}"));
    let undone =
        summary.last.iter().flat_map(|last| &last.undone).map(|name| format!("What was undone is kept in {name}."));
    for note in summary.detail.iter().chain(&summary.notes).cloned().chain(doing).chain(undone) {
        writeln!(out, "{}", text::plain(&note))?;
    }
    let (iterations, seconds) = (text::count(summary.iterations, "iteration"), text::seconds(summary.spent.seconds));
    writeln!(
        out,
        "{DIM}{iterations} · {seconds}{} · branch {}\nrecords in {}{DIM:#}",
        summary.spent.words.as_ref().map(|words| format!(" · {words}")).unwrap_or_default(),
        summary.branch,
        summary.record.display()
    )?;
    summary.next_steps().iter().try_for_each(|(command, what)| writeln!(out, "  {command}  {DIM}# {what}{DIM:#}"))
}

/// Follows a run on stderr.
pub struct Terminal {
    shows_rounds: bool,
    is_live: bool,
    phase: RefCell<String>,
}

impl Terminal {
    pub fn new(shows_rounds: bool) -> Self {
        let is_live = io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|name| name != "dumb");
        Self { shows_rounds, is_live, phase: RefCell::default() }
    }

    /// Replaces the live line. Wrapping is off meanwhile, so that it stays one line at any width.
    fn show(&self, line: &str) {
        if self.is_live {
            write!(io::stderr(), "\r\x1b[2K\x1b[?7l{line}\x1b[?7h").ok();
        }
    }
}

impl Observer for Terminal {
    fn phase(&self, phase: &str) {
        self.phase.replace(phase.to_owned());
        self.show(&format!("{phase}…"));
    }

    fn activity(&self, line: &str) {
        self.show(&format!("{}: {line}", self.phase.borrow()));
    }

    fn result(&self, summary: &Summary) {
        if self.shows_rounds {
            self.show("");
            write_round(&mut stderr().lock(), summary, 5).ok();
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.show("");
    }
}
