//! Folding and selection, from the tree-sitter grammar. It is parsed only when a client asks.

use loopspec_spec::Span;
use loopspec_spec::syntax::MAX_BYTES;
use tree_sitter::{Node, Parser, Tree};

use crate::document::View;
use crate::lsp::{FoldingRange, Position, SelectionRange};

fn parse(view: &View) -> Option<Tree> {
    if view.text().len() > MAX_BYTES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_toml::LANGUAGE.into()).ok()?;
    parser.parse(view.text(), None)
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

/// A table's node runs on to the next header, over blank lines and that header's comments.
fn extent(node: Node) -> Span {
    let mut end = node.end_byte();
    if node.kind().starts_with("table")
        && let Some(last) = children(node).into_iter().rfind(|child| child.kind() != "comment")
        && last.kind() == "pair"
    {
        end = last.end_byte();
    }
    Span::new(node.start_byte(), end)
}

pub fn folds(view: &View) -> Option<Vec<FoldingRange>> {
    let tree = parse(view)?;
    let mut nodes = Vec::new();
    for statement in children(tree.root_node()) {
        nodes.push(statement);
        nodes.extend(children(statement).into_iter().filter(|child| child.kind() == "pair"));
    }
    let mut folds = Vec::new();
    for node in nodes {
        let span = extent(node);
        let range = view.range(Span::new(span.start(), span.start() + span.of(view.text()).trim_end().len()));
        if range.start.line < range.end.line {
            folds.push(FoldingRange { start_line: range.start.line, end_line: range.end.line, ..Default::default() });
        }
    }
    Some(folds)
}

pub fn selections(view: &View, positions: &[Position]) -> Option<Vec<SelectionRange>> {
    let tree = parse(view)?;
    let around = |position: &Position| {
        let offset = view.offset(*position);
        let nodes =
            std::iter::successors(tree.root_node().named_descendant_for_byte_range(offset, offset), Node::parent);
        let mut spans: Vec<_> = nodes.take(100).map(extent).filter(|span| span.touches(offset)).collect();
        spans.dedup();
        let nest = |parent: Option<SelectionRange>, span| {
            Some(SelectionRange { range: view.range(span), parent: parent.map(Box::new) })
        };
        spans.into_iter().rev().fold(None, nest).or_else(|| nest(None, Span::at(offset)))
    };
    positions.iter().map(around).collect()
}
