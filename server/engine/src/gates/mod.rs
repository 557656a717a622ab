//! Where a run waits for a person: before it starts, and between its success and its end.

mod actions;
pub mod handoff;
mod pre_push;
mod preview;
mod proposal;

use anyhow::Result;
use loopspec_spec::verdict::unconfined_commands;

use crate::context::Context;
use crate::decision::{are_gates_due, pending_handoff};
use crate::record::{Cause, Ending, Event, Question, Reason, SpecCommand};
use crate::run::Run;

/// The question, if the spec needs an approval before anything runs.
pub fn awaited_start(context: &Context) -> Option<Ending> {
    if !context.awaits_approval {
        return None;
    }
    let commands = unconfined_commands(&context.contract.spec).into_iter();
    let unsandboxed =
        commands.map(|found| SpecCommand { key: found.owner, command: context.clean(found.command.trim()) }).collect();
    Some(Cause::StartUnapproved { unsandboxed }.asking(Question::Start))
}

/// The success that the gates still hold back. An edit to the goal or the checks voids it, until an action has run.
pub fn held_success(run: &Run) -> Result<Option<Ending>> {
    let gates = &run.history().gates;
    let Some((ending, version)) = &gates.success else { return Ok(None) };
    let still_holds = *version == run.context.contract.work_version()? || !gates.actions.is_empty();
    Ok(still_holds.then(|| ending.clone()))
}

/// Whether the run has ended in a success, and the spec has gates which that has not passed.
pub fn are_due(run: &Run) -> bool {
    let history = run.history();
    run.passes_gates
        && history.reason().is_some_and(|reason| are_gates_due(&run.context.contract.spec, history, reason))
}

/// Puts the success aside, so that it is still known once the gates are passed.
pub fn hold(run: &mut Run, success: &Ending) -> Result<()> {
    if held_success(run)?.is_none() {
        run.record(Event::Succeeded { ending: success.clone(), work: run.context.contract.work_version()? })?;
    }
    Ok(())
}

/// Records how the run ends. A success ends at its first gate: the handoffs, then the gated actions.
pub fn conclude(run: &mut Run, mut ending: Ending) -> Result<()> {
    let contract = run.context.contract;
    let gate = &contract.spec.gate;
    let has_gates = run.passes_gates && (!gate.actions.is_empty() || !gate.handoffs.is_empty());
    let is_ready = ending.reason().is_success() && ending.reason() != Reason::Doubts;
    if has_gates && is_ready && run.history().has_changes() {
        hold(run, &ending)?;
        // The work is done, and an action that the clock cut short could not be taken back.
        run.context.supervisor.lift_deadline();
        if let Some(handoff) = pending_handoff(&contract.spec, run.history(), None) {
            ending = handoff;
        } else if !gate.actions.is_empty() {
            ending = actions::carry_out(run, ending.cause)?;
        }
    }
    handoff::lay_out_inputs(run, &mut ending)?;
    run.record(Event::Ended(ending))
}
