use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{
    ActionStage, Baseline, CheckResult, Draft, Ending, Event, Findings, Gates, Item, Iteration, Line, Note,
    PastAttempt, Progress, Question, Reason, Spend, Start, Status, TriedHunk, Work,
};
use crate::git::Commit;

const RECENT: usize = 20;
const TREND: usize = 4;
const REMEMBERED_ATTEMPTS: usize = 200;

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
    /// Many more of them, in brief.
    pub attempts: Vec<PastAttempt>,
    /// All that people have told the run, and how many of those notes a prompt has held.
    pub notes: Vec<Note>,
    pub notes_seen: usize,
    /// A person has made the head, and the checks have not run on it. With whether its work was reported done.
    pub unchecked: Option<bool>,
    /// What the checks then made of it, until the next iteration.
    pub rechecked: Option<Iteration>,
    /// Files with the marks of a conflict that the agent is to resolve.
    pub conflicts: Vec<String>,
    /// The user's own branch that `commit` last made, and the head that it has.
    pub committed: Option<(String, String)>,
    /// The latest verdicts, which an interrupted iteration does not replace.
    pub checks: Vec<CheckResult>,
    /// In a queue: the item that `checks` are about.
    pub checked_item: Option<usize>,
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

    /// What the next decision goes by.
    pub fn last_evaluated(&self) -> Option<&Iteration> {
        self.rechecked.as_ref().or(self.last())
    }

    pub fn has_unseen_notes(&self) -> bool {
        self.notes_seen < self.notes.len()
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
        let Iteration { notes, state, check_changes, mut edited_tests, .. } = self.last().cloned().unwrap_or_default();
        if self.head.tree == self.basis.tree {
            edited_tests.clear();
        }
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
        self.is_answered = matches!(line.event, Event::Approved { .. } | Event::SentBack { .. } | Event::Told(_));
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
                self.notes_seen = self.notes.len();
                self.unchecked = None;
                self.rechecked = None;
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
            Event::StartStillApproved { contract } => self.gates.approved_start = Some(contract),
            Event::Told(note) => self.absorb_note(note),
            Event::Rewound { iteration, head, was_done, conflicts } => {
                self.change_files(head, was_done, conflicts);
                self.attempts.iter_mut().for_each(|attempt| attempt.rewind_to(iteration));
            }
            Event::Dropped { head, .. } => {
                let was_done = self.last_evaluated().is_some_and(|last| last.status == Status::Done);
                self.change_files(head, self.unchecked.unwrap_or(was_done), self.conflicts.clone());
            }
            Event::LinesRead { unread } => self.gates.unread_lines = unread,
            Event::Updated { snapshot, basis, head, conflicts } => {
                let was_done = self.last_evaluated().is_some_and(|last| last.status == Status::Done);
                self.replace_head(head, self.unchecked.unwrap_or(was_done), conflicts);
                self.start.snapshot = snapshot;
                self.started_at = line.at;
                self.basis = basis;
                self.baseline = None;
                self.applied = None;
                self.unseen_edits.clear();
            }
            Event::Rechecked(result) => {
                self.progress.absorb(&result, &self.head.tree);
                self.note_verdicts(&result.checks, true);
                self.findings = result.findings.clone();
                self.unchecked = None;
                self.rechecked = Some(*result);
            }
            Event::Committed { branch, head } => self.committed = Some((branch, head)),
            Event::Reopened => {
                // A person who raises a cap wants more tries, and is not to be asked for a second key.
                if self.reason().is_some_and(Reason::is_hard_cap) {
                    self.progress.start_over();
                }
                self.ending = None;
                self.progress.forgive();
            }
            Event::Applied { commit } => self.applied = Some(commit),
            Event::Succeeded { ending, work } => self.gates.success = Some((ending, work)),
            Event::Approved { question, contract, again } => self.approve(question, contract, again),
            Event::Accepted => self.accept(),
            Event::SentBack { note } => {
                self.take_back_draft();
                self.resume_after_answer();
                self.send_back();
                self.gates.note = Some(note);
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
                    self.unchecked = None;
                }
                if !checks.is_empty() {
                    self.checks = checks;
                    self.checked_item = Some(item.number);
                }
                self.iterations = self.iterations.saturating_add(item.iterations);
                let before = self.items.insert(item.number, *item).map_or(0, |before| before.iterations);
                self.iterations = self.iterations.saturating_sub(before);
            }
        }
    }

    fn absorb_note(&mut self, note: Note) {
        // A note is no answer to these, but it does send a proposed commit or drafted tests back.
        let stays = |ending: &Ending| {
            ending.reason().is_hard_cap()
                || ending
                    .question
                    .as_ref()
                    .is_some_and(|asked| !matches!(asked, Question::Approval(_) | Question::Tests))
        };
        for item in self.items.values_mut() {
            if note.item.map_or(!item.is_done() && !item.is_at_gate, |number| number == item.number) {
                item.ending = item.ending.take().filter(stays);
                item.is_at_gate &= item.ending.is_some();
            }
        }
        self.take_back_draft();
        self.ending = self.ending.take().filter(|ending| self.items.is_empty() && stays(ending));
        self.is_answered = self.ending.is_none();
        self.progress.forgive();
        self.send_back();
        self.notes.push(note);
    }

    /// If it waits for approval. It stays in the workspace, to be revised.
    fn take_back_draft(&mut self) {
        if self.question() == Some(&Question::Tests) {
            self.draft = Draft::default();
            self.basis = self.start.snapshot.clone();
            self.baseline = None;
        }
    }

    fn send_back(&mut self) {
        self.progress.start_over();
        self.gates.success = None;
        self.gates.is_accepted = false;
    }

    fn change_files(&mut self, head: Commit, was_done: bool, conflicts: Vec<String>) {
        self.replace_head(head, was_done, conflicts);
        if let Some(baseline) = &self.baseline {
            self.progress.rebase(&baseline.checks, &self.basis.tree, &self.head.tree);
        }
    }

    fn replace_head(&mut self, head: Commit, was_done: bool, conflicts: Vec<String>) {
        self.move_head(head);
        self.ending = self.ending.take().filter(|ending| ending.question == Some(Question::Start));
        self.progress.forget_results();
        self.send_back();
        self.unchecked = Some(was_done);
        self.conflicts = conflicts;
        self.checks.clear();
        self.head_checks.clear();
        self.trends.clear();
        self.values.clear();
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
            self.conflicts = iteration.conflicts.clone();
            if iteration.verified {
                self.findings = iteration.findings.clone();
            }
            if iteration.status == Status::Done && iteration.verified {
                self.gates.note = None;
            }
        }
        push_bounded(&mut self.attempts, PastAttempt::of(&iteration), REMEMBERED_ATTEMPTS);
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
        self.gates.answered_head = Some(self.head.id.clone());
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
