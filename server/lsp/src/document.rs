//! One open spec: its text, what is known about it, and its latest run.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use loopspec_engine::record::Liveness;
use loopspec_engine::{Loop, Project, Revision};
use loopspec_spec::{Analysis, Files, NoFiles, Span, is_spec_name};
use loopspec_view::{ProbeView, RunView};
use ropey::Rope;

use crate::features::doubts::PlacedDoubt;
use crate::lsp::{Position, Range, TextDocumentContentChangeEvent, Url};

pub struct Document {
    pub version: i32,
    pub home: Option<Home>,
    pub summary: Option<Arc<RunView>>,
    pub doubts: Arc<[PlacedDoubt]>,
    /// The run's version of each file that a failure points at.
    pub failing_files: Arc<BTreeMap<String, PathBuf>>,
    /// `summary`, marked as out of date if the analysed text has made it so.
    shown_summary: Option<Arc<RunView>>,
    /// Checks that were run by themselves since the run's last result.
    probes: Vec<Arc<ProbeView>>,
    /// Its diagnostics are yet to be sent.
    pub is_unpublished: bool,
    revision: Option<Revision>,
    rope: Rope,
    analysis: Option<Arc<Analysis>>,
    /// The files that the analysis looked at, and when each was last modified.
    consulted: HashMap<String, Option<SystemTime>>,
}

/// Where a document is on disk.
#[derive(Clone)]
pub struct Home {
    pub path: PathBuf,
    pub project: Arc<Project>,
}

impl Home {
    pub fn of(uri: &Url) -> Option<Self> {
        if uri.scheme() != "file" {
            return None;
        }
        let path = uri.to_file_path().ok()?;
        Some(Self { project: Arc::new(Project::of_spec(&path).impatient()), path })
    }

    pub fn runs(&self) -> anyhow::Result<Loop> {
        Loop::of(&self.path, &self.project, &loopspec_view::English)
    }

    fn modified(&self, path: &str) -> Option<SystemTime> {
        self.project.root.join(path).metadata().and_then(|found| found.modified()).ok()
    }
}

/// A spec is known by its name. A buffer with no name yet counts too, as the client must have sent it on purpose.
pub fn is_spec(uri: &Url) -> bool {
    let name = uri.path().rsplit('/').next().unwrap_or_default();
    is_spec_name(name) || (uri.scheme() == "untitled" && !name.contains('.'))
}

/// A document at one moment, as features see it.
pub struct View {
    pub uri: Url,
    pub analysis: Arc<Analysis>,
    pub home: Option<Home>,
    pub summary: Option<Arc<RunView>>,
    pub doubts: Arc<[PlacedDoubt]>,
    pub probes: Vec<Arc<ProbeView>>,
    /// A command that this server started for it is at work.
    pub is_busy: bool,
    pub failing_files: Arc<BTreeMap<String, PathBuf>>,
    /// The client draws a review itself.
    pub has_review: bool,
    pub(crate) rope: Rope,
}

impl Document {
    pub fn new(uri: &Url, version: i32, text: &str) -> Self {
        Self {
            version,
            home: Home::of(uri),
            summary: None,
            shown_summary: None,
            doubts: Arc::default(),
            failing_files: Arc::default(),
            probes: Vec::new(),
            is_unpublished: true,
            revision: None,
            rope: Rope::from_str(text),
            analysis: None,
            consulted: HashMap::new(),
        }
    }

    pub fn edit(&mut self, change: TextDocumentContentChangeEvent) {
        match change.range {
            Some(range) => {
                let start = char_at(&self.rope, range.start);
                let end = char_at(&self.rope, range.end);
                self.rope.remove(start.min(end)..start.max(end));
                self.rope.insert(start.min(end), &change.text);
            }
            None => self.rope = Rope::from_str(&change.text),
        }
        self.analysis = None;
    }

    /// Forgets what is known about the project's files.
    pub fn reread_project(&mut self, uri: &Url) {
        self.home = Home::of(uri);
        self.analysis = None;
    }

    /// Whether the project's files have changed, or have only now been listed. If so, the text will be analysed again.
    pub fn poll_files(&mut self, uri: &Url) -> bool {
        let Some(home) = &self.home else { return false };
        if self.consulted.iter().any(|(path, modified)| home.modified(path) != *modified) {
            self.reread_project(uri);
            // A success may no longer hold for these files.
            self.revision = None;
        } else if home.project.has_caught_up() {
            self.analysis = None;
        } else {
            return false;
        }
        true
    }

    /// The forecast goes by what the run has measured, so the findings may change too.
    pub fn set_summary(&mut self, summary: Option<RunView>) {
        let progress =
            |summary: &RunView| (summary.status.dir.clone(), summary.status.history.iterations, summary.checks.len());
        if self.summary.as_deref().map(progress) != summary.as_ref().map(progress) {
            self.probes.clear();
        }
        self.summary = summary.map(Arc::new);
        self.analysis = None;
    }

    pub fn add_probes(&mut self, probes: Vec<ProbeView>) {
        self.probes.retain(|old| probes.iter().all(|new| new.check.result.name != old.check.result.name));
        self.probes.extend(probes.into_iter().map(Arc::new));
    }

    /// Gives its home if its run has changed since the last call.
    pub fn poll_run(&mut self) -> Option<Home> {
        let revision = self.home.as_ref()?.runs().ok()?.revision();
        if self.revision == revision {
            return None;
        }
        self.revision = revision;
        self.home.clone()
    }

    /// Analyses the text only now, so that a burst of edits costs one analysis.
    pub fn view(&mut self, uri: &Url, is_busy: bool) -> View {
        let analysis = match &self.analysis {
            Some(analysis) => Arc::clone(analysis),
            None => Arc::new(self.analyse()),
        };
        self.analysis = Some(Arc::clone(&analysis));
        View {
            uri: uri.clone(),
            analysis,
            home: self.home.clone(),
            summary: self.shown_summary.clone(),
            probes: self.probes.clone(),
            doubts: Arc::clone(&self.doubts),
            is_busy,
            failing_files: Arc::clone(&self.failing_files),
            has_review: false,
            rope: self.rope.clone(),
        }
    }

    /// Also updates `consulted` and `shown_summary`, which depend on the analysis.
    fn analyse(&mut self) -> Analysis {
        let text = String::from(&self.rope);
        let Some(home) = &self.home else { return Analysis::new(text, &NoFiles) };
        let status = self.summary.as_ref().map(|summary| &summary.status);
        let files = Consulting { home, consulted: RefCell::default() };
        let analysis = Analysis::with_measured(text, &files, status.and_then(|status| status.measured()));
        self.consulted = files.consulted.into_inner();
        self.shown_summary = match status.and_then(|status| status.outdated_for(&analysis.spec)) {
            Some(outdated) => Some(Arc::new(RunView::new(outdated))),
            None => self.summary.clone(),
        };
        analysis
    }
}

/// The project's files, with a note of each one that is looked at.
struct Consulting<'a> {
    home: &'a Home,
    consulted: RefCell<HashMap<String, Option<SystemTime>>>,
}

impl Files for Consulting<'_> {
    fn exists(&self, path: &str) -> bool {
        self.consulted.borrow_mut().entry(path.to_owned()).or_insert_with(|| self.home.modified(path)).is_some()
    }

    fn read(&self, path: &str) -> Option<String> {
        if !self.exists(path) {
            return None;
        }
        self.home.project.read(path)
    }

    fn is_committed(&self, path: &str) -> bool {
        // This notes the index, so that a change to it leads to a new analysis.
        self.exists(".git/index");
        self.home.project.is_committed(path)
    }

    fn any(&self, condition: &dyn Fn(&str) -> bool) -> bool {
        self.home.project.any(condition)
    }

    fn names_in(&self, dir: &str) -> Vec<String> {
        self.home.project.names_in(dir)
    }

    fn is_known(&self) -> bool {
        self.home.project.is_known()
    }
}

/// The protocol counts UTF-16 units, and takes a position past a line's end for that end.
fn char_at(rope: &Rope, position: Position) -> usize {
    let Some(line) = rope.get_line(position.line as usize) else { return rope.len_chars() };
    let ending = line.chars_at(line.len_chars()).reversed().take_while(|last| matches!(last, '\r' | '\n')).count();
    let units = (position.character as usize).min(line.len_utf16_cu() - ending);
    rope.line_to_char(position.line as usize) + line.utf16_cu_to_char(units)
}

impl View {
    pub fn text(&self) -> &str {
        &self.analysis.text
    }

    pub fn offset(&self, position: Position) -> usize {
        self.rope.char_to_byte(char_at(&self.rope, position))
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.rope.byte_to_line(offset);
        let before = &self.text()[self.rope.line_to_byte(line)..offset];
        let units = if before.len() < 256 {
            before.encode_utf16().count()
        } else {
            self.rope.byte_slice(offset - before.len()..offset).len_utf16_cu()
        };
        Position::new(line as u32, units as u32)
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start()), self.position(span.end()))
    }

    pub fn files(&self) -> &dyn Files {
        self.home.as_ref().map_or(&NoFiles, |home| &*home.project)
    }

    pub fn can_run(&self) -> bool {
        self.home.is_some() && self.analysis.errors().next().is_none()
    }

    pub fn can_be_assessed(&self) -> bool {
        self.analysis.spec.has("evaluation") && self.analysis.is_toml()
    }

    pub fn is_running(&self) -> bool {
        self.is_busy || self.summary.as_ref().is_some_and(|summary| summary.status.runner == Liveness::Running)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn position_in(text: &str, offset: usize) -> Position {
        let line = text[..offset].rsplit('\n').next().unwrap();
        Position::new(text[..offset].matches('\n').count() as u32, line.encode_utf16().count() as u32)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_servers_text_stays_the_clients(
            edits in prop::collection::vec((0..60usize, 0..6usize, "(a|é|😀|\u{2028}|\u{c}|\r\n|\n){0,6}"), 1..30),
        ) {
            let uri = Url::parse("untitled:a").unwrap();
            let mut text = String::new();
            let mut document = Document::new(&uri, 0, "");
            for (at, length, new) in edits {
                let boundary = |offset| {
                    let at = text.floor_char_boundary(offset);
                    at - usize::from(text[..at].ends_with('\r'))
                };
                let start = boundary(at);
                let end = boundary(at + length);
                let range = Range::new(position_in(&text, start), position_in(&text, end));
                prop_assert_eq!(document.view(&uri, false).range(Span::new(start, end)), range);
                text.replace_range(start..end, &new);
                document.edit(TextDocumentContentChangeEvent { range: Some(range), range_length: None, text: new });
            }
            let view = document.view(&uri, false);
            prop_assert_eq!(view.text(), text);
        }
    }
}
