use super::{Report, Rule, Subject};
use crate::Globs;
use crate::protection::Verifiers;

pub const RULE: Rule = Rule {
    code: "writable-verifier",
    what: "An `unprotect` glob that frees tests, or an `unprotect` or `writable` glob that frees a script that a check runs.",
    why: "The cheapest way to a green test is to change the test. Free only what the work must change, and read that part \
          of the diff.",
    bad: "[guardrail]\nunprotect = [\"tests/**\"]",
    good: "[guardrail]\nunprotect = [\"tsconfig.json\"]",
    check,
};

fn check(subject: &Subject, report: &mut Report) {
    let (guardrail, dir) = (&subject.spec.guardrail, subject.spec.dir());
    if guardrail.unprotect.is_empty() && guardrail.writable.is_none() {
        return;
    }
    let calls = subject.sites.iter().filter(|site| site.check().is_some()).flat_map(|site| &site.calls);
    let verifiers = Verifiers::new(&dir, calls, subject.files);
    let writable = guardrail.writable.iter().flatten().filter(|glob| Globs::is_specific(glob));
    for (glob, frees_tests) in
        guardrail.unprotect.iter().map(|glob| (glob, true)).chain(writable.map(|glob| (glob, false)))
    {
        let globs = Globs::new(&dir, [&*glob.value]);
        let message = match verifiers.scripts.iter().find(|script| globs.matches(script)) {
            Some(script) => format!("this lets the agent rewrite `{}`, which a check runs", script.escape_debug()),
            None if frees_tests && verifiers.has_test_in(&globs) => {
                "this lets the agent change what your tests expect".to_owned()
            }
            None => continue,
        };
        report
            .warning(glob.value_span(), format!("{message}: narrow it, or allow it with a reason"))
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
