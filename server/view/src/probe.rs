//! How a check behaved when it was run several times.

use loopspec_engine::{Probe, text};

use crate::CheckView;

pub struct ProbeView {
    pub runs: usize,
    pub passes: usize,
    pub is_flaky: bool,
    /// It is flaky, or it is a judge that passes bad work.
    pub is_unsound: bool,
    pub mean_seconds: f64,
    /// A metric's least and greatest value.
    pub range: Option<(f64, f64)>,
    /// The last run that did not pass, or else the last one.
    pub check: CheckView,
}

impl ProbeView {
    pub fn new(probe: &Probe) -> Self {
        let results = &probe.results;
        let values = || results.iter().filter_map(|result| result.value());
        let shown = results.iter().rfind(|result| !result.passed()).unwrap_or(&results[results.len() - 1]);
        Self {
            runs: results.len(),
            passes: probe.passes(),
            is_flaky: probe.is_flaky(),
            is_unsound: probe.is_flaky() || probe.is_too_lenient(),
            mean_seconds: results.iter().map(|result| result.seconds).sum::<f64>() / results.len() as f64,
            range: values().reduce(f64::min).zip(values().reduce(f64::max)),
            check: CheckView::new(shown),
        }
    }

    pub fn steadiness(&self) -> &'static str {
        if self.is_flaky { "flaky" } else { "steady" }
    }

    pub fn line(&self) -> String {
        let name = text::one_line(&self.check.result.name, 80);
        let seconds = text::seconds(self.mean_seconds);
        if self.check.result.is_judge() {
            let failed = if self.check.result.criteria().is_empty() {
                format!(" ({})", self.check.headline)
            } else {
                String::new()
            };
            return format!(
                "{name}: wrongly accepted {} of {} of the untouched start and of rolled-back work{failed}, {seconds} each",
                self.passes,
                text::count(self.runs, "sample")
            );
        }
        if self.runs == 1 {
            return format!("{name}: {} in {seconds}", self.check.headline);
        }
        let range = self.range.map(|(least, most)| format!(", from {} to {}", text::number(least), text::number(most)));
        format!(
            "{name}: {}, passed {} of {} runs{}, {seconds} each",
            self.steadiness(),
            self.passes,
            self.runs,
            range.unwrap_or_default()
        )
    }
}
