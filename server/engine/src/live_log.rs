//! A run's output as plain text, while it is written. It is for people to follow, and no part of the records' truth.
//!
//! The runner's own lines start at the margin. All that a command prints is indented, so none of it can pass for them.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use bstr::ByteSlice;

use crate::secrets::Secrets;
use crate::{os, text};

const FILE: &str = "live.log";
/// A larger file is set aside, in the place of the last one that was.
const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;
/// Of one command, the log takes so much at once, and then so much in each second. Nobody reads faster.
const BURST_BYTES: f64 = 256.0 * 1024.0;
const BYTES_PER_SECOND: f64 = 16.0 * 1024.0;
const MAX_SHOWN_LINE_BYTES: usize = 1000;
/// A line is cleaned of secrets up to here, before it is cut.
const MAX_LINE_BYTES: usize = 32 * 1024;
const LAST_LINES: usize = 10;

#[derive(Default)]
pub struct LiveLog {
    /// `None` for a dry run.
    path: Option<PathBuf>,
    /// Tells an item's lines from those of the others.
    prefix: String,
    file: RefCell<Option<File>>,
}

impl LiveLog {
    pub fn new(run_dir: &Path, item: Option<usize>) -> Self {
        let prefix = item.map(|number| format!("[{number}] ")).unwrap_or_default();
        Self { path: Some(run_dir.join(FILE)), prefix, file: RefCell::default() }
    }

    pub fn heading(&self, text: &str) {
        // Another item's thread may have set the file aside.
        self.file.take();
        if let Some(path) = &self.path
            && path.metadata().is_ok_and(|found| found.len() > MAX_FILE_BYTES)
        {
            fs::rename(path, path.with_extension("old.log")).ok();
        }
        self.append(text.lines().map(|line| format!("{}{line}\n", self.prefix)).collect());
    }

    fn output<'l>(&self, lines: impl Iterator<Item = &'l str>) {
        self.append(
            lines.map(|line| format!("{}  | {}\n", self.prefix, text::shorten(line, MAX_SHOWN_LINE_BYTES))).collect(),
        );
    }

    /// One write adds it, so that items need no lock. A failure only loses the text.
    fn append(&self, text: String) {
        let Some(path) = self.path.as_ref().filter(|_| !text.is_empty()) else { return };
        let mut file = self.file.borrow_mut();
        if file.is_none() {
            *file = File::options().append(true).create(true).open(path).ok();
        }
        file.as_mut().map(|file| file.write_all(text.as_bytes()));
    }
}

/// One command's output on its way into the log.
pub struct LiveOutput<'a> {
    log: &'a LiveLog,
    secrets: &'a Secrets,
    /// Its JSON events are shown as actions instead.
    skips_events: bool,
    unfinished_line: Vec<u8>,
    started: Instant,
    written: usize,
    skipped_lines: usize,
    /// The last few of those lines.
    skipped_tail: Vec<u8>,
}

impl<'a> LiveOutput<'a> {
    pub fn new(log: &'a LiveLog, secrets: &'a Secrets, skips_events: bool) -> Self {
        Self {
            log,
            secrets,
            skips_events,
            unfinished_line: Vec::new(),
            started: Instant::now(),
            written: 0,
            skipped_lines: 0,
            skipped_tail: Vec::new(),
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if self.log.path.is_none() {
            return;
        }
        let end = bytes.rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        if end > 0 {
            let mut lines = std::mem::take(&mut self.unfinished_line);
            lines.extend(&bytes[..end]);
            self.take_lines(lines);
        }
        let room = MAX_LINE_BYTES.saturating_sub(self.unfinished_line.len());
        self.unfinished_line.extend(bytes[end..].iter().take(room));
    }

    pub fn push_action(&mut self, line: &str) {
        self.take_lines(format!("> {line}\n").into_bytes());
    }

    fn take_lines(&mut self, lines: Vec<u8>) {
        if self.has_room() {
            self.write_skipped_tail();
            return self.write(&lines);
        }
        self.skipped_lines += lines.iter().filter(|byte| **byte == b'\n').count();
        self.skipped_tail.extend(lines);
        let start_of_tail = self.skipped_tail.rfind_iter("\n").nth(LAST_LINES).map_or(0, |newline| newline + 1);
        self.skipped_tail.drain(..start_of_tail);
    }

    fn has_room(&self) -> bool {
        self.written as f64 <= BURST_BYTES + BYTES_PER_SECOND * self.started.elapsed().as_secs_f64()
    }

    /// To be called now and then, as a command may fall silent after a flood.
    pub fn catch_up(&mut self) {
        if self.has_room() {
            self.write_skipped_tail();
        }
    }

    fn write_skipped_tail(&mut self) {
        let tail = std::mem::take(&mut self.skipped_tail);
        let left_out = std::mem::take(&mut self.skipped_lines) - tail.lines().count();
        if left_out > 0 {
            self.log.heading(&format!("({} left out)", text::count(left_out, "line")));
        }
        self.write(&tail);
    }

    fn write(&mut self, lines: &[u8]) {
        let shown = lines.lines().filter(|line| !(self.skips_events && line.starts_with(b"{")));
        let cleaned: Vec<_> =
            shown.map(|line| self.secrets.clean(&line[..line.len().min(MAX_LINE_BYTES)].to_str_lossy())).collect();
        self.written += cleaned.iter().map(|line| line.len().min(MAX_SHOWN_LINE_BYTES) + 1).sum::<usize>();
        self.log.output(cleaned.iter().map(String::as_str));
    }

    /// How a command ends says the most, so its last lines are always shown.
    pub fn finish(mut self) {
        self.write_skipped_tail();
        let last = std::mem::take(&mut self.unfinished_line);
        self.write(&last);
    }
}

/// Reads a run's live log as it grows.
pub struct LiveReader {
    path: PathBuf,
    file: Option<File>,
    /// At the first read, no more than this of what is already there.
    backlog_bytes: u64,
    unfinished_line: Vec<u8>,
}

impl LiveReader {
    pub fn new(run_dir: &Path, backlog_bytes: u64) -> Self {
        Self { path: Self::path_in(run_dir), file: None, backlog_bytes, unfinished_line: Vec::new() }
    }

    pub fn path_in(run_dir: &Path) -> PathBuf {
        run_dir.join(FILE)
    }

    /// The whole lines that have been added since the last call.
    pub fn read_new(&mut self) -> io::Result<String> {
        if let Some(file) = &mut self.file {
            file.read_to_end(&mut self.unfinished_line)?;
        }
        let own = self.file.as_ref().map(|file| file.metadata().map(|found| os::inode(&found))).transpose()?;
        if let Ok(found) = self.path.metadata()
            && own != Some(os::inode(&found))
        {
            let mut file = File::open(&self.path)?;
            let start = if own.is_none() { found.len().saturating_sub(self.backlog_bytes) } else { 0 };
            file.seek(SeekFrom::Start(start))?;
            file.read_to_end(&mut self.unfinished_line)?;
            if start > 0 {
                self.unfinished_line.drain(..self.unfinished_line.find_byte(b'\n').map_or(0, |newline| newline + 1));
            }
            self.file = Some(file);
        }
        let end = self.unfinished_line.rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        Ok(Vec::from_iter(self.unfinished_line.drain(..end)).to_str_lossy().into_owned())
    }
}
