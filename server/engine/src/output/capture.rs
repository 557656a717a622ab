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
