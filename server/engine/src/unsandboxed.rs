//! The user's own commands: data sources, the queue's list, gated actions and `notify`. They have the user's
//! environment and no sandbox, so they never run where an agent has written.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use loopspec_sandbox::{Exit, Job};
use loopspec_spec::Globs;
use loopspec_stacks::output;

use crate::context::Context;
use crate::git::{self, Tree};
use crate::paths::as_path;
use crate::record::{Cause, CommandSource, History};
use crate::supervisor::{Finished, Halt};
use crate::workspace::Folder;

pub const TIMEOUT: Duration = Duration::from_mins(10);

pub fn job(context: &Context, root: &Path, command: &str) -> Result<Job> {
    ensure!(
        !context.awaits_approval,
        "a command of the spec would run outside the sandbox, and the start is not approved yet: use `loopspec run`, \
         then `loopspec approve`"
    );
    let mut job = Job { command: command.to_owned(), dir: root.join(&context.contract.dir), ..Job::default() };
    job.env.extend(std::env::vars_os().filter(|(name, _)| !git::LOCATING_VARIABLES.iter().any(|own| name == own)));
    job.env.extend([("CI".into(), "true".into()), ("GIT_TERMINAL_PROMPT".into(), "0".into())]);
    if let Some(task) = &context.task {
        job.env.insert("LOOP_ITEM".into(), task.id.clone().into());
        job.env.insert("LOOP_ITEM_FILE".into(), task.file.clone().into());
    }
    Ok(job)
}

/// A checkout of the user's files as the run found them, which no agent has touched.
pub fn original_checkout(context: &Context, history: &History) -> Result<PathBuf> {
    let root = context.workspace_dir.join("origin");
    let mark = context.workspace_dir.join("origin.done");
    let hidden = Vec::from_iter(context.contract.spec.hidden()).join("\n");
    context.supervisor.secrets.add_files(&context.repo, context.repo.tree(&history.start.snapshot.id)?.keys());
    if fs::read_to_string(&mark).ok().as_ref() != Some(&hidden) {
        check_out(context, &root, &history.start.origin().id)?;
        fs::write(mark, hidden)?;
    }
    Ok(root)
}

/// A copy of the user's files as they are now.
pub fn current_checkout(context: &Context) -> Result<PathBuf> {
    let root = context.workspace_dir.join("current");
    let (snapshot, _) = context.repo.snapshot(&context.repo.list_working_tree()?)?;
    check_out(context, &root, &snapshot.id)?;
    Ok(root)
}

/// What is read there reaches the prompt, so it has no holdouts.
fn check_out(context: &Context, root: &Path, commit: &str) -> Result<()> {
    let repo = &context.repo;
    let hidden = Globs::new(&context.contract.dir, context.contract.spec.hidden());
    let (left_out, tree): (Tree, _) =
        repo.tree(commit)?.into_iter().partition(|(path, _)| hidden.matches(&path.to_str_lossy()));
    Folder::create(root.to_owned(), repo, &tree)?;
    repo.lend_git_folder(root, commit, "work", true)?;
    git::run(git::git_in(root).args(["read-tree", "HEAD"]))?;
    // Or `git diff` would show the holdouts as deleted, with their text.
    git::overlook(root, left_out.keys().map(|path| as_path(path)))
}

/// Blocks the run unless the command has exited with 0.
pub fn require_success(context: &Context, source: CommandSource, finished: &Finished) -> Result<()> {
    context.supervisor.proceed()?;
    let exit = match finished.exit {
        Exit::Code(0) => return Ok(()),
        Exit::Code(code) => Some(code),
        Exit::Ended => None,
    };
    Err(Halt::blocked(Cause::CommandFailed { source, exit, output: output::tail(&finished.output) }))
}
