//! `prompt`, `probe` and `hunks`: dry runs, of the open run or of the working tree as it is now.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use tempfile::TempDir;

use super::diffs::{Holder, holders, started_item};
use super::starting::{Chosen, create_workspaces_dir, has_spent_nothing, take_snapshot};
use super::{Loop, Selection};
use crate::context::{Context, Task};
use crate::contract::Contract;
use crate::dry_run::{DryRun, Probe};
use crate::git::{Change, Repo};
use crate::live_log::LiveLog;
use crate::machine::workspaces_dir;
use crate::observer::Observer;
use crate::record::{Activity, CheckResult, Event, Heartbeat, History, Item, Line, Lock, Log, Outputs, Start};
use crate::run::{Options, Order, Placement, Run};
use crate::status::RunStatus;
use crate::supervisor::Halt;
use crate::untrusted;

const MAX_JUDGED_ROLLBACKS: usize = 3;

impl Loop {
    /// The prompt that the agent would be given next. The agent is not called.
    pub fn prompt(&self, contract: &Contract, options: &Options, observer: &dyn Observer) -> Result<String> {
        let steering = self.steering(contract);
        let order = self.order(contract, options, &steering);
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
        self.on_working_tree(self.order(contract, options, &self.steering(contract)), observer, |dry| {
            dry.probe(runs, &rolled_back)
        })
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
        let holders = holders(journal.log(), options.item, Item::is_done)?;
        let [holder] = &holders[..] else {
            bail!("each item of this queue has a result of its own: name one with `--item`");
        };
        let steering = self.steering(contract);
        let order = self.order(contract, options, &steering);
        let hunks = self.on_result(order, &lock, holder, observer, |dry| dry.try_hunks(budget))?;
        let head = holder.log.history.head.id.clone();
        self.journal(Log::read(&holder.log.dir)?).note(Event::HunksTried { head, hunks })
    }

    /// Runs the checks on the files that `apply` would give the snapshot. Gives the first that fails.
    pub fn check_selection(
        &self,
        selection: &Selection,
        contract: &Contract,
        options: &Options,
        observer: &dyn Observer,
    ) -> Result<Option<CheckResult>> {
        let (lock, journal) = self.lock_run()?;
        let commit = self.commits(journal.log(), &self.parts(journal.log(), selection)?)?.result;
        let item = selection.item.map(|number| started_item(journal.history(), number)).transpose()?.cloned();
        let whole = Holder { item, log: self.require_log()? };
        let steering = self.steering(contract);
        self.on_result(self.order(contract, options, &steering), &lock, &whole, observer, |dry| {
            dry.first_failure(&commit)
        })
    }

    fn on_result<T>(
        &self,
        order: Order,
        lock: &Lock,
        holder: &Holder,
        observer: &dyn Observer,
        work: impl FnOnce(DryRun) -> Result<T>,
    ) -> Result<T> {
        let (number, whole) = self.current()?.context(Self::NEVER_RUN)?;
        let last_item = whole.history.items.values().rfind(|item| item.is_done());
        let task = holder.item.as_ref().or(last_item).map(|item| Task::of(item, &whole.dir));
        let chosen = Chosen { number, journal: self.journal(whole), listing: None, looks_for_new_tasks: false };
        let mut run = self.open(order, chosen, lock, observer);
        run.recover()?;
        let scratch = scratch_folder()?;
        let mut context = Context { outputs: Outputs(scratch.path().to_owned()), ..run.context };
        context.supervisor.lift_deadline();
        if task.is_some() {
            context.task = task;
            context.workspace_dir = scratch.path().join("workspace");
        }
        let history = History::clone(&holder.log.history);
        self.look(DryRun { context, history, records: holder.log.outputs(), listing: None }, &scratch, work)
    }

    /// Whether `queue.run` now lists a task that the latest run has not seen. Only running the command can tell.
    pub fn lists_new_tasks(&self, contract: &Contract, options: &Options, observer: &dyn Observer) -> Result<bool> {
        let log = self.require_log()?;
        self.on_working_tree(self.order(contract, options, &self.steering(contract)), observer, |dry| {
            dry.lists_tasks_unknown_to(&log)
        })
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
            live: LiveLog::default(),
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
