//! A queue's list of tasks: how it is read, and what a run has seen of it.

mod parse;
mod records;
pub mod seen;

pub use parse::{Entry, MAX_BYTES, parse};

/// The planner's items, in the run's folder.
pub const PLAN: &str = "plan.json";
