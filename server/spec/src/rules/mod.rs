//! One file for each rule: its page, its check, its fixes and its tests.

// Shared by several rules.
pub(crate) mod commands;
mod gate_entry;
mod prose;

mod budget_exceeds_backstop;
mod cache_dead_zone;
mod channel_mixing;
mod conflicting_keys;
mod dead_glob;
mod dead_limit;
mod duplicate_name;
mod family_mismatch;
mod forecast_exceeds_cap;
mod human_wait;
mod invalid_value;
mod lethal_trifecta;
mod missing_file;
mod missing_key;
mod missing_slot;
mod mutating_check;
mod no_sandbox;
mod no_spend_cap;
mod noisy_metric;
mod placeholder;
mod risky_instruction;
mod secret_literal;
mod self_graded;
mod swallowed_exit;
mod syntax;
mod unenforceable_cap;
mod ungated_action;
mod unknown_key;
mod unused_allowance;
mod vacuous_check;
mod vague_goal;
mod writable_verifier;

use self::commands::SpecCommand;
use crate::forecast::Measured;
use crate::format::Fault;
use crate::syntax::SyntaxError;
use crate::{Allowance, Files, Finding, Severity, Span, Spec};

/// Every rule, in the order of the manual. To add one, write its file, declare it above and list it here.
pub const RULES: &[Rule] = &[
    syntax::RULE,
    unknown_key::RULE,
    invalid_value::RULE,
    conflicting_keys::RULE,
    missing_key::RULE,
    missing_slot::RULE,
    duplicate_name::RULE,
    placeholder::RULE,
    missing_file::RULE,
    dead_glob::RULE,
    vague_goal::RULE,
    swallowed_exit::RULE,
    vacuous_check::RULE,
    mutating_check::RULE,
    self_graded::RULE,
    writable_verifier::RULE,
    noisy_metric::RULE,
    ungated_action::RULE,
    human_wait::RULE,
    risky_instruction::RULE,
    family_mismatch::RULE,
    channel_mixing::RULE,
    lethal_trifecta::RULE,
    secret_literal::RULE,
    budget_exceeds_backstop::RULE,
    forecast_exceeds_cap::RULE,
    unenforceable_cap::RULE,
    no_spend_cap::RULE,
    dead_limit::RULE,
    cache_dead_zone::RULE,
    no_sandbox::RULE,
    unused_allowance::RULE,
];

pub struct Rule {
    pub code: &'static str,
    /// What the rule reports.
    pub what: &'static str,
    /// What would go wrong in a run.
    pub why: &'static str,
    /// What to do about it.
    pub advice: &'static str,
    /// A fragment of a spec that has this finding, and the same one corrected. A test checks both.
    pub bad: &'static str,
    pub good: &'static str,
    check: fn(&Subject, &mut RuleReport),
}

/// What a rule may look at.
struct Subject<'a> {
    text: &'a str,
    spec: &'a Spec,
    syntax: &'a [SyntaxError],
    faults: &'a [Fault],
    files: &'a dyn Files,
    measured: Option<Measured>,
    /// The commands that run inside the loop.
    commands: Vec<SpecCommand<'a>>,
    /// The `run` of each gated action.
    action_commands: Vec<SpecCommand<'a>>,
}

impl Subject<'_> {
    /// Whether a broken or misspelled line may be meant to set `key` in `table`. Rules then do not call the key missing
    /// as well, so that one mistake gets one finding.
    fn is_half_typed(&self, table: &[&str], key: &str) -> bool {
        let is_on_broken_line = |error: &SyntaxError| {
            let is_in_table = error.path.iter().zip(table).all(|(typed, name)| typed == name);
            is_in_table && error.path.get(table.len()).is_none_or(|typed| key.starts_with(typed.as_str()))
        };
        let is_unreadable = |fault: &Fault| match fault {
            Fault::Unreadable { path } => [table, &[key]].concat().starts_with(path),
            _ => false,
        };
        self.syntax.iter().any(is_on_broken_line) || self.faults.iter().any(is_unreadable)
    }
}

/// Collects the findings of all rules.
#[derive(Default)]
pub(crate) struct RuleReport {
    /// The code of the rule that is running.
    code: &'static str,
    pub findings: Vec<Finding>,
    pub allowances: Vec<Allowance>,
    /// How many findings the running rule has added.
    count: usize,
    /// Holds a finding past the limit, so that the rule can still add fixes to it. It is never shown.
    discarded: Option<Finding>,
}

/// The limit for each rule. Without one a huge spec would be slow, as locating a finding reads the text.
const MAX_FINDINGS: usize = 1000;

impl RuleReport {
    fn is_full(&self) -> bool {
        self.count >= MAX_FINDINGS
    }

    fn add(&mut self, severity: Severity, span: Span, message: impl Into<String>) -> &mut Finding {
        let message = message.into();
        let finding = Finding { code: self.code, severity, span, message, fixes: Vec::new(), related: Vec::new() };
        if self.is_full() {
            return self.discarded.insert(finding);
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

/// All findings, in order of position. With no `spec` only the syntax is checked.
pub(crate) fn check(
    text: &str,
    spec: Option<&Spec>,
    syntax: &[SyntaxError],
    faults: &[Fault],
    files: &dyn Files,
    measured: Option<Measured>,
) -> RuleReport {
    let is_readable = spec.is_some();
    let empty = Spec::default();
    let spec = spec.unwrap_or(&empty);
    let subject = Subject {
        text,
        spec,
        syntax,
        faults,
        files,
        measured,
        commands: commands::inside_loop(spec, files),
        action_commands: commands::of_gated_actions(spec, files),
    };
    let mut report = RuleReport::default();
    for rule in RULES.iter().filter(|rule| is_readable || rule.code == self::syntax::RULE.code) {
        report.code = rule.code;
        report.count = 0;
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
