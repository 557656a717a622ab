use loopspec_spec::{Analysis, NoFiles};
use proptest::prelude::*;

use super::*;
use crate::git::Commit;
use crate::record::*;

/// A check that fails with one named failure for each letter. `?` and what follows is output that names none.
fn check(failing: &str) -> CheckResult {
    let names = failing.chars().take_while(|letter| *letter != '?');
    let failures: Vec<_> = names.map(|name| Failure { name: name.into(), ..Failure::default() }).collect();
    let outcome = if failing.is_empty() { CheckOutcome::Passed } else { CheckOutcome::Exited(1) };
    CheckResult {
        name: "c".into(),
        outcome,
        failed: failures.len(),
        failures,
        fingerprint: failing.into(),
        ..Default::default()
    }
}

fn commit(tree: u8) -> Commit {
    Commit { id: tree.to_string(), tree: tree.to_string() }
}

#[derive(Clone, Debug, Default)]
struct Turn {
    tree: u8,
    failing: String,
    done: bool,
    unverified: bool,
    agents_own: bool,
    crashed: bool,
}

fn turn(tree: u8, failing: &str) -> Turn {
    Turn { tree, failing: failing.into(), ..Turn::default() }
}

/// Plays `turns` from the tree 0 until the run ends, and gives the reason and the number of iterations.
fn play(settings: &str, at_start: &str, turns: impl IntoIterator<Item = Turn>) -> (Option<Reason>, u64) {
    let spec = Analysis::new(settings.to_owned(), &NoFiles).spec;
    let limits = Limits::new(&spec, None);
    let mut history = History::default();
    let add = |history: &mut History, event| history.absorb(Line::new(0.0, Default::default(), event));
    let baseline = Baseline { checks: vec![check(at_start)], ..Baseline::default() };
    add(&mut history, Event::Started(Start { snapshot: commit(0), ..Start::default() }));
    add(&mut history, Event::Baseline(baseline.clone()));
    for turn in turns {
        if ending(limits, &history).is_some() {
            break;
        }
        let (number, head) = (history.iterations + 1, commit(turn.tree));
        let checks =
            vec![CheckResult { weakness: turn.agents_own.then_some(Weakness::AgentsTests), ..check(&turn.failing) }];
        let iteration = Iteration {
            number,
            status: if turn.done { Status::Done } else { Status::Continue },
            agent: if turn.crashed {
                AgentEnding::Failed { exit: 1, output: String::new() }
            } else {
                AgentEnding::Finished
            },
            kept: true,
            progress: history.progress.is_progress(&checks, head != history.head, limits.awaits_signal(&baseline)),
            verified: !turn.unverified,
            checks,
            checked_tree: head.tree.clone(),
            head,
            ..Iteration::default()
        };
        add(&mut history, Event::IterationStarted { number });
        add(&mut history, Event::Iteration(iteration.into()));
    }
    (ending(limits, &history).map(|ending| ending.reason()), history.iterations)
}

const TEN: &str = "backstop.max_iterations = 10";

#[test]
fn success_on_the_last_iteration_wins_over_the_cap() {
    let cap = "backstop.max_iterations = 2";
    assert_eq!(play(cap, "ab", [turn(1, "a"), turn(2, "")]), (Some(Reason::ChecksPassed), 2));
    assert_eq!(play(cap, "ab", [turn(1, "a"), turn(2, "a")]), (Some(Reason::MaxIterations), 2));
}

#[test]
fn clearing_one_failure_at_a_time_is_progress_and_trading_them_is_not() {
    let clearing = ["bcde", "cde", "de", "e", ""].into_iter().zip(1..).map(|(failing, tree)| turn(tree, failing));
    assert_eq!(play(TEN, "abcde", clearing), (Some(Reason::ChecksPassed), 5));
    let trading = ["b", "a"].into_iter().cycle().zip(1..20).map(|(failing, tree)| turn(tree, failing));
    assert_eq!(play(TEN, "a", trading), (Some(Reason::NoProgress), 5));
}

#[test]
fn new_output_is_progress_only_after_a_change() {
    assert_eq!(play(TEN, "?0", (1..20).map(|n| turn(n, &format!("?{n}")))), (Some(Reason::MaxIterations), 10));
    assert_eq!(play(TEN, "?0", (1..20).map(|n| turn(0, &format!("?{n}")))), (Some(Reason::NoProgress), 3));
}

#[test]
fn a_green_start_waits_for_the_signal_and_proves_nothing() {
    let turns = (1..6).map(|tree| Turn { done: tree == 5, ..turn(tree, "") });
    assert_eq!(play(TEN, "", turns), (Some(Reason::Unproven), 5));
    assert_eq!(play(&format!("{TEN}\nstop.when = 'checks-pass'"), "", [turn(1, "")]), (Some(Reason::AlreadyDone), 0));
}

#[test]
fn returning_trees_flipping_verdicts_and_crashes_are_told_apart() {
    assert_eq!(play(TEN, "a", [turn(1, "a"), turn(0, "a")]), (Some(Reason::Oscillation), 2));
    assert_eq!(play(TEN, "a", [turn(1, "a"), turn(1, "")]), (Some(Reason::FlakyCheck), 2));
    assert_eq!(play(TEN, "a", vec![Turn { crashed: true, ..turn(0, "a") }; 5]), (Some(Reason::AgentError), 3));
}

fn any_turn() -> impl Strategy<Value = Turn> {
    (0..6u8, "(a?b?c?|\\?[0-9])", any::<[bool; 4]>()).prop_map(
        |(tree, failing, [done, unverified, agents_own, crashed])| Turn {
            tree,
            failing,
            done,
            unverified,
            agents_own,
            crashed,
        },
    )
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn it_always_ends_and_never_succeeds_without_evidence(
        cap in 1..12u64,
        when in "auto|signal|checks-pass",
        at_start in "a?b?",
        turns in prop::collection::vec(any_turn(), 12),
    ) {
        let (reason, used) = play(&format!("backstop.max_iterations = {cap}\nstop.when = '{when}'"), &at_start, turns.clone());
        prop_assert!(reason.is_some() && used <= cap);
        if reason == Some(Reason::AlreadyDone) {
            prop_assert!(at_start.is_empty() && when == "checks-pass" && used == 0);
        } else if reason.map(Reason::outcome) == Some(Outcome::Autonomous) {
            let last = &turns[used as usize - 1];
            prop_assert!(!at_start.is_empty() && last.failing.is_empty() && last.tree != 0);
            prop_assert!(!last.unverified && !last.agents_own && (last.done || when != "signal"));
        }
    }
}
