//! Reads a CLI's settings, and removes from the agent's copy the credentials that its provider does not need.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use loopspec_spec::credentials::{has_known_token, is_secret_name, password_in_url};
use serde_json::{Value, json};

/// Tables whose entries each describe one server. An entry is of no use with a part missing.
const SERVER_TABLES: &[&str] = &["mcp", "mcpServers", "mcp_servers", "provider", "model_providers", "mcpOAuth"];
/// A shorter value is an ordinary setting, such as the name of a key on the keyboard.
const LEAST_CREDENTIAL_BYTES: usize = 8;

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml")
}

pub fn parse_json(text: &str) -> serde_json::Result<Value> {
    static TRAILING_COMMA: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| regex::Regex::new(r",(\s*[}\]])").expect("a valid pattern"));
    let mut plain = String::new();
    io::Read::read_to_string(&mut json_comments::StripComments::new(text.as_bytes()), &mut plain)
        .map_err(serde_json::Error::io)?;
    serde_json::from_str(&plain).or_else(|_| serde_json::from_str(&TRAILING_COMMA.replace_all(&plain, "$1")))
}

/// A file that is missing or empty has no settings.
pub fn read(path: &Path) -> Result<Value> {
    let text = fs::read_to_string(path).unwrap_or_default();
    let text = text.trim_start_matches('\u{feff}');
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if text.trim().is_empty() {
        Ok(json!({}))
    } else if is_toml(path) {
        // The parser's own message would quote a line, which may hold a key.
        toml::from_str(text).ok().with_context(|| format!("the agent's {name} is not valid TOML"))
    } else {
        parse_json(text).with_context(|| format!("the agent's {name} is not valid JSON"))
    }
}

pub fn write(path: &Path, settings: &Value) -> Result<()> {
    let text = if is_toml(path) { toml::to_string(settings)? } else { settings.to_string() };
    Ok(fs::write(path, text)?)
}

/// Removes each credential from the file, except those under a key that `is_needed`. Gives the settings that are left.
pub fn narrow(path: &Path, is_needed: &dyn Fn(&str) -> bool) -> Result<Value> {
    let whole = read(path)?;
    let mut narrowed = whole.clone();
    remove_credentials(&mut narrowed, "", is_needed);
    if narrowed != whole {
        write(path, &narrowed)?;
    }
    Ok(narrowed)
}

pub fn remove_credentials(value: &mut Value, own_key: &str, is_needed: &dyn Fn(&str) -> bool) {
    let is_removed_whole = |inner: &Value| inner.is_string() || SERVER_TABLES.contains(&own_key);
    match value {
        Value::Object(table) => {
            table.retain(|key, inner| {
                is_needed(key) || !(is_removed_whole(inner) && holds_credential(key, inner, is_needed))
            });
            for (key, inner) in table.iter_mut().filter(|(key, _)| !is_needed(key)) {
                remove_credentials(inner, key, is_needed);
            }
        }
        Value::Array(list) => {
            list.retain(|inner| !(inner.is_string() && holds_credential("", inner, is_needed)));
            list.iter_mut().for_each(|inner| remove_credentials(inner, "", is_needed));
        }
        _ => {}
    }
}

fn holds_credential(key: &str, value: &Value, is_needed: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::Object(table) => {
            table.iter().any(|(key, inner)| !is_needed(key) && holds_credential(key, inner, is_needed))
        }
        Value::Array(list) => {
            // In a command line, an option names the value after it.
            let mut name = key;
            for inner in list {
                if holds_credential(name, inner, is_needed) {
                    return true;
                }
                name = inner.as_str().filter(|word| word.starts_with('-')).unwrap_or_default();
            }
            false
        }
        Value::String(text) => is_credential(key, text),
        _ => false,
    }
}

pub fn is_credential(name: &str, text: &str) -> bool {
    let is_literal = |value: &str| {
        let is_variables_name = value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
        value.len() >= LEAST_CREDENTIAL_BYTES && !value.contains(['$', '{']) && !is_variables_name
    };
    let mut assignments = text.split(['?', '&', ',', ' ']).filter_map(|part| part.split_once('='));
    (is_secret_name(name) && is_literal(text))
        || assignments.any(|(name, value)| is_secret_name(name) && is_literal(value))
        || text.split_once("Bearer ").is_some_and(|(_, token)| is_literal(token))
        || password_in_url(text).is_some_and(|password| !password.contains(['$', '{']))
        || has_known_token(text)
}

/// Every string in the value, with the key that it stands under.
pub fn strings(value: &Value) -> Vec<(&str, &str)> {
    fn collect<'a>(key: &'a str, value: &'a Value, found: &mut Vec<(&'a str, &'a str)>) {
        match value {
            Value::Object(table) => table.iter().for_each(|(key, inner)| collect(key, inner, found)),
            Value::Array(list) => list.iter().for_each(|inner| collect(key, inner, found)),
            Value::String(text) => found.push((key, text)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    collect("", value, &mut found);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unrelated_credentials_go() {
        let mut settings = json!({
            "env": {"MODEL_API_KEY": "made-up-model-key", "GITHUB_TOKEN": "made-up-token", "EDITOR": "vim"},
            "mcp": {
                "header": {"url": "https://a.example", "headers": {"Authorization": "Bearer made-up-token"}},
                "argument": {"command": ["server", "--api-key", "made-up-token"]},
                "address": {"command": ["server", "postgres://app:pw@db/x"]},
                "reference": {"command": ["server"], "environment": {"API_KEY": "{env:X}"}},
            },
            "allow": ["Read", "Bash(curl -H 'Authorization: Bearer made-up-token')"],
        });
        remove_credentials(&mut settings, "", &|key| key == "MODEL_API_KEY");
        let reference = json!({"command": ["server"], "environment": {"API_KEY": "{env:X}"}});
        let env = json!({"MODEL_API_KEY": "made-up-model-key", "EDITOR": "vim"});
        assert_eq!(settings, json!({"env": env, "mcp": {"reference": reference}, "allow": ["Read"]}));
    }
}
