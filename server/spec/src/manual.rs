//! Markdown about keys and rules: the hover text and the reference pages.

use crate::format::{Choice, Key, closest};
use crate::rules::{RULES, Rule};
use crate::{Spec, template};

/// The page of the key at `path`. It has lists and no tables, which Neovim and Helix show as raw pipes.
pub fn key_page(path: &[&str], key: &Key) -> String {
    let is_table = !key.kind.keys().is_empty();
    let title = match key.slot {
        Some(slot) => format!("**LSC-{slot} `[{}]`**", key.name),
        None if is_table => format!("**`{}`**", template::header(path, key)),
        None if key.kind.choices().is_empty() => format!("**`{}`**: {}", path.join("."), key.kind.describe()),
        None => format!("**`{}`**", path.join(".")),
    };
    let choices: Vec<_> = key.kind.choices().iter().map(|choice| format!("- {}", choice_page(choice))).collect();
    let example = is_table.then(|| format!("```toml\n{}\n```", template::plain(&template::table(path, key))));
    let parts = [title, key.doc(), choices.join("\n"), status(key), example.unwrap_or_default()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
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
         The [format page](format.md) has the conventions that all keys share.\n\n## Top level\n",
    );
    write_table(&mut page, &[], Spec::KEYS, &mut Vec::new());
    page
}

fn write_table(page: &mut String, path: &[&'static str], keys: &'static [Key], written: &mut Vec<(Vec<&str>, String)>) {
    let names: Vec<_> = keys.iter().map(|key| key.name).collect();
    if let Some((_, first)) = written.iter().find(|(known, _)| *known == names) {
        return *page += &format!("\nIt has the keys of `{first}`.\n");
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
        let slot = key.slot.map(|slot| format!("LSC-{slot} ")).unwrap_or_default();
        let level = "#".repeat(path.len().min(2) + 1);
        let text = format!("{}\n\n{}", key.doc(), status(key));
        *page += &format!("\n{level} {slot}`{}`\n\n{}\n", template::header(&path, key), text.trim_end());
        write_table(page, &path, key.kind.keys(), written);
    }
}

/// `docs/rules.md`.
pub fn rules_reference() -> String {
    let mut page = String::from(
        "# Rules\n\n<!-- Generated from server/spec/src/rules. -->\n\n\
         The editor and `loopspec check` give the same findings. An error stops a run before anything is spent; a \
         warning does not. No rule runs a command.\n\n\
         A comment such as `# loopspec: allow(ungated-action) the remote is a scratch folder` silences, for the setting \
         below it, a warning or a finding that comes from reading a command.\n",
    );
    RULES.iter().for_each(|rule| page += &format!("\n#{}", rule_page(rule)));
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
    let uses = [("holdout", "hidden"), ("metric", "better")];
    let topic = uses.iter().find(|(name, _)| *name == topic).map_or(topic.clone(), |(_, key)| key.to_string());
    if let Some(rule) = RULES.iter().find(|rule| rule.code == topic) {
        return Ok(rule_page(rule));
    }
    let mut keys: Vec<_> = Spec::KEYS.iter().map(|key| (vec![key.name], key)).collect();
    for index in 0.. {
        let Some((path, key)) = keys.get(index).cloned() else { break };
        if [path.join("."), key.name.to_owned()].contains(&topic)
            || key.slot.is_some_and(|slot| topic == format!("lsc-{slot}"))
        {
            let inner = key.kind.keys().iter().map(|inner| format!("- `{}`: {}\n", inner.name, inner.summary()));
            return Ok(
                format!("{}\n\n{}", key_page(&path, key), inner.collect::<String>()).trim_end().to_owned() + "\n"
            );
        }
        keys.extend(key.kind.keys().iter().map(|inner| ([&path[..], &[inner.name]].concat(), inner)));
    }
    let names = RULES.iter().map(|rule| rule.code).chain(keys.iter().map(|(_, key)| key.name));
    let advice = closest(&topic, names, |name| name).map_or_else(
        || "give a finding's code, a slot such as LSC-3, or a key".to_owned(),
        |meant| format!("did you mean `{meant}`?"),
    );
    Err(format!("there is no page about `{topic}`: {advice}"))
}
