use super::{Rule, RuleReport, Subject};
use crate::edit::Change;
use crate::format::Key;
use crate::{Severity, Span, Spec, template};

pub const RULE: Rule = Rule {
    code: "missing-slot",
    what: "A missing `[agent]`, `[goal]`, `[backstop]`, `[evaluation]` or `[gate]` table. Once those are there, a hint \
           lists the optional main tables (\"slots\") that use their defaults.",
    why: "Each table guards against one way in which loops go wrong, and these five have no safe default.",
    advice: "Add the missing tables. The hint needs no action.",
    bad: "[goal]\nobjective = \"Make the tests pass.\"",
    good: "[agent]\ncommand = \"my-agent\"\n\n[goal]\nobjective = \"Make the tests pass.\"\n\n[backstop]\n\
           max_iterations = 10\n\n[[evaluation.checks]]\nrun = \"cargo test\"\n\n\
           [gate]\nnone = \"The result stays on a branch.\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let is_missing = |key: &&Key| !subject.spec.has(key.name) && !subject.is_half_typed(&[], key.name);
    let slots = Spec::KEYS.iter().filter(|key| key.required || key.slot.is_some());
    let (required, optional): (Vec<_>, Vec<_>) = slots.filter(is_missing).partition(|key| key.required);
    let names = |keys: &[&Key]| keys.iter().map(|key| format!("`[{}]`", key.name)).collect::<Vec<_>>().join(", ");
    let append = |keys: &[&Key]| {
        let tables: Vec<_> =
            keys.iter().map(|key| template::plain(&template::table(&[key.name], key)) + "\n").collect();
        vec![Change::Append(tables.join("\n"))]
    };
    let first_line =
        Span::at(subject.text.len() - subject.text.trim_start_matches('\u{feff}').len()).lines(subject.text);
    if !required.is_empty() {
        report
            .error(first_line, format!("a loop cannot run without {}", names(&required)))
            .fix("Add the required tables", append(&required));
    } else if !optional.is_empty() {
        report
            .add(Severity::Hint, first_line, format!("these optional tables use their defaults: {}", names(&optional)))
            .fix("Write out the optional tables", append(&optional));
    }
}

#[cfg(test)]
mod tests {
    use crate::Severity;
    use crate::testing::{SOUND, analyse, codes, fixed};

    #[test]
    fn an_empty_file_is_told_what_it_needs() {
        let message = "a loop cannot run without `[agent]`, `[goal]`, `[backstop]`, `[evaluation]`, `[gate]`";
        assert_eq!(analyse("").errors().map(|error| &error.message).collect::<Vec<_>>(), [message]);
        assert_eq!(codes(&fixed("missing-slot", "")), ["placeholder"; 3]);
    }

    #[test]
    fn optional_slots_get_one_hint_whose_fix_leaves_no_finding() {
        assert_eq!(analyse(SOUND).findings.iter().map(|found| found.severity).collect::<Vec<_>>(), [Severity::Hint]);
        assert!(analyse(&fixed("missing-slot", SOUND)).findings.is_empty());
    }
}
