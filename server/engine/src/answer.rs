//! A person's answer to what a run waits for. It is only recorded: `run` goes on from it.

use anyhow::{Context, Result, bail, ensure};

use crate::record::{Event, Liveness, Lock, Log, Question, Reason, Summary};
use crate::{Contract, Loop, Observer, Options, text};

const MAX_NOTE_BYTES: usize = 16 * 1024;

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
    pub fn answer(&self, answer: &Answer, addressee: Addressee, contract: Option<&Contract>) -> Result<Summary> {
        self.require_latest()?;
        let _lock = Lock::acquire(self.dir())?;
        let mut log = self.require_latest()?;
        let is_chosen = |item: Option<usize>| !matches!(addressee, Addressee::Item(number) if item != Some(number));
        let mut waiting = Summary::new(&log, Liveness::Idle, None).waiting;
        waiting.retain(|waiting| is_chosen(waiting.item));
        let mut items: Vec<_> = waiting.iter().map(|waiting| waiting.item).collect();
        // An approval can be taken back until the run has gone on.
        if items.is_empty() && matches!(answer, Answer::Reject { note: None }) {
            let approved = log
                .history
                .items
                .values()
                .filter(|item| item.is_at_gate && item.ending.is_none())
                .map(|item| Some(item.number));
            items.extend(approved.chain(log.history.is_answered.then_some(None)).filter(|item| is_chosen(*item)));
        }
        ensure!(!items.is_empty(), "nothing is waiting for an answer: `loopspec status` shows where the run stands");
        let numbers: Vec<_> = items.iter().flatten().map(usize::to_string).collect();
        ensure!(
            items.len() == 1 || addressee == Addressee::All,
            "the items {} are waiting: name one with `--item`, or use `--all`",
            text::some_of(&numbers)
        );
        for number in items {
            let Some(item) = number.map(|number| log.history.items[&number].clone()) else {
                record(&mut log, answer, contract)?;
                continue;
            };
            let mut own = log.of_item(&item)?;
            record(&mut own, answer, contract)?;
            log.note(Event::Item { item: item.updated(&own), checks: Vec::new(), head: None })?;
            if item.reason() != Some(Reason::Unproven)
                || own.history.ending.as_ref().is_none_or(|ending| ending.reason != Reason::Unproven)
            {
                log.note(Event::Reopened)?;
            }
        }
        let summary = Summary::new(&log, Liveness::Idle, None);
        log.write_status(&summary)?;
        Ok(summary)
    }

    /// Approves, and runs at once the gated actions that this allows. The agent is not called.
    pub fn approve_and_act(
        &self,
        approval: Approval,
        addressee: Addressee,
        contract: &Contract,
        options: &Options,
        observer: &dyn Observer,
    ) -> Result<Summary> {
        let asked = self.recorded_status()?.context(Self::NEVER_RUN)?.waiting;
        let summary = self.answer(&Answer::Approve(approval), addressee, Some(contract))?;
        let is_answered = |item| !summary.waiting.iter().any(|waiting| waiting.item == item);
        let acts = asked.iter().filter(|asked| {
            matches!(asked.question, Question::Approval(_) | Question::Doubt { .. }) && is_answered(asked.item)
        });
        for asked in acts {
            self.run(contract, &Options { single_step: true, item: asked.item, ..options.clone() }, observer)?;
        }
        self.recorded_status()?.context(Self::NEVER_RUN)
    }
}

fn record(log: &mut Log, answer: &Answer, contract: Option<&Contract>) -> Result<()> {
    let history = &log.history;
    let question = history.ending.as_ref().and_then(|ending| ending.question.clone());
    let event = match (answer, question) {
        (Answer::Reject { note: None }, _) => Event::Ended(Reason::Rejected.because("You rejected it.")),
        (Answer::Reject { note: Some(note) }, _) => {
            ensure!(
                history.gates.actions.is_empty(),
                "an action has already run, so the work cannot go on: reject with no note"
            );
            ensure!(history.items.is_empty(), "a note cannot be for a whole queue: reject with no note");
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
    };
    log.note(event)?;
    log.write_status(&Summary::new(log, Liveness::Idle, None))
}
