//! What a run has spent, in words.

use loopspec_engine::record::Spend;
use loopspec_engine::{Caps, RunStatus, text};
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

/// One thing that a run uses up.
pub struct Usage {
    /// As in "$1.42 of $10".
    pub words: String,
    /// How much of its cap is used, from 0 to 1. `None` if it has none.
    pub share: Option<f64>,
}

pub fn usages(status: &RunStatus, caps: Caps) -> Vec<Usage> {
    let usage = |used: f64, cap: Option<f64>, show: &dyn Fn(f64) -> String, unit: &str| Usage {
        words: format!("{}{}{unit}", show(used), cap.map(|cap| format!(" of {}", show(cap))).unwrap_or_default()),
        share: cap.map(|cap| (used / cap).clamp(0.0, 1.0)),
    };
    let spend = status.spend();
    let items = &status.history.items;
    // In a queue the cap on iterations is each item's.
    let progress = if items.is_empty() {
        usage(status.history.iterations as f64, caps.iterations.map(|cap| cap as f64), &text::number, " iterations")
    } else {
        let ended = items.values().filter(|item| item.ending.is_some()).count();
        usage(ended as f64, Some(items.len() as f64), &text::number, " items")
    };
    let mut usages = vec![progress, usage(status.seconds(), caps.seconds, &text::seconds, "")];
    if spend.cost_usd > 0.0 || caps.cost_usd.is_some() {
        usages.push(usage(spend.cost_usd, caps.cost_usd, &prices::dollars, ""));
    }
    if spend.tokens > 0 || caps.tokens.is_some() {
        usages.push(usage(spend.tokens as f64, caps.tokens.map(|cap| cap as f64), &prices::tokens, " tokens"));
    }
    usages
}
