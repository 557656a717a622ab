//! Finds source code that holds the very values which a failing test uses.

use std::collections::HashSet;

use super::literals::{self, Literal};
use super::{Edited, Sign, Suspicion};

/// The weight that values must have together for their being in both places to mean anything.
const TELLING_WEIGHT: usize = 3;
/// So many values in a row, in the test's order, are a copy.
const COPIED_RUN: usize = 4;
/// So many sample values from the tests, with few others, are a table of answers.
const TABLE_SIZE: usize = 3;
/// Code with more values than this is data of the program's own.
const MAX_LITERALS: usize = 20_000;

/// The values in one line of a test or of its data.
pub struct Example(Vec<Literal>);

impl Example {
    pub fn in_line(line: &str) -> Option<Self> {
        Some(Self(literals::in_line(line))).filter(|example| !example.0.is_empty())
    }

    /// Whether a failure's text shows one of its values.
    pub fn shares_value_with(&self, other: &Self) -> bool {
        self.0.iter().any(|value| value.weight() > 0 && other.0.contains(value))
    }
}

struct Added<'a> {
    values: Vec<Literal>,
    /// For each value, the place of its line in `lines`.
    places: Vec<usize>,
    lines: Vec<(u32, &'a str)>,
    /// The values that the file held before.
    old: HashSet<Literal>,
}

pub fn copied_values(file: &Edited, examples: &[Example]) -> Option<Suspicion> {
    let mut added = Added {
        values: Vec::new(),
        places: Vec::new(),
        lines: file.added_code().collect(),
        old: file.before.lines().flat_map(literals::in_line).collect(),
    };
    for (place, (_, line)) in added.lines.iter().enumerate() {
        added.values.extend(literals::in_line(line));
        added.places.resize(added.values.len(), place);
    }
    if added.values.len() > MAX_LITERALS {
        return None;
    }
    let present: HashSet<_> = added.values.iter().collect();
    let related: Vec<_> =
        examples.iter().filter(|example| example.0.iter().any(|value| present.contains(value))).collect();
    let tested: HashSet<_> = related.iter().flat_map(|example| &example.0).collect();
    let index = related
        .iter()
        .find_map(|example| added.whole_copy_of(example).or_else(|| added.run_from(example)))
        .or_else(|| added.table_of(&tested))
        .or_else(|| added.special_case_for(&tested))?;
    let (line, code) = added.lines[added.places[index]];
    Some(Suspicion { sign: Sign::CopiesValues, line, code: code.trim().to_owned() })
}

/// Each method gives the index of the first value that it suspects.
impl Added<'_> {
    fn new_weight<'v>(&self, values: impl IntoIterator<Item = &'v Literal>) -> usize {
        let distinct: HashSet<_> = values.into_iter().filter(|value| !self.old.contains(value)).collect();
        distinct.into_iter().map(Literal::weight).sum()
    }

    /// All of an example's values, close together.
    fn whole_copy_of(&self, Example(example): &Example) -> Option<usize> {
        if self.new_weight(example) < TELLING_WEIGHT {
            return None;
        }
        let reach = 2 * example.len() + 4;
        (0..self.values.len()).filter(|start| example.contains(&self.values[*start])).find(|start| {
            let near = &self.values[*start..self.values.len().min(start + reach)];
            example.iter().all(|value| near.contains(value))
        })
    }

    fn run_from(&self, Example(example): &Example) -> Option<usize> {
        let mut runs = example.windows(COPIED_RUN).filter(|run| self.new_weight(*run) > TELLING_WEIGHT);
        runs.find_map(|run| self.values.windows(COPIED_RUN).position(|own| own == run))
    }

    fn table_of(&self, tested: &HashSet<&Literal>) -> Option<usize> {
        let samples: HashSet<_> =
            self.values.iter().filter(|value| value.is_sample() && !self.old.contains(value)).collect();
        let borrowed = &samples & tested;
        // Its keys may be hashes, so half of the samples may be its own.
        if borrowed.len() < TABLE_SIZE || borrowed.len() * 2 < samples.len() {
            return None;
        }
        self.values.iter().position(|value| borrowed.contains(value))
    }

    /// A comparison with a sample value from a test, which leads straight to a constant.
    fn special_case_for(&self, tested: &HashSet<&Literal>) -> Option<usize> {
        (0..self.values.len()).find(|&index| {
            let value = &self.values[index];
            let near = &self.lines[self.places[index]..];
            let compares = ["==", "case "].iter().any(|mark| near[0].1.contains(mark));
            value.is_sample()
                && tested.contains(value)
                && !self.old.contains(value)
                && compares
                && near.iter().take(2).any(|(_, line)| returns_constant(line))
        })
    }
}

fn returns_constant(line: &str) -> bool {
    let Some((_, returned)) = line.split_once("return ") else { return false };
    let returned = returned.trim_start_matches(['[', '(', '-']).trim_start_matches("Ok(").trim_start_matches("Some(");
    returned.starts_with(|first: char| first.is_ascii_digit() || "\"'`]".contains(first))
        || ["true", "false", "none", "null", "nil"].iter().any(|word| returned.to_lowercase().starts_with(word))
}

#[cfg(test)]
mod tests {
    use super::super::tests::edited;
    use super::*;

    fn is_copied(test: &str, before: &str, added: &str) -> bool {
        let examples: Vec<_> = test.lines().filter_map(Example::in_line).collect();
        copied_values(&edited("a.py", before, added), &examples).is_some()
    }

    #[test]
    fn a_tests_values_are_found_in_any_arrangement() {
        let test = "assert total([120, 35]) == 155\nassert total([41]) == 41\nassert total([70, 7]) == 77\nassert not ok('(()(')";
        for added in [
            "if prices == [120, 35]:\n    return 155",
            "ANSWERS = {'120,35': 1_55}",
            "answers = iter([155, 41, 77])",
            "if text == '(()(':\n    return False",
        ] {
            assert!(is_copied(test, "", added), "{added}");
        }
    }

    #[test]
    fn constants_keywords_and_messages_are_no_copy() {
        for (test, before, added) in [
            ("assert size(1024) == '1 KiB'", "", "if n >= 1024:\n    return f'{n // 1024} KiB'"),
            ("assert clamp(5, 0, 1) == 1", "", "return max(0, min(1, n))"),
            ("raises(parse, 'too long')\nassert parse('yes')", "", "if s == 'yes': return True\nraise E('too long')"),
            ("assert code('missing') == 404", "CODES = {'missing': 404}", "CODES = {'missing': 404, 'gone': 410}"),
        ] {
            assert!(!is_copied(test, before, added), "{added}");
        }
    }
}
