//! A run's doubts: each on its own line of the file that it is about, and on the spec with a link to that.

use std::collections::HashMap;

use loopspec_view::{DoubtView, RunView};

use crate::document::Home;
use crate::lsp::*;

/// A doubt that awaits an answer, and the result's version of its file.
#[derive(Clone)]
pub struct PlacedDoubt {
    pub doubt: DoubtView,
    pub location: Location,
}

/// It runs git, and writes copies of the files.
pub fn place(run: &RunView, home: &Home) -> anyhow::Result<Vec<PlacedDoubt>> {
    if run.open_doubts().next().is_none() {
        return Ok(Vec::new());
    }
    let files = home.runs()?.doubted_files(&run.status)?;
    let open = run.doubts.iter().zip(files).filter(|(doubt, _)| run.status.is_doubt_open(doubt.item));
    let placed = open.filter_map(|(doubt, file)| {
        let line = doubt.line.saturating_sub(1);
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        let length = text.lines().nth(line as usize).unwrap_or_default().encode_utf16().count();
        let range = Range::new(Position::new(line, 0), Position::new(line, length as u32));
        Some(PlacedDoubt { doubt: doubt.clone(), location: Location::new(Url::from_file_path(file).ok()?, range) })
    });
    Ok(placed.collect())
}

pub fn diagnostic(doubt: &DoubtView, range: Range) -> Diagnostic {
    Diagnostic {
        range,
        severity: Some(DiagnosticSeverity::WARNING),
        code: Some(NumberOrString::String(doubt.kind_name())),
        source: Some("loopspec".to_owned()),
        message: doubt.message.clone(),
        ..Diagnostic::default()
    }
}

/// What to publish for each file. One that had doubts `before` and has none now gets an empty list.
pub fn by_file(before: &[PlacedDoubt], now: &[PlacedDoubt]) -> HashMap<Url, Vec<Diagnostic>> {
    let mut files: HashMap<_, _> = before.iter().map(|old| (old.location.uri.clone(), Vec::new())).collect();
    for PlacedDoubt { doubt, location } in now {
        files.entry(location.uri.clone()).or_default().push(diagnostic(doubt, location.range));
    }
    files
}
