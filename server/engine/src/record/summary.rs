use std::collections::BTreeMap;
use std::path::PathBuf;

use loopspec_spec::forecast::Measured;
use serde::Serialize;

use super::{CheckResult, FORMAT, Iteration, Liveness, Log, Outcome, Pulse, Reason};
use crate::decide::{Terms, Used};
use crate::text;

/// Where a run stands: what `--json` prints, and what the editor and `STATUS.md` show.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub format: u32,
    pub name: String,
    pub spec: String,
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
    pub locked_files: usize,
    pub guarded_tests: usize,
    pub last: Option<Iteration>,
    /// A line for each of the latest iterations.
    #[serde(skip)]
    pub recent: Vec<String>,
    #[serde(skip)]
    used: Used,
    /// The mean of the iterations so far.
    #[serde(skip)]
    pub measured: Option<Measured>,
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
    pub kind: &'static str,
    pub message: String,
}

impl Summary {
    pub(crate) fn new(log: &Log, runner: Liveness, pulse: Option<&Pulse>) -> Self {
        let history = &log.history;
        let reason = history.ending.as_ref().map(|ending| ending.reason);
        let baseline = history.baseline.as_ref();
        let applied = history.applied.as_ref() == Some(&history.head.id);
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
        let review = Waiting { kind: "review", message: "Read the change, and apply it if it is right.".to_owned() };
        let spend = pulse.filter(|pulse| pulse.elapsed >= history.elapsed).map_or(history.spend, |pulse| pulse.spend);
        let (done, logged) = ((history.iterations - u64::from(history.in_flight)) as f64, history.spend);
        let whole = history.recent.iter().filter(|iteration| !iteration.interrupted).map(|iteration| iteration.seconds);
        let measured = (whole.clone().count() > 0).then(|| Measured {
            tokens: (logged.tokens > 0 && !logged.lacks_tokens).then(|| logged.tokens as f64 / done),
            cost_usd: (logged.cost_usd > 0.0 && !logged.lacks_cost).then(|| logged.cost_usd / done),
            seconds: whole.clone().sum::<f64>() / whole.count() as f64,
        });
        Self {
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
            waiting: (reason == Some(Reason::Unproven) && !applied).then_some(review).into_iter().collect(),
            sandbox: history.sandbox,
            has_changes: history.head.tree != history.start.snapshot.tree,
            applied,
            notes,
            checks: history.checks.clone(),
            trends: history.trends.clone(),
            locked_files: baseline.map_or(0, |baseline| baseline.locked_files),
            guarded_tests: baseline.map_or(0, |baseline| baseline.rosters.values().map(|roster| roster.count).sum()),
            last: history.last().cloned(),
            recent: history.recent.iter().map(Iteration::line).collect(),
            used: history.used(),
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self.outcome {
            Some(Outcome::Autonomous) => 0,
            Some(Outcome::NonConverged) => 1,
            Some(Outcome::OuterLoopHuman) => 3,
            Some(Outcome::Blocked) => 5,
            None => 6,
        }
    }

    /// A blocked run is not finished: it goes on once the cause is mended.
    pub fn is_finished(&self) -> bool {
        self.outcome.is_some_and(|outcome| outcome != Outcome::Blocked)
    }

    /// Whether another iteration under `spec` would belong to this run: it is open, or the cap that ended it is raised.
    pub fn can_go_on(&self, spec: &loopspec_spec::Spec) -> bool {
        self.reason.is_none_or(|reason| Terms::new(spec, None).reopens(reason, self.used))
    }

    /// One line, as in "#3 not done: 2 failing (was 5)". It holds no text from an agent or a command.
    pub fn headline(&self) -> String {
        let reason = self.reason.map(Reason::name).unwrap_or_default();
        let state = match (self.outcome, self.runner) {
            (Some(Outcome::Autonomous), _) if self.iterations == 0 => "already done: the checks pass".to_owned(),
            (Some(Outcome::Autonomous), _) => "done: checks pass, verified".to_owned(),
            (Some(Outcome::NonConverged), _) => format!("stopped unfinished ({reason}): {}", self.failing()),
            (Some(Outcome::OuterLoopHuman), _) => "finished but unproven: read the diff".to_owned(),
            (Some(Outcome::Blocked), _) => format!("blocked ({reason})"),
            (None, Liveness::Running) => "running".to_owned(),
            (None, Liveness::Dead) => "the runner died; the run can be resumed".to_owned(),
            (None, Liveness::Idle) => match &self.last {
                Some(last) if last.interrupted => "interrupted and rolled back".to_owned(),
                Some(last) if !last.kept => "not done: rolled back".to_owned(),
                Some(_) => format!("not done: {}", self.failing()),
                None => "stopped before the first iteration".to_owned(),
            },
        };
        if self.iterations == 0 { state } else { format!("#{} {state}", self.iterations) }
    }

    fn failing(&self) -> String {
        let total = |back: usize| {
            let trends = self.checks.iter().filter_map(|check| self.trends.get(&check.name));
            trends.filter_map(|trend| trend.iter().rev().nth(back)).sum::<usize>()
        };
        match (total(0), total(1)) {
            _ if self.checks.is_empty() => "no verdict yet".to_owned(),
            (0, _) => "checks pass, the agent has more to do".to_owned(),
            (now, before) if before == now || before == 0 => format!("{now} failing"),
            (now, before) => format!("{now} failing (was {before})"),
        }
    }

    /// The commands that make sense now, each with what it does.
    pub fn next_steps(&self) -> Vec<(String, &'static str)> {
        let spec = text::shell_word(&self.spec);
        let is_running = self.runner == Liveness::Running;
        let steps = [
            (is_running, "stop", "halt it"),
            (!is_running && !self.is_finished(), "run", "go on"),
            (self.has_changes, "diff", "read the change"),
            (self.has_changes && self.is_finished() && !self.applied, "apply", "take it into the checkout"),
            (self.is_finished() && (self.applied || self.exit_code() == 1), "run --fresh", "start again"),
        ];
        steps
            .into_iter()
            .filter(|step| step.0)
            .map(|(_, command, what)| (format!("loopspec {command} {spec}"), what))
            .collect()
    }
}
