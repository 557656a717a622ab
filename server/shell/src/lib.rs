//! Parses shell commands without running them: their words, their pipelines, and whose exit status counts.

mod parse;
mod span;
mod status;
mod words;

pub use parse::{Context, Script, SimpleCommand, children, parse, tree};
pub use span::Span;
pub use words::Words;

/// `word`, quoted if a shell would need that. Letters of any alphabet stay bare, as people read the result.
pub fn quote(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "./_-=:,@+".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
