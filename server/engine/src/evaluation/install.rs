//! Installs the dependencies again when the agent has changed them. What the agent itself installed is not trusted.

use std::time::Duration;

use anyhow::Result;
use loopspec_sandbox::Exit;
use loopspec_stacks::{output, packages};

use super::Evaluator;
use crate::candidate::Candidate;
use crate::record::{Activity, Offence};
use crate::workspace::Role;
use crate::{text, workbench};

pub const SETUP_TIMEOUT: Duration = Duration::from_mins(60);

impl Evaluator<'_> {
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
        let agents_files = bench.workspace.enter_clean(&candidate.commit.id)?;
        let uninstall = packages::uninstall_command(bench.workspace.requirements(), &bench.installation().requirements);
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
        bench.workspace.adopt_installation(agents_files, &scan.ignored, bench.installation())?;
        if !changes.is_empty() {
            bench.workspace.write(&changes)?;
            candidate.take_files_of(&context.repo, &with_lock_files)?;
        }
        Ok(None)
    }
}

fn errors_in(output: &str) -> String {
    let errors: Vec<_> = output.lines().filter(|line| line.to_lowercase().contains("error")).collect();
    text::one_line(&if errors.is_empty() { output::tail(output) } else { errors.join("\n") }, 600)
}
