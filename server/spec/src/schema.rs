//! The JSON Schema of a spec, for general TOML tools.

use serde_json::{Map, Value, json};

use crate::Spec;
use crate::format::{Key, Kind};

pub fn json_schema() -> String {
    let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "loopspec"});
    merge(&mut schema, of_kind(Kind::Table(Spec::KEYS)));
    format!("{schema:#}\n")
}

fn merge(into: &mut Value, from: Value) {
    if let Value::Object(into) = into
        && let Value::Object(from) = from
    {
        into.extend(from);
    }
}

fn of_key(key: &Key) -> Value {
    let mut schema = json!({"description": key.summary()});
    merge(&mut schema, of_kind(key.kind));
    if let Some(default) = key.default {
        schema["default"] = default();
    }
    schema
}

fn of_kind(kind: Kind) -> Value {
    match kind {
        Kind::Text | Kind::Command | Kind::Path | Kind::Glob | Kind::Duration => json!({"type": "string"}),
        Kind::Boolean => json!({"type": "boolean"}),
        Kind::Count => json!({"type": "integer", "minimum": 1}),
        Kind::Number => json!({"type": "number"}),
        Kind::Dollars => json!({"type": "number", "exclusiveMinimum": 0}),
        Kind::Rate => json!({"type": "number", "minimum": 0}),
        Kind::List(element) => json!({"type": "array", "items": of_kind(*element)}),
        Kind::Choice(choices) => {
            // The enum is for completion; the pattern accepts any letter case, as the parser does.
            let names: Vec<_> = choices.iter().map(|choice| choice.name).collect();
            let any_case = |letter: char| match letter {
                '-' => "-".to_owned(),
                _ => format!("[{letter}{}]", letter.to_ascii_uppercase()),
            };
            let patterns: Vec<String> = names.iter().map(|name| name.chars().map(any_case).collect()).collect();
            json!({"type": "string", "anyOf": [{"enum": names}, {"pattern": format!("^({})$", patterns.join("|"))}]})
        }
        Kind::Table(keys) => json!({
            "type": "object",
            "properties": keys.iter().map(|key| (key.name.to_owned(), of_key(key))).collect::<Map<_, _>>(),
            "required": keys.iter().filter(|key| key.required).map(|key| key.name).collect::<Vec<_>>(),
            "additionalProperties": false,
        }),
    }
}
