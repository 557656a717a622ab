//! The agent's turn: from a prompt to a commit and a report. What it did out of bounds is undone.

pub mod agent_files;
mod report;

use std::time::SystemTime;

use anyhow::Result;
use loopspec_spec::protection::Access;

pub use report::Report;

use crate::agent_call::{self, Request};
use crate::candidate::Candidate;
use crate::context::Context;
use crate::git::{Change, Commit};
use crate::prompt::Prompt;
use crate::record::{Activity, AgentEnding, FileChange, History, Offence, Violation};
use crate::text;
use crate::workbench::Workbench;
use crate::workspace::MAX_FILE_BYTES;

#[derive(Clone, Copy)]
pub enum Job {
    Iteration(u64),
    /// For `tests_first`.
    Tests,
}

pub struct Attempt {
    pub agent: AgentEnding,
    pub is_unmetered: bool,
    pub report: Report,
    pub work: Work,
}

pub struct Work {
    pub candidate: Candidate,
    pub violations: Vec<Violation>,
    /// What the agent wrote where git does not look.
    pub ignored: Vec<String>,
    /// All that it did, if some of that was undone.
    pub before_undoing: Option<Commit>,
}

/// The workspace holds the run's head before, and the candidate after.
pub fn make(context: &Context, history: &History, bench: &mut Workbench, job: Job, prompt: &Prompt) -> Result<Attempt> {
    let spec = &context.contract.spec;
    let (iteration, activity, file_stem) = match job {
        Job::Iteration(iteration) => (iteration, Activity::Agent { iteration }, "agent"),
        Job::Tests => (0, Activity::WritingTests, "tests"),
    };
    let request = Request {
        agent: &spec.agent,
        activity,
        iteration,
        file_stem: file_stem.to_owned(),
        prompt,
        timeout: spec.backstop.iteration_timeout.0,
        read_only_files: None,
    };
    let hidden = agent_files::hide(&context.repo, history, bench)?;
    let called_at = bench.workspace.folder.now()?;
    let reply = agent_call::call(context, bench, &request)?;
    let mut report = Report::default();
    let problem = report.read(context, &reply).err();
    let summary = report.summary.as_ref().map(|summary| format!(": {summary}")).unwrap_or_default();
    let message = format!("Iteration {iteration}{summary}");
    let mut work = collect_work(context, bench, &history.head, message, called_at, &hidden)?;
    if let Some(problem) = problem {
        work.violations.insert(0, Offence::UnusableReport(text::one_line(&problem.to_string(), 200)).into());
    }
    Ok(Attempt { agent: reply.ending, is_unmetered: reply.is_unmetered, report, work })
}

fn collect_work(
    context: &Context,
    bench: &mut Workbench,
    head: &Commit,
    message: String,
    called_at: SystemTime,
    hidden: &[Change],
) -> Result<Work> {
    let scan = bench.workspace.scan()?;
    let planted = bench.remove_planted(&scan.ignored)?;
    let workspace = &mut bench.workspace;
    let ignored = workspace.ignored_work(&scan, called_at);
    let scrubbed = workspace.scrub(&scan, &context.supervisor.secrets.unmistakable())?;
    let (mut commit, mut changes) = workspace.store(&scan, head, &message)?;
    if !hidden.is_empty() {
        commit = agent_files::restore(&context.repo, bench, hidden, &commit, &changes)?;
        changes = context.repo.changes(&head.id, &commit.id)?;
    }
    bench.may_have_agent_files |= changes.iter().any(|change| bench.bounds.access_to(change) == Access::AgentFile);
    let workspace = &mut bench.workspace;
    let (mut allowed, refused, mut out_of_bounds) = bench.bounds.divide(&context.repo, changes);

    // A tool that brings its lock file up to date in passing does that at the baseline too, and is not to blame.
    out_of_bounds.retain(|violation| !violation.path.as_ref().is_some_and(|path| workspace.is_written_by_checks(path)));
    let mut violations: Vec<_> = scrubbed.iter().map(|path| Offence::WroteSecret.at(path)).collect();
    violations.extend(out_of_bounds);
    violations.extend(
        scan.unstorable.iter().map(|path| Offence::Unstorable { max_megabytes: MAX_FILE_BYTES >> 20 }.at(path)),
    );
    violations.extend(planted.iter().map(|path| Offence::Locked(FileChange::Added).at(path)));

    let may_be_output = |change: &mut Change| change.before.is_none() && workspace.was_made_by_baseline(&change.path);
    let possible_outputs: Vec<_> = allowed.extract_if(.., may_be_output).collect();
    let has_lost_work = refused.iter().any(|change| !workspace.was_made_by_baseline(&change.path));
    let before_undoing = has_lost_work.then(|| commit.clone());
    let mut candidate = Candidate::new(head.clone(), message, commit, allowed);
    if !refused.is_empty() || !possible_outputs.is_empty() || !hidden.is_empty() {
        workspace.undo(&refused)?;
        candidate.set_changes(&context.repo, candidate.changes.clone())?;
        candidate.possible_outputs = possible_outputs;
    }
    Ok(Work { candidate, violations, ignored, before_undoing })
}
