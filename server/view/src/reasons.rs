//! What each way for a run to end means.

use loopspec_engine::record::Reason;

pub const REASONS: &[(Reason, &str)] = &[
    (
        Reason::ChecksPassed,
        "Every check passes on a clean checkout, and one of them failed at the start or has beaten its \
         baseline.",
    ),
    (Reason::AlreadyDone, "With `when = \"checks-pass\"`, the checks passed at the start. The agent was not called."),
    (Reason::Plateau, "With `when = \"plateau\"`, a metric gained and then stopped gaining. The best result is kept."),
    (Reason::QueueDone, "Every item of the queue is done."),
    (Reason::Accepted, "You approved a result that was unproven or had doubts. It is never called verified."),
    (
        Reason::Doubts,
        "The checks pass, but the result has something that only a person can settle, such as a changed test. Read \
         the doubts, then use `loopspec approve` or `loopspec reject`.",
    ),
    (
        Reason::NeedsPackages,
        "The agent added a package or changed its version, and `guardrail.dependencies` is off. Turn it on to go on.",
    ),
    (Reason::MaxIterations, "`max_iterations` is used. Raise it to go on."),
    (Reason::MaxTime, "`max_time` is used. Raise it to go on."),
    (Reason::MaxTokens, "`max_tokens` is used. Raise it to go on."),
    (Reason::MaxCost, "`max_cost_usd` is used. Raise it to go on."),
    (Reason::Budget, "The planned `[budget]` is used. Raise it to go on."),
    (Reason::NoProgress, "For `no_progress_after` iterations no failure was cleared and no metric gained."),
    (Reason::Oscillation, "The files are back in a state that they were in before."),
    (Reason::Drift, "The agent went out of bounds, and `failure.drift` says to stop."),
    (Reason::PrematureStop, "The agent reported `done` while checks fail, and `failure.premature_stop` says to stop."),
    (Reason::Rejected, "You rejected the work and left no note."),
    (Reason::ItemsFailed, "Some of the queue's items ended unfinished. The others' results stand."),
    (Reason::MaxItems, "The list has more items than `max_items`. Raise it to go on."),
    (
        Reason::Unproven,
        "The work is finished, but no check of yours shows it by failing before and passing now. Read the \
         diff.",
    ),
    (
        Reason::Approval,
        "The start, the tests that were written first, or a gated action waits for `loopspec approve`, or an action failed and waits for your \
         answer.",
    ),
    (Reason::Review, "A review by `review_every` or `review_after_lines` is due."),
    (Reason::Escalation, "A `[failure]` policy has passed the trouble to you."),
    (Reason::Handoff, "A step of `[[gate.handoffs]]` waits for the file that you return."),
    (
        Reason::AgentError,
        "The agent cannot start, is set up for another provider, was refused, or failed three times in a row.",
    ),
    (Reason::AgentBlocked, "The agent says that it needs a person."),
    (
        Reason::CheckError,
        "A check, a judge or a service cannot run, a check's output cannot be read, or a guardrail fails at \
         the start.",
    ),
    (Reason::FlakyCheck, "A check both passed and failed on the same files. `loopspec probe` runs it ten times."),
    (Reason::SetupFailed, "`setup`, a data source or the queue's list failed."),
    (Reason::NoSandbox, "The sandbox does not work here. `loopspec doctor` says why."),
    (Reason::Unmetered, "A spend cap is set, and the agent reports no usage or its model has no known price."),
    (Reason::UsageLimit, "The model's usage limit ends later than the run may wait."),
    (Reason::Uncommitted, "The result needs files that you have not committed, so no gated action can publish it."),
];
