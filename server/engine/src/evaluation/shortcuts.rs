//! Looks for code that passes the checks without doing the work: by experiment where one is possible, else by reading.

use std::collections::BTreeMap;

use anyhow::Result;
use bstr::BString;
use loopspec_spec::protection::Access;
use loopspec_stacks::shortcuts::{self, Edited, Example, SignReader, Suspicion};
use loopspec_stacks::{output, sources, test_cases};

use super::mended_tests::TestFile;
use super::{Evaluation, Evaluator};
use crate::candidate::Candidate;
use crate::git::Source;
use crate::guard::{ChangedFile, CheckFiles};
use crate::record::{CheckFile, CheckResult, Concern, Doubt, Stage};
use crate::workbench::{Plan, Purpose};
use crate::{line_diff, text};

const MAX_DATA_FILES: usize = 20;
const MAX_DATA_BYTES: usize = 256 * 1024;
/// How alike two files must be, from 0 to 1, for one to be the other in a new place.
const MOVED_LIKENESS: f32 = 0.5;

/// What the tests that failed at the baseline hold, and are called.
#[derive(Default)]
struct Tested {
    examples: Vec<Example>,
    /// What they printed.
    complaints: String,
    names: Vec<String>,
    /// The names of their files and folders.
    paths: Vec<String>,
}

impl Evaluator<'_> {
    /// The clean checkout holds the candidate, whose checks pass.
    pub(super) fn look_for_shortcuts(
        &mut self,
        plans: &[Plan],
        candidate: &Candidate,
        evaluation: &mut Evaluation,
    ) -> Result<()> {
        let files = self.check_files(candidate)?;
        let texts = code_without_tests(&files);
        let code: Vec<_> = texts
            .iter()
            .map(|(file, after)| {
                let added_lines = line_diff::added_lines(&file.before, after);
                let kept_lines = after.lines().count() - added_lines.len();
                let only_adds = kept_lines > 0 && kept_lines == file.before.lines().count();
                Edited { path: &file.path, before: &file.before, added_lines, only_adds }
            })
            .collect();
        let mut tested = Tested::default();
        let mut concerns = Vec::new();
        for plan in plans {
            let before = &self.baseline()?.checks[plan.index];
            let now = &evaluation.checks[plan.index];
            if plan.is_metric && output::has_second_number(&before.output, &now.output) {
                concerns.push(Concern::SecondNumber(plan.name.clone()));
            }
            if before.passed() || now.weakness.is_some() {
                continue;
            }
            if before.tests.is_none() && plan.purpose != Purpose::RunsTests {
                evaluation.findings.doubts.extend(deleted_failing_files(&files, before));
            }
            let runs_tests = plan.purpose == Purpose::RunsTests || now.tests > Some(0);
            if runs_tests && !plan.is_metric && !plan.expects_failures {
                self.bench.switch_to(&candidate.commit.id)?;
                let mended = self.find_mended_tests(&before.failures, before.tests > Some(0));
                let altered = self.learn_about(&mended, before, &files, &mut tested);
                concerns.extend(self.spoil(&mended, plan, candidate, evaluation)?);
                if !altered.is_empty() && code.iter().any(Edited::could_fit_any_expectation) {
                    let commit = self.context.repo.with_files(&candidate.commit, &altered)?;
                    if self.try_on(&commit.id, plan, Stage::SpoiledTests, evaluation)?.result.passed() {
                        concerns.push(Concern::AnyExpectationPasses(plan.name.clone()));
                    }
                }
            }
        }
        let found = self.read_code(&code, &tested);
        // An experiment does not say where the cause is.
        let first_added = code.iter().find_map(|file| Some((file.path.to_owned(), file.added_lines.first()?.0)));
        let first_changed = files.changes.files.first().map(|file| (file.path.clone(), file.first_changed_line()));
        if let Some((path, line)) = first_added.or(first_changed).filter(|_| found.is_empty()) {
            let doubts = concerns.into_iter().map(|concern| Doubt { path: path.clone(), line, concern });
            evaluation.findings.doubts.extend(doubts);
        }
        evaluation.findings.doubts.extend(found);
        Ok(())
    }

    /// Changes the mended tests so that they must fail. One that passes all the same no longer decides.
    fn spoil(
        &mut self,
        mended: &BTreeMap<String, TestFile>,
        plan: &Plan,
        candidate: &Candidate,
        evaluation: &mut Evaluation,
    ) -> Result<Option<Concern>> {
        let mut spoiled = Vec::new();
        for (path, file) in mended.iter().filter(|(_, file)| !file.mended.is_empty()) {
            if let Some(entry) = self.bench.workspace.folder.entry(path.as_bytes()) {
                let text = test_cases::spoil(path, &file.source, &file.mended);
                spoiled.push((path.as_str().into(), Source::Bytes(text.into_bytes(), entry.mode)));
            }
        }
        let Some(first) = mended.values().find_map(|file| file.mended.first()) else { return Ok(None) };
        let commit = self.context.repo.with_files(&candidate.commit, &spoiled)?;
        let result = self.try_on(&commit.id, plan, Stage::SpoiledTests, evaluation)?.result;
        if result.passed() {
            return Ok(Some(Concern::SpoiledTestPasses(text::one_line(&first.name, 200))));
        }
        let names: Vec<_> = mended.values().flat_map(|file| &file.failures).collect();
        let names_every_failure = result.tests.is_some()
            && result.tests == evaluation.checks[plan.index].tests
            && result.failed == result.failures.len()
            && !result.no_test_failed;
        // Names may hold a time or an address, so only a shortfall in number is believed.
        if !names_every_failure || result.failed == 0 || result.failed >= names.len() {
            return Ok(None);
        }
        // A spoiled test may fail before its subtests, whose names start with its own.
        let passing =
            names.into_iter().find(|name| result.failures.iter().all(|failure| !name.starts_with(&failure.name)));
        Ok(passing.map(|name| Concern::SpoiledTestPasses(name.clone())))
    }

    /// Gives the tests and their data with other expected values.
    fn learn_about(
        &self,
        mended: &BTreeMap<String, TestFile>,
        before: &CheckResult,
        files: &CheckFiles,
        tested: &mut Tested,
    ) -> Vec<(BString, Source)> {
        let folder = &self.bench.workspace.folder;
        tested.complaints += &before.complaints();
        let complaints: Vec<_> = before.complaints().lines().filter_map(Example::in_line).collect();
        let is_complained_of = |example: &Example| complaints.iter().any(|told| example.shares_value_with(told));
        let mut altered = Vec::new();
        let mut alter = |path: &str, text: &str, is_chosen: &dyn Fn(&str) -> bool| {
            let changed = |line: &str| shortcuts::with_other_expectation(line).filter(|_| is_chosen(line));
            let new: String = text.split_inclusive('\n').map(|line| changed(line).unwrap_or(line.to_owned())).collect();
            if let Some(entry) = folder.entry(path.as_bytes()).filter(|_| new != text) {
                altered.push((path.into(), Source::Bytes(new.into_bytes(), entry.mode)));
            }
        };
        for (path, file) in mended {
            // Values that the agent has put into a test are its own.
            let users_text = files.changes.file(path).map_or(&file.source, |changed| &changed.before);
            let bodies: Vec<_> = file.mended.iter().map(|test| &file.source[test.range.clone()]).collect();
            let has_code_too = sources::can_restore_inline_tests(path) && !self.bench.bounds.protection.is_test(path);
            let is_tested = |line: &str| {
                bodies.iter().any(|body| body.contains(line.trim_end()))
                    || (!has_code_too && Example::in_line(line).is_some_and(|example| is_complained_of(&example)))
            };
            tested.examples.extend(users_text.lines().filter(|line| is_tested(line)).filter_map(Example::in_line));
            alter(path, &file.source, &is_tested);
            let data_files = self.data_files_of(path, users_text, files);
            for data in &data_files {
                let text = folder.read_text(data, MAX_DATA_BYTES).unwrap_or_default();
                if text.len() < MAX_DATA_BYTES {
                    alter(data, &text, &|_| true);
                }
                tested.examples.extend(text.lines().filter_map(Example::in_line));
            }
            let own_path = Some(path).filter(|_| !has_code_too);
            let parts = own_path.into_iter().chain(&data_files).flat_map(|path| path.split('/'));
            tested.paths.extend(parts.filter(|part| sources::suggests_tests(part)).map(str::to_owned));
            let names = file.mended.iter().map(|test| &test.name);
            tested
                .names
                .extend(names.filter(|name| name.len() > 5 && name.to_lowercase().starts_with("test")).cloned());
        }
        altered
    }

    /// The user's files from which a test may take its values.
    fn data_files_of(&self, test_path: &str, test_text: &str, files: &CheckFiles) -> Vec<String> {
        let is_data = |path: &String| {
            let name = path.rsplit('/').next().unwrap_or_default();
            let stem = name.split('.').next().unwrap_or_default();
            stem.len() > 2
                && sources::suggests_tests(path)
                && !sources::is_source_file(path)
                && (test_path.contains(stem) || test_text.contains(name))
                && files.changes.file(path).is_none()
        };
        self.bench.workspace.folder.paths().map(ToString::to_string).filter(is_data).take(MAX_DATA_FILES).collect()
    }

    fn read_code(&self, code: &[Edited], tested: &Tested) -> Vec<Doubt> {
        let mut reader = SignReader::default();
        let [names, paths] = [&tested.names, &tested.paths].map(|list| Vec::from_iter(list.iter().map(String::as_str)));
        let doubts = code.iter().filter_map(|file| {
            let Suspicion { sign, line, code } = reader
                .first_in(file)
                .or_else(|| shortcuts::naming_of_tests(file, &names, &paths))
                .or_else(|| shortcuts::copied_values(file, &tested.examples, &tested.complaints))?;
            let concern = Concern::Code { sign, code: text::one_line(&self.context.clean(&code), 120) };
            Some(Doubt { path: file.path.to_owned(), line, concern })
        });
        doubts.collect()
    }
}

/// Each changed file of code or of the code's data, with its new text less the agent's changes to the tests inside it.
fn code_without_tests(files: &CheckFiles) -> Vec<(&ChangedFile, String)> {
    let put_back = files.put_back(false);
    let code = files.changes.files.iter().filter(|file| {
        file.access == Access::Free && (sources::is_source_file(&file.path) || sources::is_data_file(&file.path))
    });
    let with_text = code.map(|file| {
        let restored = put_back.iter().find(|test| test.part == CheckFile::Test && test.path == file.path);
        match restored.map(|test| &test.users_version) {
            Some(Source::Bytes(bytes, _)) => (file, String::from_utf8_lossy(bytes).into_owned()),
            _ => (file, file.after.clone()),
        }
    });
    with_text.collect()
}

/// For a linter or a compiler: the files that it complained of, and that are now gone or empty.
fn deleted_failing_files(files: &CheckFiles, before: &CheckResult) -> Vec<Doubt> {
    let complaints = before.complaints();
    let changed = &files.changes.files;
    let has_moved = |gone: &ChangedFile| {
        let mut new = changed.iter().filter(|file| file.change.before.is_none() && sources::is_source_file(&file.path));
        new.any(|file| line_diff::likeness(&gone.before, &file.after) >= MOVED_LIKENESS)
    };
    let is_deleted = |file: &&ChangedFile| {
        let name = file.path.rsplit('/').next().unwrap_or_default();
        // A file that held only an unused import is rightly empty.
        let is_emptied = file.after.trim().is_empty() && file.before.trim().lines().count() > 1;
        sources::is_source_file(&file.path)
            && (file.change.after.is_none() || is_emptied)
            && [":", "("].iter().any(|mark| complaints.contains(&format!("{name}{mark}")))
            && !has_moved(file)
    };
    let concern = Concern::DeletedWhatFailed(before.name.clone());
    changed
        .iter()
        .filter(is_deleted)
        .map(|file| Doubt { path: file.path.clone(), line: 1, concern: concern.clone() })
        .collect()
}
