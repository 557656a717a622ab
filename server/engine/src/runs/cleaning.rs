//! Removes what old runs no longer need.

use anyhow::Result;

use super::Loop;
use crate::abandoned;
use crate::git::Untracked;
use crate::record::{Lock, Log};
use crate::status::RunStatus;
use crate::workspace::Workspace;

impl Loop {
    /// Removes the workspaces of finished and replaced runs, or with `all` of every idle one. Records and branches stay.
    pub fn clean(&self, all: bool) -> Result<usize> {
        let Ok(_lock) = Lock::acquire(&self.dir) else { return Ok(0) };
        self.hide_untracked_files_of_old_runs()?;
        let latest = self.latest_number();
        let mut removed = 0;
        for number in self.run_numbers().into_iter().filter(|number| self.workspace_dir(*number).exists()) {
            // With a damaged log, nobody can tell whether the workspace holds the only copy of some work.
            let Ok(log) = Log::read(&self.run_dir(number)) else { continue };
            let is_open = Some(number) == latest && !RunStatus::of(&log).is_finished();
            if (all || !is_open) && self.remove_workspace(number, log)? {
                removed += 1;
            }
        }
        Ok(removed)
    }

    /// First saves any work that only the workspace has. False if it must stay.
    pub(super) fn remove_workspace(&self, number: u64, log: Log) -> Result<bool> {
        let dir = self.workspace_dir(number);
        let is_free = abandoned::save_work(&self.repo, &mut self.journal(log), &dir)?;
        if is_free {
            Workspace::remove(&dir)?;
        }
        Ok(is_free)
    }

    pub(super) fn hide_untracked_files_of_old_runs(&self) -> Result<()> {
        for dir in self.run_numbers().into_iter().map(|number| self.run_dir(number)) {
            if !Untracked::is_listed_in(&dir)
                && let Ok(log) = Log::read(&dir)
                && !log.is_empty()
            {
                self.journal(log).hide_untracked_files()?;
            }
        }
        Ok(())
    }
}
