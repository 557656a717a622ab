//! How a queue ends, from how its items have.

use super::Limits;
use crate::record::{Cause, Ending, History, Item, QueueEnd, Reason, Used};

const MAX_LISTED_FAILURES: usize = 3;

/// An item's ending, if every other item would meet the same.
pub fn stops_the_queue(item: &History) -> Option<Ending> {
    item.ending.clone().filter(|ending| match ending.reason() {
        Reason::NoSandbox | Reason::Unmetered | Reason::UsageLimit | Reason::NeedsPackages => true,
        Reason::SetupFailed => item.baseline.is_none(),
        Reason::AgentError => !item.last().is_some_and(|last| last.agent.has_crashed()),
        _ => false,
    })
}

/// `None` while items are left that could be worked on.
pub fn queue_ending(limits: Limits, history: &History, used: Used) -> Option<Cause> {
    let done = history.items.values().filter(|item| item.is_done()).count();
    Some(Cause::Queue { done, total: history.items.len(), end: queue_end(limits, history, used)? })
}

fn queue_end(limits: Limits, history: &History, used: Used) -> Option<QueueEnd> {
    let items = || history.items.values();
    let is_cut_short =
        |item: &Item| item.reason().is_none_or(|reason| reason.is_cap() && limits.reopens(reason, item.used()));
    if let Some(cap) = limits.shared_cap(used)
        && items().any(is_cut_short)
    {
        return Some(QueueEnd::Capped(cap));
    }
    let waiting: Vec<_> = items().filter(|item| item.question().is_some()).filter_map(Item::reason).collect();
    let is_held_up = limits.spec.queue.stack.get() && !waiting.is_empty();
    if items().any(|item| item.ending.is_none()) && !is_held_up {
        return None;
    }
    if let Some(&reason) = waiting.first() {
        return Some(QueueEnd::Waiting { reason, items: waiting.len() });
    }
    let failed: Vec<_> = items().filter(|item| item.has_failed()).collect();
    if !failed.is_empty() {
        let first =
            failed.iter().take(MAX_LISTED_FAILURES).filter_map(|item| Some((item.number, item.ending.clone()?)));
        let only_uncommitted = failed.iter().all(|item| item.reason() == Some(Reason::Uncommitted));
        return Some(QueueEnd::Failed { only_uncommitted, first: first.collect() });
    }
    if history.beyond > 0 {
        return Some(QueueEnd::Beyond(history.beyond));
    }
    Some(end_of_finished_queue(history))
}

/// For a queue whose items are all done.
pub fn end_of_finished_queue(history: &History) -> QueueEnd {
    let count = |reason| history.items.values().filter(|item| item.reason() == Some(reason)).count();
    match [Reason::Doubts, Reason::Unproven, Reason::Accepted].map(count) {
        [0, 0, 0] => QueueEnd::Done,
        [0, 0, accepted] => QueueEnd::Accepted(accepted),
        [0, unproven, _] => QueueEnd::Unproven(unproven),
        [doubted, ..] => QueueEnd::Doubts(doubted),
    }
}
