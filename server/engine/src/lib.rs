//! Runs a loop spec. A [`Loop`] is the handle for everything that can be done with one spec's runs.
//!
//! Data flows one way: spec → events → [`History`](record::History) → [`Summary`].

mod agents;
mod apply;
mod contract;
mod decide;
mod doctor;
mod git;
mod guard;
mod handle;
mod output;
mod project;
mod prompt;
mod record;
mod run;
mod secrets;
pub mod text;
mod workspace;

pub use contract::Contract;
pub use doctor::{Diagnosis, doctor};
pub use handle::{Loop, Revision};
pub use project::Project;
pub use record::{
    CheckResult, Failure, Iteration, Liveness, Outcome, Reason, Stage, Summary, Verdict, Violation, ViolationKind,
};
pub use run::{Observer, Options, Probe};
