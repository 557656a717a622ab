use serde_json::Value as Json;

use super::Spec;

/// What a key holds.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Text,
    Command,
    Path,
    Glob,
    Boolean,
    Count,
    Number,
    Dollars,
    /// A number that may be zero but not less.
    Rate,
    Duration,
    Choice(&'static [Choice]),
    List(&'static Kind),
    Table(&'static [Key]),
}

#[derive(Debug)]
pub struct Choice {
    pub name: &'static str,
    pub doc: &'static str,
}

/// The declaration of one key.
#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    /// Markdown, each line with the leading space of its doc comment. See [`Key::doc`].
    pub(super) comment: &'static str,
    pub kind: Kind,
    pub default: Option<fn() -> Json>,
    /// A value as TOML; for a table, its body as a snippet.
    pub example: Option<&'static str>,
    pub required: bool,
    /// Its number, if it is one of the ten main tables, which are called slots. Slot 3 has the id `LSC-3`.
    pub slot: Option<u8>,
}

impl Key {
    pub(super) const fn new(name: &'static str, comment: &'static str, kind: Kind) -> Self {
        Self { name, comment, kind, default: None, example: None, required: false, slot: None }
    }

    pub(super) const fn defaulting(self, default: fn() -> Json) -> Self {
        Self { default: Some(default), ..self }
    }

    pub(super) const fn example(self, example: &'static str) -> Self {
        Self { example: Some(example), ..self }
    }

    pub(super) const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub(super) const fn slot(self, number: u8) -> Self {
        Self { slot: Some(number), ..self }
    }

    pub fn doc(&self) -> String {
        self.comment.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
    }

    /// The first paragraph of the doc, on one line.
    pub fn summary(&self) -> String {
        self.doc().split("\n\n").next().unwrap_or_default().replace('\n', " ")
    }

    /// The default as TOML, which spells strings, numbers and arrays as JSON does.
    pub fn default_text(&self) -> Option<String> {
        self.default.map(|default| default().to_string().replace("\",\"", "\", \""))
    }
}

impl Kind {
    /// The kind of a list's elements, or this kind itself.
    pub fn element(self) -> Self {
        match self {
            Self::List(element) => *element,
            other => other,
        }
    }

    /// The keys of a table, or of each table in a list.
    pub fn keys(self) -> &'static [Key] {
        match self.element() {
            Self::Table(keys) => keys,
            _ => &[],
        }
    }

    pub fn choices(self) -> &'static [Choice] {
        match self.element() {
            Self::Choice(choices) => choices,
            _ => &[],
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Text => "a string",
            Self::Command => "a shell command",
            Self::Path => "a path",
            Self::Glob => "a glob",
            Self::Boolean => "`true` or `false`",
            Self::Count => "a whole number above 0",
            Self::Number => "a number",
            Self::Dollars => "dollars above 0",
            Self::Rate => "a number, 0 or more",
            Self::Duration => "a duration such as `\"90s\"` or `\"1h30m\"`",
            Self::Table(_) => "a table",
            Self::List(element) => return format!("a list, each {}", element.describe()),
            Self::Choice(choices) => {
                let names: Vec<_> = choices.iter().map(|choice| format!("`\"{}\"`", choice.name)).collect();
                return format!("one of {}", names.join(", "));
            }
        }
        .to_owned()
    }
}

/// The declaration of the key at `path`.
pub fn lookup(path: &[&str]) -> Option<&'static Key> {
    let (name, table) = path.split_last()?;
    keys_of(table).iter().find(|key| key.name == *name)
}

/// The keys that the table at `path` may have.
pub fn keys_of(path: &[&str]) -> &'static [Key] {
    if path.is_empty() { Spec::KEYS } else { lookup(path).map_or(&[], |key| key.kind.keys()) }
}
