//! Checkouts for the user's own commands, which run outside the sandbox and may see the user's history and remotes.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::{Mode, Repo, git_in, run, search};
use crate::untrusted;

/// The settings of the repository that it takes to reach a remote as the user does. The folder of hooks is not among
/// them, as in another checkout it would hold the agent's copies.
const SETTINGS: &str = concat!(
    r"^(remote|url|credential|http|user|push|filter|lfs|gpg)\.",
    r"|^core\.(sshcommand|autocrlf|eol)$",
    r"|^(commit|tag)\.gpgsign$",
);

/// What is to run when a checkout pushes.
pub struct PrePush<'a> {
    /// The user's own hook, and the checkout to run it in.
    pub hook: Option<(&'a Path, &'a Path)>,
    pub uploads_lfs_objects: bool,
}

impl PrePush<'_> {
    pub fn install(&self, root: &Path) -> Result<()> {
        let quoted = |path: &Path| loopspec_shell::quote(&path.to_string_lossy());
        // Git gives the refs on stdin, and both steps need them.
        let mut script = "#!/bin/sh\nrefs=$(cat; echo .)\n".to_owned();
        if let Some((hook, dir)) = self.hook {
            // An action may have made commits before it pushes.
            add_alternate(dir, &root.join(".git/objects"))?;
            let enter = format!("unset $(git rev-parse --local-env-vars); cd {}", quoted(dir));
            script += &format!("printf %s \"${{refs%.}}\" | ({enter} && {} \"$@\") || exit\n", quoted(hook));
        }
        if self.uploads_lfs_objects {
            script += "printf %s \"${refs%.}\" | git lfs pre-push \"$@\"\n";
        }
        let hooks = root.join(".git/hooks");
        fs::create_dir_all(&hooks)?;
        untrusted::create(&hooks.join("pre-push"), Mode::Executable, &mut script.as_bytes())?;
        run(git_in(root).args(["config", "core.hooksPath"]).arg(hooks)).map(drop)
    }
}

fn add_alternate(root: &Path, objects: &Path) -> Result<()> {
    let mut file = fs::File::options().append(true).create(true).open(root.join(".git/objects/info/alternates"))?;
    Ok(std::io::Write::write_all(&mut file, &[objects.as_os_str().as_encoded_bytes(), b"\n"].concat())?)
}

/// Keeps git from seeing that the checkout's files at these paths are not the committed ones.
pub fn overlook<'p>(root: &Path, paths: impl Iterator<Item = &'p Path>) -> Result<()> {
    for paths in Vec::from_iter(paths).chunks(500) {
        run(git_in(root).args(["update-index", "--skip-worktree", "--"]).args(paths))?;
    }
    Ok(())
}

impl Repo {
    /// The hook that git would run for a push from the user's checkout.
    pub fn pre_push_hook(&self) -> Result<Option<PathBuf>> {
        let listed = search(self.users_git().args(["config", "-z", "--path", "--get-all", "core.hooksPath"]))?;
        let listed = listed.unwrap_or_default();
        // The last value is the one that turns hooks off for the runner's own git.
        let values: Vec<_> = listed.split_str("\0").filter(|value| !value.is_empty()).collect();
        let dir = match values[..] {
            [.., configured, _] => self.root.join(crate::paths::as_path(configured)),
            _ => self.common_dir().join("hooks"),
        };
        let hook = dir.join("pre-push");
        Ok(hook.metadata().is_ok_and(|found| Mode::of(&found) == Some(Mode::Executable)).then_some(hook))
    }

    /// A commit on a branch, as `git clone` would give it.
    pub fn check_out_branch(&self, root: &Path, commit: &str, branch: &str) -> Result<()> {
        untrusted::remove(root)?;
        fs::create_dir_all(root)?;
        self.lend_git_folder(root, commit, branch, false)?;
        run(git_in(root).args(["reset", "-q", "--hard"])).map(drop)
    }

    /// Gives `root` a git folder that borrows this repository's objects, refs and settings.
    pub fn lend_git_folder(&self, root: &Path, commit: &str, branch: &str, with_runs_objects: bool) -> Result<()> {
        let git_dir = root.join(".git");
        let common = self.common_dir();
        let format = if commit.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        run(git_in(root)
            .args(["init", "-q", "--template=", format, "-b", branch])
            .env("GIT_DEFAULT_REF_FORMAT", "files"))?;
        add_alternate(root, &common.join("objects"))?;
        if with_runs_objects && self.store_dir().exists() {
            add_alternate(root, &self.store_dir())?;
        }
        fs::copy(common.join("shallow"), git_dir.join("shallow")).ok();
        let listed = run(self.git().args([
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            "refs/heads",
            "refs/remotes",
            "refs/tags",
        ]))?;
        // The runs' own branches hold uncommitted edits, and must be out of reach of a `git push --all`.
        let refs = listed.lines_with_terminator().filter(|line| !line.contains_str(" refs/heads/loop/"));
        fs::write(git_dir.join("packed-refs"), refs.collect::<Vec<_>>().concat())?;
        run(git_in(root).args(["update-ref", "HEAD", commit]))?;

        let add = |key: &str, value: &str| run(git_in(root).args(["config", "--add", key, value]));
        add("core.hooksPath", "/dev/null")?;
        add("lfs.storage", &common.join("lfs").to_string_lossy())?;
        // Copies each setting that the new checkout lacks, such as one that `includeIf` gives only the user's folder.
        let present = settings(root);
        for (key, value) in settings(&self.root).iter().filter(|setting| !present.contains(setting)) {
            let is_relative =
                key.starts_with("remote.") && key.ends_with("url") && !value.contains(':') && !value.starts_with('~');
            if is_relative {
                add(key, &self.root.join(value).to_string_lossy())?;
            } else {
                add(key, value)?;
            }
        }
        Ok(())
    }
}

fn settings(checkout: &Path) -> Vec<(String, String)> {
    let listed =
        run(git_in(checkout).args(["config", "--includes", "-z", "--get-regexp", SETTINGS])).unwrap_or_default();
    let pair = |entry: &str| {
        // A key with no value is true.
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        (key.to_owned(), value.to_owned())
    };
    listed.to_str_lossy().split_terminator('\0').map(pair).collect()
}
