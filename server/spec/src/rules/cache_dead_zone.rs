use super::{Rule, RuleReport, Subject};

pub const RULE: Rule = Rule {
    code: "cache-dead-zone",
    what: "A `cadence` of at least 270 seconds and under 20 minutes.",
    why: "A provider caches a prompt for about five minutes. After a slightly longer pause, each iteration pays the \
          full price again.",
    advice: "Pause for less than 270 seconds to keep the cache, or for 20 minutes or more to pay that price less \
             often.",
    bad: "[budget]\ncadence = \"5m\"",
    good: "[budget]\ncadence = \"4m\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let cadence = &subject.spec.budget.cadence;
    if (270..1200).contains(&cadence.0.0.as_secs()) {
        let message =
            "the prompt cache expires during this pause: keep it under 270 seconds, or make it 20 minutes or more";
        report.warning(cadence.value_span(), message).replace_with("\"4m\"").replace_with("\"20m\"");
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_zone_has_exact_edges() {
        for cadence in ["'269s'", "«'270s'»", "«'19m59s'»", "'20m'"] {
            crate::testing::marks("cache-dead-zone", &format!("budget.cadence = {cadence}"));
        }
    }
}
