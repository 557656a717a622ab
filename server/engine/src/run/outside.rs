//! The user's own commands: data sources, the queue's list, gated actions and `notify`. They have the user's
//! environment and no sandbox, so they never run where an agent has written.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use loopspec_sandbox::{Exit, Job};
use loopspec_spec::Globs;

use super::control::Finished;
use super::{Halt, Runner};
use crate::record::{Reason, Summary};
use loopspec_stacks::output;

pub const TIMEOUT: Duration = Duration::from_mins(10);
const NOTIFY_TIMEOUT: Duration = Duration::from_mins(1);

impl Runner<'_> {
    pub(super) fn outside(&self, root: &Path, command: &str) -> Result<Job> {
        anyhow::ensure!(
            !self.awaits_approval,
            "a command of the spec would run outside the sandbox, and the start is not approved yet: use `loopspec run`, \
             then `loopspec approve`"
        );
        let fixed = [("CI".into(), "true".into()), ("GIT_TERMINAL_PROMPT".into(), "0".into())];
        let inherited =
            std::env::vars_os().filter(|(name, _)| !crate::git::LOCATING_VARIABLES.iter().any(|own| name == own));
        let item = self
            .item()
            .into_iter()
            .flat_map(|(id, file)| [("LOOP_ITEM".into(), id.into()), ("LOOP_ITEM_FILE".into(), file.into())]);
        let env = inherited.chain(fixed).chain(item).collect();
        Ok(Job { command: command.to_owned(), dir: root.join(&self.contract.dir), env, ..Job::default() })
    }

    /// A checkout of the snapshot that no agent has touched. What is read there reaches the prompt, so it has no holdouts.
    pub(super) fn origin(&self) -> Result<PathBuf> {
        let (start, done) = (&self.log.history.start, self.workspace_dir.join("origin.done"));
        let (root, hidden) = (self.workspace_dir.join("origin"), Vec::from_iter(self.contract.spec.hidden()));
        self.control.secrets.add_files(&self.repo, self.repo.tree(&start.snapshot.id)?.keys());
        if std::fs::read_to_string(&done).ok() != Some(hidden.join("\n")) {
            let commit = &start.queue.as_ref().map_or(&start.snapshot, |queue| &queue.origin).id;
            self.repo.check_out_snapshot(&root, commit, &Globs::new(&self.contract.dir, hidden.iter().copied()))?;
            std::fs::write(done, hidden.join("\n"))?;
        }
        Ok(root)
    }

    /// Blocks the run unless the command has exited with 0.
    pub(super) fn require_success(&self, what: &str, finished: &Finished) -> Result<()> {
        self.control.proceed()?;
        let how = match finished.exit {
            Exit::Code(0) => return Ok(()),
            Exit::Code(code) => format!("failed with {code}"),
            Exit::Ended => "was ended, as it took too long or printed too much".to_owned(),
        };
        Err(Halt::blocked(Reason::SetupFailed.because(format!("{what} {how}:\n{}", output::tail(&finished.output))))
            .into())
    }

    /// A failure changes nothing about the run, and becomes a note.
    pub(super) fn notify(&self, summary: &mut Summary) -> Result<()> {
        let Some(command) = self.contract.spec.gate.notify.text() else { return Ok(()) };
        if self.awaits_approval {
            summary.notes.push("`gate.notify` has no sandbox, so it runs only once the start is approved.".to_owned());
            return Ok(());
        }
        self.control.lift_deadline();
        let input = self.log.dir.join("result.json");
        std::fs::write(&input, serde_json::to_string(summary)? + "\n")?;
        let job = Job { input: Some(input), ..self.outside(&self.repo.root, command)? };
        let finished = self.control.run(&job, NOTIFY_TIMEOUT, &self.log.dir)?;
        if finished.exit != Exit::Code(0) {
            summary
                .notes
                .push(format!("`gate.notify` failed: {}", crate::text::one_line(&output::tail(&finished.output), 300)));
        }
        Ok(())
    }
}
