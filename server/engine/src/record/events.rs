//! The lines of a run's log.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    ActionStage, BaselineTests, CheckResult, Ending, Item, Iteration, Membership, Note, Question, Spend, TriedHunk,
    format1,
};
use crate::git::Commit;

pub const FORMAT: u32 = 2;

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    /// Each line has it, as a run that an earlier version began goes on in the same log.
    format: u32,
    pub at: Timestamp,
    /// The run's working time so far.
    pub elapsed: f64,
    /// And its spend so far.
    pub spend: Spend,
    #[serde(flatten)]
    pub event: Event,
}

impl Line {
    pub fn new(elapsed: f64, spend: Spend, event: Event) -> Self {
        Self { format: FORMAT, at: Timestamp::now(), elapsed: crate::text::to_millisecond(elapsed), spend, event }
    }

    pub fn parse(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head<'a> {
            format: Option<u32>,
            at: Timestamp,
            elapsed: f64,
            spend: Spend,
            event: &'a str,
        }

        let Head { format, at, elapsed, spend, event } = serde_json::from_str(json)?;
        let event = match format {
            // Serde would copy a tagged event twice, so the one that fills a long log is read directly.
            Some(FORMAT) if event == "iteration" => Event::Iteration(serde_json::from_str(json)?),
            Some(FORMAT) => serde_json::from_str(json)?,
            None | Some(1) => {
                let mut line = serde_json::from_str(json)?;
                format1::upgrade(&mut line);
                serde_json::from_value(line)?
            }
            Some(other) => bail!("format {other} is not known"),
        };
        Ok(Self { format: FORMAT, at, elapsed, spend, event })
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
    /// The agent renewed the user's login, and that could not be written back. The run goes on.
    LoginNotSaved {
        error: String,
    },
    Baseline(Baseline),
    /// A call for `tests_first` has ended. `files` is empty if it gave no test that fails.
    TestsDrafted {
        head: Commit,
        files: Vec<String>,
    },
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
    /// A person has read a result that is unproven or has doubts, and found it right.
    Accepted,
    /// Each of these was taken out of the result at `head` in turn.
    HunksTried {
        head: String,
        hunks: Vec<TriedHunk>,
    },
    /// A person has rejected the work, and said what to mend.
    SentBack {
        note: String,
    },
    /// The spec was edited in mid-run, and runs the same commands as the one that was approved.
    StartStillApproved {
        contract: String,
    },
    Told(Note),
    /// `head` has the files of that iteration. `was_done` says that its agent had reported the work done.
    Rewound {
        iteration: u64,
        head: Commit,
        was_done: bool,
        conflicts: Vec<String>,
    },
    /// A person has taken hunks of these files out of the result.
    Dropped {
        head: Commit,
        paths: Vec<String>,
    },
    /// A person has marked hunks as read, which leaves so many changed lines.
    LinesRead {
        unread: u64,
    },
    /// The work is moved onto a new snapshot of the checkout.
    Updated {
        snapshot: Commit,
        basis: Commit,
        head: Commit,
        conflicts: Vec<String>,
    },
    /// The checks have run on a head that a person made. No agent was called, and it is no iteration.
    Rechecked(Box<Iteration>),
    /// The work at `head` is on a branch of the user's own.
    Committed {
        branch: String,
        head: String,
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
        item: Box<Item>,
        checks: Vec<CheckResult>,
        head: Option<Commit>,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Start {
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

    /// The snapshot of the user's checkout. An item of a stack starts from a later commit.
    pub fn origin(&self) -> &Commit {
        self.queue.as_ref().map_or(&self.snapshot, |queue| &queue.origin)
    }

    /// Where a person saves the file for a handoff. Each item needs an answer of its own.
    pub fn answer_path(&self, path: &str) -> String {
        let Some(queue) = &self.queue else { return path.to_owned() };
        let (dir, file) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        format!("{dir}{}-{file}", queue.number)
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
        if self.is_stacked() { format!("{}/work", self.own_refs()) } else { format!("refs/heads/{}", self.branch) }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Baseline {
    pub checks: Vec<CheckResult>,
    /// By the check's name.
    pub tests: BTreeMap<String, BaselineTests>,
    pub test_files: BTreeSet<String>,
    /// The tools whose output was recognised, however the checks called them.
    pub tools: BTreeSet<String>,
    pub locked_files: usize,
    /// Paths that a check seems to need, which git ignores and the workspace therefore lacks.
    #[serde(default)]
    pub missing_products: BTreeSet<String>,
    /// The same as sentences, in a record of format 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Baseline {
    /// The checks that fail before the agent has run. A guardrail's judge has nothing to judge yet, and is not one.
    pub fn failing(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| !(check.passed() || (check.guardrail && check.is_judge())))
    }

    pub fn check(&self, name: &str) -> Option<&CheckResult> {
        self.checks.iter().find(|check| check.name == name)
    }
}
