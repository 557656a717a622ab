use super::{Rule, RuleReport, Subject};
use crate::format::{Fault, Kind, closest};
use crate::{Finding, join};

pub const RULE: Rule = Rule {
    code: "invalid-value",
    what: "A value of the wrong type, or out of range.",
    why: "loopspec does not guess. Zero, negative numbers, `inf` and `nan` never mean \"unlimited\", and a duration \
          needs a unit.",
    advice: "Write the kind of value that the message asks for. To have no limit, leave an optional key out.",
    bad: "[backstop]\nmax_iterations = 0\nmax_time = 90",
    good: "[backstop]\nmax_iterations = 10\nmax_time = \"90m\"",
    check,
};

fn check(subject: &Subject, report: &mut RuleReport) {
    for fault in subject.faults {
        let Fault::InvalidValue { name, place, expected, found, problem } = fault else { continue };
        let written = place.value.of(subject.text);
        let is_header = place.value.start() <= place.key.start() && written.starts_with('[');
        let problem = problem.clone().unwrap_or_else(|| match expected {
            Kind::List(Kind::Table(_)) if is_header => {
                "is a list of tables: write its header with `[[` and `]]`".to_owned()
            }
            _ => format!("must be {}", expected.describe()),
        });
        let finding = report.error(place.value, format!("`{name}` {problem}"));
        // A header or a dotted key has no value to replace.
        if place.value.start() > place.key.start() || (is_header && matches!(expected, Kind::List(Kind::Table(_)))) {
            offer_fixes(finding, *expected, written, found.as_deref(), is_header);
        }
    }
    let spec = subject.spec;
    let data_files = spec.channels.data.iter().map(|source| &source.file);
    let reports = spec.checks().map(|check| &check.junit);
    let paths = [&spec.state.schema, &spec.channels.instructions_file].into_iter().chain(data_files).chain(reports);
    let dir = spec.dir();
    for (dir, path) in paths.map(|path| (dir.as_str(), path)).chain([("", &spec.workspace.dir)]) {
        if path.text().is_some_and(|path| join(dir, path).is_none()) {
            report.error(path.value_span(), "this path leaves the repository: use one inside it");
        }
    }
}

fn offer_fixes(finding: &mut Finding, expected: Kind, written: &str, string: Option<&str>, is_header: bool) {
    let bare = string.unwrap_or(written).trim();
    let number = bare.trim_start_matches('$');
    let is_positive = number.parse::<f64>().is_ok_and(|number| number.is_finite() && number > 0.0);
    let is_whole = number.parse::<u64>().is_ok() && !number.starts_with('0');
    let replacements = match expected {
        Kind::Duration if is_positive => ["s", "m", "h"].map(|unit| format!("\"{number}{unit}\"")).into(),
        Kind::Duration if bare == "0" && string.is_none() => vec!["\"0s\"".to_owned()],
        Kind::Count if is_whole && string.is_some() => vec![number.to_owned()],
        Kind::Dollars | Kind::Rate | Kind::Number if is_positive && string.is_some() => {
            number.parse::<f64>().into_iter().map(|number| format!("{number:?}")).collect()
        }
        Kind::Boolean if ["true", "false"].contains(&bare) => vec![bare.to_owned()],
        Kind::List(Kind::Table(_)) if is_header || written.starts_with('{') => vec![format!("[{written}]")],
        Kind::List(element) if string.is_some() && element.keys().is_empty() => vec![format!("[{written}]")],
        Kind::Choice(choices) => {
            let meant = closest(bare, choices.iter(), |choice| choice.name);
            let offered = meant.map_or(choices, std::slice::from_ref);
            offered.iter().map(|choice| format!("\"{}\"", choice.name)).collect()
        }
        _ => Vec::new(),
    };
    for replacement in replacements {
        finding.replace_with(&replacement);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::testing::{analyse, fixed, marks};

    #[test]
    fn a_word_that_is_written_as_a_table_gets_no_fix() {
        for text in ["[family]", "family.a = 1"] {
            assert!(analyse(text).findings.iter().any(|found| found.code == "invalid-value" && found.fixes.is_empty()));
        }
    }

    #[test]
    fn nothing_means_unlimited() {
        for value in ["0", "-1", "inf", "nan", "1.5", "true", "\"ten\"", "99999999999999999999", "0x"] {
            marks("invalid-value", &format!("backstop.max_iterations = «{value}»"));
        }
        for value in ["0", "0.0", "-2.0", "inf", "nan", "1e999"] {
            marks("invalid-value", &format!("backstop.max_cost_usd = «{value}»"));
        }
        for value in ["0", "90", "'0s'", "'-1h'", "'1h ago'", "'soon'", "'2 months'"] {
            marks("invalid-value", &format!("backstop.max_time = «{value}»"));
        }
    }

    #[test]
    fn durations_are_read_as_people_write_them() {
        for (text, seconds) in [("90s", 90), ("1h30m", 5400), ("2 hours", 7200), ("7d", 604_800), ("1.5h", 5400)] {
            let spec = analyse(&format!("backstop.max_time = '{text}'")).spec;
            assert_eq!(spec.backstop.max_time.unwrap().0, Duration::from_secs(seconds));
        }
    }

    #[test]
    fn choices_ignore_letter_case() {
        assert_eq!(analyse("failure.drift = 'Stop'").spec.failure.drift.get(), crate::format::OnDrift::Stop);
    }

    #[test]
    fn near_misses_are_corrected() {
        for (wrong, right) in [
            ("backstop.max_time = 90 # why", "backstop.max_time = \"90s\" # why"),
            ("backstop.max_iterations = '5'", "backstop.max_iterations = 5"),
            ("backstop.max_cost_usd = '$5'", "backstop.max_cost_usd = 5.0"),
            ("stop.when = 'checks_pass'", "stop.when = \"checks-pass\""),
            ("guardrail.writable = 'src/**'", "guardrail.writable = ['src/**']"),
            ("[evaluation.checks]\nrun = 'x'", "[[evaluation.checks]]\nrun = 'x'"),
        ] {
            assert_eq!(fixed("invalid-value", wrong), right);
        }
    }

    #[test]
    fn hosts_variables_and_paths_are_held_to_their_form() {
        marks(
            "invalid-value",
            "guardrail.network = ['a.example:8443', '*.example', «'https://a.example'», «'localhost'»]",
        );
        marks("invalid-value", "guardrail.env = ['KEY', «'KEY=value'»]");
        marks(
            "invalid-value",
            "workspace.dir = 'a'\nstate.schema = '../s.json'\nchannels.instructions_file = «'../../x'»",
        );
    }
}
