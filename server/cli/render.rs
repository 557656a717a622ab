//! Results for a person at a terminal. Colour and the live line appear only on one.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};

use anstream::{stderr, stdout};
use anstyle::{AnsiColor, Style};
use loopspec_engine::{CheckResult, Item, Observer, Summary, text};

const GOOD: Style = AnsiColor::Green.on_default();
const BAD: Style = AnsiColor::Red.on_default();
const WARNING: Style = AnsiColor::Yellow.on_default();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

const MAX_LISTED_ITEMS: usize = 30;

pub fn error(error: &anyhow::Error) {
    writeln!(stderr(), "{BAD}error{BAD:#}: {}", text::plain(&format!("{error:#}"))).ok();
}

pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(value)?)?)
}

/// Headings and `**strong**` words are made bold, and fenced code is indented.
pub fn markdown(page: &str) -> io::Result<()> {
    let (mut out, mut is_code) = (stdout().lock(), false);
    for line in text::plain(page).lines() {
        let strong = line.strip_prefix("**").and_then(|rest| rest.split_once("**"));
        match line.strip_prefix("# ").map(|heading| (heading, "")).or(strong) {
            _ if line.starts_with("```") => is_code = !is_code,
            _ if is_code => writeln!(out, "{}", format!("    {line}").trim_end())?,
            Some((bold, rest)) => writeln!(out, "{BOLD}{bold}{BOLD:#}{rest}")?,
            None => writeln!(out, "{line}")?,
        }
    }
    Ok(())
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
    if check.is_pending() {
        return writeln!(out, "  {} {name}: {}", check.mark(), check.headline());
    }
    let mark = if check.verdict == loopspec_engine::Verdict::Warn {
        format!("{WARNING}!{WARNING:#}")
    } else {
        mark(check.passed())
    };
    writeln!(out, "  {mark} {name}: {} {DIM}· {seconds}{DIM:#}", check.headline())?;
    check
        .evidence(if check.value.is_some() { 0 } else { failures })
        .lines()
        .try_for_each(|line| writeln!(out, "      {}", text::shorten(line, 300)))
}

/// The last iteration, or the baseline.
fn write_round(out: &mut impl Write, summary: &Summary, failures: usize) -> io::Result<()> {
    let checks = summary.last.as_ref().map_or(&summary.checks, |last| &last.checks);
    match &summary.last {
        Some(last) => writeln!(out, "{}", last.line())?,
        None if checks.is_empty() || !summary.items.is_empty() => return Ok(()),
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
    for waiting in summary.waiting.iter().filter(|waiting| !waiting.is_unproven).take(Summary::MOST_SHOWN) {
        let (style, item) = (WARNING.bold(), waiting.item.map(|number| format!(", item {number}")).unwrap_or_default());
        writeln!(
            out,
            "{}{style}Waiting for you{item}.{style:#} {}",
            if with_round { "" } else { "\n" },
            waiting.message
        )?;
        text::plain(&waiting.detail).lines().try_for_each(|line| writeln!(out, "  {line}"))?;
        write!(out, "{}", if with_round { "\n" } else { "" })?;
    }
    if with_round && summary.outdated.is_none() {
        write_round(&mut out, summary, 10)?;
    }
    // Of a long queue, only the items that need a look.
    let is_shown = |item: &&Item| summary.items.len() <= MAX_LISTED_ITEMS || item.has_failed();
    for item in summary.items.iter().filter(|_| summary.outdated.is_none()).filter(is_shown).take(MAX_LISTED_ITEMS) {
        let mark = if item.is_done() || item.has_failed() { mark(item.is_done()) } else { "○".to_owned() };
        writeln!(out, "{mark} {}", item.line())?;
    }
    let colour = match summary.exit_code() {
        0 => GOOD,
        1 | 5 => BAD,
        _ => WARNING,
    };
    let style = colour.bold();
    writeln!(out, "\n{style}{}: {}{style:#}", summary.name, summary.headline())?;
    let detail = summary
        .detail
        .iter()
        .filter(|_| summary.waiting.iter().all(|waiting| waiting.is_unproven || waiting.item.is_some()));
    let doing = summary.phase.as_ref().map(|phase| format!("Phase: {phase}"));
    let undone =
        summary.last.iter().flat_map(|last| &last.undone).map(|name| format!("What was undone is kept in {name}."));
    for note in detail.chain(&summary.notes).cloned().chain(doing).chain(undone) {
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

    fn item_result(&self, item: &Item, summary: &Summary) {
        self.show("");
        let mut out = stderr().lock();
        if summary.last.is_some() {
            write!(out, "item {}: ", item.number).and_then(|()| write_round(&mut out, summary, 3)).ok();
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.show("");
    }
}
