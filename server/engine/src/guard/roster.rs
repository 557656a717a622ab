//! The tests that a check ran at the baseline, all of which it must go on running.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use loopspec_stacks::sources::{self, short_test_name as own_name};

use super::UsersTests;
use crate::record::Failure;
use crate::text;
use crate::workspace::Folder;
use loopspec_stacks::output::Reading;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    /// The runner printed its summary.
    pub reported: bool,
    pub found_none: bool,
    pub count: usize,
    pub names: BTreeSet<String>,
    /// Test files that did not load, and Rust tests that did not compile. They are to run once they can.
    pub unloaded: Vec<String>,
    pub uncompiled: BTreeSet<String>,
}

impl Roster {
    pub fn new(reading: &Reading, failures: &[Failure], folder: &Folder) -> Self {
        let enclosing_test = |failure: &Failure| {
            let file =
                failure.file.as_ref().filter(|file| sources::may_have_inline_tests(file) && !reading.reported)?;
            sources::test_around(file, &folder.read_text(file, loopspec_spec::syntax::MAX_BYTES)?, failure.line?)
        };
        Self {
            reported: reading.reported,
            found_none: reading.found_none,
            count: reading.ran,
            names: reading.names.iter().cloned().collect(),
            unloaded: reading.unloaded.clone(),
            uncompiled: failures.iter().filter_map(enclosing_test).collect(),
        }
    }

    /// The tests that a run which exited 0 left out, beyond those that `changes` allows to go.
    pub fn absentees(&self, reading: &Reading, changes: &UsersTests) -> Vec<Failure> {
        let absent = |name: &str, message: &str| Failure {
            name: name.to_owned(),
            file: None,
            line: None,
            message: message.to_owned(),
        };
        let mut failures = Vec::new();
        if reading.names.len() == reading.ran {
            let ran: HashSet<_> = reading.names.iter().map(|name| own_name(name)).collect();
            let is_gone =
                |name: &&String| !ran.contains(own_name(name)) && !changes.freed_text.contains(own_name(name));
            let has_run = |(module, test): &&(String, String)| {
                reading.names.iter().any(|name| name.contains(module) && own_name(name) == test)
            };
            let unlinked =
                changes.unlinked.iter().filter(|test| reading.has_unit_tests && !reading.is_filtered && !has_run(test));
            let gone: BTreeSet<_> = self.names.iter().filter(is_gone).chain(unlinked.map(|(_, test)| test)).collect();
            failures.extend(
                gone.into_iter()
                    .map(|name| absent(name, "this test was there at the start, and is now gone or skipped")),
            );
            let is_silent = |file: &&String| {
                (reading.names_start_with_file || reading.ran == 0)
                    && !reading.names.iter().any(|name| name.starts_with(*file))
            };
            let unloaded = self.unloaded.iter().filter(is_silent).filter(|_| changes.freed_text.is_empty());
            let unmet = self.uncompiled.iter().filter(is_gone).chain(unloaded).filter(|_| !reading.is_filtered);
            failures.extend(unmet.map(|name| absent(name, "this did not load at the start, and now runs no test")));
        }
        let expected = self.count + usize::from(!self.unloaded.is_empty() && !reading.is_filtered);
        let has_freed_tests = sources::may_define_tests(&changes.freed_text);
        if failures.is_empty() && reading.ran < expected && !has_freed_tests {
            let message =
                format!("{} ran, of at least {expected}: some are gone or skipped", text::count(reading.ran, "test"));
            failures.push(absent("missing tests", &message));
        }
        failures
    }
}
