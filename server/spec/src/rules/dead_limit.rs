use super::{Rule, RuleReport, Subject};
use crate::edit::Change;
use crate::format::{Count, Duration, Place};

pub const RULE: Rule = Rule {
    code: "dead-limit",
    what: "A limit that is never reached, because a cap ends the run first or the check fails first.",
    why: "It looks like a safeguard, but has no effect.",
    advice: "Choose a value that can be reached, or remove the key.",
    bad: "[backstop]\nmax_iterations = 5\n\n[gate]\nreview_every = 10",
    good: "[backstop]\nmax_iterations = 5\n\n[gate]\nreview_every = 2",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let spec = subject.spec;
    let backstop = &subject.spec.backstop;
    for check in spec.checks() {
        let Some((warning, place)) = check.warn_at.get().zip(check.warn_at.place) else { continue };
        if check.at_least.is_some_and(|least| warning <= least) || check.at_most.is_some_and(|most| warning >= most) {
            report.warning(
                place.value,
                "`warn_at` never warns, as the check already fails at that value: choose a value that passes",
            );
        }
    }
    let mut report_unreachable = |name: &str, place: Place, cap: String, lower: String| {
        report
            .warning(place.value, format!("`{name}` is never reached, as `{cap}` ends the run first: lower it"))
            .replace_with(&lower)
            .suggest(format!("Remove `{name}`"), vec![Change::Remove(place.key)]);
    };
    if let Some(cap) = backstop.max_iterations.get() {
        let mut compare = |name: &str, place: Option<Place>, count: Option<Count>| {
            if let Some(place) = place
                && count > Some(cap)
            {
                report_unreachable(name, place, format!("max_iterations = {}", cap.0), cap.0.div_ceil(2).to_string());
            }
        };
        let no_progress_after = &spec.evaluation.no_progress_after;
        compare("no_progress_after", no_progress_after.place, Some(no_progress_after.get()));
        // In a queue `max_iterations` counts for each item, so the run as a whole can go past it.
        if !spec.has("queue") {
            compare("review_every", spec.gate.review_every.place, spec.gate.review_every.get());
        }
    }
    if let Some(cap) = backstop.max_time.get() {
        let checks = spec.checks().map(|check| ("timeout", &check.timeout));
        for (name, timeout) in checks.chain([("iteration_timeout", &backstop.iteration_timeout)]) {
            if let Some(place) = timeout.place
                && timeout.get() > cap
            {
                report_unreachable(
                    name,
                    place,
                    format!("max_time = \"{cap}\""),
                    format!("\"{}\"", Duration(cap.0 / 2)),
                );
            }
        }
    }
    if let Some(per_iteration) = backstop.iteration_cost_usd.get()
        && let Some(place) = backstop.iteration_cost_usd.place
        && let Some(cap) = backstop.max_cost_usd.get()
        && per_iteration > cap
    {
        report_unreachable(
            "iteration_cost_usd",
            place,
            format!("max_cost_usd = {:?}", cap.0),
            format!("{:?}", cap.0 / 2.0),
        );
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{fixed, marks};

    #[test]
    fn only_written_limits_beyond_their_cap_are_dead() {
        marks("dead-limit", "backstop.max_iterations = 2\nevaluation.no_progress_after = «3»\ngate.review_every = 2");
        marks("dead-limit", "backstop.max_time = '5m'\nevaluation.checks = [{ timeout = «'6m'» }, { run = 'x' }]");
        marks("dead-limit", "evaluation.checks = [{ at_least = 10, warn_at = «5» }, { at_most = 10, warn_at = 5 }]");
        marks("dead-limit", "backstop = { max_iterations = 1, max_time = '1m' }");
    }

    #[test]
    fn the_fix_halves_the_cap() {
        let result = fixed("dead-limit", "backstop = { max_time = '3h', iteration_timeout = '1d' }");
        assert_eq!(result, "backstop = { max_time = '3h', iteration_timeout = \"1h30m\" }");
    }
}
