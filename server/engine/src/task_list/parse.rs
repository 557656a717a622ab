//! Reads a list of work items as people keep one: records, a Markdown task list, or lines.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::records;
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
    /// The heading that it is under, which tells it from another entry with the same id.
    heading: String,
}

impl Entry {
    pub(super) fn new(id: &str, title: &str, body: String, heading: &str) -> Self {
        let id = text::shorten(text::plain(id).trim(), 4096).replace('\n', " ");
        Self { id, title: text::one_line(title, 120), body, heading: heading.to_owned() }
    }
}

/// The entries that are not ticked off, each with a key that does not depend on their order.
pub fn parse(list: &str, file_name: &str) -> Result<Vec<(String, Entry)>> {
    ensure!(list.len() <= MAX_BYTES && list.lines().count() <= MAX_LINES, "it is over 32 MB or 500,000 lines");
    let list = list.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let is_named = |endings: &[&str]| endings.iter().any(|ending| file_name.ends_with(ending));
    let rows = if is_named(&[".csv", ".tsv"]) { records::of_csv(&list)? } else { None };
    // Word processors and web pages put in spaces that do not break.
    let with_plain_spaces = list.replace('\u{a0}', " ");
    let entries = if let Some(rows) = rows {
        rows
    } else if is_named(&[".yaml", ".yml"]) {
        records::of_yaml(&list)?
    } else if is_json(&list, file_name) {
        records::of_json(&list)?
    } else if with_plain_spaces.lines().any(|line| task(line).is_some()) {
        of_markdown(&with_boxes(&with_plain_spaces), task)
    } else if file_name.ends_with(".md") && list.lines().any(|line| bullet(line).is_some()) {
        of_markdown(&list, |line| Some(Task { is_ticked: false, text: bullet(line)? }))
    } else {
        let lines = list.lines().map(str::trim).filter(|line| !line.is_empty() && heading(line).is_none());
        lines.map(|line| Entry::new(line, line, format!("{line}\n"), "")).collect()
    };
    with_keys(&entries)
}

fn is_json(list: &str, file_name: &str) -> bool {
    let opening: String = list.chars().filter(|character| !character.is_whitespace()).take(2).collect();
    file_name.ends_with(".json")
        || list.split_whitespace().eq(["[]"])
        || ["[{", "[\"", "{\""].contains(&&*opening)
        || serde_json::from_str::<Vec<Value>>(list).is_ok()
}

/// Gives each entry its key, and drops exact repeats.
fn with_keys(entries: &[Entry]) -> Result<Vec<(String, Entry)>> {
    let mut headings: HashMap<&str, HashSet<&str>> = HashMap::new();
    for entry in entries {
        headings.entry(&entry.id).or_default().insert(&entry.heading);
    }
    let mut keyed = Vec::new();
    let mut seen = HashMap::new();
    for entry in entries {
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

/// The line of a Markdown list that starts an item.
struct Task<'a> {
    is_ticked: bool,
    text: &'a str,
}

/// The marks that open and close a code block or a comment. No task is read between them.
const SKIPPED_BLOCKS: &[(&str, &str)] = &[("```", "```"), ("~~~", "~~~"), ("<!--", "-->")];

/// An item that is not ticked takes all that is indented below it, including other boxes.
fn of_markdown(list: &str, task_on: fn(&str) -> Option<Task<'_>>) -> Vec<Entry> {
    let indent = |line: &str| line.replace('\t', "    ").find(|character| character != ' ');
    let mut entries: Vec<Entry> = Vec::new();
    let mut section = "";
    // The indent of the last entry, while its body is being read.
    let mut entry_indent = None;
    // The mark that ends the block that is being skipped.
    let mut block_end = None;
    for line in list.lines() {
        entry_indent = entry_indent.filter(|&depth| indent(line).is_none_or(|own| own > depth));
        let trimmed = line.trim_start();
        if entry_indent.is_some()
            && let Some(entry) = entries.last_mut()
        {
            entry.body += &format!("{line}\n");
        } else if let Some(end) = block_end {
            if line.contains(end) {
                block_end = None;
            }
        } else if let Some(&(_, end)) = SKIPPED_BLOCKS.iter().find(|(start, _)| trimmed.starts_with(start)) {
            if !trimmed[3..].contains(end) {
                block_end = Some(end);
            }
        } else if let Some(title) = heading(line) {
            section = title;
        } else if let Some(Task { is_ticked: false, text }) = task_on(line)
            && !text.is_empty()
        {
            let context = if section.is_empty() { String::new() } else { format!("# {section}\n\n") };
            entries.push(Entry::new(text, text, format!("{context}{text}\n"), section));
            entry_indent = indent(line);
        }
    }
    for entry in &mut entries {
        entry.body = format!("{}\n", entry.body.trim_end());
    }
    entries
}

/// Gives an empty box to each bullet that has none, if it is in one list with a box and at the same depth.
fn with_boxes(list: &str) -> String {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let lines: Vec<_> = list.lines().collect();
    let blocks = lines.chunk_by(|_, next| !next.trim().is_empty() && heading(next).is_none());
    let mut boxed = String::new();
    for block in blocks {
        let boxes_at = block.iter().find(|line| task(line).is_some()).map(|line| depth(line));
        for line in block {
            if Some(depth(line)) == boxes_at
                && let Some(text) = bullet(line)
                && !text.starts_with('[')
            {
                boxed += &format!("{}- [ ] {text}\n", &line[..depth(line)]);
            } else {
                boxed += &format!("{line}\n");
            }
        }
    }
    boxed
}

fn heading(line: &str) -> Option<&str> {
    let after_marks = line.strip_prefix('#')?.trim_start_matches('#');
    Some(after_marks.strip_prefix(' ')?.trim())
}

fn bullet(line: &str) -> Option<&str> {
    let (marker, text) = line.trim().split_once([' ', '\t'])?;
    let is_number = marker.strip_suffix(['.', ')']).is_some_and(|digits| digits.parse::<u32>().is_ok());
    (is_number || ["-", "*", "+"].contains(&marker)).then(|| text.trim())
}

fn task(line: &str) -> Option<Task<'_>> {
    let (mark, text) = bullet(line).unwrap_or(line.trim()).strip_prefix('[')?.split_once(']')?;
    let is_box = ["", " ", "x", "X"].contains(&mark) && !text.starts_with(['(', ':']);
    is_box.then(|| Task { is_ticked: !mark.trim().is_empty(), text: text.trim() })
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
        let list = "\u{feff}# Plan\r\nSome words.\r\n## API\r\n- [x] done\r\n  - [ ] left over\r\n\
                    * [ ] add tests\r\n\t- [ ] a step\r\n\r\n\
                    ```\r\n- [ ] sample\r\n```\r\n<!-- - [ ] later -->\r\n\
                    - [a link](x)\r\n## CLI\r\n1. [ ] add tests\r\n";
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
    fn yaml_and_spreadsheets_give_their_open_records() {
        let yaml = "\u{feff}tasks:\r\n  - title: Wall\r\n    completed: true\r\n  - title: Paint\r\n    steps:\r\n      - one\r\n";
        assert_eq!(ids(yaml, "tasks.yaml"), ["Paint"]);
        assert_eq!(
            ids("\u{feff}ID;Title;Status\r\n1;Wall;Done\r\n2;\"Paint;\r\ntwice\";Open\r\n;;\r\n", "a.csv"),
            ["2"]
        );
        assert_eq!(ids("title,done\nWall,TRUE\nPaint,FALSE\n", "a.csv"), ["Paint"]);
        assert_eq!(ids("a.py\nb.py\n", "a.csv"), ["a.py", "b.py"]);
        assert_eq!(ids("- [\u{a0}] Wall\n-\u{a0}[ ] Roof\n", "a.md"), ["Wall", "Roof"]);
        assert!(parse("walls: [a]\ndoors: [b]\n", "a.yml").is_err());
    }

    #[test]
    fn blockers_come_first_and_a_circle_is_refused() {
        let tagged = r#"{"master": {"tasks": [{"id": 1, "dependencies": [3, 2]}, {"id": 2, "status": "cancelled"}, {"id": 3}]}}"#;
        assert_eq!(ids(tagged, "tasks.json"), ["3", "1"]);
        let link = |kind| {
            format!(r#"{{"id": "a", "dependencies": [{{"depends_on_id": "b", "type": "{kind}"}}]}} {{"id": "b"}}"#)
        };
        assert_eq!([ids(&link("blocks"), ""), ids(&link("related"), "")], [["b", "a"], ["a", "b"]]);
        let circle = parse("id,depends_on\na,b\nb,a\nc,\n", "a.csv").unwrap_err().to_string();
        assert!(circle.ends_with("holds up a, b"), "{circle}");
    }

    #[test]
    fn lines_may_have_blanks_comments_and_repeats() {
        assert_eq!(ids("# files\r\n\r\n a.py \r\n#12\r\n[api] b\r\na.py", "list.txt"), ["a.py", "#12", "[api] b"]);
    }

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn keys_do_not_depend_on_order_and_nothing_panics(
            lines in prop::collection::vec("(- \\[[ x]\\] |[-#\\[\\]{}\"`<! \té]{0,4})[a-c]{0,2}", 0..8),
        ) {
            parse(&lines.join("\n"), "a.md").ok();
            let keys = |list: Vec<String>| {
                let boxes: Vec<_> = list.into_iter().filter(|line| line.starts_with("- [ ] ")).collect();
                let entries = parse(&boxes.join("\n"), "").unwrap();
                entries.into_iter().map(|(key, _)| key).collect::<HashSet<_>>()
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
