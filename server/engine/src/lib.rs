//! Runs a loop spec. A [`Loop`] is the handle for everything that can be done with one spec's runs.
//!
//! The engine names no language or tool, and words no result: it records facts, and a [`Wording`] puts them into
//! sentences. Each module uses only those of its own group and of the groups above it here, never in a circle.
//! `tests/architecture` checks the names and the circles.

// Plumbing.
mod git;
mod line_diff;
mod machine;
mod mode;
mod os;
mod paths;
mod project;
mod secrets;
pub mod text;
mod untrusted;

// What is known of a run, and what follows from it.
mod contract;
mod decision;
mod live_log;
mod observer;
pub mod record;
mod status;
mod steering;
mod task_list;

// What a run's commands need.
mod agent_call;
mod agents;
mod candidate;
mod context;
mod guard;
mod hunks;
mod prompt;
mod read_marks;
mod supervisor;
mod unsandboxed;
mod workbench;
mod workspace;

// The parts of a run.
mod abandoned;
mod attempt;
mod driver;
mod dry_run;
mod evaluation;
mod gates;
mod journal;
mod queue;
mod run;

// What a person does with runs.
mod apply;
mod doctor;
mod export;
mod freshness;
mod runs;

pub use agents::{login_advice, spend_in_stream};
pub use apply::{Applied, Unverified};
pub use contract::Contract;
pub use doctor::{Diagnosis, doctor, installed_presets};
pub use dry_run::Probe;
pub use export::{Export, Schedule};
pub use hunks::Hunk;
pub use live_log::LiveReader;
pub use machine::cache_dir;
pub use observer::{Observer, Wording};
pub use project::Project;
pub use run::Options;
pub use runs::{
    Addressee, Answer, Approval, Committed, Delivery, Loop, Moved, Owner, ReviewedFile, ReviewedHunk, Revision,
    Selection, Sides, leave_terminal,
};
pub use status::{Caps, NotifyProblem, Outdated, RunStatus, Waiting};
pub use task_list::parse as parse_task_list;

#[cfg(test)]
fn seeded(cases: u32) -> proptest::prelude::ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::prelude::ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
