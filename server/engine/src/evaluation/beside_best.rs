//! Measures a noisy metric in turns with the best result so far. A machine that gets busy slows both alike, so it
//! neither makes nor hides a gain.

use anyhow::Result;
use loopspec_spec::format::Check;

use super::{Evaluation, Evaluator, metric};
use crate::candidate::Candidate;
use crate::git::Commit;
use crate::record::{CheckKind, CheckOutcome, CheckResult, Metric, Stage};
use crate::workbench::{Plan, Turn};

const LEAST_PAIRS: usize = 3;
/// Of so many pairs, the two farthest out do not count as noise: the load may have changed between their halves.
const PAIRS_WITH_OUTLIERS: usize = 5;

impl Evaluator<'_> {
    pub(super) fn measure_beside_best(&mut self, candidate: &Candidate, evaluation: &mut Evaluation) -> Result<()> {
        let checks = self.context.contract.spec.checks();
        for (plan, check) in self.bench.plans.clone().iter().zip(checks) {
            let Some(result) = evaluation.checks.get_mut(plan.index) else { break };
            let Some((best, commit)) = self.rival(plan, check).filter(|_| result.value().is_some()) else { continue };
            if commit.tree == candidate.commit.tree {
                continue;
            }
            let best = &best.clone();
            let rival = Candidate::new(commit.clone(), String::new(), commit.clone(), Vec::new());
            let sides = [self.as_user_measures(&rival)?, self.as_user_measures(candidate)?];
            let agents_files = self.bench.workspace.enter_clean(&sides[0].id)?;
            let pairs = self.measure_in_turns(plan, check, &sides, best)?;
            self.bench.workspace.leave_clean(agents_files)?;
            if let Some(metric) = combine(&pairs, best, &self.baseline()?.checks[plan.index]) {
                result.outcome = metric::grade(check, metric.better, metric.value.unwrap_or_default());
                result.kind = CheckKind::Metric(metric);
                if plan.is_guardrail && result.falls_behind(best) {
                    result.outcome = CheckOutcome::WorseThanStart;
                }
            }
        }
        Ok(())
    }

    /// What a metric must beat, or for a guardrail keep up with. `None` if its number is held to a threshold, or is
    /// known to have no noise.
    fn rival(&self, plan: &Plan, check: &Check) -> Option<(&CheckResult, &Commit)> {
        let history = self.history;
        let at_baseline = self.result_at_baseline(plan)?;
        let was_repeated = check.samples.0 > 1 || check.min_gain.is_absent();
        let is_steady = was_repeated && at_baseline.metric()?.spread == 0.0;
        if plan.turn != Turn::Command || check.at_least.is_some() || check.at_most.is_some() || is_steady {
            return None;
        }
        let (best, commit) =
            if plan.is_guardrail { (at_baseline, None) } else { history.progress.best_of(&plan.name)? };
        best.value().map(|_| (best, commit.unwrap_or(&history.basis)))
    }

    /// With the user's scripts and configuration.
    fn as_user_measures(&self, work: &Candidate) -> Result<Commit> {
        work.with_users(&self.context.repo, &self.check_files(work)?.put_back(false))
    }

    /// Each pair holds the best's value and the candidate's. There are none if either fails, or if there is no noise.
    fn measure_in_turns(
        &mut self,
        plan: &Plan,
        check: &Check,
        sides: &[Commit; 2],
        best: &CheckResult,
    ) -> Result<Vec<[f64; 2]>> {
        let mut pairs = Vec::new();
        for round in 0..LEAST_PAIRS.max(check.samples.0 as usize) {
            let mut pair = [0.0; 2];
            // Each side goes first in turn, which also halves the rebuilds.
            for side in if round % 2 == 0 { [0, 1] } else { [1, 0] } {
                self.bench.switch_to(&sides[side].id)?;
                let Some(value) = self.measure_once(plan, Stage::BesideBest)? else { return Ok(Vec::new()) };
                if round == 0
                    && side == 0
                    && best.metric().is_some_and(|old| old.spread == 0.0 && old.value == Some(value))
                {
                    return Ok(Vec::new());
                }
                pair[side] = value;
            }
            pairs.push(pair);
        }
        Ok(pairs)
    }
}

/// The candidate's value as it would have been when the best was measured.
fn combine(pairs: &[[f64; 2]], best: &CheckResult, at_baseline: &CheckResult) -> Option<Metric> {
    let recorded = best.value()?;
    // Only for positive numbers does a ratio mean anything.
    let comparable = |&[rival, own]: &[f64; 2]| {
        if rival > 0.0 && recorded > 0.0 { recorded * own / rival } else { recorded + own - rival }
    };
    let mut values: Vec<_> = pairs.iter().map(comparable).collect();
    let mut measured: Vec<_> = pairs.iter().map(|[_, own]| *own).collect();
    let value = metric::median(&mut values)?;
    let usual = &values[..];
    let usual = if usual.len() >= PAIRS_WITH_OUTLIERS { &usual[1..usual.len() - 1] } else { usual };
    let start = at_baseline.metric()?;
    let spread = (usual[usual.len() - 1] - usual[0]).max(metric::noise_at(value, start).unwrap_or_default());
    Some(Metric { value: Some(value), spread, measured: metric::median(&mut measured), ..best.metric()?.clone() })
}
