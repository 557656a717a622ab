//! Keeps the values of secret variables out of prompts and records.

use crate::text;

const TELLING_WORDS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL", "PRIVATE"];
/// A shorter value would be found all over ordinary output.
const MIN_LENGTH: usize = 6;

#[derive(Default)]
pub struct Secrets {
    /// Value and name, longest first.
    known: Vec<(String, String)>,
}

impl Secrets {
    /// `passed` names the variables that the spec hands to the agent.
    pub fn from_environment(passed: &[&str]) -> Self {
        let mut secrets = Self::default();
        for (name, value) in std::env::vars_os() {
            let name = name.to_string_lossy();
            secrets.consider(&name, &value.to_string_lossy(), passed.contains(&&*name));
        }
        secrets
    }

    pub fn add_dotenv(&mut self, text: &str) {
        for (name, value) in text.lines().filter_map(|line| line.trim_start_matches("export ").split_once('=')) {
            self.consider(name.trim(), value.trim().trim_matches(['"', '\'']), true);
        }
    }

    fn consider(&mut self, name: &str, value: &str, is_passed: bool) {
        let is_telling = TELLING_WORDS.iter().any(|word| name.to_uppercase().contains(word));
        let looks_random =
            value.len() >= 12 && value.contains(|c: char| c.is_ascii_digit()) && !value.contains([' ', ':']);
        let is_secret = (is_telling || (is_passed && looks_random)) && !value.starts_with('/');
        let password = value.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')?.0.split_once(':'));
        let parts = value.lines().filter(|_| is_secret).chain(password.map(|(_, password)| password));
        self.known.extend(parts.filter(|part| part.len() >= MIN_LENGTH).map(|part| (part.to_owned(), name.to_owned())));
        self.known.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
    }

    /// Outside text, made fit to store and show.
    pub fn clean(&self, outside: &str) -> String {
        self.redact(text::plain(outside))
    }

    pub fn redact(&self, mut text: String) -> String {
        for (value, name) in &self.known {
            if text.contains(value) {
                text = text.replace(value, &format!("[redacted {name}]"));
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_ordinary_values_stay() {
        let mut secrets = Secrets::default();
        secrets.add_dotenv(
            "export API_KEY='abcdefgh'\nMODE=production\nDB=postgres://app:hunter22@db/x\nPAT=ghp_1234567890ab",
        );
        assert_eq!(
            secrets.clean("abc\x1b[0mdefgh production hunter22 ghp_1234567890ab"),
            "[redacted API_KEY] production [redacted DB] [redacted PAT]"
        );
    }
}
