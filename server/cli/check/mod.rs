//! `loopspec check`. One list of findings feeds each format.

mod sarif;
mod snippet;

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use loopspec_engine::{Project, text};
use loopspec_spec::{Analysis, Finding, Severity};
use serde::Serialize;

use crate::args::{CheckArgs, Format};
use crate::specs;

/// Both count from 1, and the column counts characters.
#[derive(Clone, Copy, Serialize)]
struct Position {
    line: usize,
    column: usize,
}

#[derive(Serialize)]
struct Row {
    file: String,
    #[serde(flatten)]
    start: Position,
    code: &'static str,
    severity: Severity,
    message: String,
    #[serde(skip)]
    end: Position,
    #[serde(skip)]
    related: Vec<Related>,
}

/// Another place that contributes to a finding.
struct Related {
    start: Position,
    end: Position,
    label: &'static str,
}

pub fn run(CheckArgs { paths, format, fix, strict }: CheckArgs) -> Result<u8> {
    let mut files = Vec::new();
    for path in if paths.is_empty() { vec![".".into()] } else { paths } {
        let found = if path.is_dir() { specs::find_in(&path) } else { vec![path.clone()] };
        ensure!(!found.is_empty(), specs::none_in(&path));
        files.extend(found);
    }
    let mut rows = Vec::new();
    let mut projects = HashMap::new();
    let mut unreadable = 0;
    let mut fixes_made = 0;
    let mut fixable = 0;
    let mut out = anstream::stdout().lock();
    for file in &files {
        let project = Project::of_spec(file);
        let project = projects.entry(project.root.clone()).or_insert(project);
        let Ok(mut analysis) = specs::analyse(file, project).inspect_err(crate::render::error) else {
            unreadable += 1;
            continue;
        };
        if fix && let Some((fixed, count)) = analysis.fix_all(project) {
            save(file, &fixed.text).with_context(|| format!("cannot write {}", file.display()))?;
            analysis = fixed;
            fixes_made += count;
        }
        fixable += analysis.findings.iter().filter_map(Finding::sure_fix).count();
        let lines = Lines::of(&analysis.text);
        for finding in &analysis.findings {
            if matches!(format, Format::Text) {
                writeln!(out, "{}\n", snippet::render(file, &analysis, finding, &lines))?;
            }
            rows.push(lines.row(file, finding));
        }
    }
    let count = |severity| rows.iter().filter(|row| row.severity == severity).count();
    let errors = count(Severity::Error) + unreadable;
    let warnings = count(Severity::Warning);
    match format {
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(&rows)?)?,
        Format::Sarif => writeln!(out, "{:#}", sarif::log(&rows))?,
        Format::Github => rows.iter().try_for_each(|row| writeln!(out, "{}", annotation(row)))?,
        Format::Text => {
            let specs = text::count(files.len(), "spec");
            let errors = text::count(errors, "error");
            let warnings = text::count(warnings, "warning");
            let fixes = if fixes_made > 0 {
                format!("; {fixes_made} fixed")
            } else if fixable > 0 {
                format!("; `--fix` mends {fixable}")
            } else {
                String::new()
            };
            writeln!(out, "{specs} checked: {errors}, {warnings}{fixes}")?;
            if let Some(row) = rows.iter().find(|row| row.severity != Severity::Hint) {
                writeln!(out, "`loopspec explain {}` says why.", row.code)?;
            }
        }
    }
    if unreadable > 0 {
        return Ok(crate::UNUSABLE);
    }
    let has_failed = errors > 0 || (strict && warnings > 0);
    Ok(has_failed.into())
}

/// Writes beside the file and renames, so that a full disk leaves the spec whole.
fn save(file: &Path, text: &str) -> Result<()> {
    let real = file.canonicalize()?;
    let mut draft = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().set_permissions(real.metadata()?.permissions())?;
    Ok(draft.persist(real).map(drop)?)
}

/// The errors and warnings, on stderr, for a command that is about to use the spec.
pub fn report(file: &Path, analysis: &Analysis) {
    let lines = Lines::of(&analysis.text);
    for finding in analysis.findings.iter().filter(|finding| finding.severity != Severity::Hint) {
        writeln!(anstream::stderr(), "{}\n", snippet::render(file, analysis, finding, &lines)).ok();
    }
}

/// A GitHub Actions workflow command.
fn annotation(Row { file, start, end, code, severity, message, .. }: &Row) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let level = match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Hint => "notice",
    };
    let columns =
        if start.line == end.line { format!(",col={},endColumn={}", start.column, end.column) } else { String::new() };
    let file = data(file).replace(':', "%3A").replace(',', "%2C");
    format!("::{level} file={file},line={},endLine={}{columns},title={code}::{}", start.line, end.line, data(message))
}

struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        Self { text, starts: [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect() }
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.starts.partition_point(|start| *start <= offset);
        let before = self.text[self.starts[line - 1]..offset].trim_start_matches('\u{feff}');
        Position { line, column: before.chars().count() + 1 }
    }

    fn row(&self, file: &Path, finding: &Finding) -> Row {
        let related = finding.related.iter().map(|&(span, label)| Related {
            start: self.position(span.start()),
            end: self.position(span.end()),
            label,
        });
        Row {
            file: file.display().to_string(),
            start: self.position(finding.span.start()),
            code: finding.code,
            severity: finding.severity,
            message: finding.message.clone(),
            end: self.position(finding.span.end()),
            related: related.collect(),
        }
    }
}
