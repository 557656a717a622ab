//! What the planned iterations will use: by the spec's estimate until an iteration has been measured.

use crate::Spec;
use crate::format::{Agent, Output};
use crate::prices::{self, SAMPLE, sample_price};

/// For each call of an agent that reports its usage, until the spec or a run says better.
const ASSUMED_TOKENS: f64 = 60_000.0;

/// The mean of a run's iterations, judges included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measured {
    pub tokens: Option<f64>,
    pub cost_usd: Option<f64>,
    pub seconds: f64,
}

pub struct Forecast<'a> {
    spec: &'a Spec,
    measured: Option<Measured>,
    /// Over all of a queue's items.
    pub iterations: u64,
}

impl<'a> Forecast<'a> {
    pub fn new(spec: &'a Spec, measured: Option<Measured>) -> Option<Self> {
        let cap = spec.backstop.max_iterations.get()?;
        let planned = spec.budget.iterations.unwrap_or(cap).min(cap).0;
        Some(Self {
            spec,
            measured,
            iterations: planned.saturating_mul(spec.queue.max_items.map_or(1, |items| items.0)),
        })
    }

    /// The agent that does the work, then each judge. Each is taken to use `tokens_per_iteration`.
    pub fn callers(&self) -> impl Iterator<Item = &'a Agent> {
        let spec = self.spec;
        let judges = spec
            .checks()
            .filter(|check| !check.rubric.is_empty())
            .map(|check| check.judge.as_deref().unwrap_or(&spec.agent));
        [&spec.agent.value].into_iter().chain(judges)
    }

    fn tokens_per_call(&self) -> Option<f64> {
        let assumed = (self.spec.agent.dialect() != Output::Text).then_some(ASSUMED_TOKENS);
        self.spec.budget.tokens_per_iteration.map(|tokens| tokens.0 as f64).or(assumed)
    }

    /// Neither the spec nor a run says what an iteration uses.
    pub fn is_assumed(&self) -> bool {
        !self.is_measured() && self.spec.budget.tokens_per_iteration.is_none()
    }

    /// A model in use whose price neither the spec nor the price list has. It is empty if the spec names none.
    pub fn unpriced_model(&self) -> Option<&'a str> {
        let is_unpriced =
            |agent: &&Agent| agent.own_price(SAMPLE).or_else(|| sample_price(agent.likely_model()?)).is_none();
        self.callers().find(is_unpriced).map(|agent| agent.model.text().unwrap_or_default())
    }

    /// As in "about 600k tokens · $2.52".
    pub fn brief(&self) -> Option<String> {
        let count = self.iterations as f64;
        let cost = self.cost_each().map_or("no price is known".to_owned(), |each| prices::dollars(each * count));
        Some(format!("about {} tokens · {cost}", prices::tokens(self.tokens_each()? * count)))
    }

    pub fn tokens_each(&self) -> Option<f64> {
        let estimate = || Some(self.tokens_per_call()? * self.callers().count() as f64);
        self.measured.and_then(|measured| measured.tokens).or_else(estimate)
    }

    pub fn cost_each(&self) -> Option<f64> {
        let cost = self.measured.and_then(|measured| measured.cost_usd).or_else(|| {
            let samples = self.tokens_per_call()? / SAMPLE.counted() as f64;
            let price = |agent: &Agent| agent.own_price(SAMPLE).or_else(|| sample_price(agent.likely_model()?));
            Some(self.callers().map(price).sum::<Option<f64>>()? * samples)
        })?;
        // As it is printed, so that the printed factors multiply out.
        Some((cost * 1e4).round() / 1e4)
    }

    /// The pause, and the work if it has been measured.
    pub fn seconds_each(&self) -> f64 {
        self.spec.budget.cadence.0.0.as_secs_f64() + self.measured.map_or(0.0, |measured| measured.seconds)
    }

    pub fn is_measured(&self) -> bool {
        self.measured.is_some_and(|measured| measured.tokens.is_some())
    }

    /// How the forecast is worked out, as a sentence.
    pub fn arithmetic(&self) -> Option<String> {
        let tokens = self.tokens_each()?.round();
        let count = self.iterations as f64;
        let agent = &self.spec.agent;
        let mut text =
            if self.is_measured() { "As measured" } else { "As estimated, with a tenth of the tokens as output" }
                .to_owned();
        if !self.is_measured()
            && agent.price.is_absent()
            && self.cost_each().is_some()
            && let Some(model) = agent.likely_model()
        {
            text += &format!(", at the price of {}", model.escape_debug());
        }
        let each = if tokens % 100.0 == 0.0 && tokens < 1e6 { prices::tokens(tokens) } else { tokens.to_string() };
        text += &format!(": {count} × {each} = {} tokens", prices::tokens(tokens * count));
        match (self.cost_each(), self.unpriced_model().unwrap_or_default()) {
            (Some(cost), _) => {
                let is_in_cents = (cost * 1e4).round() % 100.0 == 0.0;
                let each = if is_in_cents { prices::dollars(cost) } else { format!("${cost:.4}") };
                text += &format!(", and {count} × {each} = {}.", prices::dollars(cost * count));
            }
            (None, "") => text += ". No price is known: set `agent.model` or `agent.price`.",
            (None, model) => text += &format!(". No price is known for {}: set `agent.price`.", model.escape_debug()),
        }
        if self.is_assumed() {
            text += " The tokens are assumed: `budget.tokens_per_iteration` takes your own estimate.";
        }
        Some(text)
    }
}
