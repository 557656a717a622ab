//! The ways of calling a tool that matter in a loop, as data.

mod acting;
mod judging;
mod waiting;

use std::collections::HashMap;
use std::sync::LazyLock;

use Habit::*;
use Remedy::*;

use crate::shell::Words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Habit {
    /// It exits with 0 whatever it finds.
    IgnoresFailure,
    SkipsTests,
    /// It changes the files that it looks at.
    Rewrites,
    /// It waits for a person, or never ends.
    Waits,
    /// It does what this verb says, and that cannot be undone.
    Acts(&'static str),
}

/// What makes a call fit for a check.
#[derive(Clone, Copy, Debug)]
pub enum Remedy {
    Unknown,
    /// Leave out the word that gives it the habit.
    Drop,
    /// Write this in place of that word.
    Swap(&'static str),
    Add(&'static str),
}

/// A habit; the command, as for [`Words::strip`]; arguments of which it takes one, if any are listed; arguments that
/// make it harmless; and the remedy. Arguments are separated by spaces.
struct Form(Habit, &'static str, &'static str, &'static str, Remedy);

/// For spellings that mean the same in every tool that has them.
const ANY: &str = "*";
const MAVEN: &str = "mvn|mvnw";
const GRADLE: &str = "gradle|gradlew";

static BY_PROGRAM: LazyLock<HashMap<&str, Vec<&Form>>> = LazyLock::new(|| {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for form in [judging::FORMS, waiting::FORMS, acting::FORMS].into_iter().flatten() {
        let programs = form.1.split(' ').next().unwrap_or_default().split('|');
        programs.for_each(|program| index.entry(program).or_default().push(form));
    }
    index
});

/// A habit that a call has.
#[derive(Clone, Debug)]
pub struct Found {
    pub habit: Habit,
    pub remedy: Remedy,
    /// The words that give it the habit: an argument with its value, or else the last word of the command's name.
    pub words: std::ops::Range<usize>,
}

pub fn habits(words: &Words) -> impl Iterator<Item = Found> {
    let takes_any_text = || super::is_plumbing(words) || words.is("grep|rg|test|git|find|sed|make|just|cd");
    let forms = [words.program(), ANY].into_iter().filter_map(|program| BY_PROGRAM.get(program)).flatten();
    forms.filter_map(move |&&Form(habit, command, with, unless, remedy)| {
        let end = words.strip(command)?;
        let given = |options: &str| options.split_ascii_whitespace().find_map(|option| words.find(option));
        let cause = if with.is_empty() { end - 1..end } else { given(with)? };
        let is_harmless =
            given(unless).or_else(|| given("--help --version")).is_some() || (command == ANY && takes_any_text());
        (!is_harmless).then_some(Found { habit, remedy, words: cause })
    })
}
