use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Event, FORMAT, History, Item, Line, Spend, Summary};

const FILE: &str = "events.jsonl";

/// One run's folder, and its events so far.
pub struct Log {
    pub dir: PathBuf,
    pub history: History,
    /// Where the last whole line ends. A crash or a full disk may have left half of one after it.
    length: u64,
}

impl Log {
    pub fn file_in(dir: &Path) -> PathBuf {
        dir.join(FILE)
    }

    #[cfg(any(test, fuzzing))]
    pub fn of(history: History) -> Self {
        Self { dir: PathBuf::new(), history, length: 0 }
    }

    pub fn read(dir: &Path) -> Result<Self> {
        Self::replay(dir, |_| {})
    }

    /// Also shows `visit` each line.
    pub fn replay(dir: &Path, mut visit: impl FnMut(&Line)) -> Result<Self> {
        let mut log = Self { dir: dir.to_owned(), history: History::default(), length: 0 };
        let path = Self::file_in(dir);
        let mut reader = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(log),
            file => BufReader::with_capacity(128 * 1024, file?),
        };
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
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
            log.history.absorb(parsed.inspect(&mut visit).with_context(|| {
                format!("{} is damaged at byte {}; `--fresh` starts a new run", path.display(), log.length)
            })?);
            log.length += line.len() as u64;
            line.clear();
        }
        Ok(log)
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn append(&mut self, elapsed: f64, spend: Spend, event: Event) -> Result<()> {
        let line = Line { at: jiff::Timestamp::now(), elapsed: crate::text::to_millisecond(elapsed), spend, event };
        let mut bytes = serde_json::to_vec(&line)?;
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
        let text: String = records.map(|record| fs::read_to_string(record.unwrap().path()).unwrap()).collect();
        assert!(text.contains(r#""event":"iteration""#));
        for line in text.lines() {
            let read = serde_json::to_value(Line::parse(line).unwrap()).unwrap();
            assert!(holds(&read, &serde_json::from_str(line).unwrap()), "{line}");
        }
    }
}
