//! All that is known about languages and their tools. Each language is one folder, which fills in one [`Stack`].
//!
//! The other modules answer questions by asking every stack. This crate knows nothing of loops, and starts no process.

pub mod byproducts;
pub mod calls;
pub mod detection;
pub mod environment;
mod files;
pub mod forms;
mod globs;
pub mod output;
pub mod packages;
pub mod self_running;
pub mod shortcuts;
pub mod sources;
mod stack;
pub mod suppressions;
pub mod test_cases;
pub mod tools;

mod dotnet;
mod general;
mod go;
mod javascript;
mod jvm;
mod make;
mod php;
mod python;
mod ruby;
mod rust;

pub use files::{Files, ListedFiles, NoFiles, join};
pub use general::irreversible;
pub use globs::Globs;
pub use stack::Stack;

/// Where several fit a project, their checks come in this order.
static STACKS: &[&Stack] = &[
    &rust::STACK,
    &javascript::STACK,
    &python::STACK,
    &go::STACK,
    &jvm::STACK,
    &ruby::STACK,
    &php::STACK,
    &dotnet::STACK,
    &make::STACK,
    &general::STACK,
];

#[cfg(test)]
fn seeded(cases: u32) -> proptest::prelude::ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::prelude::ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
