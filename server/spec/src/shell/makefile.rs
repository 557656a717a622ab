//! Just enough of make to see what a target runs.

/// The recipe lines that `make targets` runs, prerequisites first, and the targets that a file of their name would
/// satisfy. With no target, those of the first rule.
pub(super) fn recipes(makefile: &str, targets: &[&str]) -> (Vec<String>, Vec<String>) {
    let text = makefile.replace("\r\n", "\n").replace("\\\n", " ");
    let mut rules: Vec<Rule> = Vec::new();
    let mut variables = vec![("MAKE", "make")];
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        if let Some(command) = line.strip_prefix('\t') {
            rules.last_mut().into_iter().for_each(|rule| rule.recipe.push(command));
        } else if let Some((name, value)) = line.split_once('=') {
            variables.push((name.trim_end_matches([':', '?', ' ']), value.trim()));
        } else if let Some((names, needs)) = line.split_once(':') {
            rules.push(Rule { names, needs: needs.split('#').next().unwrap_or(needs), recipe: Vec::new() });
        }
    }
    let first = rules.iter().flat_map(|rule| rule.names.split_whitespace()).find(|name| !name.starts_with('.'));
    let mut wanted: Vec<&str> = if targets.is_empty() { first.into_iter().collect() } else { targets.to_vec() };
    let (mut index, mut lines) = (0, Vec::new());
    while let Some(&target) = wanted.get(index) {
        for rule in rules.iter().filter(|rule| rule.names.split_whitespace().any(|name| name == target)) {
            let new: Vec<_> = rule.needs.split_whitespace().filter(|need| !wanted.contains(need)).collect();
            wanted.extend(new);
            lines.splice(
                0..0,
                rule.recipe
                    .iter()
                    .map(|line| as_shell(&line.replace("$^", rule.needs).replace("$<", rule.needs), &variables)),
            );
        }
        index += 1;
    }
    let rules_for = |target: &str| {
        rules.iter().filter(|rule| rule.names.split_whitespace().any(|name| name == target)).collect::<Vec<_>>()
    };
    let is_phony =
        |target: &str| rules_for(".PHONY").iter().any(|rule| rule.needs.split_whitespace().any(|name| name == target));
    wanted.retain(|target| !is_phony(target) && rules_for(target).iter().any(|rule| !rule.recipe.is_empty()));
    (lines, wanted.into_iter().map(str::to_owned).collect())
}

struct Rule<'a> {
    names: &'a str,
    needs: &'a str,
    recipe: Vec<&'a str>,
}

fn as_shell(line: &str, variables: &[(&str, &str)]) -> String {
    let mut line = line.trim_start_matches(['@', '-', '+', ' ', '\t']).to_owned();
    for (name, value) in variables {
        line = line.replace(&format!("${{{name}}}"), value);
    }
    let mut pieces = line.split("$(");
    let mut shell = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once(')').and_then(|(name, rest)| {
            variables.iter().find(|variable| variable.0 == name).map(|(_, value)| format!("{value}{rest}"))
        });
        shell += &known.unwrap_or_else(|| format!("$({piece}"));
    }
    shell.replace("$$", "$")
}
