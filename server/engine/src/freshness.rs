//! Whether a run's success still says anything about the spec and the files as they are now.

use std::collections::BTreeSet;

use anyhow::Result;
use loopspec_spec::format::When;
use loopspec_spec::protection::{Access, Protection};
use loopspec_spec::{Analysis, NoFiles, Spec, join};

use crate::contract::{read_named, work_digest};
use crate::git::{Repo, SnapshotFiles};
use crate::record::{History, Log, Outdated};
use crate::{run, text};

/// A run that has succeeded, with the spec that it did so under.
pub struct Success<'a> {
    log: &'a Log,
    spec: Spec,
}

pub fn recorded_spec(history: &History) -> Spec {
    Analysis::new(history.spec_text.clone(), &NoFiles).spec
}

/// The stored digest, and that of the stored text. The first outlives redaction, and the second a change of version.
pub fn work_digests(history: &History, recorded: &Spec) -> Vec<String> {
    history.work.iter().map(|work| work.spec.clone()).chain([work_digest(recorded)]).collect()
}

impl<'a> Success<'a> {
    pub fn of(log: &'a Log) -> Option<Self> {
        log.history.ending.as_ref().filter(|ending| ending.reason.is_success())?;
        Some(Self { log, spec: recorded_spec(&log.history) })
    }

    pub fn work_digests(&self) -> Vec<String> {
        work_digests(&self.log.history, &self.spec)
    }

    /// What has changed on disk, apart from the spec's own text.
    pub fn outdated_by_files(&self, repo: &Repo) -> Result<Option<Outdated>> {
        if self.have_instructions_changed(repo)? {
            Ok(Some(Outdated::Spec))
        } else if run::has_new_tasks(&repo.root, self.log, &self.spec) {
            Ok(Some(Outdated::TaskList))
        } else if repo.resolve(&format!("{}^{{commit}}", self.log.history.start.snapshot.id))?.is_none() {
            // The run's commits are gone, so nothing can show that the checkout still has its result.
            Ok(Some(Outdated::Checkout))
        } else {
            Ok(self.has_checkout_changed(repo)?.then_some(Outdated::Checkout))
        }
    }

    fn have_instructions_changed(&self, repo: &Repo) -> Result<bool> {
        let (history, setting) = (&self.log.history, &self.spec.channels.instructions_file);
        let Some(path) = setting.text().and_then(|name| join(&self.spec.dir(), name)) else { return Ok(false) };
        let now = read_named(&repo.root, &self.spec, setting).ok().flatten().unwrap_or_default();
        Ok(match &history.work {
            Some(work) => work.instructions_file != text::digest(now),
            None => edits_since_run(repo, history)?.contains(&path),
        })
    }

    /// Under `checks-pass` any edit may have turned the checks red. Otherwise only one to the checks' own files counts.
    pub fn has_checkout_changed(&self, repo: &Repo) -> Result<bool> {
        let history = &self.log.history;
        let mut edits = edits_since_run(repo, history)?;
        let handoffs = self.spec.gate.handoffs.iter().map(|handoff| &handoff.returns);
        let named = [&self.spec.queue.file, &self.spec.channels.instructions_file].into_iter().chain(handoffs);
        let named: BTreeSet<_> = named.filter_map(|setting| join(&self.spec.dir(), setting.text()?)).collect();
        edits.retain(|path| !named.contains(path));
        if edits.is_empty() || self.spec.stop.when.get() == When::ChecksPass {
            return Ok(!edits.is_empty());
        }
        let snapshot = repo.tree(&history.start.snapshot.id)?;
        let tools = history.baseline.as_ref().map(|baseline| baseline.tools.clone()).unwrap_or_default();
        let protection = SnapshotFiles::with(repo, &snapshot, |files| {
            Protection::infer(&self.spec, &history.start.spec, files, &tools)
        })?;
        let agent_files = loopspec_spec::Globs::new("", loopspec_stacks::tools::AGENT_FILES.split_whitespace());
        Ok(edits.iter().filter(|path| !agent_files.matches(path)).any(|path| {
            !matches!(
                protection.access(path, !snapshot.contains_key(path.as_bytes())),
                Access::Free | Access::NotWritable
            )
        }))
    }
}

/// The user's own edits since the run began: neither its result, nor the start that a result not yet applied leaves.
pub fn edits_since_run(repo: &Repo, history: &History) -> Result<Vec<String>> {
    let snapshot = &*history.start.snapshot.id;
    let expected = match (&history.applied_items, &history.applied) {
        (Some(applied), _) | (_, Some(applied)) => vec![&**applied],
        _ => vec![snapshot, &*history.head.id],
    };
    let mut edits = repo.edits_since(snapshot, history.started_at, &expected)?;
    edits.retain(|path| !is_spec(history, path));
    Ok(edits)
}

/// An edit to this loop's spec is judged by its meaning, and other loops' specs are nothing to it.
pub fn is_spec(history: &History, path: &str) -> bool {
    path == history.start.spec || loopspec_spec::is_spec_name(path.rsplit('/').next().unwrap_or(path))
}
