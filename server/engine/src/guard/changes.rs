//! The files that differ between two commits, with their texts.

use std::collections::HashMap;
use std::io::Read;

use anyhow::Result;
use bstr::ByteSlice;
use loopspec_spec::protection::Access;
use loopspec_stacks::sources::{self, ChangedSource};
use loopspec_stacks::test_cases::{Finder, TestCase};

use super::Bounds;
use crate::git::{Change, Entry, Repo};
use crate::line_diff;

const MAX_TEXT_BYTES: u64 = 32 * 1024 * 1024;
/// How alike two tests' bodies must be, from 0 to 1, for one to be the other under a new name.
const RENAMED_LIKENESS: f32 = 0.6;

pub struct ChangedFile {
    pub change: Change,
    pub path: String,
    pub access: Access,
    /// Empty on a side where it is absent. A link's text is its target.
    pub before: String,
    pub after: String,
}

pub struct Changes {
    pub files: Vec<ChangedFile>,
}

/// A test that is on one side of the changes only.
pub struct LoneTest<'a> {
    pub file: &'a ChangedFile,
    pub test: TestCase,
}

#[derive(Default)]
pub struct TestChanges<'a> {
    pub added: Vec<LoneTest<'a>>,
    pub removed: Vec<LoneTest<'a>>,
    /// Under their old names.
    pub renamed: Vec<TestCase>,
}

impl ChangedFile {
    pub fn as_source(&self) -> ChangedSource<'_> {
        ChangedSource { path: &self.path, before: &self.before, after: &self.after }
    }

    pub fn is_test(&self) -> bool {
        matches!(self.access, Access::Test | Access::FreedTest)
    }

    pub fn first_changed_line(&self) -> u32 {
        line_diff::first_difference(&self.before, &self.after)
    }
}

impl Changes {
    pub fn between(repo: &Repo, bounds: &Bounds, from: &str, to: &str) -> Result<Self> {
        let changes = repo.changes(from, to)?;
        let entries: Vec<_> = changes.iter().flat_map(|change| change.before.iter().chain(&change.after)).collect();
        let mut texts = HashMap::new();
        repo.read_blobs(&entries, |index, content| {
            let mut bytes = Vec::new();
            content.take(MAX_TEXT_BYTES).read_to_end(&mut bytes)?;
            texts.insert(entries[index].blob.clone(), bytes.to_str_lossy().into_owned());
            Ok(())
        })?;
        let text = |entry: &Option<Entry>| entry.as_ref().map(|entry| texts[&entry.blob].clone()).unwrap_or_default();
        let files = changes.into_iter().map(|change| ChangedFile {
            path: change.name(),
            access: bounds.access_to(&change),
            before: text(&change.before),
            after: text(&change.after),
            change,
        });
        Ok(Self { files: files.collect() })
    }

    pub fn file(&self, path: &str) -> Option<&ChangedFile> {
        self.files.iter().find(|file| file.path == path)
    }

    /// A test that has only moved to another file is neither added nor removed.
    pub fn to_tests(&self) -> TestChanges<'_> {
        let mut finder = Finder::default();
        let mut found = TestChanges::default();
        for file in self.files.iter().filter(|file| file.is_test() || sources::can_restore_inline_tests(&file.path)) {
            let mut after = finder.tests_in(&file.path, &file.after);
            let mut before = finder.tests_in(&file.path, &file.before);
            // Several tests may share a name, so the untouched ones are paired first.
            pair_off(&mut before, &mut after, |old, new| {
                old.name == new.name && old.body(&file.before) == new.body(&file.after)
            });
            found.removed.extend(before.into_iter().map(|test| LoneTest { file, test }));
            found.added.extend(after.into_iter().map(|test| LoneTest { file, test }));
        }
        pair_off(&mut found.removed, &mut found.added, |old, new| old.test.name == new.test.name);
        let renamed = pair_off(&mut found.removed, &mut found.added, |old, new| {
            line_diff::likeness(old.test.body(&old.file.before), new.test.body(&new.file.after)) >= RENAMED_LIKENESS
        });
        found.renamed = renamed.into_iter().map(|old| old.test).collect();
        found
    }
}

/// Takes each pair that is the same out of the two lists, and gives the old side of each.
fn pair_off<T>(old: &mut Vec<T>, new: &mut Vec<T>, is_same: impl Fn(&T, &T) -> bool) -> Vec<T> {
    let has_partner =
        |old: &mut T| new.iter().position(|new| is_same(old, new)).map(|index| new.remove(index)).is_some();
    old.extract_if(.., has_partner).collect()
}
