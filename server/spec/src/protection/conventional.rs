//! The files that a known tool reads without being told to, such as `Cargo.toml` or `conftest.py`.

use std::collections::BTreeSet;

use crate::{Files, Globs};
use loopspec_stacks::calls::Call;
use loopspec_stacks::tools::{self, IGNORE_LISTS, Tool};

fn used(calls: &[Call]) -> impl Iterator<Item = &'static Tool> {
    tools::all().filter(|tool| calls.iter().any(|call| call.words.is(tool.command)))
}

/// Ignore lists, and the manifests and settings of the tools that `calls` use. A tool that the project has not set up
/// yet is left out, as there is no version of the user's to hold the agent's first manifest against.
pub fn configuration(calls: &[Call], tests: &Globs, files: &dyn Files) -> Globs {
    let is_there = |patterns: Vec<&str>| {
        let globs = Globs::new("", patterns);
        files.any(&|path| globs.matches(path))
    };
    let has_manifest = |tool: &Tool| is_there(tool.manifests.split_whitespace().collect());
    let has_project = || files.any(&|path| tests.matches(path)) || used(calls).any(has_manifest);
    let established = used(calls).filter(|tool| match tool.manifests {
        "" => !tool.config.is_empty() && (is_there(tool.config_files()) || has_project()),
        _ => has_manifest(tool),
    });
    let of_tools = established.flat_map(|tool| tool.manifests.split_whitespace().chain(tool.config_files()));
    Globs::new("", of_tools.chain(IGNORE_LISTS.split_whitespace()))
}

/// Files that, if the agent created them, would run in place of a tool, or make `make` skip a recipe.
pub fn shadows(calls: &[Call]) -> Vec<Globs> {
    let targets: Vec<_> = calls.iter().flat_map(|call| &call.targets).map(|target| format!("/{target}")).collect();
    let mut shadows = vec![Globs::new("", targets.iter().map(String::as_str))];
    for tool in used(calls).filter(|tool| !tool.shadows.is_empty()) {
        let callers = || calls.iter().filter(|call| call.words.is(tool.command));
        let script_dirs = callers().filter_map(|call| Some(call.script.as_ref()?.rsplit_once('/')?.0));
        let dirs: BTreeSet<_> = callers().map(|call| call.dir.as_str()).chain(script_dirs).collect();
        shadows.extend(dirs.into_iter().map(|dir| Globs::new(dir, tool.shadows.split_whitespace())));
    }
    shadows
}
