use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use tree_sitter::{Node, Parser, Tree};

use super::Words;
use super::status::{self, StatusFlow};

#[derive(Debug, Default)]
pub struct Script {
    pub commands: Vec<SimpleCommand>,
    /// The top-level parts, as divided by `&&`, `;` and line ends.
    pub steps: Vec<Range<usize>>,
}

#[derive(Debug)]
pub struct SimpleCommand {
    pub words: Words,
    pub span: Range<usize>,
    pub context: Context,
    /// Where the innermost subshell around it ends, and with it the effect of a `cd`.
    pub scope_end: usize,
}

/// What the syntax around a command says about it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context {
    /// Its output goes to a pipe, a file or a variable.
    pub captured: bool,
    /// Its output becomes a value, or goes to `diff` or `cmp`.
    pub compared: bool,
    /// Its status is turned around, by `!`.
    pub negated: bool,
    /// It runs only on some condition.
    pub conditional: bool,
    /// It stands in a function, or behind an option or a variable, and may never be reached.
    pub dormant: bool,
    /// The pattern of the `case` arm that it stands in.
    pub arm: Option<crate::Span>,
    pub status: StatusFlow,
}

impl Context {
    pub fn within(self, outer: Self) -> Self {
        Self {
            captured: self.captured || outer.captured,
            compared: self.compared || outer.compared,
            negated: self.negated != outer.negated,
            conditional: self.conditional || outer.conditional,
            dormant: self.dormant || outer.dormant,
            arm: self.arm.or(outer.arm),
            status: self.status.within(outer.status),
        }
    }
}

const MAX_SOURCE_BYTES: usize = 4 * 1024 * 1024;
const MAX_SALVAGED_LINES: usize = 20_000;
const MAX_NESTING: usize = 256;
const MAX_REMEMBERED: usize = 4096;

thread_local! {
    /// A keystroke changes one command, and all the others are asked for again.
    static PARSED: RefCell<HashMap<String, Rc<Script>>> = RefCell::default();
}

/// The commands in `source`. Of a script that the grammar cannot follow, all those that can be made out.
pub fn parse(source: &str) -> Rc<Script> {
    if let Some(script) = parse_plain(source) {
        return Rc::new(script);
    }
    PARSED.with_borrow_mut(|parsed| {
        if let Some(script) = parsed.get(source) {
            return Rc::clone(script);
        }
        if parsed.len() >= MAX_REMEMBERED {
            parsed.clear();
        }
        let script = Rc::new(parse_bash(source).unwrap_or_else(|| salvage(source)));
        parsed.insert(source.to_owned(), Rc::clone(&script));
        script
    })
}

/// Most checks are bare words, and need no grammar to be paged in.
fn parse_plain(source: &str) -> Option<Script> {
    let is_plain = source.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -_./:=,@+".contains(&byte));
    let words: Vec<_> = is_plain.then(|| source.split_ascii_whitespace().map(str::to_owned).collect())?;
    words.first().filter(|first| !first.contains('='))?;
    let span = source.len() - source.trim_start().len()..source.trim_end().len();
    let command =
        SimpleCommand { words: Words(words), span: span.clone(), context: Context::default(), scope_end: usize::MAX };
    Some(Script { commands: vec![command], steps: vec![span] })
}

pub fn tree(source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(source, None)
}

fn parse_bash(source: &str) -> Option<Script> {
    let tree = (source.len() <= MAX_SOURCE_BYTES).then(|| tree(source))??;
    let root = Some(tree.root_node()).filter(|root| !root.has_error())?;
    let mut script = Script::default();
    let mut parts = children(root);
    while let Some(part) = parts.pop() {
        match part.child(1) {
            Some(operator) if part.kind() == "list" && operator.kind() == "&&" => parts.extend(children(part)),
            _ if part.kind() == "comment" => {}
            _ => script.steps.push(part.byte_range()),
        }
    }
    script.steps.reverse();
    collect(&mut script.commands, source, root, (Context::default(), usize::MAX), status::has_errexit(source), 0);
    Some(script)
}

/// Reads each line by itself, so that one odd construct hides nothing from the rules or from protection. How the
/// commands are joined is unknown, so each counts as conditional and there are no steps for a fix to move.
fn salvage(source: &str) -> Script {
    let mut script = Script::default();
    let joined = source.replace("\\\n", "  ");
    let mut start = 0;
    for line in joined.split_inclusive('\n').take(MAX_SALVAGED_LINES) {
        let mut commands = Vec::new();
        if let Some(tree) = tree(line) {
            collect(&mut commands, line, tree.root_node(), (Context::default(), usize::MAX), true, 0);
        }
        for mut command in commands {
            command.span = start + command.span.start..start + command.span.end;
            command.scope_end = command.scope_end.saturating_add(start);
            command.context =
                Context { conditional: true, status: StatusFlow::default(), arm: None, ..command.context };
            script.commands.push(command);
        }
        start += line.len();
    }
    script
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn collect(
    found: &mut Vec<SimpleCommand>,
    source: &str,
    node: Node,
    around: (Context, usize),
    has_errexit: bool,
    depth: usize,
) {
    let (context, mut scope_end) = around;
    if node.kind() == "command" {
        let name = node.child_by_field_name("name");
        let arguments: Vec<_> = node.children_by_field_name("argument", &mut node.walk()).collect();
        let words = Words(name.into_iter().chain(arguments).map(|word| unquote(source, word)).collect());
        found.push(SimpleCommand { words, span: node.byte_range(), context, scope_end });
    }
    let text = &source[node.byte_range()];
    if node.kind() == "test_command" || text.starts_with("((") && node.kind() == "compound_statement" {
        let operands = text.trim_matches(['[', ']']).split_whitespace().map(|word| word.replace(['"', '\''], ""));
        let words = Words(["test".to_owned()].into_iter().chain(operands).collect());
        found.push(SimpleCommand { words, span: node.byte_range(), context, scope_end });
    }
    if matches!(node.kind(), "subshell" | "command_substitution") {
        scope_end = node.end_byte();
    }
    let inner = if depth < MAX_NESTING { children(node) } else { Vec::new() };
    let redirects_output = || inner.iter().any(|n| n.kind() == "file_redirect" && &source[n.byte_range()] != "2>&1");
    let fates = status::fates(source, node, &inner, has_errexit);
    for (index, &child) in inner.iter().enumerate() {
        let own = Context {
            captured: match node.kind() {
                "command_substitution" | "process_substitution" => true,
                "pipeline" => index + 1 < inner.len(),
                "redirected_statement" => redirects_output(),
                _ => false,
            },
            compared: match node.kind() {
                "command_substitution" | "process_substitution" => true,
                "pipeline" => inner[index + 1..]
                    .iter()
                    .any(|later| ["diff ", "cmp "].iter().any(|tool| source[later.byte_range()].starts_with(tool))),
                _ => false,
            },
            negated: node.kind() == "negated_command",
            conditional: match node.kind() {
                "if_statement" | "while_statement" | "for_statement" | "case_item" | "function_definition" => true,
                "list" => node.child(1).is_some_and(|operator| operator.kind() == "||"),
                _ => false,
            },
            dormant: node.kind() == "function_definition"
                || (node.kind() == "if_statement"
                    && child.kind() != "else_clause"
                    && asks_for_opt_in(&source[inner[0].byte_range()])),
            arm: (node.kind() == "case_item")
                .then(|| crate::Span::new(node.start_byte(), node.start_byte() + text.find(')').unwrap_or_default())),
            status: fates[index],
        };
        collect(found, source, child, (own.within(context), scope_end), has_errexit, depth + 1);
    }
}

/// As in `[ "$PUBLISH" = 1 ]`. A step's environment has no such variable unless the spec passes it.
fn asks_for_opt_in(condition: &str) -> bool {
    let name = condition.split_once('$').map_or("", |(_, name)| name.trim_start_matches('{'));
    let is_variable = name.starts_with(|first: char| first.is_ascii_uppercase()) && !name.starts_with("CI");
    let is_opt_out = ["!", "-z", "-ne", "-eq 0", "= 0"].iter().any(|mark| condition.contains(mark));
    condition.starts_with('[') && is_variable && !is_opt_out
}

fn unquote(source: &str, word: Node) -> String {
    let text = &source[word.byte_range()];
    let inside = || text.get(1..text.len() - 1).unwrap_or_default();
    match word.kind() {
        "command_name" | "concatenation" => children(word).into_iter().map(|part| unquote(source, part)).collect(),
        "raw_string" => inside().to_owned(),
        "string" => inside().replace("\\\"", "\""),
        "word" => text.replace('\\', ""),
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn words(script: &Script) -> Vec<Vec<String>> {
        script.commands.iter().map(|command| command.words.0.clone()).collect()
    }

    #[test]
    fn quotes_are_removed_and_steps_are_divided() {
        let source = "A=1 git 'pu'sh \"a b\" && x || y; z | w";
        let script = parse(source);
        assert_eq!(words(&script)[0], ["git", "push", "a b"]);
        let steps: Vec<_> = script.steps.iter().map(|step| &source[step.clone()]).collect();
        assert_eq!(steps, ["A=1 git 'pu'sh \"a b\" && x || y", "z | w"]);
    }

    #[test]
    fn one_construct_that_does_not_parse_hides_no_other_command() {
        let source = "echo ${a:b:c:(} <<<<\ncase x in\npython bench.py \\\n  --fast && git push\n";
        assert!(parse_bash(source).is_none());
        let script = parse(source);
        assert!(words(&script).contains(&vec!["python".into(), "bench.py".into(), "--fast".into()]));
        assert_eq!(&source[script.commands.last().unwrap().span.clone()], "git push");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_plain_reading_agrees_with_the_grammar(source in " ?(cargo|git|\\./run\\.sh)( {1,2}-{0,2}[a-z0-9_./:]{1,6}(=[a-z,]{1,4})?){0,4} ?") {
            let (plain, bash) = (parse_plain(&source).unwrap(), parse_bash(&source).unwrap());
            prop_assert_eq!(words(&plain), words(&bash));
            prop_assert_eq!(plain.steps, bash.steps);
        }
    }
}
