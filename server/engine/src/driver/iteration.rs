//! One iteration: the attempt, the evaluation, the decision, and then the journal.

use anyhow::{Context as _, Result};

use loopspec_spec::protection::Access;
use loopspec_stacks::sources;

use crate::attempt::{self, Attempt, Job};
use crate::candidate::Candidate;
use crate::decision::{self, Keeping, Work};
use crate::evaluation::{Claims, Evaluator};
use crate::git::{Change, Commit, Patch, Untracked, has_conflict_marks};
use crate::guard::PutBack;
use crate::paths::as_path;
use crate::record::{AgentEnding, Event, Iteration, Offence, Status};
use crate::run::Run;
use crate::workbench::Workbench;
use crate::{prompt, text};

const MAX_MERGED_BYTES: usize = 16 * 1024 * 1024;

pub fn run_one(run: &mut Run, bench: &mut Workbench) -> Result<()> {
    let prompt = prompt::for_iteration(&run.context, run.history(), &run.context.outputs, &bench.workspace.folder)?;
    let started = run.context.supervisor.elapsed();
    let iteration = run.history().blank_iteration(run.history().iterations + 1);
    run.record(Event::IterationStarted { number: iteration.number })?;
    run.announce_work();

    let attempt = attempt::make(&run.context, run.history(), bench, Job::Iteration(iteration.number), &prompt)?;
    let mut turn = InProgress::after_attempt(run, bench, iteration, attempt)?;
    let patch = turn.evaluate_and_decide()?;
    let mut iteration = turn.settle(&patch)?;
    iteration.seconds = text::to_millisecond(run.context.supervisor.elapsed() - started);
    run.record(Event::Iteration(iteration.into()))
}

/// An iteration whose agent has finished, and its record so far.
struct InProgress<'a> {
    run: &'a Run<'a>,
    bench: &'a mut Workbench,
    candidate: Candidate,
    record: Iteration,
}

impl<'a> InProgress<'a> {
    fn after_attempt(run: &'a Run<'a>, bench: &'a mut Workbench, blank: Iteration, attempt: Attempt) -> Result<Self> {
        let Attempt { agent, is_unmetered, report, work } = attempt;
        let record = Iteration {
            agent,
            unmetered: is_unmetered,
            status: report.status,
            summary: report.summary,
            handoff: report.handoff,
            notes: report.notes.or(blank.notes),
            state: report.state.or(blank.state),
            check_changes: report.check_changes.or(blank.check_changes),
            violations: work.violations,
            left_out: work.ignored,
            ..blank
        };
        let mut this = Self { run, bench, candidate: work.candidate, record };
        if let Some(commit) = work.before_undoing {
            this.preserve_once(&commit)?;
        }
        Ok(this)
    }

    /// The first commit that is given holds the most of the agent's work.
    fn preserve_once(&mut self, commit: &Commit) -> Result<()> {
        if self.record.undone.is_none() && *commit != self.run.history().head {
            self.record.undone = Some(self.run.journal.preserve("undone", &commit.id)?);
        }
        Ok(())
    }

    fn patch(&self) -> impl FnOnce() -> Result<Patch> + Send + use<> {
        let repo = self.run.context.repo.clone();
        let head = self.run.history().head.id.clone();
        let candidate = self.candidate.commit.id.clone();
        move || Patch::between(&repo, &head, &candidate)
    }

    /// Gives the candidate's patch.
    fn evaluate_and_decide(&mut self) -> Result<Patch> {
        let attempted = self.candidate.commit.clone();
        self.record.checked_tree = attempted.tree.clone();
        // The user is waiting to hear of a bad key, and the checks could take minutes.
        if matches!(self.record.agent, AgentEnding::Refused { .. }) && self.candidate.changes.is_empty() {
            return Ok(Patch::default());
        }
        // The patch is made while the checks run.
        let patching = std::thread::spawn(self.patch());
        let refusal = match self.refusal_before_checks()? {
            Some(refusal) => Some(refusal),
            None => self.evaluate()?,
        };
        let mut patch = patching.join().ok().context("the diff could not be made")??;
        if let Some(refusal) = refusal {
            self.record.violations.insert(0, refusal.into());
            return Ok(patch);
        }
        if !self.record.needed_packages.is_empty() {
            self.record.kept = true;
            self.record.progress = true;
            return Ok(patch);
        }
        if attempted.tree != self.candidate.commit.tree {
            patch = self.patch()()?;
        }
        let work = match (self.candidate.changes.is_empty(), patch.is_real) {
            (true, _) => Work::Nothing,
            (false, false) => Work::OnlyWhitespace,
            (false, true) => Work::Real,
        };
        let Keeping { is_kept, is_progress, has_gained } =
            decision::keeping(self.run.context.limits(), self.run.history(), &self.record.checks, work);
        self.record.kept = is_kept;
        self.record.progress = is_progress;
        self.record.gained = has_gained;
        if !is_kept {
            self.record.rollback = Some(self.run.history().progress.why_no_gain(&self.record.checks));
        }
        Ok(patch)
    }

    fn refusal_before_checks(&self) -> Result<Option<Offence>> {
        let contract = self.run.context.contract;
        if contract.spec.guardrail.max_changed_lines.is_some()
            && let Some(refusal) = decision::refusal_by_size(&contract.spec, self.patch()()?.lines)
        {
            return Ok(Some(refusal));
        }
        let state = self.record.state.clone().unwrap_or_else(|| serde_json::json!({}));
        let problem = contract.schema.as_ref().and_then(|schema| schema.validate(&state).err());
        Ok(problem.map(|problem| Offence::InvalidState(text::one_line(&problem.to_string(), 200))))
    }

    /// Gives the reason why the work cannot be kept, if there is one.
    fn evaluate(&mut self) -> Result<Option<Offence>> {
        let mut evaluator = Evaluator {
            context: &self.run.context,
            history: self.run.history(),
            bench: self.bench,
            iteration: self.record.number,
        };
        self.record.needed_packages = evaluator.forbidden_packages(&self.candidate)?;
        if !self.record.needed_packages.is_empty() {
            return Ok(None);
        }
        let claims = Claims {
            is_done: self.record.status == Status::Done,
            explains_check_changes: self.record.check_changes.is_some(),
            is_unmetered: self.record.unmetered,
        };
        let evaluation = evaluator.evaluate(&mut self.candidate, claims)?;
        self.record.findings = evaluation.findings;
        self.record.checked_tree = self.candidate.commit.tree.clone();
        self.record.checks = evaluation.checks;
        self.record.verified = evaluation.is_verified;
        self.record.unmetered = evaluation.is_unmetered;
        self.record.left_out.extend(evaluation.outputs);
        if !evaluation.moved_goalposts.is_empty() {
            self.put_back(&evaluation.moved_goalposts)?;
        }
        Ok(evaluation.refusal)
    }

    fn put_back(&mut self, files: &[PutBack]) -> Result<()> {
        let repo = &self.run.context.repo;
        let attempted = self.candidate.commit.clone();
        self.preserve_once(&attempted)?;
        self.record.violations.extend(files.iter().map(|file| Offence::MovedGoalposts(file.part).at(&file.path)));
        let restored = self.candidate.with_users(repo, files)?;
        self.bench.workspace.write(&repo.changes(&attempted.id, &restored.id)?)?;
        self.candidate.take_files_of(repo, &restored)
    }

    /// Leaves the workspace at the run's new head, and completes the record.
    fn settle(mut self, patch: &Patch) -> Result<Iteration> {
        let context = &self.run.context;
        // They are still there only if the checks never ran.
        self.bench.workspace.undo(&self.candidate.possible_outputs)?;
        context.outputs.store_diff(self.record.number, &context.clean(&patch.text))?;
        self.record.changed =
            self.candidate.changes.iter().take(Iteration::MAX_LISTED_CHANGES).map(Change::name).collect();
        self.record.lines = patch.lines;
        if self.record.kept {
            self.keep()?
        } else {
            self.roll_back()?
        }
        self.bench.workspace.settle_git(&self.record.head.id, self.record.undone.is_some())?;
        self.record.violations.truncate(Iteration::MAX_LISTED_PROBLEMS);
        self.record.left_out.truncate(Iteration::MAX_LISTED_PROBLEMS);
        self.record.kept_off_branch.truncate(Iteration::MAX_LISTED_PROBLEMS);
        Ok(self.record)
    }

    fn keep(&mut self) -> Result<()> {
        let Run { context, journal, .. } = self.run;
        let bounds = &self.bench.bounds;
        let may_be_test = |change: &Change| {
            sources::can_restore_inline_tests(&change.name()) || bounds.access(&change.path) == Access::Test
        };
        if self.candidate.changes.iter().any(may_be_test) {
            self.record.edited_tests =
                self.candidate.check_files(&context.repo, journal.history(), bounds)?.edited_tests();
        }
        for change in journal.untracked_among(&self.candidate.changes)? {
            // The agent may move this version of the file too.
            let is_telling = Untracked::is_telling(&self.bench.workspace.folder.root.join(as_path(&change.path)));
            let blob = if is_telling { change.after.as_ref().map(|entry| &*entry.blob) } else { None };
            journal.treat_as_untracked(&change.path, blob)?;
            self.record.kept_off_branch.push(change.name());
        }
        let folder = &self.bench.workspace.folder;
        let has_marks =
            |path: &&String| folder.read_text(path, MAX_MERGED_BYTES).is_some_and(|text| has_conflict_marks(&text));
        self.record.conflicts = journal.history().conflicts.iter().filter(has_marks).cloned().collect();
        self.record.head = self.candidate.commit.clone();
        Ok(())
    }

    fn roll_back(&mut self) -> Result<()> {
        self.preserve_once(&self.candidate.commit.clone())?;
        self.record.state = self.run.history().last().and_then(|last| last.state.clone());
        self.bench.workspace.undo(&self.candidate.changes)
    }
}
