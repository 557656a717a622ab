//! Files that the user's own tools act on unasked, once the files are in their checkout or pushed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::sources::ChangedSource;
use crate::{Globs, packages};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SelfRunning {
    GitHook,
    /// Such as `.envrc`, which runs when a shell enters the folder.
    ShellHook,
    EditorTask,
    CiWorkflow,
    AgentHook,
    /// With its name in the manifest, if it is not a whole file.
    InstallScript(Option<String>),
    /// It says where packages come from.
    PackageSource,
    LinkOutOfProject,
}

const FILES: &[(SelfRunning, &str)] = &[
    (
        SelfRunning::GitHook,
        ".husky/ .githooks/ .git-hooks/ .hooks/ lefthook*.{yml,yaml,toml} .lefthook* .pre-commit-config.{yml,yaml} \
         .overcommit.yml .huskyrc* .lintstagedrc* lint-staged.config.* .simple-git-hooks.*",
    ),
    (SelfRunning::ShellHook, ".envrc mise.toml .mise.toml"),
    (
        SelfRunning::EditorTask,
        "**/.vscode/{tasks,settings,mcp}.json **/.zed/{tasks,settings}.json .devcontainer/ .devcontainer.json .nvim.lua \
         .nvimrc .exrc .dir-locals.el **/.idea/{startup,watcherTasks}.xml",
    ),
    (
        SelfRunning::CiWorkflow,
        "/.github/{workflows,actions}/ /.{forgejo,gitea}/workflows/ /.circleci/ /.buildkite/ /.woodpecker* \
         .gitlab-ci.yml Jenkinsfile /azure-pipelines.yml /bitbucket-pipelines.yml /.{travis,drone,cirrus}.yml",
    ),
    (
        SelfRunning::AgentHook,
        "**/.claude/settings*.json **/.{claude,gemini,cursor}/hooks* .mcp.json **/.codex/{config.toml,hooks.json} \
         **/.gemini/settings.json **/.cursor/mcp.json opencode.{json,jsonc} **/.opencode/{plugin,plugins,tool,tools}/",
    ),
    (SelfRunning::InstallScript(None), "/setup.py .pnpmfile.cjs"),
    (
        SelfRunning::PackageSource,
        ".gitmodules .npmrc .yarnrc .yarnrc.yml pip.conf uv.toml **/.cargo/config **/.cargo/config.toml nuget.config",
    ),
];

/// What in a manifest makes a package come from somewhere else than the usual registry.
const SOURCE_MARKS: &[&str] = &[
    "index-url",
    "--find-links",
    "[[tool.uv.index]]",
    "[[tool.poetry.source]]",
    "[patch.",
    "\nreplace ",
    "\nsource ",
    "\"repositories\"",
];

/// The keys under which lock files say where a package comes from.
const DOWNLOAD_KEYS: &[&str] = &["\"resolved\"", "resolved ", "resolution", "source =", "remote:"];

fn download_hosts(lock_file: &str) -> BTreeSet<&str> {
    let lines = lock_file.lines().filter(|line| DOWNLOAD_KEYS.iter().any(|key| line.trim_start().starts_with(key)));
    lines.filter_map(|line| line.split_once("://")?.1.split(['/', '"']).next()).collect()
}

/// What kind of file it is, by its path alone.
pub fn of_path(path: &str) -> Option<SelfRunning> {
    static GLOBS: LazyLock<Vec<Globs>> =
        LazyLock::new(|| FILES.iter().map(|(_, globs)| Globs::new("", globs.split_whitespace())).collect());
    GLOBS.iter().position(|globs| globs.matches(path)).map(|index| FILES[index].0.clone())
}

/// What a change to a manifest adds, and a text by which its line can be found.
pub fn in_manifest(ChangedSource { path, before, after }: ChangedSource) -> Option<(SelfRunning, String)> {
    if packages::is_lock_file(path) {
        let known = download_hosts(before);
        // A lock file's first package comes from where its manifest says.
        let new = download_hosts(after).into_iter().find(|host| !known.is_empty() && !known.contains(host))?;
        return Some((SelfRunning::PackageSource, new.to_owned()));
    }
    let old_scripts = packages::install_scripts(path, before);
    if let Some((name, _)) = packages::install_scripts(path, after).iter().find(|script| !old_scripts.contains(script))
    {
        return Some((SelfRunning::InstallScript(Some(name.to_string())), format!("\"{name}\"")));
    }
    let added = &packages::requirements(path, after) - &packages::requirements(path, before);
    if let Some(requirement) = added.iter().find(|wanted| wanted.contains("://") || wanted.contains("github:")) {
        return Some((SelfRunning::PackageSource, requirement.rsplit([' ', '@']).next()?.to_owned()));
    }
    let mark = SOURCE_MARKS.iter().find(|mark| after.matches(*mark).count() > before.matches(*mark).count())?;
    // A first manifest may well name the usual source.
    (!before.is_empty()).then(|| (SelfRunning::PackageSource, mark.trim_start().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_may_gain_packages_but_no_host() {
        let before = "[[package]]\nname = \"a\"\nsource = \"registry+https://usual.example/index\"\n";
        let with = |source: &str| {
            let after = format!("{before}[[package]]\nname = \"b\"\nsource = \"{source}\"\n");
            in_manifest(ChangedSource { path: "Cargo.lock", before, after: &after })
        };
        assert_eq!(with("registry+https://usual.example/index"), None);
        assert_eq!(with("git+https://other.example/b"), Some((SelfRunning::PackageSource, "other.example".to_owned())));
    }
}
