//! Follows a script's variables and functions, without running it, to list what it would call with no arguments.

use std::collections::HashMap;

use tree_sitter::Node;

use super::values::Values;
use loopspec_shell::{Words, children};

const MAX_DEPTH: usize = 200;
const MAX_VISITS: usize = 200_000;

/// What the script around a step says about when and how it runs.
#[derive(Clone, Default)]
pub struct StepContext {
    /// The loops around it, outermost first.
    pub loops: Vec<usize>,
    /// It runs only on a condition that cannot be told from the text.
    pub is_conditional: bool,
    /// With no arguments the script does not get here.
    pub is_unreachable: bool,
    /// It runs only if a `test` holds, or if something has failed.
    pub is_guarded: bool,
    /// It stands in a block that ends by exiting with a failure.
    pub gives_up: bool,
    /// It is part of a condition on which the loop is left.
    pub ends_loop: bool,
    pub is_negated: bool,
    /// What it reads on stdin.
    pub input: Option<String>,
    /// The functions that are being called, to stop at a recursive call.
    functions: Vec<String>,
}

pub struct Step {
    pub words: Words,
    /// As it is written.
    pub source: String,
    pub start: usize,
    /// Where the script has changed to, from the root.
    pub dir: String,
    /// The assignments before its name.
    pub variables: Vec<String>,
    pub line: usize,
    pub context: StepContext,
}

pub struct Loop {
    pub line: usize,
    /// All before `do`, with its variables filled in.
    pub head: String,
    pub input: Option<String>,
}

#[derive(Default)]
pub struct Trace {
    pub steps: Vec<Step>,
    pub loops: Vec<Loop>,
    /// Each value that a variable is given, with its line.
    pub values: Vec<(String, usize)>,
    /// The variables that grow in every round of a loop.
    pub counters: Vec<String>,
    /// It counts down in `((...))`.
    pub counts_down: bool,
    /// The names that it exports, each with its line.
    pub exports: Vec<(String, usize)>,
}

struct Tracer<'t> {
    source: &'t str,
    values: Values<'t>,
    functions: HashMap<&'t str, Node<'t>>,
    trace: Trace,
    dir: String,
    visits: usize,
}

/// `dir` is the script's folder.
pub fn trace(source: &str, root: Node, dir: &str) -> Trace {
    let mut tracer = Tracer {
        source,
        values: Values::new(source, dir),
        functions: HashMap::new(),
        trace: Trace::default(),
        dir: String::new(),
        visits: 0,
    };
    tracer.visit(root, &StepContext::default(), 0);
    tracer.trace
}

impl<'t> Tracer<'t> {
    fn text(&self, node: Node) -> &'t str {
        &self.source[node.byte_range()]
    }

    fn visit_all(&mut self, nodes: Vec<Node<'t>>, context: &StepContext, depth: usize) {
        for node in nodes {
            self.visit(node, context, depth + 1);
        }
    }

    fn visit(&mut self, node: Node<'t>, context: &StepContext, depth: usize) -> Option<()> {
        self.visits += 1;
        if depth >= MAX_DEPTH || self.visits >= MAX_VISITS {
            return None;
        }
        let field = |name| node.child_by_field_name(name);
        let line = node.start_position().row + 1;
        match node.kind() {
            "function_definition" => {
                let name = self.text(field("name")?);
                let body = field("body")?;
                self.functions.insert(name, body);
                let last = children(body).pop().map(|last| self.text(last));
                if let Some(last) = last
                    && last.starts_with("cat")
                    && last.contains("<<")
                {
                    self.values.printers.insert(name, last.trim_end());
                }
            }
            "variable_assignment" => {
                self.visit_all(children(node), context, depth);
                let name = self.text(field("name")?);
                let value = field("value").map(|value| self.values.of(value)).unwrap_or_default();
                self.assign(name, value, line, context);
            }
            "declaration_command" if self.text(node).starts_with("export") => {
                if !context.is_unreachable {
                    for part in children(node) {
                        let name = self.text(part).split('=').next().unwrap_or_default();
                        self.trace.exports.push((name.to_owned(), line));
                    }
                }
                self.visit_all(children(node), context, depth);
            }
            "subshell" | "command_substitution" => {
                let outer = self.dir.clone();
                self.visit_all(children(node), context, depth);
                self.dir = outer;
            }
            "negated_command" => self.visit_all(
                children(node),
                &StepContext { is_negated: !context.is_negated, ..context.clone() },
                depth,
            ),
            "compound_statement" if self.text(node).starts_with("((") => self.arithmetic(node, context),
            "compound_statement" if self.gives_up(node) => self.visit_all(
                children(node),
                &StepContext { gives_up: context.is_conditional, ..context.clone() },
                depth,
            ),
            "command" | "test_command" => self.command(node, context, depth),
            "redirected_statement" => {
                let input = self.values.redirected_input(node).or(context.input.clone());
                self.visit_all(children(node), &StepContext { input, ..context.clone() }, depth);
            }
            "pipeline" => {
                let mut input = context.input.clone();
                for part in children(node) {
                    self.visit(part, &StepContext { input: input.take(), ..context.clone() }, depth + 1);
                    input = self.values.output_of(part);
                }
            }
            "while_statement" | "for_statement" | "c_style_for_statement" => {
                let head = self.values.fill(&self.source[node.start_byte()..field("body")?.start_byte()]);
                let head = if head.contains("((") { self.values.fill_bare(&head) } else { head };
                self.trace.loops.push(Loop { line, head, input: context.input.clone() });
                if let Some(variable) = field("variable") {
                    self.values.forget(self.text(variable));
                }
                let loops = [&context.loops[..], &[self.trace.loops.len() - 1]].concat();
                self.visit_all(
                    children(node),
                    &StepContext { loops, input: None, is_conditional: false, ..context.clone() },
                    depth,
                );
            }
            "if_statement" | "elif_clause" => self.branch(node, context, depth),
            "case_statement" => {
                let value = self.values.of(field("value")?);
                let is_known = !value.contains('$') && !value.is_empty();
                let mut is_taken = false;
                for arm in children(node).into_iter().filter(|arm| arm.kind() == "case_item") {
                    let patterns = self.text(arm).split(')').next().unwrap_or_default();
                    let fits = !is_taken
                        && patterns
                            .split('|')
                            .any(|pattern| [&*value, "*"].contains(&pattern.trim().trim_matches(['"', '\''])));
                    is_taken |= fits;
                    self.visit_all(children(arm), &context.under(is_known.then_some(fits)), depth);
                }
            }
            "list" => {
                let mut parts = children(node);
                let rest = parts.split_off(parts.len().min(1));
                let is_and = node.child(1).is_some_and(|operator| operator.kind() == "&&");
                let ends_loop = context.ends_loop || (is_and && rest.iter().any(|part| self.leaves(*part)));
                let first = *parts.first()?;
                let is_test = parts.first()?.kind() == "test_command";
                self.visit(first, &StepContext { ends_loop, ..context.clone() }, depth + 1);
                let truth = self.values.truth(first).map(|truth| truth == is_and);
                let is_guarded = context.is_guarded || (truth.is_none() && (is_test || !is_and));
                self.visit_all(rest, &StepContext { is_guarded, ..context.under(truth) }, depth);
            }
            _ => self.visit_all(children(node), context, depth),
        }
        Some(())
    }

    fn branch(&mut self, node: Node<'t>, context: &StepContext, depth: usize) {
        let mut parts = children(node).into_iter();
        let Some(condition) = parts.next() else { return };
        let is_otherwise = |part: &Node| matches!(part.kind(), "elif_clause" | "else_clause");
        let then: Vec<_> = parts.clone().filter(|part| !is_otherwise(part)).collect();
        let ends_loop = then.iter().any(|part| self.leaves(*part));
        self.visit(condition, &StepContext { ends_loop, ..context.clone() }, depth + 1);
        let truth = self.values.truth(condition);
        let is_test = self.text(condition).starts_with(['[', '!']);
        for part in parts {
            let inner = context.under(truth.map(|truth| truth != is_otherwise(&part)));
            let is_guarded = context.is_guarded || (truth.is_none() && (is_test || is_otherwise(&part)));
            let gives_up =
                context.gives_up || (!is_otherwise(&part) && then.last().is_some_and(|last| self.gives_up(*last)));
            self.visit(part, &StepContext { is_guarded, gives_up, ..inner }, depth + 1);
        }
    }

    /// Notes the counters in `((...))`, and takes each comparison for a `test`.
    fn arithmetic(&mut self, node: Node, context: &StepContext) {
        let source = self.text(node);
        let name = |operand: &str| format!("${}", operand.trim_matches(|c: char| !c.is_alphanumeric() && c != '_'));
        self.trace.counts_down |= source.contains("--");
        for part in source.split(['&', '|']) {
            let comparison = [">=", "==", ">"].into_iter().find_map(|sign| Some((sign, part.split_once(sign)?)));
            let left = comparison.map_or(part, |(_, (left, _))| left);
            if left.contains('+') && !context.is_conditional && !context.loops.is_empty() {
                self.trace.counters.push(name(left.split('=').next().unwrap_or(left)));
            }
            let Some((sign, (_, right))) = comparison else { continue };
            let right = name(right);
            let bound =
                if right[1..].parse::<u64>().is_ok() { right[1..].to_owned() } else { self.values.fill(&right) };
            self.trace.steps.push(Step {
                words: Words(vec!["test".to_owned(), name(left), sign.to_owned(), bound]),
                source: source.to_owned(),
                start: node.start_byte(),
                dir: self.dir.clone(),
                variables: Vec::new(),
                line: node.start_position().row + 1,
                context: context.clone(),
            });
        }
    }

    fn last_statement(&self, node: Node) -> &'t str {
        self.text(node)
            .trim_end_matches(['}', ';', ' ', '\n'])
            .rsplit([';', '\n', '{'])
            .next()
            .unwrap_or_default()
            .trim()
    }

    /// Whether it ends by leaving the loop, with no failure.
    fn leaves(&self, node: Node) -> bool {
        ["break", "exit 0", "exit"].contains(&self.last_statement(node)) && node.kind() != "list"
    }

    /// Whether it ends by exiting with a failure.
    fn gives_up(&self, node: Node) -> bool {
        self.last_statement(node)
            .strip_prefix("exit ")
            .is_some_and(|code| code.starts_with(|digit| matches!(digit, '1'..='9')))
            && node.kind() != "list"
    }

    /// An assignment under a condition does not replace a value that is already known.
    fn assign(&mut self, name: &str, value: String, line: usize, context: &StepContext) {
        self.trace.values.push((value.clone(), line));
        if value.starts_with("$((") && value.contains('+') && !context.is_conditional && !context.loops.is_empty() {
            self.trace.counters.push(format!("${name}"));
        }
        let is_kept = context.is_conditional && self.values.knows(name);
        if !context.is_unreachable && !is_kept {
            self.values.set(name, value);
        }
    }

    fn command(&mut self, node: Node<'t>, context: &StepContext, depth: usize) {
        let line = node.start_position().row + 1;
        self.visit_all(children(node), &StepContext { input: None, ..context.clone() }, depth);
        let words = self.values.words(node);
        let input = self.values.redirected_input(node).or(context.input.clone());
        if words.is("cd")
            && !context.is_unreachable
            && let [target] = words.args()
        {
            // The script's own folder is spelled from the root.
            let from = if target.starts_with("./") || target == "." { "" } else { &self.dir };
            self.dir = loopspec_spec::join(from, target).filter(|dir| !dir.contains('$')).unwrap_or_default();
        }
        let assignments = children(node).into_iter().filter(|part| part.kind() == "variable_assignment");
        let variables = assignments.map(|part| self.values.fill(self.text(part))).collect();
        if words.is("read")
            && context.loops.is_empty()
            && let Some(name) = words.0.last()
            && let Some(text) = &input
        {
            self.assign(name, text.clone(), line, context);
        }
        let function = words.0.first().and_then(|name| Some((name.clone(), *self.functions.get(name.as_str())?)));
        match function {
            Some((name, body)) if !context.functions.contains(&name) => {
                let outer = self.values.set_arguments(words.args().to_vec());
                self.visit(
                    body,
                    &StepContext { functions: [&context.functions[..], &[name]].concat(), input, ..context.clone() },
                    depth + 1,
                );
                self.values.set_arguments(outer);
            }
            _ => self.trace.steps.push(Step {
                words,
                source: self.text(node).to_owned(),
                start: node.start_byte(),
                dir: self.dir.clone(),
                variables,
                line,
                context: StepContext { input, ..context.clone() },
            }),
        }
    }
}

impl StepContext {
    /// Inside a branch that is taken, is not, or may be.
    fn under(&self, is_taken: Option<bool>) -> Self {
        Self {
            is_conditional: self.is_conditional || is_taken.is_none(),
            is_unreachable: self.is_unreachable || is_taken == Some(false),
            ..self.clone()
        }
    }
}
