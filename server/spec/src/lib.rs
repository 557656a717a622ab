//! Text to a typed spec with spans, and the findings about it.
//!
//! This crate starts no process and knows no protocol. It sees a project only through [`Files`].

mod analysis;
pub mod edit;
mod files;
mod finding;
pub mod forecast;
pub mod format;
mod globs;
pub mod manual;
pub mod prices;
pub mod protection;
pub mod rules;
pub mod schema;
pub mod shell;
mod span;
pub mod syntax;
pub mod template;
#[cfg(test)]
mod testing;
pub mod tools;

pub use analysis::Analysis;
pub use files::{Files, NoFiles, join};
pub use finding::{Finding, Fix, Severity};
pub use format::Spec;
pub use globs::Globs;
pub use span::Span;

/// Whether a file of this name is a loop spec.
pub fn is_spec_name(file_name: &str) -> bool {
    file_name == "loop.toml" || file_name.ends_with(".loop.toml")
}
