//! Just enough of make to see what a target runs.

use std::collections::{HashMap, HashSet};

/// Variables that stand for the program of their name, however a Makefile looks for it.
const PROGRAMS: &[&str] = &["PYTHON", "UV", "POETRY", "NPM", "YARN", "PNPM", "GO", "CARGO", "BUNDLE", "DOCKER", "GIT"];
const MAX_RULES: usize = 2000;
const MAX_LINE_BYTES: usize = 16 * 1024;

/// The recipe lines that `make targets` runs, prerequisites first, and the targets that a file of their name would
/// satisfy. With no target, those of the first rule.
pub(super) fn recipes(makefile: &str, targets: &[&str]) -> (Vec<String>, Vec<String>) {
    let text = makefile.replace("\r\n", "\n").replace("\\\n", " ");
    let mut rules: Vec<Rule> = Vec::new();
    let mut variables = vec![("MAKE", "make")];
    let mut is_optional = false;
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        if let Some(command) = line.strip_prefix('\t') {
            if let Some(rule) = rules.last_mut() {
                rule.recipe.push((command, is_optional));
            }
        } else if let Some(name) = line.strip_prefix("ifdef ") {
            is_optional = name.trim() != "CI" && !variables.iter().any(|(set, _)| *set == name.trim());
        } else if line.starts_with("else") || line.starts_with("endif") {
            is_optional = false;
        } else if let Some((name, value)) = line.split_once('=') {
            variables.push((name.trim_end_matches([':', '?', ' ']), value.trim()));
        } else if let Some((names, needs)) = line.split_once(':') {
            rules.push(Rule { names, needs: needs.split('#').next().unwrap_or(needs), recipe: Vec::new() });
        }
    }
    let first = rules.iter().flat_map(|rule| rule.names.split_whitespace()).find(|name| !name.starts_with('.'));
    let mut wanted: Vec<&str> = if targets.is_empty() { first.into_iter().collect() } else { targets.to_vec() };
    let mut by_name: HashMap<&str, Vec<&Rule>> = HashMap::new();
    for rule in &rules {
        rule.names.split_whitespace().for_each(|name| by_name.entry(name).or_default().push(rule));
    }
    let rules_for = |target: &str| by_name.get(target).into_iter().flatten();
    let mut seen: HashSet<&str> = wanted.iter().copied().collect();
    let mut reached = Vec::new();
    let mut index = 0;
    while reached.len() < MAX_RULES
        && let Some(&target) = wanted.get(index)
    {
        for rule in rules_for(target) {
            wanted.extend(rule.needs.split_whitespace().filter(|need| seen.insert(need)));
            reached.push(rule);
        }
        index += 1;
    }
    let lines = reached.iter().rev().flat_map(|rule| {
        rule.recipe.iter().map(|(line, is_optional)| {
            let shell = as_shell(&line.replace("$^", rule.needs).replace("$<", rule.needs), &variables);
            if *is_optional { format!("if [ \"$OPTION\" ]; then {shell}\nfi") } else { shell }
        })
    });
    let phony: HashSet<_> = rules_for(".PHONY").flat_map(|rule| rule.needs.split_whitespace()).collect();
    wanted.retain(|target| !phony.contains(target) && rules_for(target).any(|rule| !rule.recipe.is_empty()));
    (lines.collect(), wanted.into_iter().map(str::to_owned).collect())
}

struct Rule<'a> {
    names: &'a str,
    needs: &'a str,
    /// Each line, and whether it depends on a variable that is not set.
    recipe: Vec<(&'a str, bool)>,
}

fn as_shell(line: &str, variables: &[(&str, &str)]) -> String {
    let is_ignored = line.trim_start_matches(['@', '+', ' ', '\t']).starts_with('-');
    let shell = substitute(line.trim_start_matches(['@', '-', '+', ' ', '\t']), variables, 4);
    let shell = shell.replace("$(shell ", "$(").replace("$$", "$");
    let shell = if shell.starts_with('#') { ":".to_owned() } else { shell };
    if is_ignored { format!("{{ {shell}\n}} || true") } else { shell }
}

/// A variable that is not set here is left as the shell would spell one.
fn substitute(text: &str, variables: &[(&str, &str)], depth: u8) -> String {
    let mut pieces = text.split('$');
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_name = |(name, _): &(&str, &str)| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        // `$$` is an escaped dollar sign, and starts no reference.
        let is_escaped = result.ends_with('$');
        let reference = if is_escaped {
            None
        } else {
            piece.strip_prefix(['(', '{']).and_then(|inner| inner.split_once([')', '}'])).filter(is_name)
        };
        let value =
            |name| variables.iter().find(|variable| variable.0 == name && depth > 0 && result.len() < MAX_LINE_BYTES);
        result += &match reference.map(|(name, rest)| (name, value(name), rest)) {
            Some((name, value, rest))
                if PROGRAMS.contains(&name)
                    && value.is_none_or(|(_, value)| value.contains("$(shell") || value.contains("$(if")) =>
            {
                name.to_lowercase() + rest
            }
            Some((_, Some((_, value)), rest)) => substitute(value, variables, depth - 1) + rest,
            Some((name, None, rest)) => format!("${{{name}}}{rest}"),
            None => format!("${piece}"),
        };
    }
    result
}

/// A justfile's recipes, in make's spelling.
pub(super) fn from_justfile(justfile: &str) -> String {
    let convert = |line: &str| match line.split_once(':').filter(|(_, rest)| !rest.starts_with('=')) {
        _ if line.starts_with([' ', '\t']) => format!("\t{}\n", line.trim_start().replace('$', "$$")),
        Some((head, needs)) => format!("{}:{needs}\n", head.trim_start_matches('@').split(' ').next().unwrap_or(head)),
        None => String::new(),
    };
    justfile.lines().map(convert).collect()
}
