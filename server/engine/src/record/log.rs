use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Event, FORMAT, History, Item, Line, Spend, Summary};
use crate::git::{Publisher, Repo};

const FILE: &str = "events.jsonl";

/// One run's folder, and its events so far.
pub struct Log {
    pub dir: PathBuf,
    pub history: History,
    /// Where the last whole line ends. A crash or a full disk may have left half of one after it.
    length: u64,
    /// The last line is whole but for its line feed.
    lacks_line_end: bool,
    /// Events are taken in, and nothing is written.
    is_dry: bool,
}

impl Log {
    pub fn file_in(dir: &Path) -> PathBuf {
        dir.join(FILE)
    }

    #[cfg(any(test, fuzzing))]
    pub fn of(history: History) -> Self {
        Self { dir: PathBuf::new(), history, length: 0, lacks_line_end: false, is_dry: true }
    }

    pub fn read(dir: &Path) -> Result<Self> {
        Self::replay(dir, |_| {})
    }

    /// Also shows `visit` each line.
    pub fn replay(dir: &Path, mut visit: impl FnMut(&Line)) -> Result<Self> {
        let mut log =
            Self { dir: dir.to_owned(), history: History::default(), length: 0, lacks_line_end: false, is_dry: false };
        let path = Self::file_in(dir);
        let mut reader = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(log),
            file => BufReader::with_capacity(128 * 1024, file?),
        };
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 {
            if log.length == 0 {
                let format =
                    serde_json::from_slice::<serde_json::Value>(&line).ok().and_then(|first| first["format"].as_u64());
                ensure!(
                    format <= Some(FORMAT.into()),
                    "{} is from a newer loopspec: upgrade to read it",
                    path.display()
                );
            }
            let parsed = str::from_utf8(&line).map_err(anyhow::Error::from).and_then(|json| Ok(Line::parse(json)?));
            let is_torn = || serde_json::from_slice::<serde::de::IgnoredAny>(&line).is_err();
            if parsed.is_err() && reader.fill_buf()?.is_empty() && is_torn() {
                break;
            }
            log.lacks_line_end = !line.ends_with(b"\n");
            log.history.absorb(parsed.inspect(&mut visit).with_context(|| {
                format!("{} is damaged at byte {}; `--fresh` starts a new run", path.display(), log.length)
            })?);
            log.length += line.len() as u64;
            line.clear();
        }
        Ok(log)
    }

    /// From here on the stored record stays as it is, whatever is done with this log.
    pub fn make_dry(&mut self) {
        self.is_dry = true;
    }

    /// The folder of the whole run, also for one of its items.
    pub fn run_dir(&self) -> &Path {
        let levels = if self.history.start.queue.is_some() { 2 } else { 0 };
        self.dir.ancestors().nth(levels).unwrap_or(&self.dir)
    }

    pub fn publisher(&self, repo: &Repo) -> Publisher {
        let start = &self.history.start;
        let (snapshot, branch) = match &start.queue {
            Some(queue) => (&queue.origin, start.queues_branch()),
            None => (&start.snapshot, &*start.branch),
        };
        Publisher {
            repo: repo.clone(),
            run_dir: self.run_dir().to_owned(),
            snapshot: snapshot.id.clone(),
            branch: branch.to_owned(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn append(&mut self, elapsed: f64, spend: Spend, event: Event) -> Result<()> {
        let line = Line { at: jiff::Timestamp::now(), elapsed: crate::text::to_millisecond(elapsed), spend, event };
        if self.is_dry {
            self.history.absorb(line);
            return Ok(());
        }
        let mut bytes = if self.lacks_line_end { vec![b'\n'] } else { Vec::new() };
        serde_json::to_writer(&mut bytes, &line)?;
        bytes.push(b'\n');
        let write = || {
            let mut file = File::options().append(true).create(true).open(Self::file_in(&self.dir))?;
            if file.metadata()?.len() != self.length {
                file.set_len(self.length)?;
            }
            std::io::Write::write_all(&mut file, &bytes)
        };
        write().context("cannot write the run's log")?;
        self.length += bytes.len() as u64;
        self.lacks_line_end = false;
        self.history.absorb(line);
        Ok(())
    }

    /// For what a person does, which takes none of the run's time.
    pub fn note(&mut self, event: Event) -> Result<()> {
        self.append(self.history.elapsed, self.history.spend, event)
    }

    pub fn sync(&self) -> Result<()> {
        Ok(File::open(Self::file_in(&self.dir))?.sync_all()?)
    }

    pub fn item_dir(&self, key: &str) -> PathBuf {
        self.dir.join("items").join(key)
    }

    pub fn of_item(&self, item: &Item) -> Result<Self> {
        Self::read(&self.item_dir(&item.key))
    }

    /// The folder for an iteration's prompt, outputs and diff. The baseline is number 0.
    pub fn iteration_dir(&self, number: u64) -> PathBuf {
        self.dir.join(if number == 0 { "baseline".to_owned() } else { format!("iterations/{number}") })
    }

    pub fn write_status(&self, summary: &Summary) -> Result<()> {
        Ok(crate::os::write_whole(&self.dir.join("STATUS.md"), summary.markdown())?)
    }

    pub fn store(&self, number: u64, name: &str, text: &str) -> Result<PathBuf> {
        let dir = self.iteration_dir(number);
        let path = dir.join(name);
        if self.is_dry {
            return Ok(path);
        }
        fs::write(&path, text).or_else(|_| fs::create_dir_all(dir).and_then(|()| fs::write(&path, text)))?;
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn holds(read: &Value, stored: &Value) -> bool {
        match (read, stored) {
            (Value::Object(read), Value::Object(stored)) => {
                stored.iter().all(|(key, value)| read.get(key).is_some_and(|read| holds(read, value)))
            }
            (Value::Array(read), Value::Array(stored)) => {
                read.len() == stored.len() && read.iter().zip(stored).all(|(read, stored)| holds(read, stored))
            }
            _ => read == stored,
        }
    }

    #[test]
    fn every_stored_value_is_read_back() {
        let records = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/records")).unwrap();
        let files = records.map(|record| record.unwrap().path()).filter(|path| path.is_file());
        let text: String = files.map(|path| fs::read_to_string(path).unwrap()).collect();
        assert!(text.contains(r#""event":"iteration""#));
        for line in text.lines() {
            let read = serde_json::to_value(Line::parse(line).unwrap()).unwrap();
            assert!(holds(&read, &serde_json::from_str(line).unwrap()), "{line}");
        }
    }
}
