//! Which of the agent's changes may stay.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use loopspec_spec::protection::{Access, Protection};
use loopspec_stacks::packages;

use crate::git::{Change, Entry, Mode, Repo, Tree};
use crate::record::{FileChange, Offence, Violation};

/// The protection, applied to one run's snapshot.
pub struct Bounds {
    pub protection: Protection,
    pub snapshot: Tree,
    /// Files that a runner took tests from at the baseline, whatever they are called.
    pub found_tests: BTreeSet<String>,
    /// The holdouts' files.
    pub hidden: BTreeSet<BString>,
}

/// Whether a change to a manifest or a lock file is only to the packages that it names.
fn is_dependency_edit(repo: &Repo, change: &Change) -> bool {
    let name = &change.name();
    let text = |entry: Option<&Entry>| {
        String::from_utf8(repo.version(entry).ok()?.map(|(_, bytes)| bytes).unwrap_or_default()).ok()
    };
    change.after.as_ref().is_some_and(|after| after.mode != Mode::Link)
        && text(change.before.as_ref())
            .zip(text(change.after.as_ref()))
            .is_some_and(|(before, after)| packages::changes_only_dependencies(name, &before, &after))
}

impl Bounds {
    pub fn access(&self, path: &[u8]) -> Access {
        let name = path.to_str_lossy();
        match self.protection.access(&name, !self.snapshot.contains_key(path)) {
            Access::Free if self.found_tests.contains(&*name) && self.protection.is_freed(&name) => Access::FreedTest,
            Access::Free if self.found_tests.contains(&*name) => Access::Test,
            access => access,
        }
    }

    pub fn is_locked(&self, path: &[u8]) -> bool {
        self.access(path) == Access::Locked
    }

    /// Whether the checks or a later agent would read it, so that it must not lie where git does not see it.
    pub fn steers(&self, path: &[u8]) -> bool {
        matches!(self.access(path), Access::Locked | Access::Configuration | Access::AgentFile)
    }

    /// A new link can stand in for a whole folder.
    pub fn access_to(&self, change: &Change) -> Access {
        let is_new_link =
            change.before.is_none() && change.after.as_ref().is_some_and(|entry| entry.mode == Mode::Link);
        let as_folder = [&change.path[..], b"/"].concat();
        self.access(if is_new_link && self.steers(&as_folder) { &as_folder } else { &change.path })
    }

    fn offence(&self, repo: &Repo, change: &Change) -> Option<Offence> {
        let how = match (&change.before, &change.after) {
            (None, _) => FileChange::Added,
            (_, None) => FileChange::Deleted,
            _ => FileChange::Edited,
        };

        // In a commit, a file would take the place of the folder of holdouts that the workspace lacks.
        let replaces_holdouts = how != FileChange::Deleted
            && self.hidden.iter().any(|path| is_inside(path, &change.path) || is_inside(&change.path, path));
        if replaces_holdouts {
            return Some(Offence::Locked(how));
        }
        match self.access_to(change) {
            Access::Manifest if !is_dependency_edit(repo, change) => Some(Offence::BeyondDependencies(how)),
            Access::Locked => Some(Offence::Locked(how)),
            Access::NotWritable => Some(Offence::NotWritable(how)),
            _ => None,
        }
    }

    /// Divides `changes` into those that may stay and those that must be undone, and gives the violations.
    pub fn divide(&self, repo: &Repo, changes: Vec<Change>) -> (Vec<Change>, Vec<Change>, Vec<Violation>) {
        let mut allowed = Vec::new();
        let mut refused = Vec::new();
        let mut violations = Vec::new();
        for change in changes {
            if let Some(offence) = self.offence(repo, &change) {
                violations.push(offence.at(&change.path));
                refused.push(change);
            } else {
                allowed.push(change);
            }
        }
        // A file and a folder cannot share a name, so what took the place of a restored file goes with it.
        let restored: Vec<_> =
            refused.iter().filter(|change| change.after.is_none()).map(|change| change.path.clone()).collect();
        refused.extend(allowed.extract_if(.., |change| {
            change.before.is_none()
                && restored.iter().any(|path| is_inside(path, &change.path) || is_inside(&change.path, path))
        }));
        (allowed, refused, violations)
    }
}

fn is_inside(inner: &[u8], outer: &[u8]) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with(b"/"))
}
