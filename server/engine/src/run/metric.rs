//! Measures a metric, and holds the median to its thresholds.

use anyhow::Result;
use loopspec_spec::format::{Better, Check};

use super::Runner;
use super::checks::Checked;
use crate::output;
use crate::record::{CheckResult, Metric, Verdict};
use crate::text;

impl Runner<'_> {
    /// `sample` runs the command once, and gives its result and its output.
    pub(super) fn measure(
        &self,
        check: &Check,
        better: Better,
        sample: impl Fn() -> Result<(Checked, String)>,
    ) -> Result<Checked> {
        let (mut values, mut seconds) = (Vec::new(), 0.0);
        loop {
            let (mut checked, printed) = sample()?;
            let result = &mut checked.result;
            seconds += result.seconds;
            result.seconds = seconds;
            let metric = result.metric.insert(Metric {
                better,
                min_gain: check.min_gain.map(|gain| gain.0),
                ..Metric::default()
            });
            if result.verdict != Verdict::Pass {
                return Ok(checked);
            }
            let baseline = self.log.history.baseline.iter().flat_map(|baseline| &baseline.checks);
            let before = baseline
                .filter(|before| before.name == result.name && before.value.is_some())
                .find_map(|before| before.metric.as_ref());
            let problem = match output::last_number(&printed) {
                Ok((_, unit)) if before.is_some_and(|before| is_rescaled(&before.unit, &unit)) => {
                    Some("changed its unit")
                }
                Ok((value, unit)) => {
                    values.push(value);
                    metric.unit = unit;
                    None
                }
                Err(problem) => Some(problem),
            };
            if let Some(problem) = problem {
                (result.verdict, result.problem) = (Verdict::Fail, Some(problem.to_owned()));
                (result.output, result.fingerprint) = (output::tail(&printed), output::fingerprint(&printed));
                return Ok(checked);
            }
            if values.len() as u64 == check.samples.0 {
                values.sort_by(f64::total_cmp);
                metric.spread = values[values.len() - 1] - values[0];
                grade(result, check, better, values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]));
                result.output = output::tail(&printed);
                return Ok(checked);
            }
        }
    }
}

/// As when 900 ms becomes 1.2 s. "1 error" after "2 errors" is no change of scale.
fn is_rescaled(before: &str, now: &str) -> bool {
    before != now && before.len().max(now.len()) <= 3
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
