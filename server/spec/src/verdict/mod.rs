//! Three separate answers about a spec: whether its task suits a loop, whether it is safe as written, and how well the
//! task would suit one after the offered fixes.

mod account;
mod deciders;
mod markdown;
#[cfg(test)]
mod tests;

mod unconfined;

use serde::Serialize;

pub use account::{Account, WorstCase};
use deciders::{Decider, Kind};
pub use unconfined::{Unconfined, unconfined_commands};

use crate::protection::Verifiers;
use crate::rules::commands::{self, Site};
use crate::{Analysis, Files, Globs, Spec};

const DAY: std::time::Duration = std::time::Duration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fit {
    Green,
    Yellow,
    Red,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Design {
    Safe,
    Conditional,
    Unsafe,
}

#[derive(Debug, Serialize)]
pub struct Verdict {
    pub task_fit: Fit,
    pub design: Design,
    pub task_fit_reasons: Vec<String>,
    /// What makes it unsafe, then the conditions on which it is sound.
    pub design_reasons: Vec<String>,
    pub unconfined_commands: Vec<Unconfined>,
}

/// The verdict, with all that `loopspec assess` adds to it.
#[derive(Debug, Serialize)]
pub struct Assessment {
    #[serde(flatten)]
    pub verdict: Verdict,
    pub redesign_fit: Fit,
    pub redesign_fit_reasons: Vec<String>,
    #[serde(flatten)]
    pub account: Account,
}

impl Verdict {
    pub fn of(analysis: &Analysis, files: &dyn Files) -> Self {
        let sites = commands::sites(&analysis.spec, files);
        Self::by(analysis, &sites, &deciders::of(analysis, &sites), files)
    }

    fn by(analysis: &Analysis, sites: &[Site], deciders: &[Decider], files: &dyn Files) -> Self {
        let (task_fit, task_fit_reasons) = task_fit(&analysis.spec, deciders);
        let (faults, conditions) = (faults(analysis, sites, deciders, files), conditions(analysis, deciders));
        let design = match (faults.is_empty(), conditions.is_empty()) {
            (false, _) => Design::Unsafe,
            (_, false) => Design::Conditional,
            _ => Design::Safe,
        };
        let safe = "nothing irreversible is inside the loop, the maker does not verify itself, and a cap holds";
        let mut design_reasons = [faults, conditions].concat();
        design_reasons.extend(design_reasons.is_empty().then(|| safe.to_owned()));
        Self {
            task_fit,
            design,
            task_fit_reasons,
            design_reasons,
            unconfined_commands: unconfined_commands(&analysis.spec),
        }
    }
}

impl Assessment {
    pub fn of(analysis: &Analysis, files: &dyn Files) -> Self {
        let sites = commands::sites(&analysis.spec, files);
        let deciders = deciders::of(analysis, &sites);
        let verdict = Verdict::by(analysis, &sites, &deciders, files);
        let redesign = analysis.fix_all(files).map(|(fixed, count)| (Verdict::of(&fixed, files), count));
        let after = redesign.as_ref().map_or(&verdict, |(after, _)| after);
        let change = redesign.as_ref().map_or("no offered fix applies".to_owned(), |(_, count)| {
            format!(
                "`loopspec check --fix` makes {count} of the offered fixes; the design is then {}",
                word(after.design)
            )
        });
        Self {
            redesign_fit: after.task_fit,
            redesign_fit_reasons: [&[change], &after.task_fit_reasons[..]].concat(),
            account: Account::of(analysis, &sites, &deciders),
            verdict,
        }
    }
}

/// An answer as it is spelled in JSON.
pub fn word(answer: impl Serialize) -> String {
    serde_json::json!(answer).as_str().unwrap_or_default().to_owned()
}

fn task_fit(spec: &Spec, deciders: &[Decider]) -> (Fit, Vec<String>) {
    let of_kind = |kind: Kind| deciders.iter().filter(move |decider| decider.kind == kind);
    let (metrics, judge): (Vec<_>, _) = (of_kind(Kind::Metric).collect(), of_kind(Kind::Judge).next());
    let (fit, reason) = match (of_kind(Kind::Command).next(), &metrics[..], judge) {
        (Some(command), ..) => (Fit::Green, format!("the command {} decides", command.name)),
        (_, [only], None) if spec.budget.cadence.0.0 >= DAY || only.check.timeout.0 >= DAY => {
            (Fit::Red, format!("only the metric {} decides, and it answers in a day or more", only.name))
        }
        (_, [only], None) => {
            (Fit::Yellow, format!("only the metric {} decides, and one number can be gamed", only.name))
        }
        (_, [first, ..], _) => {
            (Fit::Green, format!("the metric {} decides, and another check holds it honest", first.name))
        }
        (_, [], Some(judge)) => (Fit::Yellow, format!("only a judge decides: {}", judge.name)),
        (None, [], None) if deciders.is_empty() => (Fit::Red, "there is no check".to_owned()),
        (None, [], None) => return (Fit::Red, deciders.iter().take(5).map(Decider::flaw).collect()),
    };
    (fit, vec![reason])
}

fn faults(analysis: &Analysis, sites: &[Site], deciders: &[Decider], files: &dyn Files) -> Vec<String> {
    let (spec, dir) = (&analysis.spec, analysis.spec.dir());
    let found = |code: &'static str| analysis.findings.iter().filter(move |finding| finding.code == code);
    let acts = found("ungated-action").take(5).filter_map(|finding| finding.message.split(": move").next());
    let is_makers_word = |decider: &Decider| matches!(decider.kind, Kind::Toothless | Kind::SelfGraded);
    let frees_all = || {
        let calls = sites.iter().filter(|site| site.check().is_some()).flat_map(|site| &site.calls);
        let writable =
            spec.guardrail.writable.iter().flatten().map(|glob| &*glob.value).filter(|glob| Globs::is_specific(glob));
        let unprotect = || spec.guardrail.unprotect.texts();
        Verifiers::new(&dir, calls, files)
            .are_all_in(&Globs::new(&dir, unprotect()), &Globs::new(&dir, unprotect().chain(writable)))
    };
    let is_guarded_elsewhere =
        deciders.iter().any(|decider| decider.kind == Kind::Judge || !decider.check.hidden.is_empty());
    let others = [
        (deciders.iter().all(is_makers_word), "the maker is its own verifier"),
        (
            found("writable-verifier").next().is_some() && !is_guarded_elsewhere && frees_all(),
            "the agent may rewrite all that verifies it",
        ),
        (spec.backstop.max_iterations.is_none(), "there is no backstop"),
        (found("lethal-trifecta").next().is_some(), "the agent has private data, untrusted input and a way out"),
    ];
    acts.chain(others.into_iter().filter(|fault| fault.0).map(|fault| fault.1)).map(str::to_owned).collect()
}

fn conditions(analysis: &Analysis, deciders: &[Decider]) -> Vec<String> {
    let spec = &analysis.spec;
    let has_judge = deciders.iter().any(|decider| decider.kind == Kind::Judge);
    let stated = [
        (!spec.guardrail.sandbox.get(), "only inside a container, as there is no sandbox"),
        (has_judge && !spec.gate.has_review(), "only if the judge is right, as no person reviews the work"),
        (spec.guardrail.dependencies.get(), "only if you read the dependencies that the agent adds"),
        (
            analysis.findings.iter().any(|found| found.code == "writable-verifier"),
            "only if you read the changes to the tests that are freed",
        ),
    ];
    let allowed = analysis.allowances.iter().map(|allowance| {
        let reason = Some(&*allowance.reason).filter(|reason| !reason.is_empty()).unwrap_or("no reason is given");
        format!("only if allowing {} is right: {}", markdown::code(&allowance.code), markdown::code(reason))
    });
    stated.into_iter().filter(|condition| condition.0).map(|condition| condition.1.to_owned()).chain(allowed).collect()
}
