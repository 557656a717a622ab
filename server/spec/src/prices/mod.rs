//! What tokens cost: the spec's own `price`, else the list price.

mod listed;

use std::time::SystemTime;

pub use listed::{SAMPLE, Tokens};

use crate::format::{Agent, Output, Preset, Rate};

const SAMPLE_PRICES: &str = include_str!(concat!(env!("OUT_DIR"), "/sample-prices"));

impl Tokens {
    /// What counts against `max_tokens`. Cache reads count toward cost only.
    pub fn counted(self) -> u64 {
        self.input.saturating_add(self.cache_write).saturating_add(self.output)
    }

    pub fn combine(self, other: Self, with: fn(u64, u64) -> u64) -> Self {
        Self {
            input: with(self.input, other.input),
            output: with(self.output, other.output),
            cache_read: with(self.cache_read, other.cache_read),
            cache_write: with(self.cache_write, other.cache_write),
            kept_an_hour: with(self.kept_an_hour, other.kept_an_hour),
        }
    }
}

impl Agent {
    /// The form in which it reports its usage.
    pub fn dialect(&self) -> Output {
        self.preset.get().map_or(self.output.get(), Preset::dialect)
    }

    /// The model that it most likely uses, for estimates. A run is priced by the model that really answers.
    pub fn likely_model(&self) -> Option<&str> {
        let named = self.model.text();
        let aliases = self.dialect().facts().aliases;
        aliases.iter().find(|(alias, _)| *alias == named.unwrap_or_default()).map(|(_, model)| *model).or(named)
    }

    /// Dollars by the spec's own `price`. Cache rates that it leaves out are those of input.
    pub fn own_price(&self, tokens: Tokens) -> Option<f64> {
        let (input, output) = self.price.input.get().zip(self.price.output.get())?;
        let part = |count: u64, rate: Option<Rate>| count as f64 * rate.unwrap_or(input).0 / 1e6;
        let cached = part(tokens.cache_read, self.price.cache_read.get())
            + part(tokens.cache_write, self.price.cache_write.get());
        Some(part(tokens.input, None) + part(tokens.output, Some(output)) + cached)
    }
}

/// Dollars for one request. `model` may start with its provider, as in `anthropic/claude-sonnet-5`.
pub fn list_price(model: &str, tokens: Tokens) -> Option<f64> {
    listed::price_at(model, tokens, SystemTime::now())
}

/// The list price of [`SAMPLE`]. The slow price database is loaded only for a model that `build.rs` has not priced.
pub fn sample_price(model: &str) -> Option<f64> {
    priced_by_the_build(model).or_else(|| listed::sample_price(model))
}

fn priced_by_the_build(model: &str) -> Option<f64> {
    let key = format!("\n{model:?} ");
    let found = memchr::memmem::find(SAMPLE_PRICES.as_bytes(), key.as_bytes())?;
    SAMPLE_PRICES[found + key.len()..].lines().next()?.parse().ok()
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 { format!("${amount:.4}") } else { format!("${amount:.2}") }
}

/// As in "950", "60.5k" and "1.049M".
pub fn tokens(count: f64) -> String {
    let short = |number: String| number.trim_end_matches('0').trim_end_matches('.').to_owned();
    match count {
        ..10_000.0 => format!("{count:.0}"),
        ..1e6 => short(format!("{:.1}", count / 1e3)) + "k",
        _ => short(format!("{:.3}", count / 1e6)) + "M",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::analyse;

    #[test]
    fn every_model_that_is_offered_is_priced_without_the_database() {
        for output in Preset::NAMES.iter().chain(&["jsonl"]) {
            for model in analyse(&format!("agent.output = '{output}'")).spec.agent.dialect().facts().models {
                let agent = analyse(&format!("agent = {{ output = '{output}', model = '{model}' }}")).spec.agent;
                assert!(priced_by_the_build(agent.likely_model().unwrap()).is_some(), "{model}");
            }
        }
    }

    #[test]
    fn the_builds_prices_are_the_databases() {
        let models: Vec<_> = SAMPLE_PRICES.lines().filter_map(|line| line.split('"').nth(1)).step_by(7).collect();
        assert!(models.len() > 100);
        for model in models {
            assert_eq!(priced_by_the_build(model), listed::sample_price(model), "{model}");
        }
    }

    #[test]
    fn another_spelling_is_priced_and_a_part_of_a_name_is_not() {
        assert_eq!(priced_by_the_build("GPT-5.5"), None);
        assert_eq!(sample_price("GPT-5.5"), priced_by_the_build("gpt-5.5"));
        for unknown in ["", "5.5", "homemade", "gpt-5.5\" "] {
            assert_eq!(priced_by_the_build(unknown), None, "{unknown}");
        }
    }
}
