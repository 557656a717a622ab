//! Gated actions: preview, approval of that exact commit, run once, verify.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use loopspec_sandbox::Exit;
use loopspec_spec::format::Action;

use crate::record::{ActionStage, Ending, Event, Proposal, Question};
use crate::run::Runner;
use crate::text;
use loopspec_stacks::output;

pub(super) const TIMEOUT: Duration = Duration::from_mins(60);

/// Why an action is in doubt.
#[derive(Clone, Copy, PartialEq)]
enum Mishap {
    Interrupted,
    Failed,
    VerifyFailed,
}

pub(super) fn name(action: &Action) -> &str {
    action.name.text().unwrap_or_default()
}

impl Runner<'_> {
    /// Gives `success` once every action has run and been verified, or else the question on the way there.
    pub(super) fn act(&mut self, success: Ending) -> Result<Ending> {
        let (actions, proposal) = (&self.contract.spec.gate.actions, self.propose()?);
        let root = self.workspace_dir.join("gated");
        for action in actions.iter() {
            let stage = |runner: &Self| runner.log.history.gates.actions.get(name(action)).copied();
            let note = |runner: &mut Self, stage| runner.record(Event::Action { name: name(action).to_owned(), stage });
            let gates = &self.log.history.gates;
            let is_approved = gates.is_proposal_approved && gates.proposal.as_ref() == Some(&proposal);
            if stage(self).is_none() && !is_approved {
                return self.ask_approval(proposal, &success);
            }
            self.check_out(&root, &proposal)?;
            if stage(self) == Some(ActionStage::Started) {
                return self.doubt(&root, action, Mishap::Interrupted, "");
            } else if stage(self) == Some(ActionStage::Failed) {
                return self.doubt(&root, action, Mishap::Failed, "");
            } else if stage(self).is_none() {
                self.control.proceed()?;
                note(self, ActionStage::Started)?;
                // Even after a power cut it must be known to have started.
                self.log.sync()?;
                let (is_ok, output) = self.run_part(&root, action, "run", action.run.text().unwrap_or_default())?;
                if !is_ok {
                    self.control.proceed()?;
                    note(self, ActionStage::Failed)?;
                    return self.doubt(&root, action, Mishap::Failed, &output);
                }
                note(self, ActionStage::Ran)?;
            }
            if stage(self) == Some(ActionStage::Ran) {
                if let Some(verify) = action.verify.text()
                    && let (false, output) = self.run_part(&root, action, "verify", verify)?
                {
                    self.control.proceed()?;
                    return self.doubt(&root, action, Mishap::VerifyFailed, &output);
                }
                note(self, ActionStage::Verified)?;
            }
        }
        let vouched_for = &self.log.history.gates.vouched_for;
        let (said, seen): (Vec<_>, Vec<_>) =
            actions.iter().map(|action| name(action)).partition(|name| vouched_for.contains(*name));
        let listed = |names: Vec<&str>| text::some_of(&Vec::from_iter(names.iter().map(|name| format!("`{name}`"))));
        let mut detail = success.detail;
        if !seen.is_empty() {
            detail += &format!(" With your approval {} ran on the commit {}.", listed(seen), &proposal.commit[..12]);
        }
        if !said.is_empty() {
            detail += &format!(" {} failed or was interrupted, and you said that it took effect.", listed(said));
        }
        Ok(success.reason.because(detail))
    }

    /// Later actions may need what an earlier one left, so it is made afresh only until one has started.
    fn check_out(&self, root: &Path, proposal: &Proposal) -> Result<()> {
        let history = &self.log.history;
        if history.gates.actions.is_empty() || !root.join(".git/index").exists() {
            self.repo.check_out_branch(root, &proposal.commit, &history.start.branch)?;
        }
        if !root.join(".git/hooks/pre-push").exists() {
            self.install_pre_push(root, proposal)?;
        }
        Ok(())
    }

    /// Whether it exited with 0, and the end of its output.
    fn run_part(&self, root: &Path, action: &Action, part: &str, command: &str) -> Result<(bool, String)> {
        self.control.enter(&format!("{}: {part}", name(action)));
        let finished = self.control.run(&self.outside(root, command)?, TIMEOUT, &self.workspace_dir)?;
        self.log.store(
            self.log.history.iterations,
            &format!("action-{}-{part}.log", text::slug(name(action))),
            &finished.output,
        )?;
        Ok((finished.exit == Exit::Code(0), output::tail(&finished.output)))
    }

    fn ask_approval(&mut self, proposal: Proposal, success: &Ending) -> Result<Ending> {
        let (commit, base) = (&proposal.commit[..12], &proposal.base[..12]);
        let mut detail =
            format!("{}\nThe commit {commit} is the agent's change on your commit {base}.", success.detail);
        if !proposal.left_out.is_empty() {
            detail += &format!(
                "\nIt leaves out what the agent did to untracked files: {}.",
                text::some_of(&proposal.left_out)
            );
        }
        let actions = self.contract.spec.gate.actions.iter().map(|action| &action.value);
        let due: Vec<_> = actions.filter(|action| !self.log.history.gates.actions.contains_key(name(action))).collect();
        for (action, preview) in due.iter().zip(self.previews(&proposal, &due)?) {
            detail += &format!("\n`{}` would run: {}", name(action), action.run.text().unwrap_or_default().trim());
            detail.extend(action.verify.text().map(|verify| format!("\nand then, to verify that: {}", verify.trim())));
            detail += &preview;
        }
        Ok(Question::Approval(proposal).asked(self.control.secrets.clean(&detail)))
    }

    fn doubt(&self, root: &Path, action: &Action, mishap: Mishap, output: &str) -> Result<Ending> {
        let what = match mishap {
            Mishap::Interrupted => "was interrupted",
            Mishap::Failed => "failed",
            Mishap::VerifyFailed => "has run, and its `verify` fails",
        };
        let verify = action.verify.text().filter(|_| mishap != Mishap::VerifyFailed);
        let sign = match verify.map(|verify| self.run_part(root, action, "verify", verify)).transpose()? {
            Some((true, _)) => " Its `verify` passes.",
            Some((false, _)) => " Its `verify` fails.",
            None => "",
        };
        let detail = format!(
            "The action `{}` {what}.{sign}\nIts command: {}\nIts checkout: {}\n{output}",
            name(action),
            action.run.text().unwrap_or_default().trim(),
            root.display()
        );
        let question = Question::Doubt { action: name(action).to_owned(), failed: mishap != Mishap::Interrupted };
        Ok(question.asked(self.control.secrets.clean(detail.trim_end())))
    }
}
