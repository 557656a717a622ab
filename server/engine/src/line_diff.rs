//! Compares two texts.

use std::ops::Range;
use std::time::Duration;

use similar::{DiffTag, TextDiff};

/// After this long the comparison gives a coarser answer, which is still right.
const PATIENCE: Duration = Duration::from_millis(500);

/// Lines of the old text, and those that stand in their place in the new one, counted from 0.
pub struct Replacement {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

pub fn replacements(before: &[&str], after: &[&str]) -> Vec<Replacement> {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(before, after);
    let changed = diff.ops().iter().filter(|operation| operation.tag() != DiffTag::Equal);
    changed.map(|operation| Replacement { old: operation.old_range(), new: operation.new_range() }).collect()
}

/// Each with its number, counted from 1.
pub fn added_lines<'a>(before: &str, after: &'a str) -> Vec<(u32, &'a str)> {
    let after = lines(after);
    let added = replacements(&lines(before), &after).into_iter().flat_map(|replacement| replacement.new);
    added.map(|index| (index as u32 + 1, after[index].trim_end())).collect()
}

/// A line of `after`, counted from 1.
pub fn first_difference(before: &str, after: &str) -> u32 {
    let same = before.lines().zip(after.lines()).take_while(|(old, new)| old == new).count();
    (same + 1).min(after.lines().count().max(1)) as u32
}

/// How much of their words the texts share, from 0 to 1.
pub fn likeness(one: &str, other: &str) -> f32 {
    let [one, other] = [one, other].map(|text| {
        Vec::from_iter(text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty()))
    });
    TextDiff::configure().timeout(PATIENCE).diff_slices(&one, &other).ratio()
}
