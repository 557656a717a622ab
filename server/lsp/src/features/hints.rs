use loopspec_spec::forecast::Forecast;

use super::results::{Remark, remarks};
use crate::document::View;
use crate::lsp::{InlayHint, Range};

pub fn hints(view: &View, range: Range) -> Vec<InlayHint> {
    let visible = view.offset(range.start)..=view.offset(range.end);
    let hint = |Remark { about, text, tone }| InlayHint {
        position: view.position(about.end()),
        label: text.into(),
        kind: None,
        text_edits: None,
        tooltip: None,
        padding_left: Some(true),
        padding_right: None,
        data: tone.map(|tone| serde_json::json!({"tone": tone})),
    };
    remarks(view)
        .into_iter()
        .chain(forecast(view))
        .filter(|remark| visible.contains(&remark.about.end()))
        .map(hint)
        .collect()
}

/// Until a run's own figures take its place.
fn forecast(view: &View) -> Option<Remark> {
    if view.summary.as_ref().is_some_and(|run| run.status.outdated.is_none()) {
        return None;
    }
    let spec = &view.analysis.spec;
    let about = spec.budget.iterations.place.or(spec.backstop.max_iterations.place)?.value;
    Some(Remark { about, text: format!("· {}", Forecast::new(spec, None)?.brief()?), tone: None })
}
