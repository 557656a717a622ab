//! One runner at a time holds a loop. The system releases the lock when a runner dies, and its last heartbeat stays behind.

use std::fs::{self, File, TryLockError};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

/// The heartbeat is written in place, at one size, so that it needs no new disk space.
const HEARTBEAT_BYTES: usize = 1024;
/// While this file is there, the runner starts no further iteration.
const STOP_AFTER: &str = "stop-after";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Heartbeat {
    pub run: u64,
    pub elapsed: f64,
    pub spend: super::Spend,
    #[serde(default, rename = "doing")]
    pub phase: super::Phase,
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
    pub path: PathBuf,
    stop_request: PathBuf,
    /// The last heartbeat of a runner that died.
    pub inherited: Option<Heartbeat>,
    has_beaten: std::cell::Cell<bool>,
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
        fs::remove_file(dir.join(STOP_AFTER)).ok();
        Ok(Self {
            file,
            path: dir.join("lock"),
            stop_request,
            inherited: read_heartbeat(dir),
            has_beaten: false.into(),
        })
    }

    pub fn observe(dir: &Path) -> (Liveness, Option<Heartbeat>) {
        let is_held = File::open(dir.join("lock")).is_ok_and(|file| file.try_lock_shared().is_err());
        match read_heartbeat(dir) {
            heartbeat if is_held => (Liveness::Running, heartbeat),
            Some(heartbeat) => (Liveness::Dead, Some(heartbeat)),
            None => (Liveness::Idle, None),
        }
    }

    pub fn request_stop(dir: &Path) -> Result<()> {
        Ok(fs::write(dir.join("stop"), "")?)
    }

    pub fn request_stop_after(dir: &Path) -> Result<()> {
        Ok(fs::write(dir.join(STOP_AFTER), "")?)
    }

    pub fn is_stop_after_requested(dir: &Path) -> bool {
        dir.join(STOP_AFTER).exists()
    }

    pub fn is_stop_requested(&self) -> bool {
        self.stop_request.exists()
    }

    pub fn heartbeat(&self, heartbeat: &Heartbeat) {
        let mut bytes = serde_json::to_vec(heartbeat).unwrap_or_default();
        bytes.resize(HEARTBEAT_BYTES, b' ');
        self.has_beaten.set(true);
        (&self.file).rewind().and_then(|()| (&self.file).write_all(&bytes)).ok();
    }

    /// Marks an orderly end. Without it the last heartbeat stays, and with it the time that the log does not have yet.
    pub fn finish(&self) {
        if self.has_beaten.get() {
            self.file.set_len(0).ok();
        }
    }
}

fn read_heartbeat(dir: &Path) -> Option<Heartbeat> {
    serde_json::from_slice(&fs::read(dir.join("lock")).ok()?).ok()
}
