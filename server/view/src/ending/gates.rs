//! What a person is shown at a gate.

use std::path::PathBuf;

use loopspec_engine::record::{ActionInDoubt, Mishap, PlannedAction, Question, SpecCommand, Uncommitted};
use loopspec_engine::text;

fn short(commit: &str) -> &str {
    commit.get(..12).unwrap_or(commit)
}

pub fn start(unsandboxed: &[SpecCommand]) -> String {
    let mut detail = "`gate.before_start` asks for one approval of the spec as it now stands.".to_owned();
    for SpecCommand { key, command } in unsandboxed {
        detail += &format!("\n{key} runs with no sandbox: {command}");
    }
    detail
}

pub fn actions_due(mut detail: String, question: Option<&Question>, actions: &[PlannedAction]) -> String {
    if let Some(Question::Approval(proposal)) = question {
        detail += &format!(
            "\nThe commit {} is the agent's change on your commit {}.",
            short(&proposal.commit),
            short(&proposal.base)
        );
        if !proposal.left_out.is_empty() {
            detail += &format!(
                "\nIt leaves out what the agent did to untracked files: {}.",
                text::some_of(&proposal.left_out)
            );
        }
    }
    for PlannedAction { name, run, verify, preview } in actions {
        detail += &format!("\n`{name}` would run: {run}");
        if let Some(verify) = verify {
            detail += &format!("\nand then, to verify that: {verify}");
        }
        if let Some(preview) = preview {
            let failure = " failed. It runs in the sandbox, with only the hosts and variables of `[guardrail]`";
            detail += &format!("\nIts preview{}:\n{}", if preview.succeeded { "" } else { failure }, preview.output);
        }
    }
    detail
}

pub fn action_in_doubt(ActionInDoubt { name, run, mishap, is_verified, checkout, output }: &ActionInDoubt) -> String {
    let what = match mishap {
        Mishap::Interrupted => "was interrupted",
        Mishap::Failed => "failed",
        Mishap::VerifyFailed => "has run, and its `verify` fails",
    };
    let verification = match is_verified {
        Some(true) => " Its `verify` passes.",
        Some(false) => " Its `verify` fails.",
        None => "",
    };
    let detail = format!(
        "The action `{name}` {what}.{verification}\nIts command: {run}\nIts checkout: {}\n{output}",
        checkout.display()
    );
    detail.trim_end().to_owned()
}

pub fn acted(mut detail: String, commit: &str, ran: &[String], vouched_for: &[String]) -> String {
    let listed = |names: &[String]| text::some_of(&Vec::from_iter(names.iter().map(|name| format!("`{name}`"))));
    if !ran.is_empty() {
        detail += &format!(" With your approval {} ran on the commit {}.", listed(ran), short(commit));
    }
    if !vouched_for.is_empty() {
        detail += &format!(" {} failed or was interrupted, and you said that it took effect.", listed(vouched_for));
    }
    detail
}

pub fn handoff(question: Option<&Question>, action: &str, inputs: Option<&(PathBuf, usize)>) -> String {
    let Some(Question::Handoff { name, returns }) = question else { return action.to_owned() };
    let detail = format!("The handoff `{name}`: {action}\nSave the result as {returns}");
    match inputs {
        None => detail,
        Some((_, 0)) => format!("{detail}\nThe result has none of its inputs."),
        Some((folder, _)) => format!("{detail}\nIts inputs are in {}", folder.display()),
    }
}

pub fn uncommitted(problem: &Uncommitted) -> String {
    let would_run = |script: &str| format!("A gated action would run `{}`", text::one_line(script, 200));
    let problem = match problem {
        Uncommitted::NoCommit => "The repository has no commit to put the change on. Commit your files".to_owned(),
        Uncommitted::MixedWithUsersWork(files) => {
            format!("The change is mixed up with your uncommitted work in {}. Commit that", text::some_of(files))
        }
        Uncommitted::ScriptUncommitted(script) => {
            format!("{}, which is not committed as you have it. Commit it", would_run(script))
        }
        Uncommitted::ScriptChangedByAgent(script) => {
            format!("{}, which the agent has changed. Read it, then apply and commit it", would_run(script))
        }
        Uncommitted::CheckNeeds { check, files } => {
            format!("`{check}` fails without your uncommitted files: {}. Commit what it needs", text::some_of(files))
        }
    };
    format!("{problem}, and run again. Gated actions never get uncommitted or untracked files.")
}
