//! What each evaluation check is worth as a verifier.

use std::collections::HashMap;

use super::markdown::code;
use crate::format::Check;
use crate::rules::commands::Site;
use crate::{Analysis, Span};
use loopspec_stacks::tools;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Command,
    Metric,
    Judge,
    SelfGraded,
    /// It cannot fail, or tests nothing.
    Toothless,
    /// It waits for a person, or never ends.
    Hanging,
    /// All that it does is irreversible.
    Act,
}

pub struct Decider<'a> {
    /// As a code span.
    pub name: String,
    pub kind: Kind,
    pub check: &'a Check,
    /// It is a known tool, whose failures come with names and places.
    pub names_failures: bool,
}

impl Decider<'_> {
    pub fn flaw(&self) -> String {
        let flaw = match self.kind {
            Kind::SelfGraded => "is judged by the maker's own model",
            Kind::Hanging => "never gives a verdict by itself",
            Kind::Act => "is itself an irreversible act, so no gate can hold it",
            _ => "cannot fail, or tests nothing",
        };
        format!("{} {flaw}", self.name)
    }
}

pub fn of<'a>(analysis: &'a Analysis, sites: &[Site]) -> Vec<Decider<'a>> {
    let spec = &analysis.spec;
    let sites: HashMap<_, _> = sites.iter().map(|site| (site.value.start(), site)).collect();
    let has = |value: Span, codes: &[&str]| {
        let from = analysis.findings.partition_point(|finding| finding.span.start() < value.start());
        let mut inside = analysis.findings[from..].iter().take_while(|finding| finding.span.start() < value.end());
        inside.any(|finding| codes.contains(&finding.code))
    };
    let named = spec.checks().zip(spec.check_names()).skip(spec.guardrail.checks.len());
    let deciders = named.filter_map(|(check, name)| {
        let (value, site) =
            (check.run.value_span(), check.run.text().and_then(|_| sites.get(&check.run.value_span().start())));
        let is_only_act = |site: &&Site| {
            let acts = site.acts();
            site.workers().all(|call| call.script.is_none() && acts.iter().any(|(act, _)| act.origin == call.origin))
        };
        let kind = match site {
            None if check.rubric.is_empty() => return None,
            None if check.is_self_graded(&spec.agent) => Kind::SelfGraded,
            None => Kind::Judge,
            Some(site) if has(value, &["ungated-action"]) && is_only_act(site) => Kind::Act,
            _ if has(value, &["vacuous-check", "swallowed-exit"]) => Kind::Toothless,
            _ if has(value, &["human-wait"]) => Kind::Hanging,
            _ if check.direction().is_some() => Kind::Metric,
            _ => Kind::Command,
        };
        let is_known = |site: &&Site| site.calls.iter().any(tools::is_test_runner) || tools::only_inspects(&site.calls);
        let names_failures = check.hidden.is_empty() && (check.junit.is_some() || site.is_some_and(is_known));
        Some(Decider { name: code(&name), kind, check, names_failures })
    });
    deciders.collect()
}
