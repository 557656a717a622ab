//! The files beside a run's log: each iteration's prompt, diff and command output.

use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Clone)]
pub struct Outputs(pub PathBuf);

impl Outputs {
    const DIFF: &str = "changes.diff";

    /// The baseline is iteration 0.
    fn path(&self, iteration: u64, name: &str) -> PathBuf {
        let dir = if iteration == 0 { "baseline".to_owned() } else { format!("iterations/{iteration}") };
        self.0.join(dir).join(name)
    }

    pub(crate) fn store(&self, iteration: u64, name: &str, text: &str) -> io::Result<PathBuf> {
        let path = self.path(iteration, name);
        if fs::write(&path, text).is_err() {
            fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
            fs::write(&path, text)?;
        }
        Ok(path)
    }

    pub(crate) fn store_diff(&self, iteration: u64, diff: &str) -> io::Result<()> {
        self.store(iteration, Self::DIFF, diff).map(drop)
    }

    /// It is empty for an iteration that was interrupted.
    pub fn diff(&self, iteration: u64) -> String {
        fs::read_to_string(self.path(iteration, Self::DIFF)).unwrap_or_default()
    }
}
