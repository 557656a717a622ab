//! Holds the agent to the user's tests and to the inferred protection.

mod bounds;
mod roster;
mod rust_tests;
mod users_tests;

pub use bounds::{Bounds, is_dependency_edit};
pub use roster::Roster;
#[cfg(any(test, fuzzing))]
pub use rust_tests::RustChanges;
pub use users_tests::UsersTests;
