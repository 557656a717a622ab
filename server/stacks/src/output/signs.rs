//! Signs in an output that a command never got to its work.

use crate::STACKS;
use crate::stack::Output;

fn signs(list: fn(&Output) -> &'static [&'static str]) -> impl Iterator<Item = &'static &'static str> {
    STACKS.iter().flat_map(move |stack| list(&stack.output))
}

/// Whether a line of the output complains that the file or folder named `stem` cannot be loaded.
pub fn misses_module(output: &str, stem: &str) -> bool {
    // A bundler names the package whose build is missing, and not the folder.
    let is_build = ["dist", "build", "lib"].contains(&stem);
    let mut complaints =
        output.lines().filter(|line| signs(|output| output.missing_module).any(|sign| line.contains(sign)));
    complaints.any(|line| line.contains(stem) || (is_build && line.contains("entry for package")))
}

pub fn misses_runner(output: &str) -> bool {
    signs(|output| output.missing_runner).any(|sign| output.trim_end().ends_with(sign))
}

pub fn misses_given_path(output: &str) -> bool {
    signs(|output| output.missing_path).any(|sign| output.contains(sign))
}

/// Whether the output of a failed command names this file of the project.
pub fn names_file(output: &str, path: &str) -> bool {
    let mut words = output.split(|c: char| c.is_whitespace() || "\"'`():,".contains(c));
    let mut other_names = STACKS.iter().filter_map(|stack| stack.output.names_missing_file);
    (path.contains('/') && words.any(|word| word.ends_with(path))) || other_names.any(|names| names(output, path))
}

pub fn ran_to_end(output: &str) -> bool {
    signs(|output| output.ran_to_end).any(|sign| output.contains(sign))
}
