//! Markdown about keys and rules: the hover text and the reference pages.

use crate::format::{Choice, Key, closest};
use crate::rules::{RULES, Rule};
use crate::{Spec, template};

/// The page of the key at `path`. It has lists and no tables, which Neovim and Helix show as raw pipes.
pub fn key_page(path: &[&str], key: &Key) -> String {
    let is_table = !key.kind.keys().is_empty();
    let title = match key.slot {
        Some(slot) => format!("**`[{}]`**: {}", key.name, slot_label(slot)),
        None if is_table => format!("**`{}`**", template::header(path, key)),
        None if key.kind.choices().is_empty() => format!("**`{}`**: {}", path.join("."), key.kind.describe()),
        None => format!("**`{}`**", path.join(".")),
    };
    let choices: Vec<_> = key.kind.choices().iter().map(|choice| format!("- {}", choice_page(choice))).collect();
    let example = is_table.then(|| format!("```toml\n{}\n```", template::plain(&template::table(path, key))));
    let parts = [title, key.doc(), choices.join("\n"), status(key), example.unwrap_or_default()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn slot_label(number: u8) -> String {
    format!("main table {number} of 10, with the id LSC-{number}")
}

pub fn choice_page(choice: &Choice) -> String {
    format!("`\"{}\"`: {}", choice.name, choice.doc)
}

fn status(key: &Key) -> String {
    let default = key.default_text().map(|default| format!("Default: `{default}`."));
    let notes = [key.required.then_some("Required."), default.as_deref()];
    notes.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// `docs/keys.md`.
pub fn keys_reference() -> String {
    let mut page = String::from(
        "# Keys\n\n<!-- Generated from server/spec/src/format. -->\n\n\
         The [format page](format.md) has the conventions that all keys share.\n\n\
         Ten main tables, also called slots, describe a loop. Each has an id from LSC-1 to LSC-10, which editors show \
         and `loopspec explain` accepts.\n\n## Top level\n",
    );
    write_table(&mut page, &[], Spec::KEYS, &mut Vec::new());
    page
}

fn write_table(page: &mut String, path: &[&'static str], keys: &'static [Key], written: &mut Vec<(Vec<&str>, String)>) {
    let names: Vec<_> = keys.iter().map(|key| key.name).collect();
    if let Some((_, first)) = written.iter().find(|(known, _)| *known == names) {
        *page += &format!("\nIt has the same keys as `{first}`.\n");
        return;
    }
    written.push((names, path.join(".")));
    *page += "\n| key | holds | meaning |\n| --- | --- | --- |\n";
    for key in keys.iter().filter(|key| key.kind.keys().is_empty()) {
        let choices: String = key.kind.choices().iter().map(|choice| format!("<br>{}", choice_page(choice))).collect();
        let meaning = format!("{} {}", key.summary(), status(key));
        *page += &format!("| `{}` | {} | {}{choices} |\n", key.name, key.kind.describe(), meaning.trim_end());
    }
    for key in keys.iter().filter(|key| !key.kind.keys().is_empty()) {
        let path = [path, &[key.name]].concat();
        let id = key.slot.map(|slot| format!(" (LSC-{slot})")).unwrap_or_default();
        let level = "#".repeat(path.len().min(2) + 1);
        let text = format!("{}\n\n{}", key.doc(), status(key));
        *page += &format!("\n{level} `{}`{id}\n\n{}\n", template::header(&path, key), text.trim_end());
        write_table(page, &path, key.kind.keys(), written);
    }
}

/// `docs/rules.md`.
pub fn rules_reference() -> String {
    let mut page = String::from(
        "# Rules\n\n<!-- Generated from server/spec/src/rules. -->\n\n\
         The editor and `loopspec check` give the same findings. An error stops a run before anything is spent; a \
         warning does not. No rule runs a command.\n\n\
         To silence a finding, put a comment with its code and your reason directly above the setting: \
         `# loopspec: allow(ungated-action) the remote is a scratch folder`. That works for every warning, and for \
         errors about a shell command.\n",
    );
    for rule in RULES {
        page += &format!("\n#{}", rule_page(rule));
    }
    page
}

pub fn rule_page(rule: &Rule) -> String {
    let Rule { code, what, why, advice, bad, good, .. } = rule;
    format!(
        "# {code}\n\n{what}\n\n**Why it matters:** {why}\n\n**What to do:** {advice}\n\n\
         Bad:\n\n```toml\n{bad}\n```\n\nGood:\n\n```toml\n{good}\n```\n"
    )
}

/// The page of a rule's code, a slot such as `LSC-3` or `backstop`, or a key such as `backstop.max_time`.
pub fn explain(topic: &str) -> Result<String, String> {
    let topic = topic.trim_matches(['[', ']']).to_lowercase();
    let topic = match topic.as_str() {
        "holdout" => "hidden",
        "metric" => "better",
        other => other,
    };
    if let Some(rule) = RULES.iter().find(|rule| rule.code == topic) {
        return Ok(rule_page(rule));
    }
    let keys = all_keys();
    for (path, key) in &keys {
        let is_its_id = key.slot.is_some_and(|slot| topic == format!("lsc-{slot}"));
        if topic == key.name || topic == path.join(".") || is_its_id {
            let mut page = key_page(path, key) + "\n\n";
            for inner in key.kind.keys() {
                page += &format!("- `{}`: {}\n", inner.name, inner.summary());
            }
            return Ok(page.trim_end().to_owned() + "\n");
        }
    }
    let names = RULES.iter().map(|rule| rule.code).chain(keys.iter().map(|(_, key)| key.name));
    let advice = match closest(topic, names, |name| name) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "give a finding's code, a table such as `backstop`, or a key".to_owned(),
    };
    Err(format!("there is no page about `{topic}`: {advice}"))
}

/// Every key with its path, the shallowest first.
fn all_keys() -> Vec<(Vec<&'static str>, &'static Key)> {
    let mut keys: Vec<_> = Spec::KEYS.iter().map(|key| (vec![key.name], key)).collect();
    let mut next = 0;
    while let Some((path, key)) = keys.get(next).cloned() {
        for inner in key.kind.keys() {
            keys.push(([&path[..], &[inner.name]].concat(), inner));
        }
        next += 1;
    }
    keys
}
