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
    /// It may never run: it is in a function, or needs an option or a variable that may not be given.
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
    /// A cache. After a keystroke all of a spec's commands are parsed again, though at most one has changed.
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

/// Most checks are only bare words. Splitting those here keeps the bash grammar out of memory.
fn parse_plain(source: &str) -> Option<Script> {
    let is_plain = source.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -_./:=,@+".contains(&byte));
    if !is_plain {
        return None;
    }
    let words: Vec<_> = source.split_ascii_whitespace().map(str::to_owned).collect();
    if words.first()?.contains('=') {
        return None;
    }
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
    if source.len() > MAX_SOURCE_BYTES {
        return None;
    }
    let tree = tree(source)?;
    let root = tree.root_node();
    if root.has_error() {
        return None;
    }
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
    script.commands = Collector::commands_in(source, root, status::has_errexit(source));
    Some(script)
}

/// Reads each line by itself, so that one odd construct hides nothing from the rules or from protection. How the
/// commands are joined is unknown, so each counts as conditional and there are no steps for a fix to move.
fn salvage(source: &str) -> Script {
    let mut script = Script::default();
    let joined = source.replace("\\\n", "  ");
    let mut start = 0;
    for line in joined.split_inclusive('\n').take(MAX_SALVAGED_LINES) {
        let commands = match tree(line) {
            Some(tree) => Collector::commands_in(line, tree.root_node(), true),
            None => Vec::new(),
        };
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

/// Walks a syntax tree and lists its commands.
struct Collector<'s> {
    source: &'s str,
    has_errexit: bool,
    commands: Vec<SimpleCommand>,
}

impl<'s> Collector<'s> {
    fn commands_in(source: &'s str, root: Node, has_errexit: bool) -> Vec<SimpleCommand> {
        let mut collector = Self { source, has_errexit, commands: Vec::new() };
        collector.visit(root, Context::default(), usize::MAX, 0);
        collector.commands
    }

    fn visit(&mut self, node: Node, context: Context, mut scope_end: usize, depth: usize) {
        if let Some(words) = command_words(self.source, node) {
            self.commands.push(SimpleCommand { words, span: node.byte_range(), context, scope_end });
        }
        if depth >= MAX_NESTING {
            return;
        }
        if matches!(node.kind(), "subshell" | "command_substitution") {
            scope_end = node.end_byte();
        }
        let parts = children(node);
        let flows = status::flows_of_children(self.source, node, &parts, self.has_errexit);
        for (index, status) in flows.into_iter().enumerate() {
            let own = Context { status, ..context_of_child(self.source, node, &parts, index) };
            self.visit(parts[index], own.within(context), scope_end, depth + 1);
        }
    }
}

/// The node's words, if it is a command. `[ ... ]` and `(( ... ))` count as calls of `test`.
fn command_words(source: &str, node: Node) -> Option<Words> {
    if node.kind() == "command" {
        let name = node.child_by_field_name("name");
        let arguments: Vec<_> = node.children_by_field_name("argument", &mut node.walk()).collect();
        return Some(Words(name.into_iter().chain(arguments).map(|word| unquote(source, word)).collect()));
    }
    let text = &source[node.byte_range()];
    if node.kind() == "test_command" || (node.kind() == "compound_statement" && text.starts_with("((")) {
        let mut words = vec!["test".to_owned()];
        words.extend(text.trim_matches(['[', ']']).split_whitespace().map(|word| word.replace(['"', '\''], "")));
        return Some(Words(words));
    }
    None
}

/// What `parent` alone says about `parts[index]`, apart from its exit status.
fn context_of_child(source: &str, parent: Node, parts: &[Node], index: usize) -> Context {
    let text = |node: &Node| &source[node.byte_range()];
    let mut context = Context::default();
    match parent.kind() {
        "command_substitution" | "process_substitution" => {
            context.captured = true;
            context.compared = true;
        }
        "pipeline" => {
            let later = &parts[index + 1..];
            context.captured = !later.is_empty();
            context.compared = later.iter().map(text).any(|part| part.starts_with("diff ") || part.starts_with("cmp "));
        }
        "redirected_statement" => {
            context.captured = parts.iter().any(|part| part.kind() == "file_redirect" && text(part) != "2>&1");
        }
        "negated_command" => context.negated = true,
        "list" => context.conditional = parent.child(1).is_some_and(|operator| operator.kind() == "||"),
        "while_statement" | "for_statement" => context.conditional = true,
        "if_statement" => {
            context.conditional = true;
            context.dormant = parts[index].kind() != "else_clause" && asks_for_opt_in(text(&parts[0]));
        }
        "function_definition" => {
            context.conditional = true;
            context.dormant = true;
        }
        "case_item" => {
            let pattern_length = text(&parent).find(')').unwrap_or_default();
            context.conditional = true;
            context.arm = Some(crate::Span::new(parent.start_byte(), parent.start_byte() + pattern_length));
        }
        _ => {}
    }
    context
}

/// Whether the condition needs a variable to be set, as `[ "$PUBLISH" = 1 ]` does. In a run it is not set, unless the
/// spec passes it in.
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

    const BARE_WORDS: &str = " ?(cargo|git|\\./run\\.sh)( {1,2}-{0,2}[a-z0-9_./:]{1,6}(=[a-z,]{1,4})?){0,4} ?";

    fn seeded() -> ProptestConfig {
        let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
        ProptestConfig { rng_seed, failure_persistence: None, ..ProptestConfig::default() }
    }

    proptest! {
            #![proptest_config(seeded())]

            #[test]
            fn the_plain_reading_agrees_with_the_grammar(source in BARE_WORDS) {
                let plain = parse_plain(&source).unwrap();
    let bash = parse_bash(&source).unwrap();
                prop_assert_eq!(words(&plain), words(&bash));
                prop_assert_eq!(plain.steps, bash.steps);
            }
        }
}
