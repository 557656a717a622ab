//! Starts a runner that outlives the terminal or the editor which started it.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::Loop;
use crate::record::{Liveness, Lock};

/// After this long the runner is taken to be on its way, as when a huge checkout is still being copied.
const PATIENCE: Duration = Duration::from_secs(5);
const UNUSABLE: i32 = 2;

/// For the new runner to call first. Closing the terminal then sends it no signal.
pub fn leave_terminal() {
    #[cfg(unix)]
    rustix::process::setsid().ok();
}

impl Loop {
    pub fn is_running(&self) -> bool {
        Lock::observe(&self.dir).0 == Liveness::Running
    }

    /// `runner` must call [`leave_terminal`] and then [`Loop::run`]. This returns once the run is under way, or over.
    pub fn detach(&self, mut runner: Command) -> Result<()> {
        ensure!(!self.is_running(), "this loop is already running: `loopspec watch` shows it");
        fs::create_dir_all(&self.dir)?;
        let errors = self.dir.join("runner-errors");
        let before = self.revision();
        runner.stdout(Stdio::null()).stderr(File::create(&errors)?);
        let mut runner = runner.spawn().context("cannot start the runner")?;
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            if let Some(exit) = runner.try_wait()? {
                if exit.code() == Some(UNUSABLE) {
                    bail!("{}", fs::read_to_string(errors)?.trim().trim_start_matches("error: "));
                }
                return Ok(());
            }
            let has_news = self.revision().is_some_and(|now| before.is_none_or(|before| !now.has_same_log(before)));
            if has_news && matches!(Lock::observe(&self.dir), (Liveness::Running, Some(_))) {
                break;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        // A server that outlives the runner must not keep it as a zombie.
        std::thread::spawn(move || runner.wait());
        Ok(())
    }
}
