use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Baseline, CheckResult, Ending, Event, Iteration, Line, Spend, Start};
use crate::decide::{Standing, Used};
use crate::git::Commit;

const RECENT: usize = 20;
const TREND: usize = 4;

/// A run's events, folded. Adding one costs the same however many came before.
#[derive(Default)]
pub struct History {
    pub start: Start,
    pub started_at: Timestamp,
    pub elapsed: f64,
    pub spend: Spend,
    pub contract: Option<String>,
    pub sandbox: bool,
    /// Taken under the current contract.
    pub baseline: Option<Baseline>,
    /// How many have been started.
    pub iterations: u64,
    /// One was started and has no result: it is running, or its runner died.
    pub in_flight: bool,
    /// The latest ones, oldest first.
    pub recent: Vec<Iteration>,
    /// The latest verdicts, which an interrupted iteration does not replace.
    pub checks: Vec<CheckResult>,
    /// The verdicts on the files as they stand, which a rolled-back iteration does not replace either.
    pub head_checks: Vec<CheckResult>,
    /// Each check's last few counts of failures.
    pub trends: BTreeMap<String, Vec<usize>>,
    pub head: Commit,
    /// Where the branch stood before it last moved.
    pub previous_head: String,
    pub standing: Standing,
    pub ending: Option<Ending>,
    pub applied: Option<String>,
    pub unseen_edits: Vec<String>,
}

impl History {
    pub fn last(&self) -> Option<&Iteration> {
        self.recent.last()
    }

    pub fn used(&self) -> Used {
        Used { iterations: self.iterations, seconds: self.elapsed, spend: self.spend, stalls: self.standing.stalls }
    }

    pub fn absorb(&mut self, line: Line) {
        self.elapsed = self.elapsed.max(line.elapsed);
        self.spend = line.spend;
        match line.event {
            Event::Started(start) => {
                (self.head, self.started_at) = (start.snapshot.clone(), line.at);
                self.start = start;
            }
            Event::Contract { version, sandbox, .. } => {
                (self.contract, self.sandbox, self.baseline) = (Some(version), sandbox, None);
            }
            Event::Baseline(baseline) => {
                self.standing.rebase(&baseline.checks, &self.start.snapshot.tree, &self.head.tree);
                if self.head == self.start.snapshot {
                    self.trends.clear();
                    self.note_verdicts(&baseline.checks, true);
                }
                self.baseline = Some(baseline);
            }
            Event::IterationStarted { number } => (self.iterations, self.in_flight) = (number, true),
            Event::Iteration(iteration) => {
                self.standing.absorb(&iteration, &self.head.tree);
                self.note_verdicts(&iteration.checks, iteration.kept);
                if iteration.head != self.head {
                    self.previous_head = std::mem::replace(&mut self.head, iteration.head.clone()).id;
                }
                self.in_flight = false;
                push_bounded(&mut self.recent, *iteration, RECENT);
            }
            Event::IterationWithdrawn { .. } => (self.iterations, self.in_flight) = (self.iterations - 1, false),
            Event::CheckoutEdited { paths } => self.unseen_edits = paths,
            Event::Paused => {}
            Event::Ended(ending) => self.ending = Some(ending),
            Event::Reopened => {
                self.ending = None;
                self.standing.forgive();
            }
            Event::Applied { commit } => self.applied = Some(commit),
        }
    }

    fn note_verdicts(&mut self, checks: &[CheckResult], is_of_head: bool) {
        for check in checks {
            let failing = if check.passed() { 0 } else { check.failed.max(1) };
            push_bounded(self.trends.entry(check.name.clone()).or_default(), failing, TREND);
        }
        if !checks.is_empty() {
            // A broken guardrail keeps the later checks from running.
            let unrun = self.head_checks.iter().skip(checks.len()).filter(|_| !is_of_head);
            self.checks = checks.iter().chain(unrun).cloned().collect();
        }
        if is_of_head {
            self.head_checks = checks.to_vec();
        }
    }
}

fn push_bounded<T>(list: &mut Vec<T>, item: T, limit: usize) {
    if list.len() == limit {
        list.remove(0);
    }
    list.push(item);
}
