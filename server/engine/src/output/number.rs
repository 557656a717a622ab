//! The number on a metric's last line.

/// The number and its unit, or what is wrong with the line.
pub fn last_number(output: &str) -> Result<(f64, String), &'static str> {
    let line = output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    let words: Vec<_> =
        line.split([' ', '\t', ':', '=', '(', ')', '{', '}', '[', ']', '"']).filter(|word| !word.is_empty()).collect();
    let is_numeric =
        |word: &&str| word.trim_start_matches(['-', '+', '.', '$']).starts_with(|first: char| first.is_ascii_digit());
    let mut numeric = words.iter().enumerate().filter(|(_, word)| is_numeric(word));
    let (index, word) = numeric.next().ok_or("printed no number on its last line")?;
    if numeric.next().is_some() {
        return Err("printed several numbers on its last line");
    }
    let word = word.trim_start_matches('$').trim_end_matches([',', '.', ';']);
    let digits = word.trim_end_matches(|last: char| !last.is_ascii_digit());
    let number = digits.parse().ok().filter(|number: &f64| number.is_finite());
    let unit = Some(&word[digits.len()..]).filter(|unit| !unit.is_empty()).or(words.get(index + 1).copied());
    Ok((
        number.ok_or("printed a number that is not plain, like 1234.5")?,
        unit.unwrap_or_default().chars().take(12).collect(),
    ))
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
        ] {
            assert_eq!(last_number(output), Ok((number, unit.to_owned())));
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for output in ["", "12\ndone", "NaN", "inf", "1e999", "TOTAL 120 12 90%", "1,234", "0m1.5s", "1.2.3"] {
            assert!(last_number(output).is_err(), "{output}");
        }
    }
}
