//! `tell` and `stop --after`: words for a run, whether or not a runner is at work on it.

use anyhow::{Result, ensure};

use super::Loop;
use crate::contract::Contract;
use crate::observer::Observer;
use crate::record::{Liveness, Lock};
use crate::run::Options;
use crate::steering::Inbox;

pub(super) const MAX_NOTE_BYTES: usize = 16 * 1024;

/// When the agent gets a note.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// A runner is at work.
    NextIteration,
    NextRun,
    /// The run has a question, which the note does not answer.
    AfterAnswer,
    /// A cap leaves no room for an iteration.
    AfterRaisingCap,
}

struct Nobody;

impl Observer for Nobody {}

impl Loop {
    /// Leaves a trusted note for the agent. A run that has finished or is blocked is opened again.
    /// Without a `contract`, as while the spec has errors, the note waits for the next runner.
    pub fn tell(&self, text: &str, item: Option<usize>, contract: Option<&Contract>) -> Result<Delivery> {
        ensure!(!text.trim().is_empty() && text.len() <= MAX_NOTE_BYTES, "a note needs some text, and at most 16 KB");
        let inbox = Inbox::of(&self.dir);
        if self.is_running() && self.current()?.is_none() {
            return inbox.put(text, item).map(|_| Delivery::NextIteration);
        }
        let note = inbox.put(text, self.addressee_of_note(item)?)?;
        if self.is_running() {
            return Ok(Delivery::NextIteration);
        }
        let Some(contract) = contract else { return Ok(Delivery::NextRun) };
        let lock = Lock::acquire(&self.dir)?;
        let options = Options::default();
        let steering = self.steering(contract);
        let mut run = self.open(self.order(contract, &options, &steering), self.resume()?, &lock, &Nobody);
        run.take_notes()?;
        run.write_status(Liveness::Idle)?;
        Ok(if inbox.notes().contains(&note) {
            Delivery::AfterRaisingCap
        } else if run.history().question().is_some() {
            Delivery::AfterAnswer
        } else {
            Delivery::NextRun
        })
    }

    /// A note on a finished stack is about its result, which is the last item's.
    fn addressee_of_note(&self, item: Option<usize>) -> Result<Option<usize>> {
        let log = self.require_log()?;
        let history = &log.history;
        let is_all_done = !history.items.is_empty() && history.items.values().all(|item| item.is_done());
        let mut item = item;
        if item.is_none() && is_all_done {
            ensure!(history.has_changes(), "every item has finished: name the one that the note is for with `--item`");
            item = history.items.keys().next_back().copied();
        }
        let mut has_acted = !history.gates.actions.is_empty();
        if let Some(number) = item {
            let Some(item) = history.items.get(&number) else { anyhow::bail!("the run has no item {number}") };
            has_acted |= !log.of_item(item)?.history.gates.actions.is_empty();
        }
        ensure!(
            !has_acted,
            "a gated action has already run on this result, so the work cannot go on: `--fresh` starts a new run"
        );
        Ok(item)
    }

    /// Asks the runner to stop once its iteration has ended. False if none is running.
    pub fn stop_after(&self) -> Result<bool> {
        let is_running = self.is_running();
        if is_running {
            Lock::request_stop_after(&self.dir)?;
        }
        Ok(is_running)
    }
}
