//! Reads shell commands without running them: what they call, through wrappers, package scripts and make targets.

mod expand;
mod makefile;
mod parse;
mod words;

pub use expand::{Call, Expander, Expansion};
pub use parse::{Context, Script, SimpleCommand, parse};
pub use words::Words;
