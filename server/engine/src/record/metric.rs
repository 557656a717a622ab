//! What a metric's value is measured against.

use loopspec_spec::format::Better;
use serde::{Deserialize, Serialize};

use super::CheckResult;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Metric {
    pub better: Better,
    pub min_gain: Option<f64>,
    /// From the least of its samples to the greatest.
    pub spread: f64,
    /// The letters after the number, if any.
    pub unit: String,
    /// All that the line says of the unit, in which the value is given.
    pub full_unit: Option<String>,
}

impl CheckResult {
    /// By how much its value is better than `other`'s.
    pub(crate) fn gain_over(&self, other: &Self) -> Option<f64> {
        let rise = self.value? - other.value?;
        Some(if self.metric.as_ref()?.better == Better::Higher { rise } else { -rise })
    }

    /// Whether it is better than `other` by `min_gain`, or else by more than the samples of either differ.
    pub(crate) fn beats(&self, other: &Self) -> bool {
        let (Some(gain), Some((own, others))) =
            (self.gain_over(other), self.metric.as_ref().zip(other.metric.as_ref()))
        else {
            return false;
        };
        // Decimal fractions are not exact, and 0.3 - 0.2 must reach 0.1.
        gain > 0.0 && own.min_gain.map_or(gain > own.spread.max(others.spread), |least| gain * (1.0 + 1e-9) >= least)
    }

    /// Whether it is worse than `other` by more than noise.
    pub(crate) fn falls_behind(&self, other: &Self) -> bool {
        let margin =
            |check: &Self| check.metric.as_ref().map_or(0.0, |metric| metric.min_gain.unwrap_or(metric.spread));
        self.gain_over(other).is_some_and(|gain| -gain > margin(self).max(margin(other)) * (1.0 + 1e-9))
    }
}
