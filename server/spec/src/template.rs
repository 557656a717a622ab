//! Starting text for a key, a table or a whole spec. A snippet marks what to fill in as `${1:text}`.

use crate::Spec;
use crate::format::{Key, Kind};

/// A whole spec for one family.
pub struct Template {
    pub family: &'static str,
    /// The tables whose text differs from the example in their declaration.
    overrides: &'static [(&'static str, &'static str)],
}

pub const TEMPLATES: &[Template] = &[
    Template { family: "autonomous", overrides: &[] },
    Template {
        family: "self-refinement",
        overrides: &[
            ("stop", r#"when = "plateau""#),
            ("backstop", "max_iterations = 60\nmax_time = \"8h\""),
            (
                "evaluation",
                "keep = \"improved\"\nno_progress_after = 15\n\n[[evaluation.checks]]\nrun = \"${1:TODO: a command that prints a number}\"\n\
                 better = \"${2:lower}\"\nsamples = 3",
            ),
        ],
    },
    Template {
        family: "multi-agent",
        overrides: &[("queue", "file = \"${1:TODO: a task list}\"\nmax_items = ${2:20}")],
    },
    Template { family: "human-checkpointed", overrides: &[("gate", "review_every = ${1:3}")] },
];

impl Template {
    pub fn snippet(&self) -> String {
        let mut parts = vec![format!("family = \"{}\"\n", self.family)];
        for key in Spec::KEYS {
            match self.overrides.iter().find(|(name, _)| *name == key.name) {
                Some((name, body)) => parts.push(format!("[{name}]\n{body}\n")),
                None if key.required || key.slot.is_some() => parts.push(table(&[key.name], key) + "\n"),
                None => {}
            }
        }
        // Tab stops only where something must be typed, so that filling in takes a few presses.
        let mut stop = 0;
        replace_stops(&parts.join("\n"), |text| {
            if !text.starts_with("TODO") {
                return text.to_owned();
            }
            stop += 1;
            format!("${{{stop}:{text}}}")
        })
    }
}

pub fn header(path: &[&str], key: &Key) -> String {
    let name = path.join(".");
    if matches!(key.kind, Kind::List(_)) { format!("[[{name}]]") } else { format!("[{name}]") }
}

/// A snippet of the table at `path`, with its header.
pub fn table(path: &[&str], key: &Key) -> String {
    format!("{}\n{}", header(path, key), key.example.unwrap_or_default())
}

/// A snippet of `key = value`.
pub fn pair(key: &Key) -> String {
    let sample = key.example.map(str::to_owned).or(key.default_text()).unwrap_or_default();
    let is_list = matches!(key.kind, Kind::List(_));
    let is_string = !matches!(key.kind, Kind::Boolean | Kind::Count | Kind::Number | Kind::Dollars | Kind::Rate);
    let value = if !key.kind.keys().is_empty() {
        let pairs = sample.split("\n\n").next().unwrap_or_default().replace('\n', ", ");
        if is_list { format!("[{{ {pairs} }}]") } else { format!("{{ {pairs} }}") }
    } else if is_list {
        format!("[${{1:{}}}]", sample.trim_matches(['[', ']']))
    } else if is_string {
        format!("\"${{1:{}}}\"", sample.trim_matches('"'))
    } else {
        format!("${{1:{sample}}}")
    };
    format!("{} = {value}", key.name)
}

/// A snippet's text, without its tab stops.
pub fn plain(snippet: &str) -> String {
    replace_stops(snippet, str::to_owned)
}

fn replace_stops(snippet: &str, mut replace: impl FnMut(&str) -> String) -> String {
    let mut pieces = snippet.split("${");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (stop, rest) = piece.split_once('}').unwrap_or((piece, ""));
        result += &replace(stop.split_once(':').map_or("", |(_, text)| text));
        result += rest;
    }
    result
}
