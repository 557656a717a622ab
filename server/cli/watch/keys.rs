//! What each key of the live screen does.

use anyhow::{Context, Result, ensure};
use loopspec_engine::{Addressee, Answer, Approval, Delivery, Loop, Selection, text};
use loopspec_view::{WaitingView, steering};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::board::{Board, Mode, shown_lines};
use crate::args::RunArgs;
use crate::specs::contract_of;
use crate::steering::start_runner;

const PAGE_LINES: usize = 10;

pub fn hints(mode: &Mode) -> &'static str {
    match mode {
        Mode::Looking => "t tell · s stop · r run · d diff · a approve · tab next loop · ↑↓ log · q leave",
        Mode::Telling(_) => "enter send · esc cancel",
        Mode::Diff(_) => "↑↓ pgup pgdn scroll · esc back",
        Mode::Approving(_) => "y approve and go on · ↑↓ scroll · esc back",
        Mode::Stopping => "a stop after this iteration · n stop now, undoing it · esc back",
    }
}

pub fn paste(board: &mut Board, pasted: &str) {
    if let Mode::Telling(note) = &mut board.mode {
        *note += &text::plain(&pasted.replace('\r', "\n"));
    }
}

pub fn press(board: &mut Board, key: KeyEvent) {
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        board.is_closed |= key.code == KeyCode::Char('c');
        return;
    }
    board.message.clear();
    if let Err(error) = act(board, key.code) {
        board.message = format!("error: {error:#}");
    }
}

fn act(board: &mut Board, key: KeyCode) -> Result<()> {
    let is_looking = matches!(board.mode, Mode::Looking);
    match (&mut board.mode, key) {
        (Mode::Looking, KeyCode::Char('q')) => board.is_closed = true,
        (Mode::Telling(note), KeyCode::Char(letter)) => note.push(letter),
        (Mode::Telling(note), KeyCode::Backspace) => drop(note.pop()),
        (_, KeyCode::Esc | KeyCode::Char('q')) => enter(board, Mode::Looking),
        (_, KeyCode::Up | KeyCode::PageUp | KeyCode::Down | KeyCode::PageDown) => {
            let lines = if matches!(key, KeyCode::Up | KeyCode::Down) { 1 } else { PAGE_LINES };
            // The log is counted from its end.
            let goes_further = matches!(key, KeyCode::Up | KeyCode::PageUp) == is_looking;
            board.scroll = if goes_further { board.scroll + lines } else { board.scroll.saturating_sub(lines) };
        }
        (Mode::Looking, KeyCode::Tab) => {
            board.selected = (board.selected + 1) % board.loops.len().max(1);
            board.scroll = 0;
        }
        _ => act_on_loop(board, key)?,
    }
    Ok(())
}

fn enter(board: &mut Board, mode: Mode) {
    (board.mode, board.scroll) = (mode, 0);
}

fn act_on_loop(board: &mut Board, key: KeyCode) -> Result<()> {
    let Some(watched) = board.current() else { return Ok(()) };
    let runs = &watched.runs;
    let done = |message: &str| (Mode::Looking, message.to_owned());
    let (mode, message) = match (&board.mode, key) {
        (Mode::Looking, KeyCode::Char('t')) => (Mode::Telling(String::new()), String::new()),
        (Mode::Looking, KeyCode::Char('s')) if watched.is_running() => (Mode::Stopping, String::new()),
        (Mode::Looking, KeyCode::Char('s')) => done(&steering::stopped(0, false)),
        (Mode::Looking, KeyCode::Char('r')) => start_runner(runs, &RunArgs::default()).map(|()| done(""))?,
        (Mode::Looking, KeyCode::Char('d')) => {
            let mut patch = Vec::new();
            runs.diff(&Selection::default(), false, &mut patch)?;
            ensure!(!patch.is_empty(), "the run has changed nothing yet");
            (Mode::Diff(shown_lines(&String::from_utf8_lossy(&patch))), String::new())
        }
        (Mode::Looking, KeyCode::Char('a')) => {
            let waiting = watched.view.waiting.iter().find(|waiting| waiting.facts.takes_approval());
            (Mode::Approving(waiting.context("nothing waits for your approval")?.clone().into()), String::new())
        }
        (Mode::Telling(note), KeyCode::Enter) => match runs.tell(note, None, contract_of(runs).ok().as_ref())? {
            Delivery::NextRun => done("Noted. Press r to run the loop with it."),
            delivery => done(steering::told(delivery)),
        },
        (Mode::Approving(shown), KeyCode::Char('y')) => approve(runs, shown).map(|()| done("Approved."))?,
        (Mode::Stopping, KeyCode::Char('a')) => done(&steering::stopped(runs.stop_after()?.into(), true)),
        (Mode::Stopping, KeyCode::Char('n')) => done(&steering::stopped(runs.stop()?.into(), false)),
        _ => return Ok(()),
    };
    enter(board, mode);
    board.message = message;
    Ok(())
}

fn approve(runs: &Loop, shown: &WaitingView) -> Result<()> {
    let waiting = runs.status()?.map(|status| status.waiting()).unwrap_or_default();
    ensure!(
        waiting.iter().any(|now| now.token() == shown.facts.token()),
        "the question has changed: press esc, and read it again"
    );
    let addressee = shown.facts.item.map_or(Addressee::TheOnlyOne, Addressee::Item);
    let status = runs.answer(&Answer::Approve(Approval::Plain), addressee, Some(&contract_of(runs)?))?;
    if status.is_finished() { Ok(()) } else { start_runner(runs, &RunArgs::default()) }
}
