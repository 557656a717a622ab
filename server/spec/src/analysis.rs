use std::sync::OnceLock;

use crate::edit::{self, Edit};
use crate::forecast::Measured;
use crate::format::Reader;
use crate::syntax::{self, Layout};
use crate::{Allowance, Files, Finding, Fix, Severity, Spec, rules};

/// Everything known about one text.
pub struct Analysis {
    pub text: String,
    /// As much of the spec as could be read; the rest has its defaults.
    pub spec: Spec,
    pub findings: Vec<Finding>,
    pub allowances: Vec<Allowance>,
    layout: OnceLock<Layout>,
}

impl Analysis {
    pub fn new(text: String, files: &dyn Files) -> Self {
        Self::with_measured(text, files, None)
    }

    /// With what the spec's latest run has measured, for the forecast.
    pub fn with_measured(text: String, files: &dyn Files, measured: Option<Measured>) -> Self {
        let mut reader = Reader::default();
        let (spec, syntax) = syntax::parse(&text, |root| reader.read_spec(root));
        let rules::RuleReport { findings, allowances, .. } =
            rules::check(&text, spec.as_ref(), &syntax, &reader.faults, files, measured);
        Self { text, spec: spec.unwrap_or_default(), findings, allowances, layout: OnceLock::new() }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Error)
    }

    pub(crate) fn has_finding(&self, code: &str) -> bool {
        self.findings.iter().any(|finding| finding.code == code)
    }

    pub fn is_toml(&self) -> bool {
        self.errors().all(|error| error.code != "syntax")
    }

    /// Diagnostics do not need the layout, so it is made on first use.
    pub fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| Layout::new(&self.text))
    }

    pub fn edits(&self, fix: &Fix) -> Vec<Edit> {
        edit::resolve(&self.text, self.layout(), &fix.changes)
    }
}
