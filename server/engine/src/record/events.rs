//! The stored format. A later version must read every line that this one writes.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ActionStage, Ending, Item, Membership, Metric, Question, Spend};
use crate::git::Commit;
use crate::guard::Roster;
use crate::text;

pub const FORMAT: u32 = 1;

/// One line of the log.
#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub at: Timestamp,
    /// The run's working time so far.
    pub elapsed: f64,
    /// And its spend so far.
    pub spend: Spend,
    #[serde(flatten)]
    pub event: Event,
}

impl Line {
    /// Serde would copy a flattened, tagged event twice, so the one that fills a long log is read directly.
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Head<'a> {
            at: Timestamp,
            elapsed: f64,
            spend: Spend,
            event: &'a str,
        }

        let Head { at, elapsed, spend, event } = serde_json::from_str(json)?;
        let event = match event {
            "iteration" => Event::Iteration(serde_json::from_str(json)?),
            _ => serde_json::from_str(json)?,
        };
        Ok(Self { at, elapsed, spend, event })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// Once more when an item of a stack is moved onto the stack's new top.
    Started(Start),
    /// The spec as first read, and again whenever its meaning changes.
    Contract {
        version: String,
        sandbox: bool,
        text: String,
        /// What the run is asked to do, and how that is judged.
        work: Option<Work>,
    },
    /// Something went wrong beside the run, which goes on.
    Warned {
        message: String,
    },
    Baseline(Baseline),
    IterationStarted {
        number: u64,
    },
    Iteration(Box<Iteration>),
    /// The iteration in flight met a usage limit, and does not count. `undone` keeps any work that it had done.
    IterationWithdrawn {
        undone: Option<String>,
    },
    /// The checkout has edits that the snapshot lacks.
    CheckoutEdited {
        paths: Vec<String>,
    },
    /// The user interrupted the run, which stays open.
    Paused,
    Ended(Ending),
    /// The run goes on after an ending: a block was mended, or a cap raised.
    Reopened,
    Applied {
        commit: String,
    },
    /// `commit` holds all of a queue's separate items that have been applied.
    ItemsApplied {
        commit: String,
    },
    /// The result of an earlier run has been applied.
    EarlierApplied {
        run: u64,
    },
    /// The loop is done, and its gates are still to be passed. `work` is the version of all that it was asked to do.
    Succeeded {
        ending: Ending,
        work: String,
    },
    Approved {
        question: Question,
        contract: String,
        again: bool,
    },
    /// A person has read an unproven result, and found it right.
    Accepted,
    /// A person has rejected the work, and said what to mend.
    SentBack {
        note: String,
    },
    /// A handoff's file has come back, and is in `head`.
    Returned {
        name: String,
        path: String,
        head: Commit,
    },
    Action {
        name: String,
        stage: ActionStage,
    },
    /// The branch is put back to its best iteration's files.
    Restored {
        head: Commit,
    },
    /// All of a queue's items, and how many more `max_items` leaves out.
    Queued {
        items: Vec<Item>,
        beyond: usize,
    },
    /// Where an item stands now. `head` is the stack with its work on top.
    Item {
        item: Item,
        checks: Vec<CheckResult>,
        head: Option<Commit>,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Start {
    pub format: u32,
    pub name: String,
    /// The spec's path from the repository's root.
    pub spec: String,
    pub branch: String,
    pub snapshot: Commit,
    /// For the run of one item.
    pub queue: Option<Membership>,
    /// The latest earlier runs that succeeded, and whose results were never applied.
    #[serde(default)]
    pub unapplied_runs: Vec<u64>,
}

/// Digests, by which a later change is noticed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// Of the goal, the checks and the rest of the spec that defines success.
    pub spec: String,
    pub instructions_file: String,
}

impl Start {
    pub fn is_stacked(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| queue.is_stacked)
    }

    /// An item's branch is its queue's, and then a dash and more.
    pub fn queues_branch(&self) -> &str {
        let number = self.branch.rfind('/').unwrap_or_default();
        self.branch[number..].find('-').map_or(&self.branch, |dash| &self.branch[..number + dash])
    }

    /// The folder of refs that keep the run's other commits reachable.
    pub fn own_refs(&self) -> String {
        format!("refs/loopspec/{}", self.branch.trim_start_matches("loop/"))
    }

    /// The ref that follows the run's head. An item of a stack has no branch of its own.
    pub fn reference(&self) -> String {
        match self.is_stacked() {
            true => format!("{}/work", self.own_refs()),
            false => format!("refs/heads/{}", self.branch),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Baseline {
    pub checks: Vec<CheckResult>,
    /// By the check's name.
    pub rosters: BTreeMap<String, Roster>,
    pub test_files: BTreeSet<String>,
    /// The tools whose output was recognised, however the checks called them.
    pub tools: BTreeSet<String>,
    pub locked_files: usize,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Iteration {
    pub number: u64,
    pub summary: Option<String>,
    pub status: Status,
    /// The agent's notes and state, as they stand after this iteration.
    pub notes: Option<String>,
    pub state: Option<serde_json::Value>,
    pub agent: AgentEnding,
    pub seconds: f64,
    pub kept: bool,
    pub interrupted: bool,
    /// A cap is set that its spend could not be held to.
    pub unmetered: bool,
    pub progress: bool,
    /// The checks passed on a clean checkout too, and with the user's own tests.
    pub verified: bool,
    pub changed: Vec<String>,
    /// Tests from the start snapshot that the result has changed.
    pub edited_tests: Vec<String>,
    pub violations: Vec<Violation>,
    pub checks: Vec<CheckResult>,
    /// The run's branch after this iteration.
    pub head: Commit,
    /// The tree that the checks saw.
    pub checked_tree: String,
    /// The ref that keeps whatever was undone or rolled back.
    pub undone: Option<String>,
    /// Added and removed.
    #[serde(default)]
    pub lines: u64,
    /// A metric has beaten its best.
    #[serde(default)]
    pub gained: bool,
    /// What the agent wrote and the result lacks, since git ignores it or the checks write it.
    #[serde(default)]
    pub left_out: Vec<String>,
    /// Changed files that the result has and its branch lacks, since they are the user's untracked ones.
    #[serde(default)]
    pub kept_off_branch: Vec<String>,
    /// The handoff that the agent asks for.
    pub handoff: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Continue,
    Done,
    Blocked,
    Handoff,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "ending", rename_all = "kebab-case")]
pub enum AgentEnding {
    #[default]
    Finished,
    /// `output` is the end of what it printed.
    Failed {
        exit: u8,
        output: String,
    },
    /// It could not be started, and trying again would not help.
    Missing {
        output: String,
    },
    /// Its key, its model or its account was refused. `output` says what to do.
    Refused {
        output: String,
    },
    /// A spend cap ended it.
    Capped,
    TimedOut,
    Interrupted,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CheckResult {
    pub name: String,
    pub run: String,
    pub guardrail: bool,
    pub judge: bool,
    #[serde(default)]
    pub holdout: bool,
    /// A judge's verdicts, once it has given them.
    pub criteria: Vec<Criterion>,
    pub verdict: Verdict,
    pub stage: Stage,
    pub seconds: f64,
    /// A metric's value.
    pub value: Option<f64>,
    pub metric: Option<Metric>,
    /// How many tests ran, if a runner said.
    pub tests: Option<usize>,
    /// How many failures were named. Only the first of them are listed.
    pub failed: usize,
    pub failures: Vec<Failure>,
    /// Why it did not pass, apart from named failures.
    pub problem: Option<String>,
    /// The end of its output, if it did not pass.
    pub output: String,
    pub fingerprint: String,
    /// It passes only by what the agent wrote, or by its own model's judgement, and so is no evidence.
    pub agents_own: bool,
    /// A repeat on the same files failed where it had passed.
    #[serde(default)]
    pub flaky: bool,
    /// It failed at the baseline only by chance or for lack of time, and so is no evidence.
    #[serde(default)]
    pub passes_without_change: bool,
    /// Its runner names no failed test, so only its output can say why it failed.
    #[serde(default)]
    pub no_test_failed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    /// A metric is past `warn_at`, and passes.
    Warn,
    #[default]
    Fail,
    /// It could not be started.
    Error,
}

/// Where a verdict was reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    #[default]
    Workspace,
    CleanCheckout,
    /// A clean checkout with the start snapshot's tests.
    UsersTests,
    /// The change on the user's commit, without their uncommitted work.
    UsersCommit,
    /// The start snapshot, once more.
    Start,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failure {
    pub name: String,
    /// From the repository's root.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Criterion {
    pub text: String,
    pub met: bool,
    pub why: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Violation {
    pub path: Option<String>,
    pub kind: ViolationKind,
    /// Reads on from "the agent" or "iteration 3".
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ViolationKind {
    Protected,
    NotWritable,
    Unstorable,
    TooLarge,
    Guardrail,
    Report,
    Secret,
}

impl Violation {
    /// `{}` in the message stands for the path.
    pub(crate) fn about(path: &[u8], kind: ViolationKind, message: &str) -> Self {
        let path = path.to_str_lossy().into_owned();
        Self { message: message.replace("{}", &text::one_line(&path, 200)), path: Some(path), kind }
    }

    pub(crate) fn general(kind: ViolationKind, message: String) -> Self {
        Self { path: None, kind, message }
    }
}

impl AgentEnding {
    /// What it printed last, if it failed.
    pub(crate) fn output(&self) -> &str {
        match self {
            Self::Failed { output, .. } | Self::Missing { output } | Self::Refused { output } => output,
            _ => "",
        }
    }
}

impl Baseline {
    /// The checks that fail before the agent has run. A guardrail's judge has nothing to judge yet, and is not one.
    pub fn failing(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| !(check.passed() || (check.guardrail && check.judge)))
    }
}

impl Iteration {
    /// Whether all checks pass, judges and holdouts aside.
    pub(crate) fn commands_pass(&self) -> bool {
        self.checks.iter().all(|check| check.judge || check.holdout || check.passed())
    }
}
