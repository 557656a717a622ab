//! The `--json` output. Scripts rely on it, so it has types of its own, apart from the records: a field may be added,
//! and none may change its meaning while `format` is 1.

use std::collections::BTreeMap;
use std::path::Path;

use loopspec_engine::Outdated;
use loopspec_engine::record::{
    self, AgentEnding, Criterion, Liveness, Outcome, Question, Reason, Stage, Status, Verdict, Weakness,
};
use loopspec_spec::format::Better;
use serde::Serialize;

use crate::{
    CheckView, DoubtView, FailureView, ItemView, IterationView, ProbeView, RunView, ViolationView, WaitingView,
};

#[derive(Serialize)]
pub struct Run<'a> {
    format: u32,
    name: &'a str,
    spec: &'a str,
    run: u64,
    outdated: Option<&'static str>,
    unapplied_runs: &'a [u64],
    outcome: Option<Outcome>,
    reason: Option<Reason>,
    detail: Option<&'a str>,
    runner: Liveness,
    phase: Option<&'a str>,
    iterations: u64,
    spent: Spent,
    branch: &'a str,
    record: std::borrow::Cow<'a, str>,
    waiting: Vec<Waiting<'a>>,
    sandbox: bool,
    has_changes: bool,
    applied: bool,
    notes: &'a [String],
    doubts: &'a [DoubtView],
    new_tests: Vec<NewTest<'a>>,
    changed_check_files: &'a [String],
    experiment_seconds: f64,
    checks: Vec<Check<'a>>,
    trends: &'a BTreeMap<String, Vec<usize>>,
    values: &'a BTreeMap<String, Vec<f64>>,
    locked_files: usize,
    guarded_tests: usize,
    last: Option<Iteration<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    items: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct NewTest<'a> {
    name: &'a str,
    fails_without_change: bool,
}

#[derive(Serialize)]
struct Spent {
    seconds: f64,
    #[serde(flatten)]
    usage: Usage,
    partial: bool,
}

/// `None` when the agent does not report it: unknown spend is not zero.
#[derive(Serialize)]
struct Usage {
    tokens: Option<u64>,
    cost_usd: Option<f64>,
}

#[derive(Serialize)]
struct Waiting<'a> {
    #[serde(flatten)]
    kind: WaitingKind<'a>,
    message: &'static str,
    detail: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    item: Option<usize>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum WaitingKind<'a> {
    Start,
    Tests,
    Doubts,
    Review,
    Escalation { cause: Reason },
    Approval { commit: &'a str, base: &'a str, head: &'a str, left_out: &'a [String] },
    Doubt { action: &'a str, failed: bool },
    Handoff { name: &'a str, returns: &'a str },
}

#[derive(Serialize)]
struct Item<'a> {
    number: usize,
    id: &'a str,
    title: &'a str,
    outcome: Option<Outcome>,
    reason: Option<Reason>,
    detail: Option<&'a str>,
    branch: Option<&'a str>,
    iterations: u64,
    spent: Usage,
}

#[derive(Serialize)]
struct Iteration<'a> {
    number: u64,
    summary: Option<&'a str>,
    status: Status,
    notes: Option<&'a str>,
    check_changes: Option<&'a str>,
    state: Option<&'a serde_json::Value>,
    agent: Agent,
    seconds: f64,
    kept: bool,
    rolled_back_because: Option<String>,
    interrupted: bool,
    unmetered: bool,
    progress: bool,
    verified: bool,
    changed: &'a [String],
    edited_tests: &'a [String],
    violations: &'a [ViolationView],
    checks: Vec<Check<'a>>,
    head: Commit<'a>,
    checked_tree: &'a str,
    undone: Option<&'a str>,
    lines: u64,
    gained: bool,
    left_out: &'a [String],
    kept_off_branch: &'a [String],
    handoff: Option<&'a str>,
}

#[derive(Serialize)]
struct Commit<'a> {
    id: &'a str,
    tree: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "ending", rename_all = "kebab-case")]
enum Agent {
    Finished,
    Failed { exit: u8, output: String },
    Missing { output: String },
    Refused { output: String },
    Capped,
    TimedOut,
    Interrupted,
}

#[derive(Serialize)]
struct Check<'a> {
    name: &'a str,
    run: &'a str,
    guardrail: bool,
    judge: bool,
    holdout: bool,
    criteria: &'a [Criterion],
    verdict: Verdict,
    pending: bool,
    stage: Stage,
    seconds: f64,
    value: Option<f64>,
    metric: Option<Metric<'a>>,
    tests: Option<usize>,
    failed: usize,
    failures: &'a [FailureView],
    problem: Option<String>,
    output: &'a str,
    fingerprint: &'a str,
    agents_own: bool,
    flaky: bool,
    passes_without_change: bool,
    no_test_failed: bool,
}

#[derive(Serialize)]
struct Metric<'a> {
    better: Better,
    min_gain: Option<f64>,
    spread: f64,
    unit: &'a str,
    full_unit: Option<&'a str>,
    measured: Option<f64>,
}

#[derive(Serialize)]
pub struct Probe<'a> {
    name: &'a str,
    runs: usize,
    passes: usize,
    flaky: bool,
    mean_seconds: f64,
    failure: Option<Check<'a>>,
    range: Option<(f64, f64)>,
    /// For a judge: how many of the `runs` passed work that it should have turned down.
    #[serde(skip_serializing_if = "Option::is_none")]
    wrongly_accepted: Option<usize>,
}

impl<'a> Run<'a> {
    pub fn of(view: &'a RunView) -> Self {
        let status = &view.status;
        let history = &*status.history;
        let spend = status.spend();
        Self {
            format: 1,
            name: &view.name,
            spec: &history.start.spec,
            run: status.number,
            outdated: status.outdated.map(|change| match change {
                Outdated::Spec => "spec",
                Outdated::TaskList => "task-list",
                Outdated::Checkout => "checkout",
            }),
            unapplied_runs: &history.start.unapplied_runs,
            outcome: status.outcome(),
            reason: status.reason(),
            detail: view.detail.as_deref(),
            runner: status.runner,
            phase: view.phase.as_deref(),
            iterations: history.iterations,
            spent: Spent {
                seconds: status.seconds(),
                usage: usage(spend),
                partial: spend.lacks_tokens || spend.lacks_cost,
            },
            branch: &history.start.branch,
            record: Path::to_string_lossy(&status.dir),
            waiting: view.waiting.iter().map(waiting).collect(),
            sandbox: history.sandbox,
            has_changes: status.has_changes(),
            applied: status.is_applied(),
            notes: &view.notes,
            doubts: &view.doubts,
            new_tests: status.new_tests().into_iter().map(new_test).collect(),
            changed_check_files: &history.findings.check_files,
            experiment_seconds: history.findings.experiment_seconds,
            checks: view.checks.iter().map(check).collect(),
            trends: &history.trends,
            values: &history.values,
            locked_files: status.locked_files(),
            guarded_tests: status.guarded_tests(),
            last: history.last().zip(view.last.as_ref()).map(|(facts, view)| iteration(facts, view)),
            items: view.items.iter().map(item).collect(),
        }
    }
}

impl<'a> Probe<'a> {
    pub fn of(view: &'a ProbeView) -> Self {
        let ProbeView { runs, passes, is_flaky, mean_seconds, range, check: shown, .. } = view;
        let failure = (passes < runs).then(|| check(shown));
        Self {
            name: &shown.result.name,
            runs: *runs,
            passes: *passes,
            flaky: *is_flaky,
            mean_seconds: *mean_seconds,
            failure,
            range: *range,
            wrongly_accepted: shown.result.is_judge().then_some(*passes),
        }
    }
}

fn new_test(test: &record::NewTest) -> NewTest<'_> {
    NewTest { name: &test.name, fails_without_change: test.fails_without_change }
}

fn usage(spend: record::Spend) -> Usage {
    Usage { tokens: spend.known_tokens(), cost_usd: spend.known_cost() }
}

fn waiting(view: &WaitingView) -> Waiting<'_> {
    let kind = match view.facts.question() {
        Some(Question::Start) => WaitingKind::Start,
        Some(Question::Tests) => WaitingKind::Tests,
        None if view.facts.ending.reason() == Reason::Doubts => WaitingKind::Doubts,
        Some(Question::Review) | None => WaitingKind::Review,
        Some(Question::Escalation { cause }) => WaitingKind::Escalation { cause: *cause },
        Some(Question::Approval(record::Proposal { commit, base, head, left_out })) => {
            WaitingKind::Approval { commit, base, head, left_out }
        }
        Some(Question::Doubt { action, failed }) => WaitingKind::Doubt { action, failed: *failed },
        Some(Question::Handoff { name, returns }) => WaitingKind::Handoff { name, returns },
    };
    Waiting { kind, message: view.request, detail: &view.detail, item: view.facts.item }
}

fn item(ItemView { facts, detail, .. }: &ItemView) -> Item<'_> {
    Item {
        number: facts.number,
        id: &facts.id,
        title: &facts.title,
        outcome: facts.outcome(),
        reason: facts.reason(),
        detail: detail.as_deref(),
        branch: facts.branch.as_deref(),
        iterations: facts.iterations,
        spent: usage(facts.spend),
    }
}

fn iteration<'a>(facts: &'a record::Iteration, view: &'a IterationView) -> Iteration<'a> {
    Iteration {
        number: facts.number,
        summary: facts.summary.as_deref(),
        status: facts.status,
        notes: facts.notes.as_deref(),
        check_changes: facts.check_changes.as_deref(),
        state: facts.state.as_ref(),
        agent: agent(&facts.agent),
        seconds: facts.seconds,
        kept: facts.kept,
        rolled_back_because: facts.why_rolled_back().map(|why| crate::iteration::rolled_back(&why)),
        interrupted: facts.interrupted,
        unmetered: facts.unmetered,
        progress: facts.progress,
        verified: facts.verified,
        changed: &facts.changed,
        edited_tests: &facts.edited_tests,
        violations: &view.violations,
        checks: view.checks.iter().map(check).collect(),
        head: Commit { id: &facts.head.id, tree: &facts.head.tree },
        checked_tree: &facts.checked_tree,
        undone: facts.undone.as_deref(),
        lines: facts.lines,
        gained: facts.gained,
        left_out: &facts.left_out,
        kept_off_branch: &facts.kept_off_branch,
        handoff: facts.handoff.as_deref(),
    }
}

fn agent(ending: &AgentEnding) -> Agent {
    let output = crate::ending::agent_output(ending);
    match ending {
        AgentEnding::Finished => Agent::Finished,
        AgentEnding::Failed { exit, .. } => Agent::Failed { exit: *exit, output },
        AgentEnding::ServiceFailed { .. } => Agent::Failed { exit: 1, output },
        AgentEnding::Missing { .. } => Agent::Missing { output },
        AgentEnding::Refused { .. } => Agent::Refused { output },
        AgentEnding::Capped => Agent::Capped,
        AgentEnding::TimedOut => Agent::TimedOut,
        AgentEnding::Interrupted => Agent::Interrupted,
    }
}

fn check(CheckView { result, failures, .. }: &CheckView) -> Check<'_> {
    let passes_without_change = result.weakness == Some(Weakness::PassesWithoutChange);
    Check {
        name: &result.name,
        run: &result.run,
        guardrail: result.guardrail,
        judge: result.is_judge(),
        holdout: result.holdout,
        criteria: result.criteria(),
        verdict: result.verdict(),
        pending: result.is_pending(),
        stage: result.stage,
        seconds: result.seconds,
        value: result.value(),
        metric: result.metric().map(|metric| Metric {
            better: metric.better,
            min_gain: metric.min_gain,
            spread: metric.spread,
            unit: &metric.unit,
            full_unit: metric.full_unit.as_deref(),
            measured: metric.measured,
        }),
        tests: result.tests,
        failed: result.failed,
        failures,
        problem: crate::check::problem(result),
        output: &result.output,
        fingerprint: &result.fingerprint,
        agents_own: result.weakness.is_some() && !passes_without_change,
        flaky: result.flaky,
        passes_without_change,
        no_test_failed: result.no_test_failed,
    }
}
