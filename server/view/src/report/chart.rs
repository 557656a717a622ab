//! A line of values over iterations, laid out for an SVG of 320 by 140.

const LEFT: f64 = 54.0;
const RIGHT: f64 = 310.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 116.0;
const LABEL_ROOM: usize = 46;
const DIGIT_WIDTH: usize = 8;
/// More dots than this would run into each other.
const MAX_DOTS: usize = 80;

pub struct Sample {
    pub iteration: u64,
    pub value: f64,
    pub is_kept: bool,
}

pub struct Dot {
    pub x: String,
    pub y: String,
    pub label: String,
    pub is_kept: bool,
}

pub struct Chart {
    pub title: String,
    /// Through the samples that were kept.
    pub line: String,
    pub dots: Vec<Dot>,
    pub top: String,
    pub bottom: String,
    pub last: u64,
    /// How much more room than usual the labels need on the left.
    pub margin: usize,
    pub has_rollbacks: bool,
}

impl Chart {
    /// A count or a total starts from zero, and a metric from its least value.
    pub fn new(title: &str, samples: &[Sample], starts_at_zero: bool, show: fn(f64) -> String) -> Option<Self> {
        let values = || samples.iter().map(|sample| sample.value);
        let lowest = values().reduce(f64::min)?;
        let least = if starts_at_zero { lowest.min(0.0) } else { lowest };
        let most = values().reduce(f64::max)?;
        if starts_at_zero && most <= 0.0 {
            return None;
        }
        let last = samples.last()?.iteration;
        let dot = |sample: &Sample| Dot {
            x: format!("{:.1}", LEFT + (RIGHT - LEFT) * sample.iteration as f64 / last.max(1) as f64),
            y: format!(
                "{:.1}",
                if most > least { BOTTOM - (BOTTOM - TOP) * (sample.value - least) / (most - least) } else { TOP }
            ),
            label: format!("{}: {}", sample.iteration, show(sample.value)),
            is_kept: sample.is_kept,
        };
        let line = samples
            .iter()
            .filter(|sample| sample.is_kept)
            .map(dot)
            .map(|dot| format!("{},{} ", dot.x, dot.y))
            .collect();
        let dots: Vec<_> = if samples.len() <= MAX_DOTS { samples.iter().map(dot).collect() } else { Vec::new() };
        let bottom = if most > least { show(least) } else { String::new() };
        let top = show(most);
        let margin = (top.len().max(bottom.len()) * DIGIT_WIDTH).saturating_sub(LABEL_ROOM);
        let has_rollbacks = dots.iter().any(|dot| !dot.is_kept);
        Some(Self { title: title.to_owned(), line, dots, top, bottom, last, margin, has_rollbacks })
    }
}
