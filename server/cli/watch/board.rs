//! What the live screen knows: the loops, their latest output, and what the person is doing.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;
use loopspec_engine::record::Liveness;
use loopspec_engine::{Caps, LiveReader, Loop, Project, Revision, text};
use loopspec_view::{English, RunView, WaitingView};

const SEARCH_INTERVAL: Duration = Duration::from_secs(2);
const BACKLOG_BYTES: u64 = 256 * 1024;
const MAX_LOG_LINES: usize = 5000;

pub struct Board {
    project: Project,
    searched: Option<Instant>,
    pub loops: Vec<Watched>,
    pub selected: usize,
    pub mode: Mode,
    /// How far the log is scrolled up from its end, or a page down from its top.
    pub scroll: usize,
    /// What came of the last key.
    pub message: String,
    pub is_closed: bool,
}

pub enum Mode {
    Looking,
    Telling(String),
    Diff(Vec<String>),
    /// With the question as it is shown.
    Approving(Box<WaitingView>),
    Stopping,
}

pub struct Watched {
    pub runs: Loop,
    revision: Revision,
    pub view: RunView,
    pub caps: Caps,
    reader: LiveReader,
    pub log: VecDeque<String>,
}

impl Board {
    pub fn new(project: Project, first: Option<&Loop>) -> Result<Self> {
        let mut board = Self {
            project,
            searched: None,
            loops: Vec::new(),
            selected: 0,
            mode: Mode::Looking,
            scroll: 0,
            message: String::new(),
            is_closed: false,
        };
        board.refresh()?;
        let is_first = |watched: &Watched| first.map_or(watched.is_running(), |first| first.is_same(&watched.runs));
        board.selected = board.loops.iter().position(is_first).unwrap_or_default();
        Ok(board)
    }

    pub fn current(&self) -> Option<&Watched> {
        self.loops.get(self.selected)
    }

    /// Loops are only ever added at the end, so a key acts on the one that was on the screen.
    pub fn refresh(&mut self) -> Result<()> {
        if self.searched.is_none_or(|last| last.elapsed() > SEARCH_INTERVAL) {
            for runs in Loop::all(&self.project, &English)? {
                if !self.loops.iter().any(|watched| watched.runs.is_same(&runs)) && runs.spec_file().is_file() {
                    self.loops.extend(Watched::new(runs));
                }
            }
            self.searched = Some(Instant::now());
        }
        for (index, watched) in self.loops.iter_mut().enumerate() {
            let added = watched.refresh()?;
            // What a person has scrolled to stays in its place.
            if index == self.selected && self.scroll > 0 && matches!(self.mode, Mode::Looking) {
                self.scroll += added;
            }
        }
        Ok(())
    }
}

impl Watched {
    /// `None` if it has no run that can be read.
    fn new(runs: Loop) -> Option<Self> {
        let revision = runs.revision()?;
        let mut status = runs.status().ok()??;
        if let Some(spec) = crate::specs::as_written(&runs.spec_file()) {
            status = status.outdated_for(&spec).unwrap_or(status);
        }
        let reader = LiveReader::new(&status.dir, BACKLOG_BYTES);
        Some(Self { runs, revision, caps: status.caps(), view: RunView::new(status), reader, log: VecDeque::new() })
    }

    pub fn is_running(&self) -> bool {
        self.view.status.runner == Liveness::Running
    }

    /// Gives how many lines the log has gained.
    fn refresh(&mut self) -> Result<usize> {
        if self.runs.revision() != Some(self.revision)
            && let Some(mut newer) = Self::new(self.runs.clone())
        {
            if newer.view.status.dir == self.view.status.dir {
                std::mem::swap(&mut newer.reader, &mut self.reader);
                newer.log = std::mem::take(&mut self.log);
            }
            *self = newer;
        } else if self.is_running() {
            let mut status = self.view.status.clone();
            self.runs.refresh(&mut status);
            self.view = RunView::new(status);
        }
        let lines = shown_lines(&self.reader.read_new()?);
        let added = lines.len();
        self.log.extend(lines);
        self.log.drain(..self.log.len().saturating_sub(MAX_LOG_LINES));
        Ok(added)
    }
}

pub fn shown_lines(text: &str) -> Vec<String> {
    text::plain(text).lines().map(|line| line.replace('\t', "    ")).collect()
}
