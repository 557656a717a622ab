//! `output = "jsonl"`: each line with a `usage` object adds to the spend.

use serde_json::Value;

use super::{Meter, number, tokens};

pub fn read(event: &Value, meter: &mut Meter) {
    let usage = &event["usage"];
    let counts = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"];
    let has_tokens = counts.iter().any(|name| number(&usage[name]).is_some());
    let cost = number(&usage["cost_usd"]);
    if has_tokens || cost.is_some() {
        meter.lacks_tokens |= !has_tokens;
        meter.request(None, event["model"].as_str(), tokens(usage, counts), cost);
    } else {
        // A null event stands for a line that mentions usage and is not valid JSON.
        meter.has_gaps |= event.is_null() || !usage.is_null();
    }
}
