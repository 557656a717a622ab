//! What a project's files are. This is the one place that answers "is this a test?".

use crate::calls::Call;
use crate::stack::Sources;
use crate::{Files, Globs, STACKS};

/// For a language that keeps tests inside the files that they test.
pub struct InlineTests {
    /// Compares the tests of all changed files at once, as tests may move between them.
    pub compare: fn(&[ChangedSource], &dyn Files, &mut InlineChanges),
    /// Whether a file with an ordinary name holds only tests, given the project's other files.
    pub is_test_module: Option<fn(&str, &dyn Files) -> bool>,
    /// The name of the test that holds a line of a file's text, counted from 1.
    pub test_around: Option<fn(&str, u32) -> Option<String>>,
    /// The original tests can be put back into a changed file.
    pub can_restore: bool,
}

/// A side on which the file is absent is empty.
#[derive(Clone, Copy)]
pub struct ChangedSource<'a> {
    pub path: &'a str,
    pub before: &'a str,
    pub after: &'a str,
}

/// What a change does to tests inside source files.
#[derive(Default)]
pub struct InlineChanges {
    pub restored: Vec<RestoredSource>,
    /// Tests in modules that are no longer compiled as before. Each must still run, under a name that holds the first
    /// string and ends in the second.
    pub unlinked: Vec<(String, String)>,
    /// Files in which an example in the documentation was changed or removed.
    pub altered_examples: Vec<String>,
}

/// A changed file with its original tests in place of the new ones.
pub struct RestoredSource {
    pub path: String,
    pub text: String,
    pub had_tests: bool,
}

fn all() -> impl Iterator<Item = &'static Sources> {
    STACKS.iter().map(|stack| &stack.sources)
}

fn has_extension(path: &str, extensions: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, own)| extensions.split(' ').any(|known| !known.is_empty() && known == own))
}

pub(crate) fn language_of(path: &str) -> Option<&'static Sources> {
    all().find(|sources| has_extension(path, sources.extensions))
}

fn inline_tests_of(path: &str) -> Option<&'static InlineTests> {
    language_of(path)?.inline_tests.as_ref()
}

pub fn is_source_file(path: &str) -> bool {
    language_of(path).is_some()
}

/// A file from which a program may take a table of values.
pub fn is_data_file(path: &str) -> bool {
    has_extension(path, "json jsonl csv tsv") && !crate::packages::manifests().matches(path)
}

pub fn is_script(path: &str) -> bool {
    all().any(|sources| has_extension(path, sources.script_extensions))
}

/// The files that are tests by their paths, for a project in `dir`.
pub fn test_files(dir: &str) -> Globs {
    let patterns = || all().flat_map(|sources| sources.test_files.split_whitespace());
    let tests = Globs::new("", patterns());
    // A project that lives below a folder called `test` is not all tests.
    let is_below = !dir.is_empty() && tests.matches(&format!("{dir}/"));
    if is_below { Globs::new(dir, patterns()) } else { tests }
}

/// For a file that a runner took tests from under an unusual name. It may also be the code that must change.
pub fn holds_only_tests(path: &str, source: &str) -> bool {
    language_of(path).and_then(|sources| sources.holds_only_tests).is_none_or(|holds| holds(source))
}

pub fn may_have_inline_tests(path: &str) -> bool {
    inline_tests_of(path).is_some()
}

pub fn can_restore_inline_tests(path: &str) -> bool {
    inline_tests_of(path).is_some_and(|tests| tests.can_restore)
}

pub fn is_test_module(path: &str, original: &dyn Files) -> bool {
    inline_tests_of(path).and_then(|tests| tests.is_test_module).is_some_and(|is_tests| is_tests(path, original))
}

pub fn test_around(path: &str, source: &str, line: u32) -> Option<String> {
    inline_tests_of(path)?.test_around?(source, line)
}

/// `original` is the project before the change.
pub fn compare_inline_tests(changed: &[ChangedSource], original: &dyn Files) -> InlineChanges {
    let mut found = InlineChanges::default();
    for sources in all() {
        let own: Vec<_> = changed.iter().copied().filter(|file| has_extension(file.path, sources.extensions)).collect();
        if let Some(tests) = &sources.inline_tests {
            (tests.compare)(&own, original, &mut found);
        }
    }
    found
}

/// A test's name without its file or module, which an honest move changes.
pub fn short_test_name(name: &str) -> &str {
    let last = name.rsplit("::").next().unwrap_or(name);
    match last.split_once(" - ") {
        Some((file, item)) if may_have_inline_tests(file) => item,
        _ => last,
    }
}

/// Paths that a source file's imports might mean. Most do not exist.
pub fn imports(path: &str, source: &str) -> Vec<String> {
    language_of(path).and_then(|sources| sources.imports).map(|imports| imports(path, source)).unwrap_or_default()
}

/// The files that run before the tests, as the runners' usual configuration or the `given` one names them.
pub fn setup_files(calls: &[Call], given: &[String], files: &dyn Files) -> Vec<String> {
    all().filter_map(|sources| sources.setup_files).flat_map(|find| find(calls, given, files)).collect()
}

/// Whether a path has a word that suggests tests or their data, though it may follow no convention.
pub fn suggests_tests(path: &str) -> bool {
    let starts = ["test", "fixture", "expected", "golden", "snapshot", "cases"];
    let path = path.to_lowercase();
    let mut words = path.split(|character: char| !character.is_alphabetic());
    words.any(|word| ["spec", "specs"].contains(&word) || starts.iter().any(|start| word.starts_with(start)))
}
