//! `output = "jsonl"`: each line with a `usage` object adds to the spend.

use serde_json::Value;

use super::{Meter, tokens};

pub fn read(event: &Value, meter: &mut Meter) {
    let usage = &event["usage"];
    let counts = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"];
    let cost = usage["cost_usd"].as_f64().filter(|cost| *cost >= 0.0);
    let has_tokens = counts.iter().any(|name| usage[name].as_f64().is_some_and(|count| count >= 0.0));
    if has_tokens || cost.is_some() {
        meter.lacks_tokens |= !has_tokens;
        meter.request(None, event["model"].as_str(), tokens(usage, counts), cost);
    }
}
