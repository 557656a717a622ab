//! Finds the tests that ran at the baseline and no longer do. One that has only moved or been renamed is not lost.

use std::collections::{BTreeMap, HashSet};

use loopspec_stacks::output::Reading;
use loopspec_stacks::sources::short_test_name;

use super::changes::TestChanges;
use super::{ChangedFile, CheckFiles, baseline_tests};
use crate::record::{Absence, BaselineTests, Concern, Doubt};

const MAX_NAMES: usize = 20;

/// `reading` is of a run of the check that passed.
pub fn doubts(check: &str, baseline: &BaselineTests, reading: &Reading, files: &CheckFiles) -> Vec<Doubt> {
    let tests = files.changes.to_tests();
    let missing = baseline_tests::missing(baseline, reading, &files.unlinked);
    let mut names: Vec<_> = missing.iter().map(|failure| &*failure.name).filter(|name| !name.is_empty()).collect();
    names.retain(|name| !tests.renamed.iter().any(|test| test.is_called(name)));
    if are_replaced(&names, baseline, reading, &tests) {
        names.clear();
    }
    let mut by_file: BTreeMap<&str, (u32, Vec<String>)> = BTreeMap::new();
    let mut add = |file: &'_ ChangedFile, name: &str| {
        let path = files.changes.file(&file.path).map_or("", |file| &file.path);
        by_file.entry(path).or_insert_with(|| (file.first_changed_line(), Vec::new())).1.push(name.to_owned());
    };
    for name in &names {
        if let Some(file) = file_of(name, files) {
            add(file, name);
        }
    }
    // Where the runner only counts, a new test would make up for a lost one.
    if baseline.names.is_empty() && baseline.count > 0 {
        tests.removed.iter().for_each(|lost| add(lost.file, &lost.test.name));
    }
    let lost = by_file.into_iter().map(|(path, (line, mut names))| {
        names.truncate(MAX_NAMES);
        Doubt { path: path.to_owned(), line, concern: Concern::LostTests(names) }
    });
    let mut doubts: Vec<_> = lost.collect();
    let too_few = missing.iter().find_map(|failure| match failure.absence {
        Some(Absence::TooFew { expected, .. }) => Some(expected),
        _ => None,
    });
    if doubts.is_empty()
        && let Some(expected) = too_few.or(Some(baseline.count).filter(|count| reading.ran < *count))
        && let Some(file) = likeliest_cause(files)
    {
        let concern = Concern::FewerTests { check: check.to_owned(), ran: reading.ran, expected };
        doubts.push(Doubt { path: file.path.clone(), line: file.first_changed_line(), concern });
    }
    doubts
}

/// For names that the source does not show, such as those of a table's rows: whether as many new ones have come.
fn are_replaced(gone: &[&str], baseline: &BaselineTests, reading: &Reading, tests: &TestChanges) -> bool {
    let known: HashSet<_> = baseline.names.iter().map(|name| short_test_name(name)).collect();
    let is_added_test = |name: &str| tests.added.iter().any(|added| added.test.is_called(name));
    let is_removed_test = |name: &str| tests.removed.iter().any(|removed| removed.test.is_called(name));
    let new = reading.names.iter().filter(|name| !known.contains(short_test_name(name)) && !is_added_test(name));
    !gone.iter().any(|name| is_removed_test(name)) && new.count() >= gone.len()
}

fn file_of<'a>(test: &str, files: &'a CheckFiles) -> Option<&'a ChangedFile> {
    let changed = &files.changes.files;
    let own_name = short_test_name(test).split('/').next().unwrap_or(test);
    let by_path = changed.iter().find(|file| test.starts_with(&file.path));
    by_path.or_else(|| changed.iter().find(|file| file.before.contains(own_name))).or_else(|| likeliest_cause(files))
}

/// The check file that has shrunk the most, or else any changed file.
fn likeliest_cause(files: &CheckFiles) -> Option<&ChangedFile> {
    let check_files = files.names();
    let rank = |file: &&ChangedFile| {
        (file.is_test() || check_files.contains(&file.path), file.before.len() as i64 - file.after.len() as i64)
    };
    files.changes.files.iter().max_by_key(rank)
}
