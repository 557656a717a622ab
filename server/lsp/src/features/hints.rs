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
    remarks(view).into_iter().filter(|remark| visible.contains(&remark.about.end())).map(hint).collect()
}
