//! Results for a person at a terminal. Colour and the live line appear only on one.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};

use anstream::{stderr, stdout};
use anstyle::Style;
use loopspec_engine::record::{Phase, Spend};
use loopspec_engine::{Observer, RunStatus, text};
use loopspec_view::terminal::{self, style};
use loopspec_view::{RunView, Tone};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

pub fn error(error: &anyhow::Error) {
    let bad = style(Tone::Bad);
    writeln!(stderr(), "{bad}error{bad:#}: {}", text::plain(&format!("{error:#}"))).ok();
}

pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(value)?)?)
}

/// Headings and `**strong**` words are made bold, and fenced code is indented.
pub fn markdown(page: &str) -> io::Result<()> {
    let mut out = stdout().lock();
    let mut is_code = false;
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

pub fn heading(after_gap: bool, title: &str) -> io::Result<()> {
    writeln!(stdout(), "{}{BOLD}== {}{BOLD:#}", if after_gap { "\n" } else { "" }, text::plain(title))
}

pub fn marked(is_good: bool, line: &str) -> io::Result<()> {
    writeln!(stdout(), "{} {}", terminal::mark(if is_good { Tone::Good } else { Tone::Bad }), text::plain(line))
}

pub fn patch(patch: &str) -> io::Result<()> {
    let mut out = stdout().lock();
    text::plain(patch).lines().try_for_each(|line| {
        let styles = [("diff ", BOLD), ("+", style(Tone::Good)), ("-", style(Tone::Bad)), ("@@", DIM)];
        let style =
            styles.into_iter().find(|(start, _)| line.starts_with(start)).map(|(_, style)| style).unwrap_or_default();
        writeln!(out, "{style}{line}{style:#}")
    })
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
    fn phase(&self, phase: &Phase) {
        self.phase.replace(loopspec_view::phase_line(phase));
        self.show(&format!("{}…", self.phase.borrow()));
    }

    fn activity(&self, line: &str, spend: Spend) {
        self.show(&format!("{}: {}", self.phase.borrow(), loopspec_view::activity_line(line, spend)));
    }

    fn action(&self, line: &str) {
        if self.is_live {
            self.show("");
            writeln!(stderr(), "  {DIM}> {line}{DIM:#}").ok();
            self.show(&format!("{}…", self.phase.borrow()));
        }
    }

    fn result(&self, status: &RunStatus) {
        if self.shows_rounds {
            self.show("");
            terminal::write_round(&mut stderr().lock(), &RunView::new(status.clone()), 5).ok();
        }
    }

    fn item_result(&self, item: usize, status: &RunStatus) {
        self.show("");
        let run = RunView::new(status.clone());
        let mut out = stderr().lock();
        if run.last.is_some() {
            write!(out, "item {item}: ").and_then(|()| terminal::write_round(&mut out, &run, 3)).ok();
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.show("");
    }
}
