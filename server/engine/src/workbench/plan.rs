//! What is inferred about a check before it runs.

use std::collections::HashMap;
use std::time::Duration;

use loopspec_shell::Words;
use loopspec_spec::format::Check;
use loopspec_spec::{Files, Globs, join};
use loopspec_stacks::calls::Call;
use loopspec_stacks::tools;

use crate::contract::Contract;

#[derive(Clone)]
pub struct Plan {
    pub name: String,
    /// Its place among the spec's checks.
    pub index: usize,
    pub command: String,
    pub timeout: Duration,
    pub is_guardrail: bool,
    pub turn: Turn,
    pub is_metric: bool,
    pub purpose: Purpose,
    pub summary: SummaryRule,
    pub junit: Option<String>,
    /// The one test runner that it calls, once, if it calls nothing else that does any work.
    pub sole_runner: Option<Words>,
    /// It turns a test runner's exit status around with `!`, so it wants failures.
    pub expects_failures: bool,
    /// It runs the examples in documentation.
    pub runs_examples: bool,
    /// Scripts that it runs, and manifests that it needs, which the snapshot lacks.
    pub unwritten: Vec<Globs>,
    /// Variables, each with words to add to it, that make its runners name every test.
    pub listing: Vec<(&'static str, &'static str)>,
}

/// When a check runs. Each group runs only if all before it pass.
#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    Command,
    Holdout,
    Judge,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    RunsTests,
    /// It only formats, lints or compiles, so it runs none of the user's tests and may well be about them.
    Inspects,
    /// It is a metric that counts the matches of a search, which exits with 1 on finding none.
    Counts,
    Unknown,
}

/// Whether a test runner's summary must be in the output for the check to pass.
#[derive(Clone, Copy, PartialEq)]
pub enum SummaryRule {
    Required,
    /// Only if the baseline printed one.
    AsAtBaseline,
    /// The runner's output is held back, perhaps to be shown only if it fails.
    Captured,
}

impl Plan {
    /// `calls` holds each check's expansion.
    pub fn all(contract: &Contract, calls: &[Vec<Call>], snapshot: &dyn Files) -> Vec<Self> {
        let spec = &contract.spec;
        let mut absent_manifests = HashMap::new();
        let mut plans = Vec::new();
        for (index, ((check, name), calls)) in spec.checks().zip(spec.check_names()).zip(calls).enumerate() {
            let used: Vec<_> = calls.iter().flat_map(|call| tools::tools_of(&call.words)).collect();
            let mut unwritten = Vec::new();
            for tool in used.iter().filter(|tool| !tool.manifests.is_empty()) {
                let if_absent = absent_manifests.entry(tool.manifests).or_insert_with(|| {
                    Some(Globs::new("", tool.manifests.split_whitespace()))
                        .filter(|globs| !snapshot.any(&|path| globs.matches(path)))
                });
                unwritten.extend(if_absent.clone());
            }
            let scripts =
                calls.iter().filter_map(|call| call.script.as_ref()).filter(|script| !snapshot.exists(script));
            unwritten.extend(scripts.map(|script| Globs::new("", [&*format!("/{script}")])));
            plans.push(Self {
                name,
                index,
                command: check.run.text().unwrap_or_default().to_owned(),
                timeout: check.timeout.0,
                is_guardrail: index < spec.guardrail.checks.len(),
                turn: turn(check),
                is_metric: check.direction().is_some(),
                purpose: purpose(check, calls),
                summary: summary_rule(check, calls),
                junit: check.junit.text().and_then(|path| join(&contract.dir, path)),
                sole_runner: tools::sole_runner(calls).cloned(),
                expects_failures: calls.iter().any(|call| call.context.negated && tools::is_test_runner(call)),
                runs_examples: calls.iter().any(tools::runs_examples),
                unwritten,
                listing: used.iter().filter_map(|tool| tool.listing).collect(),
            });
        }
        plans
    }
}

fn turn(check: &Check) -> Turn {
    if !check.rubric.is_empty() {
        Turn::Judge
    } else if !check.hidden.is_empty() {
        Turn::Holdout
    } else {
        Turn::Command
    }
}

fn purpose(check: &Check, calls: &[Call]) -> Purpose {
    if tools::only_inspects(calls) {
        Purpose::Inspects
    } else if check.junit.is_some() || calls.iter().any(tools::runs_tests) {
        Purpose::RunsTests
    } else if check.direction().is_some() && tools::only_searches(calls) {
        Purpose::Counts
    } else {
        Purpose::Unknown
    }
}

fn summary_rule(check: &Check, calls: &[Call]) -> SummaryRule {
    if check.direction().is_none() && calls.iter().any(tools::must_report) {
        SummaryRule::Required
    } else if calls.iter().any(|call| tools::runs_tests(call) && call.context.captured) {
        SummaryRule::Captured
    } else {
        SummaryRule::AsAtBaseline
    }
}
