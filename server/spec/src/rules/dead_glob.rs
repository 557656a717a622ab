use super::{Rule, RuleReport, Subject};
use crate::Globs;
use crate::edit::Change;

pub const RULE: Rule = Rule {
    code: "dead-glob",
    what: "A `protect` or `hidden` glob that matches no file.",
    why: "It is most likely a typo, which leaves the intended files unprotected.",
    advice: "Correct the glob, or remove it.",
    bad: "[guardrail]\nprotect = [\"migration/**\"]",
    good: "[guardrail]\nprotect = [\"migrations/**\"]",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let spec = subject.spec;
    let files = subject.files;
    let dir = subject.spec.dir();
    let hidden = spec.checks().flat_map(|check| check.hidden.iter());
    for glob in spec.guardrail.protect.iter().chain(hidden).filter(|glob| !glob.starts_with('!')) {
        if report.is_full() {
            return;
        }
        let globs = Globs::new(&dir, [&*glob.value]);
        let is_there = crate::join(&dir, glob.trim_end_matches("/**")).is_some_and(|path| files.exists(&path));
        if !is_there && !files.any(&|path| globs.matches(path)) && files.is_known() {
            report
                .warning(glob.value_span(), "this glob matches no file: correct it or remove it")
                .suggest("Remove the glob", vec![Change::Remove(glob.value_span())]);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{fixed, marks_in};

    #[test]
    fn globs_are_read_as_git_reads_them() {
        let text = "guardrail.protect = ['db/', '*.sql', './db/**', '!x', «'/1.sql'»]";
        marks_in("dead-glob", text, &[("db/1.sql", "")]);
    }

    #[test]
    fn the_fix_removes_one_element() {
        assert_eq!(fixed("dead-glob", "guardrail.protect = ['a', '!b']"), "guardrail.protect = ['!b']");
    }
}
