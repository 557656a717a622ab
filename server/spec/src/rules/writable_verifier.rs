use super::{Rule, RuleReport, Subject};
use crate::Globs;
use crate::protection::Verifiers;

pub const RULE: Rule = Rule {
    code: "writable-verifier",
    what: "An `unprotect` glob that lets the agent change your tests, or an `unprotect` or `writable` glob that lets \
           it change a script that a check runs.",
    why: "The easiest way to make a test pass is to change the test.",
    advice: "Narrow the glob to what the work must change. If it has to stay, allow the finding with a comment, and \
             review that part of the diff.",
    bad: "[guardrail]\nunprotect = [\"tests/**\"]",
    good: "[guardrail]\nunprotect = [\"tsconfig.json\"]",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    let guardrail = &subject.spec.guardrail;
    let dir = subject.spec.dir();
    if guardrail.unprotect.is_empty() && guardrail.writable.is_none() {
        return;
    }
    let calls = subject.commands.iter().filter(|command| command.check().is_some()).flat_map(|command| &command.calls);
    let verifiers = Verifiers::new(&dir, calls, subject.files);
    let writable = guardrail.writable.iter().flatten().filter(|glob| Globs::is_specific(glob));
    let unprotected = guardrail.unprotect.iter().map(|glob| (glob, true));
    for (glob, frees_tests) in unprotected.chain(writable.map(|glob| (glob, false))) {
        let globs = Globs::new(&dir, [&*glob.value]);
        let message = match verifiers.scripts.iter().find(|script| globs.matches(script)) {
            Some(script) => format!("this lets the agent rewrite `{}`, which a check runs", script.escape_debug()),
            None if frees_tests && verifiers.has_test_in(&globs) => {
                "this lets the agent change what your tests expect".to_owned()
            }
            None => continue,
        };
        let is_one_file = !glob.value.contains(['*', '?', '[', '{'])
            && subject.files.read(&crate::join(&dir, glob.value.trim_start_matches('/')).unwrap_or_default()).is_some();
        let advice = if is_one_file {
            "remove it, or allow this finding if you mean it"
        } else {
            "narrow the glob or remove it"
        };
        report
            .warning(glob.value_span(), format!("{message}: {advice}"))
            .suggest("Remove the glob", vec![crate::edit::Change::Remove(glob.value_span())]);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_globs_that_free_a_verifier_are_marked() {
        let files = &[("tests/test_a.py", ""), ("ci/run.sh", ""), ("src/a.py", "")];
        for guardrail in
            ["unprotect = [«'tests/'», 'src/**', «'ci/*'»]", "writable = ['src/**', 'tests/**', '**', «'ci/run.sh'»]"]
        {
            let text = format!("evaluation.checks = [{{ run = 'sh ci/run.sh' }}]\nguardrail.{guardrail}");
            crate::testing::marks_in("writable-verifier", &text, files);
        }
    }
}
