//! A run that is being worked on: its context and its journal.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use loopspec_spec::format::When;

use crate::context::{Context, Task};
use crate::contract::Contract;
use crate::evaluation::{self, Evaluator};
use crate::git::{Listing, Repo};
use crate::journal::Journal;
use crate::live_log::LiveLog;
use crate::observer::{Observer, Wording};
use crate::record::{CheckResult, Event, Heartbeat, History, Line, Liveness, Lock, Note, Outputs, Stage, Used};
use crate::status::RunStatus;
use crate::steering::{Steering, locked};
use crate::supervisor::{Audience, Share, Supervisor};
use crate::workbench::Workbench;
use crate::{abandoned, agents, decision, text};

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
    /// Runs the checks that are due, and returns before the agent would be called.
    pub without_agent: bool,
}

/// What is the same for all the runs that one command works on.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub contract: &'a Contract,
    pub repo: &'a Repo,
    pub wording: &'static dyn Wording,
    pub options: &'a Options,
    pub steering: &'a Steering,
}

/// Where one run works, and who watches it.
pub struct Placement<'a, 'p> {
    pub lock: &'a Lock,
    pub observer: &'a dyn Observer,
    /// The run's number, and the time and the spend that it has used so far.
    pub heartbeat: Heartbeat,
    pub outputs_dir: &'p Path,
    pub workspace_dir: &'p Path,
    pub share: Option<Share>,
    pub live: LiveLog,
}

impl<'a> Order<'a> {
    pub fn context(&self, placement: Placement<'a, '_>) -> Context<'a> {
        let Placement { lock, observer, heartbeat, outputs_dir, workspace_dir, share, live } = placement;
        let spec = &self.contract.spec;
        let max_seconds = decision::Limits::new(spec, None).max_seconds();
        let cancel = Arc::clone(&self.options.cancel);
        Context {
            contract: self.contract,
            repo: self.repo.clone(),
            supervisor: Supervisor::new(
                lock,
                heartbeat,
                max_seconds,
                cancel,
                Audience { observer, live, wording: self.wording },
                agents::secrets_for(spec),
                share,
            ),
            wording: self.wording,
            outputs: Outputs(outputs_dir.to_owned()),
            workspace_dir: workspace_dir.to_owned(),
            task: None,
            max_iterations: self.options.max_iterations,
            awaits_approval: false,
        }
    }
}

/// What the run `number` has used. A runner that died may have used more than its log says.
pub fn used_so_far(number: u64, history: &History, lock: &Lock) -> Heartbeat {
    let unlogged = lock.inherited.clone().filter(|last| last.run == number && last.elapsed >= history.elapsed);
    unlogged.unwrap_or(Heartbeat {
        run: number,
        elapsed: history.elapsed,
        spend: history.spend,
        ..Heartbeat::default()
    })
}

pub struct Run<'a> {
    pub context: Context<'a>,
    pub journal: Journal,
    pub options: &'a Options,
    pub steering: &'a Steering,
    /// The working tree, if the run has only just taken its snapshot of it.
    pub listing: Option<Listing>,
    /// A success goes through the handoffs and the gated actions. False where a larger run does that for it.
    pub passes_gates: bool,
}

impl<'a> Run<'a> {
    pub fn new(context: Context<'a>, journal: Journal, order: Order<'a>) -> Self {
        Self { context, journal, options: order.options, steering: order.steering, listing: None, passes_gates: true }
    }

    pub fn history(&self) -> &History {
        self.journal.history()
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        let supervisor = &self.context.supervisor;
        let login_errors = supervisor.take_login_errors().into_iter().map(|error| Event::LoginNotSaved { error });
        for event in login_errors.chain([event]) {
            self.journal.append(Line::new(supervisor.elapsed(), supervisor.spend(), event))?;
        }
        Ok(())
    }

    /// With the time and the spend that the log does not have yet.
    pub fn used(&self) -> Used {
        Used {
            seconds: self.context.supervisor.elapsed(),
            spend: self.context.supervisor.spend(),
            ..self.history().used()
        }
    }

    pub fn write_status(&self, runner: Liveness) -> Result<RunStatus> {
        self.journal.write_status(self.context.wording, runner)
    }

    pub fn announce_result(&self) -> Result<()> {
        let status = self.write_status(Liveness::Running)?;
        let supervisor = &self.context.supervisor;
        if status.history.items.is_empty() {
            supervisor.live.heading(&self.context.wording.round(&status));
        }
        supervisor.observer.result(&status);
        Ok(())
    }

    /// Whether a person wants no further iteration to start under this spec.
    pub fn should_pause(&self) -> bool {
        let should_pause = self.steering.should_pause(&self.context.repo.root, self.context.contract);
        if self.steering.take_unusable_edit() {
            const PASSED_OVER: &str =
                "the saved spec is passed over: it has errors, or a change that needs a fresh run";
            self.context.supervisor.live.heading(PASSED_OVER);
            self.context.supervisor.observer.action(PASSED_OVER);
        }
        should_pause
    }

    /// Moves the notes that have come in to the log. They wait while no iteration could act on them.
    pub fn take_notes(&mut self) -> Result<()> {
        let history = self.history();
        let item = history.start.queue.as_ref().map(|queue| queue.number);
        let inbox = self.steering.inbox();
        let notes = if item.is_some() { locked(&self.steering.queue_notes).clone() } else { inbox.notes() };
        if notes.is_empty() || !self.context.limits().has_room(history) || !history.gates.actions.is_empty() {
            return Ok(());
        }
        for note in notes.into_iter().filter(|note| item.is_none() || note.item.is_none() || note.item == item) {
            if self.history().notes.iter().all(|known| known.id != note.id) {
                if item.is_none() {
                    self.context
                        .supervisor
                        .live
                        .heading(&format!("note from you: {}", text::one_line(&self.context.clean(&note.text), 400)));
                }
                self.record(Event::Told(Note { text: self.context.clean(&note.text), ..note.clone() }))?;
            }
            if item.is_none() {
                inbox.remove(&note)?;
            }
        }
        Ok(())
    }

    pub fn announce_work(&self) {
        let mut status = RunStatus::of(self.journal.log());
        status.runner = Liveness::Running;
        self.context.supervisor.observer.at_work(&status);
    }

    /// Mends what a dead runner left.
    pub fn recover(&mut self) -> Result<()> {
        self.context.repo.ensure_not_checked_out(&self.history().start.branch)?;
        if self.listing.is_none() {
            self.journal.mend_branch()?;
            self.close_interrupted_iteration(true)?;
        }
        Ok(())
    }

    /// If one was started and has no result. Its work stays reachable, and leaves the workspace when that is next used.
    /// Unless it `counts`, its number is free again.
    pub fn close_interrupted_iteration(&mut self, counts: bool) -> Result<()> {
        if !self.history().in_flight {
            return Ok(());
        }
        self.journal.await_branch()?;
        let Context { repo, workspace_dir, supervisor, .. } = &self.context;
        self.record(abandoned::close_iteration(repo, &self.journal, workspace_dir, &supervisor.secrets, counts)?)
    }

    /// A workbench that holds the run's head, with a baseline under the current spec.
    pub fn workbench(&mut self) -> Result<Workbench> {
        let history = self.journal.history();
        let (mut bench, baseline) = evaluation::prepare(&self.context, history, self.listing.take())?;
        if let Some(mut baseline) = baseline {
            if self.context.contract.spec.stop.when.get() == When::ChecksPass {
                let mut evaluator = Evaluator { context: &self.context, history, bench: &mut bench, iteration: 0 };
                evaluator.repeat_green_baseline(&mut baseline.checks)?;
            }
            self.record(Event::Baseline(baseline))?;
            self.announce_result()?;
        }
        Ok(bench)
    }

    /// The first check that fails on a commit which no iteration has seen. If the run is made of finished items, the
    /// checks run for each that they can tell apart, and the item's number is given too.
    pub fn recheck(&mut self, commit: &str, stage: Stage) -> Result<Option<(Option<usize>, CheckResult)>> {
        let mut bench = self.workbench()?;
        let history = self.history();
        let mut items: Vec<_> = history.items.values().rev().filter(|item| item.is_done()).collect();
        if items.len() > 1 && !self.checks_may_read_the_task()? {
            items.truncate(1);
        }
        let tasks: Vec<_> = items.iter().map(|item| Task::of(item, &self.journal.log().dir)).collect();
        let mut evaluator =
            Evaluator { context: &self.context, history, bench: &mut bench, iteration: history.iterations };
        let failure = evaluator.first_failure(commit, stage, &tasks)?;
        Ok(failure.map(|(index, check)| (items.get(index).map(|item| item.number), check)))
    }

    pub fn checks_may_read_the_task(&self) -> Result<bool> {
        const VARIABLE: &str = "LOOP_ITEM";
        let start = &self.history().start;
        let is_named =
            self.context.contract.spec.checks().filter_map(|check| check.run.text()).any(|run| run.contains(VARIABLE));
        Ok(is_named || self.context.repo.contains_text(&start.snapshot.id, VARIABLE, Some(&start.spec))?)
    }
}

/// The event that puts a run under this spec.
pub fn contract_event(context: &Context) -> Event {
    let Contract { version, spec, text, work, .. } = context.contract;
    Event::Contract {
        version: version.clone(),
        sandbox: spec.guardrail.sandbox.get(),
        text: context.clean(text),
        work: Some(work.clone()),
    }
}
