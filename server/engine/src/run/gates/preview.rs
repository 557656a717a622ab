//! Runs the actions' previews. Nobody has approved the agent's code yet, so they are confined as checks are.

use anyhow::Result;
use loopspec_sandbox::Exit;
use loopspec_spec::format::Action;

use super::actions::{TIMEOUT, name};
use crate::record::Proposal;
use crate::run::{Runner, Site};
use crate::text;
use crate::workspace::Role;
use loopspec_stacks::output;

impl Runner<'_> {
    /// What to show of each action's preview. It is empty for an action that has none.
    pub(super) fn previews(&mut self, proposal: &Proposal, actions: &[&Action]) -> Result<Vec<String>> {
        if actions.iter().all(|action| action.preview.is_absent()) {
            return Ok(vec![String::new(); actions.len()]);
        }
        let mut site = Site::prepare(self)?;
        let agents = site.workspace.enter_with_holdouts(&proposal.commit)?;
        site.workspace.show_history(&proposal.commit, &proposal.base, &self.log.history.start.branch)?;
        let shown = actions.iter().map(|action| self.preview(&site, action)).collect::<Result<_>>()?;
        site.workspace.leave_clean(agents)?;
        Ok(shown)
    }

    fn preview(&self, site: &Site, action: &Action) -> Result<String> {
        let Some(command) = action.preview.text() else { return Ok(String::new()) };
        self.control.enter(&format!("{}: preview", name(action)));
        // The commit has the holdouts, which no host may get.
        let role = if site.bounds.hidden.is_empty() { Role::Check } else { Role::Holdout };
        let finished =
            self.control.run(&site.launcher.job(&site.workspace, role, command)?, TIMEOUT, &self.workspace_dir)?;
        let log_name = format!("action-{}-preview.log", text::slug(name(action)));
        self.log.store(self.log.history.iterations, &log_name, &finished.output)?;
        self.control.proceed()?;
        let failure = " failed. It runs in the sandbox, with only the hosts and variables of `[guardrail]`";
        let how = if finished.exit == Exit::Code(0) { "" } else { failure };
        Ok(format!("\nIts preview{how}:\n{}", output::tail(&finished.output)))
    }
}
