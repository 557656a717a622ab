//! Gets a workspace ready for iterations: the sandbox, `setup`, and the baseline.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use loopspec_sandbox::Service;
use loopspec_spec::format::When;
use loopspec_spec::protection::{Access, Protection};
use loopspec_spec::{Files, Globs};
use loopspec_stacks::calls::Expander;
use loopspec_stacks::tools::AGENT_FILES;

use super::checks::Checked;
use super::plan::Plan;
use super::{Halt, Runner};
use crate::git::{Change, Mode, SnapshotFiles};
use crate::guard::{Bounds, Roster};
use crate::paths::as_path;
use crate::record::{Baseline, CheckResult, Event, Log, Reason, Stage};
use crate::text;
use crate::workspace::{Launcher, Registries, Role, Workspace};

const SERVICE_PATIENCE: Duration = Duration::from_mins(2);
pub const SETUP_TIMEOUT: Duration = Duration::from_mins(60);

/// A workspace, and all that is inferred about the commands that run in it.
pub struct Site {
    pub workspace: Workspace,
    pub launcher: Launcher,
    pub bounds: Bounds,
    pub plans: Vec<Plan>,
    /// The agent's new files that the baseline also made. They are on disk, and not yet in the candidate.
    pub possible_outputs: Vec<Change>,
}

impl Site {
    /// A site whose sandbox works. Unless its workspace was there already, that holds only the snapshot, and it gives true.
    pub fn open(runner: &Runner) -> Result<(Self, bool)> {
        let (history, repo, contract) = (&runner.log.history, &runner.repo, runner.contract);
        let (snapshot, head) = (history.start.snapshot.id.clone(), history.head.id.clone());
        let tree = repo.tree(&snapshot)?;
        let files = SnapshotFiles::new(repo, &tree);
        runner.control.secrets.add_files(repo, tree.keys());
        let expander = Expander::new(&files);
        let expand = |command: Option<&str>| expander.expand(command.unwrap_or_default(), &contract.dir);
        let spec = &contract.spec;
        let calls: Vec<_> = spec.checks().map(|check| expand(check.run.text())).collect();
        let agent: Vec<_> = spec.agents().flat_map(|agent| expand(agent.command.text())).collect();
        let setup = expand(runner.setup_command(&tree)?.as_deref());
        let services: Vec<_> =
            spec.workspace.services.texts().map(|command| (command, expand(Some(command)))).collect();
        let all_calls: Vec<_> =
            calls.iter().flatten().chain(&agent).chain(services.iter().flat_map(|(_, calls)| calls)).collect();
        let mut launcher = Launcher::new(contract, repo, &all_calls, &setup)?;
        if spec.guardrail.dependencies.get() || spec.workspace.setup.is_some() {
            launcher.registries = Registries::find(&files, &contract.dir, &all_calls);
        }
        launcher.item = runner.item().map(|(id, file)| (id.to_owned(), file));
        // A step's own timeout would blame the check or the agent.
        let timeouts = spec.checks().map(|check| check.timeout.0).chain([spec.backstop.iteration_timeout.0]);
        let patience = timeouts.map(|timeout| timeout * 3 / 4).fold(SERVICE_PATIENCE, Duration::min);
        launcher.services.extend(services.iter().map(|(command, calls)| Service {
            command: command.to_string(),
            patience,
            must_exit: calls.iter().any(|call| call.context.status.is_unawaited && !call.context.dormant),
        }));
        let plans = Plan::all(contract, &calls, &files);
        let heard = history.baseline.as_ref().map(|baseline| baseline.tools.clone()).unwrap_or_default();
        let protection = Protection::infer(spec, &history.start.spec, &files, &heard);

        files.finish()?;

        let version = contract.workspace_version()?;
        let head_tree = if head == snapshot { tree.clone() } else { repo.tree(&head)? };
        let existing =
            Workspace::open(&runner.workspace_dir, repo, head_tree)?.filter(|found| found.is_prepared_as(&version));
        let is_new = existing.is_none();
        let globs = Globs::new(&contract.dir, spec.hidden());
        let hidden: BTreeSet<_> =
            tree.keys().filter(|path| !globs.is_empty() && globs.matches(&path.to_str_lossy())).cloned().collect();
        let workspace = existing
            .map_or_else(|| Workspace::create(&runner.workspace_dir, repo, &snapshot, &tree, hidden.clone()), Ok)?;
        let found_tests = history.baseline.as_ref().map(|baseline| baseline.test_files.clone()).unwrap_or_default();
        let bounds = Bounds { protection, snapshot: tree, found_tests, hidden };
        let site = Self { workspace, launcher, bounds, plans, possible_outputs: Vec::new() };
        site.test_sandbox(runner)?;
        Ok((site, is_new))
    }

    /// A site whose workspace holds the run's head, with a baseline under the current contract.
    pub fn prepare(runner: &mut Runner) -> Result<Self> {
        let (mut site, is_new) = Self::open(runner)?;
        let (snapshot, head) = (runner.log.history.start.snapshot.id.clone(), runner.log.history.head.id.clone());
        if is_new {
            site.provision(runner)?;
            if head != snapshot {
                site.workspace.write(&runner.repo.changes(&snapshot, &head)?)?;
                site.workspace.settle_git(&head, true)?;
            }
            return Ok(site);
        }
        site.learn_secrets(runner);
        site.tidy()?;
        site.workspace.settle_git(&head, false)?;
        if runner.log.history.baseline.is_none() {
            let agents = site.workspace.enter_clean(&snapshot)?;
            let baseline = site.take_baseline(runner, &[])?;
            site.workspace.leave_clean(agents)?;
            site.record_baseline(runner, baseline)?;
        }
        Ok(site)
    }

    fn test_sandbox(&self, runner: &Runner) -> Result<()> {
        let job = self.launcher.job(&self.workspace, Role::Check, "")?;
        if job.confinement.is_some() {
            let outcome = loopspec_sandbox::self_test(job, &Log::file_in(&runner.log.dir));
            runner.control.proceed()?;
            outcome.map_err(|remedy| Halt::blocked(Reason::NoSandbox.because(remedy)))?;
        }
        Ok(())
    }

    fn provision(&mut self, runner: &mut Runner) -> Result<()> {
        let (spec, dir) = (&runner.contract.spec, &runner.contract.dir);
        let has_mounts = self.launcher.has_mounts;
        let ignored = runner.listing.take().map_or_else(|| runner.repo.list_working_tree(), Ok)?.ignored;
        // The user's own agent files load even if git ignores them.
        let agent_files = AGENT_FILES.split_whitespace().filter(|_| spec.agent.preset.is_some());
        self.workspace.bring_along(
            &ignored,
            &spec.workspace.copy.texts().chain(agent_files).collect::<Vec<_>>(),
            dir,
            has_mounts,
        )?;
        self.learn_secrets(runner);
        if let Some(setup) = runner.setup_command(&self.bounds.snapshot)? {
            runner.control.enter("setup");
            let job = self.launcher.job(&self.workspace, Role::Setup, &setup)?;
            let finished = runner.control.run(&job, SETUP_TIMEOUT, &runner.workspace_dir)?;
            runner.log.store(0, "setup.log", &finished.output)?;
            runner.require_success("`workspace.setup`", &finished)?;
        }
        self.workspace.seal(has_mounts, spec.guardrail.dependencies.get(), |path| self.bounds.is_locked(path))?;
        let mut baseline = self.take_baseline(runner, &ignored)?;
        // Some tools write among the packages. The last verification still gets them as they are now.
        let could_not_write = |check: &CheckResult| {
            check.evidence(50).to_lowercase().contains("read-only file system") || check.output.contains("EROFS")
        };
        if baseline.checks.iter().any(could_not_write) && self.workspace.unseal_dependencies()? {
            baseline = self.take_baseline(runner, &ignored)?;
        }
        self.workspace.save_pristine(
            &self.workspace.scan()?,
            runner.contract.workspace_version()?,
            self.installation(),
        )?;
        self.record_baseline(runner, baseline)
    }

    fn learn_secrets(&self, runner: &Runner) {
        runner.control.secrets.add_files(&runner.repo, self.workspace.provided().iter());
    }

    /// `left_behind` lists what the checkout has and git ignores.
    fn take_baseline(&mut self, runner: &Runner, left_behind: &[BString]) -> Result<Baseline> {
        let mut baseline = Baseline::default();
        for plan in &self.plans {
            let Checked { result, reading } = runner.check(self, plan, 0, Stage::Workspace)?;
            baseline
                .rosters
                .insert(result.name.clone(), Roster::new(&reading, &result.failures, &self.workspace.folder));
            let files = reading.test_files.iter().filter_map(|file| self.locate(&runner.contract.dir, file));
            baseline.test_files.extend(files.filter(|file| self.holds_only_tests(file)));
            baseline.notes.extend(self.explain_missing_product(&result.evidence(50), left_behind));
            baseline.tools.extend(reading.tools.iter().map(|tool| tool.to_string()));
            baseline.checks.push(result);
        }
        let files = SnapshotFiles::new(&runner.repo, &self.bounds.snapshot);
        if !baseline.tools.is_empty() {
            self.bounds.protection =
                Protection::infer(&runner.contract.spec, &runner.log.history.start.spec, &files, &baseline.tools);
        }
        let links = self
            .bounds
            .snapshot
            .iter()
            .filter(|(path, entry)| entry.mode == Mode::Link && self.bounds.access(path) == Access::Test);
        baseline.test_files.extend(links.filter_map(|(path, _)| {
            let path = path.to_str().ok()?;
            loopspec_spec::join(&format!("{path}/.."), &files.read(path)?)
                .filter(|target| self.holds_only_tests(target))
        }));
        files.finish()?;
        baseline.notes.dedup();
        baseline.locked_files = self.bounds.snapshot.keys().filter(|path| self.bounds.is_locked(path)).count();
        self.bounds.found_tests = baseline.test_files.clone();
        Ok(baseline)
    }

    /// The holdouts come last, as they need the pristine caches.
    fn record_baseline(&mut self, runner: &mut Runner, mut baseline: Baseline) -> Result<()> {
        let snapshot = runner.log.history.start.snapshot.id.clone();
        runner.run_holdouts(self, |_| Ok(snapshot), (0, &mut baseline.checks), |_| true)?;
        if runner.contract.spec.stop.when.get() == When::ChecksPass && !runner.is_rehearsal {
            runner.repeat_green_baseline(self, &mut baseline.checks)?;
        }
        runner.record(Event::Baseline(baseline))?;
        if runner.is_rehearsal { Ok(()) } else { runner.announce() }
    }

    /// For a file that a runner took tests from under an unusual name. Doctests and in-source tests live in the very
    /// code that the agent must change.
    fn holds_only_tests(&self, path: &str) -> bool {
        let is_test_source = |source: String| loopspec_stacks::sources::holds_only_tests(path, &source);
        self.bounds.access(path.as_bytes()) == Access::Free
            && self.workspace.folder.read_text(path, 1 << 20).is_some_and(is_test_source)
    }

    fn explain_missing_product(&self, evidence: &str, left_behind: &[BString]) -> Option<String> {
        let signs = [
            "No module named",
            "cannot import",
            "Cannot find",
            "Failed to resolve",
            "Failed to load",
            "No such file",
            "ENOENT",
        ];
        let complaints: Vec<_> = evidence.lines().filter(|line| signs.iter().any(|sign| line.contains(sign))).collect();
        let is_named = |path: &&BString| {
            let stem = as_path(path).file_stem().unwrap_or_default().to_string_lossy();
            let is_build = ["dist", "build", "lib"].contains(&&*stem);
            let is_meant = |line: &&str| line.contains(&*stem) || (is_build && line.contains("entry for package"));
            !self.workspace.provided().contains(*path) && stem.len() > 2 && complaints.iter().any(is_meant)
        };
        let paths: Vec<_> = left_behind.iter().filter(is_named).map(|path| path.to_str_lossy().into_owned()).collect();
        (!paths.is_empty()).then(|| {
            format!(
                "The baseline seems to need what git ignores and the workspace lacks: {}. Build it in the check or in \
                 `workspace.setup`, or list it in `workspace.copy`.",
                text::some_of(&paths)
            )
        })
    }

    /// Undoes whatever checks have done to the workspace, their caches aside.
    pub fn tidy(&mut self) -> Result<()> {
        let scan = self.workspace.scan()?;
        self.remove_planted(&scan.ignored)?;
        self.workspace.discard(&scan)
    }

    /// Removes those of the `ignored` paths that are of a locked kind and were not there at the start, and gives them.
    pub fn remove_planted(&self, ignored: &[BString]) -> Result<Vec<BString>> {
        let is_planted = |path: &&BString| {
            !self.workspace.provided().contains(*path)
                && self.bounds.is_locked(path)
                && !self.workspace.is_byproduct(path)
        };
        let planted: Vec<_> = ignored.iter().filter(is_planted).cloned().collect();
        planted.iter().try_for_each(|path| self.workspace.delete(path))?;
        Ok(planted)
    }

    /// The file of the project that a tool means by `printed`, when it runs in `dir` or somewhere below.
    pub fn locate(&self, dir: &str, printed: &str) -> Option<String> {
        let folder = &self.workspace.folder;
        let is_known = |path: &String| folder.entry(path.as_bytes()).is_some();
        if printed.starts_with('/') {
            let inner = std::path::Path::new(printed).strip_prefix(self.launcher.seen_root(&self.workspace)).ok()?;
            return loopspec_spec::join("", inner.to_str()?).filter(is_known);
        }
        [dir, ""].into_iter().filter_map(|dir| loopspec_spec::join(dir, printed)).find(is_known).or_else(|| {
            let ending = format!("/{}", printed.trim_start_matches("./"));
            let mut candidates = folder.paths().filter(|path| path.ends_with_str(&ending));
            candidates.next().filter(|_| candidates.next().is_none()).map(|path| path.to_string())
        })
    }
}
