//! What a run has spent, in words.

use loopspec_engine::record::Spend;
use loopspec_spec::prices;

/// As in "$1.42 · 181k tokens"; `None` while there is nothing to tell.
pub fn words(spend: Spend) -> Option<String> {
    let least = |is_partial: bool| if is_partial { "at least " } else { "" };
    let mut parts = Vec::new();
    if spend.cost_usd > 0.0 {
        parts.push(format!("{}{}", least(spend.lacks_cost), prices::dollars(spend.cost_usd)));
    }
    if spend.tokens > 0 {
        parts.push(format!("{}{} tokens", least(spend.lacks_tokens), prices::tokens(spend.tokens as f64)));
    }
    (!parts.is_empty()).then(|| parts.join(" · "))
}
