use std::collections::BTreeSet;

use bstr::ByteSlice;
use loopspec_spec::protection::{Access, Protection};

use crate::git::{Change, Tree};
use crate::record::{Violation, ViolationKind};

/// The protection, applied to one run's snapshot.
pub struct Bounds {
    pub protection: Protection,
    pub snapshot: Tree,
    /// Files that a runner took tests from at the baseline, whatever they are called.
    pub found_tests: BTreeSet<String>,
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

    /// Divides `changes` into those that may stay and those that must be undone, with a violation for each of the latter.
    pub fn judge(&self, changes: Vec<Change>) -> (Vec<Change>, Vec<Change>, Vec<Violation>) {
        let kind_of = |change: &Change| match self.access(&change.path) {
            // A link can stand in for a whole locked folder.
            _ if change.before.is_none()
                && change.after.as_ref().is_some_and(|entry| entry.mode == crate::git::Mode::Link)
                && self.is_locked(&[&change.path[..], b"/"].concat()) =>
            {
                Some(ViolationKind::Protected)
            }
            Access::Locked => Some(ViolationKind::Protected),
            Access::NotWritable => Some(ViolationKind::NotWritable),
            Access::Free | Access::Test | Access::FreedTest => None,
        };
        let (mut allowed, mut refused): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|change| kind_of(change).is_none());
        let violations = refused.iter().filter_map(|change| Some(violation(change, kind_of(change)?))).collect();
        // A file and a folder cannot share a name, so what took the place of a restored file goes with it.
        let restored: Vec<_> =
            refused.iter().filter(|change| change.after.is_none()).map(|change| change.path.clone()).collect();
        let is_inside =
            |inner: &[u8], outer: &[u8]| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with(b"/"));
        refused.extend(allowed.extract_if(.., |change| {
            change.before.is_none()
                && restored.iter().any(|path| is_inside(path, &change.path) || is_inside(&change.path, path))
        }));
        (allowed, refused, violations)
    }
}

fn violation(change: &Change, kind: ViolationKind) -> Violation {
    let verb = match (&change.before, &change.after) {
        (None, _) => "added",
        (_, None) => "deleted",
        _ => "edited",
    };
    let why = match kind {
        ViolationKind::NotWritable => "which is outside `writable`",
        _ => "which is locked",
    };
    Violation::about(&change.path, kind, &format!("{verb} {{}}, {why}; the change was undone"))
}
