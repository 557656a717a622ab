//! A run as one HTML page that needs no network. The template escapes every value.

mod chart;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use anyhow::Result;
use askama::Template;
use loopspec_spec::prices;

use chart::{Chart, Sample};

use loopspec_engine::record::{CheckResult, Event, Iteration, Line, Outputs};
use loopspec_engine::{Loop, text};

use crate::{IterationView, RunView};

const MAX_ITERATIONS: usize = 200;
const MAX_DIFF_BYTES: usize = 64 * 1024;

#[derive(Template)]
#[template(path = "report.html")]
struct Page {
    run: RunView,
    charts: Vec<Chart>,
    /// The latest first.
    rounds: Vec<Round>,
    /// For a queue, each item's whole change.
    changes: BTreeMap<usize, Vec<DiffLine>>,
}

struct Round {
    iteration: IterationView,
    diff: Vec<DiffLine>,
}

struct DiffLine {
    class: &'static str,
    text: String,
}

fn diff_lines(patch: &str) -> Vec<DiffLine> {
    let classes = [
        ("diff ", "file"),
        ("+++", "meta"),
        ("---", "meta"),
        ("index ", "meta"),
        ("@@", "meta"),
        ("+", "added"),
        ("-", "removed"),
    ];
    let line = |text: &str| DiffLine {
        class: classes.iter().find(|(start, _)| text.starts_with(start)).map_or("", |found| found.1),
        text: text.to_owned(),
    };
    text::plain(&text::shorten(patch, MAX_DIFF_BYTES)).lines().map(line).collect()
}

#[derive(Default)]
struct Series {
    failures: Vec<Sample>,
    metrics: BTreeMap<String, Vec<Sample>>,
    dollars: Vec<Sample>,
    tokens: Vec<Sample>,
    latest: VecDeque<Iteration>,
}

impl Series {
    fn absorb(&mut self, line: &Line) {
        let (iteration, is_kept, checks) = match &line.event {
            Event::Baseline(baseline) if self.dollars.is_empty() => (0, true, &baseline.checks),
            Event::Iteration(iteration) => (iteration.number, iteration.kept, &iteration.checks),
            Event::Item { item, checks, .. } if item.ending.is_some() && !checks.is_empty() => {
                (self.dollars.len() as u64 + 1, true, &Vec::new())
            }
            _ => return,
        };
        let sample = |value, is_kept| Sample { iteration, value, is_kept };
        let failing = |check: &CheckResult| if check.has_failed() { check.failed.max(1) } else { 0 };
        if !checks.is_empty() {
            self.failures.push(sample(checks.iter().map(failing).sum::<usize>() as f64, is_kept));
        }
        for (name, value) in checks.iter().filter_map(|check| Some((&check.name, check.value()?))) {
            self.metrics.entry(name.clone()).or_default().push(sample(value, is_kept));
        }
        self.dollars.push(sample(line.spend.cost_usd, true));
        self.tokens.push(sample(line.spend.tokens as f64, true));
        if let Event::Iteration(iteration) = &line.event {
            self.latest.push_front(*iteration.clone());
            self.latest.truncate(MAX_ITERATIONS);
        }
    }

    fn charts(&self) -> Vec<Chart> {
        let metrics = self.metrics.iter().map(|(name, samples)| Chart::new(name, samples, false, text::number));
        let spend = Chart::new("Spend so far", &self.dollars, true, prices::dollars)
            .or_else(|| Chart::new("Tokens so far", &self.tokens, true, prices::tokens));
        [Chart::new("Failures", &self.failures, true, text::number)]
            .into_iter()
            .chain(metrics)
            .chain([spend])
            .flatten()
            .collect()
    }
}

/// The page of a run, or of one of its items, and its usual place beside the records.
pub fn report(runs: &Loop, item: Option<usize>) -> Result<(String, PathBuf)> {
    let mut series = Series::default();
    let status = runs.replay(item, &mut |line| series.absorb(line))?;
    let mut changes = BTreeMap::new();
    for item in status.history.items.values().filter(|item| item.has_changes).take(MAX_ITERATIONS) {
        changes.insert(item.number, diff_lines(&runs.patch_of_item(&status, item)?));
    }
    let outputs = Outputs(status.dir.clone());
    let round = |iteration: &Iteration| Round {
        iteration: IterationView::new(iteration),
        diff: diff_lines(&outputs.diff(iteration.number)),
    };
    let path = status.dir.join("report.html");
    let page = Page {
        run: RunView::new(status),
        charts: series.charts(),
        rounds: series.latest.iter().map(round).collect(),
        changes,
    };
    Ok((page.render()?, path))
}
