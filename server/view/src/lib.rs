//! Puts a run's records into words. A [`RunView`] holds all that is shown of a run, and the terminal, `STATUS.md`, the
//! report, the JSON and the editors are each drawn from it, so they cannot disagree.
//!
//! This crate does not know how a run is driven.

mod applied;
mod check;
mod doubt;
mod ending;
mod headline;
mod hunk;
mod iteration;
pub mod json;
mod markdown;
mod next_steps;
mod notes;
mod phase;
mod probe;
mod pull_request;
mod question;
mod reasons;
mod report;
mod run;
mod spend;
pub mod steering;
pub mod terminal;

use loopspec_engine::record::{Activity, CheckResult, Doubt, Ending, Failure, Item, PastAttempt, Phase, Violation};
use loopspec_engine::{RunStatus, Wording};
use serde::Serialize;

pub use applied::applied_message;
pub use check::{CheckView, FailureView};
pub use doubt::DoubtView;
pub use hunk::HunkView;
pub use iteration::{IterationView, ViolationView};
pub use phase::{activity_line, phase_line};
pub use probe::ProbeView;
pub use pull_request::pull_request;
pub use question::WaitingView;
pub use reasons::REASONS;
pub use report::report;
pub use run::{ItemView, RunView};
pub use spend::{Usage, usages};

/// How something stands, for choosing its mark and its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Good,
    /// It needs a look.
    Warning,
    Bad,
    /// Its turn has not come.
    Pending,
}

impl Tone {
    pub fn mark(self) -> &'static str {
        match self {
            Self::Good => "✓",
            Self::Warning => "!",
            Self::Bad => "✗",
            Self::Pending => "○",
        }
    }

    pub(crate) fn css_class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Bad => "bad",
            Self::Pending => "",
        }
    }
}

/// What the engine is given for the texts that it writes itself.
pub struct English;

impl Wording for English {
    fn status_page(&self, status: &RunStatus) -> String {
        RunView::new(status.clone()).markdown()
    }

    fn json(&self, status: &RunStatus) -> String {
        serde_json::json!(json::Run::of(&RunView::new(status.clone()))).to_string()
    }

    fn ending(&self, ending: &Ending) -> String {
        ending::detail(ending)
    }

    fn phase(&self, activity: &Activity) -> String {
        phase_line(&Phase { item: None, activity: activity.clone() })
    }

    fn round(&self, status: &RunStatus) -> String {
        let mut text = Vec::new();
        terminal::write_round(&mut text, &RunView::new(status.clone()), 3).ok();
        loopspec_engine::text::plain(&String::from_utf8_lossy(&text))
    }

    fn headline(&self, status: &RunStatus) -> String {
        RunView::new(status.clone()).headline
    }

    fn attempt(&self, attempt: &PastAttempt) -> String {
        iteration::attempt_line(attempt)
    }

    fn item(&self, item: &Item) -> String {
        ItemView::new(item).line
    }

    fn check(&self, check: &CheckResult) -> String {
        check::headline(check)
    }

    fn failure(&self, failure: &Failure) -> String {
        let view = FailureView::new(failure);
        view.place().map(|place| format!("{place}: ")).unwrap_or_default() + &view.title()
    }

    fn doubt(&self, doubt: &Doubt) -> String {
        doubt::message(doubt)
    }

    fn violation(&self, violation: &Violation) -> String {
        iteration::offence(violation)
    }
}
