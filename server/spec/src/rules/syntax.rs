use super::{Rule, RuleReport, Subject};

pub const RULE: Rule = Rule {
    code: "syntax",
    what: "Text that is not valid TOML 1.1, or a spec that is over 4 MB or nested more than 64 deep.",
    why: "A line that can't be read may be the one that sets a limit.",
    advice: "Correct the marked line. The rest of the spec is still checked, unless 40 lines are broken.",
    bad: "[goal]\nobjective = Make the tests pass.",
    good: "[goal]\nobjective = \"Make the tests pass.\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    for error in subject.syntax {
        report.error(error.span, &error.message);
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{SOUND, analyse, codes, marks};

    #[test]
    fn faults_below_a_half_typed_line_are_found_too() {
        for half in ["max_", "max_time =", "max_time = \"2", "max_time = [", "max_time = { a = 1", "max_time = \"\"\"x"]
        {
            let text = SOUND.replace("max_iterations = 10", &format!("max_iterations = 10\n{half}")) + "nome = 1\n";
            assert_eq!(codes(&text), ["syntax", "unknown-key"], "{half}");
        }
    }

    #[test]
    fn a_broken_line_is_not_also_missing() {
        assert_eq!(codes(&SOUND.replace("max_iterations = 10", "max_iterations =")), ["syntax"]);
        assert_eq!(codes(&SOUND.replace("[backstop]", "[backs")), ["syntax"]);
        assert_eq!(codes(&SOUND.replace("run = \"cargo test\"", "run = \"cargo")), ["syntax"]);
    }

    #[test]
    fn an_unclosed_array_is_blamed_on_its_own_line() {
        marks("syntax", "[guardrail]\n«writable = [\"src/**\"»\nmax_changed_lines = 4\n");
        marks("syntax", "[guardrail]\n«writable = [»\n  \"a\",\n  \"b\",\n\n[gate]\nnone = \"x\"\n");
    }

    #[test]
    fn pasted_json_gets_one_finding() {
        marks("syntax", "\n«{»\"goal\": {\"objective\": \"x\"}}");
        assert_eq!(codes("[{\"a\": 1}]"), ["syntax"]);
    }

    #[test]
    fn characters_that_are_hard_to_see_are_named() {
        for (text, cause) in [
            ("name = “x”", "curly"),
            ("name\u{a0}= 'x'", "non-breaking"),
            ("name =\u{a0}'x'", "non-breaking"),
            ("a = 1\rb = 2", "carriage"),
        ] {
            assert!(analyse(text).errors().any(|error| error.message.contains(cause)), "{text}");
        }
    }

    #[test]
    fn limits_hold_just_past_their_edge() {
        let nested = |depth| format!("a = {}{}", "[".repeat(depth), "]".repeat(depth));
        assert!(!codes(&nested(64)).contains(&"syntax"));
        assert_eq!(codes(&nested(65)), ["syntax"]);
        assert_eq!(codes(&format!("{}a = 1", "a.".repeat(65))), ["syntax"]);
        let padded = |length: usize| format!("{SOUND}#{}", "x".repeat(length - SOUND.len() - 1));
        assert_eq!(codes(&padded(4 << 20)), [""; 0]);
        assert_eq!(codes(&padded((4 << 20) + 1)), ["syntax"]);
    }
}
