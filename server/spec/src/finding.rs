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
    /// Other places that contribute to it, each with a label.
    pub related: Vec<(Span, &'static str)>,
}

#[derive(Clone, Debug)]
pub struct Fix {
    pub title: String,
    pub changes: Vec<Change>,
    /// Only the user can tell whether it is right, so `--fix` never applies it.
    pub is_suggestion: bool,
}

/// A `# loopspec: allow(code) reason` comment that has silenced a finding.
#[derive(Clone, Debug)]
pub struct Allowance {
    pub code: String,
    pub reason: String,
}

impl Finding {
    /// The fix to apply without asking, if there is exactly one. A hint has none, as nothing is wrong.
    pub fn sure_fix(&self) -> Option<&Fix> {
        if self.severity == Severity::Hint {
            return None;
        }
        let mut sure = self.fixes.iter().filter(|fix| !fix.is_suggestion);
        let first = sure.next()?;
        if sure.next().is_some() { None } else { Some(first) }
    }

    pub(crate) fn suggest(&mut self, title: impl Into<String>, changes: Vec<Change>) -> &mut Self {
        self.fixes.push(Fix { title: title.into(), changes, is_suggestion: true });
        self
    }

    pub(crate) fn fix(&mut self, title: impl Into<String>, changes: Vec<Change>) -> &mut Self {
        self.fixes.push(Fix { title: title.into(), changes, is_suggestion: false });
        self
    }

    pub(crate) fn fix_if(&mut self, is_sure: bool, title: impl Into<String>, changes: Vec<Change>) -> &mut Self {
        if is_sure { self.fix(title, changes) } else { self.suggest(title, changes) }
    }

    pub(crate) fn replace_with(&mut self, text: &str) -> &mut Self {
        self.fix(format!("Change to {text}"), vec![Change::Replace(self.span, text.to_owned())])
    }
}
