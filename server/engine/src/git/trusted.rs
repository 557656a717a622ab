//! Checkouts for the user's own commands, which run outside the sandbox and may see their history and their remotes.

use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::{Repo, git_in, run};
use crate::workspace::{Folder, untrusted};

/// The settings of the repository that it takes to reach a remote as the user does. Hooks are not among them: their
/// scripts may be files that the agent has changed.
const SETTINGS: &str = r"^(remote|url|credential|http|user|push|filter|lfs|gpg)\.|^core\.(sshcommand|autocrlf|eol)$|^(commit|tag)\.gpgsign$";

impl Repo {
    /// The files of a snapshot, byte for byte, less the `hidden` ones.
    pub fn check_out_snapshot(&self, root: &Path, commit: &str, hidden: &loopspec_spec::Globs) -> Result<()> {
        let (left_out, tree): (super::Tree, _) =
            self.tree(commit)?.into_iter().partition(|(path, _)| hidden.matches(&path.to_str_lossy()));
        Folder::create(root.to_owned(), self, &tree)?;
        self.lend_git_folder(root, commit, "work")?;
        run(git_in(root).args(["read-tree", "HEAD"]))?;
        // Or `git diff` would show them as deleted, with their text.
        Vec::from_iter(left_out.keys().map(|path| untrusted::as_path(path))).chunks(500).try_for_each(|paths| {
            run(git_in(root).args(["update-index", "--skip-worktree", "--"]).args(paths)).map(drop)
        })
    }

    /// A commit on a branch, as `git clone` would give it.
    pub fn check_out_branch(&self, root: &Path, commit: &str, branch: &str) -> Result<()> {
        untrusted::remove(root)?;
        fs::create_dir_all(root)?;
        self.lend_git_folder(root, commit, branch)?;
        run(git_in(root).args(["reset", "-q", "--hard"])).map(drop)
    }

    fn lend_git_folder(&self, root: &Path, commit: &str, branch: &str) -> Result<()> {
        let (git_dir, common) = (root.join(".git"), self.common_dir());
        let format = if commit.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        run(git_in(root)
            .args(["init", "-q", "--template=", format, "-b", branch])
            .env("GIT_DEFAULT_REF_FORMAT", "files"))?;
        fs::write(git_dir.join("objects/info/alternates"), common.join("objects").as_os_str().as_encoded_bytes())?;
        fs::copy(common.join("shallow"), git_dir.join("shallow")).ok();
        let listed = run(self.git().args([
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            "refs/heads",
            "refs/remotes",
            "refs/tags",
        ]))?;
        // The runs' own branches hold untracked files, and must be out of reach of a `git push --all`.
        let refs = listed.lines_with_terminator().filter(|line| !line.contains_str(" refs/heads/loop/"));
        fs::write(git_dir.join("packed-refs"), refs.collect::<Vec<_>>().concat())?;
        run(git_in(root).args(["update-ref", "HEAD", commit]))?;

        let add = |key: &str, value: &str| run(git_in(root).args(["config", "--add", key, value]));
        add("core.hooksPath", "/dev/null")?;
        add("lfs.storage", &common.join("lfs").to_string_lossy())?;
        // What is set only for the user's folder, as by `includeIf`, is missing here too.
        let present = settings(root);
        for (key, value) in settings(&self.root).iter().filter(|setting| !present.contains(setting)) {
            let is_relative =
                key.starts_with("remote.") && key.ends_with("url") && !value.contains(':') && !value.starts_with('~');
            add(
                key,
                &if is_relative { self.root.join(value).to_string_lossy().into_owned() } else { value.to_owned() },
            )?;
        }
        Ok(())
    }
}

fn settings(checkout: &Path) -> Vec<(String, String)> {
    let listed =
        run(git_in(checkout).args(["config", "--includes", "-z", "--get-regexp", SETTINGS])).unwrap_or_default();
    let pair = |entry: &str| {
        entry.split_once('\n').map_or((entry.into(), "true".into()), |(key, value)| (key.into(), value.into()))
    };
    listed.to_str_lossy().split_terminator('\0').map(pair).collect()
}
