use std::collections::BTreeMap;
use std::path::PathBuf;

use loopspec_spec::forecast::Measured;
use serde::Serialize;

use super::{CheckResult, FORMAT, History, Item, Iteration, Liveness, Log, Outcome, Pulse, Question, Reason};
use crate::decide::{Terms, Used};
use crate::text;

/// Where a run stands: what `--json` prints, and what the editor and `STATUS.md` show.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub format: u32,
    pub name: String,
    pub spec: String,
    /// Its number among the spec's runs.
    pub run: u64,
    /// The run succeeded, but not on what the user has now. It then has no outcome.
    pub outdated: Option<Outdated>,
    /// Earlier runs that succeeded, and whose results were never applied.
    pub unapplied_runs: Vec<u64>,
    /// `None` while the run is open.
    pub outcome: Option<Outcome>,
    pub reason: Option<Reason>,
    pub detail: Option<String>,
    pub runner: Liveness,
    /// What a running or dead runner was last doing.
    pub phase: Option<String>,
    pub iterations: u64,
    pub spent: Spent,
    pub branch: String,
    pub record: PathBuf,
    pub waiting: Vec<Waiting>,
    pub sandbox: bool,
    /// The branch differs from the start snapshot.
    pub has_changes: bool,
    pub applied: bool,
    pub notes: Vec<String>,
    /// The latest verdicts: the last iteration's that has any, or the baseline's.
    pub checks: Vec<CheckResult>,
    pub trends: BTreeMap<String, Vec<usize>>,
    /// Each metric's last few values that were kept.
    pub values: BTreeMap<String, Vec<f64>>,
    pub locked_files: usize,
    pub guarded_tests: usize,
    pub last: Option<Iteration>,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "serialize_items")]
    pub items: Vec<Item>,
    /// A line for each of the latest iterations.
    #[serde(skip)]
    pub recent: Vec<String>,
    #[serde(skip)]
    used: Used,
    /// A person has answered, and nothing has run since.
    #[serde(skip)]
    pub(super) is_answered: bool,
    #[serde(skip)]
    pub(super) has_unfinished_action: bool,
    /// An action is known to have worked only by a person's word.
    #[serde(skip)]
    pub(super) has_vouched_action: bool,
    /// For a run that succeeded: the digests that a spec with the same goal and checks may have.
    #[serde(skip)]
    pub(crate) work: Vec<String>,
    /// The mean of the iterations so far.
    #[serde(skip)]
    pub measured: Option<Measured>,
}

/// What has changed since a run succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outdated {
    Spec,
    TaskList,
    Checkout,
}

#[derive(Clone, Debug, Serialize)]
pub struct Spent {
    pub seconds: f64,
    /// `None` when the agent does not report it: unknown spend is not zero.
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// Some calls were not measured, so the figures are the least that they can be.
    pub partial: bool,
    #[serde(skip)]
    pub words: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Waiting {
    #[serde(flatten)]
    pub question: Question,
    /// What to do, in the runner's own words.
    pub message: &'static str,
    /// What it is about. It may hold any text.
    pub detail: String,
    /// The item's number, in a queue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
    /// The run is finished, and holds nothing up.
    #[serde(skip)]
    pub is_unproven: bool,
}

impl Waiting {
    /// Changes with anything that the question shows.
    pub fn token(&self) -> String {
        text::digest(serde_json::json!([self.question, self.detail]).to_string())
    }
    /// An unproven result is applied instead, and a handoff takes a file.
    pub fn takes_approval(&self) -> bool {
        !self.is_unproven && !matches!(self.question, Question::Handoff { .. })
    }
}

fn waiting(history: &History) -> Vec<Waiting> {
    let of = |ending: &Option<super::Ending>, is_unread: bool, item| {
        let ending = ending.as_ref()?;
        let unproven = (ending.reason == Reason::Unproven && is_unread)
            .then_some((Question::Review, "Read the change, and apply it if it is right."));
        let (question, message) =
            ending.question.clone().map(|question| (question.clone(), question.request())).or(unproven)?;
        Some(Waiting { question, message, detail: ending.detail.clone(), item, is_unproven: ending.question.is_none() })
    };
    let is_unread =
        !history.is_applied() && !history.gates.is_accepted && (history.items.is_empty() || history.has_changes());
    let is_apart = |item: &Item| item.branch.as_ref() != Some(&history.start.branch);
    let items =
        history.items.values().filter_map(|item| of(&item.ending, !item.is_taken && is_apart(item), Some(item.number)));
    of(&history.ending, is_unread, None).into_iter().chain(items).collect()
}

fn serialize_items<S: serde::Serializer>(items: &[Item], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(items.iter().map(|item| {
        serde_json::json!({
            "number": item.number,
            "id": item.id,
            "title": item.title,
            "outcome": item.outcome(),
            "reason": item.reason(),
            "detail": item.ending.as_ref().map(|ending| &ending.detail),
            "branch": item.branch,
            "iterations": item.iterations,
            "spent": {"tokens": item.spend.known_tokens(), "cost_usd": item.spend.known_cost()},
        })
    }))
}

fn missing_work(history: &History) -> Vec<String> {
    let mut notes = Vec::new();
    let of_items = history.items.values().flat_map(|item| &item.left_out);
    let left_out: std::collections::BTreeSet<_> = history.left_out.iter().chain(of_items).cloned().collect();
    if !left_out.is_empty() {
        let paths = text::some_of(&Vec::from_iter(left_out));
        notes.push(format!(
            "The agent wrote files that are not in the result, as git ignores them or the checks write them: {paths}."
        ));
    }
    if !history.kept_off_branch.is_empty() {
        let paths = text::some_of(&Vec::from_iter(history.kept_off_branch.iter().cloned()));
        notes.push(format!(
            "Your untracked files stay off the branch, so only `diff` and `apply` have the agent's changes to: {paths}."
        ));
    }
    notes
}

impl Summary {
    /// The same run, where it no longer says anything about what the user has.
    pub fn outdated_by(mut self, change: Outdated) -> Self {
        let what = match change {
            Outdated::Spec => "The goal, the instructions or the checks have",
            Outdated::TaskList => "The task list has",
            Outdated::Checkout => "The files that the checks read have",
        };
        let mut detail = format!("{what} changed since run {} finished, so its result no longer counts.", self.run);
        if self.has_changes && !self.applied {
            detail += &format!(" It was never applied: `loopspec apply --run {}` takes it.", self.run);
        }
        self.waiting.clear();
        Self { outdated: Some(change), outcome: None, reason: None, detail: Some(detail), ..self }
    }

    /// The run as it stands for `spec`, if that has another goal or other checks than the run succeeded with.
    pub fn outdated_for(&self, spec: &loopspec_spec::Spec) -> Option<Self> {
        let has_changed = !self.work.is_empty() && !self.work.contains(&crate::contract::work_digest(spec));
        has_changed.then(|| self.clone().outdated_by(Outdated::Spec))
    }
    pub(crate) fn new(log: &Log, runner: Liveness, pulse: Option<&Pulse>) -> Self {
        let history = &log.history;
        let reason = history.ending.as_ref().map(|ending| ending.reason);
        let baseline = history.baseline.as_ref();
        let results = || history.items.values().filter(|item| item.has_changes && !history.has_changes());
        let applied = history.is_applied()
            || (results().any(|item| item.is_taken) && results().all(|item| item.is_taken || !item.is_done()));
        let mut notes: Vec<_> = baseline.into_iter().flat_map(|baseline| baseline.notes.clone()).collect();
        if !history.sandbox {
            notes.push("Commands ran unguarded: `sandbox = false`.".to_owned());
        }
        if !history.unseen_edits.is_empty() {
            let paths = text::some_of(&history.unseen_edits);
            notes.push(format!("The run does not see your later edits ({paths}). A fresh run starts from them."));
        }
        if let Some(last) = history.last().filter(|last| !last.edited_tests.is_empty()) {
            notes.push(format!("The agent edited existing tests: {}.", text::some_of(&last.edited_tests)));
        }
        notes.extend(history.warnings.iter().cloned());
        notes.extend(missing_work(history));
        notes.extend(
            history.start.unapplied_runs.iter().map(|run| {
                format!("The result of run {run} was never applied. `loopspec apply --run {run}` takes it.")
            }),
        );
        let spend = pulse.filter(|pulse| pulse.elapsed >= history.elapsed).map_or(history.spend, |pulse| pulse.spend);
        let (done, logged) = (history.iterations.saturating_sub(history.in_flight.into()) as f64, history.spend);
        let whole = history.recent.iter().filter(|iteration| !iteration.interrupted).map(|iteration| iteration.seconds);
        let measured = (whole.clone().count() > 0).then(|| Measured {
            tokens: (logged.tokens > 0 && !logged.lacks_tokens).then(|| logged.tokens as f64 / done),
            cost_usd: (logged.cost_usd > 0.0 && !logged.lacks_cost).then(|| logged.cost_usd / done),
            seconds: whole.clone().sum::<f64>() / whole.count() as f64,
        });
        Self {
            run: log.run_dir().file_name().and_then(|name| name.to_str()?.parse().ok()).unwrap_or_default(),
            outdated: None,
            unapplied_runs: history.start.unapplied_runs.clone(),
            has_vouched_action: !history.gates.vouched_for.is_empty(),
            work: Vec::new(),
            measured,
            format: FORMAT,
            name: history.start.name.clone(),
            spec: history.start.spec.clone(),
            outcome: reason.map(Reason::outcome),
            reason,
            detail: history.ending.as_ref().map(|ending| ending.detail.clone()),
            runner,
            phase: pulse.map(|pulse| pulse.phase.clone()),
            iterations: history.iterations,
            spent: Spent {
                seconds: history.elapsed.max(pulse.map_or(0.0, |pulse| pulse.elapsed)),
                tokens: spend.known_tokens(),
                cost_usd: spend.known_cost(),
                partial: spend.lacks_tokens || spend.lacks_cost,
                words: spend.words(),
            },
            branch: history.start.branch.clone(),
            record: log.dir.clone(),
            waiting: waiting(history),
            sandbox: history.sandbox,
            has_changes: history.has_changes() || results().next().is_some(),
            applied,
            notes,
            checks: history.checks.clone(),
            trends: history.trends.clone(),
            values: history.values.clone(),
            items: history.items.values().cloned().collect(),
            locked_files: baseline.map_or(0, |baseline| baseline.locked_files),
            guarded_tests: baseline.map_or(0, |baseline| {
                baseline.rosters.values().map(|roster| roster.count).fold(0, usize::saturating_add)
            }),
            last: history.last().cloned(),
            recent: history.recent.iter().map(Iteration::line).collect(),
            used: history.used(),
            is_answered: history.is_answered,
            has_unfinished_action: history.gates.actions.values().any(|stage| *stage != super::ActionStage::Verified),
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self.outcome {
            Some(Outcome::Autonomous) => 0,
            Some(Outcome::NonConverged) => 1,
            Some(Outcome::OuterLoopHuman) => 3,
            Some(Outcome::HandoffRequired) => 4,
            Some(Outcome::Blocked) => 5,
            None => 6,
        }
    }

    /// A run that is blocked, or that waits for an answer, is not finished.
    pub fn is_finished(&self) -> bool {
        self.reason.is_some_and(|reason| !reason.is_pause())
    }

    /// Whether another iteration under `spec` would belong to this run: it is open, or the cap that ended it is raised.
    pub fn can_go_on(&self, spec: &loopspec_spec::Spec) -> bool {
        if let Some(change) = self.outdated {
            return change == Outdated::TaskList && self.has_changes && !self.applied;
        }
        self.reason.is_none_or(|reason| Terms::new(spec, None).reopens_run(reason, self.used, self.items.iter()))
    }
}
