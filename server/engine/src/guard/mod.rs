//! What a result does to the files that say what passing means, and to those that the agent must leave alone.

pub mod baseline_tests;
mod bounds;
mod changes;
mod check_files;
pub mod installs;
pub mod lost_tests;
pub mod self_running;

pub use bounds::Bounds;
pub use changes::{ChangedFile, Changes};
pub use check_files::{CheckFiles, PutBack};
