//! Applies the allowances, so it is the last rule in the list.

use super::{Report, Rule, Subject};
use crate::edit::Change;
use crate::syntax::Layout;
use crate::{Allowance, Finding, Severity};

pub const RULE: Rule = Rule {
    code: "unused-allowance",
    what: "A `# loopspec: allow(code)` comment that silences nothing.",
    why: "It would hide the next real finding on that line.",
    bad: "[guardrail]\n# loopspec: allow(no-sandbox) this runs in a container\nsandbox = true",
    good: "[guardrail]\nsandbox = true",
    check,
};

const MARKER: &str = "loopspec: allow(";

fn check(subject: &Subject, report: &mut Report) {
    if !subject.text.contains(MARKER) {
        return;
    }
    let layout = Layout::new(subject.text);
    let marked = layout.comments.iter().filter(|comment| comment.of(subject.text).contains(MARKER));
    for &comment in marked.take(super::MAX_FINDINGS) {
        let body = comment.of(subject.text).trim_start_matches(['#', ' ']);
        let Some((code, reason)) = body.strip_prefix(MARKER).and_then(|rest| rest.split_once(')')) else { continue };
        let below = layout.entries.get(layout.preceding(comment.start()).map_or(0, |index| index + 1));
        let is_allowed = |finding: &Finding| {
            finding.code == code
                && (finding.severity != Severity::Error
                    || subject.sites.iter().any(|site| site.value.touches(finding.span.start())))
                && below.is_some_and(|entry| entry.span.lines(subject.text).touches(finding.span.start()))
        };
        if report.findings.extract_if(.., |finding| is_allowed(finding)).count() > 0 {
            report.allowances.push(Allowance { code: code.to_owned(), reason: reason.trim().to_owned() });
        } else {
            report
                .warning(comment, format!("the line below has no `{}` that may be allowed", code.escape_debug()))
                .fix("Remove the allowance", vec![Change::Replace(comment, String::new())]);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{SOUND, codes};

    #[test]
    fn a_finding_from_a_command_can_be_allowed_and_a_shape_error_cannot() {
        let push = "# loopspec: allow(ungated-action) a scratch remote\nrun = '''\ncargo test\ngit push'''";
        assert_eq!(codes(&SOUND.replace("run = \"cargo test\"", push)), [""; 0]);
        let zero = "# loopspec: allow(invalid-value) please\nmax_iterations = 0";
        assert_eq!(codes(&SOUND.replace("max_iterations = 10", zero)), ["unused-allowance", "invalid-value"]);
    }
}
