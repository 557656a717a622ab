//! Drives a run: prepares it, repeats iterations, and records how it ends.

mod agent;
mod call;
mod checks;
mod control;
mod data;
mod iteration;
mod judge;
mod patch;
mod rehearsal;
mod site;
mod verification;

use std::path::PathBuf;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, ensure};

use control::{Control, Halt};
pub use rehearsal::Probe;
use site::Site;

use crate::Contract;
use crate::agents::Preset;
use crate::decide::{Terms, decide};
use crate::git::{self, Listing, Repo};
use crate::record::{Event, Liveness, Lock, Log, Pulse, Reason, Summary};
use crate::secrets::Secrets;

#[derive(Clone, Default)]
pub struct Options {
    /// Starts a new run, whatever became of the last one.
    pub fresh: bool,
    /// Returns after one iteration.
    pub single_step: bool,
    /// Can only lower the spec's cap.
    pub max_iterations: Option<u64>,
    /// Once set, ends whatever is running and leaves the run open.
    pub cancel: Arc<AtomicBool>,
}

/// Follows a run as it goes. All text is one line, free of escapes and secrets.
pub trait Observer {
    fn phase(&self, _phase: &str) {}
    /// The agent's latest line of output.
    fn activity(&self, _line: &str) {}
    /// The baseline or an iteration has been recorded.
    fn result(&self, _summary: &Summary) {}
}

pub(crate) struct Runner<'a> {
    contract: &'a Contract,
    terms: Terms<'a>,
    repo: Repo,
    log: Log,
    control: Control<'a>,
    workspace_dir: PathBuf,
    /// The working tree, if it was listed for this run's snapshot a moment ago.
    listing: Option<Listing>,
    /// The git that is moving the branch, while the next agent starts.
    moving: Option<Child>,
}

/// A run to work on, and where.
pub(crate) struct Assignment {
    pub number: u64,
    pub repo: Repo,
    pub log: Log,
    pub workspace_dir: PathBuf,
    pub listing: Option<Listing>,
}

impl<'a> Runner<'a> {
    pub fn new(
        contract: &'a Contract,
        run: Assignment,
        lock: &'a Lock,
        options: &Options,
        observer: &'a dyn Observer,
    ) -> Self {
        let Assignment { number, repo, log, workspace_dir, listing } = run;
        let terms = Terms::new(&contract.spec, options.max_iterations);
        let unlogged = lock.inherited.as_ref().filter(|pulse| pulse.run == number && listing.is_none());
        let logged =
            Pulse { run: number, elapsed: log.history.elapsed, spend: log.history.spend, phase: String::new() };
        let before = unlogged.filter(|pulse| pulse.elapsed >= logged.elapsed).cloned().unwrap_or(logged);
        let keys = contract.spec.agents().filter_map(|agent| Some((Preset::of(agent)?.keys)(agent))).flatten();
        let passed: Vec<&str> = contract.spec.guardrail.env.texts().chain(keys.map(|key| -> &str { key })).collect();
        let secrets = Secrets::from_environment(&passed);
        let control = Control::new(lock, before, terms.max_seconds(), Arc::clone(&options.cancel), observer, secrets);
        Self { contract, terms, repo, log, control, workspace_dir, listing, moving: None }
    }

    pub fn run(mut self, single_step: bool) -> Result<Summary> {
        // Git words a full disk in many ways, some of which do not name it.
        self.drive(single_step).map_err(|error| {
            let rooms = [&self.log.dir, &self.workspace_dir].map(|dir| control::ensure_room(dir));
            rooms.into_iter().find_map(Result::err).unwrap_or(error)
        })
    }

    fn drive(&mut self, single_step: bool) -> Result<Summary> {
        let ended = self.log.history.ending.as_ref().map(|ending| ending.reason);
        if ended.is_some_and(|reason| !self.terms.reopens(reason, self.log.history.used())) {
            let mut summary = self.summary();
            summary
                .notes
                .push("This run had already finished, so nothing was run. `--fresh` starts a new one.".to_owned());
            return Ok(summary);
        }
        self.control.enter("preparing the workspace");
        self.catch_up()?;
        if ended.is_some() {
            self.record(Event::Reopened)?;
        }
        self.adopt_contract(matches!(ended, Some(Reason::CheckError | Reason::FlakyCheck)))?;
        if let Err(error) = self.work(single_step) {
            let halt = error.downcast::<Halt>()?;
            self.roll_back_interrupted(!matches!(&halt, Halt::Blocked(ending) if ending.reason == Reason::UsageLimit))?;
            let ending = match halt {
                Halt::Blocked(ending) => Some(ending),
                Halt::OutOfTime => Some(self.terms.out_of_time()),
                Halt::Cancelled => None,
            };
            self.record(ending.map_or(Event::Paused, Event::Ended))?;
        }
        self.await_branch()?;
        self.control.finish();
        self.write_status()
    }

    /// Mends what a dead runner left, and notes the user's edits since the snapshot.
    fn catch_up(&mut self) -> Result<()> {
        let branch = &self.log.history.start.branch;
        ensure!(
            !self.repo.is_checked_out(branch),
            "the run's branch `{branch}` is checked out: switch to another one first"
        );
        if self.listing.is_some() {
            return Ok(());
        }
        let history = &self.log.history;
        match self.repo.resolve(&format!("refs/heads/{branch}"))? {
            Some(at) if at == history.head.id => {}
            Some(at) => {
                ensure!(
                    at == history.previous_head,
                    "the branch `{branch}` has been moved: `--fresh` starts a new run"
                );
                self.move_branch(&at)?;
            }
            None => self.move_branch("")?,
        }
        self.await_branch()?;
        self.roll_back_interrupted(true)?;
        let history = &self.log.history;
        let mut paths = self.repo.edits_since(&history.start.snapshot.id, history.started_at)?;
        paths.retain(|path| *path != history.start.spec);
        paths.truncate(100);
        if paths != history.unseen_edits {
            self.record(Event::CheckoutEdited { paths })?;
        }
        Ok(())
    }

    fn adopt_contract(&mut self, needs_baseline: bool) -> Result<()> {
        let Contract { version, spec, text, .. } = self.contract;
        if needs_baseline || self.log.history.contract.as_ref() != Some(version) {
            let (version, text) = (version.clone(), self.control.secrets.clean(text));
            self.record(Event::Contract { version, sandbox: spec.guardrail.sandbox.get(), text })?;
        }
        Ok(())
    }

    fn work(&mut self, single_step: bool) -> Result<()> {
        let mut presets = self.contract.spec.agents().filter_map(Preset::of);
        if let Some(missing) = presets.find(|preset| loopspec_sandbox::find_program(preset.program).is_none()) {
            return Err(Halt::Blocked(Reason::AgentError.because(missing.install_advice())).into());
        }
        let mut site = Site::prepare(self)?;
        let outcome = self.repeat(&mut site, single_step);
        site.workspace.save_stamps().ok();
        outcome
    }

    fn repeat(&mut self, site: &mut Site, single_step: bool) -> Result<()> {
        for round in 0.. {
            if let Some(ending) = decide(self.terms, &self.log.history) {
                return self.record(Event::Ended(ending));
            }
            if round > 0 && single_step {
                break;
            }
            self.control.pause(if round > 0 { self.contract.spec.budget.cadence.0.0 } else { Default::default() })?;
            self.iterate(site)?;
            self.announce()?;
        }
        Ok(())
    }

    /// The branch never lags the log by more than one iteration, which is as much as a resumed run mends.
    fn record(&mut self, event: Event) -> Result<()> {
        if !matches!(event, Event::IterationStarted { .. }) {
            self.await_branch()?;
        }
        self.log.append(self.control.elapsed(), self.control.spend(), event)
    }

    fn await_branch(&mut self) -> Result<()> {
        self.moving.take().map(git::finish).transpose().map(drop)
    }

    fn move_branch(&mut self, from: &str) -> Result<()> {
        let history = &self.log.history;
        ensure!(
            !self.repo.is_checked_out(&history.start.branch),
            "the run's branch is checked out: switch to another one to go on"
        );
        let name = format!("refs/heads/{}", history.start.branch);
        self.moving = Some(self.repo.start_setting_ref(&name, &history.head.id, Some(from))?);
        Ok(())
    }

    /// Keeps a commit reachable that is not on the branch, and gives the ref.
    fn preserve(&self, label: &str, commit: &str) -> Result<String> {
        let history = &self.log.history;
        let name = format!(
            "refs/loopspec/{}/{}-{label}",
            history.start.branch.trim_start_matches("loop/"),
            history.iterations
        );
        self.repo.set_ref(&name, commit, None)?;
        Ok(name)
    }

    fn summary(&self) -> Summary {
        Summary::new(&self.log, Liveness::Idle, None)
    }

    fn announce(&self) -> Result<()> {
        self.control.observer.result(&self.write_status()?);
        Ok(())
    }

    fn write_status(&self) -> Result<Summary> {
        let summary = self.summary();
        self.log.write_status(&summary)?;
        Ok(summary)
    }
}
