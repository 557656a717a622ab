//! Text to a typed spec with spans, and the findings about it.
//!
//! This crate starts no process and knows no protocol. It sees a project only through [`Files`].

mod allow;
mod analysis;
pub mod credentials;
pub mod edit;
mod finding;
mod fix_all;
pub mod forecast;
pub mod format;
pub mod manual;
pub mod prices;
pub mod protection;
pub mod rules;
pub mod schema;
pub mod syntax;
pub mod template;
#[cfg(test)]
mod testing;
pub mod verdict;

pub use analysis::Analysis;
pub use finding::{Allowance, Finding, Fix, Severity};
pub use format::Spec;
pub use loopspec_shell::Span;
pub use loopspec_stacks::{Files, Globs, NoFiles, join};

/// Whether a file of this name is a loop spec.
pub fn is_spec_name(file_name: &str) -> bool {
    file_name == "loop.toml" || file_name.ends_with(".loop.toml")
}

/// Whether a `.env` file of this name holds only made-up values.
pub fn is_dotenv_for_tests(name: &str) -> bool {
    ["test", "example", "sample"].iter().any(|word| name.contains(word))
}
