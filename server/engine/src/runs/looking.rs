//! `prompt` and `probe`: dry runs, of the open run or of the working tree as it is now.

use anyhow::{Result, anyhow};
use tempfile::TempDir;

use super::Loop;
use super::starting::{Chosen, create_workspaces_dir, has_spent_nothing, take_snapshot};
use crate::context::Context;
use crate::contract::Contract;
use crate::dry_run::{DryRun, Probe};
use crate::git::Repo;
use crate::machine::workspaces_dir;
use crate::observer::Observer;
use crate::record::{Activity, Event, Heartbeat, History, Line, Lock, Log, Outputs, Start};
use crate::run::{Options, Order, Placement, Run};
use crate::status::RunStatus;
use crate::supervisor::Halt;
use crate::untrusted;

impl Loop {
    /// The prompt that the agent would be given next. The agent is not called.
    pub fn prompt(&self, contract: &Contract, options: &Options, observer: &dyn Observer) -> Result<String> {
        let order = self.order(contract, options);
        let is_open = |log: &Log| !has_spent_nothing(log) && RunStatus::of(log).can_go_on(&contract.spec);
        let Some((number, _)) = self.current()?.filter(|(_, log)| is_open(log)) else {
            return self.on_working_tree(order, observer, |dry| dry.next_prompt());
        };
        let (lock, journal) = self.lock_run()?;
        self.hide_untracked_files_of_old_runs()?;
        let mut run =
            self.open(order, Chosen { number, journal, listing: None, looks_for_new_tasks: false }, &lock, observer);
        // The dry run would otherwise tidy away what a killed agent has left in the workspace.
        run.recover()?;
        let Run { context, journal, .. } = run;
        let scratch = scratch_folder()?;
        let records = context.outputs.clone();
        let context = Context { outputs: Outputs(scratch.path().to_owned()), ..context };
        let dry = DryRun { context, history: journal.history().clone(), records, listing: None };
        self.look(dry, &scratch, |dry| dry.next_prompt())
    }

    /// Runs the checks several times on the working tree as it is now.
    pub fn probe(
        &self,
        contract: &Contract,
        runs: usize,
        options: &Options,
        observer: &dyn Observer,
    ) -> Result<Vec<Probe>> {
        self.on_working_tree(self.order(contract, options), observer, |dry| dry.probe(runs))
    }

    /// Whether `queue.run` now lists a task that the latest run has not seen. Only running the command can tell.
    pub fn lists_new_tasks(&self, contract: &Contract, options: &Options, observer: &dyn Observer) -> Result<bool> {
        let log = self.require_log()?;
        self.on_working_tree(self.order(contract, options), observer, |dry| dry.lists_tasks_unknown_to(&log))
    }

    fn on_working_tree<T>(
        &self,
        order: Order,
        observer: &dyn Observer,
        work: impl FnOnce(DryRun) -> Result<T>,
    ) -> Result<T> {
        let scratch = scratch_folder()?;
        let lock = Lock::acquire(scratch.path())?;
        let repo = Repo { scratch_store: Some(scratch.path().join("objects")), ..self.repo.clone() };
        let (snapshot, listing, _) = take_snapshot(&repo, order.contract)?;
        let mut history = History::default();
        let start = Start { name: self.name(order.contract), spec: self.spec.clone(), snapshot, ..Start::default() };
        history.absorb(Line::new(0.0, Default::default(), Event::Started(start)));

        let workspace_dir = &scratch.path().join("workspace");
        let placement = Placement {
            lock: &lock,
            observer,
            heartbeat: Heartbeat::default(),
            outputs_dir: scratch.path(),
            workspace_dir,
            share: None,
        };
        let mut context = Order { repo: &repo, ..order }.context(placement);
        let approved = self.require_log().ok().and_then(|log| log.history.gates.approved_start.clone());
        context.awaits_approval = order.contract.awaits_approval(approved.as_ref());
        let dry = DryRun { records: context.outputs.clone(), context, history, listing: Some(listing) };
        self.look(dry, &scratch, work)
    }

    fn look<T>(&self, dry: DryRun, scratch: &TempDir, work: impl FnOnce(DryRun) -> Result<T>) -> Result<T> {
        let lock = dry.context.supervisor.lock;
        dry.context.supervisor.enter(Activity::Preparing);
        let outcome = work(dry);
        lock.finish();
        // A workspace may hold read-only folders, which dropping the scratch folder would leave.
        untrusted::remove(scratch.path())?;
        outcome.map_err(|error| match error.downcast::<Halt>() {
            Ok(Halt::Blocked(cause)) => anyhow!(self.wording.ending(&(*cause).into())),
            Ok(halt) => halt.into(),
            Err(error) => error,
        })
    }
}

fn scratch_folder() -> Result<TempDir> {
    create_workspaces_dir()?;
    Ok(tempfile::Builder::new().prefix("scratch-").tempdir_in(workspaces_dir())?)
}
