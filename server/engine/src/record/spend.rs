use serde::{Deserialize, Serialize};

/// What agents and judges have used. Where some of it is not known, the figures are the least that it can be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub tokens: u64,
    pub cost_usd: f64,
    pub lacks_tokens: bool,
    pub lacks_cost: bool,
    /// Seconds spent waiting out rate and usage limits.
    pub waited: f64,
}

impl Spend {
    pub fn plus(self, more: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(more.tokens),
            // Rounded, so that ten dimes make a dollar.
            cost_usd: ((self.cost_usd + more.cost_usd).min(1e15) * 1e9).round() / 1e9,
            lacks_tokens: self.lacks_tokens || more.lacks_tokens,
            lacks_cost: self.lacks_cost || more.lacks_cost,
            waited: self.waited + more.waited,
        }
    }

    /// The tokens and dollars that it has over `earlier`.
    pub fn minus(self, earlier: Self) -> Self {
        let tokens = self.tokens.saturating_sub(earlier.tokens);
        let cost_usd = (self.cost_usd - earlier.cost_usd).max(0.0);
        Self { tokens, cost_usd, waited: 0.0, ..self }
    }

    /// `None` if nothing at all is known: unknown spend is not zero.
    pub fn known_tokens(self) -> Option<u64> {
        (self.tokens > 0 || !self.lacks_tokens).then_some(self.tokens)
    }

    pub fn known_cost(self) -> Option<f64> {
        (self.cost_usd > 0.0 || !self.lacks_cost).then_some(self.cost_usd)
    }
}
