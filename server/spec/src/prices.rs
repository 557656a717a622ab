//! What tokens cost: the spec's own `price`, else the genai-prices database, which is decoded on first use.

use genai_prices::{PriceRequest, Usage, UsageKey};

use crate::format::{Agent, Output, Preset, Rate};

/// `input` leaves out what was read from or written to the prompt cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `cache_write` that is cached for longer, at a higher price.
    pub kept_an_hour: u64,
}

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

    /// A model like the one that it uses unless told, for estimates. A run is priced by the model that really answers.
    pub fn likely_model(&self) -> Option<&str> {
        let (named, aliases) = (self.model.text(), self.dialect().facts().aliases);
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
    let (provider, name) = model.split_once('/').unwrap_or(("", model));
    let all_input = tokens.input as f64 + tokens.cache_read as f64 + tokens.cache_write as f64;
    let usage = Usage::from([
        (UsageKey::INPUT_TOKENS, all_input),
        (UsageKey::CACHE_READ_TOKENS, tokens.cache_read as f64),
        (UsageKey::CACHE_WRITE_TOKENS, tokens.cache_write as f64),
        (UsageKey::CACHE_WRITE_1H_TOKENS, tokens.kept_an_hour.min(tokens.cache_write) as f64),
        (UsageKey::OUTPUT_TOKENS, tokens.output as f64),
    ]);
    let request = || PriceRequest::new(name, &usage);
    let by_provider =
        (!provider.is_empty()).then(|| genai_prices::calculate(&request().with_provider_id(provider)).ok());
    by_provider.flatten().or_else(|| genai_prices::calculate(&request()).ok()).map(|price| price.total_price)
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 { format!("${amount:.4}") } else { format!("${amount:.2}") }
}

/// As in "950", "60k" and "1.2M".
pub fn tokens(count: f64) -> String {
    match count {
        ..10_000.0 => format!("{count:.0}"),
        ..1e6 => format!("{:.0}k", count / 1e3),
        _ => format!("{:.1}M", count / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::analyse;

    #[test]
    fn every_model_that_is_offered_has_a_price() {
        for output in super::Preset::NAMES.iter().chain(&["jsonl"]) {
            for model in analyse(&format!("agent.output = '{output}'")).spec.agent.dialect().facts().models {
                let agent = analyse(&format!("agent = {{ output = '{output}', model = '{model}' }}")).spec.agent;
                assert!(super::list_price(agent.likely_model().unwrap(), Default::default()).is_some(), "{model}");
            }
        }
    }
}
