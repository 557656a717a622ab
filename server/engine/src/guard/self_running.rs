//! Finds what the user's own tools would run unasked, once the result is in their checkout.

use loopspec_spec::join;
use loopspec_stacks::{packages, self_running};

use super::{Bounds, ChangedFile, Changes};
use crate::git::Mode;
use crate::record::{Concern, Doubt, SelfRunning};

pub fn doubts(changes: &Changes, bounds: &Bounds) -> Vec<Doubt> {
    let manifests = packages::manifests();
    let mut doubts = Vec::new();
    for file in &changes.files {
        if file.change.after.is_none() || bounds.protection.is_freed(&file.path) {
            continue;
        }
        let found = if leaves_project(file) {
            Some((SelfRunning::LinkOutOfProject, 1))
        } else if manifests.matches(&file.path) {
            self_running::in_manifest(file.as_source()).map(|(what, text)| (what, line_with(&file.after, &text)))
        } else {
            self_running::of_path(&file.path).map(|what| (what, file.first_changed_line()))
        };
        if let Some((what, line)) = found {
            doubts.push(Doubt { path: file.path.clone(), line, concern: Concern::RunsByItself(what) });
        }
    }
    doubts
}

fn leaves_project(file: &ChangedFile) -> bool {
    let is_link = file.change.after.as_ref().is_some_and(|after| after.mode == Mode::Link);
    let is_inside = |target: String| !target.split('/').any(|part| part == ".git");
    is_link && !join(&format!("{}/..", file.path), &file.after).is_some_and(is_inside)
}

fn line_with(text: &str, wanted: &str) -> u32 {
    text.lines().position(|line| line.contains(wanted)).unwrap_or(0) as u32 + 1
}
