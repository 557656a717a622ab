//! Measures a metric, and holds the median to its thresholds.

use anyhow::{Context as _, Result};
use loopspec_spec::format::{Better, Check};
use loopspec_stacks::output::{self, Measurement};

use super::Evaluator;
use super::command::Checked;
use crate::record::{CheckKind, CheckOutcome, Metric, Stage};
use crate::text;
use crate::workbench::Plan;

/// With no `samples` and no `min_gain`, the baseline is measured this often to learn how noisy it is.
const NOISE_SAMPLES: usize = 7;
/// So many equal values show that it has no noise.
const STEADY_SAMPLES: usize = 3;

impl Evaluator<'_> {
    pub(super) fn measure(&self, plan: &Plan, stage: Stage) -> Result<Checked> {
        let check = self.context.contract.spec.checks().nth(plan.index).context("the spec has no such check")?;
        let has_threshold = check.at_least.is_some() || check.at_most.is_some();
        let learns_noise = check.samples.is_absent() && check.min_gain.is_absent() && !has_threshold;
        let before = self.result_at_baseline(plan);
        let mut metric = Metric {
            better: check.direction().unwrap_or_default(),
            min_gain: check.min_gain.map(|gain| gain.0),
            ..Metric::default()
        };
        let mut unit = self.earlier_metric(plan).cloned();
        let mut values = Vec::new();
        let mut seconds = 0.0;
        loop {
            let (mut checked, printed) = self.run_once(plan, stage)?;
            let result = &mut checked.result;
            seconds += result.seconds;
            result.seconds = seconds;
            if result.passed() {
                result.output = output::tail(&printed);
                match read_value(&printed, &mut unit) {
                    Ok(value) => values.push(value),
                    Err(problem) => {
                        result.outcome = problem;
                        result.fingerprint = text::fingerprint(&printed);
                    }
                }
            }
            if let Some(unit) = &unit {
                metric.unit = unit.unit.clone();
                metric.full_unit = unit.full_unit.clone();
            }
            if !result.passed() {
                result.kind = CheckKind::Metric(metric);
                return Ok(checked);
            }

            values.sort_by(f64::total_cmp);
            let count = values.len();
            metric.spread = values[count - 1] - values[0];
            let is_enough = if learns_noise && self.iteration == 0 {
                count == NOISE_SAMPLES || (count == STEADY_SAMPLES && metric.spread == 0.0)
            } else {
                count as u64 == check.samples.0
            };
            if !is_enough {
                continue;
            }
            let median = median(&mut values).unwrap_or_default();
            if learns_noise && let Some(noise) = before.and_then(|before| noise_at(median, before.metric()?)) {
                metric.spread = noise;
            }
            result.outcome = grade(check, metric.better, median);
            result.kind = CheckKind::Metric(Metric { value: Some(median), ..metric });
            if plan.is_guardrail && !has_threshold && before.is_some_and(|before| result.falls_behind(before)) {
                result.outcome = CheckOutcome::WorseThanStart;
            }
            return Ok(checked);
        }
    }

    /// `None` if the command fails or gives no number.
    pub(super) fn measure_once(&self, plan: &Plan, stage: Stage) -> Result<Option<f64>> {
        let (checked, printed) = self.run_once(plan, stage)?;
        Ok(read_value(&printed, &mut self.earlier_metric(plan).cloned()).ok().filter(|_| checked.result.passed()))
    }

    /// The measurement whose unit counts: the baseline's, or where that gave no number, the best so far.
    fn earlier_metric(&self, plan: &Plan) -> Option<&Metric> {
        let at_baseline = self.result_at_baseline(plan)?.metric().filter(|metric| metric.value.is_some());
        at_baseline.or(self.history.progress.best_metric(&plan.name))
    }
}

/// In the unit of `reference`. If there is none yet, this measurement becomes it.
fn read_value(printed: &str, reference: &mut Option<Metric>) -> Result<f64, CheckOutcome> {
    let Measurement { value, suffix, unit } = output::last_number(printed).map_err(CheckOutcome::BadNumber)?;
    let reference = reference.get_or_insert_with(|| Metric {
        unit: suffix.clone(),
        full_unit: Some(unit.clone()),
        ..Metric::default()
    });
    // Zero is zero in any unit, and tools often word it differently.
    if value == 0.0 {
        return Ok(0.0);
    }
    let now = if reference.full_unit.is_some() { unit } else { suffix };
    let before = reference.full_unit.as_ref().unwrap_or(&reference.unit);
    match output::conversion(&now, before) {
        Some(factor) => Ok(value * factor),
        None => Err(CheckOutcome::ChangedUnit { before: before.clone(), now }),
    }
}

/// It sorts the values.
pub(super) fn median(values: &mut [f64]) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(values[(values.len() - 1) / 2].midpoint(*upper))
}

/// Noise shrinks with the value, as that of a time does.
pub(super) fn noise_at(value: f64, start: &Metric) -> Option<f64> {
    Some(start.spread * (value / start.value?).abs().min(1.0))
}

pub(super) fn grade(check: &Check, better: Better, value: f64) -> CheckOutcome {
    let is_missed = |limit: &f64| if better == Better::Higher { value < *limit } else { value > *limit };
    if let Some(limit) = check.at_least.or(check.at_most.get()).filter(is_missed) {
        return CheckOutcome::PastLimit(limit);
    }
    check.warn_at.filter(is_missed).map_or(CheckOutcome::Passed, CheckOutcome::PastWarning)
}
