//! Converts a metric's value from one unit to another.

#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Time,
    Size,
    Count,
}

/// Spellings in the singular and in lower case, each with its size in seconds, bytes or ones.
const UNITS: &[(&str, Quantity, f64)] = &[
    ("ns nsec nanos nanosecond", Quantity::Time, 1e-9),
    ("us µs μs usec micros microsecond", Quantity::Time, 1e-6),
    ("ms msec millis millisecond", Quantity::Time, 1e-3),
    ("s sec second", Quantity::Time, 1.0),
    ("min minute", Quantity::Time, 60.0),
    ("h hr hour", Quantity::Time, 3600.0),
    ("b byte", Quantity::Size, 1.0),
    ("kb kilobyte", Quantity::Size, 1e3),
    ("mb megabyte", Quantity::Size, 1e6),
    ("gb gigabyte", Quantity::Size, 1e9),
    ("kib", Quantity::Size, 1024.0),
    ("mib", Quantity::Size, 1_048_576.0),
    ("gib", Quantity::Size, 1_073_741_824.0),
    ("thousand", Quantity::Count, 1e3),
    ("million", Quantity::Count, 1e6),
    ("billion", Quantity::Count, 1e9),
];

fn lookup(word: &str) -> Option<(Quantity, f64)> {
    // A small `b` after a capital means bits.
    if word.ends_with('b') && word.starts_with(char::is_uppercase) {
        return None;
    }
    let word = word.to_lowercase();
    let singular = word.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(&word);
    let is_named = |spellings: &str| spellings.split(' ').any(|spelling| spelling == word || spelling == singular);
    UNITS.iter().find(|(spellings, ..)| is_named(spellings)).map(|(_, quantity, size)| (*quantity, *size))
}

pub fn is_known(word: &str) -> bool {
    lookup(word).is_some()
}

/// What a value in `from` is multiplied by to be in `to`, if the two measure the same thing. Either may be a rate.
pub fn conversion(from: &str, to: &str) -> Option<f64> {
    match (from.split_once('/'), to.split_once('/')) {
        (Some(from), Some(to)) => Some(conversion(from.0, to.0)? / conversion(from.1, to.1)?),
        (None, None) => match (lookup(from), lookup(to)) {
            (Some(from), Some(to)) => (from.0 == to.0).then(|| from.1 / to.1),
            (None, None) => is_same_word(from, to).then_some(1.0),
            _ => None,
        },
        _ => None,
    }
}

/// "1 error" after "2 errors" is no change of unit.
fn is_same_word(one: &str, other: &str) -> bool {
    let stem = |word: &str| word.to_lowercase().trim_end_matches(['s', 'e', 'i', 'y']).to_owned();
    one == other || (one.len().min(other.len()) > 1 && stem(one) == stem(other))
}

#[cfg(test)]
mod tests {
    use super::conversion;

    #[test]
    fn units_of_one_quantity_are_converted() {
        for (from, to, factor) in [
            ("seconds", "ms", 1000.0),
            ("minutes", "s", 60.0),
            ("MB", "kB", 1000.0),
            ("MiB", "KiB", 1024.0),
            ("s/op", "ms/op", 1000.0),
            ("ops/ms", "op/s", 1000.0),
            ("error", "errors", 1.0),
            ("query", "queries", 1.0),
        ] {
            assert_eq!(conversion(from, to), Some(factor), "{from}");
        }
    }

    #[test]
    fn all_others_are_refused() {
        for (from, to) in
            [("seconds", "MB"), ("", "ms"), ("k", ""), ("m", "M"), ("Mb", "MB"), ("failed", "passed"), ("ms", "ms/op")]
        {
            assert_eq!(conversion(from, to), None, "{from}");
        }
    }
}
