//! Draws the live screen. A line of the log is cut and never wrapped, so that output cannot start a line of its own.

use loopspec_engine::record::{Liveness, Phase};
use loopspec_engine::text;
use loopspec_view::{RunView, Tone, phase_line, usages};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, LineGauge, Paragraph, Wrap};

use super::board::{Board, Mode, Watched, shown_lines};
use super::keys;

/// From this width on, the log stands beside the rest.
const WIDE: u16 = 140;
const MAX_LISTED_LOOPS: usize = 5;
/// A run that uses more of a cap than this is close to it.
const NEAR_CAP: f64 = 0.8;

pub fn screen(frame: &mut Frame, board: &mut Board) {
    let footer = footer(board, frame.area().width.into());
    let heights = [Length(board.loops.len().min(MAX_LISTED_LOOPS) as u16), Fill(1), Length(footer.len() as u16)];
    let [top, body, bottom] = Layout::vertical(heights).areas(frame.area());
    let skipped = (board.selected + 1).saturating_sub(MAX_LISTED_LOOPS);
    frame.render_widget(Paragraph::new(loop_lines(board)).scroll((skipped as u16, 0)), top);
    frame.render_widget(Paragraph::new(footer), bottom);
    let Some(watched) = board.loops.get(board.selected) else {
        return frame.render_widget("No loop has run here yet. `loopspec run --detach` starts one.", body);
    };
    match &board.mode {
        Mode::Diff(lines) => {
            board.scroll = board.scroll.min(lines.len().saturating_sub(1));
            let shown: Vec<_> =
                lines[board.scroll..].iter().take(body.height.into()).map(|line| diff_line(line)).collect();
            frame.render_widget(Paragraph::new(shown).block(section("diff")), body);
        }
        Mode::Approving(question) => {
            let mut lines = vec![Line::from(format!("{} {}", question.heading(), question.request)).bold()];
            lines.extend(shown_lines(&question.detail).into_iter().map(Line::from));
            let doubts = watched.view.open_doubts().filter(|doubt| doubt.item == question.facts.item);
            lines.extend(doubts.map(|doubt| Line::from(doubt.one_line()).yellow()));
            let page = Paragraph::new(lines).wrap(Wrap { trim: false }).scroll((board.scroll as u16, 0));
            frame.render_widget(page.block(section(&watched.view.name)), body);
        }
        _ => dashboard(frame, watched, &mut board.scroll, body),
    }
}

fn section(title: &str) -> Block<'static> {
    Block::new().borders(Borders::TOP).border_style(Style::new().dim()).title(format!("─ {title} "))
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Good => Style::new().green(),
        Tone::Warning => Style::new().yellow(),
        Tone::Bad => Style::new().red(),
        Tone::Pending => Style::new(),
    }
}

fn marked(tone: Tone, words: &str) -> Line<'static> {
    Line::from(vec![Span::styled(tone.mark(), style(tone)), format!(" {}", text::one_line(words, 400)).into()])
}

fn at_work(words: &str) -> Line<'static> {
    Line::from(vec!["●".cyan(), format!(" {}", text::one_line(words, 400)).into()])
}

fn loop_lines(board: &Board) -> Vec<Line<'static>> {
    let line = |(index, Watched { view, .. }): (usize, &Watched)| {
        let words = format!("{}: {}", view.name, view.headline);
        let line = if view.status.runner == Liveness::Running { at_work(&words) } else { marked(view.tone, &words) };
        if index == board.selected { line.bold() } else { line.dim() }
    };
    board.loops.iter().enumerate().map(line).collect()
}

fn footer(board: &Board, width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let message: Vec<_> = text::one_line(&board.message, 4 * width).chars().collect();
    lines.extend(message.chunks(width.max(1)).map(|part| Line::from(String::from_iter(part)).yellow()));
    if let Mode::Telling(note) = &board.mode {
        let letters: Vec<_> = note.replace(['\n', '\t'], " ").chars().collect();
        let end = String::from_iter(&letters[letters.len().saturating_sub(width.saturating_sub(8))..]);
        lines.push(Line::from(vec!["note: ".bold(), end.into(), "▏".into()]));
    }
    lines.push(Line::from(keys::hints(&board.mode)).dim());
    lines
}

fn dashboard(frame: &mut Frame, watched: &Watched, scroll: &mut usize, area: Rect) {
    let usages = usages(&watched.view.status, watched.caps);
    let facts = facts(&watched.view);
    let is_wide = area.width >= WIDE;
    let rows = if is_wide { usages.len() } else { usages.len().div_ceil(2) };
    let facts_width = if is_wide { area.width * 2 / 5 } else { area.width };
    let needed: usize = facts.iter().map(|line| line.width().div_ceil(facts_width.max(1).into())).sum();
    let [side, log] = if is_wide {
        Layout::horizontal([Percentage(40), Fill(1)]).spacing(2).areas(area)
    } else {
        Layout::vertical([Length(((rows + needed + 2) as u16).min(area.height * 2 / 3)), Fill(1)]).areas(area)
    };
    let [used, state] = Layout::vertical([Length(rows as u16 + 1), Fill(1)]).areas(side);

    let block = section("used");
    let columns = Layout::horizontal(vec![Fill(1); if is_wide { 1 } else { 2 }]).spacing(2);
    let cells = block.inner(used).rows().flat_map(|row| columns.split(row).to_vec());
    frame.render_widget(block, used);
    for (usage, cell) in usages.iter().zip(cells) {
        let label = format!("{:24}", usage.words);
        match usage.share {
            None => frame.render_widget(label, cell),
            Some(share) => {
                let filled = if share > NEAR_CAP { Style::new().yellow() } else { Style::new().cyan() };
                let gauge = LineGauge::default().label(label).ratio(share).filled_symbol("━");
                frame.render_widget(gauge.filled_style(filled).unfilled_style(Style::new().dim()), cell);
            }
        }
    }
    frame.render_widget(Paragraph::new(facts).wrap(Wrap { trim: false }).block(section("now")), state);

    let height = usize::from(log.height.saturating_sub(1));
    *scroll = (*scroll).min(watched.log.len().saturating_sub(height));
    let end = watched.log.len() - *scroll;
    let lines: Vec<_> = watched.log.range(end.saturating_sub(height)..end).map(|line| log_line(line)).collect();
    let title = if *scroll > 0 { "log, scrolled up: esc follows it again" } else { "log" };
    frame.render_widget(Paragraph::new(lines).block(section(title)), log);
}

/// The most pressing first, as the last may not fit.
fn facts(run: &RunView) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for waiting in run.waiting.iter().take(3) {
        lines.push(marked(Tone::Warning, &format!("{} {}", waiting.heading(), waiting.request)));
    }
    lines.extend(run.open_doubts().map(|doubt| marked(Tone::Warning, &doubt.one_line())));
    if run.status.runner != Liveness::Running {
        lines.extend(run.remarks().map(|remark| Line::from(text::one_line(remark, 600))));
    } else if run.items.is_empty() {
        lines.extend(run.phase.as_deref().map(at_work));
    }
    let mut others = Vec::new();
    for item in &run.items {
        match run.status.phase_of(&item.facts) {
            Some(phase) => {
                let doing = phase_line(&Phase { item: None, ..phase });
                lines.push(at_work(&format!(
                    "[{}] {}: {doing}",
                    item.facts.number,
                    text::one_line(&item.facts.title, 40)
                )));
            }
            None => others.push(item),
        }
    }
    for check in run.checks.iter().filter(|_| run.items.is_empty()) {
        let trend = run.trend(&check.result.name).map(|trend| format!(" ({trend})")).unwrap_or_default();
        lines.push(marked(check.tone, &format!("{}: {}{trend}", check.result.name, check.headline)));
    }
    others.sort_by_key(|item| matches!(item.tone, Tone::Good | Tone::Pending));
    lines.extend(others.into_iter().take(100).map(|item| marked(item.tone, &item.line)));
    lines.extend(run.recent.iter().rev().take(3).map(|line| Line::from(text::one_line(line, 200)).dim()));
    lines
}

fn log_line(line: &str) -> Line<'_> {
    let after_item = line.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(line, |(_, rest)| rest);
    if after_item.starts_with(' ') { Line::from(line) } else { Line::from(line).bold() }
}

fn diff_line(line: &str) -> Line<'_> {
    match line.chars().next() {
        Some('+') => Line::from(line).green(),
        Some('-') => Line::from(line).red(),
        Some('@') => Line::from(line).dim(),
        Some(' ') => Line::from(line),
        _ => Line::from(line).bold(),
    }
}
