//! The numbers and strings in a line of code or data, in any language.

use std::sync::LazyLock;

use regex::Regex;

static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    let strings = r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|`([^`]*)`"#;
    // A name is matched too, so that the digits in it are passed over.
    let others = r"[A-Za-z_][A-Za-z0-9_]*|0[xXbo][0-9a-fA-F_]+|([0-9][0-9_]*(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)";
    Regex::new(&format!("{strings}|{others}")).expect("a valid pattern")
});

/// Numbers that programs use for reasons of their own, apart from the powers of two and ten.
const FAMILIAR: &[f64] = &[0.5, 12.0, 24.0, 30.0, 60.0, 90.0, 180.0, 255.0, 360.0, 365.0, 3600.0, 65535.0, 86400.0];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    /// The bits of its size, so that `1_000` and `1e3` are the same.
    Number(u64),
    Text(String),
}

impl Literal {
    pub fn number(&self) -> Option<f64> {
        if let Self::Number(bits) = self { Some(f64::from_bits(*bits)) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// How unlikely it is to be in two places by chance: 0, 1 or 2.
    pub fn weight(&self) -> usize {
        match self {
            Self::Text(text) => text.trim().chars().count().min(4) / 2,
            Self::Number(bits) => {
                let number = f64::from_bits(*bits);
                let is_power = |logarithm: f64| (logarithm - logarithm.round()).abs() < 1e-12;
                if number.fract() == 0.0 && number <= 2.0 {
                    0
                } else if (number.fract() == 0.0 && number < 10.0)
                    || is_power(number.log2())
                    || is_power(number.log10())
                    || FAMILIAR.contains(&number)
                {
                    1
                } else {
                    2
                }
            }
        }
    }

    /// It looks like sample data. A word or a sentence may be a keyword or a message that the program really needs.
    pub fn is_sample(&self) -> bool {
        match self {
            Self::Number(_) => self.weight() == 2,
            Self::Text(text) => {
                let has_digits = text.contains(|c: char| c.is_ascii_digit()) && !text.starts_with(char::is_alphabetic);
                self.weight() == 2 && (has_digits || !text.contains(char::is_alphabetic))
            }
        }
    }
}

pub fn strings(line: &str) -> impl Iterator<Item = &str> {
    LITERAL.captures_iter(line).filter_map(|found| Some(found.get(1).or(found.get(2)).or(found.get(3))?.as_str()))
}

/// A string that only lists values, as the key of a lookup table may, gives those.
pub fn in_line(line: &str) -> Vec<Literal> {
    let mut literals = Vec::new();
    for found in LITERAL.captures_iter(line) {
        if let Some(number) = found.get(4) {
            literals
                .extend(number.as_str().replace('_', "").parse().map(|number: f64| Literal::Number(number.to_bits())));
        } else if let Some(text) = found.get(1).or(found.get(2)).or(found.get(3)).map(|text| text.as_str()) {
            let has_only_numbers = text.contains(|c: char| c.is_ascii_digit())
                && text.chars().all(|c| c.is_ascii_digit() || ",/|:- ".contains(c));
            let is_list = has_only_numbers || (text.contains(',') && text.starts_with(['[', '(']));
            if is_list {
                literals.extend(in_line(&text.replace("\\\"", "\"")));
            } else {
                literals.push(Literal::Text(text.replace('\\', "")));
            }
        }
    }
    literals
}

/// The line with another value in the place of its last.
pub fn with_last_changed(line: &str) -> Option<String> {
    let is_value =
        |found: &regex::Captures| found.iter().skip(1).any(|group| group.is_some()) || opposite(&found[0]).is_some();
    let last = LITERAL.captures_iter(line).filter(is_value).last()?;
    let whole = last.get(0)?;
    let changed = match (last.get(4), opposite(whole.as_str())) {
        (Some(number), _) => format!("1{}", number.as_str()),
        (None, Some(word)) => word.to_owned(),
        (None, None) => format!("{}x{}", &whole.as_str()[..1], &whole.as_str()[1..]),
    };
    Some([&line[..whole.start()], &changed, &line[whole.end()..]].concat())
}

fn opposite(word: &str) -> Option<&'static str> {
    let pairs = [("true", "false"), ("false", "true"), ("True", "False"), ("False", "True")];
    pairs.into_iter().find(|(own, _)| *own == word).map(|(_, other)| other)
}
