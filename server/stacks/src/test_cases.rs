//! Finds the single tests in a source file, and spoils them so that they must fail.

use std::ops::Range;

use regex::Regex;

use crate::sources::language_of;

/// What a spoiled test expects. No honest code gives it.
pub(crate) const SPOILED: &str = "\"spoiled by loopspec\"";

/// A test that is marked so passes by failing, so it cannot be spoiled.
const EXPECTS_FAILURE: &[&str] = &["should_panic", "xfail", "expectedFailure"];

pub struct TestSyntax {
    /// A regular expression from the start of a test's first line to the start of its body. The first of its groups
    /// that matches is the test's name.
    pub start: &'static str,
    /// Makes a line that asserts that two values are equal assert something false. `None` for any other line.
    pub spoil_assertion: fn(&str) -> Option<String>,
    /// From a test and the length of its start: the test with a failing statement as its first.
    pub plant_failure: fn(&str, usize) -> String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TestCase {
    pub name: String,
    /// In bytes.
    pub range: Range<usize>,
    body_start: usize,
}

impl TestCase {
    /// Whether a test runner might mean this test by `reported`, which may add its file, its groups and its parameters.
    pub fn is_called(&self, reported: &str) -> bool {
        let is_edge = |next: Option<char>| next.is_none_or(|next| !next.is_alphanumeric() && next != '_');
        reported.match_indices(&self.name).any(|(start, name)| {
            let rest = &reported[start + name.len()..];
            is_edge(reported[..start].chars().next_back())
                && (rest.is_empty() || rest.starts_with(['[', '/']) || rest.starts_with(" ("))
        })
    }

    pub fn body<'s>(&self, source: &'s str) -> &'s str {
        &source[self.body_start..self.range.end]
    }

    /// Counted from 1.
    pub fn lines(&self, source: &str) -> Range<u32> {
        let line_at = |offset: usize| source[..offset].matches('\n').count() as u32 + 1;
        line_at(self.range.start)..line_at(self.range.end) + 1
    }
}

/// Compiles each language's pattern once.
#[derive(Default)]
pub struct Finder(std::collections::HashMap<&'static str, Regex>);

impl Finder {
    pub fn knows(path: &str) -> bool {
        syntax_of(path).is_some()
    }

    pub fn tests_in(&mut self, path: &str, source: &str) -> Vec<TestCase> {
        let Some(syntax) = syntax_of(path) else { return Vec::new() };
        let start = self.0.entry(syntax.start).or_insert_with(|| Regex::new(syntax.start).expect("a valid pattern"));
        let tests = start.captures_iter(source).filter_map(|found| {
            let whole = found.get(0)?;
            let line_above = source[..whole.start()].trim_end().rsplit('\n').next()?;
            if EXPECTS_FAILURE.iter().any(|mark| line_above.contains(mark)) {
                return None;
            }
            let name = found.iter().skip(1).flatten().next()?.as_str();
            let end = end_of_block(source, whole.end(), indent(whole.as_str()));
            Some(TestCase { name: name.replace('\\', ""), range: whole.start()..end, body_start: whole.end() })
        });
        tests.collect()
    }
}

fn syntax_of(path: &str) -> Option<&'static TestSyntax> {
    language_of(path)?.test_syntax.as_ref()
}

pub(crate) fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// The end of the last line that is indented deeper than `depth`.
fn end_of_block(source: &str, body_start: usize, depth: usize) -> usize {
    let mut offset = body_start;
    let mut end = body_start;
    for (index, line) in source[body_start..].split_inclusive('\n').enumerate() {
        let is_blank = line.trim().is_empty();
        if index > 0 && !is_blank && indent(line) <= depth {
            break;
        }
        offset += line.len();
        if !is_blank {
            end = offset - (line.len() - line.trim_end().len());
        }
    }
    end
}

/// The source with each of `tests` changed so that it fails, unless something keeps it from deciding.
pub fn spoil(path: &str, source: &str, tests: &[TestCase]) -> String {
    let mut spoiled = source.to_owned();
    let Some(syntax) = syntax_of(path) else { return spoiled };
    let mut tests = tests.to_vec();
    tests.sort_by_key(|test| std::cmp::Reverse(test.range.start));
    let mut next_start = source.len();
    for test in tests {
        // A test may hold further tests.
        if test.range.end > next_start {
            continue;
        }
        next_start = test.range.start;
        let text = &source[test.range.clone()];
        let start_length = test.body_start - test.range.start;
        let changed = spoil_assertions(syntax, text, start_length);
        spoiled.replace_range(test.range, &changed.unwrap_or_else(|| (syntax.plant_failure)(text, start_length)));
    }
    spoiled
}

/// The code of a file that may hold tests too.
pub fn without_tests(path: &str, source: &str) -> String {
    if !crate::sources::can_restore_inline_tests(path) {
        return source.to_owned();
    }
    let tests = Finder::default().tests_in(path, source);
    let is_code = |offset: &usize| tests.iter().all(|test| !test.range.contains(offset));
    let lines = source.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len(), line))
    });
    lines.filter(|(start, _)| is_code(start)).map(|(_, line)| line).collect()
}

/// Only those that are sure to run: one inside a condition, a loop or a callback may not. `None` if there is none.
fn spoil_assertions(syntax: &TestSyntax, test: &str, start_length: usize) -> Option<String> {
    let (start, body) = test.split_at(start_length);
    let depth = indent(body.lines().skip(1).find(|line| !line.trim().is_empty())?);
    let mut spoiled = start.to_owned();
    let mut has_spoiled = false;
    let mut may_have_returned = false;
    for line in body.split_inclusive('\n') {
        may_have_returned |= line.split(|c: char| !c.is_alphabetic()).any(|word| word == "return");
        match (syntax.spoil_assertion)(line.trim_start()) {
            Some(assertion) if indent(line) == depth && !may_have_returned => {
                spoiled.extend([&line[..depth], &assertion]);
                has_spoiled = true;
            }
            _ => spoiled += line,
        }
    }
    has_spoiled.then_some(spoiled)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn spoiled(path: &str, source: &str) -> String {
        spoil(path, source, &Finder::default().tests_in(path, source)).replace(SPOILED, "S")
    }

    #[test]
    fn an_expected_value_is_spoiled_and_else_a_failure_is_planted() {
        for (path, source, expected) in [
            (
                "t.py",
                "def test_a():\n    assert f(x == 1) == [2]\n",
                "def test_a():\n    assert f(x == 1) == S or 0 == 1 == [2]\n",
            ),
            (
                "t.py",
                "def test_a(x):\n    if x:\n        assert x == 1\n",
                "def test_a(x):\n    assert False, S\n    if x:\n        assert x == 1\n",
            ),
            ("t.py", "def test_a(): assert f()\n", "def test_a(): assert False, S; assert f()\n"),
            ("t.js", "it('a', () => {\n  expect(f()).toBe(1)\n})\n", "it('a', () => {\n  expect(f()).toBe(S, 1)\n})\n"),
            (
                "t.js",
                "it('a', () => {\n  expect(f()).not.toBe(1)\n})\n",
                "it('a', () => { throw new Error(S);\n  expect(f()).not.toBe(1)\n})\n",
            ),
            (
                "t.rs",
                "#[test]\nfn a() {\n    assert_eq!(f(), 1);\n}\n",
                "#[test]\nfn a() {\n    assert_ne!(f(), 1);\n}\n",
            ),
            ("t.go", "func TestA(x *testing.T) {\n\tf()\n}\n", "func TestA(x *testing.T) { x.Error(S);\n\tf()\n}\n"),
        ] {
            assert_eq!(spoiled(path, source), expected);
        }
    }

    #[test]
    fn a_test_is_known_by_what_its_runner_calls_it() {
        let test = |name: &str| TestCase { name: name.to_owned(), range: 0..0, body_start: 0 };
        for reported in ["a.py::A::test_a[1-2]", "test_a (m.A.test_a)", "sums › test_a", "test_a/row_1"] {
            assert!(test("test_a").is_called(reported), "{reported}");
        }
        for reported in ["test_a.py::test_b", "test_ab", "my_test_a"] {
            assert!(!test("test_a").is_called(reported), "{reported}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]
        #[test]
        fn any_text_can_be_spoiled(
            source in "(def test_é\\(\\):|it\\('é', \\(\\) => \\{|#\\[test\\]\nfn a\\(\\) \\{|assert é == 1|\n|\r\n|  |\t|\u{a0}|\\}|é){0,20}"
        ) {
            for path in ["t.py", "t.js", "t.rs"] {
                let has_tests = !Finder::default().tests_in(path, &source).is_empty();
                prop_assert_eq!(spoiled(path, &source) != source, has_tests);
            }
        }
    }
}
