use super::{Rule, RuleReport, Subject};
use crate::edit::Change;
use crate::format::Keep;

pub const RULE: Rule = Rule {
    code: "noisy-metric",
    what: "`keep = \"improved\"` with a metric that is measured once and has no `min_gain`.",
    why: "A lucky measurement would be kept as an improvement, and real improvements after it would be discarded.",
    advice: "Set `samples` to measure several times, or set `min_gain`. If the metric never varies, write `min_gain = \
             0`.",
    bad: "[evaluation]\nkeep = \"improved\"\n\n[[evaluation.checks]]\nrun = \"./bench\"\nbetter = \"lower\"",
    good: "[evaluation]\nkeep = \"improved\"\n\n\
           [[evaluation.checks]]\nrun = \"./bench\"\nbetter = \"lower\"\nsamples = 5",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let evaluation = &subject.spec.evaluation;
    if evaluation.keep.get() != Keep::Improved {
        return;
    }
    let metrics = evaluation.checks.iter().filter(|check| check.direction().is_some());
    for check in metrics.filter(|check| check.samples.0 == 1 && check.min_gain.is_absent()) {
        let span = ["samples", "better", "at_least", "at_most"].into_iter().find_map(|key| check.span_of(key));
        let change = match check.samples.place {
            Some(place) => Change::Replace(place.value, "5".to_owned()),
            None => Change::AddPair { table: check.value_span(), pair: "samples = 5".to_owned() },
        };
        let message = "one lucky measurement would count as an improvement: set `samples` or `min_gain`";
        report.warning(span.unwrap_or_default(), message).fix("Measure it five times", vec![change]);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{fixed, marks};

    #[test]
    fn samples_or_a_least_gain_settle_it() {
        assert_eq!(fixed("noisy-metric", super::RULE.bad), super::RULE.good);
        marks("noisy-metric", &format!("{}\nmin_gain = 0", super::RULE.bad));
    }
}
