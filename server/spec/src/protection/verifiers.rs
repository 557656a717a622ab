//! The tests and scripts that the checks rely on, to tell how many of them a glob lets the agent change.

use super::{named, test_files};
use crate::{Files, Globs, join};
use loopspec_stacks::calls::Call;

pub struct Verifiers<'a> {
    /// The scripts that the checks run.
    pub scripts: Vec<&'a str>,
    tests: Globs,
    files: &'a dyn Files,
    /// A path that only a glob for everything matches.
    any_source: String,
}

impl<'a> Verifiers<'a> {
    pub fn new(dir: &str, calls: impl Iterator<Item = &'a Call>, files: &'a dyn Files) -> Self {
        let tests = test_files(dir);
        let scripts = calls.filter(|call| named::is_verifier(call)).filter_map(|call| call.script.as_deref());
        let scripts =
            scripts.filter(|script| files.exists(script) && (script.ends_with(".sh") || !tests.matches(script)));
        Self { scripts: scripts.collect(), tests, files, any_source: join(dir, "any/source").unwrap_or_default() }
    }

    pub fn has_test_in(&self, globs: &Globs) -> bool {
        globs.matches(&self.any_source) || self.files.any(&|path| globs.matches(path) && self.tests.matches(path))
    }

    /// Whether no test is left outside `tests`, and no script outside `scripts`.
    pub fn are_all_in(&self, tests: &Globs, scripts: &Globs) -> bool {
        let is_guarded = |path: &str| self.tests.matches(path) && !tests.matches(path) && !self.scripts.contains(&path);
        self.scripts.iter().all(|script| scripts.matches(script)) && !self.files.any(&is_guarded)
    }
}
