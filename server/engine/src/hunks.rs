//! A result in the pieces that a person reads, and can take or leave.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use bstr::{BString, ByteSlice};

use crate::git::{Change, Entry, Mode, Repo, Source};
use crate::line_diff::{self, Replacement};
use crate::text;

/// Changes with no more lines than this between them are one hunk.
const JOINING_GAP: usize = 2;

#[derive(Clone, Debug)]
pub struct Hunk {
    /// It stays the same when other hunks come and go, and changes with the hunk's own text.
    pub id: String,
    pub path: String,
    /// The lines that it takes out and those that it puts in, counted from 0. Both are empty for a file that is not text.
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// One changed file.
pub struct FileHunks {
    pub hunks: Vec<Hunk>,
    change: Change,
    /// Before and after. `None` if the file is added, deleted or not text, and so is one hunk.
    texts: Option<[String; 2]>,
}

impl Hunk {
    /// In the result's version of the file, counted from 1.
    pub fn line(&self) -> usize {
        self.new.start + 1
    }

    /// In lines, from one that is counted from 1.
    pub(crate) fn distance_to(&self, line: usize) -> usize {
        self.line().saturating_sub(line).max(line.saturating_sub(self.new.end))
    }
}

pub fn between(repo: &Repo, from: &str, to: &str) -> Result<Vec<FileHunks>> {
    let changes = repo.changes(from, to)?;
    let entries: Vec<_> = changes.iter().flat_map(|change| change.before.iter().chain(&change.after)).collect();
    let mut blobs: HashMap<String, Vec<u8>> = HashMap::new();
    repo.read_blobs(&entries, |index, content| {
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes)?;
        blobs.insert(entries[index].blob.clone(), bytes);
        Ok(())
    })?;
    let text = |entry: &Option<Entry>| {
        let entry = entry.as_ref().filter(|entry| entry.mode != Mode::Link)?;
        blobs[&entry.blob].to_str().ok().filter(|text| !text.contains('\0'))
    };
    let files = changes.iter().map(|change| match (text(&change.before), text(&change.after)) {
        (Some(before), Some(after)) if before != after => FileHunks::of_text(change, before, after),
        (before, after) => {
            FileHunks::whole(change, [before, after].map(|text| text.unwrap_or_default().lines().count()))
        }
    });
    Ok(files.collect())
}

impl FileHunks {
    fn whole(change: &Change, [old_lines, new_lines]: [usize; 2]) -> Self {
        let id = text::digest(format!("{change:?}"));
        let hunks = vec![Hunk { id, path: change.name(), old: 0..old_lines, new: 0..new_lines }];
        Self { hunks, change: change.clone(), texts: None }
    }

    fn of_text(change: &Change, before: &str, after: &str) -> Self {
        let [old_lines, new_lines] = [before, after].map(line_diff::lines);
        let mut joined: Vec<Replacement> = Vec::new();
        for next in line_diff::replacements(&old_lines, &new_lines) {
            match joined.last_mut() {
                Some(last) if next.old.start - last.old.end <= JOINING_GAP => {
                    last.old.end = next.old.end;
                    last.new.end = next.new.end;
                }
                _ => joined.push(next),
            }
        }
        let hunks = joined.into_iter().map(|Replacement { old, new }| {
            let id = text::digest(format!("{}\0{old:?}\0{}", change.path, new_lines[new.clone()].concat()));
            Hunk { id, path: change.name(), old, new }
        });
        Self { hunks: hunks.collect(), change: change.clone(), texts: Some([before.to_owned(), after.to_owned()]) }
    }

    /// The result's file without the hunks of these ids. `None` if it has none of them.
    pub fn without(&self, ids: &[&str]) -> Option<(BString, Source)> {
        let dropped: Vec<_> = self.hunks.iter().filter(|hunk| ids.contains(&&*hunk.id)).collect();
        if dropped.is_empty() {
            return None;
        }
        let Some(([before, after], entry)) = self.texts.as_ref().zip(self.change.after.as_ref()) else {
            return Some(self.change.reversed().outcome());
        };
        let old_lines = line_diff::lines(before);
        let mut lines = line_diff::lines(after);
        for hunk in dropped.into_iter().rev() {
            lines.splice(hunk.new.clone(), old_lines[hunk.old.clone()].iter().copied());
        }
        Some((self.change.path.clone(), Source::Bytes(lines.concat().into_bytes(), entry.mode)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(300))]
        #[test]
        fn dropping_every_hunk_gives_the_old_file(before in "([abc]\r?\n){0,20}a?", after in "([abc]\n){0,20}b?") {
            prop_assume!(before != after);
            let entry = Some(Entry { mode: Mode::File, blob: String::new() });
            let file = FileHunks::of_text(&Change { path: "a".into(), before: entry.clone(), after: entry }, &before, &after);
            let ids: Vec<_> = file.hunks.iter().map(|hunk| &*hunk.id).collect();
            prop_assert!(matches!(file.without(&ids), Some((_, Source::Bytes(bytes, _))) if bytes == before.as_bytes()));
        }
    }
}
