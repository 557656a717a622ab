//! One file for each rule: its page, its check, its fixes and its tests.

pub(crate) mod commands;
mod gate_entry;
mod prose;

use crate::forecast::Measured;
use crate::format::Fault;
use crate::syntax::SyntaxError;
use crate::{Allowance, Files, Finding, Severity, Span, Spec};

macro_rules! rules {
    ($($rule:ident),+ $(,)?) => {
        $(mod $rule;)+
        pub const RULES: &[Rule] = &[$($rule::RULE),+];
    };
}

rules![
    syntax,
    unknown_key,
    invalid_value,
    conflicting_keys,
    missing_key,
    missing_slot,
    duplicate_name,
    placeholder,
    missing_file,
    dead_glob,
    vague_goal,
    swallowed_exit,
    vacuous_check,
    mutating_check,
    self_graded,
    writable_verifier,
    noisy_metric,
    ungated_action,
    human_wait,
    risky_instruction,
    family_mismatch,
    channel_mixing,
    lethal_trifecta,
    secret_literal,
    budget_exceeds_backstop,
    forecast_exceeds_cap,
    unenforceable_cap,
    no_spend_cap,
    dead_limit,
    cache_dead_zone,
    no_sandbox,
    unused_allowance,
];

pub struct Rule {
    pub code: &'static str,
    pub what: &'static str,
    pub why: &'static str,
    /// A fragment of a spec that has this finding, and the same one mended. Tests hold both to that.
    pub bad: &'static str,
    pub good: &'static str,
    check: fn(&Subject, &mut Report),
}

/// What a rule may look at.
struct Subject<'a> {
    text: &'a str,
    spec: &'a Spec,
    syntax: &'a [SyntaxError],
    faults: &'a [Fault],
    files: &'a dyn Files,
    measured: Option<Measured>,
    sites: Vec<commands::Site<'a>>,
}

impl Subject<'_> {
    /// Whether a broken or misspelled line may be meant to set `key` in `table`. One fault then gets one finding.
    fn is_half_typed(&self, table: &[&str], key: &str) -> bool {
        let is_broken = self.syntax.iter().any(|error| {
            let named = error.path.iter().zip(table).all(|(typed, name)| typed == name);
            named && error.path.get(table.len()).is_none_or(|typed| key.starts_with(typed.as_str()))
        });
        is_broken
            || self.faults.iter().any(|fault| {
                matches!(fault, Fault::Unreadable { path }
                    if path.len() <= table.len() + 1 && path.iter().zip(table.iter().chain([&key])).all(|(a, b)| a == b))
            })
    }
}

#[derive(Default)]
pub(crate) struct Report {
    code: &'static str,
    pub findings: Vec<Finding>,
    pub allowances: Vec<Allowance>,
    /// Of the rule at work.
    count: usize,
    /// Stands in for a finding past the limit.
    spare: Option<Finding>,
}

/// For each rule. Placing a finding takes time that grows with the text.
const MAX_FINDINGS: usize = 1000;

impl Report {
    fn is_full(&self) -> bool {
        self.count >= MAX_FINDINGS
    }

    fn add(&mut self, severity: Severity, span: Span, message: impl Into<String>) -> &mut Finding {
        let (fixes, related) = Default::default();
        let finding = Finding { code: self.code, severity, span, message: message.into(), fixes, related };
        if self.is_full() {
            return self.spare.insert(finding);
        }
        self.count += 1;
        self.findings.push_mut(finding)
    }

    fn error(&mut self, span: Span, message: impl Into<String>) -> &mut Finding {
        self.add(Severity::Error, span, message)
    }

    fn warning(&mut self, span: Span, message: impl Into<String>) -> &mut Finding {
        self.add(Severity::Warning, span, message)
    }
}

/// All findings, in order of position. With no `spec` only the syntax is judged.
pub(crate) fn check(
    text: &str,
    spec: Option<&Spec>,
    syntax: &[SyntaxError],
    faults: &[Fault],
    files: &dyn Files,
    measured: Option<Measured>,
) -> Report {
    let nothing = Spec::default();
    let read = spec.unwrap_or(&nothing);
    let subject = Subject { text, spec: read, syntax, faults, files, measured, sites: commands::sites(read, files) };
    let mut report = Report::default();
    for rule in RULES.iter().filter(|rule| spec.is_some() || rule.code == self::syntax::RULE.code) {
        (report.code, report.count) = (rule.code, 0);
        (rule.check)(&subject, &mut report);
    }
    report.findings.sort_by_key(|finding| finding.span.start());
    report
}

#[cfg(test)]
mod tests {
    use super::RULES;
    use crate::testing::analyse_in;

    #[test]
    fn each_pages_examples_are_true() {
        for rule in RULES {
            let finds = |text| {
                let analysis = analyse_in(text, &[("PROMPT.md", ""), ("migrations/1.sql", ""), ("tests/a.rs", "")]);
                analysis.findings.iter().any(|found| found.code == rule.code && found.severity != crate::Severity::Hint)
            };
            assert_eq!((finds(rule.bad), finds(rule.good)), (true, false), "{}", rule.code);
        }
    }
}
