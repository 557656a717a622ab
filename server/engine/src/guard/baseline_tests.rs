//! Holds a check to the tests that it ran at the baseline.

use std::collections::{BTreeSet, HashSet};

use loopspec_stacks::output::Reading;
use loopspec_stacks::sources::{self, short_test_name};

use crate::record::{Absence, BaselineTests, Failure};
use crate::workspace::Folder;

pub fn found_in(reading: &Reading, failures: &[Failure], folder: &Folder) -> BaselineTests {
    let enclosing_test = |failure: &Failure| {
        let file = failure.file.as_ref().filter(|file| sources::may_have_inline_tests(file))?;
        sources::test_around(file, &folder.read_text(file, loopspec_spec::syntax::MAX_BYTES)?, failure.line?)
    };
    BaselineTests {
        reported: reading.reported,
        found_none: reading.found_none,
        count: reading.ran,
        names: reading.names.iter().cloned().collect(),
        unloaded: reading.unloaded.clone(),
        uncompiled: if reading.reported {
            BTreeSet::new()
        } else {
            failures.iter().filter_map(enclosing_test).collect()
        },
    }
}

fn absent(name: &str, absence: Absence) -> Failure {
    Failure { name: name.to_owned(), absence: Some(absence), ..Failure::default() }
}

/// The tests that a run which exited 0 left out. For `unlinked`, see [`sources::InlineChanges`].
pub fn missing(baseline: &BaselineTests, reading: &Reading, unlinked: &[(String, String)]) -> Vec<Failure> {
    let names_every_test = reading.names.len() == reading.ran && reading.reported;
    let named = if names_every_test { missing_by_name(baseline, reading, unlinked) } else { Vec::new() };
    let expected = baseline.count + usize::from(!baseline.unloaded.is_empty() && !reading.is_filtered);
    if named.is_empty() && reading.ran < expected {
        return vec![absent("", Absence::TooFew { ran: reading.ran, expected })];
    }
    named
}

fn missing_by_name(baseline: &BaselineTests, reading: &Reading, unlinked: &[(String, String)]) -> Vec<Failure> {
    let ran: HashSet<_> = reading.names.iter().map(|name| short_test_name(name)).collect();
    let is_gone = |name: &&String| !ran.contains(short_test_name(name));
    let mut gone: BTreeSet<_> = baseline.names.iter().filter(is_gone).collect();
    let mut still_not_run = Vec::new();
    if !reading.is_filtered {
        for (module, test) in unlinked {
            let has_run = reading.names.iter().any(|name| name.contains(module) && short_test_name(name) == test);
            if reading.has_unit_tests && !has_run {
                gone.insert(test);
            }
        }
        still_not_run.extend(baseline.uncompiled.iter().filter(is_gone));
        if reading.names_start_with_file {
            let has_run = |file: &String| reading.names.iter().any(|name| name.starts_with(file));
            still_not_run.extend(baseline.unloaded.iter().filter(|file| !has_run(file)));
        }
    }
    let gone = gone.into_iter().map(|name| absent(name, Absence::GoneOrSkipped));
    gone.chain(still_not_run.into_iter().map(|name| absent(name, Absence::StillNotRun))).collect()
}
