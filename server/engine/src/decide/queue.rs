//! How a queue ends, from how its items have.

use super::{Terms, Used};
use crate::record::{AgentEnding, Ending, History, Item, Reason};
use crate::text;

/// An item's ending, if every other item would meet the same.
pub fn stops_the_queue(item: &History) -> Option<Ending> {
    let is_own_failure = item.last().is_some_and(|last| matches!(last.agent, AgentEnding::Failed { .. }));
    item.ending.clone().filter(|ending| match ending.reason {
        Reason::NoSandbox | Reason::Unmetered | Reason::UsageLimit => true,
        Reason::SetupFailed => item.baseline.is_none(),
        Reason::AgentError => !is_own_failure,
        _ => false,
    })
}

/// `None` while items are left that could be worked on.
pub fn queue_ending(terms: Terms, history: &History, used: Used) -> Option<Ending> {
    let count = |is_meant: &dyn Fn(&Item) -> bool| history.items.values().filter(|item| is_meant(item)).count();
    let (total, done, failed) = (history.items.len(), count(&Item::is_done), count(&Item::has_failed));
    let is_waiting = |item: &Item| item.question().is_some();
    let is_cut_short =
        |item: &Item| item.reason().is_none_or(|reason| terms.reopens(reason, item.used()) && reason.is_cap());
    let waiting = history.items.values().find(|item| is_waiting(item)).and_then(Item::reason);
    let capped = terms.shared_cap(used).filter(|_| count(&is_cut_short) > 0);
    let is_open = count(&|item| item.ending.is_none()) > 0 && !(terms.spec.queue.stack.get() && waiting.is_some());
    let tally = format!("{done} of {} done", text::count(total, "item"));
    Some(match (capped, waiting) {
        (Some(cap), _) => cap.reason.because(format!("{tally}. {}", cap.detail)),
        _ if is_open => return None,
        (_, Some(reason)) => reason.because(format!("{tally}, and {} waiting for you.", count(&is_waiting))),
        _ if failed > 0 => {
            let failures = history.items.values().filter(|item| item.has_failed()).take(3);
            let causes: String = failures
                .filter_map(|item| Some(format!("\nItem {}: {}", item.number, item.ending.as_ref()?.detail.trim_end())))
                .collect();
            let needs_commit = count(&|item| item.reason() == Some(Reason::Uncommitted)) == failed;
            (if needs_commit { Reason::Uncommitted } else { Reason::ItemsFailed }).because(format!("{tally}.{causes}"))
        }
        _ if history.beyond > 0 => {
            Reason::MaxItems.because(format!("{tally}. Raise `max_items` to work on {} more.", history.beyond))
        }
        _ if total == 0 => Reason::QueueDone.because("The list has no open item."),
        _ => match count(&|item| item.reason() == Some(Reason::Unproven)) {
            0 => Reason::QueueDone.because(format!("{tally}.")),
            unproven => Reason::Unproven
                .because(format!("{tally}. For {unproven} of them no check shows that the goal is met.")),
        },
    })
}
