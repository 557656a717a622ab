//! Rust keeps tests inside source files: `#[cfg(test)]` items, `#[test]` functions, and examples in doc comments.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tree_sitter::{Node, Parser};

use crate::Files;
use crate::sources::{ChangedSource, InlineChanges, InlineTests, RestoredSource};

pub const INLINE_TESTS: InlineTests =
    InlineTests { compare, is_test_module: Some(is_test_module), test_around: Some(test_around), can_restore: true };

const MAX_NESTING: usize = 32;
/// The stems of files whose modules stand beside them.
const ROOTS: &[&str] = &["lib", "main", "mod"];

#[derive(Default)]
struct Outline {
    /// Each test item with its attributes, and the path of the module that holds it.
    tests: Vec<(String, Range<usize>)>,
    /// Where each module's body ends.
    module_ends: HashMap<String, usize>,
    /// Each other item's doc comment, which may be empty, by the item's path.
    docs: HashMap<String, Range<usize>>,
    /// Each `mod name;`, with the attributes that decide whether it is compiled, the file's own included.
    declared: Vec<(String, String)>,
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
        let mut own_conditions = String::new();
        let mut own_doc = body.start_byte()..body.start_byte();
        for item in body.named_children(&mut body.walk()) {
            if text(item).starts_with("//!") {
                own_doc = if own_doc.is_empty() { item.start_byte() } else { own_doc.start }..item.end_byte();
                continue;
            } else if matches!(item.kind(), "attribute_item" | "line_comment" | "block_comment") {
                preamble.push(item);
                continue;
            }
            if item.kind() == "inner_attribute_item" && text(item).contains("cfg(") {
                own_conditions += text(item);
            } else if item.kind() == "mod_item" && item.child_by_field_name("body").is_none() {
                let attributes = preamble
                    .iter()
                    .map(|node| text(*node))
                    .filter(|text| text.starts_with("#[cfg") || text.starts_with("#[path"));
                let conditions = attributes.fold(own_conditions.clone(), |all, attribute| all + attribute);
                self.declared
                    .push((item.child_by_field_name("name").map(text).unwrap_or_default().to_owned(), conditions));
            }
            let start = preamble.first().unwrap_or(&item).start_byte();
            // A macro of such a name would stand in for the one that the tests assert with.
            let name = item.child_by_field_name("name").map(text).unwrap_or_default();
            let is_shadow =
                item.kind() == "macro_definition" && ["assert", "assert_eq", "assert_ne", "panic"].contains(&name);
            if is_shadow || preamble.iter().any(|node| node.kind() == "attribute_item" && marks_a_test(text(*node))) {
                self.tests.push((path.to_owned(), start..item.end_byte()));
            } else if depth < MAX_NESTING {
                let names = ["name", "trait", "type"].into_iter().filter_map(|field| item.child_by_field_name(field));
                let own_path = format!("{path}/{} {}", item.kind(), names.map(text).next().unwrap_or_default());
                let mut docs = preamble
                    .iter()
                    .filter(|node| ["///", "/**"].iter().any(|mark| text(**node).starts_with(mark)))
                    .map(Node::byte_range);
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
}

/// The same for two spellings that rustfmt could turn into each other.
fn essence(code: &str) -> String {
    code.split(|c: char| c.is_whitespace() || c == ',').collect()
}

/// The examples in a doc comment, without the prose between them.
fn examples(doc: &str) -> Vec<&str> {
    doc.split("```").skip(1).step_by(2).collect()
}

fn compare(changed: &[ChangedSource], original: &dyn Files, found: &mut InlineChanges) {
    let changes = RustChanges::new(changed.iter().map(|file| (file.before, file.after)).collect());
    for (index, file) in changed.iter().enumerate() {
        if let Some((text, had_tests)) = changes.users_version(index) {
            found.restored.push(RestoredSource { path: file.path.to_owned(), text, had_tests });
        }
        for module in changes.unlinked_modules(index, file.path) {
            let is_inside = |path: &str| {
                let rest = path.strip_suffix(".rs").and_then(|stem| stem.strip_prefix(&module));
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            };
            let texts = original.all(&is_inside).into_iter().filter_map(|path| original.read(&path));
            let tests = texts.flat_map(|text| plain_tests(&text));
            found.unlinked.extend(tests.map(|test| (changes.expected_path(&module, &test), test)));
        }
    }
}

/// All the Rust source files that a result changes, seen together, since tests may move between them.
struct RustChanges<'a> {
    /// Each file before and after. A side on which it is absent is empty.
    files: Vec<[(&'a str, Outline); 2]>,
    /// The tests that stand, untouched, in another file than before.
    moved: HashSet<String>,
    /// Each file before and after, with no regard to renaming.
    texts: Vec<(&'a str, &'a str)>,
}

impl<'a> RustChanges<'a> {
    fn new(mut texts: Vec<(&'a str, &'a str)>) -> Self {
        let as_given = texts.clone();
        // A new file that has a deleted one's tests is that file, renamed.
        for gone in 0..texts.len() {
            let names = if texts[gone].1.is_empty() { plain_tests(texts[gone].0) } else { Vec::new() };
            let is_heir = |(old, new): &(&str, &str)| {
                old.is_empty() && names.iter().any(|name| new.contains(&format!("fn {name}(")))
            };
            if let Some(heir) = texts.iter().position(is_heir) {
                texts[heir].0 = std::mem::take(&mut texts[gone].0);
            }
        }
        let files: Vec<_> =
            texts.into_iter().map(|(old, new)| [old, new].map(|text| (text, Outline::of(text)))).collect();
        let tests = |(text, outline): &(&str, Outline)| -> HashSet<_> {
            outline.tests.iter().map(|(_, range)| essence(&text[range.clone()])).collect()
        };
        let left: HashSet<_> = files.iter().flat_map(|[old, new]| &tests(old) - &tests(new)).collect();
        let moved =
            files.iter().flat_map(|[old, new]| &tests(new) - &tests(old)).filter(|test| left.contains(test)).collect();
        Self { files, moved, texts: as_given }
    }

    /// The file with the user's tests in place of its own, and whether there were any; `None` if they are the same.
    fn users_version(&self, index: usize) -> Option<(String, bool)> {
        let [(old, was), (new, is)] = &self.files[index];
        let unmoved = |text: &'a str, outline: &Outline| -> Vec<_> {
            let tests = outline
                .tests
                .iter()
                .map(|(module, range)| (module.clone(), range.clone(), essence(&text[range.clone()])));
            tests.filter(|(_, _, essence)| !self.moved.contains(essence)).collect()
        };
        let before = unmoved(old, was);
        let after = unmoved(new, is);
        let mut edits: Vec<(Range<usize>, String)> = Vec::new();
        if !before.iter().map(|test| (&test.0, &test.2)).eq(after.iter().map(|test| (&test.0, &test.2))) {
            // With the blank lines above it, which a format check would miss otherwise.
            edits.extend(
                after.iter().map(|(_, range, _)| (new[..range.start].trim_end().len()..range.end, String::new())),
            );
            for (position, (module, range, _)) in before.iter().enumerate() {
                let text = &old[range.clone()];
                match after.get(position).filter(|now| now.0 == *module) {
                    Some(now) => edits[position] = (now.1.clone(), text.to_owned()),
                    None => {
                        let end = is.module_ends.get(module).copied().unwrap_or(new.len());
                        edits.push((end..end, format!("\n{text}\n")));
                    }
                }
            }
        }
        let test_edits = edits.len();
        for (item, now) in &is.docs {
            let has_left = |[(_, was), (_, is)]: &&[(&str, Outline); 2]| {
                was.docs.contains_key(item) && !is.docs.contains_key(item)
            };
            // An item that is new in this file may have moved here, and its examples are then in the file that it left.
            let origin = if was.docs.contains_key(item) { None } else { self.files.iter().find(has_left) };
            let [(text, outline), _] = origin.unwrap_or(&self.files[index]);
            let doc = outline.docs.get(item).map_or("", |range| &text[range.clone()]);
            if doc.contains("```") && examples(&new[now.clone()]) != examples(doc) {
                edits.push((now.clone(), doc.to_owned()));
            }
        }
        let had_tests = !before.is_empty() || edits.len() > test_edits;
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        let mut result = String::new();
        let mut copied = 0;
        for (range, text) in edits {
            result.extend([new.get(copied..range.start).unwrap_or_default(), &text]);
            copied = copied.max(range.end);
        }
        result += &new[copied..];
        (result != *new).then_some((result, had_tests))
    }

    /// The paths, without `.rs`, of the modules that the file at `path` no longer declares as it did, and its
    /// own if it has become conditional.
    fn unlinked_modules(&self, index: usize, path: &str) -> Vec<String> {
        let [(old, was), (new, is)] = &self.files[index];
        let stem = path.trim_end_matches(".rs");
        let dir = stem.rsplit_once('/').filter(|(_, name)| ROOTS.contains(name)).map_or(stem, |(dir, _)| dir);
        let dropped = was.declared.iter().filter(|module| !is.declared.contains(module));
        let is_conditional = new.matches("#![cfg(").count() > old.matches("#![cfg(").count();
        let mut modules: Vec<_> = dropped.map(|(name, _)| format!("{dir}/{name}")).collect();
        if is_conditional {
            modules.push(stem.to_owned());
        }
        modules
    }

    /// What the name of a test from `module` must hold when it runs: nothing, if the test has moved to another file.
    fn expected_path(&self, module: &str, test: &str) -> String {
        let function = format!("fn {test}(");
        let has_moved = self.texts.iter().any(|(old, new)| new.contains(&function) && !old.contains(&function));
        let name = module.rsplit('/').next().filter(|name| !has_moved && !ROOTS.contains(name));
        name.map(|name| format!("{name}::")).unwrap_or_default()
    }
}

/// The files that could declare the module at `path`.
fn possible_parents(path: &str) -> Vec<String> {
    let module = path.strip_suffix(".rs").map(|stem| stem.trim_end_matches("/mod"));
    let Some((dir, _)) = module.and_then(|module| module.rsplit_once('/')) else { return Vec::new() };
    ROOTS.iter().map(|root| format!("{dir}/{root}.rs")).chain([format!("{dir}.rs")]).collect()
}

/// Whether the whole file is compiled only for tests, by `#[cfg(test)] mod name;`.
fn is_test_module(path: &str, files: &dyn Files) -> bool {
    let name = path.trim_end_matches(".rs").trim_end_matches("/mod").rsplit('/').next().unwrap_or_default();
    let parents = possible_parents(path);
    let mut declaring =
        parents.iter().filter_map(|parent| files.read(parent)).filter(|text| text.contains(&format!("mod {name};")));
    declaring
        .any(|text| Outline::of(&text).declared.iter().any(|module| module.0 == name && module.1 == "#[cfg(test)]"))
}

/// The names of the functions whose only attribute is `#[test]`.
fn plain_tests(source: &str) -> Vec<String> {
    let starts = source.match_indices("#[test]").filter(|(at, _)| !source[..*at].trim_end().ends_with(']'));
    let name = |at: usize| {
        Some(source[at + "#[test]".len()..].trim_start().strip_prefix("fn ")?.split('(').next()?.to_owned())
    };
    starts.filter_map(|(at, _)| name(at)).collect()
}

/// The name of the plain `#[test]` function that holds a line, counted from 1.
fn test_around(source: &str, line: u32) -> Option<String> {
    let tree = parse(source)?;
    let row = (line as usize).checked_sub(1)?;
    let point = tree_sitter::Point { row, column: source.lines().nth(row)?.find(|c: char| !c.is_whitespace())? };
    let innermost = tree.root_node().descendant_for_point_range(point, point);
    let function = std::iter::successors(innermost, Node::parent).find(|node| node.kind() == "function_item")?;
    let attributes = std::iter::successors(function.prev_named_sibling(), Node::prev_named_sibling);
    let attributes: Vec<_> =
        attributes.take_while(|node| node.kind() == "attribute_item").map(|node| &source[node.byte_range()]).collect();
    if attributes != ["#[test]"] {
        return None;
    }
    Some(source[function.child_by_field_name("name")?.byte_range()].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_tests_of(old: &str, new: &str) -> Option<String> {
        RustChanges::new(vec![(old, new)]).users_version(0).map(|(text, _)| text)
    }

    const OLD: &str = "/// Adds.\n/// ```\n/// assert_eq!(add(1, 1), 2);\n/// ```\nfn add() { 1 }\n\n\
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
