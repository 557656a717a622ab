//! Reads and writes trees and blobs, byte for byte as they are on disk.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::thread;

use anyhow::{Context, Result, ensure};
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::{Repo, finish, run, spawn};
use crate::mode::Mode;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub mode: Mode,
    pub blob: String,
}

impl Entry {
    fn parse(mode: &[u8], blob: &[u8]) -> Option<Self> {
        let mode = [Mode::File, Mode::Executable, Mode::Link].into_iter().find(|m| m.octal().as_bytes() == mode)?;
        Some(Self { mode, blob: blob.to_str_lossy().into_owned() })
    }
}

pub type Tree = BTreeMap<BString, Entry>;

#[derive(Clone, Debug)]
pub struct Change {
    pub path: BString,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Change {
    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }

    /// What a commit needs in order to make this change.
    pub fn outcome(&self) -> (BString, Source) {
        (self.path.clone(), self.after.clone().into())
    }

    pub fn name(&self) -> String {
        self.path.to_string()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub tree: String,
}

/// What a new commit holds at one path.
#[derive(Clone)]
pub enum Source {
    Nothing,
    Stored(Entry),
    Disk(PathBuf, Mode),
    Bytes(Vec<u8>, Mode),
}

impl From<Option<Entry>> for Source {
    fn from(entry: Option<Entry>) -> Self {
        entry.map_or(Self::Nothing, Self::Stored)
    }
}

/// The committer of every commit that a run makes for itself.
pub(super) const OWN_EMAIL: &str = "loopspec@localhost";

/// Reads the raw output of `git diff-tree -z`.
pub(super) fn parse_changes(listing: &[u8]) -> Vec<Change> {
    let fields: Vec<_> = listing.split_str("\0").collect();
    let parse = |pair: &[&[u8]]| {
        let facts: Vec<_> = pair[0].get(1..)?.split_str(" ").collect();
        let [old_mode, new_mode, old, new, _] = facts[..] else { return None };
        Some(Change { path: pair[1].into(), before: Entry::parse(old_mode, old), after: Entry::parse(new_mode, new) })
    };
    fields.chunks_exact(2).filter_map(parse).collect()
}

struct Header<'a> {
    parent: Option<&'a str>,
    replace_all: bool,
    /// In Unix seconds.
    date: &'a str,
    message: &'a str,
}

impl Repo {
    pub fn tree(&self, commit: &str) -> Result<Tree> {
        let listing = run(self.git().args(["ls-tree", "-r", "-z", commit]))?;
        let parse = |line: &[u8]| {
            let (facts, path) = line.split_once_str("\t")?;
            let mut facts = facts.split_str(" ");
            Some((path.into(), Entry::parse(facts.next()?, facts.nth(1)?)?))
        };
        Ok(listing.split_str("\0").filter_map(parse).collect())
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        Ok(parse_changes(&run(self.diff(from, to).args(["-z", "--no-renames"]))?))
    }

    /// Streams each entry's content to `take`, with its index.
    pub fn read_blobs(
        &self,
        entries: &[&Entry],
        mut take: impl FnMut(usize, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let mut git = spawn(self.git().args(["cat-file", "--batch=%(objectsize)", "--buffer"]).stdin(Stdio::piped()))?;
        let (stdin, stdout) = git.stdin.take().zip(git.stdout.take()).context("git has no pipes")?;
        let outcome = thread::scope(|scope| {
            scope.spawn(|| {
                let mut stdin = BufWriter::new(stdin);
                entries.iter().try_for_each(|entry| writeln!(stdin, "{}", entry.blob))
            });
            let mut stdout = BufReader::with_capacity(64 * 1024, stdout);
            for index in 0..entries.len() {
                let mut size = String::new();
                stdout.read_line(&mut size)?;
                let size = size.trim().parse().with_context(|| format!("git lacks an object of this run: {size}"))?;
                let mut content = stdout.by_ref().take(size);
                take(index, &mut content)?;
                io::copy(&mut content, &mut io::sink())?;
                stdout.read_exact(&mut [0])?;
            }
            Ok(())
        });
        let finished = finish(git);
        outcome.and(finished.map(drop))
    }

    /// The id that a file with this content has. Nothing is stored.
    pub fn blob_id(&self, content: &[u8]) -> Result<String> {
        let hasher = super::spawn_with(self.git().args(["hash-object", "--stdin", "--no-filters"]), content)?;
        Ok(finish(hasher)?.trim().to_str_lossy().into_owned())
    }

    pub fn read_blob(&self, entry: &Entry) -> Result<Vec<u8>> {
        run(self.git().args(["cat-file", "blob", &entry.blob]))
    }

    /// Stores a commit that no ref points at yet, and gives the entry at each of `files`. With `replace_all` the
    /// parent's files are not inherited.
    pub fn commit(
        &self,
        parent: Option<&str>,
        replace_all: bool,
        message: &str,
        files: &[(BString, Source)],
    ) -> Result<(Commit, Vec<Option<Entry>>)> {
        let date = &jiff::Timestamp::now().as_second().to_string();
        self.import(&Header { parent, replace_all, date, message }, files)
    }

    /// A commit on `parent` with these files, for the runner's own use. It is `parent` if there are none.
    pub fn with_files(&self, parent: &Commit, files: &[(BString, Source)]) -> Result<Commit> {
        if files.is_empty() {
            return Ok(parent.clone());
        }
        Ok(self.commit(Some(&parent.id), false, "The work so far", files)?.0)
    }

    pub(super) fn commit_dated(
        &self,
        parent: Option<&str>,
        date: &str,
        message: &str,
        files: &[(BString, Source)],
    ) -> Result<Commit> {
        let (commit, _) = self.import(&Header { parent, replace_all: false, date, message }, files)?;
        Ok(commit)
    }

    fn import(&self, header: &Header, files: &[(BString, Source)]) -> Result<(Commit, Vec<Option<Entry>>)> {
        self.ensure_store()?;
        let mut git = spawn(self.git().args(["fast-import", "--quiet", "--done"]).stdin(Stdio::piped()))?;
        let stdin = git.stdin.take().context("git has no stdin")?;
        let (written, answers) = thread::scope(|scope| {
            let answers = scope.spawn(|| finish(git));
            let written = write_import(&mut BufWriter::with_capacity(64 * 1024, stdin), header, files);
            (written, answers.join())
        });
        // If the pipe broke, git has failed, and its own message says more.
        let is_gits_fault = written.as_ref().is_err_and(|error| {
            error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        });
        if !is_gits_fault {
            written?;
        }
        let answers = answers.ok().context("the reader of git's output failed")??;
        let mut ids = answers.split_str("\n").map(|line| line.to_str_lossy().into_owned());
        let entries = files.iter().map(|(_, source)| match source {
            Source::Nothing => None,
            Source::Stored(entry) => Some(entry.clone()),
            Source::Disk(_, mode) | Source::Bytes(_, mode) => ids.next().map(|blob| Entry { mode: *mode, blob }),
        });
        let entries = entries.collect();
        let (id, root) = ids.next().zip(ids.next()).context("git did not name the commit")?;
        let tree = root.split(['\t', ' ']).nth(2).unwrap_or_default().to_owned();
        Ok((Commit { id, tree }, entries))
    }
}

fn write_import(import: &mut impl Write, header: &Header, files: &[(BString, Source)]) -> Result<()> {
    let Header { parent, replace_all, date, message } = *header;
    for (mark, (path, source)) in (2..).zip(files) {
        let (length, mut content): (_, Box<dyn Read>) = match source {
            Source::Nothing | Source::Stored(_) => continue,
            Source::Bytes(bytes, _) => (bytes.len() as u64, Box::new(&bytes[..])),
            Source::Disk(link, Mode::Link) => {
                let target = fs::read_link(link)?.into_os_string().into_encoded_bytes();
                (target.len() as u64, Box::new(io::Cursor::new(target)))
            }
            Source::Disk(file, _) => {
                let file = File::open(file).with_context(|| format!("cannot read {path}"))?;
                (file.metadata()?.len(), Box::new(file))
            }
        };
        write!(import, "blob\nmark :{mark}\ndata {length}\n")?;
        ensure!(io::copy(&mut content.by_ref().take(length), import)? == length, "{path} changed while it was read");
        write!(import, "\nget-mark :{mark}\n")?;
    }
    // The name is needed by the format. It is reset below, so no such ref is ever written.
    const SCRATCH: &str = "refs/loopspec/import";
    write!(import, "commit {SCRATCH}\nmark :1\ncommitter loopspec <{OWN_EMAIL}> {date} +0000\n")?;
    write!(import, "data {}\n{message}\n", message.len() + 1)?;
    if let Some(parent) = parent {
        writeln!(import, "from {parent}")?;
        if replace_all {
            writeln!(import, "deleteall")?;
        }
    }
    // Removals first, since a folder may take a file's place.
    for (path, _) in files.iter().filter(|(_, source)| matches!(source, Source::Nothing)) {
        writeln!(import, "D {}", quote(path))?;
    }
    for (mark, (path, source)) in (2..).zip(files) {
        match source {
            Source::Nothing => {}
            Source::Stored(entry) => writeln!(import, "M {} {} {}", entry.mode.octal(), entry.blob, quote(path))?,
            Source::Disk(_, mode) | Source::Bytes(_, mode) => {
                writeln!(import, "M {} :{mark} {}", mode.octal(), quote(path))?
            }
        }
    }
    write!(import, "\nget-mark :1\nls :1 \"\"\nreset {SCRATCH}\n\ndone\n")?;
    Ok(import.flush()?)
}

fn quote(path: &[u8]) -> String {
    let mut quoted = String::from('"');
    for &byte in path {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => quoted.push(byte as char),
            _ => quoted += &format!("\\{byte:03o}"),
        }
    }
    quoted + "\""
}
