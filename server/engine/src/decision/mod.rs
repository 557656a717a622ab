//! Every decision about a run, as pure functions of the spec, the history and the checks' results.

mod ending;
pub mod evidence;
mod keeping;
mod limits;
mod questions;
mod queue;
#[cfg(test)]
mod tests;

pub use ending::ending;
pub use keeping::{Keeping, Work, could_end, keeping, refusal_by_guardrail, refusal_by_size};
pub use limits::Limits;
pub use questions::{are_gates_due, is_escalated, may_escalate, pending_handoff};
pub use queue::{end_of_finished_queue, queue_ending, stops_the_queue};
