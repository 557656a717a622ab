//! Where a run stands, as facts. The view puts them into words.

use std::path::PathBuf;
use std::sync::Arc;

use loopspec_spec::Spec;
use loopspec_spec::forecast::Measured;

use crate::contract::{recorded_spec, work_digest};
use crate::decision::Limits;
use crate::record::{
    Baseline, CheckResult, Doubt, Ending, Heartbeat, History, Item, Liveness, Lock, Log, NewTest, Outcome, Phase,
    Question, Reason, Spend,
};

#[derive(Clone)]
pub struct RunStatus {
    pub history: Arc<History>,
    /// The folder of its records.
    pub dir: PathBuf,
    /// Its number among the spec's runs.
    pub number: u64,
    pub runner: Liveness,
    /// What a running or dead runner last told of itself.
    pub heartbeat: Option<Heartbeat>,
    /// The run succeeded, but not on what the user has now. It then has no ending.
    pub outdated: Option<Outdated>,
    /// It was asked to run, and had nothing left to do.
    pub was_already_finished: bool,
    pub notify_problem: Option<NotifyProblem>,
    /// How many notes no run has taken yet.
    pub waiting_notes: usize,
    /// For a run that succeeded: the digests that a spec with the same goal and checks may have.
    pub(crate) work: Vec<String>,
}

/// The limits of the spec that a run last read.
#[derive(Clone, Copy, Default)]
pub struct Caps {
    pub iterations: Option<u64>,
    pub seconds: Option<f64>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

/// What has changed since a run succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outdated {
    Spec,
    TaskList,
    Checkout,
}

#[derive(Clone)]
pub enum NotifyProblem {
    StartUnapproved,
    /// With the end of its output.
    Failed(String),
}

/// Something that a person should look at.
#[derive(Clone)]
pub struct Waiting {
    /// Without a question it is a result that is unproven or has doubts, which holds nothing else up.
    pub ending: Ending,
    /// The item's number, in a queue.
    pub item: Option<usize>,
}

impl Waiting {
    pub fn question(&self) -> Option<&Question> {
        self.ending.question.as_ref()
    }

    /// A handoff takes a file instead.
    pub fn takes_approval(&self) -> bool {
        !matches!(self.question(), Some(Question::Handoff { .. }))
    }

    pub fn is_in_doubt(&self) -> bool {
        matches!(self.question(), Some(Question::Doubt { .. }))
    }

    /// Changes with anything that the question shows.
    pub fn token(&self) -> String {
        crate::text::digest(serde_json::json!(self.ending).to_string())
    }
}

impl RunStatus {
    /// With no runner at work on it.
    pub fn of(log: &Log) -> Self {
        let number = log.run_dir().file_name().and_then(|name| name.to_str()?.parse().ok()).unwrap_or_default();
        Self::new(Arc::clone(&log.history), log.dir.clone(), number)
    }

    pub fn new(history: Arc<History>, dir: PathBuf, number: u64) -> Self {
        Self {
            history,
            dir,
            number,
            runner: Liveness::Idle,
            heartbeat: None,
            outdated: None,
            was_already_finished: false,
            notify_problem: None,
            waiting_notes: 0,
            work: Vec::new(),
        }
    }

    /// The run of one of a queue's items. `None` if it has not started.
    pub fn of_item(&self, item: &Item) -> Option<Self> {
        Log::read(&item.dir_in(&self.dir)).ok().filter(|log| !log.is_empty()).map(|log| Self::of(&log))
    }

    pub fn outdated_by(self, change: Outdated) -> Self {
        Self { outdated: Some(change), ..self }
    }

    /// The run as it stands for `spec`, if that has another goal or other checks than the run succeeded with.
    pub fn outdated_for(&self, spec: &Spec) -> Option<Self> {
        let has_changed = !self.work.is_empty() && !self.work.contains(&work_digest(spec));
        has_changed.then(|| self.clone().outdated_by(Outdated::Spec))
    }

    pub fn ending(&self) -> Option<&Ending> {
        if self.outdated.is_some() { None } else { self.history.ending.as_ref() }
    }

    pub fn reason(&self) -> Option<Reason> {
        self.ending().map(Ending::reason)
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.reason().map(Reason::outcome)
    }

    /// A run that is blocked, or that waits for an answer, is not finished.
    pub fn is_finished(&self) -> bool {
        self.reason().is_some_and(|reason| !reason.is_pause())
    }

    /// The latest verdicts. Once the run has ended, those on the result that it keeps.
    pub fn shown_checks(&self) -> &[CheckResult] {
        let history = &self.history;
        if self.is_finished() && !history.head_checks.is_empty() { &history.head_checks } else { &history.checks }
    }

    /// Whether another iteration under `spec` would belong to this run: it is open, or the cap that ended it is raised.
    pub fn can_go_on(&self, spec: &Spec) -> bool {
        match self.outdated {
            Some(change) => change == Outdated::TaskList && self.has_unapplied_changes(),
            None => Limits::new(spec, None).reopens_run(&self.history),
        }
    }

    /// The items whose work is on branches of their own.
    fn separate_results(&self) -> impl Iterator<Item = &Item> {
        self.history.items.values().filter(|item| item.has_changes && !self.history.has_changes())
    }

    pub fn has_changes(&self) -> bool {
        self.history.has_changes() || self.separate_results().next().is_some()
    }

    pub fn is_applied(&self) -> bool {
        let has_all_items = self.separate_results().any(|item| item.is_taken)
            && self.separate_results().all(|item| item.is_taken || !item.is_done());
        self.history.is_applied() || has_all_items
    }

    pub fn has_unapplied_changes(&self) -> bool {
        let is_committed = self.history.committed.as_ref().is_some_and(|(_, head)| *head == self.history.head.id);
        self.has_changes() && !self.is_applied() && !(is_committed && self.history.has_changes())
    }

    pub fn waiting(&self) -> Vec<Waiting> {
        let history = &self.history;
        let mut waiting = Vec::new();
        if self.outdated.is_some() {
            return waiting;
        }
        let mut add = |ending: &Option<Ending>, is_own: bool, is_taken: bool, item| {
            // Applying a result shows that it was read, but answers no doubt.
            let is_unread = is_own && !is_taken;
            if let Some(ending) = ending
                && (ending.question.is_some()
                    || (is_unread && ending.reason() == Reason::Unproven)
                    || (is_own && ending.reason() == Reason::Doubts))
            {
                waiting.push(Waiting { ending: ending.clone(), item });
            }
        };
        let has_own_result = history.items.is_empty() || history.has_changes();
        add(&history.ending, has_own_result, history.is_applied(), None);
        for item in history.items.values() {
            let has_own_branch = item.branch.as_ref() != Some(&history.start.branch);
            add(&item.ending, has_own_branch, item.is_taken, Some(item.number));
        }
        waiting
    }

    /// Each with the number of its item, in a queue.
    pub fn doubts(&self) -> Vec<(Option<usize>, &Doubt)> {
        let mut doubts: Vec<_> = self.history.findings.doubts.iter().map(|doubt| (None, doubt)).collect();
        for item in self.history.items.values() {
            let of_item = item.ending.iter().flat_map(|ending| ending.cause.doubts());
            doubts.extend(of_item.map(|doubt| (Some(item.number), doubt)));
        }
        doubts
    }

    /// Whether the doubts of an item, or of the run itself, still await an answer.
    pub fn is_doubt_open(&self, item: Option<usize>) -> bool {
        let is_open = match item.and_then(|number| self.history.items.get(&number)) {
            Some(item) => item.reason() == Some(Reason::Doubts),
            None => !self.history.gates.is_accepted,
        };
        is_open && self.outdated.is_none()
    }

    /// Every check passed at the start, and nothing has made up for that.
    pub fn lacks_failing_check(&self) -> bool {
        let history = &self.history;
        let is_green =
            |baseline: &Baseline| baseline.checks.iter().all(|check| check.passed() && check.value().is_none());
        history.draft.tries == 0
            && history.baseline.as_ref().is_some_and(is_green)
            && self.reason() != Some(Reason::AlreadyDone)
    }

    pub fn would_gain_from_tests_first(&self) -> bool {
        self.reason() == Some(Reason::Unproven) && self.lacks_failing_check() && self.guarded_tests() > 0
    }

    pub fn new_tests(&self) -> Vec<&NewTest> {
        let of_items = self.history.items.values().flat_map(|item| &item.new_tests);
        self.history.findings.new_tests.iter().chain(of_items).collect()
    }

    /// A runner's heartbeat may be ahead of its log.
    fn later_heartbeat(&self) -> Option<&Heartbeat> {
        self.heartbeat.as_ref().filter(|heartbeat| heartbeat.elapsed >= self.history.elapsed)
    }

    pub fn spend(&self) -> Spend {
        self.later_heartbeat().map_or(self.history.spend, |heartbeat| heartbeat.spend)
    }

    pub fn seconds(&self) -> f64 {
        self.later_heartbeat().map_or(self.history.elapsed, |heartbeat| heartbeat.elapsed)
    }

    /// The mean of the iterations so far.
    pub fn measured(&self) -> Option<Measured> {
        let History { recent, spend, iterations, in_flight, .. } = &*self.history;
        let times: Vec<_> =
            recent.iter().filter(|iteration| !iteration.interrupted).map(|iteration| iteration.seconds).collect();
        if times.is_empty() {
            return None;
        }
        let done = iterations.saturating_sub((*in_flight).into()) as f64;
        Some(Measured {
            tokens: (spend.tokens > 0 && !spend.lacks_tokens).then(|| spend.tokens as f64 / done),
            cost_usd: (spend.cost_usd > 0.0 && !spend.lacks_cost).then(|| spend.cost_usd / done),
            seconds: times.iter().sum::<f64>() / times.len() as f64,
        })
    }

    /// It parses the stored spec.
    pub fn caps(&self) -> Caps {
        let spec = recorded_spec(&self.history);
        let backstop = &spec.backstop;
        Caps {
            iterations: backstop.max_iterations.map(|cap| cap.0),
            seconds: backstop.max_time.map(|cap| cap.0.as_secs_f64()),
            tokens: backstop.max_tokens.map(|cap| cap.0),
            cost_usd: backstop.max_cost_usd.map(|cap| cap.0),
        }
    }

    pub fn goal(&self) -> String {
        recorded_spec(&self.history).goal.objective.text().unwrap_or_default().trim().to_owned()
    }

    /// What the runner of an item is doing, if one is at work on it.
    pub fn phase_of(&self, item: &Item) -> Option<Phase> {
        if self.runner != Liveness::Running || item.branch.is_none() || item.ending.is_some() {
            return None;
        }
        let (runner, heartbeat) = Lock::observe(&item.dir_in(&self.dir));
        heartbeat.filter(|_| runner == Liveness::Running).map(|heartbeat| heartbeat.phase)
    }

    pub fn locked_files(&self) -> usize {
        self.history.baseline.as_ref().map_or(0, |baseline| baseline.locked_files)
    }

    /// How many tests the checks must go on running.
    pub fn guarded_tests(&self) -> usize {
        let tests = self.history.baseline.iter().flat_map(|baseline| baseline.tests.values());
        tests.map(|tests| tests.count).fold(0, usize::saturating_add)
    }
}
