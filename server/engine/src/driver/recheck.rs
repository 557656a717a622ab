//! Runs the checks on a head that a person has made, so that no agent is paid only to find that it passes.

use anyhow::Result;

use crate::candidate::Candidate;
use crate::evaluation::{Claims, Evaluator};
use crate::record::{Event, Iteration, Status};
use crate::run::Run;
use crate::workbench::Workbench;

pub fn if_due(run: &mut Run, bench: &mut Workbench) -> Result<()> {
    let history = run.history();
    let Some(was_done) = history.unchecked.filter(|_| history.conflicts.is_empty()) else { return Ok(()) };
    if history.head.tree == history.basis.tree {
        return Ok(());
    }
    let head = &history.head;
    let mut candidate = Candidate::new(head.clone(), String::new(), head.clone(), Vec::new());
    let mut evaluator = Evaluator { context: &run.context, history, bench, iteration: history.iterations.max(1) };
    // Nothing that a person has chosen is undone. It becomes a doubt instead.
    let claims = Claims { is_done: was_done, explains_check_changes: true, is_unmetered: false };
    let evaluation = evaluator.evaluate(&mut candidate, claims)?;
    bench.workspace.undo(&candidate.changes)?;
    let result = Iteration {
        status: if was_done { Status::Done } else { Status::Continue },
        kept: true,
        progress: true,
        gained: history.progress.has_gained(&evaluation.checks),
        verified: evaluation.is_verified,
        unmetered: evaluation.is_unmetered,
        checked_tree: head.tree.clone(),
        checks: evaluation.checks,
        findings: evaluation.findings,
        ..history.blank_iteration(history.iterations)
    };
    run.record(Event::Rechecked(result.into()))?;
    run.announce_result()
}
