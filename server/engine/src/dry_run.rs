//! Looks at a run without calling the agent. A dry run has no journal, so it cannot change the records or any ref.

use std::fs;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

use crate::context::{Context, Task};
use crate::evaluation::{self, Evaluator};
use crate::git::{Change, Listing};
use crate::record::{CheckResult, Event, History, Line, Log, Outputs, Stage, Start, TriedHunk};
use crate::run::contract_event;
use crate::task_list::seen;
use crate::workbench::{Turn, Workbench};
use crate::{prompt, queue};

const JUDGEMENTS_OF_START: usize = 3;

pub struct DryRun<'a> {
    /// Its outputs go to a folder that is thrown away.
    pub context: Context<'a>,
    pub history: History,
    /// Of the run that it looks at.
    pub records: Outputs,
    pub listing: Option<Listing>,
}

/// How one check behaves when nothing changes.
#[derive(Debug)]
pub struct Probe {
    /// Never empty. A judge's are its verdicts on work that it should turn down.
    pub results: Vec<CheckResult>,
}

impl Probe {
    pub fn passes(&self) -> usize {
        self.results.iter().filter(|result| result.passed()).count()
    }

    /// A judge has passed work that it should have turned down.
    pub fn is_too_lenient(&self) -> bool {
        self.results[0].is_judge() && self.passes() > 0
    }

    pub fn is_flaky(&self) -> bool {
        (1..self.results.len()).contains(&self.passes())
    }
}

fn probe_judges(evaluator: &Evaluator, rolled_back: &[Vec<Change>]) -> Result<Vec<Probe>> {
    let start = &evaluator.history.start.snapshot;
    let mut refused = Vec::new();
    for changes in rolled_back {
        refused.push(evaluator.context.repo.with_files(start, &Vec::from_iter(changes.iter().map(Change::outcome)))?);
    }
    let mut probes = Vec::new();
    for plan in evaluator.bench.plans.iter().filter(|plan| plan.turn == Turn::Judge) {
        // The untouched start breaks no guardrail.
        let starts = std::iter::repeat_n(start, if plan.is_guardrail { 0 } else { JUDGEMENTS_OF_START });
        let mut results = Vec::new();
        for commit in starts.chain(&refused) {
            results.extend(evaluator.judge(plan, commit)?);
        }
        if !results.is_empty() {
            probes.push(Probe { results });
        }
    }
    Ok(probes)
}

impl DryRun<'_> {
    pub fn next_prompt(mut self) -> Result<String> {
        if self.context.contract.spec.has("queue") {
            self.take_next_task()?;
        }
        let bench = self.workbench()?;
        Ok(prompt::for_iteration(&self.context, &self.history, &self.records, &bench.workspace.folder)?.whole)
    }

    /// The baseline is the first of the `runs`. `rolled_back` holds the changes of iterations that a run has refused.
    pub fn probe(mut self, runs: usize, rolled_back: &[Vec<Change>]) -> Result<Vec<Probe>> {
        let spec = &self.context.contract.spec;
        if spec.has("queue") && spec.queue.planner.is_none() {
            self.take_next_task()?;
        }
        let mut bench = self.workbench()?;
        let mut probes: Vec<_> =
            self.history.checks.iter().map(|first| Probe { results: vec![first.clone()] }).collect();
        let mut evaluator =
            Evaluator { context: &self.context, history: &self.history, bench: &mut bench, iteration: 0 };
        for _ in 1..runs {
            probes.iter_mut().zip(evaluator.check_head()?).for_each(|(probe, result)| probe.results.push(result));
        }
        probes.retain(|probe| !probe.results[0].is_judge());
        if runs > 1 {
            probes.extend(probe_judges(&evaluator, rolled_back)?);
        }
        Ok(probes)
    }

    /// The first check that fails on a commit.
    pub fn first_failure(mut self, commit: &str) -> Result<Option<CheckResult>> {
        let mut bench = self.workbench()?;
        let iteration = self.history.iterations.max(1);
        let mut evaluator = Evaluator { context: &self.context, history: &self.history, bench: &mut bench, iteration };
        Ok(evaluator.first_failure(commit, Stage::CleanCheckout, &[])?.map(|(_, check)| check))
    }

    pub fn try_hunks(mut self, budget: Duration) -> Result<Vec<TriedHunk>> {
        let mut bench = self.workbench()?;
        let iteration = self.history.iterations;
        Evaluator { context: &self.context, history: &self.history, bench: &mut bench, iteration }.try_hunks(budget)
    }

    pub fn lists_tasks_unknown_to(self, log: &Log) -> Result<bool> {
        let listed = queue::read_list(&self.context, &self.history, false)?;
        Ok(seen::has_unknown_task(log, &self.context.contract.spec, &listed))
    }

    fn imagine(&mut self, event: Event) {
        self.history.absorb(Line::new(self.history.elapsed, self.history.spend, event));
    }

    fn workbench(&mut self) -> Result<Workbench> {
        let contract = self.context.contract;
        ensure!(
            !self.context.awaits_approval || contract.spec.guardrail.sandbox.get(),
            "with `sandbox = false`, nothing runs until the start is approved: use `loopspec run`, then `loopspec approve`"
        );
        if self.history.contract.as_ref() != Some(&contract.version) {
            self.imagine(contract_event(&self.context));
        }
        let (bench, baseline) = evaluation::prepare(&self.context, &self.history, self.listing.take())?;
        if let Some(baseline) = baseline {
            self.imagine(Event::Baseline(baseline));
        }
        Ok(bench)
    }

    /// Turns the dry run of a queue into that of the item which would be next.
    fn take_next_task(&mut self) -> Result<()> {
        let scratch = self.context.outputs.0.clone();
        let start = Start { snapshot: self.history.head.clone(), ..self.history.start.clone() };
        let mut own = None;
        let task = if let Some(item) = self.history.items.values().find(|item| item.ending.is_none()) {
            let task = Task::of(item, &self.records.0);
            own = Some(Log::read(&item.dir_in(&self.records.0))?).filter(|log| !log.is_empty());
            task
        } else {
            self.first_unknown_task(scratch.join("item"))?
        };
        let earlier = queue::earlier_items(&self.context, &self.history);
        self.context.task = Some(Task { earlier, ..task });
        self.context.workspace_dir = scratch.join("item-workspace");
        match own {
            Some(log) => {
                self.records = log.outputs();
                self.history = History::clone(&log.history);
            }
            None => {
                self.history = History::default();
                self.imagine(Event::Started(start));
            }
        }
        Ok(())
    }

    fn first_unknown_task(&self, file: std::path::PathBuf) -> Result<Task> {
        let context = &self.context;
        let items = &self.history.items;
        if context.contract.spec.queue.planner.is_some() {
            ensure!(!items.is_empty(), "the planner has not listed the items yet: `loopspec step` asks it");
            anyhow::bail!("the queue has no open item");
        }
        let mut listed = queue::read_list(context, &self.history, false)?.into_iter();
        let (_, entry) = listed
            .find(|(key, _)| !items.values().any(|item| item.key == *key))
            .context("the queue has no open item")?;
        fs::write(&file, context.clean(&entry.body))?;
        Ok(Task { id: context.clean(&entry.id), title: context.clean(&entry.title), file, earlier: Vec::new() })
    }
}
