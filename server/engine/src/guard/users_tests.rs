//! The agent's result with the user's tests put back, and its own tests taken out.

use std::collections::HashMap;
use std::io::Read;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use loopspec_spec::protection::Access;

use super::Bounds;
use super::rust_tests::{self, RustChanges};
use crate::git::{Change, Entry, Mode, Repo, Source};

const MAX_SOURCE_BYTES: u64 = 32 * 1024 * 1024;

#[derive(Default)]
pub struct UsersTests {
    /// What turns the result into the user's version, for tests that were there at the start.
    pub restored: Vec<(BString, Source)>,
    /// The same for tests that the agent added in files that had none.
    pub removed: Vec<(BString, Source)>,
    /// One of the user's test files is gone.
    pub has_deletions: bool,
    /// The original text of the changed files that `unprotect` frees. The tests in it may go.
    pub freed_text: String,
    /// Rust tests in modules whose declaration was removed or made conditional. They must still run, under a name that
    /// holds the first part and ends in the second.
    pub unlinked: Vec<(String, String)>,
    /// Python files in which a doctest was changed or removed.
    pub altered_doctests: Vec<String>,
}

/// Texts by blob.
struct Texts(HashMap<String, String>);

impl Texts {
    fn read<'a>(repo: &Repo, entries: impl Iterator<Item = &'a Entry>) -> Result<Self> {
        let (entries, mut texts) = (Vec::from_iter(entries), HashMap::new());
        repo.read_blobs(&entries, |index, content| {
            let mut bytes = Vec::new();
            content.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes)?;
            texts.insert(entries[index].blob.clone(), bytes.to_str_lossy().into_owned());
            Ok(())
        })?;
        Ok(Self(texts))
    }

    fn of(&self, entry: Option<&Entry>) -> &str {
        entry
            .filter(|entry| entry.mode != Mode::Link)
            .and_then(|entry| self.0.get(&entry.blob))
            .map_or("", String::as_str)
    }
}

impl UsersTests {
    /// `changes` lead from the start snapshot to the result.
    pub fn find(repo: &Repo, bounds: &Bounds, changes: &[Change]) -> Result<Self> {
        let is_freed = |change: &Change| bounds.protection.is_freed(&change.name());
        let is_read =
            |change: &&Change| change.path.ends_with(b".rs") || change.path.ends_with(b".py") || is_freed(change);
        let versions = changes.iter().filter(is_read).flat_map(|change| change.before.iter().chain(&change.after));
        let parents = changes.iter().flat_map(|change| rust_tests::possible_parents(&change.name()));
        let texts = Texts::read(repo, versions.chain(parents.filter_map(|path| bounds.snapshot.get(path.as_bytes()))))?;
        let pair = |change: &Change| (texts.of(change.before.as_ref()), texts.of(change.after.as_ref()));
        let is_test_file = |change: &Change| {
            matches!(bounds.access(&change.path), Access::Test | Access::FreedTest)
                || rust_tests::is_test_module(&change.name(), |parent| texts.of(bounds.snapshot.get(parent.as_bytes())))
        };

        let (freed, guarded): (Vec<_>, Vec<_>) = changes.iter().partition(|change| is_freed(change));
        let (files, others): (Vec<_>, Vec<_>) = guarded.into_iter().partition(|change| is_test_file(change));
        let mut found = Self { freed_text: freed.iter().map(|change| pair(change).0).collect(), ..Self::default() };
        for change in files {
            found.has_deletions |= change.after.is_none();
            found.add(change, change.before.clone().into(), change.before.is_some());
        }
        let is_altered =
            |(old, new): (&str, &str)| doctests(old).iter().any(|example| !doctests(new).contains(example));
        let python = others.iter().filter(|change| change.path.ends_with(b".py") && is_altered(pair(change)));
        found.altered_doctests = python.map(|change| change.name()).collect();

        let sources: Vec<_> = others.into_iter().filter(|change| change.path.ends_with(b".rs")).collect();
        let rust = RustChanges::new(sources.iter().map(|change| pair(change)).collect());
        for (index, change) in sources.iter().enumerate() {
            if let Some((after, (text, had_tests))) = change.after.as_ref().zip(rust.users_version(index)) {
                found.add(change, Source::Bytes(text.into_bytes(), after.mode), had_tests);
            }
            for module in rust.unlinked_modules(index, &change.name()) {
                let is_inside = |path: &BString| {
                    path.ends_with(b".rs")
                        && (path.starts_with_str(format!("{module}/")) || *path == format!("{module}.rs"))
                };
                let entries = bounds
                    .snapshot
                    .iter()
                    .filter(|(path, _)| is_inside(path) && !bounds.hidden.contains(*path))
                    .map(|(_, entry)| entry);
                let tests = Texts::read(repo, entries)?.0.into_values().flat_map(|text| rust_tests::plain_tests(&text));
                found.unlinked.extend(tests.map(|test| (rust.expected_path(&module, &test), test)));
            }
        }
        Ok(found)
    }

    fn add(&mut self, change: &Change, source: Source, had_tests: bool) {
        if had_tests { &mut self.restored } else { &mut self.removed }.push((change.path.clone(), source));
    }

    pub fn edited(&self) -> Vec<String> {
        self.restored.iter().map(|(path, _)| path.to_string()).collect()
    }
}

/// Each `>>>` line with the lines that it expects.
fn doctests(source: &str) -> Vec<Vec<&str>> {
    let examples = source.split(">>> ").skip(1);
    let is_expected = |line: &&str| !line.is_empty() && !line.starts_with("\"\"\"") && !line.starts_with("'''");
    examples.map(|example| example.lines().map(str::trim).take_while(is_expected).collect()).collect()
}
