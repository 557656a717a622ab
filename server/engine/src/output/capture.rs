use std::collections::VecDeque;

use bstr::ByteSlice;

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

/// How much of a check's output is read for its tests, once long lines have lost their middles.
pub const MAX_TRANSCRIPT_BYTES: usize = 256 * 1024 * 1024;
/// Of a longer line, this much of the start and of the end is kept.
const LINE_SIDE_BYTES: usize = 4096;

/// Every line of an output, for finding the tests that a [`Capture`] would leave out.
#[derive(Default)]
pub struct Transcript {
    bytes: Vec<u8>,
    line_start: usize,
    pub is_incomplete: bool,
}

impl Transcript {
    pub fn push(&mut self, bytes: &[u8]) {
        if self.bytes.len() > MAX_TRANSCRIPT_BYTES {
            // The summary comes last, so the older half makes room.
            let half = self.bytes.len() / 2;
            self.bytes.drain(..half);
            self.line_start -= half;
            self.is_incomplete = true;
        }
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.bytes.extend(piece);
            if self.bytes.len() - self.line_start > 2 * LINE_SIDE_BYTES {
                self.bytes.drain(self.line_start + LINE_SIDE_BYTES..self.bytes.len() - LINE_SIDE_BYTES);
            }
            if piece.ends_with(b"\n") {
                self.line_start = self.bytes.len();
            }
        }
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        self.bytes.to_str_lossy()
    }
}
