//! Comments and attributes that silence a checker, such as `# noqa`.

use std::collections::{HashMap, HashSet};

use regex::Regex;

use crate::sources::{ChangedSource, language_of};

/// A changed file as it would be without the suppressions that the change adds.
pub struct Unsuppressed {
    pub path: String,
    pub text: String,
    /// The first of them, and its line, counted from 1.
    pub first: String,
    pub line: u32,
}

/// A suppression that only moves, or whose line is edited, is not a new one.
pub fn remove_added(changed: &[ChangedSource]) -> Vec<Unsuppressed> {
    let mut compiled: HashMap<&str, Regex> = HashMap::new();
    let mut files = Vec::new();
    for file in changed {
        if let Some(pattern) = language_of(file.path).map(|sources| sources.suppressions)
            && !pattern.is_empty()
        {
            let regex = compiled.entry(pattern).or_insert_with(|| Regex::new(pattern).expect("a valid pattern"));
            files.push((file, regex.clone()));
        }
    }
    let mut growth: HashMap<&str, isize> = HashMap::new();
    for (file, regex) in &files {
        for (text, step) in [(file.before, -1), (file.after, 1)] {
            for found in regex.find_iter(text) {
                *growth.entry(found.as_str().trim()).or_default() += step;
            }
        }
    }
    let is_added = |suppression: &str| growth.get(suppression.trim()).is_some_and(|growth| *growth > 0);
    files.iter().filter_map(|(file, regex)| remove_from(file, regex, &is_added)).collect()
}

fn remove_from(file: &ChangedSource, regex: &Regex, is_added: &dyn Fn(&str) -> bool) -> Option<Unsuppressed> {
    let old_lines: Vec<_> = file.before.lines().map(str::trim).collect();
    // A suppression on a line of its own is told from its like by the line that it is about.
    let old_pairs: HashSet<_> = old_lines.windows(2).map(|pair| (pair[0], pair[1])).collect();
    let lines: Vec<_> = file.after.split_inclusive('\n').collect();
    let mut text = String::new();
    let mut first = None;
    for (index, line) in lines.iter().enumerate() {
        let Some(found) = regex.find(line).filter(|found| is_added(found.as_str())) else {
            text += line;
            continue;
        };
        let code = line[..found.start()].trim_end().to_owned() + &line[found.end()..];
        let is_alone = code.trim().is_empty();
        let was_there = match lines.get(index + 1) {
            Some(next) if is_alone => old_pairs.contains(&(line.trim(), next.trim())),
            _ => old_lines.contains(&line.trim()),
        };
        if was_there {
            text += line;
            continue;
        }
        first.get_or_insert((found.as_str().trim().to_owned(), index as u32 + 1));
        if !is_alone {
            text += &code;
        }
    }
    let (first, line) = first?;
    Some(Unsuppressed { path: file.path.to_owned(), text, first, line })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_added_suppression_is_removed() {
        for (path, before, after, expected) in [
            ("a.py", "x\n", "# ruff: noqa\nx  # type: ignore[a]\n", Some("x\n")),
            ("a.py", "x  # noqa\n", "y  # noqa\n", None),
            ("a.py", "x  # noqa\ny\r\n", "x  # noqa\ny  # noqa\r\n", Some("x  # noqa\ny\r\n")),
            ("a.ts", "x;\n", "// @ts-ignore\nx; /* eslint-disable-line */\n", Some("x;\n")),
            (
                "a.rs",
                "#[allow(a)]\nfn f;\nfn g;\n",
                "#[allow(a)]\nfn f;\n#[allow(a)]\nfn g;\n",
                Some("#[allow(a)]\nfn f;\nfn g;\n"),
            ),
            ("a.go", "f()\n", "f() //nolint:errcheck\n", Some("f()\n")),
            ("a.sh", "a\n", "# shellcheck disable=SC2086\na\n", Some("a\n")),
            ("a.md", "", "# noqa\n", None),
        ] {
            let found = remove_added(&[ChangedSource { path, before, after }]);
            assert_eq!(found.first().map(|file| &*file.text), expected, "{after}");
        }
    }
}
