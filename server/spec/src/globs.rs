use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Gitignore-style patterns, relative to one folder of the repository.
#[derive(Clone, Debug)]
pub struct Globs {
    dir: String,
    patterns: Gitignore,
}

impl Globs {
    /// Patterns that [`Globs::validate`] rejects match nothing.
    pub fn new<'a>(dir: &str, patterns: impl IntoIterator<Item = &'a str>) -> Self {
        let mut builder = GitignoreBuilder::new(".");
        for pattern in patterns {
            // People write `./src`, which in a .gitignore matches nothing.
            let anchored = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/'));
            builder.add_line(None, anchored.unwrap_or(pattern)).ok();
        }
        Self { dir: dir.to_owned(), patterns: builder.build().unwrap_or_else(|_| Gitignore::empty()) }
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
        self.patterns.is_empty()
    }

    /// Whether the file, or a folder above it, matches. A folder's path ends in `/`.
    pub fn matches(&self, path: &str) -> bool {
        Path::new(path).strip_prefix(&self.dir).is_ok_and(|inner| {
            !inner.has_root() && self.patterns.matched_path_or_any_parents(inner, path.ends_with('/')).is_ignore()
        })
    }
}
