//! Walks parsed TOML along the declared keys, and records each fault. The rules turn faults into findings.

use toml::de::{DeTable, DeValue};

use super::{Key, Kind, Place, Spec};
use crate::Span;

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub value: &'a DeValue<'a>,
    pub place: Place,
}

pub(crate) trait Value: Sized {
    const KIND: Kind;

    /// `None` if the value is not valid, in which case a fault is recorded in `reader`.
    fn read(node: Node, reader: &mut Reader) -> Option<Self>;
}

pub(crate) trait Table: Default {
    const KEYS: &'static [Key];

    fn set(&mut self, name: &str, node: Node, reader: &mut Reader);
}

#[derive(Debug)]
pub(crate) enum Fault {
    /// `meant` is a key of the same table, not yet set, that is spelled much like it.
    UnknownKey {
        table: Vec<&'static str>,
        name: String,
        span: Span,
        meant: Option<&'static Key>,
    },
    /// `found` is the value if it is a string, and `problem` is given where the kind alone does not explain the fault.
    InvalidValue {
        name: &'static str,
        place: Place,
        expected: Kind,
        found: Option<String>,
        problem: Option<String>,
    },
    MissingKey {
        table: Vec<&'static str>,
        span: Span,
        key: &'static Key,
    },
    Placeholder {
        name: &'static str,
        span: Span,
    },
    /// The key at `path` is written, but is misspelled or has an invalid value. It is not to be called missing too.
    Unreadable {
        path: Vec<&'static str>,
    },
}

#[derive(Default)]
pub(crate) struct Reader {
    path: Vec<&'static str>,
    pub faults: Vec<Fault>,
}

impl<T: Table> Value for T {
    const KIND: Kind = Kind::Table(T::KEYS);

    fn read(node: Node, reader: &mut Reader) -> Option<Self> {
        match node.value {
            DeValue::Table(table) => Some(reader.table(table, node.place.key)),
            _ => reader.mismatch(node, Self::KIND),
        }
    }
}

impl Reader {
    pub fn read_spec(&mut self, root: &DeTable) -> Spec {
        self.table(root, Span::at(0))
    }

    fn table<T: Table>(&mut self, table: &DeTable, span: Span) -> T {
        let mut result = T::default();
        let is_unset = |key: &&Key| !table.contains_key(key.name);
        let mut misspelled = Vec::new();
        for (name, value) in table {
            let place = Place { key: name.span().into(), value: value.span().into() };
            match T::KEYS.iter().find(|key| key.name == name.get_ref()) {
                Some(key) => self.key(&mut result, key, Node { value: value.get_ref(), place }),
                None => {
                    let meant = closest(name.get_ref(), T::KEYS.iter().filter(is_unset), |key| key.name);
                    if let Some(meant) = meant {
                        misspelled.push(meant.name);
                    }
                    let table = self.path.clone();
                    let name = name.get_ref().to_string();
                    self.faults.push(Fault::UnknownKey { table, name, span: place.key, meant });
                }
            }
        }
        for name in &misspelled {
            self.faults.push(Fault::Unreadable { path: [&self.path[..], &[name]].concat() });
        }
        for key in T::KEYS.iter().filter(|key| key.required).filter(is_unset) {
            self.faults.push(Fault::MissingKey { table: self.path.clone(), span, key });
        }
        result
    }

    fn key(&mut self, table: &mut impl Table, key: &'static Key, node: Node) {
        self.path.push(key.name);
        table.set(key.name, node, self);
        self.path.pop();
    }

    fn name(&self) -> &'static str {
        self.path.last().copied().unwrap_or_default()
    }

    fn invalid(&mut self, node: Node, expected: Kind, problem: Option<String>) {
        let found = node.value.as_str().map(str::to_owned);
        self.faults.push(Fault::InvalidValue { name: self.name(), place: node.place, expected, found, problem });
        self.faults.push(Fault::Unreadable { path: self.path.clone() });
    }

    pub(super) fn mismatch<T>(&mut self, node: Node, expected: Kind) -> Option<T> {
        self.invalid(node, expected, None);
        None
    }

    pub(super) fn reject<T>(&mut self, node: Node, expected: Kind, problem: impl Into<String>) -> Option<T> {
        self.invalid(node, expected, Some(problem.into()));
        None
    }

    /// The node's string, unless it is a placeholder such as "TODO".
    pub(super) fn string<'a>(&mut self, node: Node<'a>, expected: Kind) -> Option<&'a str> {
        let Some(text) = node.value.as_str() else { return self.mismatch(node, expected) };
        if is_placeholder(text.trim(), self.name(), expected) {
            self.faults.push(Fault::Placeholder { name: self.name(), span: node.place.value });
            return None;
        }
        Some(text)
    }

    pub(super) fn choose(&mut self, node: Node, kind: Kind) -> Option<usize> {
        let text = self.string(node, kind)?;
        let index = kind.choices().iter().position(|choice| choice.name.eq_ignore_ascii_case(text));
        index.or_else(|| self.mismatch(node, kind))
    }
}

fn is_placeholder(value: &str, key: &str, kind: Kind) -> bool {
    // An argument may be empty, and a data source may be called "todo".
    if key == "args" || (key == "name" && value == "todo") {
        return false;
    }
    let in_angle_brackets = value.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    if value.is_empty() || in_angle_brackets.is_some_and(|inner| !inner.contains(['<', '>', '\n'])) {
        return true;
    }
    // A file may well be called TODO.
    let is_file = matches!(kind, Kind::Path | Kind::Glob);
    ["TODO", "TBD", "FIXME"].into_iter().any(|marker| {
        let starts_a_note = value.strip_prefix(marker).is_some_and(|rest| rest.starts_with(':'));
        starts_a_note || (!is_file && value.eq_ignore_ascii_case(marker))
    })
}

/// The candidate that `typed` is most likely a typo of.
pub(crate) fn closest<T>(typed: &str, candidates: impl Iterator<Item = T>, name: impl Fn(&T) -> &str) -> Option<T> {
    let typed = typed.get(..typed.floor_char_boundary(64))?.to_lowercase();
    candidates
        .map(|candidate| (strsim::jaro_winkler(&typed, name(&candidate)), candidate))
        .filter(|(likeness, _)| *likeness >= 0.87)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
