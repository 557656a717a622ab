//! The check files that a result changes, each with the user's version of it.

use anyhow::Result;
use bstr::BString;
use loopspec_spec::protection::Access;
use loopspec_stacks::calls::Expander;
use loopspec_stacks::sources::{self, ChangedSource};
use loopspec_stacks::suppressions;

use super::{Bounds, ChangedFile, Changes, installs};
use crate::git::{Repo, SnapshotFiles, Source};
use crate::line_diff;
use crate::record::CheckFile;

/// What turns one file of the result into the user's version.
#[derive(Clone)]
pub struct PutBack {
    pub path: BString,
    pub users_version: Source,
    pub part: CheckFile,
    /// The user's version has no such test or setting.
    pub is_addition: bool,
    pub is_deleted: bool,
    /// The first line at which the result's version differs.
    pub line: u32,
}

pub struct CheckFiles {
    pub changes: Changes,
    tests: Vec<PutBack>,
    configuration: Vec<PutBack>,
    suppressions: Vec<PutBack>,
    /// The other way round: what gives the start the result's tests, and nothing else of it.
    pub agents_tests: Vec<(BString, Source)>,
    /// See [`sources::InlineChanges`].
    pub unlinked: Vec<(String, String)>,
    pub altered_examples: Vec<String>,
}

impl PutBack {
    fn whole(file: &ChangedFile, part: CheckFile) -> Self {
        Self {
            path: file.change.path.clone(),
            users_version: file.change.before.clone().into(),
            part,
            is_addition: file.change.before.is_none(),
            is_deleted: file.change.after.is_none(),
            line: file.first_changed_line(),
        }
    }

    fn as_text(file: &ChangedFile, part: CheckFile, text: String) -> Self {
        let line = line_diff::first_difference(&text, &file.after);
        Self { users_version: file.with_text(text), line, ..Self::whole(file, part) }
    }

    pub fn name(&self) -> String {
        self.path.to_string()
    }
}

impl ChangedFile {
    pub(super) fn with_text(&self, text: String) -> Source {
        let entry = self.change.after.as_ref().or(self.change.before.as_ref());
        entry.map_or(Source::Nothing, |entry| Source::Bytes(text.into_bytes(), entry.mode))
    }
}

impl CheckFiles {
    /// `changes` lead from the commit that `bounds` are about to the result.
    pub fn find(repo: &Repo, bounds: &Bounds, mut changes: Changes) -> Result<Self> {
        let mut visible = bounds.snapshot.clone();
        visible.retain(|path, _| !bounds.hidden.contains(path));
        let snapshot = SnapshotFiles::new(repo, &visible);
        // It reads each file only once.
        let original = Expander::new(&snapshot);
        for file in changes.files.iter_mut().filter(|file| file.access == Access::Free) {
            if sources::is_test_module(&file.path, &original) {
                file.access = if bounds.protection.is_freed(&file.path) { Access::FreedTest } else { Access::Test };
            }
        }
        let with_access = |access| changes.files.iter().filter(move |file| file.access == access);
        let is_guarded = |file: &&ChangedFile| !bounds.protection.is_freed(&file.path);
        let code: Vec<_> = with_access(Access::Free).filter(is_guarded).map(ChangedFile::as_source).collect();
        let inline = sources::compare_inline_tests(&code, &original);

        let mut tests: Vec<_> = with_access(Access::Test).map(|file| PutBack::whole(file, CheckFile::Test)).collect();
        for restored in inline.restored {
            let Some(file) = changes.file(&restored.path).filter(|file| file.change.after.is_some()) else { continue };
            // The user's version of the file has their tests, and none of the agent's suppressions.
            let silenced = suppressions::remove_added(&[ChangedSource { after: &restored.text, ..file.as_source() }]);
            let text = silenced.into_iter().next().map_or(restored.text, |unsuppressed| unsuppressed.text);
            tests.push(PutBack { is_addition: !restored.had_tests, ..PutBack::as_text(file, CheckFile::Test, text) });
        }
        let configuration =
            with_access(Access::Configuration).filter_map(|file| put_back_setting(file, bounds)).collect();
        let suppressions = added_suppressions(&changes, bounds);
        let agents_tests = agents_tests(&changes, bounds, &original);
        snapshot.finish()?;
        let (unlinked, altered_examples) = (inline.unlinked, inline.altered_examples);
        Ok(Self { changes, tests, configuration, suppressions, agents_tests, unlinked, altered_examples })
    }

    /// What makes the user's version for a check. One that only lints, formats or compiles may well be about the
    /// tests, so it gets the agent's.
    pub fn put_back(&self, only_inspects: bool) -> Vec<PutBack> {
        let tests: Vec<_> = self.tests.iter().filter(|test| !only_inspects || test.is_deleted).collect();
        let is_covered = |file: &&PutBack| tests.iter().any(|test| test.path == file.path);
        let suppressions = self.suppressions.iter().filter(|file| !is_covered(file));
        tests.iter().copied().chain(&self.configuration).chain(suppressions).cloned().collect()
    }

    pub fn has_configuration(&self) -> bool {
        !self.configuration.is_empty()
    }

    /// Whether the result changes any check file, even one that `unprotect` frees.
    pub fn has_any(&self) -> bool {
        !self.put_back(false).is_empty() || !self.agents_tests.is_empty() || !self.altered_examples.is_empty()
    }

    pub fn edited_tests(&self) -> Vec<String> {
        self.tests.iter().filter(|test| !test.is_addition).map(PutBack::name).collect()
    }

    /// All but the new tests.
    pub fn names(&self) -> Vec<String> {
        let changed = self.put_back(false).into_iter().filter(|file| file.part != CheckFile::Test || !file.is_addition);
        changed.map(|file| file.name()).collect()
    }
}

/// `None` if it changes only what `dependencies` frees.
fn put_back_setting(file: &ChangedFile, bounds: &Bounds) -> Option<PutBack> {
    let may_be_dependencies = bounds.protection.names_dependencies(&file.path) && file.change.after.is_some();
    if !may_be_dependencies {
        return Some(PutBack::whole(file, CheckFile::Configuration));
    }
    if installs::is_dependency_edit(file) {
        return None;
    }
    if file.change.before.is_none() {
        return Some(PutBack::whole(file, CheckFile::Configuration));
    }
    Some(PutBack::as_text(file, CheckFile::Configuration, installs::users_with_agents_packages(file)))
}

fn added_suppressions(changes: &Changes, bounds: &Bounds) -> Vec<PutBack> {
    let is_guarded = |file: &&ChangedFile| {
        matches!(file.access, Access::Free | Access::Test) && !bounds.protection.is_freed(&file.path)
    };
    let files: Vec<_> = changes.files.iter().filter(is_guarded).map(ChangedFile::as_source).collect();
    let found = suppressions::remove_added(&files).into_iter().filter_map(|found| {
        let put_back = PutBack::as_text(changes.file(&found.path)?, CheckFile::Suppression, found.text);
        Some(PutBack { line: found.line, ..put_back })
    });
    found.collect()
}

fn agents_tests(changes: &Changes, bounds: &Bounds, original: &Expander) -> Vec<(BString, Source)> {
    let (whole, others): (Vec<_>, Vec<_>) =
        changes.files.iter().partition(|file| file.is_test() || bounds.protection.is_test(&file.path));
    let mut files: Vec<_> = whole.iter().map(|file| file.change.outcome()).collect();
    let edited = others.iter().filter(|file| file.change.before.is_some() && file.change.after.is_some());
    let reversed: Vec<_> =
        edited.map(|file| ChangedSource { path: &file.path, before: &file.after, after: &file.before }).collect();
    for restored in sources::compare_inline_tests(&reversed, original).restored {
        files
            .extend(changes.file(&restored.path).map(|file| (file.change.path.clone(), file.with_text(restored.text))));
    }
    files
}
