//! A finding beside its lines, as a compiler shows one.

use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use loopspec_engine::text;
use loopspec_spec::{Analysis, Finding, Severity, Span};

use super::Lines;

/// Of a longer line, only this much before and after the finding is shown.
const MAX_CONTEXT_BYTES: usize = 400;

pub(super) fn render(file: &Path, analysis: &Analysis, finding: &Finding, lines: &Lines) -> String {
    let related = finding.related.iter().map(|&(span, what)| (span, AnnotationKind::Context, Some(what)));
    let snippets =
        [(finding.span, AnnotationKind::Primary, None)].into_iter().chain(related).map(|(span, kind, label)| {
            let (shown, marked) = excerpt(analysis, span);
            let source = Snippet::source(shown).line_start(lines.position(span.start()).line);
            source.path(file.display().to_string()).annotation(kind.span(marked).label(label))
        });
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Hint => Level::NOTE.with_name("hint"),
    };
    let fixes = finding.fixes.iter().map(|fix| text::one_line(&fix.title, 100)).collect::<Vec<_>>().join(", or ");
    let help = (!fixes.is_empty()).then(|| Level::HELP.with_name("fix").message(fixes));
    let report = level.primary_title(&finding.message).id(finding.code).elements(snippets).elements(help);
    Renderer::styled().render(&[report])
}

/// The lines around `span`, and its place in them. A credential is starred out, as this may end up in a public log.
fn excerpt(analysis: &Analysis, span: Span) -> (String, std::ops::Range<usize>) {
    let text = &analysis.text;
    let marked_end = text.floor_char_boundary(span.end().min(span.start() + MAX_CONTEXT_BYTES));
    let from = text.ceil_char_boundary(span.start().saturating_sub(MAX_CONTEXT_BYTES));
    let near = &text[from..text.floor_char_boundary(marked_end + MAX_CONTEXT_BYTES)];
    let lines = Span::new(span.start() - from, marked_end - from).lines(near);
    let mut shown = lines.of(near).to_owned();
    let start = from + lines.start();
    for secret in analysis.findings.iter().filter(|found| found.code == "secret-literal") {
        let [first, last] =
            [secret.span.start(), secret.span.end()].map(|at| at.saturating_sub(start).min(shown.len()));
        shown.replace_range(first..last, &"*".repeat(last - first));
    }
    (shown, span.start() - start..marked_end - start)
}
