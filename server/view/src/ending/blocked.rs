//! Endings that the user must mend before the run can go on.

use loopspec_engine::login_advice;
use loopspec_engine::record::{AgentEnding, CheckResult, CommandSource, Refusal};

use crate::CheckView;

/// What the agent printed last, and what to do if its model's service refused it.
pub fn agent_output(ending: &AgentEnding) -> String {
    let output = ending.output().unwrap_or_default();
    match ending {
        AgentEnding::ServiceFailed { .. } => format!("The model's service keeps failing: {output}"),
        AgentEnding::Refused { what: Some(Refusal::Key(preset)), .. } => {
            let advice = preset.as_deref().and_then(login_advice).unwrap_or("check its key");
            format!("The key or login was refused, so {advice}: {output}")
        }
        AgentEnding::Refused { what: Some(Refusal::Request), .. } => {
            format!("The request was refused, so check `model` and your account: {output}")
        }
        _ => output.to_owned(),
    }
}

pub fn agent_failed(ending: &AgentEnding, times: u64) -> String {
    let output = agent_output(ending);
    match ending {
        AgentEnding::Refused { .. } => output,
        AgentEnding::Missing { .. } => {
            format!("The agent could not be started. Check `agent.command` and PATH.\n{output}")
        }
        _ => format!(
            "The agent failed {times} times in a row. In the sandbox an agent reaches only the hosts in \
             `guardrail.network`, and has only the variables in `guardrail.env`.\n{output}"
        ),
    }
}

pub fn unmetered(ending: &AgentEnding) -> String {
    let mut detail = "A spend cap is set, and the agent reported no usage, or its model has no known price. Check \
                      `output` and `price`."
        .to_owned();
    if let AgentEnding::Failed { exit, output } = ending {
        detail += &format!("\nIt also exited with {exit}:\n{output}");
    }
    detail
}

pub fn check_cannot_run(check: &CheckResult) -> String {
    if check.is_judge() {
        return format!("The judge of `{}` cannot run:\n{}", check.name, check.output);
    }
    let view = CheckView::new(check);
    format!("The check `{}` cannot run ({}):\n{}", check.name, view.headline, view.evidence(5))
}

pub fn guardrail_fails_at_start(check: &CheckResult) -> String {
    let advice = "mend it, or make it an evaluation check";
    format!(
        "The guardrail `{}` fails before the agent has run: {advice}.\n{}",
        check.name,
        CheckView::new(check).evidence(5)
    )
}

pub fn command_failed(source: &CommandSource, exit: Option<u8>, output: &str) -> String {
    let what = match source {
        CommandSource::Setup => "`workspace.setup`".to_owned(),
        CommandSource::QueueList => "`queue.run`".to_owned(),
        CommandSource::Data(name) => format!("The data source `{name}`"),
    };
    match exit {
        Some(code) => format!("{what} failed with {code}:\n{output}"),
        None => format!("{what} was ended, as it took too long or printed too much:\n{output}"),
    }
}
