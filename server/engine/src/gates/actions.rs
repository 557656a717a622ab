//! Gated actions: each runs once, after the approval of that exact commit, and is then verified.

use std::path::PathBuf;

use anyhow::Result;
use loopspec_spec::format::Action;

use super::preview::{self, name, run_part};
use super::{pre_push, proposal};
use crate::record::{
    ActionInDoubt, ActionPart, ActionStage, Cause, Ending, Event, Mishap, PlannedAction, Printed, Proposal, Question,
};
use crate::run::Run;
use crate::unsandboxed;

/// Gives the run's last ending once every action has run and been verified, or else the question on the way there.
pub fn carry_out(run: &mut Run, success: Cause) -> Result<Ending> {
    let actions = &run.context.contract.spec.gate.actions;
    let proposal = proposal::make(run)?;
    for action in actions.iter() {
        let gates = &run.history().gates;
        let is_approved = gates.is_proposal_approved && gates.proposal.as_ref() == Some(&proposal);
        if stage(run, action).is_none() && !is_approved {
            return ask_approval(run, proposal, success);
        }
        check_out(run, &proposal)?;
        if let Some((mishap, output)) = advance(run, action)? {
            return ask_about_mishap(run, action, mishap, output);
        }
    }
    let names = actions.iter().map(|action| name(action).to_owned());
    let (vouched_for, ran) = names.partition(|name| run.history().gates.vouched_for.contains(name));
    Ok(Cause::Acted { success: success.into(), commit: proposal.commit, ran, vouched_for }.into())
}

fn stage(run: &Run, action: &Action) -> Option<ActionStage> {
    run.history().gates.actions.get(name(action)).copied()
}

fn set_stage(run: &mut Run, action: &Action, stage: ActionStage) -> Result<()> {
    run.record(Event::Action { name: name(action).to_owned(), stage })
}

fn checkout(run: &Run) -> PathBuf {
    run.context.workspace_dir.join("gated")
}

/// Takes the action as far as it goes. Gives what went wrong, with the end of the output.
fn advance(run: &mut Run, action: &Action) -> Result<Option<(Mishap, String)>> {
    match stage(run, action) {
        Some(ActionStage::Started) => return Ok(Some((Mishap::Interrupted, String::new()))),
        Some(ActionStage::Failed) => return Ok(Some((Mishap::Failed, String::new()))),
        Some(ActionStage::Verified) => return Ok(None),
        Some(ActionStage::Ran) => {}
        None => {
            run.context.supervisor.proceed()?;
            set_stage(run, action, ActionStage::Started)?;
            // Even after a power cut it must be known to have started.
            run.journal.sync()?;
            let printed = run_unsandboxed(run, action, ActionPart::Run, action.run.text().unwrap_or_default())?;
            if !printed.succeeded {
                run.context.supervisor.proceed()?;
                set_stage(run, action, ActionStage::Failed)?;
                return Ok(Some((Mishap::Failed, printed.output)));
            }
            set_stage(run, action, ActionStage::Ran)?;
        }
    }
    if let Some(printed) = verify(run, action)?
        && !printed.succeeded
    {
        run.context.supervisor.proceed()?;
        return Ok(Some((Mishap::VerifyFailed, printed.output)));
    }
    set_stage(run, action, ActionStage::Verified)?;
    Ok(None)
}

fn verify(run: &Run, action: &Action) -> Result<Option<Printed>> {
    action.verify.text().map(|command| run_unsandboxed(run, action, ActionPart::Verify, command)).transpose()
}

fn run_unsandboxed(run: &Run, action: &Action, part: ActionPart, command: &str) -> Result<Printed> {
    run_part(run, action, part, &unsandboxed::job(&run.context, &checkout(run), command)?)
}

/// Later actions may need what an earlier one left, so it is made afresh only until one has started.
fn check_out(run: &Run, proposal: &Proposal) -> Result<()> {
    let history = run.history();
    let root = checkout(run);
    if history.gates.actions.is_empty() || !root.join(".git/index").exists() {
        run.context.repo.check_out_branch(&root, &proposal.commit, &history.start.branch)?;
    }
    if !root.join(".git/hooks/pre-push").exists() {
        pre_push::install(&run.context, &root, &proposal.commit, &history.start.branch)?;
    }
    Ok(())
}

fn ask_approval(run: &mut Run, proposal: Proposal, success: Cause) -> Result<Ending> {
    let all = run.context.contract.spec.gate.actions.iter().map(|action| &action.value);
    let due: Vec<_> = all.filter(|action| stage(run, action).is_none()).collect();
    let previews = preview::of_all(run, &proposal, &due)?;
    let shown = |command: &str| run.context.clean(command.trim());
    let actions = due.iter().zip(previews).map(|(action, preview)| PlannedAction {
        name: name(action).to_owned(),
        run: shown(action.run.text().unwrap_or_default()),
        verify: action.verify.text().map(shown),
        preview,
    });
    Ok(Cause::ActionsDue { success: success.into(), actions: actions.collect() }.asking(Question::Approval(proposal)))
}

fn ask_about_mishap(run: &Run, action: &Action, mishap: Mishap, output: String) -> Result<Ending> {
    let verification = if mishap == Mishap::VerifyFailed { None } else { verify(run, action)? };
    let doubt = ActionInDoubt {
        name: name(action).to_owned(),
        run: run.context.clean(action.run.text().unwrap_or_default().trim()),
        mishap,
        is_verified: verification.map(|printed| printed.succeeded),
        checkout: checkout(run),
        output,
    };
    let question = Question::Doubt { action: doubt.name.clone(), failed: mishap != Mishap::Interrupted };
    Ok(Cause::ActionInDoubt(doubt).asking(question))
}
