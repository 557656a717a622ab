//! List prices from the genai-prices database, which is decoded on first use. The build script shares this file.

use std::time::{Duration, SystemTime};

use genai_prices::{PriceRequest, Usage, UsageKey};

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

/// An estimate is priced as this request: nine parts input to one of output.
pub const SAMPLE: Tokens = Tokens { input: 9000, output: 1000, cache_read: 0, cache_write: 0, kept_an_hour: 0 };

/// At the model's latest listed price, and at 08:00 UTC, when none has an off-peak discount.
pub fn sample_price(model: &str) -> Option<f64> {
    price_at(model, SAMPLE, SystemTime::UNIX_EPOCH + Duration::from_hours(24 * 36_500 + 8))
}

pub fn price_at(model: &str, tokens: Tokens, time: SystemTime) -> Option<f64> {
    let (provider, name) = model.split_once('/').unwrap_or(("", model));
    let all_input = tokens.input as f64 + tokens.cache_read as f64 + tokens.cache_write as f64;
    let usage = Usage::from([
        (UsageKey::INPUT_TOKENS, all_input),
        (UsageKey::CACHE_READ_TOKENS, tokens.cache_read as f64),
        (UsageKey::CACHE_WRITE_TOKENS, tokens.cache_write as f64),
        (UsageKey::CACHE_WRITE_1H_TOKENS, tokens.kept_an_hour.min(tokens.cache_write) as f64),
        (UsageKey::OUTPUT_TOKENS, tokens.output as f64),
    ]);
    let request = || PriceRequest::new(name, &usage).with_timestamp(time);
    if !provider.is_empty()
        && let Ok(price) = genai_prices::calculate(&request().with_provider_id(provider))
    {
        return Some(price.total_price);
    }
    Some(genai_prices::calculate(&request()).ok()?.total_price)
}
