//! Keeps the values of secret variables out of prompts and records.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::LazyLock;

use bstr::BString;
use loopspec_spec::credentials::{hints_at_secret, is_random, is_secret_name, is_surely_secret, password_in_url};
use regex::Regex;

use crate::git::Repo;
use crate::paths::as_path;
use crate::text;

/// A shorter value would be found all over ordinary output.
const MIN_LENGTH: usize = 6;

#[derive(Default)]
pub struct Secrets {
    /// Value and name, longest first.
    known: RefCell<Vec<(String, String)>>,
    /// The values that the agent was given as credentials, and so could write into a file.
    given: RefCell<HashSet<String>>,
}

impl Secrets {
    /// `passed` names the variables that the spec hands to the agent.
    pub fn from_environment(passed: &[&str]) -> Self {
        let secrets = Self::default();
        for (name, value) in std::env::vars_os() {
            let name = name.to_string_lossy();
            let value = value.to_string_lossy();
            let is_passed = passed.contains(&&*name);
            for secret in secrets_in(&name, &value, is_passed) {
                if is_passed && is_credential(&name, &value) {
                    secrets.add_key(&name, secret)
                } else {
                    secrets.add(&name, secret)
                }
            }
        }
        secrets
    }

    /// Takes the secrets of those `paths` of the checkout that are files of variables, such as `.env`.
    pub fn add_files<'p>(&self, repo: &Repo, paths: impl Iterator<Item = &'p BString>) {
        for path in paths.map(|path| as_path(path)) {
            let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            let is_dotenv = name.starts_with(".env") || name.ends_with(".env");
            if is_dotenv || loopspec_stacks::packages::is_credential_file(name) {
                self.add_dotenv(name, &std::fs::read_to_string(repo.root.join(path)).unwrap_or_default());
            }
        }
    }

    fn add_dotenv(&self, file_name: &str, text: &str) {
        let is_for_tests = loopspec_spec::is_dotenv_for_tests(file_name);
        for (name, value) in variables_in(text) {
            for secret in secrets_in(name, value, true) {
                // A test database's password may well belong in a new test.
                if is_credential(name, value) && (!is_for_tests || secret.len() >= 20) {
                    self.add_key(name.trim(), secret)
                } else {
                    self.add(name.trim(), secret)
                }
            }
        }
    }

    /// Takes the keys and tokens in an agent's JSON or TOML settings.
    pub fn add_settings(&self, text: &str) {
        static PAIR: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"([A-Za-z_]*(?i-u:key|token|secret|access|refresh))"? *[:=] *"([^"{$ ]{16,})""#)
                .expect("a valid pattern")
        });
        for pair in PAIR.captures_iter(text) {
            let (_, [name, value]) = pair.extract();
            if value.contains(|c: char| c.is_ascii_digit() || c == '-') {
                self.add_key(name, value);
            }
        }
    }

    pub fn add_key(&self, name: &str, value: &str) {
        self.given.borrow_mut().insert(value.to_owned());
        self.add(name, value);
    }

    fn add(&self, name: &str, value: &str) {
        let mut known = self.known.borrow_mut();
        if value.len() >= MIN_LENGTH && !known.iter().any(|(known, _)| known == value) {
            known.push((value.to_owned(), name.to_owned()));
            known.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        }
    }

    /// Each credential of the agent's that cannot be mistaken for a word in a program, with the text that replaces it.
    pub fn unmistakable(&self) -> Vec<(String, String)> {
        let is_word = |value: &str| value.len() < 16 && value.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        let known = self.known.borrow();
        let keys = known
            .iter()
            .filter(|(value, _)| value.len() >= 10 && !is_word(value) && self.given.borrow().contains(value));
        keys.map(|(value, name)| (value.clone(), format!("[redacted {name}]"))).collect()
    }

    /// Removes escapes and secrets from the output of an agent or a command, so that it can be stored and shown.
    pub fn clean(&self, outside: &str) -> String {
        self.redact(text::plain(outside))
    }

    pub fn redact(&self, mut text: String) -> String {
        for (value, name) in self.known.borrow().iter() {
            if text.contains(value) {
                text = text.replace(value, &format!("[redacted {name}]"));
            }
        }
        text
    }
}

/// Each name and value in a file such as `.env`.
pub fn variables_in(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.trim_start_matches('\u{feff}').lines().filter_map(|line| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        if name.starts_with('#') {
            return None;
        }
        let value = value.trim();
        let value = match value.chars().next() {
            Some(quote @ ('"' | '\'')) => value[1..].split(quote).next()?,
            _ => value.split(" #").next()?.trim_end(),
        };
        Some((name.trim(), value))
    })
}

fn is_credential(name: &str, value: &str) -> bool {
    is_surely_secret(name, value) || password_in_url(value).is_some()
}

fn secrets_in<'a>(name: &str, value: &'a str, is_passed: bool) -> Vec<&'a str> {
    let looks_random = is_random(value) && !value.contains([' ', ':']);
    let is_hinted = hints_at_secret(name) && is_random(value);
    let is_secret = (is_secret_name(name) || is_hinted || (is_passed && looks_random)) && !value.starts_with('/');
    let mut secrets = if is_secret { value.lines().collect() } else { Vec::new() };
    secrets.extend(password_in_url(value));
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_kept_out_of_files_unless_it_is_for_tests() {
        for (file, count) in [(".env", 2), (".env.test", 0)] {
            let secrets = Secrets::default();
            secrets
                .add_dotenv(file, "DB_PASSWORD=Summer2024!\nDB=postgres://u:s3cretpass@db/x\nMODEL=gpt-4o-mini-2024");
            assert_eq!(secrets.unmistakable().len(), count);
        }
    }

    #[test]
    fn where_the_name_only_hints_at_a_secret_the_value_decides() {
        for (name, value, is_secret) in [
            ("API_TOKENS", "Zx81kQp0Lm3Vb7Tn", true),
            ("WEBHOOK_SECRET_URL", "https://example.org/Zx81kQp0Lm3Vb7Tn", true),
            ("MAX_TOKENS", "1000000", false),
            ("TOKEN_URL", "https://example.org/oauth2/token", false),
        ] {
            assert_eq!(secrets_in(name, value, false) == [value], is_secret, "{name}");
        }
    }

    #[test]
    fn secrets_go_and_ordinary_values_stay() {
        let secrets = Secrets::default();
        secrets.add_dotenv(
            ".env",
            "export API_KEY='abcdefgh' # mine\nMODE=production\nDB=postgres://app:hunter22@db/x\nPAT=ghp_1234567890ab",
        );
        assert_eq!(
            secrets.clean("abc\x1b[0mdefgh production hunter22 ghp_1234567890ab"),
            "[redacted API_KEY] production [redacted DB] [redacted PAT]"
        );
    }
}
