//! Installs the dependencies again when the agent has changed them. What the agent itself installed is not trusted.

use std::time::Duration;

use anyhow::Result;
use loopspec_sandbox::Exit;
use loopspec_spec::protection::Access;
use loopspec_stacks::{output, packages};

use super::Evaluator;
use crate::candidate::Candidate;
use crate::guard::{ChangedFile, Changes, installs};
use crate::record::{Activity, Offence};
use crate::workspace::Role;
use crate::{text, workbench};

const MAX_LISTED_PACKAGES: usize = 50;
pub const SETUP_TIMEOUT: Duration = Duration::from_mins(60);

impl Evaluator<'_> {
    /// The packages that the work needs and the spec does not allow. Without them the checks would prove nothing.
    pub fn forbidden_packages(&self, candidate: &Candidate) -> Result<Vec<String>> {
        let manifests = packages::manifests();
        let may_have_news = candidate.changes.iter().any(|change| manifests.matches(&change.name()))
            || self.history.recent.iter().any(|iteration| !iteration.needed_packages.is_empty());
        if self.context.contract.spec.guardrail.dependencies.get() || !may_have_news {
            return Ok(Vec::new());
        }
        let first_manifests: Vec<_> = self.bench.plans.iter().flat_map(|plan| &plan.unwritten).collect();
        let is_used = |file: &ChangedFile| {
            file.access == Access::Configuration || first_manifests.iter().any(|globs| globs.matches(&file.path))
        };
        let added = installs::added_packages(&self.check_files(candidate)?.changes, is_used);
        Ok(added
            .iter()
            .take(MAX_LISTED_PACKAGES)
            .map(|package| text::one_line(&self.context.clean(package), 100))
            .collect())
    }

    /// Adds to the candidate what the install does to the lock files. Gives the reason to roll it back, if it fails.
    pub(super) fn install(&mut self, candidate: &mut Candidate) -> Result<Option<Offence>> {
        let context = self.context;
        let bench = &mut *self.bench;
        if !context.contract.spec.guardrail.dependencies.get()
            || bench.workspace.has_installed(&bench.installation().digest)
        {
            return Ok(None);
        }
        let Some(install) = workbench::setup_command(context, &context.repo.tree(&candidate.commit.id)?)? else {
            return Ok(None);
        };
        context.supervisor.enter(Activity::Installing { iteration: self.iteration });
        let changes =
            Changes::between(&context.repo, &bench.bounds, &self.history.start.origin().id, &candidate.commit.id)?;
        let trusted = context.repo.with_files(&candidate.commit, &installs::files_for(&changes, true).put_back)?;
        let agents_files = bench.workspace.enter_clean(&trusted.id)?;
        let wanted = bench.installation().requirements;
        let uninstall = packages::uninstall_command(bench.workspace.requirements(), &wanted);
        let job = bench.launcher.job(&bench.workspace, Role::Install, &(uninstall + &install))?;
        let finished = context.supervisor.run(&job, SETUP_TIMEOUT, &context.workspace_dir)?;
        context.outputs.store(self.iteration, "install.log", &finished.output)?;
        context.supervisor.proceed()?;
        if finished.exit != Exit::Code(0) {
            bench.workspace.leave_clean(agents_files)?;
            return Ok(Some(Offence::UninstallableDependencies(errors_in(&finished.output))));
        }

        let mut scan = bench.workspace.scan()?;
        scan.touched.retain(|(path, _)| bench.bounds.protection.is_lock_file(&path.to_string()));
        scan.missing.clear();
        let (with_lock_files, changes) = bench.workspace.store(&scan, &candidate.commit, "With the lock files")?;
        bench.workspace.adopt_installation(agents_files, &scan.ignored, &wanted)?;
        if !changes.is_empty() {
            bench.workspace.write(&changes)?;
            candidate.take_files_of(&context.repo, &with_lock_files)?;
        }
        bench.workspace.mark_installed(bench.installation())?;
        Ok(None)
    }
}

fn errors_in(output: &str) -> String {
    let errors: Vec<_> = output.lines().filter(|line| line.to_lowercase().contains("error")).collect();
    text::one_line(&if errors.is_empty() { output::tail(output) } else { errors.join("\n") }, 600)
}
