//! Reads a run's log. Only the journal writes it.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{FORMAT, History, Item, Line, Outputs};

/// One run's folder, and its events so far.
pub struct Log {
    pub dir: PathBuf,
    pub history: Arc<History>,
    /// Where the last whole line ends. A crash or a full disk may have left half of one after it.
    pub(crate) length: u64,
    /// The last line is whole but for its line feed.
    pub(crate) lacks_line_end: bool,
}

impl Log {
    pub fn file_in(dir: &Path) -> PathBuf {
        dir.join("events.jsonl")
    }

    pub fn read(dir: &Path) -> Result<Self> {
        Self::replay(dir, &mut |_| {})
    }

    /// Also shows `visit` each line.
    pub fn replay(dir: &Path, visit: &mut dyn FnMut(&Line)) -> Result<Self> {
        let mut log = Self { dir: dir.to_owned(), history: Arc::default(), length: 0, lacks_line_end: false };
        let path = Self::file_in(dir);
        let mut reader = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(log),
            file => BufReader::with_capacity(128 * 1024, file?),
        };
        let mut history = History::default();
        let mut bytes = Vec::new();
        while reader.read_until(b'\n', &mut bytes)? > 0 {
            let parsed = str::from_utf8(&bytes).map_err(anyhow::Error::from).and_then(Line::parse);
            if parsed.is_err() {
                let json = serde_json::from_slice::<serde_json::Value>(&bytes).ok();
                let is_torn_last_line = json.is_none() && reader.fill_buf()?.is_empty();
                if is_torn_last_line {
                    break;
                }
                let format = json.and_then(|json| json["format"].as_u64());
                ensure!(
                    format <= Some(FORMAT.into()),
                    "{} is from a newer loopspec: upgrade to read it",
                    path.display()
                );
            }
            let line = parsed.with_context(|| {
                format!("{} is damaged at byte {}; `--fresh` starts a new run", path.display(), log.length)
            })?;
            visit(&line);
            history.absorb(line);
            log.lacks_line_end = !bytes.ends_with(b"\n");
            log.length += bytes.len() as u64;
            bytes.clear();
        }
        Ok(Self { history: history.into(), ..log })
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The folder of the whole run, also for one of its items.
    pub fn run_dir(&self) -> &Path {
        let levels = if self.history.start.queue.is_some() { 2 } else { 0 };
        self.dir.ancestors().nth(levels).unwrap_or(&self.dir)
    }

    pub fn of_item(&self, item: &Item) -> Result<Self> {
        Self::read(&item.dir_in(&self.dir))
    }

    pub fn outputs(&self) -> Outputs {
        Outputs(self.dir.clone())
    }
}
