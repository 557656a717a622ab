use serde::Serialize;

use crate::Span;
use crate::edit::Change;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Stops a run before anything is spent.
    Error,
    Warning,
    Hint,
}

/// One fault in a spec. The terminal, JSON and the editor all show this type.
#[derive(Clone, Debug)]
pub struct Finding {
    pub code: &'static str,
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    pub fixes: Vec<Fix>,
}

#[derive(Clone, Debug)]
pub struct Fix {
    pub title: String,
    pub changes: Vec<Change>,
}

impl Finding {
    pub(crate) fn fix(&mut self, title: impl Into<String>, changes: Vec<Change>) -> &mut Self {
        self.fixes.push(Fix { title: title.into(), changes });
        self
    }

    pub(crate) fn replace_with(&mut self, text: &str) -> &mut Self {
        self.fix(format!("Change to {text}"), vec![Change::Replace(self.span, text.to_owned())])
    }
}
