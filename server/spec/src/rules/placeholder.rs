use super::{Rule, RuleReport, Subject};
use crate::format::Fault;

pub const RULE: Rule = Rule {
    code: "placeholder",
    what: "A value that is empty, `TODO`, `TBD` or `<fill in>`, or that starts with `TODO:`.",
    why: "A template that was never filled in would spend money on nothing.",
    advice: "Write the real value.",
    bad: "[goal]\nobjective = \"TODO\"",
    good: "[goal]\nobjective = \"Resolve every TODO in src/parser.rs.\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    for fault in subject.faults {
        if let Fault::Placeholder { name, span } = fault {
            report.error(*span, format!("`{name}` is not filled in yet: write its real value"));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::marks;

    #[test]
    fn only_a_whole_value_is_a_placeholder() {
        for value in ["", " ", "TODO", "tbd", "<fill in>", "TODO: say what"] {
            marks("placeholder", &format!("goal.objective = «'{value}'»"));
        }
        for value in ["TODO comments must all be resolved", "<b>bold</b>", "todo: the list app must sync"] {
            marks("placeholder", &format!("goal.objective = '{value}'"));
        }
        marks("placeholder", "channels.data = [{ name = 'tasks', file = 'TODO' }]\nagent.args = ['']");
    }
}
