//! One iteration: the agent, the guard, the checks, and then keep or roll back.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use loopspec_spec::format::{Check, Keep, Setting};
use loopspec_spec::protection::Access;

use super::checks::hold_to_roster;
use super::patch::Patch;
use super::{Runner, Site};
use crate::git::{Change, Commit, Untracked};
use crate::guard::UsersTests;
use crate::record::{AgentEnding, CheckResult, Event, Iteration, Stage, Status, Violation, ViolationKind};
use crate::workspace::MAX_FILE_BYTES;
use crate::{abandoned, prompt, text};

const MAX_LISTED_CHANGES: usize = 1000;
const MAX_LISTED_VIOLATIONS: usize = 50;

/// What the workspace holds, as a commit on the run's head.
pub struct Candidate {
    pub commit: Commit,
    pub changes: Vec<Change>,
    users_tests: OnceCell<Rc<UsersTests>>,
}

impl Runner<'_> {
    pub(super) fn iterate(&mut self, site: &mut Site) -> Result<()> {
        let prompt = self.prompt(site)?;
        let started = self.control.elapsed();
        let mut iteration = self.log.history.blank_iteration(self.log.history.iterations + 1);
        self.record(Event::IterationStarted { number: iteration.number })?;
        self.announce_work();
        let called_at = site.workspace.folder.now()?;
        self.call_agent(site, &prompt, &mut iteration)?;

        let mut candidate = self.guard(site, &mut iteration, called_at)?;
        let (patch, is_kept) = self.evaluate(site, &mut candidate, &mut iteration)?;
        // They are still there only if the checks never ran.
        site.workspace.undo(&std::mem::take(&mut site.possible_outputs))?;
        self.log.store(iteration.number, "changes.diff", &self.control.secrets.clean(&patch.text))?;
        iteration.changed = candidate.changes.iter().take(MAX_LISTED_CHANGES).map(Change::name).collect();
        (iteration.kept, iteration.lines) = (is_kept, patch.lines);
        if is_kept {
            let may_be_test =
                |change: &Change| change.path.ends_with(b".rs") || site.bounds.access(&change.path) == Access::Test;
            if candidate.changes.iter().any(may_be_test) {
                iteration.edited_tests = self.users_tests(site, &candidate)?.edited();
            }
            let untracked = Untracked::read(self.log.run_dir())?;
            let kept_off = candidate.changes.iter().filter(|change| untracked.is_in(change));
            iteration.kept_off_branch = kept_off.take(MAX_LISTED_VIOLATIONS).map(Change::name).collect();
            iteration.head = candidate.commit;
        } else {
            self.preserve_once(&candidate.commit, &mut iteration)?;
            site.workspace.undo(&candidate.changes)?;
            iteration.state = self.log.history.last().and_then(|last| last.state.clone());
        }
        site.workspace.settle_git(&iteration.head.id, iteration.undone.is_some())?;
        iteration.violations.truncate(MAX_LISTED_VIOLATIONS);
        iteration.left_out.truncate(MAX_LISTED_VIOLATIONS);
        iteration.seconds = text::to_millisecond(self.control.elapsed() - started);
        self.advance(Event::Iteration(iteration.into()))
    }

    pub(super) fn prompt(&self, site: &Site) -> Result<prompt::Prompt> {
        let data = self.read_data(site)?;
        Ok(prompt::build(self.contract, self.terms, &self.log, &site.workspace.folder, data, &self.control.secrets))
    }

    /// Stores what the agent did, and undoes the part that is out of bounds.
    fn guard(&self, site: &mut Site, iteration: &mut Iteration, called_at: SystemTime) -> Result<Candidate> {
        let scan = site.workspace.scan()?;
        let planted = site.remove_planted(&scan.ignored)?;
        iteration.left_out = site.workspace.ignored_work(&scan, called_at);
        let leaked = site.workspace.scrub(&scan, &self.control.secrets.unmistakable())?;
        let redacted = "wrote a secret into {}; it was replaced there";
        iteration.violations.extend(leaked.iter().map(|path| Violation::about(path, ViolationKind::Secret, redacted)));
        let (commit, changes) = site.workspace.store(&scan, &self.log.history.head, &message(iteration))?;
        let (mut allowed, refused, violations) = site.bounds.judge(&self.repo, changes);
        // A tool that brings its lock file up to date in passing does that at the baseline too.
        let is_routine = |violation: &Violation| {
            violation.path.as_ref().is_some_and(|path| site.workspace.is_written_by_checks(path))
        };
        let may_be_output =
            |change: &mut Change| change.before.is_none() && site.workspace.was_made_by_baseline(&change.path);
        site.possible_outputs = allowed.extract_if(.., may_be_output).collect();
        iteration.violations.extend(violations.into_iter().filter(|violation| !is_routine(violation)));
        let unstorable =
            format!("left {{}}, which is no ordinary file or is over {} MB; it was removed", MAX_FILE_BYTES >> 20);
        iteration
            .violations
            .extend(scan.unstorable.iter().map(|path| Violation::about(path, ViolationKind::Unstorable, &unstorable)));
        let removed = "added {}, which is locked; the change was undone";
        iteration
            .violations
            .extend(planted.iter().map(|path| Violation::about(path, ViolationKind::Protected, removed)));
        if refused.is_empty() && site.possible_outputs.is_empty() {
            return Ok(Candidate { commit, changes: allowed, users_tests: OnceCell::new() });
        }
        if refused.iter().any(|change| !site.workspace.was_made_by_baseline(&change.path)) {
            self.preserve_once(&commit, iteration)?;
        }
        site.workspace.undo(&refused)?;
        self.candidate_of(allowed, iteration)
    }

    /// A new file that the baseline also made is the checks' own if they have just written it again, and else the agent's.
    fn settle_possible_outputs(
        &self,
        site: &mut Site,
        candidate: &mut Candidate,
        iteration: &mut Iteration,
    ) -> Result<()> {
        if site.possible_outputs.is_empty() {
            return Ok(());
        }
        let scan = site.workspace.scan()?;
        let is_rewritten = |change: &Change| {
            scan.missing.contains(&change.path) || scan.touched.iter().any(|(path, _)| *path == change.path)
        };
        let (outputs, work): (Vec<_>, Vec<_>) =
            std::mem::take(&mut site.possible_outputs).into_iter().partition(is_rewritten);
        site.workspace.undo(&outputs)?;
        iteration.left_out.extend(outputs.iter().map(Change::name));
        if !work.is_empty() {
            let mut changes = [&candidate.changes[..], &work].concat();
            changes.sort_by(|a, b| a.path.cmp(&b.path));
            *candidate = self.candidate_of(changes, iteration)?;
        }
        Ok(())
    }

    pub(super) fn candidate_of(&self, changes: Vec<Change>, iteration: &Iteration) -> Result<Candidate> {
        let head = &self.log.history.head;
        let files: Vec<_> = changes.iter().map(Change::outcome).collect();
        let commit = match files.is_empty() {
            true => head.clone(),
            false => self.repo.commit(Some(&head.id), false, &message(iteration), &files)?.0,
        };
        Ok(Candidate { commit, changes, users_tests: OnceCell::new() })
    }

    /// The first commit that is given holds the most of the agent's work.
    pub(super) fn preserve_once(&self, commit: &Commit, iteration: &mut Iteration) -> Result<()> {
        if iteration.undone.is_none() && *commit != self.log.history.head {
            iteration.undone = Some(self.preserve("undone", &commit.id)?);
        }
        Ok(())
    }

    /// Gives the candidate's patch, and whether it is to be kept.
    fn evaluate(&self, site: &mut Site, candidate: &mut Candidate, iteration: &mut Iteration) -> Result<(Patch, bool)> {
        let (spec, history) = (&self.contract.spec, &self.log.history);
        let (repo, head, attempt) = (self.repo.clone(), history.head.id.clone(), candidate.commit.id.clone());
        let mut diffing = Some(std::thread::spawn(move || Patch::between(&repo, &head, &attempt)));
        let mut take_patch = || diffing.take().and_then(|thread| thread.join().ok()).context("the diff was lost")?;
        let early = spec.guardrail.max_changed_lines.map(|_| take_patch()).transpose()?;
        let attempted = candidate.commit.tree.clone();
        iteration.checked_tree = attempted.clone();
        let refusal = self.size_refusal(early.as_ref()).or_else(|| self.state_refusal(iteration));
        let never_worked = matches!(iteration.agent, AgentEnding::Refused { .. }) && candidate.changes.is_empty();
        let refusal = match refusal {
            // The user is waiting to hear of a bad key, and the checks could take minutes.
            _ if never_worked => return Ok((Patch::default(), false)),
            Some(refusal) => Some(refusal),
            None => match self.install(site, candidate, iteration)? {
                Some(refusal) => Some(refusal),
                None => self.run_checks(site, candidate, iteration)?,
            },
        };
        let mut patch = early.map_or_else(take_patch, Ok)?;
        if let Some(refusal) = refusal {
            iteration.violations.insert(0, refusal);
            return Ok((patch, false));
        }
        if attempted != candidate.commit.tree {
            patch = Patch::between(&self.repo, &history.head.id, &candidate.commit.id)?;
        }
        let keeps_all = spec.evaluation.keep.get() == Keep::Always;
        // Where only gains are kept, green checks are not reason enough.
        let is_green_enough = keeps_all || spec.evaluation.checks.iter().all(|check| check.direction().is_none());
        let awaits_signal = history.baseline.as_ref().is_some_and(|baseline| self.terms.awaits_signal(baseline));
        iteration.gained = !candidate.changes.is_empty() && history.standing.has_gained(&iteration.checks);
        iteration.progress = iteration.gained
            || history.standing.is_progress(&iteration.checks, patch.is_real, awaits_signal && is_green_enough);
        let is_green = is_green_enough && iteration.checks.iter().all(CheckResult::passed);
        Ok((patch, iteration.progress || keeps_all || is_green || candidate.changes.is_empty()))
    }

    fn size_refusal(&self, patch: Option<&Patch>) -> Option<Violation> {
        let (lines, limit) = (patch?.lines, self.contract.spec.guardrail.max_changed_lines.get()?.0);
        let message = format!("changed {lines} lines, over the limit of {limit}; the iteration was rolled back");
        (lines > limit).then(|| Violation::general(ViolationKind::TooLarge, message))
    }

    fn state_refusal(&self, iteration: &Iteration) -> Option<Violation> {
        let state = iteration.state.clone().unwrap_or_else(|| serde_json::json!({}));
        let problem = text::one_line(&self.contract.schema.as_ref()?.validate(&state).err()?.to_string(), 200);
        let message = format!("reported a state that misses the schema ({problem}); the iteration was rolled back");
        Some(Violation::general(ViolationKind::Report, message))
    }

    /// Runs the checks, and the verification if they would end the run. Gives the guardrail that broke, if one did.
    fn run_checks(
        &self,
        site: &mut Site,
        candidate: &mut Candidate,
        iteration: &mut Iteration,
    ) -> Result<Option<Violation>> {
        let baseline = self.log.history.baseline.as_ref().context("the run has no baseline")?;
        let mut all_exited_well = true;
        for plan in &site.plans {
            let mut checked = self.check(site, plan, iteration.number, Stage::Workspace)?;
            all_exited_well &= !checked.result.has_failed();
            if let Some(roster) = baseline.rosters.get(&plan.name).filter(|_| checked.result.passed()) {
                // Only if something seems amiss is it worth finding what the changes allow.
                if !roster.absentees(&checked.reading, &UsersTests::default()).is_empty() {
                    hold_to_roster(&mut checked, plan, roster, &*self.users_tests(site, candidate)?);
                }
            }
            iteration.checks.push(checked.result);
            if plan.is_guardrail && !iteration.commands_pass() {
                break;
            }
        }
        self.settle_possible_outputs(site, candidate, iteration)?;
        iteration.checked_tree = candidate.commit.tree.clone();
        site.tidy()?;
        self.run_late_checks(site, candidate, iteration, true)?;
        if let Some(refusal) = broken_guardrail(iteration) {
            return Ok(Some(refusal));
        }
        let is_hidden_metric = |check: &Setting<Check>| !check.hidden.is_empty() && check.direction().is_some();
        let could_end = match self.terms.seeks_plateau() {
            true => {
                self.log.history.standing.has_gained(&iteration.checks)
                    || self.contract.spec.checks().any(is_hidden_metric)
            }
            false => iteration.status == Status::Done || !self.terms.awaits_signal(baseline),
        };
        if all_exited_well && could_end {
            self.verify(site, candidate, iteration)?;
            iteration.verified = iteration.commands_pass();
        }
        self.run_late_checks(site, candidate, iteration, false)?;
        if iteration.verified && !self.terms.seeks_plateau() && iteration.checks.iter().all(CheckResult::passed) {
            self.repeat_deciding_checks(site, candidate, iteration)?;
        }
        Ok(None)
    }

    /// The holdouts and then the judges, of the guardrails or of the evaluation, each only if all before them pass.
    fn run_late_checks(
        &self,
        site: &mut Site,
        candidate: &Candidate,
        iteration: &mut Iteration,
        guardrails: bool,
    ) -> Result<()> {
        let is_clear = |iteration: &Iteration| {
            iteration.checks.iter().all(|check| !check.has_failed() || (guardrails && !check.guardrail))
        };
        if is_clear(iteration) {
            let commit = |site: &Site| {
                let users = self.users_version(candidate, &*self.users_tests(site, candidate)?)?;
                Ok(users.unwrap_or_else(|| candidate.commit.id.clone()))
            };
            self.run_holdouts(site, commit, (iteration.number, &mut iteration.checks), |is_guardrail| {
                is_guardrail == guardrails
            })?;
        }
        if is_clear(iteration) { self.run_judges(site, candidate, iteration, guardrails) } else { Ok(()) }
    }

    pub(super) fn users_tests(&self, site: &Site, candidate: &Candidate) -> Result<Rc<UsersTests>> {
        if candidate.users_tests.get().is_none() {
            let changes = self.repo.changes(&self.log.history.start.snapshot.id, &candidate.commit.id)?;
            candidate.users_tests.set(UsersTests::find(&self.repo, &site.bounds, &changes)?.into()).ok();
        }
        Ok(candidate.users_tests.get().cloned().unwrap_or_default())
    }

    /// Closes an iteration that was started and has no result. Its work stays reachable, and leaves the workspace when
    /// that is next used. Unless it `counts`, its number is free again.
    pub(super) fn roll_back_interrupted(&mut self, counts: bool) -> Result<()> {
        if !self.log.history.in_flight {
            return Ok(());
        }
        self.await_branch()?;
        self.record(abandoned::close_iteration(
            &self.repo,
            &self.log,
            &self.workspace_dir,
            &self.control.secrets,
            counts,
        )?)
    }
}

fn message(iteration: &Iteration) -> String {
    let summary = iteration.summary.as_ref().map(|summary| format!(": {summary}")).unwrap_or_default();
    format!("Iteration {}{summary}", iteration.number)
}

/// Work that a guardrail's judge gave no verdict on is not kept either.
fn broken_guardrail(iteration: &Iteration) -> Option<Violation> {
    let unmet = iteration.checks.iter().filter(|check| check.guardrail && !check.passed());
    let message = format!(
        "did not pass the guardrail `{}`; the iteration was rolled back",
        unmet.min_by_key(|check| check.is_pending())?.name
    );
    Some(Violation::general(ViolationKind::Guardrail, message))
}
