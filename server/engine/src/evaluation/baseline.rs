//! Gets a workspace ready for iterations: dependencies, `setup`, and the checks' first run.

use anyhow::Result;
use bstr::{BString, ByteSlice};
use loopspec_spec::protection::{Access, Protection};
use loopspec_spec::{Files, join};
use loopspec_stacks::tools::AGENT_FILES;
use loopspec_stacks::{output, sources};

use super::Evaluator;
use super::command::Checked;
use super::install::SETUP_TIMEOUT;
use crate::context::Context;
use crate::git::{Listing, Mode, SnapshotFiles};
use crate::guard::{Changes, baseline_tests, installs};
use crate::paths::as_path;
use crate::record::{Activity, Baseline, CheckResult, CommandSource, History, Stage};
use crate::unsandboxed;
use crate::workbench::{self, Workbench};
use crate::workspace::Role;

const MAX_TEST_FILE_BYTES: usize = 1024 * 1024;

/// A workbench that holds the run's head, and a new baseline if one had to be taken. `listing` is the working tree,
/// if it was listed a moment ago.
pub fn prepare(
    context: &Context,
    history: &History,
    listing: Option<Listing>,
) -> Result<(Workbench, Option<Baseline>)> {
    let mut bench = Workbench::open(context, history)?;
    let mut evaluator = Evaluator { context, history, bench: &mut bench, iteration: 0 };
    let mut baseline = if evaluator.bench.is_new {
        Some(evaluator.fill_new_workspace(listing)?)
    } else {
        evaluator.reuse_workspace()?
    };
    if let Some(baseline) = &mut baseline {
        // The holdouts come last, as they need the caches that the other checks have warmed.
        evaluator.run_holdouts(&evaluator.holdouts(|_| true), &history.basis.id, &mut baseline.checks)?;
    }
    if bench.is_new && history.head != history.basis {
        bench.workspace.write(&context.repo.changes(&history.basis.id, &history.head.id)?)?;
        bench.workspace.settle_git(&history.head.id, true)?;
    }
    Ok((bench, baseline))
}

impl Evaluator<'_> {
    fn reuse_workspace(&mut self) -> Result<Option<Baseline>> {
        self.learn_secrets();
        self.bench.tidy()?;
        self.bench.workspace.settle_git(&self.history.head.id, false)?;
        if self.history.baseline.is_some() {
            return Ok(None);
        }
        let agents_files = self.bench.workspace.enter_clean(&self.history.basis.id)?;
        let baseline = self.take_baseline(&[])?;
        self.bench.workspace.leave_clean(agents_files)?;
        Ok(Some(baseline))
    }

    fn fill_new_workspace(&mut self, listing: Option<Listing>) -> Result<Baseline> {
        let contract = self.context.contract;
        let has_mounts = self.bench.launcher.has_mounts;
        let ignored = listing.map_or_else(|| self.context.repo.list_working_tree(), Ok)?.ignored;
        let mut copied: Vec<_> = contract.spec.workspace.copy.texts().collect();
        if contract.spec.agent.preset.is_some() {
            // The user's own agent files load even if git ignores them.
            copied.extend(AGENT_FILES.split_whitespace());
        }
        self.bench.workspace.bring_along(&ignored, &copied, &contract.dir, has_mounts)?;
        self.learn_secrets();
        self.run_setup()?;
        let Workbench { workspace, bounds, .. } = &mut *self.bench;
        workspace.seal(has_mounts, contract.spec.guardrail.dependencies.get(), |path| bounds.steers(path))?;

        let mut baseline = self.take_baseline(&ignored)?;
        // Some tools write among the packages. The last verification still gets them as they are now.
        if baseline.checks.iter().any(could_not_write) && self.bench.workspace.unseal_dependencies()? {
            baseline = self.take_baseline(&ignored)?;
        }
        let installation = self.bench.installation();
        let workspace = &mut self.bench.workspace;
        workspace.save_pristine(&workspace.scan()?, contract.workspace_version()?, installation)?;
        Ok(baseline)
    }

    fn learn_secrets(&self) {
        self.context.supervisor.secrets.add_files(&self.context.repo, self.bench.workspace.provided().iter());
    }

    /// Earlier items of a stack may have changed the manifests. It gets the user's.
    fn run_setup(&mut self) -> Result<()> {
        let context = self.context;
        let Some(command) = workbench::setup_command(context, &self.bench.bounds.snapshot)? else { return Ok(()) };
        context.supervisor.enter(Activity::Setup);
        let basis = &self.history.basis;
        let changes = Changes::between(&context.repo, &self.bench.bounds, &self.history.start.origin().id, &basis.id)?;
        let files = installs::files_for(&changes, context.contract.spec.guardrail.dependencies.get());
        let put_back = context.repo.changes(&basis.id, &context.repo.with_files(basis, &files.put_back)?.id)?;
        self.bench.workspace.write(&put_back)?;
        let role = if files.has_agents_packages { Role::Install } else { Role::Setup };
        let job = self.bench.launcher.job(&self.bench.workspace, role, &command)?;
        let finished = context.supervisor.run(&job, SETUP_TIMEOUT, &context.workspace_dir)?;
        self.bench.workspace.undo(&put_back)?;
        context.outputs.store(0, "setup.log", &finished.output)?;
        unsandboxed::require_success(context, CommandSource::Setup, &finished)
    }

    /// `ignored` lists what the user's checkout has and git ignores.
    fn take_baseline(&mut self, ignored: &[BString]) -> Result<Baseline> {
        let contract = self.context.contract;
        let mut baseline = Baseline::default();
        for plan in &self.bench.plans {
            let Checked { result, reading } = self.check_in_turn(plan, Stage::Workspace)?;
            let tests = baseline_tests::found_in(&reading, &result.failures, &self.bench.workspace.folder);
            baseline.tests.insert(result.name.clone(), tests);
            let files = reading.test_files.iter().filter_map(|file| self.bench.locate(&contract.dir, file));
            baseline.test_files.extend(files.filter(|file| self.is_unrecognised_test_file(file)));
            baseline.missing_products.extend(self.missing_products(&result, ignored));
            baseline.tools.extend(reading.tools.iter().map(|tool| tool.to_string()));
            baseline.checks.push(result);
        }
        if !baseline.tools.is_empty() {
            self.bench.bounds.protection =
                SnapshotFiles::with(&self.context.repo, &self.bench.bounds.snapshot, |files| {
                    Protection::infer(&contract.spec, &self.history.start.spec, files, &baseline.tools)
                })?;
        }
        baseline.test_files.extend(self.targets_of_linked_tests()?);
        let bounds = &mut self.bench.bounds;
        baseline.locked_files = bounds.snapshot.keys().filter(|path| bounds.is_locked(path)).count();
        bounds.found_tests = baseline.test_files.clone();
        Ok(baseline)
    }

    fn targets_of_linked_tests(&self) -> Result<Vec<String>> {
        let bounds = &self.bench.bounds;
        let links = bounds
            .snapshot
            .iter()
            .filter(|(path, entry)| entry.mode == Mode::Link && bounds.access(path) == Access::Test);
        SnapshotFiles::with(&self.context.repo, &bounds.snapshot, |files: &dyn Files| {
            let targets = links.filter_map(|(path, _)| join(&format!("{path}/.."), &files.read(path.to_str().ok()?)?));
            targets.filter(|target| self.is_unrecognised_test_file(target)).collect()
        })
    }

    /// For a file that a runner took tests from. One that also holds the code under test must stay free to change.
    fn is_unrecognised_test_file(&self, path: &str) -> bool {
        let source = || self.bench.workspace.folder.read_text(path, MAX_TEST_FILE_BYTES);
        self.bench.bounds.access(path.as_bytes()) == Access::Free
            && source().is_some_and(|source| sources::holds_only_tests(path, &source))
    }

    /// Those of the `ignored` paths that the workspace lacks and that the check complains of.
    fn missing_products(&self, result: &CheckResult, ignored: &[BString]) -> Vec<String> {
        let complaints = result.complaints();
        let is_missed = |path: &&BString| {
            let stem = as_path(path).file_stem().unwrap_or_default().to_string_lossy();
            !self.bench.workspace.provided().contains(*path)
                && stem.len() > 2
                && output::misses_module(&complaints, &stem)
        };
        if result.has_failed() {
            ignored.iter().filter(is_missed).map(BString::to_string).collect()
        } else {
            Vec::new()
        }
    }
}

fn could_not_write(check: &CheckResult) -> bool {
    check.complaints().to_lowercase().contains("read-only file system") || check.output.contains("EROFS")
}
