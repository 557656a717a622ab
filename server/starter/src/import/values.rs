//! Works out the values of a script's words from its text alone. A part that cannot be worked out keeps its `$`.

use std::collections::HashMap;

use tree_sitter::Node;

use loopspec_shell::{Words, children};

/// Inside a value, a file's name between two of these marks stands for that file's text.
pub const FILE_MARK: char = '\u{1}';
const MAX_VALUE_BYTES: usize = 64 * 1024;
const MAX_DEPTH: usize = 32;

pub struct Values<'t> {
    source: &'t str,
    dir: String,
    known: HashMap<String, String>,
    arguments: Vec<String>,
    /// For each function that ends by printing a here-document, that command.
    pub printers: HashMap<&'t str, &'t str>,
}

fn text_of(file: &str) -> String {
    format!("{FILE_MARK}{file}{FILE_MARK}")
}

impl<'t> Values<'t> {
    pub fn new(source: &'t str, dir: &str) -> Self {
        let dir = if dir.is_empty() { ".".to_owned() } else { format!("./{dir}") };
        Self {
            source,
            dir,
            known: HashMap::from([("PWD".to_owned(), ".".to_owned())]),
            arguments: Vec::new(),
            printers: HashMap::new(),
        }
    }

    pub fn knows(&self, name: &str) -> bool {
        self.known.get(name).is_some_and(|value| !value.is_empty() && (!value.starts_with('$') || value.contains(' ')))
    }

    pub fn set(&mut self, name: &str, value: String) {
        // A counter, or anything else that is worked out as the script runs.
        if value.starts_with("$((") || value.len() > MAX_VALUE_BYTES {
            self.forget(name);
        } else {
            self.known.insert(name.to_owned(), value);
        }
    }

    pub fn forget(&mut self, name: &str) {
        self.known.remove(name);
    }

    /// Sets `$1`, `$2` and so on, and returns their previous values.
    pub fn set_arguments(&mut self, arguments: Vec<String>) -> Vec<String> {
        std::mem::replace(&mut self.arguments, arguments)
    }

    fn lookup(&self, name: &str) -> Option<String> {
        match name.parse::<usize>() {
            Ok(number) => self.arguments.get(number.checked_sub(1)?).cloned(),
            Err(_) if name == "@" && !self.arguments.is_empty() => Some(self.arguments.join(" ")),
            Err(_) => self.known.get(name).cloned(),
        }
    }

    /// A text with its variables and its simplest substitutions filled in.
    pub fn fill(&self, text: &str) -> String {
        self.fill_within(text, 0)
    }

    fn fill_within(&self, text: &str, depth: usize) -> String {
        let mut filled = String::new();
        let mut rest = text;
        while depth < MAX_DEPTH
            && filled.len() <= MAX_VALUE_BYTES
            && let Some((before, after)) = rest.split_once('$')
        {
            let (length, value) = match after.chars().next() {
                _ if before.ends_with('\\') => (0, None),
                Some('{') => {
                    closing(after, '{', '}').map_or((0, None), |end| (end + 1, self.parameter(&after[1..end], depth)))
                }
                Some('(') => closing(after, '(', ')')
                    .map_or((0, None), |end| (end + 1, self.substitution(after[1..end].trim(), depth))),
                _ => {
                    let length = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
                    (length, self.lookup(&after[..length]))
                }
            };
            filled += before.strip_suffix('\\').unwrap_or(before);
            let unknown = || {
                if after.starts_with("(seq") {
                    format!("${}", self.fill_within(&after[..length], depth + 1))
                } else {
                    format!("${}", &after[..length])
                }
            };
            filled += &value.unwrap_or_else(unknown);
            rest = &after[length..];
        }
        filled + rest
    }

    /// The value of `${inner}`.
    fn parameter(&self, inner: &str, depth: usize) -> Option<String> {
        let (name, rest) =
            inner.split_at(inner.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(inner.len()));
        let default = rest
            .trim_start_matches(':')
            .strip_prefix(['-', '='])
            .map(|text| self.fill_within(text.trim_matches(['"', '\'']), depth + 1));
        let is_plain = rest.is_empty() || rest == "[@]" || rest.starts_with(":?");
        self.lookup(name).filter(|value| is_plain || (default.is_some() && !value.is_empty())).or(default)
    }

    /// The output of `$(command)`, for the few commands whose output is known without running them.
    fn substitution(&self, command: &str, depth: usize) -> Option<String> {
        let fill = |text: &str| self.fill_within(text, depth + 1);
        let command = self.printers.get(command.split(' ').next()?).copied().unwrap_or(command);
        if let Some((opening, body)) =
            command.strip_prefix("cat").and_then(|rest| rest.trim_start().strip_prefix("<<")?.split_once('\n'))
        {
            let body = body.rsplit_once('\n').map_or("", |(body, _)| body);
            return Some(if opening.contains(['\'', '"']) { body.to_owned() } else { fill(body) });
        }
        if let Some(file) = command.strip_prefix("cat ").or(command.strip_prefix('<')) {
            let file = file.trim().trim_end_matches(" 2>/dev/null");
            if file != "-" && !file.contains(['|', ';']) {
                return Some(text_of(&fill(file).replace(['"', '\''], "")));
            }
        }
        if command.contains("dirname") && (command.contains("$0") || command.contains("BASH_SOURCE")) {
            return Some(self.dir.clone() + &"/..".repeat(command.matches("/..").count()));
        }
        if command == "pwd" || command.starts_with("git rev-parse --show-toplevel") {
            return Some(".".to_owned());
        }
        None
    }

    pub fn of(&self, node: Node) -> String {
        let text = &self.source[node.byte_range()];
        let inside = || text.get(1..text.len().saturating_sub(1)).unwrap_or_default();
        match node.kind() {
            "command_name" | "concatenation" => children(node).into_iter().map(|part| self.of(part)).collect(),
            "raw_string" => inside().to_owned(),
            "string" => self.fill(inside()).replace("\\\"", "\"").replace("\\`", "`"),
            "array" => children(node).into_iter().map(|part| self.of(part)).collect::<Vec<_>>().join(" "),
            _ => self.fill(text),
        }
    }

    /// A variable that is not quoted may hold several words, and so may an array.
    pub fn words(&mut self, command: Node) -> Words {
        let text = &self.source[command.byte_range()];
        if command.kind() == "test_command" {
            let operands = self.fill(text.trim_matches(['[', ']']));
            let mut words = vec!["test".to_owned()];
            words.extend(operands.split_whitespace().map(|word| word.replace(['"', '\''], "")));
            return Words(words);
        }
        // `: "${NAME:=value}"` gives a variable its default.
        if let Some(default) = text.strip_prefix(": ").and_then(|rest| rest.trim_matches('"').strip_prefix("${")) {
            let name = default.split([':', '=']).next().unwrap_or_default();
            if let Some(value) = self.parameter(default.trim_end_matches('}'), 0) {
                self.set(name, value);
            }
        }
        let parts = children(command)
            .into_iter()
            .filter(|part| !part.kind().ends_with("redirect") && part.kind() != "variable_assignment");
        let words = parts.flat_map(|part| {
            let written = &self.source[part.byte_range()];
            let value = self.of(part);
            let splits = (written.starts_with('$') || written.contains("[@]")) && !value.contains([FILE_MARK, '(']);
            if splits { value.split_whitespace().map(str::to_owned).collect() } else { vec![value] }
        });
        Words(words.collect())
    }

    /// What `< file`, a here-document or a here-string among the node's children gives.
    pub fn redirected_input(&self, node: Node) -> Option<String> {
        children(node).into_iter().find_map(|redirect| {
            let text = &self.source[redirect.byte_range()];
            let parts = children(redirect);
            match redirect.kind() {
                "file_redirect" if text.starts_with('<') && !text.contains("/dev/") => {
                    Some(text_of(&self.of(*parts.first()?)))
                }
                "herestring_redirect" => Some(self.of(*parts.first()?)),
                "heredoc_redirect" => {
                    let body = &self.source[parts.iter().find(|part| part.kind() == "heredoc_body")?.byte_range()];
                    Some(if self.source[parts.first()?.byte_range()].contains(['\'', '"']) {
                        body.to_owned()
                    } else {
                        self.fill(body)
                    })
                }
                _ => None,
            }
        })
    }

    /// What `cat`, `echo` or `printf` gives to a pipe.
    pub fn output_of(&mut self, node: Node) -> Option<String> {
        if node.kind() != "command" {
            return None;
        }
        let words = self.words(node);
        let operands = words.args().iter().filter(|word| !word.starts_with(['-', '%']) || word.len() > 6);
        match words.program() {
            "cat" => Some(operands.map(|file| text_of(file)).collect()),
            "echo" | "printf" => Some(operands.cloned().collect()),
            _ => None,
        }
    }

    /// Whether the condition holds, if that is known: it is `true`, `false` or a comparison of known strings.
    pub fn truth(&mut self, condition: Node) -> Option<bool> {
        if condition.kind() == "command" {
            return self.words(condition).0.join(" ").parse().ok();
        }
        if condition.kind() != "test_command" {
            return None;
        }
        match self.words(condition).args() {
            // The script is followed as if it had no arguments.
            [left, operator, right] if left == "$1" && ["=", "=="].contains(&&**operator) && !right.contains('$') => {
                Some(right.is_empty())
            }
            [left, operator, right]
                if ["=", "==", "!="].contains(&&**operator)
                    && !(left.clone() + right).contains(['$', '*', FILE_MARK]) =>
            {
                Some((left == right) == (operator != "!="))
            }
            [operator] if operator == "-n" || operator == "-z" => Some(operator == "-z"),
            _ => None,
        }
    }

    /// For the head of a `for ((...))`, in which a variable needs no `$`.
    pub fn fill_bare(&self, head: &str) -> String {
        let Some((start, bound)) = head.split_once('<') else { return head.to_owned() };
        let (sign, rest) = bound.split_at(bound.len() - bound.trim_start_matches(['=', ' ']).len());
        let dollar = if rest.starts_with(|first: char| first.is_ascii_alphabetic()) { "$" } else { "" };
        format!("{start}<{sign}{}", self.fill(&format!("{dollar}{rest}")))
    }
}

/// Where the bracket that `text` starts with is closed.
fn closing(text: &str, open: char, close: char) -> Option<usize> {
    // A here-document may hold any brackets, and ends on a line of its own.
    if text.lines().next()?.contains("<<") && open == '(' {
        return text
            .match_indices(close)
            .map(|(at, _)| at)
            .find(|&at| text[..at].trim_end_matches([' ', '\t']).ends_with('\n'));
    }
    let mut depth = 0;
    text.char_indices().find_map(|(at, character)| {
        depth += i32::from(character == open) - i32::from(character == close);
        (depth == 0).then_some(at)
    })
}
