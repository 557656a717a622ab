use super::{Report, Rule, Subject};
use crate::edit::Change;
use crate::format::{Duration, Place};

pub const RULE: Rule = Rule {
    code: "dead-limit",
    what: "A limit that can never fire, because a cap ends the run before it.",
    why: "It reads like a safeguard and is none.",
    bad: "[backstop]\nmax_iterations = 5\n\n[gate]\nreview_every = 10",
    good: "[backstop]\nmax_iterations = 5\n\n[gate]\nreview_every = 2",
    check,
};

fn check(subject: &Subject, report: &mut Report) {
    let (spec, backstop) = (subject.spec, &subject.spec.backstop);
    for check in spec.checks() {
        let Some((warning, place)) = check.warn_at.get().zip(check.warn_at.place) else { continue };
        if check.at_least.is_some_and(|least| warning <= least) || check.at_most.is_some_and(|most| warning >= most) {
            report.warning(
                place.value,
                "`warn_at` can never fire, as the check fails first: move it to the passing side",
            );
        }
    }
    let mut dead = |name: &str, place: Place, cap: String, lower: String| {
        report
            .warning(place.value, format!("`{name}` can never fire, as `{cap}` ends the run first: lower it"))
            .replace_with(&lower)
            .suggest(format!("Remove `{name}`"), vec![Change::Remove(place.key)]);
    };
    if let Some(cap) = backstop.max_iterations.get() {
        let (stall, review) = (&spec.evaluation.no_progress_after, &spec.gate.review_every);
        let review = ("review_every", review.place.filter(|_| !spec.has("queue")), review.get());
        for (name, place, count) in [("no_progress_after", stall.place, Some(stall.get())), review] {
            if let Some(place) = place.filter(|_| count > Some(cap)) {
                dead(name, place, format!("max_iterations = {}", cap.0), cap.0.div_ceil(2).to_string());
            }
        }
    }
    if let Some(cap) = backstop.max_time.get() {
        let checks = spec.checks().map(|check| ("timeout", &check.timeout));
        for (name, timeout) in checks.chain([("iteration_timeout", &backstop.iteration_timeout)]) {
            if let Some(place) = timeout.place.filter(|_| timeout.get() > cap) {
                dead(name, place, format!("max_time = \"{cap}\""), format!("\"{}\"", Duration(cap.0 / 2)));
            }
        }
    }
    if let (Some(each), Some(cap), Some(place)) =
        (backstop.iteration_cost_usd.get(), backstop.max_cost_usd.get(), backstop.iteration_cost_usd.place)
        && each > cap
    {
        dead("iteration_cost_usd", place, format!("max_cost_usd = {:?}", cap.0), format!("{:?}", cap.0 / 2.0));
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
