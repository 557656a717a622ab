//! The agent's result with the user's tests put back, and its own tests taken out.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use loopspec_spec::protection::Access;

use super::Bounds;
use loopspec_stacks::calls::Expander;
use loopspec_stacks::sources::{self, ChangedSource};

use crate::git::{Change, Entry, Mode, Repo, SnapshotFiles, Source};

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
    /// See [`sources::InlineChanges`].
    pub unlinked: Vec<(String, String)>,
    pub altered_examples: Vec<String>,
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
        let is_read = |change: &&Change| sources::may_have_inline_tests(&change.name()) || is_freed(change);
        let versions = changes.iter().filter(is_read).flat_map(|change| change.before.iter().chain(&change.after));
        let texts = Texts::read(repo, versions)?;
        let mut visible = bounds.snapshot.clone();
        visible.retain(|path, _| !bounds.hidden.contains(path));
        let snapshot = SnapshotFiles::new(repo, &visible);
        // It reads each file only once.
        let original = Expander::new(&snapshot);

        let mut found = Self::default();
        let mut others = BTreeMap::new();
        for change in changes {
            let name = change.name();
            if is_freed(change) {
                found.freed_text += texts.of(change.before.as_ref());
            } else if bounds.access(&change.path) == Access::Test || sources::is_test_module(&name, &original) {
                found.has_deletions |= change.after.is_none();
                found.add(change, change.before.clone().into(), change.before.is_some());
            } else {
                others.insert(name, change);
            }
        }
        let changed: Vec<_> = others
            .iter()
            .map(|(path, change)| ChangedSource {
                path,
                before: texts.of(change.before.as_ref()),
                after: texts.of(change.after.as_ref()),
            })
            .collect();
        let inline = sources::compare_inline_tests(&changed, &original);
        snapshot.finish()?;
        for file in inline.restored {
            let change = others[&file.path];
            if let Some(after) = &change.after {
                found.add(change, Source::Bytes(file.text.into_bytes(), after.mode), file.had_tests);
            }
        }
        Ok(Self { unlinked: inline.unlinked, altered_examples: inline.altered_examples, ..found })
    }

    fn add(&mut self, change: &Change, source: Source, had_tests: bool) {
        if had_tests { &mut self.restored } else { &mut self.removed }.push((change.path.clone(), source));
    }

    pub fn edited(&self) -> Vec<String> {
        self.restored.iter().map(|(path, _)| path.to_string()).collect()
    }
}
