//! Installs the dependencies again when the agent has changed them. What the agent itself installed is not trusted.

use std::collections::BTreeSet;

use anyhow::Result;
use loopspec_sandbox::Exit;
use loopspec_stacks::packages;

use super::iteration::Candidate;
use super::site::SETUP_TIMEOUT;
use super::{Runner, Site};
use crate::git::{SnapshotFiles, Tree};
use crate::record::{Iteration, Violation, ViolationKind};
use crate::text;
use crate::workspace::{Installation, Role};
use loopspec_stacks::output;

impl Runner<'_> {
    /// `workspace.setup`; with `dependencies`, by default the install command for the project in `tree`.
    pub(super) fn setup_command(&self, tree: &Tree) -> Result<Option<String>> {
        let spec = &self.contract.spec;
        if spec.workspace.setup.is_some() || !spec.guardrail.dependencies.get() {
            return Ok(spec.workspace.setup.text().map(str::to_owned));
        }
        SnapshotFiles::with(&self.repo, tree, |files| packages::install_command(files, &self.contract.dir))
    }

    /// Adds to the candidate what the install does to the lock files. Gives the reason to roll it back, if it fails.
    pub(super) fn install(
        &self,
        site: &mut Site,
        candidate: &mut Candidate,
        iteration: &Iteration,
    ) -> Result<Option<Violation>> {
        if !self.contract.spec.guardrail.dependencies.get() || site.workspace.has_installed(&site.manifests_digest()) {
            return Ok(None);
        }
        let Some(command) = self.setup_command(&self.repo.tree(&candidate.commit.id)?)? else { return Ok(None) };
        self.control.enter(&format!("iteration {}: installing dependencies", iteration.number));
        let agents = site.workspace.enter_clean(&candidate.commit.id)?;
        let command = packages::uninstall_command(site.workspace.requirements(), &site.requirements()) + &command;
        let job = site.launcher.job(&site.workspace, Role::Install, &command)?;
        let finished = self.control.run(&job, SETUP_TIMEOUT, &self.workspace_dir)?;
        self.log.store(iteration.number, "install.log", &finished.output)?;
        self.control.proceed()?;
        if finished.exit != Exit::Code(0) {
            site.workspace.leave_clean(agents)?;
            let errors: Vec<_> = finished.output.lines().filter(|line| line.to_lowercase().contains("error")).collect();
            let output = if errors.is_empty() { output::tail(&finished.output) } else { errors.join("\n") };
            let end = text::one_line(&output, 600);
            let message = format!("named dependencies that do not install ({end}); the iteration was rolled back");
            return Ok(Some(Violation::general(ViolationKind::Guardrail, message)));
        }
        let mut scan = site.workspace.scan()?;
        scan.touched.retain(|(path, _)| site.bounds.protection.is_lock_file(&path.to_string()));
        scan.missing.clear();
        let (locked, changes) = site.workspace.store(&scan, &candidate.commit, "With the lock files")?;
        site.workspace.adopt_installation(agents, &scan.ignored, site.installation())?;
        if !changes.is_empty() {
            site.workspace.write(&changes)?;
            *candidate = self.candidate_of(self.repo.changes(&self.log.history.head.id, &locked.id)?, iteration)?;
        }
        Ok(None)
    }
}

impl Site {
    pub fn installation(&self) -> Installation {
        Installation { digest: self.manifests_digest(), requirements: self.requirements() }
    }

    /// The Python packages that the workspace's `requirements*.txt` name.
    fn requirements(&self) -> BTreeSet<String> {
        let folder = &self.workspace.folder;
        let paths = folder.paths().map(|path| path.to_string());
        let lists = paths.filter(|path| self.bounds.protection.names_dependencies(path));
        lists
            .flat_map(|path| packages::lingering_names(&path, || folder.read_text(&path, 1 << 20).unwrap_or_default()))
            .collect()
    }

    /// Changes with any manifest or lock file in the workspace.
    fn manifests_digest(&self) -> String {
        let folder = &self.workspace.folder;
        let paths = folder.paths().filter(|path| self.bounds.protection.names_dependencies(&path.to_string()));
        let mut versions: Vec<_> =
            paths.filter_map(|path| Some(format!("{path} {}", folder.entry(path)?.blob))).collect();
        versions.sort();
        text::digest(versions.join("\n"))
    }
}
