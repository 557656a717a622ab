//! Follows a script's variables and functions, without running it, to list what it would call with no arguments.

use std::collections::HashMap;

use tree_sitter::Node;

use super::values::Values;
use crate::shell::{Words, children};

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
    /// What it reads on stdin.
    pub input: Option<String>,
    functions: Vec<String>,
}

pub struct Step {
    pub words: Words,
    /// As it is written.
    pub source: String,
    pub start: usize,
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
}

struct Tracer<'t> {
    source: &'t str,
    values: Values<'t>,
    functions: HashMap<&'t str, Node<'t>>,
    trace: Trace,
    visits: usize,
}

/// `dir` is the script's folder.
pub fn trace(source: &str, root: Node, dir: &str) -> Trace {
    let mut tracer = Tracer {
        source,
        values: Values::new(source, dir),
        functions: HashMap::new(),
        trace: Trace::default(),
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
                let head = if node.kind() == "c_style_for_statement" { self.values.fill_bare(&head) } else { head };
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
                self.visit_all(parts, place, depth);
                self.visit_all(rest, &place.under(None), depth);
            }
            _ => self.visit_all(children(node), place, depth),
        }
        Some(())
    }

    fn branch(&mut self, node: Node<'t>, place: &Place, depth: usize) {
        let mut parts = children(node).into_iter();
        let Some(condition) = parts.next() else { return };
        self.visit(condition, place, depth + 1);
        let truth = self.values.truth(condition);
        for part in parts {
            let is_otherwise = matches!(part.kind(), "elif_clause" | "else_clause");
            self.visit(part, &place.under(truth.map(|truth| truth != is_otherwise)), depth + 1);
        }
    }

    /// A value that only some runs get does not replace one that all of them start with.
    fn assign(&mut self, name: &str, value: String, line: usize, place: &Place) {
        self.trace.values.push((value.clone(), line));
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
