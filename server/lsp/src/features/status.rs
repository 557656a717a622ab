//! The answer to `loopspec/status`, for a client that draws a run itself.

use loopspec_engine::{Item, Summary};
use serde_json::{Value, json};

use crate::document::Home;

pub fn status(summary: &Summary, home: &Home) -> Value {
    let questions = summary.waiting.iter().map(|waiting| {
        json!({"title": waiting.question.title(), "item": waiting.item, "takesApproval": waiting.takes_approval()})
    });
    json!({
        "result": summary,
        "root": home.project.root.to_string_lossy(),
        "headline": summary.headline(),
        "exitCode": summary.exit_code(),
        "markdown": summary.markdown(),
        "questions": questions.collect::<Vec<_>>(),
        "rows": summary.items.iter().map(Item::line).chain(summary.recent.iter().rev().cloned()).collect::<Vec<_>>(),
    })
}
