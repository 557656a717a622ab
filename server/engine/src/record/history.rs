use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{
    ActionStage, Baseline, CheckResult, Draft, Ending, Event, Findings, Gates, Item, Iteration, Line, Progress,
    Question, Reason, Spend, Start, Status, TriedHunk, Work,
};
use crate::git::Commit;

const RECENT: usize = 20;
const TREND: usize = 4;

/// What counts against the caps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Used {
    pub iterations: u64,
    pub seconds: f64,
    pub spend: Spend,
    /// Iterations in a row without progress.
    pub stalls: u64,
    /// A person has let the run go past its `[budget]`.
    pub is_budget_lifted: bool,
}

/// Where a run's events have led. Adding one costs the same however many came before.
#[derive(Clone, Default)]
pub struct History {
    pub start: Start,
    pub started_at: Timestamp,
    pub elapsed: f64,
    pub spend: Spend,
    pub contract: Option<String>,
    /// The spec as it was last read, less any secrets.
    pub spec_text: String,
    pub work: Option<Work>,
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
    /// Each metric's last few values that were kept.
    pub values: BTreeMap<String, Vec<f64>>,
    /// The commit that the baseline is taken on, and whose check files are the user's: the snapshot, with any tests
    /// that `tests_first` has had written.
    pub basis: Commit,
    pub draft: Draft,
    pub head: Commit,
    /// About the head, if that was verified.
    pub findings: Findings,
    /// About the head.
    pub tried_hunks: Vec<TriedHunk>,
    /// Where the branch stood before it last moved.
    pub previous_head: String,
    pub progress: Progress,
    pub ending: Option<Ending>,
    pub applied: Option<String>,
    /// For a queue of separate items: a commit with all those that have been applied.
    pub applied_items: Option<String>,
    pub unseen_edits: Vec<String>,
    /// See [`Event::LoginNotSaved`].
    pub login_errors: BTreeSet<String>,
    /// See the fields of [`Iteration`] with these names.
    pub left_out: BTreeSet<String>,
    pub kept_off_branch: BTreeSet<String>,
    pub gates: Gates,
    /// The last event is a person's answer.
    pub is_answered: bool,
    /// A queue's items by number, how many more it leaves out, and what listing them has cost.
    pub items: BTreeMap<usize, Item>,
    pub beyond: usize,
    pub queue_spend: Option<Spend>,
}

impl History {
    pub fn last(&self) -> Option<&Iteration> {
        self.recent.last()
    }

    pub fn used(&self) -> Used {
        Used {
            iterations: self.iterations,
            seconds: self.elapsed,
            spend: self.spend,
            stalls: self.progress.stalls,
            is_budget_lifted: self.gates.is_budget_lifted,
        }
    }

    pub fn reason(&self) -> Option<Reason> {
        self.ending.as_ref().map(Ending::reason)
    }

    pub fn question(&self) -> Option<&Question> {
        self.ending.as_ref()?.question.as_ref()
    }

    /// One that has changed nothing, and still has the last one's notes.
    pub fn blank_iteration(&self, number: u64) -> Iteration {
        let Iteration { notes, state, check_changes, edited_tests, .. } = self.last().cloned().unwrap_or_default();
        Iteration { number, notes, state, check_changes, edited_tests, head: self.head.clone(), ..Iteration::default() }
    }

    /// The name of a ref for some work of the latest iteration that is not on the branch.
    pub fn own_ref(&self, label: &str) -> String {
        format!("{}/{}-{label}", self.start.own_refs(), self.iterations)
    }

    pub fn has_changes(&self) -> bool {
        self.head.tree != self.start.snapshot.tree
    }

    pub fn is_applied(&self) -> bool {
        self.applied.as_ref() == Some(&self.head.id)
    }

    pub fn absorb(&mut self, line: Line) {
        self.elapsed = self.elapsed.max(line.elapsed);
        self.spend = line.spend;
        self.is_answered = matches!(line.event, Event::Approved { .. } | Event::SentBack { .. });
        match line.event {
            Event::Started(start) => {
                self.move_head(start.snapshot.clone());
                self.started_at = line.at;
                self.basis = start.snapshot.clone();
                self.draft = Draft::default();
                self.baseline = None;
                self.set_unread(start.queue.as_ref().map_or((0, 0), |queue| queue.unread));
                self.start = start;
            }
            Event::LoginNotSaved { error } => drop(self.login_errors.insert(error)),
            Event::ItemsApplied { commit } => self.applied_items = Some(commit),
            Event::EarlierApplied { run } => self.start.unapplied_runs.retain(|unapplied| *unapplied != run),
            Event::Contract { version, sandbox, text, work } => {
                self.spec_text = text;
                self.work = work;
                self.gates.is_proposal_approved &= self.contract.as_ref() == Some(&version);
                self.contract = Some(version);
                self.sandbox = sandbox;
                self.baseline = None;
            }
            Event::Baseline(baseline) => {
                self.progress.rebase(&baseline.checks, &self.basis.tree, &self.head.tree);
                if self.head == self.basis {
                    self.trends.clear();
                    self.values.clear();
                    self.note_verdicts(&baseline.checks, true);
                }
                self.baseline = Some(baseline);
            }
            Event::TestsDrafted { head, files } => self.absorb_draft(head, files),
            Event::HunksTried { head, hunks } if head == self.head.id => self.tried_hunks = hunks,
            Event::HunksTried { .. } => {}
            Event::IterationStarted { number } => {
                self.progress.note_told(&self.findings.doubts);
                self.iterations = number;
                self.in_flight = true;
                self.gates.success = None;
            }
            Event::Iteration(iteration) => self.absorb_iteration(*iteration),
            Event::IterationWithdrawn { .. } => {
                self.iterations = self.iterations.saturating_sub(1);
                self.in_flight = false;
            }
            Event::CheckoutEdited { paths } => self.unseen_edits = paths,
            Event::Paused => {}
            Event::Ended(ending) => {
                if let Some(Question::Approval(proposal)) = &ending.question {
                    self.gates.proposal = Some(proposal.clone());
                    self.gates.is_proposal_approved = false;
                }
                self.ending = Some(ending);
            }
            Event::Reopened => {
                self.ending = None;
                self.progress.forgive();
            }
            Event::Applied { commit } => self.applied = Some(commit),
            Event::Succeeded { ending, work } => self.gates.success = Some((ending, work)),
            Event::Approved { question, contract, again } => self.approve(question, contract, again),
            Event::Accepted => self.accept(),
            Event::SentBack { note } => {
                if self.question() == Some(&Question::Tests) {
                    // The draft stays in the workspace, to be revised.
                    self.draft = Draft::default();
                    self.basis = self.start.snapshot.clone();
                    self.baseline = None;
                }
                self.resume_after_answer();
                self.progress.start_over();
                self.gates.note = Some(note);
                self.gates.success = None;
                self.gates.is_accepted = false;
            }
            Event::Returned { name, path, head } => {
                self.gates.returned.insert(name, path);
                self.move_head(head);
            }
            Event::Action { name, stage } => drop(self.gates.actions.insert(name, stage)),
            Event::Restored { head } => {
                self.move_head(head);
                if let Some(best) = self.progress.best.clone() {
                    self.note_verdicts(&best.checks, true);
                    self.findings = best.findings;
                }
            }
            Event::Queued { items, beyond } => {
                self.items = items.into_iter().map(|item| (item.number, item)).collect();
                self.beyond = beyond;
                self.queue_spend.get_or_insert(line.spend);
            }
            Event::Item { item, checks, head } => {
                if let Some(head) = head {
                    self.set_unread(item.unread);
                    self.move_head(head);
                }
                self.iterations = self.iterations.saturating_add(item.iterations);
                let before = self.items.insert(item.number, *item).map_or(0, |before| before.iterations);
                self.iterations = self.iterations.saturating_sub(before);

                if !checks.is_empty() {
                    self.checks = checks;
                }
            }
        }
    }

    fn absorb_draft(&mut self, head: Commit, files: Vec<String>) {
        self.draft.tries += 1;
        if !files.is_empty() {
            self.draft.files = files;
            self.draft.was_failing_before =
                self.baseline.take().is_some_and(|before| before.failing().next().is_some());
            self.basis = head.clone();
            self.progress = Progress::default();
        }
        self.move_head(head);
    }

    fn accept(&mut self) {
        self.gates.is_accepted = true;
        let of_items = self.items.values_mut().filter_map(|item| item.ending.as_mut());
        self.ending.iter_mut().chain(of_items).for_each(Ending::accept);
    }

    fn absorb_iteration(&mut self, iteration: Iteration) {
        self.in_flight = false;
        self.progress.absorb(&iteration, &self.head.tree);
        self.note_verdicts(&iteration.checks, iteration.kept);
        self.move_head(iteration.head.clone());
        if !iteration.interrupted {
            self.gates.unread_iterations = self.gates.unread_iterations.saturating_add(1);
        }
        if iteration.kept {
            self.gates.unread_lines = self.gates.unread_lines.saturating_add(iteration.lines);
            self.note_what_is_missing(&iteration);
            if iteration.verified {
                self.findings = iteration.findings.clone();
            }
            if iteration.status == Status::Done && iteration.verified {
                self.gates.note = None;
            }
        }
        push_bounded(&mut self.recent, iteration, RECENT);
    }

    fn set_unread(&mut self, (iterations, lines): (u64, u64)) {
        self.gates.unread_iterations = iterations;
        self.gates.unread_lines = lines;
    }

    fn note_what_is_missing(&mut self, iteration: &Iteration) {
        self.left_out.retain(|path| !iteration.changed.iter().any(|changed| changed.starts_with(path)));
        self.left_out.extend(iteration.left_out.iter().cloned());
        self.kept_off_branch.extend(iteration.kept_off_branch.iter().cloned());
    }

    fn move_head(&mut self, head: Commit) {
        if head != self.head {
            self.previous_head = std::mem::replace(&mut self.head, head).id;
            self.findings = Findings::default();
            self.tried_hunks.clear();
        }
    }

    fn resume_after_answer(&mut self) {
        let question = self.ending.take().and_then(|ending| ending.question);
        self.gates.is_budget_lifted |= question == Some(Question::Escalation { cause: Reason::Budget });
        self.set_unread((0, 0));
    }

    fn approve(&mut self, question: Question, contract: String, again: bool) {
        self.resume_after_answer();
        let gates = &mut self.gates;
        if question != Question::Start {
            gates.note = None;
        }
        match question {
            Question::Start => gates.approved_start = Some(contract),
            Question::Tests => self.draft.is_approved = true,
            Question::Escalation { .. } => self.progress.start_over(),
            Question::Approval(_) => {
                gates.is_proposal_approved = true;
                gates.is_accepted = true;
                if let Some((success, _)) = &mut gates.success {
                    success.accept();
                }
            }
            Question::Doubt { action, .. } if again => {
                gates.actions.remove(&action);
                gates.vouched_for.remove(&action);
            }
            // A person's word first stands for the run, and only then for a `verify` that fails.
            Question::Doubt { action, .. } => {
                gates.vouched_for.insert(action.clone());
                let stage = gates.actions.entry(action).or_insert(ActionStage::Started);
                *stage = if *stage == ActionStage::Ran { ActionStage::Verified } else { ActionStage::Ran };
            }
            Question::Review | Question::Handoff { .. } => {}
        }
    }

    fn note_verdicts(&mut self, checks: &[CheckResult], is_of_head: bool) {
        for check in checks {
            let failing = if check.passed() { 0 } else { check.failed.max(1) };
            push_bounded(self.trends.entry(check.name.clone()).or_default(), failing, TREND);
            if is_of_head && let Some(value) = check.value() {
                push_bounded(self.values.entry(check.name.clone()).or_default(), value, TREND);
            }
        }
        if !checks.is_empty() {
            // A broken guardrail keeps the later checks from running.
            let unrun = if is_of_head { &[] } else { self.head_checks.get(checks.len()..).unwrap_or_default() };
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
