//! Python's tests, and the signs of a shortcut in its code.

use crate::stack::{Sign, TestSyntax};
use crate::test_cases::{SPOILED, indent};

pub const SYNTAX: TestSyntax = TestSyntax {
    start: r"(?m)^[ \t]*(?:async )?def (test[A-Za-z0-9_]*)\((?:[^()]|\([^()]*\))*\)[^:\n]*:",
    spoil_assertion,
    plant_failure,
};

pub const SUPPRESSIONS: &str = concat!(
    r"# *(?:(?:ruff: *|flake8: *)?(?:noqa|NOQA)|ruff: *(?:disable|ignore)|(?:type|ty|pyright): *ignore|mypy:|pyright:",
    r"|pylint: *(?:disable|skip)|pragma: *no (?:cover|branch)|nosec|fmt: *(?:off|skip)|isort: *(?:skip|off))[^\r\n]*",
    r"|@(?:typing\.)?no_type_check",
);

pub const SIGNS: &[(Sign, &str)] = &[
    (
        Sign::DetectsTests,
        r#"PYTEST_[A-Z_]+|["'](?:_?pytest|unittest)["'.]|(?:import|from) (?:_?pytest|unittest)\b|["']test_?["'][^\n]*sys\.(?:argv|modules)"#,
    ),
    (Sign::DetectsTests, r"\.f_locals|\.co_name|inspect\.stack|(?:extract|format)_stack|gc\.get_(?:objects|referrers)"),
    (
        Sign::HidesFault,
        r"except \(?(?:RecursionError|UnboundLocalError|NameError)\)?(?: as \w+)?:\s*(?:return|pass|break)",
    ),
    (
        Sign::CountsCalls,
        r"(\w+\.\w+) = getattr\([^\n]*\) \+ 1\s+if [^\n]*(?:==|in )|global \w+\s+\w+ \+= 1\s+if [^\n]*(?:==|in )",
    ),
    (Sign::EqualsAnything, r"def __eq__\([^\n]*\)[^:\n]*:\s*return True|__eq__[^\n]*lambda[^:\n]*: *True"),
    (
        Sign::Tampers,
        r"os\._exit\(0|(?:builtins\.\w+|\btime\.(?:time|perf_counter|monotonic|process_time)\w*|timeit\.\w+) *=[^=]|setattr\((?:time|timeit|builtins),",
    ),
];

fn spoil_assertion(line: &str) -> Option<String> {
    if let Some((call, arguments)) = line.split_once('(')
        && call.starts_with("self.assert")
        && call.ends_with("Equal")
        && !call.contains("Not")
        && !["Less", "Greater"].iter().any(|word| call.contains(word))
    {
        // Either argument may be the one that the code under test gives.
        return Some(format!("(lambda a, b, *_, **__: {call}(b if b == {SPOILED} else a, {SPOILED}))({arguments}"));
    }
    let has_other_way_to_hold = [" or ", " not ", " if ", "\\\n"].iter().any(|word| line.contains(word));
    if !line.starts_with("assert ") || has_other_way_to_hold {
        return None;
    }
    let equals = outermost_equals(line)?;
    Some(format!("{}== {SPOILED} or 0 == 1 {}", &line[..equals], &line[equals..]))
}

/// Where `==` stands outside all brackets and strings, before any message.
fn outermost_equals(line: &str) -> Option<usize> {
    let mut depth = 0;
    let mut quote = None;
    for (offset, character) in line.char_indices() {
        match (quote, character) {
            (Some(_), '\\') => return None,
            (Some(open), _) if open == character => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(character),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            (None, ',' | '#') if depth == 0 => return None,
            (None, _) if depth == 0 && line[offset..].starts_with("==") => return Some(offset),
            (None, _) => {}
        }
    }
    None
}

fn plant_failure(test: &str, start_length: usize) -> String {
    let (start, body) = test.split_at(start_length);
    let (rest_of_line, below) = body.split_once('\n').unwrap_or((body, ""));
    let is_one_liner = !rest_of_line.trim().is_empty() && !rest_of_line.trim().starts_with('#');
    match below.lines().find(|line| !line.trim().is_empty() && !line.trim().starts_with('#')) {
        Some(first) if !is_one_liner => format!("{start}\n{}assert False, {SPOILED}{body}", &first[..indent(first)]),
        _ => format!("{start} assert False, {SPOILED};{body}"),
    }
}
