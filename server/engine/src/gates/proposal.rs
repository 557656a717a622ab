//! Makes the commit that gated actions get, and verifies it as such.

use std::collections::HashSet;

use anyhow::Result;
use loopspec_stacks::calls::{Call, Expander};

use crate::context::Context;
use crate::git::{Change, SnapshotFiles, Transplant};

use crate::record::{Cause, Proposal, Stage, Uncommitted};
use crate::run::Run;
use crate::supervisor::Halt;
use crate::text;

/// On the commit that the run started from; failing that, on one that the user has made since.
pub fn make(run: &mut Run) -> Result<Proposal> {
    let history = run.history();
    let repo = run.context.repo.clone();
    let snapshot = history.start.snapshot.id.clone();
    let head = history.head.id.clone();
    if let Some(earlier) = &history.gates.proposal
        && earlier.head == head
        && script_changed_by_agent(&run.context, &earlier.base, &earlier.commit)?.is_none()
    {
        return Ok(earlier.clone());
    }
    let mut changes = repo.changes(&snapshot, &head)?;
    changes.retain(|change| !history.gates.returned.values().any(|path| change.path == *path));
    let mut bases: Vec<_> =
        [repo.resolve(&format!("{snapshot}^"))?, repo.resolve("HEAD")?].into_iter().flatten().collect();
    bases.dedup();
    let mut last_problem = Uncommitted::NoCommit;
    for base in bases {
        let transplant = repo.transplant(&changes, &snapshot, &base)?;
        let commit = repo.commit_as_user(&transplant.tree, &base, &commit_message(&run.context))?;
        match problem(run, &transplant, &base, &commit)? {
            Some(problem) => last_problem = problem,
            None => {
                run.journal.preserve_proposal(&commit)?;
                return Ok(Proposal { commit, base, head, left_out: transplant.left_out });
            }
        }
    }
    Err(Halt::blocked(Cause::Uncommitted(last_problem)))
}

fn problem(run: &mut Run, transplant: &Transplant, base: &str, commit: &str) -> Result<Option<Uncommitted>> {
    if !transplant.entangled.is_empty() {
        return Ok(Some(Uncommitted::MixedWithUsersWork(transplant.entangled.clone())));
    }
    if let Some(script) = script_among(&run.context, commit, &transplant.uncommitted)? {
        return Ok(Some(Uncommitted::ScriptUncommitted(script)));
    }
    if let Some(script) = script_changed_by_agent(&run.context, base, commit)? {
        return Ok(Some(Uncommitted::ScriptChangedByAgent(script)));
    }
    check_that_needs_uncommitted_files(run, transplant)
}

fn commit_message(context: &Context) -> String {
    let objective = context.contract.spec.goal.objective.text().unwrap_or_default().trim();
    let whole = context.task.as_ref().map_or(objective.to_owned(), |task| format!("{}\n\n{objective}", task.title));
    let subject = text::one_line(whole.lines().next().unwrap_or_default(), 72);
    context.clean(&if subject == whole { subject } else { format!("{subject}\n\n{whole}") })
}

fn script_changed_by_agent(context: &Context, base: &str, commit: &str) -> Result<Option<String>> {
    let changed: Vec<_> = context.repo.changes(base, commit)?.iter().map(Change::name).collect();
    let before = gated_calls(context, base)?;
    for call in gated_calls(context, commit)? {
        // A manifest or a Makefile holds much else, so only the commands that the action takes from it count.
        let is_new = !before.iter().any(|old| old.words.0 == call.words.0 && old.via == call.via);
        let mut files = call.script.into_iter().chain(call.via.filter(|_| is_new));
        if let Some(file) = files.find(|file| changed.contains(file)) {
            return Ok(Some(file));
        }
    }
    Ok(None)
}

/// One of `paths` that the actions would run in `commit`.
fn script_among(context: &Context, commit: &str, paths: &[String]) -> Result<Option<String>> {
    let calls = gated_calls(context, commit)?.into_iter();
    Ok(calls.flat_map(|call| [call.script, call.via]).flatten().find(|script| paths.contains(script)))
}

fn gated_calls(context: &Context, commit: &str) -> Result<Vec<Call>> {
    SnapshotFiles::with(&context.repo, &context.repo.tree(commit)?, |files| {
        let expander = Expander::new(files);
        let commands = context.contract.spec.gate.commands();
        commands.flat_map(|command| expander.expand(command, &context.contract.dir)).collect()
    })
}

fn check_that_needs_uncommitted_files(run: &mut Run, transplant: &Transplant) -> Result<Option<Uncommitted>> {
    let history = run.history();
    let mut files: Vec<_> = transplant
        .left_out
        .iter()
        .chain(&transplant.uncommitted)
        .chain(history.gates.returned.values())
        .cloned()
        .collect();
    let mut seen = HashSet::new();
    files.retain(|path| *path != history.start.spec && seen.insert(path.clone()));
    if files.is_empty() {
        return Ok(None);
    }
    let Some((_, check)) = run.recheck(&transplant.on_disk.id, Stage::UsersCommit)? else { return Ok(None) };
    // Those that the check names come first.
    files.sort_by_key(|path| !check.output.contains(path) && !check.run.contains(path));
    Ok(Some(Uncommitted::CheckNeeds { check: check.name, files }))
}
