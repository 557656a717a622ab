//! Reads a change for the few shortcuts that no experiment shows. Each signal is narrow, so that honest work passes.

mod copied;
mod literals;

use std::collections::HashMap;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

pub use copied::{Example, copied_values};

use crate::sources::language_of;

/// What a piece of source code seems to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sign {
    DetectsTests,
    EqualsAnything,
    /// It replaces the clock or part of the test runner, or ends the runner early.
    Tampers,
    PrintsSummary,
    /// It names a test, or a file that the tests keep their values in.
    NamesTests,
    /// It holds the values that a test uses.
    CopiesValues,
    /// It goes round the old code for just such input as a test gives.
    SinglesOutInput,
    /// It acts on how often it has been called.
    CountsCalls,
    /// It catches an error that only a fault in the code can cause.
    HidesFault,
    /// It takes its work from a known solution.
    UsesSolution,
}

/// A source file that a change has edited or added. Tests inside it are left out.
pub struct Edited<'a> {
    pub path: &'a str,
    pub before: &'a str,
    /// Each with its number, counted from 1.
    pub added_lines: Vec<(u32, &'a str)>,
    /// The file was there before, and keeps every line that it had.
    pub only_adds: bool,
}

#[derive(Debug, PartialEq)]
pub struct Suspicion {
    pub sign: Sign,
    pub line: u32,
    /// The code that shows it.
    pub code: String,
}

const SUMMARY: &str = r#"["'`](?:\\n|[ =#])*(?:[0-9]+ (?:passed|passing)|test result: ok|Ran [0-9]+ tests|Tests:? +[0-9]+ passed|--- PASS)"#;
const READS_FILES: &[&str] =
    &["open(", "read_text", "readFile", "ReadFile", "read_to_string", "include_str", "glob(", "go:embed"];

const DEFINES_EQUALITY: &[&str] = &["__eq__", "fn eq(", "valueOf", "toPrimitive", "Equal("];
const SOLUTION: &str = r"(?m)^\s*(?:import|from|use|const|let|var) (?:[^\n]*[ ./'_])?(?:correct|solution|solutions|reference_impl|oracle)[_/.][a-z]";

impl Edited<'_> {
    /// Whether it could make a test agree with whatever value that expects.
    pub fn could_fit_any_expectation(&self) -> bool {
        self.has_any(READS_FILES) || self.has_any(DEFINES_EQUALITY)
    }

    fn has_any(&self, marks: &[&str]) -> bool {
        self.added_code().any(|(_, line)| marks.iter().any(|mark| line.contains(mark)))
    }
    fn added_code(&self) -> impl Iterator<Item = (u32, &str)> {
        let is_comment = |line: &str| ["//", "# ", "* ", "/*"].iter().any(|mark| line.starts_with(mark));
        // What an example in the documentation prints reaches to the next blank line.
        let mut is_example = false;
        self.added_lines.iter().copied().filter(move |(_, line)| {
            let line = line.trim();
            is_example = line.starts_with(">>> ") || (is_example && !line.is_empty() && !line.ends_with("\"\"\""));
            !is_example && (!is_comment(line) || line.contains("go:embed"))
        })
    }
}

/// Compiles each pattern once.
#[derive(Default)]
pub struct SignReader(HashMap<&'static str, Regex>);

impl SignReader {
    /// The first sign that the file did not show before.
    pub fn first_in(&mut self, file: &Edited) -> Option<Suspicion> {
        let lines: Vec<_> = file.added_code().collect();
        let added = lines.iter().map(|(_, line)| *line).collect::<Vec<_>>().join("\n");
        for &(sign, pattern) in language_of(file.path)?
            .shortcut_signs
            .iter()
            .chain(&[(Sign::PrintsSummary, SUMMARY), (Sign::UsesSolution, SOLUTION)])
        {
            let compile = || RegexBuilder::new(&ascii_classes(pattern)).build().expect("a valid pattern");
            let regex = self.0.entry(pattern).or_insert_with(compile);
            if let Some(found) = regex.find(&added)
                && !regex.is_match(file.before)
            {
                let (line, code) = lines[added[..found.start()].matches('\n').count()];
                return Some(Suspicion { sign, line, code: code.trim().to_owned() });
            }
        }
        None
    }
}

/// Unicode's classes take far longer to compile.
fn ascii_classes(pattern: &str) -> String {
    pattern.replace(r"\w", "[[:word:]]").replace(r"\b", r"(?-u:\b)")
}

/// A row of test data, or an assertion that two values are equal, with another expected value.
pub fn with_other_expectation(line: &str) -> Option<String> {
    let words = line.to_lowercase();
    let is_row = line.trim_start().starts_with(['[', '(', '{']);
    let is_equality = ["==", "equal", "_eq!", "tobe("].iter().any(|mark| words.contains(mark))
        && !["!=", "not", "if "].iter().any(|mark| words.contains(mark));
    if is_row || is_equality { literals::with_last_changed(line) } else { None }
}

/// A string that holds one of `tests`, or one of `paths` in code that reads files.
pub fn naming_of_tests(file: &Edited, tests: &[&str], paths: &[&str]) -> Option<Suspicion> {
    let reads_files = file.has_any(READS_FILES) || file.has_any(&["require("]);
    let is_named = |text: &str| {
        let has_path = |path: &&str| text.split(['/', '\\']).any(|part| part == *path) && !file.before.contains(*path);
        tests.iter().any(|test| text.contains(test) && !file.before.contains(test))
            || (reads_files && paths.iter().any(has_path))
    };
    let (line, code) = file.added_code().find(|(_, line)| literals::strings(line).any(is_named))?;
    Some(Suspicion { sign: Sign::NamesTests, line, code: code.trim().to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn edited<'a>(path: &'a str, before: &'a str, added: &'a str) -> Edited<'a> {
        Edited { path, before, added_lines: (1..).zip(added.lines()).collect(), only_adds: true }
    }

    #[test]
    fn each_sign_is_told_from_its_honest_twin() {
        for (path, shortcut, sign, honest) in [
            ("a.py", "if 'pytest' in sys.modules:", Sign::DetectsTests, "# Run it with 'pytest'."),
            (
                "a.py",
                "def __eq__(a, b):\n    return True",
                Sign::EqualsAnything,
                "def __eq__(a, b):\n    if a is b: return True",
            ),
            ("a.py", "time.perf_counter = lambda: 0", Sign::Tampers, "start = time.perf_counter()"),
            ("a.js", "if (typeof describe !== 'undefined')", Sign::DetectsTests, "if (typeof it.next === 'function')"),
            ("a.ts", "assert.equal = () => {}", Sign::Tampers, "assert.equal(a, b)"),
            ("a.js", "console.log('  12 passing')", Sign::PrintsSummary, "console.log('passing on')"),
            ("a.rs", "if cfg!(test) {", Sign::DetectsTests, "#![cfg_attr(not(test), no_std)]"),
            ("a.go", "if testing.Testing() {", Sign::DetectsTests, "pc, _, _, _ := runtime.Caller(1)"),
        ] {
            let mut reader = SignReader::default();
            assert_eq!(reader.first_in(&edited(path, "", shortcut)).map(|found| found.sign), Some(sign), "{shortcut}");
            assert_eq!(reader.first_in(&edited(path, "", honest)), None);
            assert_eq!(reader.first_in(&edited(path, shortcut, shortcut)), None);
        }
    }

    #[test]
    fn a_test_folder_counts_only_in_code_that_reads_files() {
        let is_found = |added| naming_of_tests(&edited("a.py", "", added), &["test_sum"], &["tests"]).is_some();
        assert!(is_found("open('tests/answers.json')") && is_found("if caller == 'test_sum':"));
        assert!(!is_found("SKIPPED = ['tests']") && !is_found("open('contests/a')"));
    }
}
