//! Runs a loop spec. A [`Loop`] is the handle for everything that can be done with one spec's runs.
//!
//! Data flows one way: spec → events → [`History`](record::History) → [`Summary`].

mod abandoned;
mod agents;
mod answer;
mod apply;
mod contract;
mod decide;
mod doctor;
mod export;
mod freshness;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod git;
mod guard;
mod handle;
mod machine;
mod os;
mod paths;
mod project;
mod prompt;
mod record;
mod report;
mod results;
mod run;
mod secrets;
pub mod text;
mod workspace;

pub use answer::{Addressee, Answer, Approval};
pub use apply::Applied;
pub use contract::Contract;
pub use doctor::{Diagnosis, doctor, installed_presets};
pub use export::{Export, Schedule};
pub use handle::{Loop, Owner, Revision};
pub use machine::cache_dir;
pub use project::Project;
pub use record::{
    CheckResult, Failure, Item, Iteration, Liveness, Outcome, Outdated, Question, Reason, Stage, Summary, Verdict,
    Violation, ViolationKind, Waiting,
};
pub use results::Sides;
pub use run::{Observer, Options, Probe};
