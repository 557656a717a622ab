//! Drives a run: prepares it, repeats iterations, and records how it ends.

mod agent;
mod call;
mod checks;
mod control;
mod data;
mod gates;
mod holdout;
mod install;
mod iteration;
mod journal;
mod judge;
mod metric;
mod outside;
mod patch;
mod plan;
mod queue;
mod rehearsal;
mod repeats;
mod resumption;
mod site;
mod verification;
mod whole;

use std::path::PathBuf;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread::JoinHandle;

use anyhow::Result;

use control::{Control, Halt, Share};
pub(crate) use patch::Patch;
#[cfg(any(test, fuzzing))]
pub(crate) use queue::parse_list;
pub(crate) use queue::{PLAN, carry_over_finished_tasks, finished_tasks, has_new_tasks, set_finished_tasks};
pub use rehearsal::Probe;
use site::Site;

use crate::Contract;
use crate::agents::Preset;
use crate::decide::{Terms, Used, decide, escalate};
use crate::git::{self, Listing, Repo};
use crate::record::{Ending, Event, Item, Liveness, Lock, Log, Pulse, Question, Reason, Summary};
use crate::secrets::Secrets;

#[derive(Clone, Default)]
pub struct Options {
    /// Starts a new run, whatever became of the last one.
    pub fresh: bool,
    /// Returns after one iteration.
    pub single_step: bool,
    /// Can only lower the spec's cap.
    pub max_iterations: Option<u64>,
    /// Works only on the queue's item of this number.
    pub item: Option<usize>,
    /// Once set, ends whatever is running and leaves the run open.
    pub cancel: Arc<AtomicBool>,
}

/// Follows a run as it goes. All text is one line, free of escapes and secrets.
pub trait Observer {
    fn phase(&self, _phase: &str) {}
    /// The agent's latest line of output.
    fn activity(&self, _line: &str) {}
    /// The run has been taken up, has listed its items, or has begun an iteration.
    fn at_work(&self, _summary: &Summary) {}
    /// The baseline or an iteration has been recorded.
    fn result(&self, _summary: &Summary) {}
    /// The same in the run of a queue's item.
    fn item_result(&self, _item: &Item, _summary: &Summary) {}
}

pub(crate) struct Runner<'a> {
    contract: &'a Contract,
    terms: Terms<'a>,
    options: Options,
    repo: Repo,
    log: Log,
    control: Control<'a>,
    workspace_dir: PathBuf,
    /// The working tree, if it was listed for this run's snapshot a moment ago.
    listing: Option<Listing>,
    /// The thread that is moving the branch, while the next agent starts.
    moving: Option<JoinHandle<Result<()>>>,
    /// `gate.before_start` waits for a person, so nothing may run outside the sandbox.
    awaits_approval: bool,
    relists: bool,
    /// It only looks, so its baseline is no news.
    is_rehearsal: bool,
}

/// A run to work on, and where.
pub(crate) struct Assignment {
    pub number: u64,
    pub repo: Repo,
    pub log: Log,
    pub workspace_dir: PathBuf,
    pub listing: Option<Listing>,
    pub share: Option<Share>,
    /// The queue has finished, and its list may have new items.
    pub relists: bool,
}

impl<'a> Runner<'a> {
    pub fn new(
        contract: &'a Contract,
        run: Assignment,
        lock: &'a Lock,
        options: &Options,
        observer: &'a dyn Observer,
    ) -> Self {
        let Assignment { number, repo, log, workspace_dir, listing, share, relists } = run;
        let awaits_approval = contract.spec.gate.before_start.get()
            && log.history.start.queue.is_none()
            && log.history.gates.approved_start.as_ref() != Some(&contract.version);
        let terms = Terms::new(&contract.spec, options.max_iterations);
        let unlogged = lock.inherited.as_ref().filter(|pulse| pulse.run == number && listing.is_none());
        let logged =
            Pulse { run: number, elapsed: log.history.elapsed, spend: log.history.spend, phase: String::new() };
        let before = unlogged.filter(|pulse| pulse.elapsed >= logged.elapsed).cloned().unwrap_or(logged);
        let secrets = Secrets::for_spec(&contract.spec);
        let control =
            Control::new(lock, before, terms.max_seconds(), Arc::clone(&options.cancel), observer, secrets, share);
        Self {
            contract,
            terms,
            options: options.clone(),
            repo,
            log,
            control,
            workspace_dir,
            listing,
            moving: None,
            awaits_approval,
            relists,
            is_rehearsal: false,
        }
    }

    pub fn run(mut self) -> Result<Summary> {
        self.drive().map_err(|error| {
            self.await_branch().ok();
            self.write_status(Liveness::Idle).ok();
            // Git words a full disk in many ways, some of which do not name it.
            let rooms = [&self.log.dir, &self.workspace_dir].map(|dir| control::ensure_room(dir));
            rooms.into_iter().find_map(Result::err).unwrap_or(error)
        })
    }

    fn drive(&mut self) -> Result<Summary> {
        let (ended, iterations) = (self.log.history.ending.clone(), self.log.history.iterations);
        if ended.as_ref().is_some_and(|ending| !self.relists && !self.may_go_on(ending)) {
            let mut summary = self.summary();
            let note = "This run had already finished, so nothing was run. `--fresh` starts a new one.";
            summary.notes.extend(summary.is_finished().then(|| note.to_owned()));
            return Ok(summary);
        }
        self.ensure_same_shape()?;
        let waiting = self.summary().waiting;
        self.control.enter("preparing the workspace");
        self.catch_up()?;
        if let Some(ending) = &ended {
            if let Some(Question::Handoff { name, returns }) = ending.question.clone()
                && self.is_returned(&returns)
            {
                self.take_return(name, returns)?;
            }
            self.record(Event::Reopened)?;
        }
        self.adopt_contract(matches!(
            ended.as_ref().map(|ending| ending.reason),
            Some(Reason::CheckError | Reason::FlakyCheck)
        ))?;
        self.control.observer.at_work(&self.write_status(Liveness::Running)?);
        if let Err(error) = self.work(ended.as_ref()) {
            let halt = error.downcast::<Halt>()?;
            self.roll_back_interrupted(!matches!(&halt, Halt::Blocked(ending) if ending.reason == Reason::UsageLimit))?;
            let ending = match halt {
                Halt::Blocked(ending) => Some(*ending),
                Halt::OutOfTime => Some(self.restore_best().map(|()| self.terms.out_of_time())?),
                Halt::Cancelled => None,
            };
            self.record(ending.map_or(Event::Paused, Event::Ended))?;
        }
        self.await_branch()?;
        let (mut summary, history) = (self.write_status(Liveness::Idle)?, &self.log.history);
        if !summary.waiting.is_empty() && history.start.queue.is_none() {
            crate::results::save_diff(&self.repo, &self.log, &self.control.secrets)?;
        }
        let has_ended_anew = history.ending.is_some() && (&history.ending, history.iterations) != (&ended, iterations);
        if history.start.queue.is_none() && (has_ended_anew || summary.waiting.len() > waiting.len()) {
            self.notify(&mut summary)?;
        }
        self.control.finish();
        Ok(summary)
    }

    /// With what the rest of a queue has used by now.
    fn terms(&self) -> Terms<'a> {
        Terms { elsewhere: self.control.elsewhere(), ..self.terms }
    }

    /// With the time and the spend that the log does not have yet.
    fn used_now(&self) -> Used {
        Used { seconds: self.control.elapsed(), spend: self.control.spend(), ..self.log.history.used() }
    }

    /// `ended` is how the run stood before. No edit to the spec answers an escalation about what the agent has done.
    fn work(&mut self, ended: Option<&Ending>) -> Result<()> {
        let unanswered = ended.and_then(|ending| match ending.question {
            Some(Question::Escalation { cause: cause @ (Reason::Drift | Reason::PrematureStop) }) => {
                Some(escalate(&self.contract.spec, cause.because(&ending.detail)))
                    .filter(|again| again.question.is_some())
            }
            _ => None,
        });
        if let Some(ending) = unanswered.or(self.awaited_start()).or(self.held_success()?) {
            return self.conclude(ending);
        }
        let ending = if self.is_queue() { self.work_queue()? } else { self.work_alone()? };
        ending.map_or(Ok(()), |ending| self.conclude(ending))
    }

    fn require_presets(&self) -> Result<(), Halt> {
        let obstacle =
            self.contract.spec.agents().filter_map(Preset::of).find_map(|preset| preset.obstacle(&self.contract.spec));
        obstacle.map_or(Ok(()), |advice| Err(Halt::blocked(Reason::AgentError.because(advice))))
    }

    fn work_alone(&mut self) -> Result<Option<Ending>> {
        self.require_presets()?;
        let mut site = Site::prepare(self)?;
        let outcome = self.repeat(&mut site);
        site.workspace.save_stamps().ok();
        if outcome.as_ref().is_ok_and(|ending| ending.as_ref().is_some_and(|ending| !ending.reason.is_pause())) {
            self.restore_best()?;
        }
        outcome
    }

    fn repeat(&mut self, site: &mut Site) -> Result<Option<Ending>> {
        let mut is_first = true;
        loop {
            let ending = decide(self.terms(), &self.log.history);
            if ending.is_some() || (!is_first && self.options.single_step) {
                return Ok(ending);
            }
            self.control.pause(if is_first { Default::default() } else { self.contract.spec.budget.cadence.0.0 })?;
            self.iterate(site)?;
            self.announce()?;
            is_first = false;
        }
    }

    /// A search for a plateau ends on its best result, whatever was kept after it.
    fn restore_best(&mut self) -> Result<()> {
        let history = &self.log.history;
        let best = history
            .standing
            .best
            .as_ref()
            .filter(|(best, _)| self.terms.seeks_plateau() && best.tree != history.head.tree);
        let Some((best, _)) = best else { return Ok(()) };
        let files: Vec<_> = self.repo.changes(&history.head.id, &best.id)?.iter().map(git::Change::outcome).collect();
        let (head, _) = self.repo.commit(Some(&history.head.id), false, "Back to the best result", &files)?;
        self.advance(Event::Restored { head })
    }
}
