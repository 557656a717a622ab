//! Makes a gated push behave like the user's own: their pre-push hook runs, and LFS objects go along.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use loopspec_spec::Files;
use loopspec_stacks::calls::Expander;

use crate::context::Context;
use crate::git::Repo;
use crate::git::{self, PrePush, SnapshotFiles, Tree};
use crate::os;
use crate::paths::as_path;
use crate::paths::is_dependencies;
use crate::project::Project;
use crate::untrusted;

/// Files that say what a hook manager's pre-push hook does.
const HOOK_SETTINGS: &[&str] = &[
    ".pre-commit-config.yaml",
    ".pre-commit-config.yml",
    "lefthook.yml",
    "lefthook.yaml",
    ".lefthook.yml",
    ".lefthook.yaml",
    "lefthook-local.yml",
    ".overcommit.yml",
    ".husky/pre-push",
];

/// `root` is the checkout that the actions run in.
pub fn install(context: &Context, root: &Path, commit: &str, branch: &str) -> Result<()> {
    let repo = &context.repo;
    let tree = repo.tree(commit)?;
    let hook = repo.pre_push_hook()?;
    let hooks_checkout = context.workspace_dir.join("pre-push");
    if let Some(hook) = &hook {
        repo.check_out_branch(&hooks_checkout, commit, branch)?;
        bring_users_scripts(repo, &hooks_checkout, hook, &tree)?;
        link_dependencies(repo, &hooks_checkout)?;
    }
    let uses_lfs = SnapshotFiles::with(repo, &tree, |files| {
        let attributes = files.all(&|path| path.ends_with(".gitattributes"));
        attributes.iter().any(|path| files.read(path).is_some_and(|text| text.contains("filter=lfs")))
    })?;
    PrePush {
        hook: hook.as_deref().map(|hook| (hook, &*hooks_checkout)),
        uploads_lfs_objects: uses_lfs && loopspec_sandbox::find_program("git-lfs").is_some(),
    }
    .install(root)
}

/// The hook judges the commit that is pushed, but by the user's copies of its own scripts and settings.
fn bring_users_scripts(repo: &Repo, root: &Path, hook: &Path, tree: &Tree) -> Result<()> {
    let checkout = Project::around(&repo.root);
    let expander = Expander::new(&checkout);
    let mut sources = vec![fs::read(hook)?.to_str_lossy().into_owned()];
    for text in HOOK_SETTINGS.iter().filter_map(|path| checkout.read(path)) {
        let commands = text.lines().filter_map(|line| line.split_once("entry: ").or(line.split_once("run: ")));
        sources.extend(commands.map(|(_, command)| command.trim_matches(['"', '\'']).to_owned()));
        sources.push(text);
    }
    let calls = sources.iter().flat_map(|source| expander.expand(source, ""));
    let mut paths: BTreeSet<_> = calls.flat_map(|call| [call.script, call.via]).flatten().collect();
    paths.extend(HOOK_SETTINGS.iter().map(|path| path.to_string()));
    let is_installed =
        |path: &str| path.match_indices('/').any(|(slash, _)| is_dependencies(&repo.root, &path.as_bytes()[..slash]));
    paths.retain(|path| repo.root.join(path).is_file() && !path.starts_with(".git/") && !is_installed(path));
    for path in &paths {
        untrusted::make_parents(root, Path::new(path))?;
        untrusted::remove(&root.join(path))?;
        fs::copy(repo.root.join(path), root.join(path))?;
    }
    git::overlook(root, paths.iter().filter(|path| tree.contains_key(path.as_bytes())).map(Path::new))
}

/// Hooks often run the project's own tools.
fn link_dependencies(repo: &Repo, root: &Path) -> Result<()> {
    let mut excluded = Vec::new();
    for path in repo.list_working_tree()?.ignored.iter().filter(|path| is_dependencies(&repo.root, path)) {
        let path = as_path(path);
        if untrusted::has_real_parents(root, path) && root.join(path).symlink_metadata().is_err() {
            os::symlink(repo.root.join(path), root.join(path))?;
            excluded.push(format!("/{}\n", path.display()));
        }
    }
    fs::create_dir_all(root.join(".git/info"))?;
    Ok(fs::write(root.join(".git/info/exclude"), excluded.concat())?)
}
