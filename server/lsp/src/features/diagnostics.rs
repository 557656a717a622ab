//! The findings about the spec, then what its last run found.

use loopspec_engine::record::{Outcome, Question, Reason, Verdict as CheckVerdict, ViolationKind};
use loopspec_engine::text;
use loopspec_spec::{Finding, Fix, Severity, Span};
use loopspec_view::{FailureView, RunView, Tone, ViolationView};

use super::doubts::{self, PlacedDoubt};
use super::results::{self, CheckedKey};
use crate::document::View;
use crate::lsp::*;
use crate::state::Supports;

/// An editor cannot usefully show more, and each keystroke would send them all again.
const MAX_FINDINGS: usize = 2000;

pub fn findings(view: &View) -> Vec<Diagnostic> {
    view.analysis.findings.iter().take(MAX_FINDINGS).map(|finding| of_finding(view, finding)).collect()
}

pub fn results(view: &View, supports: Supports) -> Vec<Diagnostic> {
    let verdicts = results::checked_keys(view);
    let failed = verdicts.iter().filter(|verdict| verdict.shown.tone == Tone::Bad);
    let mut found: Vec<_> = view.summary.iter().flat_map(|summary| of_waiting(view, summary)).collect();
    found.extend(failed.map(|verdict| of_failed_check(view, verdict)));
    found.extend(fixable(view).into_iter().map(|found| found.diagnostic));
    found.extend(view.doubts.iter().map(|placed| of_doubt(view, placed)));

    if !supports.hint_refresh {
        let remarks = results::remarks(view).into_iter().filter(|remark| remark.tone != Some(Tone::Bad));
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
    let related = finding.related.iter().map(|&(span, message)| DiagnosticRelatedInformation {
        location: Location::new(view.uri.clone(), view.range(span)),
        message: message.to_owned(),
    });
    Diagnostic {
        code_description: crate::pages::url(finding.code).map(|href| CodeDescription { href }),
        related_information: (!finding.related.is_empty()).then(|| related.collect()),
        ..new(view, finding.span, severity, finding.code, finding.message.clone())
    }
}

fn of_failed_check(view: &View, CheckedKey { check, shown, is_stale, probe }: &CheckedKey) -> Diagnostic {
    let mut message = shown.evidence(5);
    if message.is_empty() || shown.result.value().is_some() {
        message = shown.headline.clone();
    }
    let mut severity = DiagnosticSeverity::ERROR;
    if *is_stale {
        severity = DiagnosticSeverity::INFORMATION;
        message = format!("before the command was edited: {message}");
    }
    let link = |failure: &FailureView| {
        let path = failure.file.as_ref()?;
        let file = if probe.is_some() {
            view.home.as_ref()?.project.root.join(path)
        } else {
            view.failing_files.get(path)?.clone()
        };
        let uri = Url::from_file_path(file).ok()?;
        let start = Position::new(failure.line?.saturating_sub(1), 0);
        Some(DiagnosticRelatedInformation {
            location: Location::new(uri, Range::new(start, start)),
            message: text::one_line(&failure.name, 120),
        })
    };
    let span = check.run.place.map_or(check.value_span(), |place| place.value);
    Diagnostic {
        related_information: Some(shown.failures.iter().filter_map(link).collect()),
        ..new(view, span, severity, "check-failed", message)
    }
}

fn of_doubt(view: &View, PlacedDoubt { doubt, location }: &PlacedDoubt) -> Diagnostic {
    let spec = &view.analysis.spec;
    let span = spec.span_of("guardrail").or(spec.span_of("evaluation")).unwrap_or_default();
    let link = DiagnosticRelatedInformation { location: location.clone(), message: "in the result".to_owned() };
    Diagnostic {
        message: format!("{}: {}", text::one_line(&doubt.path, 200), doubt.message),
        related_information: Some(vec![link]),
        ..doubts::diagnostic(doubt, view.range(span))
    }
}

/// Something that the run found, with the edits to the spec that would answer it.
pub struct Fixable {
    pub span: Span,
    pub diagnostic: Diagnostic,
    pub fixes: Vec<Fix>,
}

pub fn fixable(view: &View) -> Vec<Fixable> {
    let mut found = violations(view);
    if let Some(run) = &view.summary {
        found.extend(of_block(view, run));
        found.extend(of_green_start(view, run));
    }
    found
}

fn of_green_start(view: &View, run: &RunView) -> Option<Fixable> {
    let spec = &view.analysis.spec;
    if spec.evaluation.tests_first.get() || !run.status.lacks_failing_check() || run.status.outdated.is_some() {
        return None;
    }
    let span = spec.evaluation.span_of("tests_first").or(spec.span_of("evaluation"))?;
    let message = "every check passed at the start, so none can show that the goal is met".to_owned();
    let diagnostic = new(view, span, DiagnosticSeverity::HINT, "unproven", message);
    Some(Fixable { span, diagnostic, fixes: vec![view.analysis.writing_tests_first()] })
}

/// What the runner undid in the last iteration.
fn violations(view: &View) -> Vec<Fixable> {
    let analysis = &view.analysis;
    let spec = &analysis.spec;
    let run = view.summary.as_ref().filter(|run| run.status.outdated.is_none());
    let Some((last, shown)) = run.and_then(|run| run.status.history.last().zip(run.last.as_ref())) else {
        return Vec::new();
    };
    let mark = |violation: &ViolationView| {
        let (key, fixes) = match (violation.kind, &violation.path) {
            (ViolationKind::Protected, Some(path)) => (None, analysis.unlocking(path)),
            (ViolationKind::NotWritable, Some(path)) => {
                (spec.guardrail.span_of("writable"), Vec::from_iter(analysis.making_writable(path)))
            }
            (ViolationKind::TooLarge, _) => {
                (spec.guardrail.span_of("max_changed_lines"), vec![analysis.raising_line_limit(last.lines)])
            }
            (ViolationKind::Report, _) => (spec.state.span_of("schema").or(spec.span_of("agent")), Vec::new()),
            _ => (None, Vec::new()),
        };
        let span = key.or(spec.span_of("guardrail")).or(spec.span_of("agent")).unwrap_or_default();
        let message = format!("iteration {} {}", last.number, violation.message);
        Fixable { span, diagnostic: new(view, span, DiagnosticSeverity::WARNING, "violation", message), fixes }
    };
    shown.violations.iter().map(mark).collect()
}

fn of_waiting(view: &View, summary: &RunView) -> Vec<Diagnostic> {
    if view.is_running() {
        return Vec::new();
    }
    let spec = &view.analysis.spec;
    let gate = &spec.gate;
    let diagnostics = summary.questions().map(|waiting| {
        let key = waiting.facts.question().and_then(|question| match question {
            Question::Start | Question::Tests => gate.span_of("before_start"),
            Question::Review => gate.span_of("review_every").or(gate.span_of("review_after_lines")),
            Question::Escalation { .. } => spec.span_of("failure"),
            Question::Approval(_) | Question::Doubt { .. } => gate.span_of("actions"),
            Question::Handoff { name, .. } => gate
                .handoffs
                .iter()
                .find(|handoff| handoff.name.text() == Some(name))
                .map(|handoff| handoff.name.value_span()),
        });
        let item = waiting.facts.item.map(|number| format!("item {number}: ")).unwrap_or_default();
        let message = format!("{item}{}\n{}", waiting.request, text::plain(&waiting.detail));
        new(view, key.or(spec.span_of("gate")).unwrap_or_default(), DiagnosticSeverity::INFORMATION, "waiting", message)
    });
    diagnostics.collect()
}

fn of_block(view: &View, summary: &RunView) -> Option<Fixable> {
    let spec = &view.analysis.spec;
    let reason = summary.status.reason().filter(|reason| reason.outcome() == Outcome::Blocked)?;
    let key = match reason {
        // The check's own diagnostic already shows the error.
        Reason::CheckError if summary.checks.iter().any(|check| check.result.verdict() == CheckVerdict::Error) => {
            return None;
        }
        Reason::CheckError | Reason::FlakyCheck => spec.span_of("evaluation"),
        Reason::SetupFailed => spec.workspace.span_of("setup").or(spec.span_of("queue")).or(spec.span_of("channels")),
        Reason::Uncommitted => spec.gate.span_of("actions"),
        Reason::NoSandbox | Reason::NeedsPackages => spec.span_of("guardrail"),
        _ => None,
    };
    let span = key.or(spec.span_of("agent")).unwrap_or_default();
    let mut fixes = Vec::new();
    if reason == Reason::NeedsPackages && !spec.guardrail.dependencies.get() {
        fixes.push(view.analysis.allowing_dependencies());
    }
    let diagnostic = new(view, span, DiagnosticSeverity::ERROR, &reason.name(), summary.detail.clone()?);
    Some(Fixable { span, diagnostic, fixes })
}
