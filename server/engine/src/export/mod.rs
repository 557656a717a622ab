//! Writes a file that lets another system start a loop. The runner still does the work there, and enforces every cap.

mod github_actions;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use loopspec_shell as shell;

pub use github_actions::Schedule;

use crate::contract::Contract;
use crate::runs::Loop;
use crate::text;

pub enum Export {
    GithubActions(Schedule),
    ClaudeCode,
}

impl Loop {
    /// The file's usual place, and its text.
    pub fn export(&self, contract: &Contract, target: &Export) -> Result<(PathBuf, String)> {
        let is_plain =
            self.spec.chars().all(|c| c.is_alphanumeric() || " ./_-".contains(c)) && !self.spec.starts_with('-');
        ensure!(is_plain, "the spec's path may hold only letters, digits, spaces and `./_-` to be exported: rename it");
        let name = text::slug(&self.name(contract));
        let (place, text) = match target {
            Export::GithubActions(schedule) => (
                format!(".github/workflows/loop-{name}.yml"),
                github_actions::workflow(contract, &name, &self.spec, schedule)?,
            ),
            Export::ClaudeCode => {
                let command =
                    include_str!("../../templates/claude-code.md").replace("SPEC_PATH", &shell::quote(&self.spec));
                (format!(".claude/commands/loop-{name}.md"), command)
            }
        };
        Ok((self.repo.root.join(place), text))
    }
}
