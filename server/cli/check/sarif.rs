//! SARIF 2.1.0, as code scanning services read it.

use loopspec_spec::rules::RULES;
use loopspec_spec::{Severity, manual};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Position, Row};

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn log(rows: &[Row]) -> Value {
    let rules = RULES.iter().map(|rule| {
        json!({
            "id": rule.code,
            "shortDescription": {"text": rule.what},
            "fullDescription": {"text": rule.advice},
            "help": {"text": rule.advice, "markdown": manual::rule_page(rule)},
        })
    });
    let driver = json!({"name": "loopspec", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>()});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": driver},
            "columnKind": "unicodeCodePoints",
            "results": rows.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn result(row: &Row) -> Value {
    let scheme = if row.file.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(&row.file, NOT_IN_A_PATH));
    let place = |start: Position, end: Position| {
        let region =
            json!({"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column});
        json!({"artifactLocation": {"uri": uri}, "region": region})
    };
    let related = row.related.iter().map(
        |related| json!({"physicalLocation": place(related.start, related.end), "message": {"text": related.label}}),
    );
    json!({
        "ruleId": row.code,
        "level": if row.severity == Severity::Hint { json!("note") } else { json!(row.severity) },
        "message": {"text": row.message},
        "locations": [{"physicalLocation": place(row.start, row.end)}],
        "relatedLocations": related.collect::<Vec<_>>(),
    })
}
