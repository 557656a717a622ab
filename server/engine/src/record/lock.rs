//! One runner at a time holds a loop. The system releases the lock when a runner dies, and its last pulse stays behind.

use std::fs::{self, File, TryLockError};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

/// The pulse is written in place, at one size, so that it needs no new disk space.
const PULSE_BYTES: usize = 1024;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pulse {
    pub run: u64,
    pub elapsed: f64,
    pub spend: super::Spend,
    pub phase: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Liveness {
    Running,
    Idle,
    /// The runner was killed in mid-run.
    Dead,
}

pub struct Lock {
    file: File,
    stop_request: PathBuf,
    /// The last pulse of a runner that died.
    pub inherited: Option<Pulse>,
    has_pulsed: std::cell::Cell<bool>,
}

impl Lock {
    /// `dir` is the folder of all of one loop's runs.
    pub fn acquire(dir: &Path) -> Result<Self> {
        fs::create_dir_all(dir)?;
        let file = File::options().write(true).create(true).truncate(false).open(dir.join("lock"))?;
        // Someone who only looks holds the lock for an instant.
        for attempt in 1.. {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if attempt < 25 => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::WouldBlock) => {
                    bail!("another runner holds this loop: wait for it, or use `loopspec stop`")
                }
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
        let stop_request = dir.join("stop");
        fs::remove_file(&stop_request).ok();
        Ok(Self { file, stop_request, inherited: read_pulse(dir), has_pulsed: false.into() })
    }

    pub fn observe(dir: &Path) -> (Liveness, Option<Pulse>) {
        let is_held = File::open(dir.join("lock")).is_ok_and(|file| file.try_lock_shared().is_err());
        match read_pulse(dir) {
            pulse if is_held => (Liveness::Running, pulse),
            Some(pulse) => (Liveness::Dead, Some(pulse)),
            None => (Liveness::Idle, None),
        }
    }

    pub fn request_stop(dir: &Path) -> Result<()> {
        Ok(fs::write(dir.join("stop"), "")?)
    }

    pub fn is_stop_requested(&self) -> bool {
        self.stop_request.exists()
    }

    pub fn pulse(&self, pulse: &Pulse) {
        let mut bytes = serde_json::to_vec(pulse).unwrap_or_default();
        bytes.resize(PULSE_BYTES, b' ');
        self.has_pulsed.set(true);
        (&self.file).rewind().and_then(|()| (&self.file).write_all(&bytes)).ok();
    }

    /// Marks an orderly end. Without it the last pulse stays, and with it the time that the log does not have yet.
    pub fn finish(&self) {
        if self.has_pulsed.get() {
            self.file.set_len(0).ok();
        }
    }
}

fn read_pulse(dir: &Path) -> Option<Pulse> {
    serde_json::from_slice(&fs::read(dir.join("lock")).ok()?).ok()
}
