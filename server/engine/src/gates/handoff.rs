//! Gives a person the files that they need, and takes the one that they return.

use anyhow::Result;
use loopspec_spec::format::Handoff;
use loopspec_spec::{Files, Globs, join};

use crate::git::{Mode, Source};
use crate::project::{Project, read_inside};
use crate::record::{Cause, Ending, Event, Question};
use crate::run::Run;
use crate::workspace::{Folder, MAX_FILE_BYTES};
use crate::{os, text};

fn named<'a>(run: &Run<'a>, name: &str) -> Option<&'a Handoff> {
    let handoffs = &run.context.contract.spec.gate.handoffs;
    handoffs.iter().map(|handoff| &handoff.value).find(|handoff| handoff.name.text() == Some(name))
}

/// If `ending` is a handoff, copies its inputs as the agent has left them beside the records, and notes where.
pub(super) fn lay_out_inputs(run: &Run, ending: &mut Ending) -> Result<()> {
    let Ending { cause: Cause::HandoffDue { inputs, .. }, question: Some(Question::Handoff { name, .. }) } = ending
    else {
        return Ok(());
    };
    let paths = named(run, name).into_iter().flat_map(|handoff| handoff.inputs.texts());
    let patterns: Vec<_> =
        paths.filter_map(|path| Some(format!("/{}", join(&run.context.contract.dir, path)?))).collect();
    if patterns.is_empty() {
        return Ok(());
    }
    let globs = Globs::new("", patterns.iter().map(String::as_str));
    let mut tree = run.context.repo.tree(&run.history().head.id)?;
    tree.retain(|path, entry| entry.mode != Mode::Link && globs.matches(&path.to_string()));
    let folder =
        Folder::create(run.journal.log().dir.join("handoffs").join(text::slug(name)), &run.context.repo, &tree)?;
    *inputs = Some((folder.root, tree.len()));
    Ok(())
}

/// Whether the run waits for a file, and the person has saved it. One from before the run answers some other run.
pub fn is_returned(run: &Run) -> bool {
    let Some(Question::Handoff { returns, .. }) = run.history().question() else { return false };
    let Ok(file) = run.context.repo.root.join(returns).metadata() else { return false };
    file.is_file() && file.len() > 0 && os::is_after(os::changed_at(&file), run.history().started_at)
}

/// Adds the returned file to the run's work, where the agent and the checks find it.
pub fn take_returned_file(run: &mut Run) -> Result<()> {
    let Some(Question::Handoff { name, returns: saved }) = run.history().question().cloned() else { return Ok(()) };
    let Some(path) = named(run, &name).and_then(|handoff| join(&run.context.contract.dir, handoff.returns.text()?))
    else {
        return Ok(());
    };
    let repo = &run.context.repo;
    let file =
        (path.clone().into(), Source::Bytes(read_inside(&repo.root, &saved, MAX_FILE_BYTES as usize)?, Mode::File));
    let message = format!("Returned for the handoff {}", text::one_line(&name, 100));
    let (head, entries) = repo.commit(Some(&run.history().head.id), false, &message, &[file])?;
    if !Project::around(&repo.root).is_committed(&saved) {
        run.journal.treat_as_untracked(path.as_bytes(), entries.iter().flatten().next().map(|entry| &*entry.blob))?;
    }
    run.record(Event::Returned { name, path, head })
}
