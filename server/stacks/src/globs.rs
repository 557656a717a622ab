use std::path::Path;
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// With more patterns than this, their compiled form is quicker than a search for each one's clue.
const MAX_CLUES: usize = 4;

/// Gitignore-style patterns, relative to one folder of the repository.
#[derive(Clone, Debug)]
pub struct Globs {
    dir: String,
    lines: Vec<String>,
    /// A path can match only if it contains one of these texts. That rules out most paths without compiling the globs.
    clues: Option<Vec<String>>,
    ignores_case: bool,
    compiled: OnceLock<Gitignore>,
}

/// The longest part of a pattern that has no wildcard. `None` if the pattern uses other special syntax.
fn clue(pattern: &str) -> Option<String> {
    if pattern.contains(['[', '{', '\\', '!', ' ']) {
        return None;
    }
    pattern.split(['*', '?', '/']).max_by_key(|stretch| stretch.len()).map(|stretch| stretch.trim_end().to_owned())
}

impl Globs {
    /// Patterns that [`Globs::validate`] rejects match nothing.
    pub fn new<'a>(dir: &str, patterns: impl IntoIterator<Item = &'a str>) -> Self {
        // People write `./src`, which in a .gitignore matches nothing.
        let anchor = |pattern: &str| {
            pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern).to_owned()
        };
        let lines: Vec<_> = patterns.into_iter().map(anchor).collect();
        let clues = if lines.len() <= MAX_CLUES { lines.iter().map(|line| clue(line)).collect() } else { None };
        Self { dir: dir.to_owned(), lines, clues, ignores_case: false, compiled: OnceLock::new() }
    }

    /// Ignores case where the file system does. On macOS `claude.md` is the file that a tool reads as `CLAUDE.md`.
    pub fn in_any_spelling(self) -> Self {
        if cfg!(target_os = "macos") { Self { clues: None, ignores_case: true, ..self } } else { self }
    }

    fn compiled(&self) -> &Gitignore {
        self.compiled.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(".");
            builder.case_insensitive(self.ignores_case).ok();
            self.lines.iter().for_each(|line| drop(builder.add_line(None, line)));
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        })
    }

    pub fn validate(pattern: &str) -> Result<(), String> {
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false).add_line(None, pattern).map(drop).map_err(|error| error.to_string())
    }

    /// Whether the pattern names something, unlike `**`.
    pub fn is_specific(pattern: &str) -> bool {
        pattern.contains(|character: char| !"*/.".contains(character))
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Whether the file, or a folder above it, matches. A folder's path ends in `/`.
    pub fn matches(&self, path: &str) -> bool {
        self.clues.as_ref().is_none_or(|clues| clues.iter().any(|clue| path.contains(clue)))
            && Path::new(path).strip_prefix(&self.dir).is_ok_and(|inner| {
                !inner.has_root() && self.compiled().matched_path_or_any_parents(inner, path.ends_with('/')).is_ignore()
            })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Globs;

    proptest! {
        #![proptest_config(crate::seeded(3000))]

        #[test]
        fn the_clues_never_change_the_answer(pattern in "[ab./*?!#\t]{0,6}", path in "[ab]{1,2}(/[ab.]?[ab]){0,2}/?") {
            let globs = Globs::new("", [&*pattern]);
            prop_assert_eq!(globs.matches(&path), Globs { clues: None, ..globs.clone() }.matches(&path));
        }
    }
}
