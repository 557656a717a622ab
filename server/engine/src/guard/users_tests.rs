//! The agent's result with the user's tests put back, and its own tests taken out.

use std::collections::HashMap;
use std::io::Read;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use loopspec_spec::protection::Access;

use super::{Bounds, rust_tests};
use crate::git::{Change, Mode, Repo, Source};

const MAX_SOURCE_BYTES: u64 = 32 * 1024 * 1024;

#[derive(Default)]
pub struct UsersTests {
    /// What turns the result into the user's version, for tests that were there at the start.
    pub restored: Vec<(BString, Source)>,
    /// The same for tests that the agent added in files that had none.
    pub removed: Vec<(BString, Source)>,
    /// The agent changed tests that `unprotect` frees, so the baseline's list of tests no longer binds.
    pub has_freed_edits: bool,
}

impl UsersTests {
    /// `changes` lead from the start snapshot to the result.
    pub fn find(repo: &Repo, bounds: &Bounds, changes: &[Change]) -> Result<Self> {
        let mut found = Self::default();
        let sources: Vec<_> = changes.iter().filter(|change| change.path.ends_with(b".rs")).collect();
        let entries: Vec<_> = sources.iter().flat_map(|change| change.before.iter().chain(&change.after)).collect();
        let mut texts = HashMap::new();
        repo.read_blobs(&entries, |index, content| {
            let mut bytes = Vec::new();
            content.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes)?;
            texts.insert(&entries[index].blob, bytes.to_str_lossy().into_owned());
            Ok(())
        })?;
        for change in changes {
            let (source, had_tests) = match bounds.access(&change.path) {
                Access::Test | Access::FreedTest => (change.before.clone().into(), change.before.is_some()),
                _ if change.path.ends_with(b".rs") => match inline_tests(&texts, change) {
                    Some(version) => version,
                    None => continue,
                },
                _ => continue,
            };
            match (bounds.protection.is_freed(&change.name()), had_tests) {
                (true, _) => found.has_freed_edits |= had_tests,
                (false, true) => found.restored.push((change.path.clone(), source)),
                (false, false) => found.removed.push((change.path.clone(), source)),
            }
        }
        Ok(found)
    }

    pub fn edited(&self) -> Vec<String> {
        self.restored.iter().map(|(path, _)| path.to_string()).collect()
    }
}

/// The user's version of a Rust file whose tests differ, and whether it had any at the start.
fn inline_tests(texts: &HashMap<&String, String>, change: &Change) -> Option<(Source, bool)> {
    let old = change.before.as_ref().map_or("", |before| &texts[&before.blob]);
    match &change.after {
        Some(after) if after.mode != Mode::Link => {
            let version = rust_tests::with_tests_of(old, &texts[&after.blob])?;
            Some((Source::Bytes(version.into_bytes(), after.mode), rust_tests::has_tests(old)))
        }
        _ => rust_tests::has_tests(old).then(|| (change.before.clone().into(), true)),
    }
}
