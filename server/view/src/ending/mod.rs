//! Why a run has ended or waits, and what to do about it.

mod blocked;
mod gates;
mod queue;

use loopspec_engine::record::{Cap, Cause, Ending, Gain, Question, Weakness};
use loopspec_engine::text;

pub use blocked::agent_output;

use crate::iteration::offence;

/// It may hold text from agents and commands, on several lines.
pub fn detail(ending: &Ending) -> String {
    match (&ending.cause, &ending.question) {
        // The person is asked, so there is no cap to raise.
        (Cause::Capped(cap @ (Cap::PlannedCost | Cap::PlannedIterations)), Some(_)) => {
            format!(
                "{}. If you approve, or reject with a note, it goes on up to the caps of `[backstop]`.",
                used_up(*cap).0
            )
        }
        (Cause::Capped(cap), Some(_)) => format!("{}.", used_up(*cap).0),
        (cause, question) => explain(cause, question.as_ref()),
    }
}

fn explain(cause: &Cause, question: Option<&Question>) -> String {
    let hint = if question.is_none() { " To go on, give it a hint with `loopspec tell`, and run again." } else { "" };
    match cause {
        Cause::Mended(check) => format!("`{check}` failed at the start, and passes now on a clean checkout."),
        Cause::Gained(Gain { check, before, now }) | Cause::Plateau(Gain { check, before, now }) => {
            let [before, now] = [*before, *now].map(text::number);
            format!("`{check}` went from {before} to {now}, measured again on a clean checkout.")
        }
        Cause::AlreadyDone => "The checks passed at the start, so the agent was not called.".into(),
        Cause::NothingMended => {
            "No check failed at the start and passes with the change, so none shows that the goal is met.".into()
        }
        Cause::WeakEvidence { check, weakness } => format!("`{check}` passes, but {}.", weakness_words(*weakness)),
        Cause::NoBaselineValue => {
            "The metric has stopped improving. It gave no value at the start, so no gain can be shown.".into()
        }
        Cause::DraftedTestsPass(files) => format!(
            "The tests that an agent wrote for the goal failed at first, and pass now. Nobody has read them: {}.",
            text::some_of(files)
        ),
        Cause::Doubts { doubts, agents_reason, .. } => {
            let count = text::count(doubts.len(), "doubt");
            let reason = agents_reason.as_ref().map(|reason| format!("\nThe agent says: {reason}")).unwrap_or_default();
            format!("The checks pass, with {count} that only you can settle.{reason}")
        }
        Cause::Accepted(_) => "You have read the result and accepted it. It rests on your word, not on a check.".into(),
        Cause::TestsUnapproved(files) => format!(
            "An agent has written tests for the goal, which fail now: {}. Once you approve them, passing them counts \
             as evidence.",
            text::some_of(files)
        ),
        Cause::NeedsPackages(packages) => format!(
            "The work needs packages that are not installed: {}. To have them installed, set `dependencies = true` \
             under `[guardrail]` and run again. The work so far is kept.",
            text::some_of(packages)
        ),
        Cause::Acted { success, commit, ran, vouched_for } => {
            gates::acted(explain(success, None), commit, ran, vouched_for)
        }

        Cause::Capped(cap) => capped(*cap),
        Cause::CappedSeveral(caps) => {
            let (facts, keys): (Vec<_>, Vec<_>) = caps.iter().map(|cap| used_up(*cap)).unzip();
            format!("{}. Raise `{}` to go on.", facts.join(". "), keys.join("` and `"))
        }
        Cause::Oscillation => {
            format!("The files are back in a state that they were in before, so the agent is going in circles.{hint}")
        }
        Cause::Drift(violation) => format!("The agent {}.{hint}", offence(violation)),
        Cause::PrematureStop => format!("The agent reported `done` while checks fail.{hint}"),
        Cause::Rejected => "You rejected it.".into(),

        Cause::StartUnapproved { unsandboxed } => gates::start(unsandboxed),
        Cause::ReviewDue { iterations, lines } => {
            format!(
                "Nobody has read the last {} and {}.",
                text::count(*iterations, "iteration"),
                text::count(*lines, "changed line")
            )
        }
        Cause::ActionsDue { success, actions } => gates::actions_due(explain(success, None), question, actions),
        Cause::ActionInDoubt(doubt) => gates::action_in_doubt(doubt),
        Cause::HandoffDue { action, inputs } => gates::handoff(question, action, inputs.as_ref()),

        Cause::AgentFailed { ending, times } => blocked::agent_failed(ending, *times),
        Cause::AgentBlocked { summary } => {
            let words = summary.as_deref().unwrap_or("it gave no reason");
            format!("The agent says that it needs a person: {words}\nAnswer with `loopspec tell`, and run again.")
        }
        Cause::PresetUnusable(advice) | Cause::NoSandbox(advice) => advice.clone(),
        Cause::CheckCannotRun(check) => blocked::check_cannot_run(check),
        Cause::GuardrailFailsAtStart(check) => blocked::guardrail_fails_at_start(check),
        Cause::UnreadableOutput(check) => format!(
            "The check `{check}` printed something that made loopspec's reader fail. Give the check a `junit` \
             report, which is read instead."
        ),
        Cause::TooMuchOutput { check, max_megabytes } => format!(
            "The check `{check}` printed over {max_megabytes} MB of test results, so not all of its tests can be \
             seen. Make it quieter, or give it a `junit` report."
        ),
        Cause::Flaky(check) => {
            format!("The check `{check}` both passed and failed on the same files. `loopspec probe` runs it ten times.")
        }
        Cause::CommandFailed { source, exit, output } => blocked::command_failed(source, *exit, output),
        Cause::UnreadableList(error) => format!("The queue's list cannot be read: {error}"),
        Cause::NoPlan(ending) => format!("The planner wrote no `items` to its report.\n{}", agent_output(ending)),
        Cause::Unmetered(ending) => blocked::unmetered(ending),
        Cause::UnmeteredPlanner => {
            "A spend cap is set, and the planner reported no usage. Check its `output` and `price`.".into()
        }
        Cause::UsageLimit { wait_seconds } => {
            format!(
                "Waiting {} for the agent's limit would pass `max_wait`. Run again later.",
                text::seconds(*wait_seconds)
            )
        }
        Cause::Uncommitted(problem) => gates::uncommitted(problem),

        Cause::Queue { done, total, end } => queue::ended(*done, *total, end),
        Cause::Recorded { detail, .. } => detail.clone(),
    }
}

fn weakness_words(weakness: Weakness) -> &'static str {
    match weakness {
        Weakness::AgentsTests => "only with tests that the agent wrote",
        Weakness::AgentsScript => "the agent wrote the script or the manifest that it runs by",
        Weakness::AgentsCheckFiles => "only with the agent's changes to your tests or configuration",
        Weakness::AgentsModel => "its judge is the agent's own model",
        Weakness::AgentsWork => "only by what the agent wrote, or by its own model's judgement",
        Weakness::PassesWithoutChange => {
            "it can also pass without the agent's change: at the start it failed only by chance, or ran out of time"
        }
    }
}

fn capped(cap: Cap) -> String {
    let (what, key) = used_up(cap);
    let or_tell = if matches!(cap, Cap::Stalls(_)) { ", or give it a hint with `loopspec tell`," } else { "" };
    format!("{what}. Raise `{key}`{or_tell} to go on.")
}

/// What happened, and the limit that led to it.
fn used_up(cap: Cap) -> (String, &'static str) {
    match cap {
        Cap::Iterations { used, is_lowered } => (
            format!("The run has used its {}", text::count(used, "iteration")),
            if is_lowered { "--max-iterations" } else { "max_iterations" },
        ),
        Cap::Time => ("The run has used all its time".into(), "max_time"),
        Cap::Tokens => ("The run has used all its tokens".into(), "max_tokens"),
        Cap::Cost => ("The run has spent all its dollars".into(), "max_cost_usd"),
        Cap::PlannedCost => ("The run has spent its budget".into(), "budget.cost_usd"),
        Cap::PlannedIterations => ("The run has used the iterations of its budget".into(), "budget.iterations"),
        Cap::Stalls(count) => {
            (format!("The agent made no progress in {}", text::count(count, "iteration")), "no_progress_after")
        }
    }
}
