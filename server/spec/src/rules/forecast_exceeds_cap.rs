use super::{Rule, RuleReport, Subject};
use crate::forecast::Forecast;
use crate::format::Place;
use crate::{Severity, prices};

pub const RULE: Rule = Rule {
    code: "forecast-exceeds-cap",
    what: "Planned iterations that will not fit within a cap or the budget, or a model with no known price under a \
           limit in dollars. The forecast uses `tokens_per_iteration` until a run has measured an iteration. With \
           no plan in `[budget]`, or while the tokens are only assumed, this is a hint.",
    why: "The limit would end the run earlier than planned. A cap does so in the middle of an iteration.",
    advice: "Raise the cap, or plan fewer iterations.",
    bad: "[backstop]\nmax_iterations = 20\nmax_tokens = 200_000\n\n\
          [budget]\niterations = 8\ntokens_per_iteration = 60_000",
    good: "[backstop]\nmax_iterations = 20\nmax_tokens = 600_000\n\n\
           [budget]\niterations = 8\ntokens_per_iteration = 60_000",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let spec = subject.spec;
    let backstop = &spec.backstop;
    let Some(forecast) = Forecast::new(spec, subject.measured) else { return };
    let has_plan = spec.budget.iterations.is_some() || spec.budget.tokens_per_iteration.is_some();
    let of_time = if has_plan { Severity::Warning } else { Severity::Hint };
    let of_spend = if forecast.is_assumed() { Severity::Hint } else { of_time };
    let dollar_limits = [&backstop.max_cost_usd, &spec.budget.cost_usd, &backstop.iteration_cost_usd];
    if let Some(place) = dollar_limits.iter().find_map(|limit| limit.place)
        && forecast.cost_each().is_none()
        && let Some(model) = forecast.unpriced_model().filter(|model| !model.is_empty())
    {
        let message = format!(
            "no price is known for `{}`, so there is no forecast for this limit: correct the name, or set `agent.price`",
            model.escape_debug()
        );
        report.add(of_spend, place.value, message);
    }
    if let Some((cap, each)) = backstop.iteration_cost_usd.get().zip(forecast.cost_each())
        && each > cap.0
    {
        let message = format!(
            "an iteration needs about {}, so `iteration_cost_usd` cuts each one short: raise it",
            prices::dollars(each)
        );
        report.add(of_spend, backstop.iteration_cost_usd.value_span(), message);
    }
    let planned = forecast.iterations as f64;
    let mut compare = |name: &str, place: Option<Place>, cap: f64, each: f64, count: f64, show: fn(f64) -> String| {
        if let Some(place) = place
            && each * count > cap
        {
            let total = show(each * count);
            let last = (cap / each).floor() + 1.0;
            let message = format!(
                "{planned} iterations need about {total}, so `{name}` ends the run at iteration {last}: \
                 raise it, or plan fewer"
            );
            report.add(if name == "max_time" { of_time } else { of_spend }, place.value, message);
        }
    };
    if let Some(cap) = backstop.max_tokens.get()
        && let Some(each) = forecast.tokens_each()
    {
        let tokens = |total| prices::tokens(total) + " tokens";
        compare("max_tokens", backstop.max_tokens.place, cap.0 as f64, each, planned, tokens);
    }
    if let Some(cap) = backstop.max_cost_usd.get()
        && let Some(each) = forecast.cost_each()
    {
        compare("max_cost_usd", backstop.max_cost_usd.place, cap.0, each, planned, prices::dollars);
    }
    if let Some((budget, each)) = spec.budget.cost_usd.get().zip(forecast.cost_each()) {
        compare("cost_usd", spec.budget.cost_usd.place, budget.0, each, planned, prices::dollars);
    }
    if let Some(cap) = backstop.max_time.get() {
        let minutes = |seconds: f64| format!("{:.0} minutes", (seconds / 60.0).ceil());
        let pauses = planned - 1.0;
        compare("max_time", backstop.max_time.place, cap.0.as_secs_f64(), forecast.seconds_each(), pauses, minutes);
    }
}

#[cfg(test)]
mod tests {
    use crate::forecast::Measured;
    use crate::testing::marks;
    use crate::{Analysis, NoFiles};

    const CODE: &str = super::RULE.code;
    const PLAN: &str = "budget = { iterations = 10, tokens_per_iteration = 100_000 }\nbackstop.max_iterations = 20\n";

    #[test]
    fn each_cap_is_held_against_the_plan() {
        let priced = format!("{PLAN}agent.price = {{ input = 1, output = 11 }}\n");
        marks(CODE, &format!("{priced}backstop.max_cost_usd = «1.9»\nbackstop.max_tokens = 1_000_000"));
        marks(CODE, &format!("{priced}backstop.max_cost_usd = 2.1\nbackstop.max_tokens = «999_999»"));
        marks(CODE, &format!("{priced}backstop.max_cost_usd = «2.1»\nevaluation.checks = [{{ rubric = ['a'] }}]"));
        marks(CODE, &format!("{PLAN}agent.preset = 'claude'\nbackstop.max_cost_usd = «1»"));
        marks(
            CODE,
            "budget = { iterations = 5, cadence = '1h' }\nbackstop = { max_iterations = 9, max_time = «'3h'» }",
        );
    }

    #[test]
    fn budgets_and_unknown_prices_are_marked_too() {
        let priced = format!("{PLAN}agent.price = {{ input = 1, output = 11 }}\n");
        marks(CODE, &format!("{priced}backstop.iteration_cost_usd = «0.1»"));
        marks(CODE, &priced.replace("iterations = 10,", "iterations = 10, cost_usd = «1.5»,"));
        marks(CODE, &format!("{PLAN}agent = {{ preset = 'claude', model = 'sonet' }}\nbackstop.max_cost_usd = «900»"));
        marks(CODE, &format!("{PLAN}agent = {{ preset = 'claude', model = 'haiku' }}\nbackstop.max_cost_usd = 900"));
    }

    #[test]
    fn a_forecast_needs_no_estimate_and_its_factors_multiply_out() {
        let spec = crate::testing::analyse(
            "agent = { preset = 'claude', price = { input = 0.2, output = 0.65 } }\nbackstop.max_iterations = 40",
        )
        .spec;
        let sentence = crate::forecast::Forecast::new(&spec, None).unwrap().arithmetic().unwrap();
        assert!(
            sentence.contains("40 × 60k = 2.4M tokens, and 40 × $0.0147 = $0.59. The tokens are assumed"),
            "{sentence}"
        );
    }

    #[test]
    fn a_measurement_replaces_the_estimate() {
        let measured = Some(Measured { tokens: Some(400_000.0), cost_usd: None, seconds: 1.0 });
        let analysis = Analysis::with_measured(format!("{PLAN}backstop.max_tokens = 1_000_000"), &NoFiles, measured);
        let finding = analysis.findings.iter().find(|finding| finding.code == CODE).unwrap();
        assert!(
            finding
                .message
                .starts_with("10 iterations need about 4M tokens, so `max_tokens` ends the run at iteration 3")
        );
    }
}
