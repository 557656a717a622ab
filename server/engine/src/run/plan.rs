//! What is inferred about a check before it runs.

use std::time::Duration;

use loopspec_spec::{Files, Globs, join};
use loopspec_stacks::calls::Call;
use loopspec_stacks::tools;

use crate::Contract;

/// One check, with what is inferred from its command.
#[derive(Clone)]
pub struct Plan {
    pub name: String,
    pub is_guardrail: bool,
    pub is_judge: bool,
    pub is_holdout: bool,
    pub is_metric: bool,
    /// It counts the matches of a search, which exits with 1 on finding none.
    pub only_counts: bool,
    /// Its place among the spec's checks.
    pub index: usize,
    /// It runs tests, as opposed to building or linting.
    pub runs_tests: bool,
    /// It only formats, lints or compiles, so it runs none of the user's tests and may well be about them.
    pub is_static: bool,
    pub runs_doctests: bool,
    /// Scripts that it runs, and manifests that it needs, which the snapshot lacks.
    pub unwritten: Vec<Globs>,
    pub command: String,
    pub timeout: Duration,
    pub junit: Option<String>,
    pub must_report: bool,
    /// The one test runner that it calls, once, if it calls nothing else that does any work.
    pub sole_runner: Option<loopspec_shell::Words>,
    /// It turns a test runner's status around, as `! pytest` does, so it wants failures.
    pub expects_failures: bool,
    /// The runner's output is held back, perhaps to be shown only if it fails.
    pub is_captured: bool,
    pub listing: Vec<(&'static str, &'static str)>,
}

impl Plan {
    /// `calls` holds each check's expansion.
    pub fn all(contract: &Contract, calls: &[Vec<Call>], snapshot: &dyn Files) -> Vec<Self> {
        let spec = &contract.spec;
        let mut lacks = std::collections::HashMap::new();
        let mut plan = |index, check: &loopspec_spec::format::Check, name, calls: &[Call]| {
            let tools = || calls.iter().flat_map(|call| tools::tools_of(&call.words));
            let manifests = tools().filter(|tool| !tool.manifests.is_empty()).filter_map(|tool| {
                let lacking = || {
                    Some(Globs::new("", tool.manifests.split_whitespace())).filter(|g| !snapshot.any(&|p| g.matches(p)))
                };
                lacks.entry(tool.manifests).or_insert_with(lacking).clone()
            });
            let scripts =
                calls.iter().filter_map(|call| call.script.as_ref()).filter(|script| !snapshot.exists(script));
            Self {
                name,
                is_guardrail: index < spec.guardrail.checks.len(),
                is_judge: !check.rubric.is_empty(),
                is_holdout: !check.hidden.is_empty(),
                is_metric: check.direction().is_some(),
                only_counts: check.direction().is_some() && tools::only_searches(calls),
                index,
                runs_tests: calls.iter().any(tools::runs_tests) || check.junit.is_some(),
                is_static: tools::only_inspects(calls),
                runs_doctests: calls.iter().any(|call| call.words.0.iter().any(|word| word.contains("doctest"))),
                unwritten: manifests.chain(scripts.map(|script| Globs::new("", [&*format!("/{script}")]))).collect(),
                command: check.run.text().unwrap_or_default().to_owned(),
                timeout: check.timeout.0,
                junit: check.junit.text().and_then(|path| join(&contract.dir, path)),
                must_report: check.direction().is_none() && calls.iter().any(tools::must_report),
                sole_runner: tools::sole_runner(calls).cloned(),
                expects_failures: calls.iter().any(|call| call.context.negated && tools::is_test_runner(call)),
                is_captured: calls.iter().any(|call| tools::runs_tests(call) && call.context.captured),
                listing: tools().filter_map(|tool| tool.listing).collect(),
            }
        };
        let checks = spec.checks().zip(spec.check_names()).zip(calls).enumerate();
        checks.map(|(index, ((check, name), calls))| plan(index, check, name, calls)).collect()
    }
}
