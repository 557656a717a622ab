//! What stands between a successful loop and the end of its run: handoffs, then gated actions.

mod actions;
mod handoff;
mod pre_push;
mod preview;
mod proposal;

use anyhow::Result;

use super::Runner;
use crate::decide::pending_handoff;
use crate::record::{Ending, Event, Question};

impl Runner<'_> {
    /// The question, if the contract needs an approval before anything runs.
    pub(super) fn awaited_start(&self) -> Option<Ending> {
        if !self.awaits_approval {
            return None;
        }
        let mut detail = "`gate.before_start` asks for one approval of the spec as it now stands.".to_owned();
        for command in loopspec_spec::verdict::unconfined_commands(&self.contract.spec) {
            detail += &format!("\n{} runs with no sandbox: {}", command.owner, command.command.trim());
        }
        Some(Question::Start.asked(self.control.secrets.clean(&detail)))
    }

    /// The success that the gates still hold back. An edit to the goal or the checks voids it, until an action has run.
    pub(super) fn held_success(&self) -> Result<Option<Ending>> {
        let (gates, work) = (&self.log.history.gates, self.contract.work_version()?);
        Ok(gates
            .success
            .clone()
            .filter(|(_, version)| *version == work || !gates.actions.is_empty())
            .map(|(ending, _)| ending))
    }

    /// Records how the run ends, which for a success is at its first gate.
    pub(super) fn conclude(&mut self, mut ending: Ending) -> Result<()> {
        let (history, gate) = (&self.log.history, &self.contract.spec.gate);
        let has_gates = !gate.actions.is_empty() || !gate.handoffs.is_empty();
        if ending.reason.is_success() && has_gates && history.has_changes() && !history.start.is_stacked() {
            if self.held_success()?.is_none() {
                self.record(Event::Succeeded { ending: ending.clone(), work: self.contract.work_version()? })?;
            }
            // The work is done, and an action that the clock cut short could not be taken back.
            self.control.lift_deadline();
            ending = match pending_handoff(&self.contract.spec, &self.log.history, None) {
                Some(handoff) => handoff,
                None if gate.actions.is_empty() => ending,
                None => self.act(ending)?,
            };
        }
        self.lay_out_inputs(&mut ending)?;
        self.record(Event::Ended(ending))
    }
}
