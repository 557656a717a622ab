//! Works through a list. Each item is a run of its own; the caps on time and spend are shared.

mod dispatch;
mod items;
mod source;
mod worker;

use anyhow::{Result, ensure};

pub use source::read_list;

use crate::context::Context;
use crate::contract::{recorded_spec, work_digests};
use crate::decision::queue_ending;
use crate::record::{Cause, Ending, History, Item, QueueEnd, Stage};
use crate::run::{Order, Run};

/// Results that lie on one branch cannot be made to lie on many, nor the other way.
pub fn ensure_same_shape(run: &Run) -> Result<()> {
    let history = run.history();
    let spec = &run.context.contract.spec;
    let is_alike = match history.items.values().find_map(|item| item.branch.as_ref()) {
        Some(branch) => spec.has("queue") && (*branch == history.start.branch) == spec.queue.stack.get(),
        None => !spec.has("queue") || history.iterations == 0,
    };
    ensure!(is_alike, "`[queue]` and `stack` cannot be added or removed in mid-run: undo that, or use `--fresh`");
    Ok(())
}

/// Gives the queue's ending, unless it is still open. `had_finished` says that it only looks for new tasks.
pub fn work(order: Order, run: &mut Run, had_finished: bool) -> Result<Option<Ending>> {
    if run.history().items.is_empty() || run.context.limits().shared_cap(run.used()).is_none() {
        let listed = read_list(&run.context, run.history(), had_finished)?;
        items::take_in(run, listed)?;
        run.announce_work();
    }
    // One item's own run knows when to stop short of the agent.
    if (!order.options.without_agent || order.options.item.is_some())
        && let Some(ending) = dispatch::work_on_due_items(order, run)?
    {
        return Ok(Some(ending));
    }
    let Some(mut cause) = queue_ending(run.context.limits(), run.history(), run.used()) else { return Ok(None) };
    if cause.reason().is_success()
        && let Cause::Queue { end, .. } = &mut cause
    {
        if let Some(undone) = undone_item(run)? {
            *end = undone;
        } else if let Some(outdated) = outdated_items(run)? {
            *end = outdated;
        }
    }
    Ok(Some(cause.into()))
}

/// In a stack: those that have been worked on, for the next one to learn from.
pub fn earlier_items(context: &Context, history: &History) -> Vec<Item> {
    let is_stack = context.contract.spec.queue.stack.get();
    history.items.values().filter(|item| is_stack && item.ending.is_some()).cloned().collect()
}

/// In a stack, a later item or an update may have undone an earlier item.
fn undone_item(run: &mut Run) -> Result<Option<QueueEnd>> {
    let history = run.history();
    let may_be_undone = history.unchecked.is_some() || (history.items.len() > 1 && run.checks_may_read_the_task()?);
    if !history.has_changes() || !may_be_undone {
        return Ok(None);
    }
    let failure = run.recheck(&history.head.id.clone(), Stage::CleanCheckout)?;
    Ok(failure.map(|(item, check)| QueueEnd::Undone { item: item.unwrap_or_default(), check: check.into() }))
}

/// An item that finished under another goal or other checks is no evidence for these.
fn outdated_items(run: &Run) -> Result<Option<QueueEnd>> {
    let current = &run.context.contract.work.spec;
    let mut outdated = Vec::new();
    for item in run.history().items.values().filter(|item| item.work.as_ref() != Some(current)) {
        let history = run.journal.log().of_item(item)?.history;
        if !work_digests(&history, &recorded_spec(&history)).contains(current) {
            outdated.push(item.number);
        }
    }
    Ok((!outdated.is_empty()).then_some(QueueEnd::Outdated(outdated)))
}
