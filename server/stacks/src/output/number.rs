//! The number on a metric's last line.

use super::units;

#[derive(Debug, PartialEq)]
pub struct Measurement {
    pub value: f64,
    /// The word after the number.
    pub suffix: String,
    /// All that the line says of the unit, as in `ms` for `time (ms): 9`, or `requests/second`.
    pub unit: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NumberProblem {
    Missing,
    Several,
    /// As `1,234` is not.
    NotPlain,
}

pub fn last_number(output: &str) -> Result<Measurement, NumberProblem> {
    let line = output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    let words: Vec<_> =
        line.split([' ', '\t', ':', '=', '(', ')', '{', '}', '[', ']', '"']).filter(|word| !word.is_empty()).collect();
    let is_numeric =
        |word: &&str| word.trim_start_matches(['-', '+', '.', '$']).starts_with(|first: char| first.is_ascii_digit());
    let mut numeric = words.iter().enumerate().filter(|(_, word)| is_numeric(word));
    let (index, word) = numeric.next().ok_or(NumberProblem::Missing)?;
    if numeric.next().is_some() {
        return Err(NumberProblem::Several);
    }
    let word = word.trim_start_matches('$').trim_end_matches([',', '.', ';']);
    let digits = word.trim_end_matches(|last: char| !last.is_ascii_digit());
    let number = digits.parse().ok().filter(|number: &f64| number.is_finite());
    let value = number.ok_or(NumberProblem::NotPlain)?;
    let after = [&word[digits.len()..]].into_iter().chain(words[index + 1..].iter().copied());
    let after: Vec<_> = after.filter(|word| !word.is_empty()).collect();
    let suffix = after.first().copied().unwrap_or_default().chars().take(12).collect();
    Ok(Measurement { value, suffix, unit: unit(&words[..index], &after).chars().take(40).collect() })
}

/// Whether `now` ends in a further number, after a line such as the one that `before` ended in.
pub fn has_second_number(before: &str, now: &str) -> bool {
    let shape = |line: &str| line.replace(|c: char| c.is_ascii_digit() || ".-+e ".contains(c), "");
    let lines_like = |output: &str, like: &str| {
        output.lines().filter(|line| last_number(line).is_ok() && shape(line) == shape(like)).count()
    };
    let [old, new] = [before, now].map(|output| Vec::from_iter(output.lines().filter(|line| !line.trim().is_empty())));
    let (Some(last), [.., second_last, _]) = (old.last(), &new[..]) else { return false };
    lines_like(before, last) == 1 && lines_like(second_last, last) == 1
}

fn unit(before: &[&str], after: &[&str]) -> String {
    let after: Vec<_> = after.iter().map(|word| word.trim_end_matches([',', '.', ';'])).collect();
    match after[..] {
        [first, "per" | "/", second, ..] => format!("{first}/{second}"),
        [first, ..] => first.to_owned(),
        [] => {
            let mut label = before.iter().flat_map(|word| word.split(['_', '-', ','])).rev();
            label.find(|part| part.split('/').any(units::is_known)).unwrap_or_default().to_owned()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::last_number;

    #[test]
    fn a_label_and_a_unit_may_stand_beside_the_number() {
        for (output, number, unit) in [
            ("1\n2.5\r\n\n", 2.5, ""),
            ("p95: 12ms", 12.0, "ms"),
            ("score=-1e-3", -0.001, ""),
            ("covered 87.5 %", 87.5, "%"),
            ("time (ms): 9", 9.0, "ms"),
            ("latency_s=1.5", 1.5, "s"),
            ("7 requests per minute.", 7.0, "requests/minute"),
        ] {
            assert_eq!(last_number(output).map(|found| (found.value, found.unit)), Ok((number, unit.to_owned())));
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for output in ["", "12\ndone", "NaN", "inf", "1e999", "TOTAL 120 12 90%", "1,234", "0m1.5s", "1.2.3"] {
            assert!(last_number(output).is_err(), "{output}");
        }
    }
}
