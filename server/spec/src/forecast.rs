//! What the planned iterations will use: by the spec's estimate until an iteration has been measured.

use crate::Spec;
use crate::format::Agent;
use crate::prices::{self, SAMPLE, sample_price};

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

    pub fn tokens_each(&self) -> Option<f64> {
        let estimate = || Some(self.spec.budget.tokens_per_iteration.get()?.0 as f64 * self.callers().count() as f64);
        self.measured.and_then(|measured| measured.tokens).or_else(estimate)
    }

    pub fn cost_each(&self) -> Option<f64> {
        self.measured.and_then(|measured| measured.cost_usd).or_else(|| {
            let samples = self.spec.budget.tokens_per_iteration.get()?.0 as f64 / SAMPLE.counted() as f64;
            let price = |agent: &Agent| agent.own_price(SAMPLE).or_else(|| sample_price(agent.likely_model()?));
            Some(self.callers().map(price).sum::<Option<f64>>()? * samples)
        })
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
        let tokens = self.tokens_each()?;
        let count = self.iterations as f64;
        let agent = &self.spec.agent;
        let mut text =
            if self.is_measured() { "As measured" } else { "As estimated, with a tenth of the tokens as output" }
                .to_owned();
        if !self.is_measured()
            && agent.price.is_absent()
            && let Some(model) = agent.likely_model()
        {
            text += &format!(", at the price of {}", model.escape_debug());
        }
        text += &format!(": {count} × {} = {} tokens", prices::tokens(tokens), prices::tokens(tokens * count));
        if let Some(cost) = self.cost_each() {
            text += &format!(", and {count} × {} = {}", prices::dollars(cost), prices::dollars(cost * count));
        }
        Some(text + ".")
    }
}
