//! How a whole queue has ended.

use loopspec_engine::record::QueueEnd;
use loopspec_engine::text;

use crate::CheckView;

pub fn ended(done: usize, total: usize, end: &QueueEnd) -> String {
    let tally = format!("{done} of {} done", text::count(total, "item"));
    match end {
        QueueEnd::Done if total == 0 => "The list has no open item.".to_owned(),
        QueueEnd::Done => format!("{tally}."),
        QueueEnd::Unproven(count) => format!("{tally}. For {count} of them no check shows that the goal is met."),
        QueueEnd::Doubts(count) => format!("{tally}. For {count} of them there are doubts that only you can settle."),
        QueueEnd::Accepted(count) => format!("{tally}. For {count} of them that rests on your word, not on a check."),
        QueueEnd::Outdated(numbers) => format!(
            "{tally}. You changed the goal or the checks after these items had finished: {}. `loopspec run --fresh` \
             works on them again.",
            text::some_of(&Vec::from_iter(numbers.iter().map(usize::to_string)))
        ),
        QueueEnd::Capped(cap) => format!("{tally}. {}", super::capped(*cap)),
        QueueEnd::Waiting { items, .. } => format!("{tally}, and {items} waiting for you."),
        QueueEnd::Failed { first, .. } => {
            let causes =
                first.iter().map(|(number, ending)| format!("\nItem {number}: {}", super::detail(ending).trim_end()));
            format!("{tally}.{}", causes.collect::<String>())
        }
        QueueEnd::Beyond(count) => format!("{tally}. Raise `max_items` to work on {count} more."),
        QueueEnd::Undone { item, check } => format!(
            "`{}` passed for item {item}, and fails on the whole stack: a later item or an update has undone it. To have \
             that mended, use `loopspec tell --item {item} 'Make the check pass again.'` and run again.\n{}",
            check.name,
            CheckView::new(check).evidence(5)
        ),
    }
}
