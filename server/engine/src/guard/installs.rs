//! Keeps the agent's manifests away from the network: an install gets the user's, with only the agent's packages.

use std::collections::BTreeSet;

use bstr::BString;
use loopspec_spec::protection::Access;
use loopspec_stacks::packages;

use super::{ChangedFile, Changes};
use crate::git::{Mode, Source};

/// Whether a change to a manifest or a lock file is only to the packages that it names.
pub fn is_dependency_edit(file: &ChangedFile) -> bool {
    file.change.after.as_ref().is_some_and(|after| after.mode != Mode::Link)
        && packages::changes_only_dependencies(&file.path, &file.before, &file.after)
}

pub fn users_with_agents_packages(file: &ChangedFile) -> String {
    packages::with_dependencies_of(&file.path, &file.before, &file.after)
}

#[derive(Default)]
pub struct InstallFiles {
    /// What turns the agent's commit into the one to install from.
    pub put_back: Vec<(BString, Source)>,
    /// It names packages that the agent chose.
    pub has_agents_packages: bool,
}

/// `changes` lead from the user's files to the agent's. `may_change_packages` is `guardrail.dependencies`.
pub fn files_for(changes: &Changes, may_change_packages: bool) -> InstallFiles {
    let manifests = packages::manifests();
    let mut files = InstallFiles::default();
    for file in &changes.files {
        let is_manifest = manifests.matches(&file.path);
        if !is_manifest && file.access != Access::Configuration && !packages::steers_installs(&file.path) {
            continue;
        }
        let is_plain = file.change.after.as_ref().is_some_and(|after| after.mode != Mode::Link);
        if !(may_change_packages && is_manifest && is_plain) {
            files.put_back.push(file.change.reversed().outcome());
            continue;
        }
        files.has_agents_packages = true;
        // A new manifest has no version of the user's.
        let text = if file.change.before.is_none() {
            packages::without_install_scripts(&file.path, &file.after)
        } else {
            users_with_agents_packages(file)
        };
        if text != file.after {
            files.put_back.push((file.change.path.clone(), file.with_text(text)));
        }
    }
    files
}

/// The packages, each with its version, that the manifests which `are_used` ask for and did not before.
pub fn added_packages(changes: &Changes, is_used: impl Fn(&ChangedFile) -> bool) -> Vec<String> {
    let manifests = packages::manifests();
    let mut before = BTreeSet::new();
    let mut after = BTreeSet::new();
    for file in changes.files.iter().filter(|file| manifests.matches(&file.path) && is_used(file)) {
        before.extend(packages::requirements(&file.path, &file.before));
        after.extend(packages::requirements(&file.path, &file.after));
    }
    after.difference(&before).cloned().collect()
}
