//! A person's answer to what a run waits for. It is only recorded: `run` goes on from it.

use anyhow::{Context, Result, bail, ensure};

use super::Loop;
use super::telling::MAX_NOTE_BYTES;
use crate::contract::Contract;
use crate::decision::{are_gates_due, end_of_finished_queue};
use crate::journal::Journal;
use crate::observer::Observer;
use crate::record::{Cause, Ending, Event, History, Liveness, Question, QueueEnd, Reason};
use crate::run::Options;
use crate::status::RunStatus;
use crate::text;

pub enum Answer {
    Approve(Approval),
    /// With a note the agent is told what to mend; without one the run ends.
    Reject {
        note: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Approval {
    #[default]
    Plain,
    /// For an action that is in doubt: run it once more.
    Again,
    /// For the same: it has worked, whatever it seemed to do.
    TookEffect,
}

/// Whom an answer is for, in a queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addressee {
    TheOnlyOne,
    Item(usize),
    All,
}

impl Loop {
    /// An approval needs the `contract`, to see that it is still the one that the question was asked under.
    pub fn answer(&self, answer: &Answer, addressee: Addressee, contract: Option<&Contract>) -> Result<RunStatus> {
        let (_lock, mut journal) = self.lock_run()?;
        for number in addressees(&RunStatus::of(journal.log()), answer, addressee)? {
            let Some(item) = number.map(|number| journal.history().items[&number].clone()) else {
                note_answer(&mut journal, answer, contract)?;
                continue;
            };
            let mut own = self.journal(journal.log().of_item(&item)?);
            note_answer(&mut own, answer, contract)?;
            own.write_status(self.wording, Liveness::Idle)?;
            journal.note(Event::Item { item: item.updated(own.history()).into(), checks: Vec::new(), head: None })?;
            if own.history().reason() == Some(Reason::Accepted) {
                update_finished_queue(&mut journal)?;
            } else {
                journal.note(Event::Reopened)?;
            }
        }
        journal.write_status(self.wording, Liveness::Idle)
    }

    /// Approves, and runs at once the gated actions that this allows. The agent is not called.
    pub fn approve_and_act(
        &self,
        approval: Approval,
        addressee: Addressee,
        contract: &Contract,
        options: &Options,
        observer: &dyn Observer,
    ) -> Result<RunStatus> {
        let asked = self.recorded_status()?.context(Self::NEVER_RUN)?.waiting();
        let still_waiting = self.answer(&Answer::Approve(approval), addressee, Some(contract))?.waiting();
        let is_answered = |item| !still_waiting.iter().any(|waiting| waiting.item == item);
        let acts = asked.iter().filter(|asked| {
            let leads_to_gates = match asked.question() {
                Some(question) => matches!(question, Question::Approval(_) | Question::Doubt { .. }),
                None => !contract.spec.gate.actions.is_empty() || !contract.spec.gate.handoffs.is_empty(),
            };
            leads_to_gates && is_answered(asked.item)
        });
        for asked in acts {
            self.run(contract, &Options { single_step: true, item: asked.item, ..options.clone() }, observer)?;
        }
        self.recorded_status()?.context(Self::NEVER_RUN)
    }
}

/// Accepting a result approves no gated action: the run is opened again, to ask about those.
fn note_answer(journal: &mut Journal, answer: &Answer, contract: Option<&Contract>) -> Result<()> {
    let event = event_for(journal.history(), answer, contract)?;
    let is_acceptance = matches!(event, Event::Accepted);
    journal.note(event)?;
    if is_acceptance
        && let Some(contract) = contract
        && let Some(ending) = journal.history().ending.clone()
        && are_gates_due(&contract.spec, journal.history(), ending.reason())
    {
        journal.note(Event::Succeeded { ending, work: contract.work_version()? })?;
        journal.note(Event::Reopened)?;
    }
    Ok(())
}

/// After one of its items has been accepted.
fn update_finished_queue(journal: &mut Journal) -> Result<()> {
    let history = journal.history();
    if let Some(Ending { cause: Cause::Queue { done, total, end }, .. }) = history.ending.clone()
        && matches!(end, QueueEnd::Doubts(_) | QueueEnd::Unproven(_))
    {
        journal.note(Event::Ended(Cause::Queue { done, total, end: end_of_finished_queue(history) }.into()))?;
    }
    Ok(())
}

/// The items that the answer is for. `None` is the run itself.
fn addressees(status: &RunStatus, answer: &Answer, addressee: Addressee) -> Result<Vec<Option<usize>>> {
    let is_chosen = |item: &Option<usize>| !matches!(addressee, Addressee::Item(number) if *item != Some(number));
    let mut items: Vec<_> = status.waiting().iter().map(|waiting| waiting.item).filter(is_chosen).collect();
    // A result that has been applied no longer waits, and can still be accepted.
    if items.is_empty() && matches!(answer, Answer::Approve(_)) {
        let history = &status.history;
        if history.items.is_empty() || history.has_changes() {
            items.extend(history.reason().filter(|reason| reason.needs_reading()).map(|_| None));
        } else {
            let unread = history.items.values().filter(|item| item.reason().is_some_and(Reason::needs_reading));
            items.extend(unread.map(|item| Some(item.number)));
        }
        items.retain(is_chosen);
    }
    // An approval can be taken back until the run has gone on.
    if items.is_empty() && matches!(answer, Answer::Reject { note: None }) {
        let approved = status.history.items.values().filter(|item| item.is_at_gate && item.ending.is_none());
        items.extend(approved.map(|item| Some(item.number)));
        if status.history.is_answered {
            items.push(None);
        }
        items.retain(is_chosen);
    }
    ensure!(!items.is_empty(), "nothing is waiting for an answer: `loopspec status` shows where the run stands");
    let numbers: Vec<_> = items.iter().flatten().map(usize::to_string).collect();
    ensure!(
        items.len() == 1 || addressee == Addressee::All,
        "the items {} are waiting: name one with `--item`, or use `--all`",
        text::some_of(&numbers)
    );
    Ok(items)
}

fn event_for(history: &History, answer: &Answer, contract: Option<&Contract>) -> Result<Event> {
    Ok(match (answer, history.question().cloned()) {
        (Answer::Reject { note: None }, _) => Event::Ended(Cause::Rejected.into()),
        (Answer::Reject { note: Some(note) }, _) => {
            ensure!(
                history.gates.actions.is_empty(),
                "an action has already run, so the work cannot go on: reject with no note"
            );
            ensure!(
                history.items.is_empty(),
                "a whole queue cannot be sent back: `loopspec tell` gives its last item another pass"
            );
            ensure!(
                !note.trim().is_empty() && note.len() <= MAX_NOTE_BYTES,
                "a note needs some text, and at most 16 KB"
            );
            Event::SentBack { note: note.clone() }
        }
        (Answer::Approve(_), Some(Question::Handoff { returns, .. })) => {
            bail!("a handoff needs no approval: save {returns}, and `loopspec run` goes on")
        }
        (Answer::Approve(Approval::Again | Approval::TookEffect), question)
            if !matches!(question, Some(Question::Doubt { .. })) =>
        {
            bail!("`--again` and `--took-effect` are only for an action that failed or was interrupted")
        }
        (Answer::Approve(Approval::Plain), Some(Question::Doubt { action, failed: true })) => {
            bail!(
                "the action `{action}` failed: `approve --again` runs it once more, and `approve --took-effect` says that it \
                 worked all the same"
            )
        }
        (Answer::Approve(_), None) => Event::Accepted,
        (&Answer::Approve(approval), Some(question)) => {
            let again = approval == Approval::Again;
            let version = contract
                .map(|contract| contract.version.clone())
                .filter(|version| history.contract.as_ref() == Some(version));
            let contract =
                version.context("the spec has changed since the question was asked: `loopspec run` asks again")?;
            Event::Approved { question, contract, again }
        }
    })
}
