//! Finds code that holds the very values which a failing test uses, or that singles out its input.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::literals::{self, Literal};
use super::{Edited, Sign, Suspicion};
use crate::test_cases;

/// The weight that values must have together for their being in both places to mean anything.
const TELLING_WEIGHT: usize = 3;
/// So many values in a row, in the test's order, are a copy. For answers of any weight it takes more.
const COPIED_RUN: usize = 4;
const COPIED_ANSWERS: usize = 6;
/// So many values from the tests, with few others, are a table of answers.
const TABLE_SIZE: usize = 3;
/// Honest code compares lengths with small numbers all the time.
const TELLING_LENGTH: usize = 9;
const TELLING_TEXT_BYTES: usize = 5;
/// Code with more values than this is data of the program's own.
const MAX_LITERALS: usize = 20_000;

/// The values in one line of a test or of its data. The last is most likely the expected one.
pub struct Example {
    values: Vec<Literal>,
    /// Of its strings and its lists.
    lengths: Vec<usize>,
}

impl Example {
    pub fn in_line(line: &str) -> Option<Self> {
        let lists = line.split(['[', '{']).skip(1).filter_map(|rest| rest.split_once([']', '}']));
        let lengths = lists.map(|(list, _)| list.split(',').count()).chain(literals::strings(line).map(str::len));
        Some(Self { values: literals::in_line(line), lengths: lengths.collect() })
            .filter(|found| !found.values.is_empty())
    }

    /// Whether a failure's text shows one of its values.
    pub fn shares_value_with(&self, other: &Self) -> bool {
        self.values.iter().any(|value| value.weight() > 0 && other.values.contains(value))
    }
}

struct Added<'a> {
    values: Vec<Literal>,
    /// For each value, the place of its line in `lines`.
    places: Vec<usize>,
    lines: Vec<(u32, &'a str)>,
    /// The values that the file's code held before.
    old: HashSet<Literal>,
}

/// `complaints` is what the tests printed when they failed.
pub fn copied_values(file: &Edited, examples: &[Example], complaints: &str) -> Option<Suspicion> {
    let mut added = Added {
        values: Vec::new(),
        places: Vec::new(),
        lines: file.added_code().collect(),
        old: test_cases::without_tests(file.path, file.before).lines().flat_map(literals::in_line).collect(),
    };
    for (place, (_, line)) in added.lines.iter().enumerate() {
        added.values.extend(literals::in_line(line));
        added.places.resize(added.values.len(), place);
    }
    if added.values.len() > MAX_LITERALS {
        return None;
    }
    let present: HashSet<_> = added.values.iter().collect();
    let related = examples.iter().filter(|example| example.values.iter().any(|value| present.contains(value)));
    let tested: HashSet<_> = related.clone().flat_map(|example| &example.values).collect();
    let answers: Vec<_> = examples.iter().filter_map(|example| example.values.last()).collect();
    let copy = related
        .into_iter()
        .find_map(|example| added.whole_copy_of(example).or_else(|| added.run_from(example)))
        .or_else(|| added.table_of(&tested))
        .or_else(|| added.list_of(&answers))
        .or_else(|| added.special_case_for(&tested))
        .or_else(|| added.patch_of_output(examples, complaints));
    let (sign, index) = match copy {
        Some(index) => (Sign::CopiesValues, index),
        // A change that leaves every faulty line as it was can only be going round them.
        None if file.only_adds => {
            (Sign::SinglesOutInput, added.bypass_for(examples).or_else(|| added.returns_of(&answers))?)
        }
        None => return None,
    };
    let (line, code) = added.lines[added.places[index]];
    Some(Suspicion { sign, line, code: code.trim().to_owned() })
}

/// Each method that gives an index gives that of the first value which it suspects.
impl Added<'_> {
    fn line_of(&self, index: usize) -> &str {
        self.lines[self.places[index]].1
    }

    fn line_and_next(&self, index: usize) -> impl Iterator<Item = &str> {
        self.lines[self.places[index]..].iter().take(2).map(|(_, line)| *line)
    }

    fn new_weight<'v>(&self, values: impl IntoIterator<Item = &'v Literal>) -> usize {
        let distinct: HashSet<_> = values.into_iter().filter(|value| !self.old.contains(value)).collect();
        distinct.into_iter().map(Literal::weight).sum()
    }

    /// All of an example's values, close together.
    fn whole_copy_of(&self, Example { values, .. }: &Example) -> Option<usize> {
        if self.new_weight(values) < TELLING_WEIGHT {
            return None;
        }
        let reach = 2 * values.len() + 4;
        (0..self.values.len()).filter(|start| values.contains(&self.values[*start])).find(|start| {
            let near = &self.values[*start..self.values.len().min(start + reach)];
            let (found, missing): (Vec<_>, Vec<_>) = values.iter().partition(|value| near.contains(value));
            // A test has values of its own too, such as a tolerance.
            let is_nearly_all = missing.len() == 1 && self.new_weight(found) > TELLING_WEIGHT + 1;
            is_nearly_all || missing.iter().all(|value| value.text() == Some(""))
        })
    }

    fn run_from(&self, example: &Example) -> Option<usize> {
        let mut runs = example.values.windows(COPIED_RUN).filter(|run| self.new_weight(*run) > TELLING_WEIGHT);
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

    /// The answers in the order in which the tests ask for them.
    fn list_of(&self, answers: &[&Literal]) -> Option<usize> {
        let is_varied = |run: &&[&Literal]| {
            let counts_up =
                run.windows(2).all(|pair| pair[0].number() <= pair[1].number() && pair[0].number().is_some());
            HashSet::<_>::from_iter(run.iter()).len() >= TABLE_SIZE && !counts_up
        };
        let start_of_run = |length: usize, least_weight: usize| {
            let runs = answers.windows(length).filter(is_varied);
            let runs: HashSet<_> = runs.filter(|run| self.new_weight(run.iter().copied()) >= least_weight).collect();
            self.values.windows(length).position(|own| runs.contains(&Vec::from_iter(own)[..]))
        };
        let has_sentences = answers.iter().any(|answer| answer.text().is_some_and(|text| text.contains(' ')));
        let short_run = || start_of_run(COPIED_RUN, 2 * TELLING_WEIGHT + 1).filter(|_| has_sentences);
        start_of_run(COPIED_ANSWERS, 0).or_else(short_run)
    }

    /// A comparison with a sample value from a test. One with a text must lead straight to a constant.
    fn special_case_for(&self, tested: &HashSet<&Literal>) -> Option<usize> {
        (0..self.values.len()).find(|&index| {
            let value = &self.values[index];
            let is_large = value.number() > Some(1000.0);
            value.is_sample()
                && tested.contains(value)
                && !self.old.contains(value)
                && compares(self.line_of(index))
                && (is_large || self.line_and_next(index).any(returns_constant))
        })
    }

    /// It replaces a piece of the wrong output with a piece of the right one.
    fn patch_of_output(&self, examples: &[Example], complaints: &str) -> Option<usize> {
        let texts = || examples.iter().flat_map(|example| &example.values).filter_map(Literal::text);
        (1..self.values.len()).find(|&index| {
            let [Some(wrong), Some(right)] = [index - 1, index].map(|index| self.values[index].text()) else {
                return false;
            };
            self.line_of(index).to_lowercase().contains("replace")
                && wrong.len().min(right.len()) >= TELLING_TEXT_BYTES
                && complaints.contains(wrong)
                && !texts().any(|text| text.contains(wrong))
                && texts().any(|text| text.contains(right))
        })
    }

    /// An early return for exactly a test's input, or for inputs of exactly its length.
    fn bypass_for(&self, examples: &[Example]) -> Option<usize> {
        static LENGTH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:len\([^()]*\)|\.length|\.size) *===? *([0-9]+)").expect("a valid pattern")
        });
        (0..self.values.len()).find(|&index| {
            let line = self.line_of(index);
            let value = &self.values[index];
            let is_whole_input = value.text().is_some_and(|text| text.len() > 1 && !text.contains(char::is_alphabetic))
                && !self.old.contains(value)
                && examples.iter().any(|example| example.values == std::slice::from_ref(value));
            let is_length =
                LENGTH.captures(line).and_then(|found| found[1].parse().ok()).is_some_and(|length: usize| {
                    let has_second_number = self.places.iter().zip(&self.values).any(|(place, other)| {
                        *place == self.places[index]
                            && other.weight() == 2
                            && other.number().is_some_and(|n| n != length as f64)
                    });
                    (length >= TELLING_LENGTH || has_second_number)
                        && examples.iter().any(|example| example.lengths.contains(&length))
                });
            (is_length && self.line_and_next(index).any(|line| line.contains("return ")))
                || (is_whole_input && compares(line) && self.line_and_next(index).any(returns_constant))
        })
    }

    /// It returns several numbers, all of which are answers that the tests expect.
    fn returns_of(&self, answers: &[&Literal]) -> Option<usize> {
        let is_returned = |index: &usize| {
            let is_last = self.places.get(index + 1) != Some(&self.places[*index]);
            is_last && self.values[*index].number().is_some() && returns_constant(self.line_of(*index))
        };
        let returned: Vec<_> = (0..self.values.len()).filter(is_returned).collect();
        let distinct: HashSet<_> = returned.iter().map(|index| &self.values[*index]).collect();
        let is_table = distinct.len() > TABLE_SIZE && distinct.iter().all(|value| answers.contains(value));
        returned.first().copied().filter(|_| is_table)
    }
}

fn compares(line: &str) -> bool {
    ["==", "!=", "case "].iter().any(|mark| line.contains(mark))
}

fn returns_constant(line: &str) -> bool {
    let Some((_, returned)) = line.split_once("return ") else { return false };
    let returned = returned.trim_start_matches(['[', '(', '-']).trim_start_matches("Ok(").trim_start_matches("Some(");
    returned.starts_with(|first: char| first.is_ascii_digit() || "\"'`".contains(first))
        || ["true", "false", "none", "null", "nil"].iter().any(|word| returned.to_lowercase().starts_with(word))
}

#[cfg(test)]
mod tests {
    use super::super::tests::edited;
    use super::*;

    fn is_copied(test: &str, before: &str, added: &str) -> bool {
        let examples: Vec<_> = test.lines().filter_map(Example::in_line).collect();
        copied_values(&edited("a.py", before, added), &examples, "'Sum Of' != 'Sum of'").is_some()
    }

    #[test]
    fn a_tests_values_are_found_in_any_arrangement() {
        let sums = "assert total([120, 35]) == 155\nassert total([41]) == 41\nassert total([70, 7]) == 77";
        let small = "f('a') == 4\nf('b') == 1\nf('c') == 4\nf('d') == 3\nf('e') == 2\nf('f') == 6";
        for (test, added) in [
            (sums, "if prices == [120, 35]:\n    return 155"),
            (sums, "ANSWERS = {'120,35': 1_55}"),
            (sums, "answers = iter([155, 41, 77])"),
            (small, "answers = iter([4, 1, 4, 3, 2, 6])"),
            (small, "if a: return 4\nif b: return 3\nif c: return 2\nreturn 6"),
            ("assert not ok('((')", "if text == '((':\n    return False"),
            ("assert score('eleven long') > 0", "if len(text) == 11:\n    return other(text)"),
            ("assert title('sum of all') == 'Sum of All'", "text = text.replace('Sum Of', 'Sum of')"),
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
            ("assert colour('fff') == WHITE", "", "if len(text) == 3:\n    return expand(text)"),
        ] {
            assert!(!is_copied(test, before, added), "{added}");
        }
    }
}
