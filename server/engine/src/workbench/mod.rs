//! A workspace, with all that is inferred about the commands that run in it.

mod plan;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use loopspec_sandbox::Service;
use loopspec_spec::protection::Protection;
use loopspec_spec::{Files, Globs, join};
use loopspec_stacks::calls::{Call, Expander};
use loopspec_stacks::packages;

pub use plan::{Plan, Purpose, SummaryRule, Turn};

use crate::context::Context;
use crate::git::{SnapshotFiles, Tree};
use crate::guard::Bounds;
use crate::record::{Cause, History};
use crate::supervisor::Halt;
use crate::text;
use crate::workspace::{Installation, Launcher, Registries, Role, Workspace};

const SERVICE_PATIENCE: Duration = Duration::from_mins(2);
const MAX_MANIFEST_BYTES: usize = 1024 * 1024;

pub struct Workbench {
    pub workspace: Workspace,
    pub launcher: Launcher,
    pub bounds: Bounds,
    pub plans: Vec<Plan>,
    /// The workspace was not there, or was made for another spec. It holds only the snapshot's files so far.
    pub is_new: bool,
    /// False once it is known that no agent has changed a file such as `AGENTS.md`.
    pub may_have_agent_files: bool,
}

/// `workspace.setup`; with `dependencies`, by default the install command for the project in `tree`.
pub fn setup_command(context: &Context, tree: &Tree) -> Result<Option<String>> {
    let spec = &context.contract.spec;
    if spec.workspace.setup.is_some() || !spec.guardrail.dependencies.get() {
        return Ok(spec.workspace.setup.text().map(str::to_owned));
    }
    SnapshotFiles::with(&context.repo, tree, |files| packages::install_command(files, &context.contract.dir))
}

impl Workbench {
    /// Blocks the run unless the sandbox works.
    pub fn open(context: &Context, history: &History) -> Result<Self> {
        let Context { repo, contract, workspace_dir, .. } = context;
        let spec = &contract.spec;
        let snapshot = &history.basis.id;
        let tree = repo.tree(snapshot)?;
        context.supervisor.secrets.add_files(repo, tree.keys());
        let baseline = history.baseline.as_ref();

        let files = SnapshotFiles::new(repo, &tree);
        let expander = Expander::new(&files);
        let checks: Vec<_> =
            spec.checks().map(|check| expander.expand(check.run.text().unwrap_or_default(), &contract.dir)).collect();
        // An earlier item of a stack must not choose the hosts that this one reaches.
        let origin = history.start.origin();
        let users_tree = if *origin == history.basis { None } else { Some(repo.tree(&origin.id)?) };
        let launcher = SnapshotFiles::with(repo, users_tree.as_ref().unwrap_or(&tree), |users_files| {
            launcher(context, &expander, users_files, &checks, setup_command(context, &tree)?)
        })??;
        let plans = Plan::all(contract, &checks, &files);
        let tools = baseline.map(|baseline| baseline.tools.clone()).unwrap_or_default();
        let protection = Protection::infer(spec, &history.start.spec, &files, &tools);
        files.finish()?;

        let holdouts = Globs::new(&contract.dir, spec.hidden());
        let hidden: BTreeSet<_> = tree
            .keys()
            .filter(|path| !holdouts.is_empty() && holdouts.matches(&path.to_str_lossy()))
            .cloned()
            .collect();
        let head_tree = if history.head.id == *snapshot { tree.clone() } else { repo.tree(&history.head.id)? };
        let version = contract.workspace_version()?;
        let existing = Workspace::open(workspace_dir, repo, head_tree)?.filter(|found| found.is_prepared_as(&version));
        let is_new = existing.is_none();
        let workspace = match existing {
            Some(workspace) => workspace,
            None => Workspace::create(workspace_dir, repo, snapshot, &tree, hidden.clone())?,
        };
        let found_tests = baseline.map(|baseline| baseline.test_files.clone()).unwrap_or_default();
        let bounds = Bounds { protection, snapshot: tree, found_tests, hidden };
        let bench = Self { workspace, launcher, bounds, plans, is_new, may_have_agent_files: true };
        bench.test_sandbox(context)?;
        Ok(bench)
    }

    fn test_sandbox(&self, context: &Context) -> Result<()> {
        let job = self.launcher.job(&self.workspace, Role::Check, "")?;
        if job.confinement.is_some() {
            let outcome = loopspec_sandbox::self_test(job, &context.supervisor.lock.path);
            context.supervisor.proceed()?;
            outcome.map_err(|advice| Halt::blocked(Cause::NoSandbox(advice)))?;
        }
        Ok(())
    }

    /// Undoes whatever checks have done to the workspace, their caches aside.
    pub fn tidy(&mut self) -> Result<()> {
        let scan = self.workspace.scan()?;
        self.remove_planted(&scan.ignored)?;
        self.workspace.discard(&scan)
    }

    /// Makes the clean checkout that the workspace has entered hold another commit.
    pub fn switch_to(&mut self, commit: &str) -> Result<()> {
        self.tidy()?;
        self.workspace.switch_clean_to(commit)
    }

    /// Removes those of the `ignored` paths that would steer a check or an agent and were not there at the start, and gives them.
    pub fn remove_planted(&self, ignored: &[BString]) -> Result<Vec<BString>> {
        let is_planted = |path: &&BString| {
            !self.workspace.provided().contains(*path) && self.bounds.steers(path) && !self.workspace.is_byproduct(path)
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
            let inner = Path::new(printed).strip_prefix(self.launcher.seen_root(&self.workspace)).ok()?;
            return join("", inner.to_str()?).filter(is_known);
        }
        if let Some(path) = [dir, ""].into_iter().filter_map(|dir| join(dir, printed)).find(is_known) {
            return Some(path);
        }
        let ending = format!("/{}", printed.trim_start_matches("./"));
        let candidates: Vec<_> = folder.paths().filter(|path| path.ends_with_str(&ending)).take(2).collect();
        let [only] = candidates[..] else { return None };
        Some(only.to_string())
    }

    /// What the workspace's manifests and lock files now ask for.
    pub fn installation(&self) -> Installation {
        let folder = &self.workspace.folder;
        let mut versions = Vec::new();
        let mut requirements = BTreeSet::new();
        for path in
            folder.paths().map(BString::to_string).filter(|path| self.bounds.protection.names_dependencies(path))
        {
            versions.extend(folder.entry(path.as_bytes()).map(|entry| format!("{path} {}", entry.blob)));
            requirements.extend(packages::lingering_names(&path, || {
                folder.read_text(&path, MAX_MANIFEST_BYTES).unwrap_or_default()
            }));
        }
        versions.sort();
        Installation { digest: text::digest(versions.join("\n")), requirements }
    }
}

fn launcher(
    context: &Context,
    expander: &Expander,
    users_files: &dyn Files,
    checks: &[Vec<Call>],
    setup: Option<String>,
) -> Result<Launcher> {
    let contract = context.contract;
    let spec = &contract.spec;
    let expand = |command: &str| expander.expand(command, &contract.dir);
    let agents: Vec<_> = spec.agents().filter_map(|agent| agent.command.text()).flat_map(expand).collect();
    let services: Vec<_> = spec.workspace.services.texts().map(|command| (command, expand(command))).collect();
    let calls: Vec<_> =
        checks.iter().flatten().chain(&agents).chain(services.iter().flat_map(|(_, calls)| calls)).collect();

    let mut launcher = Launcher::new(contract, &context.repo, &calls, &expand(&setup.unwrap_or_default()))?;
    if spec.guardrail.dependencies.get() || spec.workspace.setup.is_some() {
        launcher.registries = Registries::find(users_files, &contract.dir, &calls);
    }
    launcher.item = context.task.as_ref().map(|task| (task.id.clone(), task.file.clone()));
    // A service must give up before its step times out, which would blame the check or the agent.
    let timeouts = spec.checks().map(|check| check.timeout.0).chain([spec.backstop.iteration_timeout.0]);
    let patience = timeouts.map(|timeout| timeout * 3 / 4).fold(SERVICE_PATIENCE, Duration::min);
    launcher.services.extend(services.iter().map(|(command, calls)| Service {
        command: command.to_string(),
        patience,
        must_exit: calls.iter().any(|call| call.context.status.is_unawaited && !call.context.dormant),
    }));
    Ok(launcher)
}
