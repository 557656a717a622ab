//! Reads a line of record format 1 as one of the current format. What it has only as a sentence is kept as that.

use serde_json::{Value, json};

/// How format 1 marks a judge and a holdout whose turn has not come.
const PENDING: &[&str] = &["not judged yet", "not run yet"];

pub fn upgrade(line: &mut Value) {
    each(line, "checks", upgrade_check);
    each(line, "violations", |violation| {
        violation["offence"] = json!({"recorded": {"kind": violation["kind"], "message": violation["message"]}});
    });
    each(line, "items", upgrade_item);
    match line["event"].as_str() {
        Some("baseline") => line["tests"] = line["rosters"].take(),
        Some("ended") => upgrade_ending(line),
        Some("succeeded") => upgrade_ending(&mut line["ending"]),
        Some("item") => upgrade_item(&mut line["item"]),
        _ => {}
    }
}

fn each(line: &mut Value, list: &str, upgrade: impl Fn(&mut Value)) {
    let elements = line.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
    elements.filter(|element| element.is_object()).for_each(upgrade);
}

fn upgrade_item(item: &mut Value) {
    if let Some(ending) = item.get_mut("ending") {
        upgrade_ending(ending);
    }
}

fn upgrade_ending(ending: &mut Value) {
    if ending.is_object() {
        ending["cause"] = json!({"recorded": {"reason": ending["reason"], "detail": ending["detail"]}});
    }
}

fn upgrade_check(check: &mut Value) {
    let mut metric = check["metric"].take();
    check["kind"] = if metric.is_object() {
        metric["value"] = check["value"].take();
        json!({"metric": metric})
    } else if check["judge"] == true {
        json!({"judge": check["criteria"]})
    } else {
        json!("command")
    };
    check["outcome"] = if PENDING.iter().any(|words| check["problem"] == *words) {
        json!("pending")
    } else {
        json!({"recorded": {"verdict": check["verdict"], "problem": check["problem"]}})
    };
    check["holdout"] = json!(check["holdout"] == true);
    if check["agents_own"] == true {
        check["weakness"] = json!("agents-work");
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::record::Line;

    fn leaves(value: &Value) -> Vec<&Value> {
        match value {
            Value::Object(fields) => fields.values().flat_map(leaves).collect(),
            Value::Array(elements) => elements.iter().flat_map(leaves).collect(),
            Value::String(_) | Value::Number(_) => vec![value],
            Value::Null | Value::Bool(_) => Vec::new(),
        }
    }

    #[test]
    fn every_stored_text_and_number_is_read_back_and_can_be_stored_again() {
        let records = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/records")).unwrap();
        let files = records.map(|record| record.unwrap().path()).filter(|path| path.is_file());
        let text: String = files.map(|path| fs::read_to_string(path).unwrap()).collect();
        assert!(text.contains(r#""event":"iteration""#));
        for line in text.lines() {
            let mut stored: Value = serde_json::from_str(line).unwrap();
            stored["format"].take();
            // A pending check has a type of its own now, in place of this verdict and its words.
            each(&mut stored, "checks", |check| {
                if PENDING.iter().any(|words| check["problem"] == *words) {
                    check["verdict"] = json!("pending");
                    check["problem"].take();
                }
            });
            let read = serde_json::to_value(Line::parse(line).unwrap()).unwrap();
            let lost: Vec<_> = leaves(&stored).into_iter().filter(|leaf| !leaves(&read).contains(leaf)).collect();
            assert!(lost.is_empty(), "{lost:?} of {line}");
            assert_eq!(serde_json::to_value(Line::parse(&read.to_string()).unwrap()).unwrap(), read);
        }
    }
}
