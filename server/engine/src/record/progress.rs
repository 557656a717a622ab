//! What the decision needs to remember of earlier iterations: progress, stalls, repeated trees and flaky verdicts.

use std::collections::{HashMap, HashSet};

use super::{CheckResult, Doubt, DoubtKind, Failure, Findings, Iteration, Metric, Offence, Rollback, Stage, Status};
use crate::git::Commit;

#[derive(Clone, Default)]
pub struct Progress {
    tracks: HashMap<String, Track>,
    /// Each check's verdict on each tree, in this workspace.
    verdicts: HashMap<(String, String), bool>,
    /// Each judge's one judgement of each tree.
    judgements: HashMap<(String, String), CheckResult>,
    trees: HashSet<String>,
    /// Each metric at the baseline, and at its best.
    metrics: HashMap<String, (CheckResult, CheckResult)>,
    /// The commit on which each was at its best, unless that is the baseline's.
    best_commits: HashMap<String, Commit>,
    /// A gain has been made with every check passing. Until then, one made with failing checks need not be beaten.
    has_sound_gain: bool,
    /// The latest iteration that gained, passed and was verified.
    pub best: Option<Best>,
    /// Check files whose edits were undone, as they had made the verdict.
    undone_check_files: HashSet<String>,
    /// The doubts that a prompt has shown the agent, by their kinds and files.
    told_doubts: HashSet<(DoubtKind, String)>,
    /// Iterations in a row without progress.
    pub stalls: u64,
    /// Iterations in a row in which the agent failed.
    pub agent_failures: u64,
    was_blocked: bool,
    pub oscillated: bool,
    pub flaky: Option<String>,
    /// The last iteration is still to be decided on: no new contract and no reopening came after it.
    pub is_current: bool,
}

#[derive(Clone)]
pub struct Best {
    pub commit: Commit,
    pub checks: Vec<CheckResult>,
    pub findings: Findings,
}

/// One check's past.
#[derive(Clone, Default)]
struct Track {
    /// The command, and how many tests it ran, at the baseline that this goes back to.
    origin: (String, Option<usize>),
    has_passed: bool,
    failing: HashSet<String>,
    cleared: HashSet<String>,
    fingerprints: HashSet<String>,
    fewest_failed: Option<usize>,
    tests: usize,
    most_passed: usize,
}

/// What failed. Where no test ran, one file stands for all its errors, so the message tells them apart.
fn identities(check: &CheckResult) -> HashSet<String> {
    let identify = |failure: &Failure| {
        if check.tests == Some(0) { format!("{}: {}", failure.name, failure.message) } else { failure.name.clone() }
    };
    check.failures.iter().map(identify).collect()
}

fn passed(check: &CheckResult) -> usize {
    check.tests.unwrap_or(0).saturating_sub(check.failed)
}

impl Track {
    fn newly_cleared<'a>(&'a self, check: &'a CheckResult) -> impl Iterator<Item = &'a String> {
        // Breaking the build makes the failures disappear too, and so does a listing that is cut short.
        let is_comparable =
            check.tests.unwrap_or(0) >= self.tests && check.failed == check.failures.len() && check.failed > 0;
        let failing = identities(check);
        let is_gone = move |name: &&String| is_comparable && !failing.contains(*name);
        self.failing.iter().filter(is_gone).filter(|name| !self.cleared.contains(*name))
    }

    fn is_advanced_by(&self, check: &CheckResult, is_real_change: bool) -> bool {
        match (check.passed(), check.failed) {
            (true, _) => !self.has_passed,
            (false, _) if check.holdout || check.value().is_some() => false,
            (false, _) if check.is_judge() && self.fewest_failed.is_none() => !check.criteria().is_empty(),
            (false, 0) => is_real_change && !self.has_passed && !self.fingerprints.contains(&check.fingerprint),
            (false, failed) => {
                let is_fewest =
                    check.tests.unwrap_or(0) >= self.tests && self.fewest_failed.is_some_and(|fewest| failed < fewest);
                // A runner may stop at the first group of tests that fails, so a fix may show only as more tests being reached.
                let reaches_further = check.tests > Some(self.tests) && passed(check) > self.most_passed;
                is_fewest || reaches_further || self.newly_cleared(check).next().is_some()
            }
        }
    }

    fn absorb(&mut self, check: &CheckResult) {
        let cleared: Vec<_> = self.newly_cleared(check).cloned().collect();
        self.cleared.extend(cleared);
        self.has_passed |= check.passed();
        self.fingerprints.insert(check.fingerprint.clone());
        if check.passed() {
            self.cleared.extend(self.failing.drain());
        } else if check.failed > 0 && check.tests.unwrap_or(0) >= self.tests {
            self.failing = identities(check);
            self.most_passed = self.most_passed.max(passed(check));
            self.fewest_failed = Some(self.fewest_failed.map_or(check.failed, |fewest| fewest.min(check.failed)));
            self.tests = check.tests.unwrap_or(0);
        }
    }
}

impl Progress {
    /// `is_real_change` says that more than whitespace changed, and `awaits_signal` that green checks do not end the run.
    pub fn is_progress(&self, checks: &[CheckResult], is_real_change: bool, awaits_signal: bool) -> bool {
        let advances = |check: &CheckResult| {
            self.tracks.get(&check.name).is_none_or(|track| track.is_advanced_by(check, is_real_change))
        };
        checks.iter().filter(|check| !check.guardrail).any(advances)
            || (awaits_signal && is_real_change && checks.iter().all(CheckResult::passed))
    }

    /// Whether a metric beats its best, while no other falls and no check breaks.
    pub fn has_gained(&self, checks: &[CheckResult]) -> bool {
        let is_first_sound = !self.has_sound_gain && !checks.iter().any(CheckResult::has_failed);
        let best = |check: &CheckResult| {
            self.metrics.get(&check.name).map(|(first, best)| if is_first_sound { first } else { best })
        };
        let mut metrics = checks.iter().filter(|check| !check.guardrail && check.value().is_some());
        let has_broken = |check: &CheckResult| {
            check.has_failed() && self.tracks.get(&check.name).is_some_and(|track| track.has_passed)
        };
        metrics.clone().any(|check| best(check).is_none_or(|best| best.value().is_none() || check.beats(best)))
            && !metrics.any(|check| best(check).is_some_and(|best| check.falls_behind(best)))
            && !checks.iter().any(has_broken)
    }

    fn note_gain(&mut self, iteration: &Iteration) {
        let is_sound = iteration.checks.iter().all(CheckResult::passed);
        for check in iteration.checks.iter().filter(|check| check.value().is_some()) {
            let (_, best) = self.metrics.entry(check.name.clone()).or_default();
            if (is_sound && !self.has_sound_gain) || check.gain_over(best).is_none_or(|gain| gain > 0.0) {
                *best = check.clone();
                self.best_commits.insert(check.name.clone(), iteration.head.clone());
            }
        }
        self.has_sound_gain |= is_sound;
        if is_sound && iteration.verified {
            self.best = Some(Best {
                commit: iteration.head.clone(),
                checks: iteration.checks.clone(),
                findings: iteration.findings.clone(),
            });
        }
    }

    /// A person has seen the trouble, and wants the loop to go on.
    pub fn start_over(&mut self) {
        self.stalls = 0;
        self.oscillated = false;
        self.is_current = false;
    }

    /// For files that a person has put in the place of the agent's. The counters stand.
    pub fn forget_results(&mut self) {
        *self = Self {
            undone_check_files: std::mem::take(&mut self.undone_check_files),
            told_doubts: std::mem::take(&mut self.told_doubts),
            agent_failures: self.agent_failures,
            ..Self::default()
        };
    }

    /// A metric's best result, and its commit unless that is the baseline's.
    pub fn best_of(&self, name: &str) -> Option<(&CheckResult, Option<&Commit>)> {
        Some((&self.metrics.get(name)?.1, self.best_commits.get(name)))
    }

    /// For work that made no progress.
    pub fn why_no_gain(&self, checks: &[CheckResult]) -> Rollback {
        let has_passed = |check: &CheckResult| self.tracks.get(&check.name).is_some_and(|track| track.has_passed);
        if let Some(check) = checks.iter().find(|check| check.has_failed() && has_passed(check)) {
            return Rollback::BrokeCheck(check.name.clone());
        }
        let shortfalls = checks.iter().filter(|check| !check.guardrail && !check.holdout).filter_map(|check| {
            let (best, _) = self.best_of(&check.name)?;
            let is_worse = check.falls_behind(best);
            Some((
                is_worse,
                Rollback::NoGain { check: check.name.clone(), value: check.value()?, best: best.value()?, is_worse },
            ))
        });
        shortfalls.min_by_key(|(is_worse, _)| !is_worse).map_or(Rollback::NoProgress, |(_, why)| why)
    }

    pub fn has_undone(&self, path: &str) -> bool {
        self.undone_check_files.contains(path)
    }

    pub fn has_told(&self, doubt: &Doubt) -> bool {
        let was_undone = doubt.kind() != DoubtKind::Shortcut && self.has_undone(&doubt.path);
        was_undone || self.told_doubts.contains(&(doubt.kind(), doubt.path.clone()))
    }

    pub fn note_told(&mut self, doubts: &[Doubt]) {
        self.told_doubts.extend(doubts.iter().map(|doubt| (doubt.kind(), doubt.path.clone())));
    }

    pub fn best_metric(&self, name: &str) -> Option<&Metric> {
        self.metrics.get(name).filter(|(_, best)| best.value().is_some())?.1.metric()
    }

    pub fn judgement(&self, name: &str, tree: &str) -> Option<&CheckResult> {
        self.judgements.get(&(name.to_owned(), tree.to_owned()))
    }

    /// Starts from a new baseline. The counters stand.
    pub fn rebase(&mut self, baseline: &[CheckResult], snapshot_tree: &str, head_tree: &str) {
        self.verdicts.clear();
        self.judgements.clear();
        self.flaky = None;
        self.is_current = false;
        self.trees.extend([snapshot_tree.to_owned(), head_tree.to_owned()]);
        let is_known = |check: &CheckResult| {
            let better = |check: &CheckResult| check.metric().map(|metric| metric.better);
            self.metrics
                .get(&check.name)
                .is_some_and(|(first, _)| first.run == check.run && better(first) == better(check))
        };
        let metrics = baseline.iter().filter(|check| check.metric().is_some());
        // A result that was best by other checks is not known to pass these.
        if !metrics.clone().all(is_known)
            || self.best.as_ref().is_some_and(|best| {
                !best.checks.iter().map(|check| &check.run).eq(baseline.iter().map(|check| &check.run))
            })
        {
            self.metrics = metrics.map(|check| (check.name.clone(), (check.clone(), check.clone()))).collect();
            self.best = None;
            self.best_commits.clear();
            self.has_sound_gain = false;
        }
        for check in baseline {
            self.verdicts.insert((check.name.clone(), snapshot_tree.to_owned()), check.passed());
            // A check that now runs other tests cannot be compared with its own past.
            let origin = (check.run.clone(), check.tests);
            if self.tracks.get(&check.name).is_none_or(|track| track.origin != origin) {
                let mut track = Track { origin, ..Track::default() };
                track.absorb(check);
                self.tracks.insert(check.name.clone(), track);
            }
            if check.flaky {
                self.flaky = Some(check.name.clone());
            }
        }
    }

    /// `tree_before` is the tree that the iteration started from.
    pub fn absorb(&mut self, iteration: &Iteration, tree_before: &str) {
        self.is_current = true;
        self.was_blocked = matches!(iteration.status, Status::Blocked | Status::Handoff);
        for check in &iteration.checks {
            // A failure in the verification says that the two places differ, and not that the check is flaky.
            let key = (check.name.clone(), iteration.checked_tree.clone());
            if !check.criteria().is_empty() {
                self.judgements.insert(key, check.clone());
            } else if !check.is_judge()
                && !check.is_pending()
                && check.metric().is_none()
                && check.stage == Stage::Workspace
                && self.verdicts.insert(key, check.passed()) == Some(!check.passed())
            {
                self.flaky = Some(check.name.clone());
            }
            if check.flaky {
                self.flaky = Some(check.name.clone());
            }
            if iteration.kept {
                self.tracks.entry(check.name.clone()).or_default().absorb(check);
            }
        }
        let moved = iteration.violations.iter().filter(|found| matches!(found.offence, Offence::MovedGoalposts(_)));
        self.undone_check_files.extend(moved.filter_map(|found| found.path.clone()));
        if iteration.kept && iteration.gained {
            self.note_gain(iteration);
        }
        let tree = &iteration.head.tree;
        self.oscillated = tree != tree_before && !self.trees.insert(tree.clone()) && iteration.violations.is_empty();
        if !iteration.interrupted {
            self.stalls = if iteration.progress { 0 } else { self.stalls + 1 };
            let has_failed = iteration.agent.output().is_some();
            self.agent_failures = if has_failed { self.agent_failures + 1 } else { 0 };
        }
    }

    /// Forgets what blocked the run, now that the user has mended it. Iterations that it spoiled were no stall.
    pub fn forgive(&mut self) {
        self.stalls = self.stalls.saturating_sub(self.agent_failures.max(self.was_blocked.into()));
        self.agent_failures = 0;
        self.was_blocked = false;
        self.flaky = None;
        self.is_current = false;
    }
}
