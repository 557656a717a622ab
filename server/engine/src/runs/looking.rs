//! `prompt`, `probe` and `hunks`: dry runs, of the open run or of the working tree as it is now.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use tempfile::TempDir;

use super::Loop;
use super::diffs::holders;
use super::starting::{Chosen, create_workspaces_dir, has_spent_nothing, take_snapshot};
use crate::context::{Context, Task};
use crate::contract::Contract;
use crate::dry_run::{DryRun, Probe};
use crate::git::{Change, Repo};
use crate::machine::workspaces_dir;
use crate::observer::Observer;
use crate::record::{Activity, Event, Heartbeat, History, Item, Line, Lock, Log, Outputs, Start};
use crate::run::{Options, Order, Placement, Run};
use crate::status::RunStatus;
use crate::supervisor::Halt;
use crate::untrusted;

const MAX_JUDGED_ROLLBACKS: usize = 3;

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
        let has_judges = contract.spec.checks().any(|check| !check.rubric.is_empty());
        let rolled_back = if has_judges { self.rolled_back_work()? } else { Vec::new() };
        self.on_working_tree(self.order(contract, options), observer, |dry| dry.probe(runs, &rolled_back))
    }

    /// The changes of the latest run's last few iterations that were not kept, each from the run's start.
    fn rolled_back_work(&self) -> Result<Vec<Vec<Change>>> {
        let Some((_, log)) = self.current()? else { return Ok(Vec::new()) };
        let journal = self.journal(log);
        let history = journal.history();
        let refused = history.recent.iter().rev().filter(|iteration| !iteration.kept && !iteration.interrupted);
        let references = refused.filter_map(|iteration| iteration.undone.as_ref()).take(MAX_JUDGED_ROLLBACKS);
        let start = journal.published(&history.start.snapshot.id)?;
        references.map(|reference| self.repo.changes(&start, reference)).collect()
    }

    /// Finds out which hunks of the result, or of one item's, no check needs, and records that.
    pub fn try_hunks(
        &self,
        contract: &Contract,
        budget: Duration,
        options: &Options,
        observer: &dyn Observer,
    ) -> Result<()> {
        let (lock, journal) = self.lock_run()?;
        let (number, whole) = self.current()?.context(Self::NEVER_RUN)?;
        let [holder] = &holders(&whole, options.item, Item::is_done)?[..] else {
            bail!("each item of this queue has a result of its own: name one with `--item`");
        };
        let chosen = Chosen { number, journal, listing: None, looks_for_new_tasks: false };
        let mut run = self.open(self.order(contract, options), chosen, &lock, observer);
        run.recover()?;
        let scratch = scratch_folder()?;
        let mut context = Context { outputs: Outputs(scratch.path().to_owned()), ..run.context };
        context.supervisor.lift_deadline();
        if let Some(item) = holder.item.as_ref().or(whole.history.items.values().rfind(|item| item.is_done())) {
            context.task = Some(Task::of(item, &whole.dir));
            context.workspace_dir = scratch.path().join("workspace");
        }
        let history = History::clone(&holder.log.history);
        let head = history.head.id.clone();
        let dry = DryRun { context, history, records: holder.log.outputs(), listing: None };
        let hunks = self.look(dry, &scratch, |dry| dry.try_hunks(budget))?;
        self.journal(Log::read(&holder.log.dir)?).note(Event::HunksTried { head, hunks })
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
