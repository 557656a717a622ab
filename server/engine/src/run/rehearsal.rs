//! Looks at a run without calling the agent.

use anyhow::Result;
use serde::Serialize;

use super::{Runner, Site};
use crate::record::{CheckResult, Stage};
use crate::text;

/// How one check behaves when nothing changes.
#[derive(Debug, Serialize)]
pub struct Probe {
    pub name: String,
    pub runs: usize,
    pub passes: usize,
    pub flaky: bool,
    pub mean_seconds: f64,
    /// The last run that did not pass.
    pub failure: Option<CheckResult>,
    /// A metric's least and greatest value.
    pub range: Option<(f64, f64)>,
    #[serde(skip)]
    pub latest: CheckResult,
}

impl Probe {
    pub fn line(&self) -> String {
        let verdict = if self.flaky { "flaky" } else { "steady" };
        let (name, seconds) = (text::one_line(&self.name, 80), text::seconds(self.mean_seconds));
        let range = self.range.map(|(least, most)| format!(", from {} to {}", text::number(least), text::number(most)));
        match self.runs {
            1 => format!("{name}: {} in {seconds}", self.latest.headline()),
            runs => format!(
                "{name}: {verdict}, passed {} of {runs} runs{}, {seconds} each",
                self.passes,
                range.unwrap_or_default()
            ),
        }
    }
}

impl Runner<'_> {
    /// `needs_item` is false where a queue's first item is taken only if it can be had without its planner.
    fn rehearse<T>(mut self, needs_item: bool, look: impl FnOnce(&Self, &mut Site) -> Result<T>) -> Result<T> {
        self.is_rehearsal = true;
        self.control.enter("preparing the workspace");
        let outcome = self.catch_up().and_then(|()| {
            // Looking must change nothing, least of all the spec that a waiting question was asked under.
            self.log.make_dry();
            anyhow::ensure!(
                !self.awaits_approval || self.contract.spec.guardrail.sandbox.get(),
                "with `sandbox = false`, nothing runs until the start is approved: use `loopspec run`, then `loopspec approve`"
            );
        if self.is_queue() && (needs_item || self.contract.spec.queue.planner.is_none()) {
                self.become_next_item()?;
            }
            self.adopt_contract(false)?;
            let mut site = Site::prepare(&mut self)?;
            look(&self, &mut site)
        });
        self.control.finish();
        outcome
    }

    pub fn next_prompt(self) -> Result<String> {
        self.rehearse(true, |runner, site| Ok(runner.prompt(site)?.whole))
    }

    /// The baseline is the first of the `runs`.
    pub fn probe(self, runs: usize) -> Result<Vec<Probe>> {
        self.rehearse(false, |runner, site| {
            let mut results: Vec<Vec<CheckResult>> =
                runner.log.history.checks.iter().map(|first| vec![first.clone()]).collect();
            for _ in 1..runs {
                let round = site.plans.iter().map(|plan| Ok(runner.check(site, plan, 0, Stage::Workspace)?.result));
                let mut round = round.collect::<Result<Vec<_>>>()?;
                site.tidy()?;
                runner.run_holdouts(site, |_| Ok(runner.log.history.head.id.clone()), (0, &mut round), |_| true)?;
                results.iter_mut().zip(round).for_each(|(results, result)| results.push(result));
            }
            let probe = |results: Vec<CheckResult>| {
                let passes = results.iter().filter(|result| result.passed()).count();
                let values = || results.iter().filter_map(|result| result.value);
                Probe {
                    range: values().reduce(f64::min).zip(values().reduce(f64::max)),
                    latest: results[runs - 1].clone(),
                    name: results[0].name.clone(),
                    runs,
                    passes,
                    flaky: 0 < passes && passes < runs,
                    mean_seconds: results.iter().map(|result| result.seconds).sum::<f64>() / runs as f64,
                    failure: results.into_iter().rfind(|result| !result.passed()),
                }
            };
            Ok(results.into_iter().filter(|results| !results[0].judge).map(probe).collect())
        })
    }
}
