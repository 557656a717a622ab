//! This rule also removes the findings that an allowance silences, so it must be the last one in `RULES`.

use super::commands::SpecCommand;
use super::{Rule, RuleReport, Subject};
use crate::edit::Change;
use crate::syntax::Layout;
use crate::{Allowance, Finding, Severity};

pub const RULE: Rule = Rule {
    code: "unused-allowance",
    what: "A `# loopspec: allow(code)` comment that silences nothing.",
    why: "It would hide the next real finding on that line.",
    advice: "Remove the comment, or move it directly above the setting that it is meant for.",
    bad: "[guardrail]\n# loopspec: allow(no-sandbox) this runs in a container\nsandbox = true",
    good: "[guardrail]\nsandbox = true",
    check,
};

const MARKER: &str = "loopspec: allow(";

fn check(subject: &Subject, report: &mut RuleReport) {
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
            let is_below = below.is_some_and(|entry| entry.span.lines(subject.text).touches(finding.span.start()));
            finding.code == code && is_below && can_be_allowed(subject, finding)
        };
        if report.findings.extract_if(.., |finding| is_allowed(finding)).count() > 0 {
            report.allowances.push(Allowance { code: code.to_owned(), reason: reason.trim().to_owned() });
        } else {
            let code = code.escape_debug();
            report
                .warning(
                    comment,
                    format!("the line below has no `{code}` finding that can be allowed: remove this comment"),
                )
                .fix("Remove the allowance", vec![Change::Replace(comment, String::new())]);
        }
    }
}

/// An error can be allowed only if it comes from reading a shell command, where a rule may guess wrong.
fn can_be_allowed(subject: &Subject, finding: &Finding) -> bool {
    let is_in = |commands: &[SpecCommand]| commands.iter().any(|command| command.value.touches(finding.span.start()));
    finding.severity != Severity::Error
        || is_in(&subject.commands)
        || (finding.code == super::swallowed_exit::RULE.code && is_in(&subject.action_commands))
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
