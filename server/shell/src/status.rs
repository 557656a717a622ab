//! Whether a command's failure reaches the exit status of the script around it.

use tree_sitter::Node;

use super::parse::children;
use crate::Span;

#[derive(Clone, Copy, Debug, Default)]
pub struct StatusFlow {
    /// Its failure is lost, even under `bash -e -o pipefail`.
    pub is_lost: bool,
    /// It is lost in a plain `sh`, which is what package scripts and recipes get.
    pub needs_strict_shell: bool,
    /// It runs in the background or under a time limit, so nothing waits for it to end by itself.
    pub is_unawaited: bool,
    /// The text that loses it, such as ` || true`, if that can simply be removed.
    pub lost_by: Option<Span>,
}

impl StatusFlow {
    pub fn within(self, outer: Self) -> Self {
        Self {
            is_lost: self.is_lost || outer.is_lost,
            needs_strict_shell: self.needs_strict_shell || outer.needs_strict_shell,
            is_unawaited: self.is_unawaited || outer.is_unawaited,
            lost_by: self.lost_by.or(outer.lost_by),
        }
    }
}

/// Whether the script turns `-e` on anywhere.
pub(super) fn has_errexit(source: &str) -> bool {
    source.match_indices("set ").any(|(at, _)| sets_errexit(&source[at..]) == Some(true))
}

/// What `parent` does to the status of each of `parts`, which are its named children.
pub(super) fn flows_of_children(source: &str, parent: Node, parts: &[Node], has_errexit: bool) -> Vec<StatusFlow> {
    let mut flows = Vec::with_capacity(parts.len());
    let mut in_sequence = StatusFlow { needs_strict_shell: !has_errexit, ..StatusFlow::default() };
    for (index, &part) in parts.iter().enumerate() {
        flows.push(flow_of_child(source, parent, parts, index, in_sequence));
        // `set -e` and `set +e` apply to the statements after them.
        if let Some(is_on) = sets_errexit(text(source, part))
            && let Some(next) = parts.get(index + 1)
        {
            in_sequence = StatusFlow::default();
            if !is_on {
                in_sequence.is_lost = true;
                in_sequence.lost_by = Some(Span::new(part.start_byte(), next.start_byte()));
            }
        }
    }
    flows
}

/// `in_sequence` is what happens, at this point of the script, to the status of a statement that another one follows.
fn flow_of_child(source: &str, parent: Node, parts: &[Node], index: usize, in_sequence: StatusFlow) -> StatusFlow {
    let part = parts[index];
    let lost = |is_lost| StatusFlow { is_lost, ..StatusFlow::default() };
    let is_last = index + 1 == parts.len();
    let rest = &source[part.end_byte()..];
    match parent.kind() {
        "list" if !is_last && operator(parent) == "||" && succeeds(source, parts[parts.len() - 1]) => {
            StatusFlow { lost_by: Some(Span::new(part.end_byte(), parent.end_byte())), ..lost(true) }
        }
        // `set -e` does not see the left side of `&&`, so the next statement runs all the same.
        "list" if !is_last && operator(parent) == "&&" => lost(is_passed_over(source, parent)),
        "negated_command" => lost(is_passed_over(source, parent)),
        "pipeline" if !is_last => {
            let is_unread = !rest.contains("PIPESTATUS") && !text(source, part).contains("&&");
            let last_setting = source[..part.start_byte()].rsplit_once("o pipefail");
            let is_pipefail_off = last_setting.is_some_and(|(before, _)| before.ends_with('+'));
            StatusFlow {
                needs_strict_shell: is_unread && !source.contains("pipefail"),
                ..lost(is_unread && is_pipefail_off)
            }
        }
        "if_statement" if index == 0 => lost(parts[1..].iter().all(|branch| succeeds(source, *branch))),
        "command" => lost(part.kind() != "command_name" && succeeds(source, parent)),
        _ if part.next_sibling().is_some_and(|next| next.kind() == "&") => {
            StatusFlow { is_unawaited: true, ..lost(!rest.contains("wait")) }
        }
        _ if is_sequence(parent) && is_followed(source, part) => in_sequence,
        _ => StatusFlow::default(),
    }
}

/// Whether the text's first command turns `-e` on or off, in any spelling.
fn sets_errexit(text: &str) -> Option<bool> {
    let options = text.strip_prefix("set ")?.split(['\n', ';', '#']).next()?.split_whitespace();
    let values = options.clone().skip(1).chain([""]);
    let names_it = |(option, value): &(&str, &str)| {
        option.starts_with(['-', '+']) && (option.contains('e') || (option.ends_with('o') && *value == "errexit"))
    };
    options.zip(values).filter(names_it).last().map(|(option, _)| option.starts_with('-'))
}

fn is_sequence(node: Node) -> bool {
    matches!(node.kind(), "program" | "compound_statement" | "subshell" | "do_group")
}

/// Whether another statement comes after it, and nothing looks at how it ended.
fn is_followed(source: &str, statement: Node) -> bool {
    let mut later = std::iter::successors(statement.next_named_sibling(), Node::next_named_sibling);
    let own = text(source, statement);
    let rest = &source[statement.start_byte()..];
    let is_handled = ["exit", "return", "||"].iter().any(|word| own.contains(word))
        || rest.contains("$?")
        || rest.contains("PIPESTATUS");
    later.any(|node| node.kind() != "comment") && !is_handled && !own.starts_with("exec ")
}

/// Whether the script simply goes on to another statement after this one.
fn is_passed_over(source: &str, node: Node) -> bool {
    node.parent().is_some_and(is_sequence) && is_followed(source, node)
}

/// Whether it surely ends with 0, and leaves no record of having run.
fn succeeds(source: &str, node: Node) -> bool {
    let words = text(source, node);
    match node.kind() {
        "command" => {
            let name = node.child_by_field_name("name").map_or("", |name| text(source, name));
            ["true", "/bin/true", ":", "echo", "printf", "cat", "tail", "kill"].contains(&name) || words == "exit 0"
        }
        "comment" => true,
        "file_redirect" => words.contains('&') || words.ends_with("/dev/null"),
        "compound_statement" | "subshell" | "else_clause" | "redirected_statement" | "list" => {
            !words.starts_with("((") && children(node).into_iter().all(|child| succeeds(source, child))
        }
        _ => false,
    }
}

fn operator(list: Node<'_>) -> &str {
    list.child(1).map_or("", |operator| operator.kind())
}

fn text<'s>(source: &'s str, node: Node) -> &'s str {
    &source[node.byte_range()]
}
