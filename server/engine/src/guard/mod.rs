//! Holds the agent to the user's tests and to the inferred protection.

pub mod baseline_tests;
mod bounds;

mod users_tests;

pub use bounds::{Bounds, is_dependency_edit};

pub use users_tests::UsersTests;
