//! The ways of calling a tool that matter in a loop, as data.

use std::collections::HashMap;
use std::sync::LazyLock;

use loopspec_shell::Words;

use crate::STACKS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It exits with 0 whatever it finds.
    IgnoresFailure,
    SkipsTests,
    /// It changes the files that it looks at.
    Rewrites,
    /// It waits for a person, or never ends.
    Waits,
    /// It drops all the data of whichever database its settings name.
    WipesDatabase,
    /// It does what this verb says, and that cannot be undone.
    Acts(&'static str),
}

/// What makes a call fit for a check.
#[derive(Clone, Copy, Debug)]
pub enum Remedy {
    Unknown,
    /// Leave out the word that gives it the effect.
    Drop,
    /// Write this in place of that word.
    Swap(&'static str),
    Add(&'static str),
    /// It repeats another command, which this finds, and which is to stand in its place.
    Unwrap(fn(&Words) -> Option<String>),
}

/// A row of a stack's table. Its columns are:
///
/// 1. the effect
/// 2. a command pattern
/// 3. the arguments that cause the effect, of which one is enough; with none, the command always has it
/// 4. the arguments that make it harmless
/// 5. the remedy
pub struct Form(pub Effect, pub &'static str, pub &'static str, pub &'static str, pub Remedy);

/// For spellings that mean the same in every tool that has them.
pub const ANY: &str = "*";

static BY_PROGRAM: LazyLock<HashMap<&str, Vec<&Form>>> = LazyLock::new(|| {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for form in STACKS.iter().flat_map(|stack| stack.commands.forms) {
        let programs = form.1.split(' ').next().unwrap_or_default().split('|');
        programs.for_each(|program| index.entry(program).or_default().push(form));
    }
    index
});

/// An effect that a call has.
#[derive(Clone, Debug)]
pub struct Found {
    pub effect: Effect,
    pub remedy: Remedy,
    /// The words that give it the effect: an argument with its value, or else the last word of the command's name.
    pub words: std::ops::Range<usize>,
}

pub fn effects(words: &Words) -> impl Iterator<Item = Found> {
    let takes_any_text = || crate::tools::is_plumbing(words) || words.is("grep|rg|test|git|find|sed|make|just|cd");
    let forms = [words.program(), ANY].into_iter().filter_map(|program| BY_PROGRAM.get(program)).flatten();
    forms.filter_map(move |&&Form(effect, command, with, unless, remedy)| {
        let end = words.strip(command)?;
        let given = |options: &str| options.split_ascii_whitespace().find_map(|option| words.find(option));
        let cause = if with.is_empty() { end - 1..end } else { given(with)? };
        let is_harmless =
            given(unless).or_else(|| given("--help --version")).is_some() || (command == ANY && takes_any_text());
        (!is_harmless).then_some(Found { effect, remedy, words: cause })
    })
}
