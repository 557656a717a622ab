//! `loopspec check`.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Result, ensure};
use loopspec_engine::{Project, text};
use loopspec_spec::{Analysis, Finding, Severity, Span};
use serde::Serialize;

use crate::args::Format;
use crate::specs;

/// Of a longer line, only this much before and after the finding is shown.
const MAX_CONTEXT_BYTES: usize = 400;

#[derive(Serialize)]
struct Row {
    file: String,
    line: usize,
    column: usize,
    code: &'static str,
    severity: Severity,
    message: String,
}

pub fn run(paths: Vec<PathBuf>, format: Format) -> Result<u8> {
    let mut files = Vec::new();
    for path in if paths.is_empty() { vec![".".into()] } else { paths } {
        let found = if path.is_dir() { specs::find_in(&path) } else { vec![path.clone()] };
        ensure!(!found.is_empty(), specs::none_in(&path));
        files.extend(found);
    }
    let (mut rows, mut projects, mut unreadable) = (Vec::new(), HashMap::new(), 0);
    let mut out = anstream::stdout().lock();
    for file in &files {
        let project = Project::of_spec(file);
        let project = projects.entry(project.root.clone()).or_insert(project);
        let Ok(analysis) = specs::analyse(file, project).inspect_err(crate::render::error) else {
            unreadable += 1;
            continue;
        };
        for (finding, (line, column)) in positioned(&analysis) {
            if matches!(format, Format::Text) {
                writeln!(out, "{}\n", snippet(file, &analysis, finding, line))?;
            }
            let Finding { code, severity, message, .. } = finding.clone();
            rows.push(Row { file: file.display().to_string(), line, column, code, severity, message });
        }
    }
    let count = |severity| rows.iter().filter(|row| row.severity == severity).count();
    let (errors, warnings) = (count(Severity::Error) + unreadable, count(Severity::Warning));
    match format {
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(&rows)?)?,
        Format::Text => {
            let [specs, errors, warnings] =
                [(files.len(), "spec"), (errors, "error"), (warnings, "warning")].map(|(n, noun)| text::count(n, noun));
            writeln!(out, "{specs} checked: {errors}, {warnings}")?;
        }
    }
    Ok(if unreadable > 0 { crate::UNUSABLE } else { (errors > 0).into() })
}

/// The errors and warnings, on stderr, for a command that is about to run the spec.
pub fn report(file: &Path, analysis: &Analysis) {
    for (finding, (line, _)) in positioned(analysis).filter(|(finding, _)| finding.severity != Severity::Hint) {
        writeln!(anstream::stderr(), "{}\n", snippet(file, analysis, finding, line)).ok();
    }
}

/// Each finding with its line and column, both from 1, the latter in characters.
fn positioned(analysis: &Analysis) -> impl Iterator<Item = (&Finding, (usize, usize))> {
    let (mut offset, mut line, mut column) = (0, 1, 1);
    analysis.findings.iter().map(move |finding| {
        for character in
            analysis.text[offset..finding.span.start()].chars().filter(|character| *character != '\u{feff}')
        {
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        offset = finding.span.start();
        (finding, (line, column))
    })
}

fn snippet(file: &Path, analysis: &Analysis, finding: &Finding, line: usize) -> String {
    let (text, span) = (&analysis.text, finding.span);
    let marked_end = text.floor_char_boundary(span.end().min(span.start() + MAX_CONTEXT_BYTES));
    let near = text.ceil_char_boundary(span.start().saturating_sub(MAX_CONTEXT_BYTES))
        ..text.floor_char_boundary(marked_end + MAX_CONTEXT_BYTES);
    let marked = Span::new(span.start() - near.start, marked_end - near.start);
    let shown = marked.lines(&text[near.clone()]);
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Hint => Level::NOTE.with_name("hint"),
    };
    let source = Snippet::source(shown.of(&text[near])).line_start(line).path(file.display().to_string());
    let mark = AnnotationKind::Primary.span(marked.start() - shown.start()..marked.end() - shown.start());
    let fixes = finding.fixes.iter().map(|fix| text::one_line(&fix.title, 100)).collect::<Vec<_>>().join(", or ");
    let help = (!fixes.is_empty()).then(|| Level::HELP.with_name("fix").message(fixes));
    Renderer::styled().render(&[level
        .primary_title(&finding.message)
        .id(finding.code)
        .element(source.annotation(mark))
        .elements(help)])
}
