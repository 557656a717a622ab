//! Rust keeps tests inside source files: `#[cfg(test)]` items, `#[test]` functions, and examples in doc comments.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::{Node, Parser};

const MAX_NESTING: usize = 32;

#[derive(Default)]
struct Outline {
    /// Each test item with its attributes, and the path of the module that holds it.
    tests: Vec<(String, Range<usize>)>,
    /// Where each module's body ends.
    module_ends: HashMap<String, usize>,
    /// Each other item's doc comment, which may be empty, by the item's path.
    docs: HashMap<String, Range<usize>>,
}

fn parse(source: &str) -> Option<tree_sitter::Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_rust::LANGUAGE.into()).ok()?;
    parser.parse(source, None)
}

fn marks_a_test(attribute: &str) -> bool {
    let inner: String = attribute.trim_start_matches(['#', '[']).trim_end_matches(']').split_whitespace().collect();
    let name = inner.split('(').next().unwrap_or_default();
    let is_for_tests = ["cfg(test)", "cfg(all(test,"].iter().any(|start| inner.starts_with(start));
    is_for_tests || ["test", "rstest", "test_case"].contains(&name) || name.ends_with("::test")
}

impl Outline {
    fn of(source: &str) -> Self {
        let mut outline = Self::default();
        if let Some(tree) = parse(source) {
            outline.module(source, tree.root_node(), "", 0);
        }
        outline.module_ends.insert(String::new(), source.len());
        outline
    }

    fn module(&mut self, source: &str, body: Node, path: &str, depth: usize) {
        let text = |node: Node| &source[node.byte_range()];
        let mut preamble: Vec<Node> = Vec::new();
        let mut own_doc = body.start_byte()..body.start_byte();
        for item in body.named_children(&mut body.walk()) {
            if text(item).starts_with("//!") {
                own_doc = if own_doc.is_empty() { item.start_byte() } else { own_doc.start }..item.end_byte();
                continue;
            } else if matches!(item.kind(), "attribute_item" | "line_comment" | "block_comment") {
                preamble.push(item);
                continue;
            }
            let start = preamble.first().unwrap_or(&item).start_byte();
            if preamble.iter().any(|node| node.kind() == "attribute_item" && marks_a_test(text(*node))) {
                self.tests.push((path.to_owned(), start..item.end_byte()));
            } else if depth < MAX_NESTING {
                let names = ["name", "trait", "type"].into_iter().filter_map(|field| item.child_by_field_name(field));
                let own_path = format!("{path}/{} {}", item.kind(), names.map(text).next().unwrap_or_default());
                let mut docs = preamble.iter().filter(|node| text(**node).starts_with("///")).map(Node::byte_range);
                let first = docs.next().unwrap_or(start..start);
                self.docs.entry(own_path.clone()).or_insert(first.start..docs.next_back().unwrap_or(first).end);
                if let Some(body) = item.child_by_field_name("body").filter(|body| body.kind() == "declaration_list") {
                    self.module_ends.insert(own_path.clone(), body.end_byte() - 1);
                    self.module(source, body, &own_path, depth + 1);
                }
            }
            preamble.clear();
        }
        if depth == 0 {
            self.docs.insert(String::new(), own_doc);
        }
    }

    fn test_texts<'s>(&self, source: &'s str) -> Vec<(&str, &'s str)> {
        self.tests.iter().map(|(module, range)| (module.as_str(), &source[range.clone()])).collect()
    }
}

/// The examples in a doc comment, without the prose between them.
fn examples(doc: &str) -> Vec<&str> {
    doc.split("```").skip(1).step_by(2).collect()
}

pub fn has_tests(source: &str) -> bool {
    source.contains("```") || !Outline::of(source).tests.is_empty()
}

/// `new` with the tests of `old` in place of its own, or `None` if they are the same.
pub fn with_tests_of(old: &str, new: &str) -> Option<String> {
    let (was, is) = (Outline::of(old), Outline::of(new));
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    if was.test_texts(old) != is.test_texts(new) {
        edits.extend(is.tests.iter().map(|(_, range)| (range.clone(), String::new())));
        for (index, (module, text)) in was.test_texts(old).into_iter().enumerate() {
            match is.tests.get(index).filter(|(now_in, _)| now_in == module) {
                Some(_) => edits[index].1 = text.to_owned(),
                None => {
                    let end = is.module_ends.get(module).copied().unwrap_or(new.len());
                    edits.push((end..end, format!("\n{text}\n")));
                }
            }
        }
    }
    for (item, range) in &was.docs {
        let doc = &old[range.clone()];
        let edited =
            is.docs.get(item).filter(|now| doc.contains("```") && examples(&new[(*now).clone()]) != examples(doc));
        edits.extend(edited.map(|now| (now.clone(), doc.to_owned())));
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut result = new.to_owned();
    edits.iter().rev().for_each(|(range, text)| result.replace_range(range.clone(), text));
    (result != new).then_some(result)
}

/// The name of the plain `#[test]` function that holds a line, counted from 1.
pub fn test_around(source: &str, line: u32) -> Option<String> {
    let tree = parse(source)?;
    let row = (line as usize).checked_sub(1)?;
    let point = tree_sitter::Point { row, column: source.lines().nth(row)?.find(|c: char| !c.is_whitespace())? };
    let innermost = tree.root_node().descendant_for_point_range(point, point);
    let function = std::iter::successors(innermost, Node::parent).find(|node| node.kind() == "function_item")?;
    let attributes = std::iter::successors(function.prev_named_sibling(), Node::prev_named_sibling);
    let attributes: Vec<_> =
        attributes.take_while(|node| node.kind() == "attribute_item").map(|node| &source[node.byte_range()]).collect();
    (attributes == ["#[test]"]).then(|| Some(source[function.child_by_field_name("name")?.byte_range()].to_owned()))?
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "/// Adds.\n/// ```\n/// assert_eq!(add(1, 1), 2);\n/// ```\npub fn add() { 1 }\n\n\
        #[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(\"}\", 2);\n    }\n}\n";

    #[test]
    fn a_change_to_the_code_or_the_prose_leaves_the_tests_alone() {
        assert_eq!(with_tests_of(OLD, &OLD.replace("{ 1 }", "{ 2 }").replace("Adds.", "Sums.")), None);
    }

    #[test]
    fn weakened_tests_are_put_back_and_the_code_is_kept() {
        let fixed = OLD.replace("{ 1 }", "{ 2 }");
        for (from, to) in [
            ("\"}\", 2", "2, 2"),
            ("#[test]", "#[test] #[ignore]"),
            ("1), 2", "1), 1"),
            ("Adds.\n/// ```", "Adds.\n/// ```ignore"),
        ] {
            assert_eq!(with_tests_of(OLD, &fixed.replace(from, to)).as_ref(), Some(&fixed), "{to}");
        }
        let without = &fixed[..fixed.find("#[cfg").unwrap()];
        assert_eq!(with_tests_of(OLD, without).unwrap().replace("\n\n\n", "\n\n"), fixed);
    }

    #[test]
    fn a_line_is_traced_to_its_test() {
        assert_eq!([test_around(OLD, 11), test_around(OLD, 5)], [Some("adds".to_owned()), None]);
    }
}
