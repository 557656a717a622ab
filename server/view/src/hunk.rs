//! A hunk of the result, and whether it needs a look.

use loopspec_engine::{ReviewedHunk, text};
use serde::Serialize;

use crate::{DoubtView, Tone};

#[derive(Serialize)]
pub struct HunkView {
    pub id: String,
    pub path: String,
    /// Where it starts in the result's version of the file, and in the original one. Both count from 1.
    pub line: usize,
    pub old_line: usize,
    pub added: usize,
    pub removed: usize,
    /// `None` if no check has been run without it.
    pub needed: Option<bool>,
    pub doubts: Vec<DoubtView>,
    pub read: bool,
    /// It has been applied to the checkout.
    pub taken: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
}

impl HunkView {
    pub fn new(ReviewedHunk { hunk, item, doubts, is_needed, is_read, is_taken }: &ReviewedHunk) -> Self {
        Self {
            id: hunk.id.clone(),
            path: hunk.path.clone(),
            line: hunk.line(),
            old_line: hunk.old.start + 1,
            added: hunk.new.len(),
            removed: hunk.old.len(),
            needed: *is_needed,
            doubts: doubts.iter().map(|doubt| DoubtView::new(None, doubt)).collect(),
            read: *is_read,
            taken: *is_taken,
            item: *item,
        }
    }

    pub fn tone(&self) -> Tone {
        match self.needed {
            _ if !self.doubts.is_empty() => Tone::Warning,
            Some(false) => Tone::Warning,
            Some(true) => Tone::Good,
            None => Tone::Pending,
        }
    }

    pub fn remark(&self) -> &str {
        match (self.doubts.first(), self.needed) {
            (Some(doubt), _) => &doubt.message,
            (None, Some(false)) => "No check needs this.",
            (None, Some(true)) => "A check needs this.",
            (None, None) => "Not tried.",
        }
    }

    pub fn one_line(&self) -> String {
        format!(
            "{}:{} (+{} -{}): {}",
            text::one_line(&self.path, 200),
            self.line,
            self.added,
            self.removed,
            self.remark()
        )
    }
}
