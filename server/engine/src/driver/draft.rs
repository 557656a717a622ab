//! `evaluation.tests_first`: a call that writes only tests, which are then guarded as the user's are.

use anyhow::Result;

use crate::attempt::{self, Attempt, Job};
use crate::evaluation::Evaluator;
use crate::git::Change;
use crate::prompt;
use crate::record::{AgentEnding, Cause, CheckResult, Event, Status};
use crate::run::Run;
use crate::supervisor::Halt;
use crate::workbench::Workbench;

/// After so many calls that gave no failing test, the run goes on without one.
const MAX_TRIES: u64 = 2;

pub fn is_due(run: &Run) -> bool {
    let history = run.history();
    run.context.contract.spec.evaluation.tests_first.get()
        && history.iterations == 0
        && history.draft.files.is_empty()
        && history.draft.tries < MAX_TRIES
}

pub fn write_tests(run: &mut Run, bench: &mut Workbench) -> Result<()> {
    let context = &run.context;
    let history = run.history();
    let repo = &context.repo;
    let prompt = prompt::for_tests(context, history, &bench.workspace.folder)?;
    let attempt = attempt::make(context, history, bench, Job::Tests, &prompt)?;
    if let Some(cause) = obstacle(&attempt) {
        return Err(Halt::blocked(cause));
    }
    let candidate = attempt.work.candidate;
    let tests = candidate.check_files(repo, history, &bench.bounds)?;
    let (draft, _) = repo.commit(Some(&history.basis.id), false, "Tests for the goal", &tests.agents_tests)?;
    bench.workspace.write(&repo.changes(&candidate.commit.id, &draft.id)?)?;
    let mut evaluator = Evaluator { context, history, bench, iteration: 0 };
    let is_kept = draft.tree != history.basis.tree && evaluator.check_workspace()?.iter().any(|now| is_worse(run, now));

    let kept = if is_kept { &draft } else { &history.basis };
    let files = repo.changes(&history.basis.id, &kept.id)?.iter().map(Change::name).collect();
    let changes: Vec<_> = repo.changes(&history.head.id, &kept.id)?.iter().map(Change::outcome).collect();
    let head = if changes.is_empty() {
        history.head.clone()
    } else {
        repo.commit(Some(&history.head.id), false, "Tests for the goal", &changes)?.0
    };
    if candidate.commit.tree != head.tree {
        run.journal.preserve(&format!("draft-{}", &candidate.commit.id[..8]), &candidate.commit.id)?;
    }
    bench.workspace.write(&repo.changes(&draft.id, &head.id)?)?;
    bench.workspace.settle_git(&head.id, true)?;
    run.record(Event::TestsDrafted { head, files })
}

fn obstacle(attempt: &Attempt) -> Option<Cause> {
    if matches!(attempt.agent, AgentEnding::Missing { .. } | AgentEnding::Refused { .. }) {
        return Some(Cause::AgentFailed { ending: attempt.agent.clone(), times: 1 });
    }
    if attempt.is_unmetered {
        return Some(Cause::Unmetered(attempt.agent.clone()));
    }
    let summary = attempt.report.summary.clone();
    (attempt.report.status == Status::Blocked).then_some(Cause::AgentBlocked { summary })
}

/// Whether the check fails in a way that it did not at the baseline.
fn is_worse(run: &Run, now: &CheckResult) -> bool {
    let before = run.history().baseline.as_ref().and_then(|baseline| baseline.check(&now.name));
    let is_new = |before: &CheckResult| {
        before.passed() || now.failures.iter().any(|new| before.failures.iter().all(|old| old.name != new.name))
    };
    !now.guardrail && now.has_failed() && before.is_some_and(is_new)
}
