//! Finds the source of the tests that failed at the baseline.

use std::collections::BTreeMap;

use loopspec_spec::protection::Access;
use loopspec_stacks::sources;
use loopspec_stacks::test_cases::{Finder, TestCase};

use super::Evaluator;
use crate::record::Failure;

const MAX_TEST_FILE_BYTES: usize = 1024 * 1024;
const MAX_SEARCHED_FILES: usize = 3000;
/// Of a file that did not load, so many tests stand for the rest.
const TESTS_OF_UNLOADED_FILE: usize = 3;

#[derive(Default)]
pub struct TestFile {
    pub source: String,
    all: Vec<TestCase>,
    pub mended: Vec<TestCase>,
    /// The names of the failures that are known for sure to be those of tests in `mended`.
    pub failures: Vec<String>,
    /// A failure is in it, even if its test was not found.
    is_involved: bool,
}

impl TestFile {
    /// Gives whether it has a test of that name.
    fn take_tests_called(&mut self, failure: &Failure) -> bool {
        let named: Vec<_> = self.all.iter().filter(|test| test.is_called(&failure.name)).collect();
        // "adds" is also the end of "never adds".
        let longest = named.iter().map(|test| test.name.len()).max();
        for test in named.into_iter().filter(|test| Some(test.name.len()) == longest) {
            if !self.mended.contains(test) {
                self.mended.push(test.clone());
            }
        }
        self.is_involved |= longest.is_some();
        longest.is_some()
    }

    /// For a failure that names no test.
    fn take_tests_near(&mut self, line: Option<u32>, holds_only_tests: bool) {
        let around = self.all.iter().find(|test| line.is_some_and(|line| test.lines(&self.source).contains(&line)));
        let samples = if holds_only_tests { TESTS_OF_UNLOADED_FILE } else { 0 };
        let tests = around.map_or(&self.all[..self.all.len().min(samples)], std::slice::from_ref);
        for test in tests {
            if !self.mended.contains(test) {
                self.mended.push(test.clone());
            }
        }
        self.is_involved = true;
    }
}

impl Evaluator<'_> {
    /// By path, in the files as they stand.
    pub(super) fn find_mended_tests(&self, failures: &[Failure], ran_tests: bool) -> BTreeMap<String, TestFile> {
        let mut finder = Finder::default();
        let mut read = |path: &str| {
            let source = self.bench.workspace.folder.read_text(path, MAX_TEST_FILE_BYTES).unwrap_or_default();
            TestFile { all: finder.tests_in(path, &source), source, ..TestFile::default() }
        };
        let mut files: BTreeMap<String, TestFile> = BTreeMap::new();
        let mut unplaced = Vec::new();
        for failure in failures {
            let Some(path) = self.test_file_of(failure) else {
                unplaced.push(failure);
                continue;
            };
            let line = failure.line.filter(|_| failure.file.as_ref() == Some(&path));
            let is_test_file = self.bench.bounds.protection.is_test(&path);
            let file = files.entry(path).or_insert_with_key(|path| read(path));
            if file.take_tests_called(failure) {
                file.failures.push(failure.name.clone());
            } else {
                file.take_tests_near(line, is_test_file && !ran_tests);
                unplaced.push(failure);
            }
        }
        if !unplaced.is_empty() {
            let paths = self.bench.workspace.folder.paths().map(ToString::to_string);
            for path in paths.filter(|path| Finder::knows(path) && self.may_hold_tests(path)).take(MAX_SEARCHED_FILES) {
                let file = files.entry(path).or_insert_with_key(|path| read(path));
                for failure in &unplaced {
                    file.take_tests_called(failure);
                }
            }
        }
        files.retain(|_, file| file.is_involved);
        files
    }

    /// Some runners start a test's name with its file. A failure's own place may be in the code under test.
    fn test_file_of(&self, failure: &Failure) -> Option<String> {
        let prefix = failure.name.split([':', ' ']).next().filter(|word| word.contains('.'));
        let named = prefix.and_then(|path| self.bench.locate(&self.context.contract.dir, path));
        named.into_iter().chain(failure.file.clone()).find(|path| self.may_hold_tests(path))
    }

    fn may_hold_tests(&self, path: &str) -> bool {
        matches!(self.bench.bounds.access(path.as_bytes()), Access::Test | Access::FreedTest)
            || self.bench.bounds.protection.is_test(path)
            || sources::can_restore_inline_tests(path)
    }
}
