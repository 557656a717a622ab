//! `watch`: a live screen of every loop of the repository. It only reads their records, so it slows no run.

mod board;
mod draw;
mod keys;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use loopspec_engine::Project;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};
use ratatui::crossterm::execute;

use self::board::Board;
use crate::specs;

const FRAME: Duration = Duration::from_millis(200);

pub fn run(spec: Option<PathBuf>) -> Result<u8> {
    ensure!(io::stdout().is_terminal(), "`watch` needs a terminal: `loopspec log -f` prints plain text");
    let project = spec.as_deref().map_or_else(|| Project::around(Path::new(".")), Project::of_spec);
    let first = spec.map(|spec| specs::runs_of(Some(spec))).transpose()?;
    let mut board = Board::new(project, first.as_ref())?;
    let mut terminal = ratatui::try_init()?;
    // Pasted text must never be read as keys.
    execute!(io::stdout(), event::EnableBracketedPaste).ok();
    let outcome = show(&mut terminal, &mut board);
    execute!(io::stdout(), event::DisableBracketedPaste).ok();
    ratatui::try_restore().ok();
    outcome.map(|()| 0)
}

fn show(terminal: &mut DefaultTerminal, board: &mut Board) -> Result<()> {
    // Only then is there still a terminal to restore. A hang-up must end the process, which would else read on for ever.
    let is_interrupted = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGTERM, Arc::clone(&is_interrupted))?;
    while !board.is_closed && !is_interrupted.load(Ordering::Relaxed) {
        board.refresh()?;
        terminal.draw(|frame| draw::screen(frame, board))?;
        let mut patience = FRAME;
        while !board.is_closed && event::poll(patience)? {
            match event::read()? {
                Event::Key(key) if key.is_press() => keys::press(board, key),
                Event::Paste(text) => keys::paste(board, &text),
                _ => {}
            }
            patience = Duration::ZERO;
        }
    }
    Ok(())
}
