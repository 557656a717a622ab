//! What the words of a goal suggest for its spec.

use loopspec_spec::{Files, join};

const CHANGING: &[&str] = &["upgrade", "upgrading", "bump", "bumping"];
const PACKAGES: &[&str] = &["dependency", "dependencies", "deps", "crate", "crates", "lockfile"];

pub fn is_about_packages(goal: &str) -> bool {
    let goal = goal.to_lowercase();
    let words: Vec<_> = goal.split(|character: char| !character.is_alphanumeric()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let names_version = goal
        .split_whitespace()
        .any(|word| word.trim_start_matches(['v', '^']).starts_with(|c: char| c.is_ascii_digit()));
    // "Bump the version" is about the project's own.
    let is_own_version = goal.contains("bump version") || goal.contains("bump the version");
    has(PACKAGES)
        || (has(CHANGING) && !is_own_version)
        || (has(&["update", "migrate"]) && has(&["to"]) && names_version)
}

/// The project's files that the goal names, each with its text.
fn named_files(goal: &str, files: &dyn Files, dir: &str) -> Vec<(String, String)> {
    let words = goal.split_whitespace().map(|word| word.trim_matches(|c: char| ".,;:()`'\"".contains(c)));
    let read = |name: &str| Some((name.to_owned(), files.read(&join(dir, name)?)?));
    words.filter(|word| word.contains('.')).filter_map(read).collect()
}

pub fn named_texts(goal: &str, files: &dyn Files, dir: &str) -> String {
    named_files(goal, files, dir).into_iter().map(|(_, text)| text + "\n").collect()
}

/// A file of open boxes that the goal names, and how many it has.
pub fn task_list(goal: &str, files: &dyn Files, dir: &str) -> Option<(String, usize)> {
    let counted = named_files(goal, files, dir).into_iter().map(|(name, text)| (name, text.matches("- [ ]").count()));
    counted.into_iter().find(|(_, tasks)| *tasks > 1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_goal_about_packages_is_told_from_others() {
        for goal in ["Upgrade React", "Bump ms from 2.0 to 2.1", "Update eslint to v9", "Drop the unused dependencies"]
        {
            assert!(super::is_about_packages(goal), "{goal}");
        }
        for goal in ["Bump the version to 2.0", "Update the docs", "Add 3 retries to the client"] {
            assert!(!super::is_about_packages(goal), "{goal}");
        }
    }
}
