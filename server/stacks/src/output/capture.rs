use std::collections::VecDeque;
use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

/// How much of an output's start, and of its end, is kept.
const KEPT_BYTES: usize = 2 * 1024 * 1024;

/// The start and the end of an output of any size.
#[derive(Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(KEPT_BYTES);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
    }

    /// The last whole line so far.
    pub fn last_line(&self) -> Option<String> {
        let recent: Vec<u8> = self.head.iter().chain(&self.tail).rev().take(4096).copied().collect();
        let mut lines = recent.split_str("\n").skip(1).filter(|line| !line.trim().is_empty());
        let mut line = lines.next().filter(|line| line.len() < 2048)?.to_vec();
        line.reverse();
        Some(line.to_str_lossy().into_owned())
    }

    pub fn is_abridged(&self) -> bool {
        self.dropped > 0
    }

    pub fn into_text(mut self) -> String {
        let tail = self.tail.make_contiguous();
        if self.dropped == 0 {
            self.head.extend(&*tail);
            return self.head.to_str_lossy().into_owned();
        }
        // Cutting between words leaves no half of a secret, which would escape redaction.
        let is_gap = |byte: &u8| byte.is_ascii_whitespace();
        let head = &self.head[..self.head.iter().rposition(is_gap).unwrap_or(0)];
        let tail = &tail[tail.iter().position(is_gap).unwrap_or(tail.len() - 1024)..];
        format!("{}\n[loopspec left out {} bytes here]\n{}", head.to_str_lossy(), self.dropped, tail.to_str_lossy())
    }
}

/// The most that is kept of a check's output for reading its tests.
pub const MAX_TRANSCRIPT_BYTES: usize = 64 * 1024 * 1024;
/// Of a longer line in the middle of an output, this much of the start and of the end is kept.
const LINE_SIDE_BYTES: usize = 1024;
/// A result's details stand on the lines below it.
const LINES_AFTER_A_RESULT: usize = 20;

/// An output's start and end, and the lines between them that may be test results.
#[derive(Default)]
pub struct Transcript {
    bytes: Vec<u8>,
    /// The bytes before this offset have been sifted.
    sifted: usize,
    lines_to_keep: usize,
    pub is_incomplete: bool,
}

impl Transcript {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        let start = self.sifted.max(KEPT_BYTES);
        if self.bytes.len() < start + 3 * KEPT_BYTES {
            return;
        }
        let limit = self.bytes.len() - KEPT_BYTES;
        let end = self.bytes[start..limit].rfind_byte(b'\n').map_or(limit, |newline| start + newline + 1);
        let mut kept = self.sift(start..end);
        if start + kept.len() > MAX_TRANSCRIPT_BYTES {
            self.is_incomplete = true;
            kept.clear();
        }
        self.sifted = start + kept.len();
        kept.extend_from_slice(&self.bytes[end..]);
        self.bytes.truncate(start);
        self.bytes.extend_from_slice(&kept);
    }

    fn sift(&mut self, range: Range<usize>) -> Vec<u8> {
        let mut rest = &self.bytes[range];
        let mut kept = Vec::new();
        // The first line may be the end of one that was kept.
        self.lines_to_keep = self.lines_to_keep.max(1);
        while !rest.is_empty() {
            if self.lines_to_keep == 0 {
                let Some(found) = RESULT_LINE.find(rest) else { break };
                rest = &rest[rest[..found.start()].rfind_byte(b'\n').map_or(0, |newline| newline + 1)..];
            }
            let (line, after) = rest.split_at(rest.find_byte(b'\n').map_or(rest.len(), |newline| newline + 1));
            self.lines_to_keep = self.lines_to_keep.saturating_sub(1);
            if RESULT_LINE.is_match(line) {
                self.lines_to_keep = LINES_AFTER_A_RESULT;
            }
            if line.len() > 2 * LINE_SIDE_BYTES {
                kept.extend([&line[..LINE_SIDE_BYTES], &line[line.len() - LINE_SIDE_BYTES..]].concat());
            } else {
                kept.extend(line);
            }
            rest = after;
        }
        kept
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        self.bytes.to_str_lossy()
    }
}

/// Matches every line that some reader takes for a result, a summary or a heading.
static RESULT_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns: Vec<_> = super::readers().map(|reader| reader.result_lines).collect();
    let pattern = format!("(?m-u){}", patterns.join("|"));
    Regex::new(&pattern).expect("a valid pattern")
});
