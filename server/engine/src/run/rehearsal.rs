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
}

impl Probe {
    pub fn line(&self) -> String {
        let verdict = if self.flaky { "flaky" } else { "steady" };
        let (name, seconds) = (text::one_line(&self.name, 80), text::seconds(self.mean_seconds));
        format!("{name}: {verdict}, passed {} of {} runs, {seconds} each", self.passes, self.runs)
    }
}

impl Runner<'_> {
    fn rehearse<T>(mut self, look: impl FnOnce(&Self, &mut Site) -> Result<T>) -> Result<T> {
        self.control.enter("preparing the workspace");
        let outcome = self.catch_up().and_then(|()| self.adopt_contract(false)).and_then(|()| {
            let mut site = Site::prepare(&mut self)?;
            look(&self, &mut site)
        });
        self.control.finish();
        outcome
    }

    pub fn next_prompt(self) -> Result<String> {
        self.rehearse(|runner, site| Ok(runner.prompt(site)?.whole))
    }

    /// The baseline is the first of the `runs`.
    pub fn probe(self, runs: usize) -> Result<Vec<Probe>> {
        self.rehearse(|runner, site| {
            let mut results: Vec<Vec<CheckResult>> =
                runner.log.history.checks.iter().map(|first| vec![first.clone()]).collect();
            for _ in 1..runs {
                for (plan, results) in site.plans.iter().zip(&mut results) {
                    results.push(runner.check(site, plan, 0, Stage::Workspace)?.result);
                }
                site.tidy()?;
            }
            let probe = |results: Vec<CheckResult>| {
                let passes = results.iter().filter(|result| result.passed()).count();
                Probe {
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
