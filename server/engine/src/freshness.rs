//! Whether a run's success still says anything about the spec and the files as they are now.

use std::collections::BTreeSet;

use anyhow::Result;
use loopspec_spec::format::When;
use loopspec_spec::protection::{Access, Protection};
use loopspec_spec::{Spec, join};
use loopspec_stacks::sources::{self, ChangedSource};

use crate::contract::{read_named, recorded_spec, work_digests};
use crate::git::{Repo, SnapshotFiles};
use crate::record::{History, Log};
use crate::status::Outdated;
use crate::task_list::seen;
use crate::text;

/// A run that has succeeded, with the spec that it did so under.
pub struct Success<'a> {
    log: &'a Log,
    spec: Spec,
}

impl<'a> Success<'a> {
    pub fn of(log: &'a Log) -> Option<Self> {
        log.history.reason().filter(|reason| reason.is_success())?;
        Some(Self { log, spec: recorded_spec(&log.history) })
    }

    pub fn work_digests(&self) -> Vec<String> {
        work_digests(&self.log.history, &self.spec)
    }

    /// What has changed on disk, apart from the spec's own text.
    pub fn outdated_by_files(&self, repo: &Repo) -> Result<Option<Outdated>> {
        if self.have_instructions_changed(repo)? {
            Ok(Some(Outdated::Spec))
        } else if seen::has_new_tasks(&repo.root, self.log, &self.spec) {
            Ok(Some(Outdated::TaskList))
        } else if repo.resolve(&format!("{}^{{commit}}", self.log.history.start.snapshot.id))?.is_none() {
            // The run's commits are gone, so nothing can show that the checkout still has its result.
            Ok(Some(Outdated::Checkout))
        } else {
            Ok(self.has_checkout_changed(repo)?.then_some(Outdated::Checkout))
        }
    }

    fn have_instructions_changed(&self, repo: &Repo) -> Result<bool> {
        let history = &self.log.history;
        let setting = &self.spec.channels.instructions_file;
        let Some(path) = setting.text().and_then(|name| join(&self.spec.dir(), name)) else { return Ok(false) };
        let now = read_named(&repo.root, &self.spec, setting).ok().flatten().unwrap_or_default();
        Ok(match &history.work {
            Some(work) => work.instructions_file != text::digest(now),
            None => edits_since_run(repo, history)?.contains(&path),
        })
    }

    /// Under `checks-pass` any edit may have turned the checks red. Otherwise only an edit to the checks' own files
    /// or to a test counts, or taking the applied result out again.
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
        if is_result_reverted(repo, history, &edits)? || has_inline_test_edits(repo, history, &edits)? {
            return Ok(true);
        }
        let snapshot = repo.tree(&history.start.snapshot.id)?;
        let tools = history.baseline.as_ref().map(|baseline| baseline.tools.clone()).unwrap_or_default();
        let protection = SnapshotFiles::with(repo, &snapshot, |files| {
            Protection::infer(&self.spec, &history.start.spec, files, &tools)
        })?;
        Ok(edits.iter().any(|path| {
            let access = protection.access(path, !snapshot.contains_key(path.as_bytes()));
            !matches!(access, Access::Free | Access::NotWritable | Access::AgentFile)
        }))
    }
}

/// Whether a file that the result changed is back as it was at the start.
fn is_result_reverted(repo: &Repo, history: &History, edits: &[String]) -> Result<bool> {
    let snapshot = &*history.start.snapshot.id;
    let unlike_start = repo.edits_since(snapshot, history.started_at, &[snapshot])?;
    Ok(edits.iter().any(|path| !unlike_start.contains(path)))
}

fn has_inline_test_edits(repo: &Repo, history: &History, edits: &[String]) -> Result<bool> {
    let paths: Vec<_> = edits.iter().filter(|path| sources::may_have_inline_tests(path)).collect();
    if paths.is_empty() {
        return Ok(false);
    }
    let expected = history.applied_items.as_ref().or(history.applied.as_ref()).unwrap_or(&history.start.snapshot.id);
    SnapshotFiles::with(repo, &repo.tree(expected)?, |files| {
        let texts: Vec<_> = paths
            .iter()
            .map(|path| {
                [files.read(path), std::fs::read_to_string(repo.root.join(path)).ok()].map(Option::unwrap_or_default)
            })
            .collect();
        let changed: Vec<_> =
            paths.iter().zip(&texts).map(|(path, [before, after])| ChangedSource { path, before, after }).collect();
        let found = sources::compare_inline_tests(&changed, files);
        !found.restored.is_empty() || !found.altered_examples.is_empty()
    })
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
