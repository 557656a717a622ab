//! Reads a list of work items as people keep one: JSON, a Markdown task list, or lines.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::text;

pub const MAX_BYTES: usize = 32 * 1024 * 1024;
const MAX_LINES: usize = 500_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Its own id, or else its line.
    pub id: String,
    pub title: String,
    /// All of it, as the agent gets it.
    pub body: String,
    /// Tells it from another with the same line.
    heading: String,
}

impl Entry {
    fn new(id: &str, title: &str, body: String, heading: &str) -> Self {
        let id = text::shorten(text::plain(id).trim(), 4096).replace('\n', " ");
        Self { id, title: text::one_line(title, 120), body, heading: heading.to_owned() }
    }
}

/// The entries that are not ticked off, each with a key that does not depend on their order.
pub fn parse(list: &str, file_name: &str) -> Result<Vec<(String, Entry)>> {
    ensure!(list.len() <= MAX_BYTES && list.lines().count() <= MAX_LINES, "it is over 32 MB or 500,000 lines");
    let list = list.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let opening: String = list.chars().filter(|character| !character.is_whitespace()).take(2).collect();
    let is_empty_array = list.split_whitespace().eq(["[]"]);
    let entries = if file_name.ends_with(".json")
        || is_empty_array
        || ["[{", "[\"", "{\""].contains(&&*opening)
        || serde_json::from_str::<Vec<Value>>(&list).is_ok()
    {
        of_json(&list)?
    } else if list.lines().any(|line| task(line).is_some()) {
        of_markdown(&with_boxes(&list), task)
    } else if file_name.ends_with(".md") && list.lines().any(|line| bullet(line).is_some()) {
        of_markdown(&list, |line| Some((false, bullet(line)?)))
    } else {
        let lines = list.lines().map(str::trim).filter(|line| !line.is_empty() && heading(line).is_none());
        lines.map(|line| Entry::new(line, line, format!("{line}\n"), "")).collect()
    };
    let mut headings: HashMap<&str, HashSet<&str>> = HashMap::new();
    entries.iter().for_each(|entry| headings.entry(&entry.id).or_default().extend([&*entry.heading]));
    let (mut keyed, mut seen) = (Vec::new(), HashMap::new());
    for entry in &entries {
        let is_ambiguous = headings[&*entry.id].len() > 1;
        let key =
            text::digest(if is_ambiguous { format!("{}\n{}", entry.heading, entry.id) } else { entry.id.clone() });
        match seen.insert(key.clone(), &entry.body) {
            None => keyed.push((key, entry.clone())),
            Some(body) if *body == entry.body => {}
            Some(_) => bail!("two different items are both called `{}`", text::one_line(&entry.id, 100)),
        }
    }
    Ok(keyed)
}

fn of_json(list: &str) -> Result<Vec<Entry>> {
    let documents = serde_json::Deserializer::from_str(list)
        .into_iter()
        .collect::<Result<Vec<Value>, _>>()
        .context("it is not valid JSON")?;
    let values = match &documents[..] {
        [Value::Object(only)] => {
            let named = ["userStories", "stories", "items", "tasks", "features", "issues"]
                .iter()
                .find_map(|key| only.get(*key)?.as_array());
            let lists: Vec<_> = only.values().filter_map(Value::as_array).collect();
            match (named, &lists[..]) {
                (Some(list), _) => list.clone(),
                _ if ["id", "number", "title"].iter().any(|key| only.contains_key(*key)) => documents.clone(),
                (None, [list]) if !list.is_empty() && !only.contains_key("errors") => list.to_vec(),
                _ => bail!("it is not clear which of its arrays holds the items: call that one `items`"),
            }
        }
        _ => documents
            .iter()
            .flat_map(|document| document.as_array().cloned().unwrap_or_else(|| vec![document.clone()]))
            .collect(),
    };
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let entry = |value: &Value| {
        let first =
            |keys: &[&str]| keys.iter().find_map(|key| value.get(key).filter(|found| !found.is_null())).map(plain);
        let is_over =
            |state: String| ["closed", "done", "complete", "completed", "merged"].contains(&&*state.to_lowercase());
        let is_done = ["passes", "done", "completed", "closed"].iter().any(|key| value[key] == true)
            || first(&["state", "status"]).is_some_and(is_over);
        let (id, title) = (first(&["number", "id", "key"]), first(&["title", "name", "summary", "description"]));
        let id = id.or(title.clone()).unwrap_or_else(|| plain(value));
        let body = value.as_str().map_or_else(|| format!("{value:#}\n"), |text| format!("{text}\n"));
        (!is_done && !value.is_null() && !id.trim().is_empty())
            .then(|| Entry::new(&id, title.as_ref().unwrap_or(&id), body, ""))
    };
    Ok(values.iter().filter_map(entry).collect())
}

/// An open item takes all that is indented below it, boxes too. `start` gives whether a line's item is ticked, and its text.
fn of_markdown(list: &str, start: fn(&str) -> Option<(bool, &str)>) -> Vec<Entry> {
    let indent = |line: &str| line.replace('\t', "    ").find(|character| character != ' ');
    let (mut entries, mut section, mut open, mut closer) = (Vec::<Entry>::new(), "", None, None);
    for line in list.lines() {
        open = open.filter(|&depth| indent(line).is_none_or(|own| own > depth));
        if let (Some(_), Some(entry)) = (open, entries.last_mut()) {
            entry.body += &format!("{line}\n");
        } else if let Some(mark) = closer {
            closer = (!line.contains(mark)).then_some(mark);
        } else if let Some(&(_, mark)) = [("```", "```"), ("~~~", "~~~"), ("<!--", "-->")]
            .iter()
            .find(|(mark, _)| line.trim_start().starts_with(mark))
        {
            closer = (!line.trim_start()[3..].contains(mark)).then_some(mark);
        } else if let Some(title) = heading(line) {
            section = title;
        } else if let Some((false, text)) = start(line).filter(|(_, text)| !text.is_empty()) {
            let context = if section.is_empty() { String::new() } else { format!("# {section}\n\n") };
            entries.push(Entry::new(text, text, format!("{context}{text}\n"), section));
            open = indent(line);
        }
    }
    entries.iter_mut().for_each(|entry| entry.body = format!("{}\n", entry.body.trim_end()));
    entries
}

/// A bullet with no box is an open task too, if it stands in one list with a box and at its depth.
fn with_boxes(list: &str) -> String {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let lines: Vec<_> = list.lines().collect();
    let blocks = lines.chunk_by(|_, next| !next.trim().is_empty() && heading(next).is_none());
    let boxed = blocks.flat_map(|block| {
        let boxes_at = block.iter().find(|line| task(line).is_some()).map(|line| depth(line));
        block.iter().map(move |line| {
            match bullet(line).filter(|_| task(line).is_none() && Some(depth(line)) == boxes_at) {
                Some(text) if !text.starts_with('[') => format!("{}- [ ] {text}\n", &line[..depth(line)]),
                _ => format!("{line}\n"),
            }
        })
    });
    boxed.collect()
}

fn heading(line: &str) -> Option<&str> {
    line.starts_with('#').then(|| line.trim_start_matches('#').strip_prefix(' '))?.map(str::trim)
}

fn bullet(line: &str) -> Option<&str> {
    let (marker, text) = line.trim().split_once([' ', '\t'])?;
    let is_number = marker.strip_suffix(['.', ')']).is_some_and(|digits| digits.parse::<u32>().is_ok());
    (is_number || ["-", "*", "+"].contains(&marker)).then(|| text.trim())
}

fn task(line: &str) -> Option<(bool, &str)> {
    let (mark, text) = bullet(line).unwrap_or(line.trim()).strip_prefix('[')?.split_once(']')?;
    let is_box = ["", " ", "x", "X"].contains(&mark) && !text.starts_with(['(', ':']);
    is_box.then(|| (!mark.trim().is_empty(), text.trim()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn ids(list: &str, name: &str) -> Vec<String> {
        parse(list, name).unwrap().into_iter().map(|(_, entry)| entry.id).collect()
    }

    #[test]
    fn a_task_list_gives_its_open_boxes_with_what_is_below_them() {
        let list = "\u{feff}# Plan\r\nSome words.\r\n## API\r\n- [x] done\r\n  - [ ] left over\r\n* [ ] add tests\r\n\t- [ ] a step\r\n\r\n\
                    ```\r\n- [ ] sample\r\n```\r\n<!-- - [ ] later -->\r\n- [a link](x)\r\n## CLI\r\n1. [ ] add tests\r\n";
        let entries = parse(list, "TASKS.md").unwrap();
        let bodies: Vec<_> = entries.iter().map(|(_, entry)| &*entry.body).collect();
        assert_eq!(bodies, ["# API\n\nleft over\n", "# API\n\nadd tests\n\t- [ ] a step\n", "# CLI\n\nadd tests\n"]);
        assert_eq!(ids("# Plan\nWords.\n- one\n  more\n- two", "PLAN.md"), ["one", "two"]);
    }

    #[test]
    fn json_gives_what_is_not_done() {
        assert_eq!(
            ids(
                r#"[{"id": "I_kw", "number": 7, "title": "a", "state": "OPEN"}, {"number": 8, "state": "CLOSED"}]"#,
                ""
            ),
            ["7"]
        );
        assert_eq!(
            ids(
                r#"{"tags": [], "userStories": [{"id": "US-1", "passes": true}, {"id": "US-2", "passes": false}]}"#,
                "prd.json"
            ),
            ["US-2"]
        );
        assert_eq!(ids("{\"id\": 1, \"labels\": []}\n{\"id\": 2}", ""), ["1", "2"]);
        assert_eq!(ids("[]\n", ""), [""; 0]);
        for unclear in [
            "[{\"id\": 1},",
            r#"{"a": [1], "b": [2]}"#,
            r#"{"message": "Bad credentials", "errors": []}"#,
            r#"[{"id": 1, "title": "a"}, {"id": 1, "title": "b"}]"#,
        ] {
            assert!(parse(unclear, "").is_err(), "{unclear}");
        }
    }

    #[test]
    fn lines_may_have_blanks_comments_and_repeats() {
        assert_eq!(ids("# files\r\n\r\n a.py \r\n#12\r\n[api] b\r\na.py", "list.txt"), ["a.py", "#12", "[api] b"]);
    }

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn keys_do_not_depend_on_order_and_nothing_panics(lines in prop::collection::vec("(- \\[[ x]\\] |[-#\\[\\]{}\"`<! \té]{0,4})[a-c]{0,2}", 0..8)) {
            parse(&lines.join("\n"), "a.md").ok();
            let keys = |list: Vec<String>| {
                let boxes: Vec<_> = list.into_iter().filter(|line| line.starts_with("- [ ] ")).collect();
                parse(&boxes.join("\n"), "").unwrap().into_iter().map(|(key, _)| key).collect::<std::collections::BTreeSet<_>>()
            };
            prop_assert_eq!(keys(lines.clone()), keys(lines.into_iter().rev().collect()));
        }
    }

    #[test]
    fn a_bullet_among_boxes_is_open_and_one_among_notes_is_not() {
        let list = super::parse("# Tasks\n- add login\n- [x] set up\n\n# Notes\n- be brief\n", "a.md").unwrap();
        assert_eq!(Vec::from_iter(list.iter().map(|(_, entry)| &entry.id)), ["add login"]);
    }

    #[test]
    fn a_list_past_the_limit_is_refused() {
        assert!(
            super::parse(&"a\n".repeat(super::MAX_LINES + 1), "")
                .is_err_and(|error| error.to_string().contains("500,000"))
        );
    }
}
