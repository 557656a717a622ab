//! Gated actions: preview, approval of that exact commit, run once, verify.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use loopspec_sandbox::Exit;
use loopspec_spec::format::Action;

use crate::record::{ActionStage, Ending, Event, Proposal, Question};
use crate::run::Runner;
use crate::{output, text};

const TIMEOUT: Duration = Duration::from_mins(60);

fn name(action: &Action) -> &str {
    action.name.text().unwrap_or_default()
}

impl Runner<'_> {
    /// Gives `success` once every action has run and been verified, or else the question on the way there.
    pub(super) fn act(&mut self, success: Ending) -> Result<Ending> {
        let (actions, proposal) = (&self.contract.spec.gate.actions, self.propose()?);
        let root = self.check_out(&proposal)?;
        for action in actions.iter() {
            let stage = |runner: &Self| runner.log.history.gates.actions.get(name(action)).copied();
            let note = |runner: &mut Self, stage| runner.record(Event::Action { name: name(action).to_owned(), stage });
            if stage(self) == Some(ActionStage::Started) {
                return self.doubt(&root, action, "was interrupted, or failed", "");
            } else if stage(self).is_none() {
                let gates = &self.log.history.gates;
                if !gates.is_proposal_approved || gates.proposal.as_ref() != Some(&proposal) {
                    return self.ask_approval(&root, proposal, &success);
                }
                self.control.proceed()?;
                note(self, ActionStage::Started)?;
                // Even after a power cut it must be known to have started.
                self.log.sync()?;
                let (is_ok, output) = self.run_part(&root, action, "run", action.run.text().unwrap_or_default())?;
                if !is_ok {
                    self.control.proceed()?;
                    return self.doubt(&root, action, "failed", &output);
                }
                note(self, ActionStage::Ran)?;
            }
            if stage(self) == Some(ActionStage::Ran) {
                if let Some(verify) = action.verify.text()
                    && let (false, output) = self.run_part(&root, action, "verify", verify)?
                {
                    self.control.proceed()?;
                    return self.doubt(&root, action, "has run, and its `verify` fails", &output);
                }
                note(self, ActionStage::Verified)?;
            }
        }
        let names: Vec<_> = actions.iter().map(|action| format!("`{}`", name(action))).collect();
        let detail = format!(
            "{} With your approval {} ran on the commit {}.",
            success.detail,
            text::some_of(&names),
            &proposal.commit[..12]
        );
        Ok(success.reason.because(detail))
    }

    /// Later actions may need what an earlier one left, so it is made afresh only until one has started.
    fn check_out(&self, proposal: &Proposal) -> Result<PathBuf> {
        let (history, root) = (&self.log.history, self.workspace_dir.join("gated"));
        if history.gates.actions.is_empty() || !root.join(".git/index").exists() {
            self.repo.check_out_branch(&root, &proposal.commit, &history.start.branch)?;
        }
        Ok(root)
    }

    /// Whether it exited with 0, and the end of its output.
    fn run_part(&self, root: &Path, action: &Action, part: &str, command: &str) -> Result<(bool, String)> {
        self.control.enter(&format!("{}: {part}", name(action)));
        let finished = self.control.run(&self.outside(root, command), TIMEOUT, &self.workspace_dir)?;
        self.log.store(
            self.log.history.iterations,
            &format!("action-{}-{part}.log", text::slug(name(action))),
            &finished.output,
        )?;
        Ok((finished.exit == Exit::Code(0), output::tail(&finished.output)))
    }

    fn ask_approval(&self, root: &Path, proposal: Proposal, success: &Ending) -> Result<Ending> {
        let (commit, base) = (&proposal.commit[..12], &proposal.base[..12]);
        let mut detail =
            format!("{}\nThe commit {commit} is the agent's change on your commit {base}.", success.detail);
        if !proposal.left_out.is_empty() {
            detail += &format!(
                "\nIt leaves out what the agent did to untracked files: {}.",
                text::some_of(&proposal.left_out)
            );
        }
        let actions = self.contract.spec.gate.actions.iter();
        for action in actions.filter(|action| !self.log.history.gates.actions.contains_key(name(action))) {
            detail += &format!("\n`{}` would run: {}", name(action), action.run.text().unwrap_or_default().trim());
            if let Some(preview) = action.preview.text() {
                let (is_ok, output) = self.run_part(root, action, "preview", preview)?;
                self.control.proceed()?;
                detail += &format!("\nIts preview{}:\n{}", if is_ok { "" } else { " failed" }, output.trim_end());
            }
        }
        Ok(Question::Approval(proposal).asked(self.control.secrets.clean(&detail)))
    }

    fn doubt(&self, root: &Path, action: &Action, what: &str, output: &str) -> Result<Ending> {
        let verify = action.verify.text().filter(|_| !what.contains("`verify`"));
        let sign = match verify.map(|verify| self.run_part(root, action, "verify", verify)).transpose()? {
            Some((true, _)) => " Its `verify` passes.",
            Some((false, _)) => " Its `verify` fails.",
            None => "",
        };
        let detail = format!(
            "The action `{}` {what}.{sign} `approve` says that it took effect, `approve --again` runs it once more, and `reject` ends \
             the run. Its checkout is {}\n{output}",
            name(action),
            root.display()
        );
        Ok(Question::Doubt { action: name(action).to_owned() }.asked(detail.trim_end()))
    }
}
