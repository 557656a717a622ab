//! The user's repository. Git only ever sees objects and refs here: never the workspace, whose attributes, hooks and
//! special files are the agent's.

mod carry;
mod merge;
mod objects;
mod patch;
mod publish;
mod snapshot;
mod store;
mod transplant;
mod trusted;
mod untracked;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use crate::os;
use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

pub use crate::mode::Mode;
pub use carry::has_conflict_marks;
pub use merge::{Version, merge, merge_by_line, read_version};
pub use objects::{Change, Commit, Entry, Source, Tree};
pub use patch::Patch;
pub use publish::Publisher;
pub use snapshot::{Listing, SnapshotFiles};
pub use transplant::Transplant;
pub use trusted::{PrePush, overlook};
pub use untracked::Untracked;

#[derive(Clone)]
pub struct Repo {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// Takes the place of the runs' store of objects, for a run that is to leave no trace.
    pub scratch_store: Option<PathBuf>,
}

/// What a calling hook or alias would have set, to point git at its own repository.
pub const LOCATING_VARIABLES: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];

/// Git in `dir`, with no hooks.
pub fn git_in(dir: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(dir);
    for setting in ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false"] {
        git.args(["-c", setting]);
    }
    for name in LOCATING_VARIABLES {
        git.env_remove(name);
    }
    // In a group of its own, Ctrl-C cannot stop it half-way through a ref.
    os::in_own_group(&mut git)
        .env("GIT_OPTIONAL_LOCKS", "0")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    git
}

pub fn spawn(git: &mut Command) -> Result<Child> {
    git.spawn().context("cannot run git: install it, and put it on PATH")
}

pub fn finish(git: Child) -> Result<Vec<u8>> {
    stdout_of(git.wait_with_output()?)
}

fn stdout_of(output: Output) -> Result<Vec<u8>> {
    ensure!(output.status.success(), "git failed: {}", crate::text::one_line(&output.stderr.to_str_lossy(), 600));
    Ok(output.stdout)
}

pub fn run(git: &mut Command) -> Result<Vec<u8>> {
    finish(spawn(git)?)
}

/// For a command that exits with 1 when it finds nothing. Any other failure is an error.
pub fn search(git: &mut Command) -> Result<Option<Vec<u8>>> {
    finish_search(spawn(git)?)
}

pub fn finish_search(git: Child) -> Result<Option<Vec<u8>>> {
    let output = git.wait_with_output()?;
    if output.status.code() == Some(1) && output.stderr.is_empty() {
        return Ok(None);
    }
    stdout_of(output).map(Some)
}

/// Starts git with a short text on stdin.
pub fn spawn_with(git: &mut Command, input: &(impl AsRef<[u8]> + ?Sized)) -> Result<Child> {
    let mut child = spawn(git.stdin(Stdio::piped()))?;
    child.stdin.take().context("git has no stdin")?.write_all(input.as_ref())?;
    Ok(child)
}

impl Repo {
    /// The folder of objects and refs, which all of a repository's worktrees share.
    pub fn common_dir(&self) -> PathBuf {
        let named = fs::read_to_string(self.git_dir.join("commondir")).ok();
        named.and_then(|dir| self.git_dir.join(dir.trim()).canonicalize().ok()).unwrap_or_else(|| self.git_dir.clone())
    }

    pub fn resolve(&self, name: &str) -> Result<Option<String>> {
        let found = search(self.git().args(["rev-parse", "-q", "--verify", name]))?;
        Ok(found.map(|id| id.trim().to_str_lossy().into_owned()))
    }

    /// The names of the refs at or below `prefixes`.
    pub fn refs(&self, prefixes: &[&str]) -> Result<Vec<String>> {
        let names = run(self.git().args(["for-each-ref", "--format=%(refname)"]).args(prefixes))?;
        Ok(names.to_str_lossy().lines().map(str::to_owned).collect())
    }

    /// With `expected`, the ref is moved only if it now points at that commit. `""` expects that there is no such ref.
    pub fn set_ref(&self, name: &str, commit: &str, expected: Option<&str>) -> Result<()> {
        // Only the holder of the run's lock writes its refs, so a lock on one was left by a killed runner.
        fs::remove_file(self.common_dir().join(format!("{name}.lock"))).ok();
        run(self.users_git().args(["update-ref", name, commit]).args(expected)).map(drop)
    }

    /// Whether any file of the commit, but for `except`, holds the text.
    pub fn contains_text(&self, commit: &str, text: &str, except: Option<&str>) -> Result<bool> {
        let mut git = self.git();
        git.args(["grep", "-qF", "--no-textconv", "-f", "-", commit, "--"]);
        git.args(except.map(|path| format!(":(exclude,literal){path}")));
        Ok(finish_search(spawn_with(&mut git, text)?)?.is_some())
    }

    /// Fails if a worktree has the branch checked out, as moving the branch would then leave its files behind.
    pub fn ensure_not_checked_out(&self, branch: &str) -> Result<()> {
        let common = self.common_dir();
        // Reading the files spares each iteration a process. A reftable has no such files.
        let is_checked_out = if common.join("reftable").exists() {
            let name = format!("refs/heads/{branch}");
            !run(self.git().args(["for-each-ref", "--format=%(worktreepath)", &name]))?.trim().is_empty()
        } else {
            let worktrees =
                fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
            let mut heads = worktrees.chain([common]).filter_map(|dir| fs::read_to_string(dir.join("HEAD")).ok());
            heads.any(|head| head.trim() == format!("ref: refs/heads/{branch}"))
        };
        ensure!(!is_checked_out, "the run's branch `{branch}` is checked out: switch to another one first");
        Ok(())
    }

    /// `git diff` between two commits, with no outside program.
    pub fn diff(&self, from: &str, to: &str) -> Command {
        let mut git = self.git();
        git.args(["-c", "core.bigFileThreshold=8m"]);
        git.args(["diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--no-color", from, to]);
        git
    }

    /// The user's own ignore files, outside the working tree, the more specific first.
    pub fn excludes(&self) -> Vec<Gitignore> {
        let named = run(self.git().args(["config", "--path", "core.excludesFile"])).ok();
        let named = named.map(|path| self.root.join(crate::paths::as_path(path.trim())));
        let files = [self.common_dir().join("info/exclude")].into_iter().chain(named.or_else(gitconfig_excludes_path));
        files.map(|file| ignore_rules(&fs::read(file).unwrap_or_default())).collect()
    }
}

pub fn ignore_rules(text: &[u8]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in text.to_str_lossy().trim_start_matches('\u{feff}').lines() {
        // To git, braces are ordinary characters.
        builder.add_line(None, &line.replace('{', "[{]").replace('}', "[}]")).ok();
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
