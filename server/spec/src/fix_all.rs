//! Applies every fix that needs no choice, until none is left.

use crate::edit::{self, Edit};
use crate::{Analysis, Files, Finding};

/// Fixes that overlap are applied in separate rounds.
const MAX_ROUNDS: usize = 200;
/// Each round reads the whole text again.
const MAX_READ_BYTES: usize = 16 * 1024 * 1024;

impl Analysis {
    /// The spec with those fixes, and how many they were. `None` if there is none.
    pub fn fix_all(&self, files: &dyn Files) -> Option<(Self, usize)> {
        let mut latest = None;
        let mut count = 0;
        for _ in 0..MAX_ROUNDS.min(MAX_READ_BYTES / self.text.len().max(1)) {
            let analysis = latest.as_ref().unwrap_or(self);
            let mut edits: Vec<Edit> = Vec::new();
            for fix in analysis.findings.iter().filter_map(Finding::sure_fix) {
                let own = analysis.edits(fix);
                let meets = |new: &Edit| {
                    edits.iter().any(|old| old.span.start() <= new.span.end() && new.span.start() <= old.span.end())
                };
                if !own.is_empty() && !own.iter().any(meets) {
                    edits.extend(own);
                    count += 1;
                    // This fix adds or removes something, so the other fixes must be worked out again.
                    if !matches!(fix.changes[..], [edit::Change::Replace(..)]) {
                        break;
                    }
                }
            }
            if edits.is_empty() {
                break;
            }
            edits.sort_by_key(|edit| edit.span);
            latest = Some(Self::new(edit::apply(&analysis.text, &edits), files));
        }
        latest.map(|analysis| (analysis, count))
    }
}
