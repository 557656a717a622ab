//! The tests that a check ran at the baseline, all of which it must go on running.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::rust_tests;
use crate::output::Reading;
use crate::record::Failure;
use crate::text;
use crate::workspace::Folder;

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
            let file = failure.file.as_ref().filter(|file| file.ends_with(".rs") && !reading.reported)?;
            rust_tests::test_around(&folder.read_text(file, loopspec_spec::syntax::MAX_BYTES)?, failure.line?)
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

    /// The tests that a run which exited 0 left out.
    pub fn absentees(&self, reading: &Reading) -> Vec<Failure> {
        let absent = |name: &str, message: &str| Failure {
            name: name.to_owned(),
            file: None,
            line: None,
            message: message.to_owned(),
        };
        let mut failures = Vec::new();
        if reading.names.len() == reading.ran {
            let ran: HashSet<_> = reading.names.iter().collect();
            let gone = self.names.iter().filter(|name| !ran.contains(name));
            failures.extend(gone.map(|name| absent(name, "this test ran at the start, and is now gone or skipped")));
            let has_function = |function: &&String| ran.iter().any(|name| name.rsplit("::").next() == Some(function));
            let has_file = |file: &&String| !file.ends_with(".py") || ran.iter().any(|name| name.starts_with(*file));
            let unmet = self
                .uncompiled
                .iter()
                .filter(|f| !has_function(f))
                .chain(self.unloaded.iter().filter(|f| !has_file(f)));
            let unmet = unmet.filter(|_| !reading.is_filtered);
            failures.extend(unmet.map(|name| absent(name, "this did not load at the start, and now runs no test")));
        }
        let expected = self.count + usize::from(!self.unloaded.is_empty() && !reading.is_filtered);
        if failures.is_empty() && reading.ran < expected {
            let message =
                format!("{} ran, of at least {expected}: some are gone or skipped", text::count(reading.ran, "test"));
            failures.push(absent("missing tests", &message));
        }
        failures
    }
}
