//! Gives a person the files that they need, and takes the one that they return.

use std::sync::Mutex;

use anyhow::Result;
use loopspec_spec::{Files, Globs, join};

use crate::git::{Mode, Source, Untracked};
use crate::record::{Ending, Event, Question};
use crate::run::Runner;
use crate::text;
use crate::workspace::{Folder, MAX_FILE_BYTES};
use crate::{Project, os};

impl Runner<'_> {
    /// If `ending` is a handoff, copies its inputs as the agent has left them beside the records, and says where.
    pub(super) fn lay_out_inputs(&self, ending: &mut Ending) -> Result<()> {
        let Some(Question::Handoff { name, .. }) = &ending.question else { return Ok(()) };
        let handoffs = self.contract.spec.gate.handoffs.iter().filter(|handoff| handoff.name.text() == Some(name));
        let inputs =
            handoffs.flat_map(|handoff| handoff.inputs.texts()).filter_map(|path| join(&self.contract.dir, path));
        let inputs: Vec<_> = inputs.map(|path| format!("/{path}")).collect();
        if inputs.is_empty() {
            return Ok(());
        }
        let (globs, mut tree) =
            (Globs::new("", inputs.iter().map(String::as_str)), self.repo.tree(&self.log.history.head.id)?);
        tree.retain(|path, entry| entry.mode != Mode::Link && globs.matches(&path.to_string()));
        let folder = Folder::create(self.log.dir.join("handoffs").join(text::slug(name)), &self.repo, &tree)?;
        ending.detail += &match tree.len() {
            0 => "\nThe result has none of its inputs.".to_owned(),
            _ => format!("\nIts inputs are in {}", folder.root.display()),
        };
        Ok(())
    }

    /// A file from before the run is an answer to some other run.
    pub(in crate::run) fn is_returned(&self, path: &str) -> bool {
        let since = self.log.history.started_at;
        self.repo
            .root
            .join(path)
            .metadata()
            .is_ok_and(|file| file.is_file() && file.len() > 0 && os::is_after(os::changed_at(&file), since))
    }

    /// Adds the file to the run's work, where the agent and the checks find it.
    pub(in crate::run) fn take_return(&mut self, name: String, saved: String) -> Result<()> {
        let handoff = self.contract.spec.gate.handoffs.iter().find(|handoff| handoff.name.text() == Some(&name));
        let Some(path) = handoff.and_then(|handoff| join(&self.contract.dir, handoff.returns.text()?)) else {
            return Ok(());
        };
        let bytes = crate::project::read_inside(&self.repo.root, &saved, MAX_FILE_BYTES as usize)?;
        let file = (path.clone().into(), Source::Bytes(bytes, Mode::File));
        let message = format!("Returned for the handoff {}", text::one_line(&name, 100));
        let (head, entries) = self.repo.commit(Some(&self.log.history.head.id), false, &message, &[file])?;
        if !Project::around(&self.repo.root).is_committed(&saved) {
            // The items of a queue share the list.
            static LIST: Mutex<()> = Mutex::new(());
            let _held = LIST.lock();
            let mut untracked = Untracked::read(self.log.run_dir())?;
            untracked.add(path.as_bytes(), entries.iter().flatten().next().map_or("", |entry| &entry.blob));
            untracked.write(self.log.run_dir())?;
        }
        self.advance(Event::Returned { name, path, head })
    }
}
