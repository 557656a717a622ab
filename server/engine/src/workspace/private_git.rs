//! The throwaway git folder in a workspace. It holds one commit and none of the user's history.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::git::{self, Mode, Repo, git_in};
use crate::untrusted;

/// All that an agent's own commits need. Hooks, attributes and the rest do not outlast its step.
const KEPT: &[&str] = &["HEAD", "index", "logs", "objects", "packed-refs", "refs", "shallow"];

fn write_config(git_dir: &Path, commit: &str) -> Result<()> {
    let format = match commit.len() {
        64 => "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256",
        _ => "repositoryformatversion = 0",
    };
    let config = format!(
        "[core]\nautocrlf = false\nhooksPath = /dev/null\n{format}\n[gc]\nauto = 0\n[maintenance]\nauto = false\n\
         [commit]\ngpgsign = false\n[user]\nname = loopspec agent\nemail = agent@localhost\n"
    );
    Ok(untrusted::create(&git_dir.join("config"), Mode::File, &mut config.as_bytes())?)
}

fn create_empty(root: &Path, commit: &str) -> Result<()> {
    let git_dir = root.join(".git");
    untrusted::remove(&git_dir)?;
    fs::create_dir_all(git_dir.join("objects/info"))?;
    fs::create_dir_all(git_dir.join("refs/heads"))?;
    fs::write(git_dir.join("HEAD"), "ref: refs/heads/work\n")?;
    fs::write(git_dir.join("refs/heads/work"), format!("{commit}\n"))?;
    write_config(&git_dir, commit)
}

/// Replaces the git folder in `root` with a new one whose HEAD is `commit`.
pub fn create(root: &Path, repo: &Repo, commit: &str) -> Result<()> {
    create_with_history(root, repo, commit, commit)
}

/// The same on `branch`, with the parent `base`, and the user's branches that point at that.
pub fn create_on_base(root: &Path, repo: &Repo, commit: &str, base: &str, branch: &str) -> Result<()> {
    create_with_history(root, repo, commit, base)?;
    let mut lister = repo.users_git();
    lister.args([
        "for-each-ref",
        "--format=%(objectname) %(refname)",
        "--points-at",
        base,
        "refs/heads",
        "refs/remotes",
    ]);
    fs::write(root.join(".git/packed-refs"), git::run(&mut lister)?)?;
    git::run(git_in(root).args(["branch", "-M", branch])).map(drop)
}

fn create_with_history(root: &Path, repo: &Repo, commit: &str, oldest: &str) -> Result<()> {
    create_empty(root, commit)?;
    fs::write(root.join(".git/shallow"), format!("{oldest}\n"))?;
    let mut packer = repo.git();
    packer.args(["pack-objects", "-q", "--revs", "--stdout", "--window=0", "--no-use-bitmap-index"]);
    let mut packer = git::spawn_with(&mut packer, &format!("--shallow {oldest}\n{commit}\n"))?;
    let pack = packer.stdout.take().context("git has no output")?;
    let indexed = git::run(git_in(root).args(["-c", "core.fsync=none", "index-pack", "--stdin"]).stdin(pack));
    git::finish(packer).and(indexed)?;
    git::run(git_in(root).args(["read-tree", "HEAD"])).map(drop)
}

/// Keeps the agent's commits and drops whatever could make git run something. False if no git folder is left.
pub fn disarm(root: &Path, commit: &str) -> Result<bool> {
    let git_dir = root.join(".git");
    if !untrusted::has_real_parents(root, Path::new(".git/objects/pack")) {
        return Ok(false);
    }
    let Ok(entries) = fs::read_dir(&git_dir) else { return Ok(false) };
    let removed = entries.flatten().filter(|entry| !KEPT.iter().any(|kept| entry.file_name() == *kept));
    Ok(removed.into_iter().all(|entry| untrusted::remove(&entry.path()).is_ok())
        && write_config(&git_dir, commit).is_ok())
}
