//! Measures a metric, and holds the median to its thresholds.

use anyhow::Result;
use loopspec_spec::format::{Better, Check};

use super::Runner;
use super::checks::Checked;
use crate::record::{CheckResult, Metric, Verdict};
use crate::text;
use loopspec_stacks::output::{self, Measurement};

/// With no `samples` and no `min_gain`, the baseline is measured this often to learn how noisy it is.
const NOISE_SAMPLES: usize = 7;
/// So many equal values show that it has no noise.
const STEADY_SAMPLES: usize = 3;

impl Runner<'_> {
    /// `sample` runs the command once, and gives its result and what it printed.
    pub(super) fn measure(
        &self,
        check: &Check,
        better: Better,
        is_baseline: bool,
        sample: impl Fn() -> Result<(Checked, String)>,
    ) -> Result<Checked> {
        let has_threshold = check.at_least.is_some() || check.at_most.is_some();
        let learns_noise = check.samples.is_absent() && check.min_gain.is_absent() && !has_threshold;
        let (mut values, mut seconds, mut first_unit) = (Vec::new(), 0.0, None::<Metric>);
        loop {
            let (mut checked, printed) = sample()?;
            let result = &mut checked.result;
            seconds += result.seconds;
            result.seconds = seconds;
            let baseline = self.log.history.baseline.iter().flat_map(|baseline| &baseline.checks);
            let before = baseline.filter(|_| !is_baseline).find(|before| before.name == result.name);
            let start = before.and_then(|before| before.value.zip(before.metric.as_ref()));
            let min_gain = check.min_gain.map(|gain| gain.0);
            let metric = result.metric.insert(Metric { better, min_gain, ..Metric::default() });
            if result.verdict != Verdict::Pass {
                return Ok(checked);
            }
            // Where the baseline gave no number, the best so far sets the unit.
            let best = self.log.history.standing.best_metric(&result.name).filter(|_| !is_baseline);
            let earlier = start.map(|(_, start)| start).or(best);
            let measured = output::last_number(&printed)
                .map_err(|problem| match problem {
                    output::NumberProblem::Missing => "printed no number on its last line",
                    output::NumberProblem::Several => "printed several numbers on its last line",
                    output::NumberProblem::NotPlain => "printed a number that is not plain, like 1234.5",
                })
                .and_then(|found| {
                    let reference =
                        first_unit.get_or_insert_with(|| earlier.cloned().unwrap_or_else(|| unit_of(&found)));
                    metric.unit = reference.unit.clone();
                    metric.full_unit = reference.full_unit.clone();
                    in_unit_of(reference, &found).ok_or("changed its unit: make it print one only")
                });
            match measured {
                Ok(value) => values.push(value),
                Err(problem) => {
                    (result.verdict, result.problem) = (Verdict::Fail, Some(problem.to_owned()));
                    (result.output, result.fingerprint) = (output::tail(&printed), crate::text::fingerprint(&printed));
                    return Ok(checked);
                }
            }
            values.sort_by(f64::total_cmp);
            let (count, median) = (values.len(), values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]));
            metric.spread = values[count - 1] - values[0];
            let is_enough = match learns_noise && is_baseline {
                true => count == NOISE_SAMPLES || (count == STEADY_SAMPLES && metric.spread == 0.0),
                false => count as u64 == check.samples.0,
            };
            if !is_enough {
                continue;
            }
            // Noise shrinks with the value, as that of a time does.
            if let Some((first, start)) = start.filter(|_| learns_noise) {
                metric.spread = start.spread * (median / first).abs().min(1.0);
            }
            grade(result, check, better, median);
            if result.guardrail && !has_threshold && before.is_some_and(|before| result.falls_behind(before)) {
                (result.verdict, result.problem) = (Verdict::Fail, Some("worse than at the start".to_owned()));
            }
            result.output = output::tail(&printed);
            return Ok(checked);
        }
    }
}

fn unit_of(measurement: &Measurement) -> Metric {
    Metric { unit: measurement.suffix.clone(), full_unit: Some(measurement.unit.clone()), ..Metric::default() }
}

fn in_unit_of(reference: &Metric, measurement: &Measurement) -> Option<f64> {
    // Nothing is nothing in any unit, and tools often word it differently.
    if measurement.value == 0.0 {
        return Some(0.0);
    }
    let factor = match &reference.full_unit {
        Some(unit) => output::conversion(&measurement.unit, unit),
        None => output::conversion(&measurement.suffix, &reference.unit),
    };
    Some(measurement.value * factor?)
}

fn grade(result: &mut CheckResult, check: &Check, better: Better, value: f64) {
    let misses = |limit: &f64| if better == Better::Higher { value < *limit } else { value > *limit };
    let side = if better == Better::Higher { "below" } else { "above" };
    let failure = check.at_least.or(check.at_most.get()).filter(misses).map(|limit| (Verdict::Fail, limit));
    result.value = Some(value);
    if let Some((verdict, limit)) = failure.or(check.warn_at.filter(misses).map(|limit| (Verdict::Warn, limit))) {
        (result.verdict, result.problem) = (verdict, Some(format!("{side} {}", text::number(limit))));
    }
}
