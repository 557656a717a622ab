//! Follows a script's variables and functions, without running it, to list what it would call with no arguments.

use std::collections::HashMap;

use tree_sitter::Node;

use super::values::Values;
use loopspec_shell::{Words, children};

const MAX_DEPTH: usize = 200;
const MAX_VISITS: usize = 200_000;

#[derive(Clone, Default)]
pub struct Place {
    /// The loops around it, outermost first.
    pub loops: Vec<usize>,
    /// It runs only on a condition that cannot be told from the text.
    pub is_conditional: bool,
    /// With no arguments the script does not get here.
    pub is_dead: bool,
    /// It runs only if a `test` holds, or if something has failed.
    pub is_guarded: bool,
    /// It stands in a block that ends by exiting with a failure.
    pub gives_up: bool,
    /// It is part of a condition on which the loop is left.
    pub ends_loop: bool,
    pub is_negated: bool,
    /// What it reads on stdin.
    pub input: Option<String>,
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
    pub place: Place,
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
    tracer.visit(root, &Place::default(), 0);
    tracer.trace
}

impl<'t> Tracer<'t> {
    fn text(&self, node: Node) -> &'t str {
        &self.source[node.byte_range()]
    }

    fn visit_all(&mut self, nodes: Vec<Node<'t>>, place: &Place, depth: usize) {
        for node in nodes {
            self.visit(node, place, depth + 1);
        }
    }

    fn visit(&mut self, node: Node<'t>, place: &Place, depth: usize) -> Option<()> {
        self.visits += 1;
        (depth < MAX_DEPTH && self.visits < MAX_VISITS).then_some(())?;
        let (field, line) = (|name| node.child_by_field_name(name), node.start_position().row + 1);
        match node.kind() {
            "function_definition" => {
                let (name, body) = (self.text(field("name")?), field("body")?);
                self.functions.insert(name, body);
                let last = children(body).pop().map(|last| self.text(last));
                self.values.printers.extend(
                    last.filter(|last| last.starts_with("cat") && last.contains("<<"))
                        .map(|last| (name, last.trim_end())),
                );
            }
            "variable_assignment" => {
                self.visit_all(children(node), place, depth);
                let (name, value) =
                    (self.text(field("name")?), field("value").map(|value| self.values.of(value)).unwrap_or_default());
                self.assign(name, value, line, place);
            }
            "declaration_command" if self.text(node).starts_with("export") => {
                let names = children(node).into_iter().filter_map(|part| self.text(part).split('=').next());
                let names = Vec::from_iter(names.filter(|_| !place.is_dead).map(|name| (name.to_owned(), line)));
                self.trace.exports.extend(names);
                self.visit_all(children(node), place, depth);
            }
            "subshell" | "command_substitution" => {
                let outer = self.dir.clone();
                self.visit_all(children(node), place, depth);
                self.dir = outer;
            }
            "negated_command" => {
                self.visit_all(children(node), &Place { is_negated: !place.is_negated, ..place.clone() }, depth)
            }
            "compound_statement" if self.text(node).starts_with("((") => self.arithmetic(node, place),
            "compound_statement" if self.gives_up(node) => {
                self.visit_all(children(node), &Place { gives_up: place.is_conditional, ..place.clone() }, depth)
            }
            "command" | "test_command" => self.command(node, place, depth),
            "redirected_statement" => {
                let input = self.values.redirected_input(node).or(place.input.clone());
                self.visit_all(children(node), &Place { input, ..place.clone() }, depth);
            }
            "pipeline" => {
                let mut input = place.input.clone();
                for part in children(node) {
                    self.visit(part, &Place { input: input.take(), ..place.clone() }, depth + 1);
                    input = self.values.output_of(part);
                }
            }
            "while_statement" | "for_statement" | "c_style_for_statement" => {
                let head = self.values.fill(&self.source[node.start_byte()..field("body")?.start_byte()]);
                let head = if head.contains("((") { self.values.fill_bare(&head) } else { head };
                self.trace.loops.push(Loop { line, head, input: place.input.clone() });
                field("variable").inspect(|name| self.values.forget(self.text(*name)));
                let loops = [&place.loops[..], &[self.trace.loops.len() - 1]].concat();
                self.visit_all(
                    children(node),
                    &Place { loops, input: None, is_conditional: false, ..place.clone() },
                    depth,
                );
            }
            "if_statement" | "elif_clause" => self.branch(node, place, depth),
            "case_statement" => {
                let value = self.values.of(field("value")?);
                let (is_known, mut is_taken) = (!value.contains('$') && !value.is_empty(), false);
                for arm in children(node).into_iter().filter(|arm| arm.kind() == "case_item") {
                    let patterns = self.text(arm).split(')').next().unwrap_or_default();
                    let fits = !is_taken
                        && patterns
                            .split('|')
                            .any(|pattern| [&*value, "*"].contains(&pattern.trim().trim_matches(['"', '\''])));
                    is_taken |= fits;
                    self.visit_all(children(arm), &place.under(is_known.then_some(fits)), depth);
                }
            }
            "list" => {
                let mut parts = children(node);
                let rest = parts.split_off(parts.len().min(1));
                let is_and = node.child(1).is_some_and(|operator| operator.kind() == "&&");
                let ends_loop = place.ends_loop || (is_and && rest.iter().any(|part| self.leaves(*part)));
                let (first, is_test) = (*parts.first()?, parts.first()?.kind() == "test_command");
                self.visit(first, &Place { ends_loop, ..place.clone() }, depth + 1);
                let truth = self.values.truth(first).map(|truth| truth == is_and);
                let is_guarded = place.is_guarded || (truth.is_none() && (is_test || !is_and));
                self.visit_all(rest, &Place { is_guarded, ..place.under(truth) }, depth);
            }
            _ => self.visit_all(children(node), place, depth),
        }
        Some(())
    }

    fn branch(&mut self, node: Node<'t>, place: &Place, depth: usize) {
        let mut parts = children(node).into_iter();
        let Some(condition) = parts.next() else { return };
        let is_otherwise = |part: &Node| matches!(part.kind(), "elif_clause" | "else_clause");
        let then: Vec<_> = parts.clone().filter(|part| !is_otherwise(part)).collect();
        let ends_loop = then.iter().any(|part| self.leaves(*part));
        self.visit(condition, &Place { ends_loop, ..place.clone() }, depth + 1);
        let (truth, is_test) = (self.values.truth(condition), self.text(condition).starts_with(['[', '!']));
        for part in parts {
            let inner = place.under(truth.map(|truth| truth != is_otherwise(&part)));
            let is_guarded = place.is_guarded || (truth.is_none() && (is_test || is_otherwise(&part)));
            let gives_up =
                place.gives_up || (!is_otherwise(&part) && then.last().is_some_and(|last| self.gives_up(*last)));
            self.visit(part, &Place { is_guarded, gives_up, ..inner }, depth + 1);
        }
    }

    /// Notes the counters in `((...))`, and takes each comparison for a `test`.
    fn arithmetic(&mut self, node: Node, place: &Place) {
        let source = self.text(node);
        let name = |operand: &str| format!("${}", operand.trim_matches(|c: char| !c.is_alphanumeric() && c != '_'));
        self.trace.counts_down |= source.contains("--");
        for part in source.split(['&', '|']) {
            let comparison = [">=", "==", ">"].into_iter().find_map(|sign| Some((sign, part.split_once(sign)?)));
            let left = comparison.map_or(part, |(_, (left, _))| left);
            if left.contains('+') && !place.is_conditional && !place.loops.is_empty() {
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
                place: place.clone(),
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

    fn leaves(&self, node: Node) -> bool {
        ["break", "exit 0", "exit"].contains(&self.last_statement(node)) && node.kind() != "list"
    }

    fn gives_up(&self, node: Node) -> bool {
        self.last_statement(node)
            .strip_prefix("exit ")
            .is_some_and(|code| code.starts_with(|digit| matches!(digit, '1'..='9')))
            && node.kind() != "list"
    }

    /// A value that only some runs get does not replace one that all of them start with.
    fn assign(&mut self, name: &str, value: String, line: usize, place: &Place) {
        self.trace.values.push((value.clone(), line));
        if value.starts_with("$((") && value.contains('+') && !place.is_conditional && !place.loops.is_empty() {
            self.trace.counters.push(format!("${name}"));
        }
        let is_kept = place.is_conditional && self.values.knows(name);
        if !place.is_dead && !is_kept {
            self.values.set(name, value);
        }
    }

    fn command(&mut self, node: Node<'t>, place: &Place, depth: usize) {
        let line = node.start_position().row + 1;
        self.visit_all(children(node), &Place { input: None, ..place.clone() }, depth);
        let words = self.values.words(node);
        let input = self.values.redirected_input(node).or(place.input.clone());
        if let (true, [target]) = (words.is("cd") && !place.is_dead, words.args()) {
            // The script's own folder is spelled from the root.
            let from = if target.starts_with("./") || target == "." { "" } else { &self.dir };
            self.dir = loopspec_spec::join(from, target).filter(|dir| !dir.contains('$')).unwrap_or_default();
        }
        let assignments = children(node).into_iter().filter(|part| part.kind() == "variable_assignment");
        let variables = assignments.map(|part| self.values.fill(self.text(part))).collect();
        if let (true, Some(name), Some(text)) = (words.is("read") && place.loops.is_empty(), words.0.last(), &input) {
            self.assign(name, text.clone(), line, place);
        }
        match words
            .0
            .first()
            .and_then(|name| self.functions.get_key_value(&**name))
            .map(|(name, body)| (name.to_string(), *body))
        {
            Some((name, body)) if !place.functions.contains(&name) => {
                let outer = self.values.set_arguments(words.args().to_vec());
                self.visit(
                    body,
                    &Place { functions: [&place.functions[..], &[name]].concat(), input, ..place.clone() },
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
                place: Place { input, ..place.clone() },
            }),
        }
    }
}

impl Place {
    /// Inside a branch that is taken, is not, or may be.
    fn under(&self, is_taken: Option<bool>) -> Self {
        Self {
            is_conditional: self.is_conditional || is_taken.is_none(),
            is_dead: self.is_dead || is_taken == Some(false),
            ..self.clone()
        }
    }
}
