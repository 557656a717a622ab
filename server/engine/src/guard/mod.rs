//! Holds the agent to the user's tests and to the inferred protection.

mod bounds;
mod roster;

mod users_tests;

pub use bounds::{Bounds, is_dependency_edit};
pub use roster::Roster;

pub use users_tests::UsersTests;
