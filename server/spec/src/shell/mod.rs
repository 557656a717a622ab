//! Reads shell commands without running them: what they call, through wrappers, package scripts and make targets.

mod expand;
mod interpreters;
mod makefile;
mod parse;
mod status;
mod tox;
mod words;

pub use expand::{Call, Expander, Expansion};
pub(crate) use interpreters::python_module;
pub use parse::{Context, Script, SimpleCommand, parse};
pub(crate) use parse::{children, tree};
pub use words::Words;

/// `word`, quoted if a shell would need that.
pub fn quote(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "./_-=:,@+".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
