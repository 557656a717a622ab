//! Takes a run up where it was left, has its work done, and records how it ends.

mod draft;
mod iteration;
mod recheck;

use anyhow::Result;

use crate::agent_call;
use crate::decision::{self, is_escalated};
use crate::gates::{self, handoff};
use crate::git::Change;
use crate::record::{Activity, Cap, Cause, Ending, Event, Liveness, Question, Reason};
use crate::run::{Run, contract_event};
use crate::supervisor::{self, Halt};
use crate::workbench::Workbench;

/// A question stands until it is answered, or until the spec changes and it must be asked anew.
pub fn may_go_on(run: &Run) -> bool {
    let history = run.history();
    if history.question().is_some() {
        return handoff::is_returned(run) || history.contract.as_ref() != Some(&run.context.contract.version);
    }
    // Without the key or a word from a person, the agent would only ask for the same packages again.
    if history.reason() == Some(Reason::NeedsPackages) && history.items.is_empty() {
        return history.contract.as_ref() != Some(&run.context.contract.version);
    }
    gates::are_due(run) || run.context.limits().reopens_run(history)
}

/// `work` gives the run's ending, or `None` to leave it open.
pub fn drive<'a>(run: &mut Run<'a>, work: impl FnOnce(&mut Run<'a>) -> Result<Option<Ending>>) -> Result<()> {
    let Err(error) = take_up(run).and_then(|earlier| work_to_an_end(run, earlier, work)) else {
        run.context.supervisor.finish();
        return Ok(());
    };
    run.journal.await_branch().ok();
    run.write_status(Liveness::Idle).ok();
    // Git words a full disk in many ways, some of which do not name it.
    supervisor::ensure_room(&run.journal.log().dir)?;
    supervisor::ensure_room(&run.context.workspace_dir)?;
    Err(error)
}

/// Gives the ending that the run had.
fn take_up(run: &mut Run) -> Result<Option<Ending>> {
    run.context.supervisor.enter(Activity::Preparing);
    run.recover()?;
    let earlier = run.history().ending.clone();
    if handoff::is_returned(run) {
        handoff::take_returned_file(run)?;
    }
    // Recording the spec again makes the run take a new baseline.
    let needs_baseline = matches!(run.history().reason(), Some(Reason::CheckError | Reason::FlakyCheck));
    if let Some(earlier) = &earlier {
        if gates::are_due(run) {
            gates::hold(run, earlier)?;
        }
        run.record(Event::Reopened)?;
    }
    if needs_baseline || run.history().contract.as_ref() != Some(&run.context.contract.version) {
        run.record(contract_event(&run.context))?;
    }
    run.context.supervisor.observer.at_work(&run.write_status(Liveness::Running)?);
    Ok(earlier)
}

fn work_to_an_end<'a>(
    run: &mut Run<'a>,
    earlier: Option<Ending>,
    work: impl FnOnce(&mut Run<'a>) -> Result<Option<Ending>>,
) -> Result<()> {
    let standing =
        unanswered_misconduct(run, earlier).or(gates::awaited_start(&run.context)).or(gates::held_success(run)?);
    let ending = if standing.is_some() { Ok(standing) } else { work(run) };
    let concluded = ending.and_then(|ending| ending.map_or(Ok(()), |ending| gates::conclude(run, ending)));
    if let Err(error) = concluded {
        record_halt(run, error.downcast()?)?;
    }
    run.journal.await_branch()?;
    let status = run.write_status(Liveness::Idle)?;
    if status.ending().is_some() || !run.steering.has_edit(&run.context.repo.root, run.context.contract) {
        run.context.supervisor.live.heading(&run.context.wording.headline(&status));
    }
    Ok(())
}

/// No edit to the spec answers a question about what the agent has done, unless the spec no longer asks it.
fn unanswered_misconduct(run: &Run, earlier: Option<Ending>) -> Option<Ending> {
    earlier.filter(|ending| match ending.question {
        Some(Question::Escalation { cause: cause @ (Reason::Drift | Reason::PrematureStop) }) => {
            is_escalated(&run.context.contract.spec, cause)
        }
        _ => false,
    })
}

fn record_halt(run: &mut Run, halt: Halt) -> Result<()> {
    let has_met_usage_limit = matches!(&halt, Halt::Blocked(cause) if cause.reason() == Reason::UsageLimit);
    run.close_interrupted_iteration(!has_met_usage_limit)?;
    match halt {
        Halt::Cancelled => run.record(Event::Paused),
        Halt::Blocked(cause) => run.record(Event::Ended((*cause).into())),
        Halt::OutOfTime => {
            restore_best(run)?;
            run.record(Event::Ended(Cause::Capped(Cap::Time).into()))
        }
    }
}

/// The work of a plain loop.
pub fn iterate(run: &mut Run) -> Result<Option<Ending>> {
    agent_call::require_presets(&run.context)?;
    let mut bench = run.workbench()?;
    let ending = iterate_on(run, &mut bench);
    bench.workspace.save_stamps().ok();
    let ending = ending?;
    if ending.as_ref().is_some_and(|ending| !ending.reason().is_pause()) {
        restore_best(run)?;
    }
    Ok(ending)
}

fn iterate_on(run: &mut Run, bench: &mut Workbench) -> Result<Option<Ending>> {
    let mut is_first = true;
    loop {
        recheck::if_due(run, bench)?;
        run.take_notes()?;
        count_what_was_read(run)?;
        let ending = decision::ending(run.context.limits(), run.history());
        let is_enough = run.options.without_agent || (!is_first && run.options.single_step);
        if ending.is_some() || is_enough || run.should_pause() {
            return Ok(ending);
        }
        if draft::is_due(run) {
            draft::write_tests(run, bench)?;
            *bench = run.workbench()?;
            continue;
        }
        let cadence = run.context.contract.spec.budget.cadence.0.0;
        if !is_first && !cadence.is_zero() {
            run.context.supervisor.pause_until(cadence, &|| run.steering.is_asked_to_stop())?;
            run.take_notes()?;
            if run.should_pause() {
                return Ok(None);
            }
        }
        run.context.supervisor.proceed()?;
        iteration::run_one(run, bench)?;
        run.announce_result()?;
        is_first = false;
    }
}

fn count_what_was_read(run: &mut Run) -> Result<()> {
    let counted = run.history().gates.unread_lines;
    if run.context.contract.spec.gate.review_after_lines.is_none_or(|limit| counted < limit.0) {
        return Ok(());
    }
    match crate::read_marks::unread_lines(&run.context.repo, run.journal.log())? {
        Some(unread) if unread < counted => run.record(Event::LinesRead { unread }),
        _ => Ok(()),
    }
}

/// A search for a plateau ends on its best result, whatever was kept after it.
fn restore_best(run: &mut Run) -> Result<()> {
    let history = run.history();
    let repo = &run.context.repo;
    let Some(best) = history.progress.best.as_ref().map(|best| &best.commit) else { return Ok(()) };
    if !run.context.limits().seeks_plateau() || best.tree == history.head.tree {
        return Ok(());
    }
    let files: Vec<_> = repo.changes(&history.head.id, &best.id)?.iter().map(Change::outcome).collect();
    let (head, _) = repo.commit(Some(&history.head.id), false, "Back to the best result", &files)?;
    run.record(Event::Restored { head })
}
