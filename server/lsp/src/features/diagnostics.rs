//! The findings about the spec, then what its last run found.

use loopspec_engine::{Failure, Outcome, Reason, Summary, ViolationKind, text};
use loopspec_spec::{Finding, Severity, Span};

use super::results::{self, Verdict};
use crate::document::View;
use crate::lsp::*;
use crate::state::Supports;

/// An editor cannot usefully show more, and each keystroke would send them all again.
const MAX_FINDINGS: usize = 2000;

pub fn diagnostics(view: &View, supports: Supports) -> Vec<Diagnostic> {
    let mut found: Vec<_> =
        view.analysis.findings.iter().take(MAX_FINDINGS).map(|finding| of_finding(view, finding)).collect();
    let Some(summary) = &view.summary else { return found };
    found.extend(
        results::verdicts(view)
            .iter()
            .filter(|verdict| !verdict.result.passed() && !verdict.result.awaits_judge())
            .map(|verdict| of_failed_check(view, verdict)),
    );
    found.extend(of_violations(view, summary).into_iter().chain(of_block(view, summary)));
    if !supports.hint_refresh {
        let remarks = results::remarks(view).into_iter().filter(|remark| !remark.text.starts_with('✗'));
        found.extend(remarks.map(|remark| new(view, remark.about, DiagnosticSeverity::HINT, "result", remark.text)));
    }
    found
}

fn new(view: &View, span: Span, severity: DiagnosticSeverity, code: &str, message: String) -> Diagnostic {
    let code = Some(NumberOrString::String(code.to_owned()));
    Diagnostic {
        range: view.range(span),
        severity: Some(severity),
        code,
        source: Some("loopspec".to_owned()),
        message,
        ..Diagnostic::default()
    }
}

pub fn of_finding(view: &View, finding: &Finding) -> Diagnostic {
    let severity = match finding.severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
        Severity::Hint => DiagnosticSeverity::HINT,
    };
    new(view, finding.span, severity, finding.code, finding.message.clone())
}

fn of_failed_check(view: &View, Verdict { check, result, is_stale }: &Verdict) -> Diagnostic {
    let evidence =
        Some(result.evidence(5)).filter(|evidence| !evidence.is_empty()).unwrap_or_else(|| result.headline());
    let (severity, message) = match is_stale {
        true => (DiagnosticSeverity::INFORMATION, format!("before the command was edited: {evidence}")),
        false => (DiagnosticSeverity::ERROR, evidence),
    };
    let link = |failure: &Failure| {
        let uri = Url::from_file_path(view.home.as_ref()?.project.root.join(failure.file.as_ref()?)).ok()?;
        let start = Position::new(failure.line?.saturating_sub(1), 0);
        Some(DiagnosticRelatedInformation {
            location: Location::new(uri, Range::new(start, start)),
            message: text::one_line(&failure.name, 120),
        })
    };
    let span = check.run.place.map_or(check.value_span(), |place| place.value);
    Diagnostic {
        related_information: Some(result.failures.iter().filter_map(link).collect()),
        ..new(view, span, severity, "check-failed", message)
    }
}

fn of_violations(view: &View, summary: &Summary) -> Vec<Diagnostic> {
    let (spec, Some(last)) = (&view.analysis.spec, &summary.last) else { return Vec::new() };
    let diagnostic = |violation: &loopspec_engine::Violation| {
        let key = match violation.kind {
            ViolationKind::NotWritable => spec.guardrail.span_of("writable"),
            ViolationKind::TooLarge => spec.guardrail.span_of("max_changed_lines"),
            ViolationKind::Report => spec.state.span_of("schema").or(spec.span_of("agent")),
            _ => None,
        };
        let span = key.or(spec.span_of("guardrail")).or(spec.span_of("agent")).unwrap_or_default();
        new(
            view,
            span,
            DiagnosticSeverity::WARNING,
            "violation",
            format!("iteration {} {}", last.number, violation.message),
        )
    };
    last.violations.iter().map(diagnostic).collect()
}

fn of_block(view: &View, summary: &Summary) -> Option<Diagnostic> {
    let (spec, reason) = (&view.analysis.spec, summary.reason.filter(|_| summary.outcome == Some(Outcome::Blocked))?);
    let key = match reason {
        // That check's own diagnostic says it.
        Reason::CheckError if summary.checks.iter().any(|check| check.verdict == loopspec_engine::Verdict::Error) => {
            return None;
        }
        Reason::CheckError | Reason::FlakyCheck => spec.span_of("evaluation"),
        Reason::SetupFailed => spec.workspace.span_of("setup").or(spec.span_of("channels")),
        Reason::NoSandbox => spec.span_of("guardrail"),
        _ => None,
    };
    let span = key.or(spec.span_of("agent")).unwrap_or_default();
    Some(new(view, span, DiagnosticSeverity::ERROR, &reason.name(), summary.detail.clone()?))
}
