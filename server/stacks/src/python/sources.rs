//! Python's imports, test files and doctests.

use crate::sources::{ChangedSource, InlineChanges, InlineTests};
use crate::{Files, join};

pub const DOCTESTS: InlineTests = InlineTests { compare, is_test_module: None, test_around: None, can_restore: false };

pub fn imports(path: &str, source: &str) -> Vec<String> {
    let dir = path.rsplit_once('/').map_or("", |(dir, _)| dir);
    let mut candidates = Vec::new();
    for line in source.lines() {
        let Some(rest) = line.strip_prefix("from ").or(line.strip_prefix("import ")) else { continue };
        let mut words = rest.split([' ', ',']);
        let module = words.next().unwrap_or_default().trim_start_matches('.').replace('.', "/");
        let member = words.nth(1).unwrap_or_default();
        for file in [format!("{module}/{member}.py"), format!("{module}.py"), format!("{module}/__init__.py")] {
            candidates.extend([dir, "", "src"].into_iter().filter_map(|base| join(base, &file)));
        }
    }
    candidates
}

pub fn holds_only_tests(source: &str) -> bool {
    let first = source.lines().find_map(|line| line.strip_prefix("def ").or(line.strip_prefix("class ")));
    first.is_some_and(|name| name.to_lowercase().starts_with("test")) || source.contains("import pytest")
}

fn compare(changed: &[ChangedSource], _: &dyn Files, found: &mut InlineChanges) {
    for file in changed {
        let after = doctests(file.after);
        if doctests(file.before).iter().any(|example| !after.contains(example)) {
            found.altered_examples.push(file.path.to_owned());
        }
    }
}

/// Each `>>>` line with the lines that it expects.
fn doctests(source: &str) -> Vec<Vec<&str>> {
    let examples = source.split(">>> ").skip(1);
    let is_expected = |line: &&str| !line.is_empty() && !line.starts_with("\"\"\"") && !line.starts_with("'''");
    examples.map(|example| example.lines().map(str::trim).take_while(is_expected).collect()).collect()
}
