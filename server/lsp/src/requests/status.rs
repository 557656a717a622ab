//! The answer to `loopspec/status`, for a client that draws a run itself.

use loopspec_view::{RunView, json};
use serde_json::{Value, json};

use crate::document::Home;

pub fn status(run: &RunView, home: &Home) -> Value {
    let questions = run.waiting.iter().map(|waiting| {
        json!({"title": waiting.title, "item": waiting.facts.item, "takesApproval": waiting.facts.takes_approval()})
    });
    json!({
        "result": json::Run::of(run),
        "root": home.project.root.to_string_lossy(),
        "headline": run.headline,
        "exitCode": run.exit_code(),
        "markdown": run.markdown(),
        "questions": questions.collect::<Vec<_>>(),
        "rows": run.items.iter().map(|item| &item.line).chain(run.recent.iter().rev()).collect::<Vec<_>>(),
    })
}
