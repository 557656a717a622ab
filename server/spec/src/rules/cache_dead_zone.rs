use super::{Report, Rule, Subject};

pub const RULE: Rule = Rule {
    code: "cache-dead-zone",
    what: "A cadence from 270 seconds to under 20 minutes.",
    why: "A prompt cache lasts about five minutes, so each iteration pays for a full miss and gains little waiting.",
    bad: "[budget]\ncadence = \"5m\"",
    good: "[budget]\ncadence = \"4m\"",
    check,
};

fn check(subject: &Subject, report: &mut Report) {
    let cadence = &subject.spec.budget.cadence;
    if (270..1200).contains(&cadence.0.0.as_secs()) {
        let message =
            "this pause just outlasts the prompt cache: keep it under 270 seconds, or make it 20 minutes or more";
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
