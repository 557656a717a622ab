//! The one view of a run.

use loopspec_engine::record::{Item, Outcome, Reason};
use loopspec_engine::{RunStatus, text};

use crate::next_steps::{self, NextStep};
use crate::{CheckView, DoubtView, IterationView, Tone, WaitingView, ending, headline, iteration, notes, phase, spend};

#[derive(Clone)]
pub struct RunView {
    pub status: RunStatus,
    pub name: String,
    /// As in "#3 not done: 2 failing (was 5)". It holds no text from an agent or a command.
    pub headline: String,
    pub tone: Tone,
    /// Why it has ended, waits or is out of date, and what to do.
    pub detail: Option<String>,
    /// Those that nobody has accepted come before all else that is shown.
    pub doubts: Vec<DoubtView>,
    pub notes: Vec<String>,
    pub waiting: Vec<WaitingView>,
    /// What a running or dead runner was last doing.
    pub phase: Option<String>,
    /// The latest verdicts. Once the run has ended, those on the result that it keeps.
    pub checks: Vec<CheckView>,
    pub last: Option<IterationView>,
    /// A line for each of the latest iterations, oldest first.
    pub recent: Vec<String>,
    pub items: Vec<ItemView>,
    /// Its iterations, time, spend and branch.
    pub totals: String,
    pub next_steps: Vec<NextStep>,
}

#[derive(Clone)]
pub struct ItemView {
    pub facts: Item,
    pub tone: Tone,
    pub line: String,
    pub detail: Option<String>,
}

impl RunView {
    /// Of the things that wait, no more than this are spelled out.
    const MOST_QUESTIONS: usize = 10;

    pub fn new(status: RunStatus) -> Self {
        let history = &status.history;
        let waiting: Vec<_> = status.waiting().into_iter().map(WaitingView::new).collect();
        let tone = match status.outcome() {
            Some(Outcome::Autonomous) => Tone::Good,
            Some(Outcome::NonConverged | Outcome::Blocked) => Tone::Bad,
            _ => Tone::Warning,
        };
        Self {
            name: history.start.name.clone(),
            headline: headline::of(&status, &waiting),
            tone,
            detail: notes::on_being_outdated(&status).or(status.ending().map(ending::detail)),
            notes: notes::of(&status),
            doubts: status.doubts().into_iter().map(|(item, doubt)| DoubtView::new(item, doubt)).collect(),
            phase: status.heartbeat.as_ref().map(|heartbeat| phase::phase_line(&heartbeat.phase)),
            checks: status.shown_checks().iter().map(CheckView::new).collect(),
            last: history.last().map(IterationView::new),
            recent: history.recent.iter().map(iteration::line).collect(),
            items: history.items.values().map(ItemView::new).collect(),
            totals: totals(&status),
            next_steps: next_steps::of(&status, &waiting),
            waiting,
            status,
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self.status.outcome() {
            Some(Outcome::Autonomous) => 0,
            Some(Outcome::NonConverged) => 1,
            Some(Outcome::OuterLoopHuman) => 3,
            Some(Outcome::HandoffRequired) => 4,
            Some(Outcome::Blocked) => 5,
            None => 6,
        }
    }

    /// What holds the run up until a person answers. An unproven result does not.
    pub fn questions(&self) -> impl Iterator<Item = &WaitingView> {
        self.waiting.iter().filter(|waiting| waiting.facts.question().is_some()).take(Self::MOST_QUESTIONS)
    }

    /// Whether `checks` are about an earlier iteration than the last.
    pub fn shows_kept_result(&self) -> bool {
        let history = &self.status.history;
        history.last().is_some_and(|last| !last.checks.is_empty() && self.status.shown_checks() != last.checks)
            && self.status.is_finished()
    }

    /// The doubts that nobody has accepted.
    pub fn open_doubts(&self) -> impl Iterator<Item = &DoubtView> {
        self.doubts.iter().filter(|doubt| self.status.is_doubt_open(doubt.item))
    }

    /// The detail, unless it is shown with the run's own question, and then the notes.
    pub fn remarks(&self) -> impl Iterator<Item = &String> {
        let detail = if self.status.history.question().is_some() { None } else { self.detail.as_ref() };
        detail.into_iter().chain(&self.notes)
    }

    /// Where the last iteration's undone work is.
    pub fn undone_work(&self) -> Option<String> {
        Some(format!("What was undone is kept in {}.", self.status.history.last()?.undone.as_ref()?))
    }

    /// A check's last few values, or counts of failures, as in "5→3→2". `None` if they are all the same.
    pub fn trend(&self, check: &str) -> Option<String> {
        let history = &self.status.history;
        let steps: Vec<_> = match history.values.get(check) {
            Some(values) => values.iter().map(|value| text::number(*value)).collect(),
            None => history.trends.get(check)?.iter().map(usize::to_string).collect(),
        };
        steps.windows(2).any(|pair| pair[0] != pair[1]).then(|| steps.join("→"))
    }

    /// For a notification. What waits is left out, as it needs more room.
    pub fn one_line(&self) -> String {
        let mut parts = vec![format!("{}: {}", self.name, self.headline)];
        if self.tone != Tone::Good && self.questions().next().is_none() {
            parts.extend(self.detail.clone());
        }
        parts.extend(self.notes.iter().cloned());
        parts.into_iter().reduce(|line, part| format!("{}. {part}", line.trim_end_matches('.'))).unwrap_or_default()
    }
}

fn totals(status: &RunStatus) -> String {
    let mut parts = vec![text::count(status.history.iterations, "iteration"), text::seconds(status.seconds())];
    let spend = status.spend();
    match spend::words(spend) {
        Some(words) => parts.push(words),
        None if spend.lacks_tokens || spend.lacks_cost => parts.push("spend not reported by the agent".to_owned()),
        None => {}
    }
    if status.history.findings.experiment_seconds > 0.0 {
        parts.push(format!("the last experiments took {}", text::seconds(status.history.findings.experiment_seconds)));
    }
    parts.push(format!("branch {}", status.history.start.branch));
    parts.join(" · ")
}

impl ItemView {
    pub fn new(item: &Item) -> Self {
        let state = match (item.reason(), &item.branch) {
            (Some(reason), _) => reason.name(),
            (None, Some(_)) => "open".to_owned(),
            (None, None) => "not started".to_owned(),
        };
        let tone = match item.reason() {
            Some(Reason::Unproven | Reason::Doubts) => Tone::Warning,
            _ if item.is_done() => Tone::Good,
            _ if item.has_failed() => Tone::Bad,
            _ => Tone::Pending,
        };
        let line = format!("item {} ({}): {state}", item.number, item.title);
        Self { tone, line, detail: item.ending.as_ref().map(ending::detail), facts: item.clone() }
    }
}
