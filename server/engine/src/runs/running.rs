//! `run` and `step`: drives the loop or the queue, and tells the user how it ended.

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, ensure};
use loopspec_sandbox::{Exit, Job};
use loopspec_spec::join;
use loopspec_stacks::output;

use super::starting::Chosen;
use super::{Loop, Selection};
use crate::contract::Contract;
use crate::live_log::LiveLog;
use crate::observer::Observer;
use crate::record::{Event, Heartbeat, Lock, Reason};
use crate::run::{Options, Order, Placement, Run, used_so_far};
use crate::status::{NotifyProblem, RunStatus};
use crate::steering::Steering;
use crate::{driver, queue, text, unsandboxed};

const NOTIFY_TIMEOUT: Duration = Duration::from_mins(1);
const MAX_LISTED_EDITS: usize = 100;

impl Loop {
    pub fn run(&self, contract: &Contract, options: &Options, observer: &dyn Observer) -> Result<RunStatus> {
        ensure!(options.item.is_none() || contract.spec.has("queue"), "`--item` is for a spec that has a `[queue]`");
        let lock = Lock::acquire(&self.dir)?;
        self.hide_untracked_files_of_old_runs()?;
        let steering = self.steering(contract);
        let chosen = self.choose_run(contract, options.fresh, &lock)?;
        self.claim_records(contract)?;
        let mut status = self.work_on(chosen, self.order(contract, options, &steering), &lock, observer)?;
        let mut edited = None;
        loop {
            let current = edited.as_ref().unwrap_or(contract);
            let is_told_to_stop = steering.is_asked_to_stop() || options.cancel.load(Ordering::Relaxed);
            let is_over = status.reason().is_some_and(|reason| !reason.is_cap() && reason != Reason::ItemsFailed);
            if options.single_step || options.without_agent || is_told_to_stop || is_over {
                return Ok(status);
            }
            if !steering.has_edit(&self.repo.root, current) {
                return Ok(status);
            }
            let Some(next) = steering.take_edit() else { return Ok(status) };
            let mut chosen = self.resume()?;
            let journal = &mut chosen.journal;
            LiveLog::new(&journal.log().dir, None).heading("the saved spec takes effect");
            if journal.history().gates.approved_start.as_ref() == Some(&current.version) && next.runs_same_as(current) {
                journal.note(Event::StartStillApproved { contract: next.version.clone() })?;
            }
            status = self.work_on(chosen, self.order(edited.insert(next), options, &steering), &lock, observer)?;
        }
    }

    fn work_on(&self, chosen: Chosen, order: Order, lock: &Lock, observer: &dyn Observer) -> Result<RunStatus> {
        let Order { contract, options, .. } = order;
        let is_queue = contract.spec.has("queue");
        let looks_for_new_tasks = chosen.looks_for_new_tasks;
        let mut run = self.open(order, chosen, lock, observer);

        run.take_notes()?;
        let mut status = RunStatus::of(run.journal.log());
        if looks_for_new_tasks || driver::may_go_on(&run) {
            queue::ensure_same_shape(&run)?;
            let before = Milestone::of(status);
            note_unseen_edits(&mut run)?;
            driver::drive(&mut run, |run| {
                if is_queue { queue::work(order, run, looks_for_new_tasks) } else { driver::iterate(run) }
            })?;
            status = self.tell_user(&run, &before)?;
        } else {
            status.was_already_finished = status.is_finished();
        }
        status.waiting_notes = order.steering.inbox().notes().len();
        match options.item.and_then(|number| status.history.items.get(&number)) {
            Some(item) if item.branch.is_some() => Ok(RunStatus::of(&run.journal.log().of_item(item)?)),
            _ => Ok(status),
        }
    }

    pub(super) fn steering(&self, contract: &Contract) -> Steering {
        Steering::new(&self.dir, &self.repo.root, &self.spec, contract)
    }

    pub(super) fn order<'a>(
        &'a self,
        contract: &'a Contract,
        options: &'a Options,
        steering: &'a Steering,
    ) -> Order<'a> {
        Order { contract, repo: &self.repo, wording: self.wording, options, steering }
    }

    pub(super) fn open<'a>(
        &self,
        order: Order<'a>,
        chosen: Chosen,
        lock: &'a Lock,
        observer: &'a dyn Observer,
    ) -> Run<'a> {
        let Chosen { number, journal, listing, .. } = chosen;
        let heartbeat = if listing.is_some() {
            Heartbeat { run: number, ..Heartbeat::default() }
        } else {
            used_so_far(number, journal.history(), lock)
        };
        let outputs_dir = &self.run_dir(number);
        let workspace_dir = &self.workspace_dir(number);
        let mut context = order.context(Placement {
            lock,
            observer,
            heartbeat,
            outputs_dir,
            workspace_dir,
            share: None,
            live: LiveLog::new(outputs_dir, None),
        });
        context.awaits_approval = order.contract.awaits_approval(journal.history().gates.approved_start.as_ref());
        Run { listing, ..Run::new(context, journal, order) }
    }

    fn tell_user(&self, run: &Run, before: &Milestone) -> Result<RunStatus> {
        let mut status = RunStatus::of(run.journal.log());
        let now = Milestone::of(status.clone());
        if now.questions > 0 {
            // `STATUS.md` links to it.
            let mut patch = Vec::new();
            self.write_diff(run.journal.log(), &Selection::default(), false, &mut patch)?;
            let patch = run.context.supervisor.secrets.redact(String::from_utf8_lossy(&patch).into_owned());
            std::fs::write(status.dir.join("result.diff"), patch)?;
        }
        let has_ended_anew =
            now.ending.is_some() && (now.ending != before.ending || now.iterations != before.iterations);
        if has_ended_anew || now.questions > before.questions {
            status.notify_problem = notify(run, &status)?;
        }
        Ok(status)
    }
}

/// What the user is notified of, when it changes.
struct Milestone {
    ending: Option<crate::record::Ending>,
    iterations: u64,
    questions: usize,
}

impl Milestone {
    fn of(status: RunStatus) -> Self {
        Self {
            ending: status.history.ending.clone(),
            iterations: status.history.iterations,
            questions: status.waiting().len(),
        }
    }
}

/// A failure changes nothing about the run.
fn notify(run: &Run, status: &RunStatus) -> Result<Option<NotifyProblem>> {
    let context = &run.context;
    let Some(command) = context.contract.spec.gate.notify.text() else { return Ok(None) };
    if context.awaits_approval {
        return Ok(Some(NotifyProblem::StartUnapproved));
    }
    context.supervisor.lift_deadline();
    let input = status.dir.join("result.json");
    std::fs::write(&input, context.wording.json(status) + "\n")?;
    let job = Job { input: Some(input), ..unsandboxed::job(context, &context.repo.root, command)? };
    let finished = context.supervisor.run(&job, NOTIFY_TIMEOUT, &status.dir)?;
    context.supervisor.finish();
    Ok((finished.exit != Exit::Code(0))
        .then(|| NotifyProblem::Failed(text::one_line(&output::tail(&finished.output), 300))))
}

/// The user's edits since the snapshot, which the run does not see.
fn note_unseen_edits(run: &mut Run) -> Result<()> {
    if run.listing.is_some() {
        return Ok(());
    }
    let history = run.history();
    let Contract { spec, dir, .. } = run.context.contract;
    let read_from_checkout = spec.gate.handoffs.iter().map(|handoff| &handoff.returns).chain([&spec.queue.file]);
    let seen: Vec<_> =
        read_from_checkout.filter_map(|file| join(dir, file.text()?)).chain([history.start.spec.clone()]).collect();
    let snapshot = &*history.start.snapshot.id;
    let own: Vec<_> =
        [Some(snapshot), history.applied.as_deref(), history.applied_items.as_deref()].into_iter().flatten().collect();
    let mut paths = run.context.repo.edits_since(snapshot, history.started_at, &own)?;
    paths.retain(|path| !seen.contains(path));
    paths.truncate(MAX_LISTED_EDITS);
    if paths != history.unseen_edits {
        run.record(Event::CheckoutEdited { paths })?;
    }
    Ok(())
}
