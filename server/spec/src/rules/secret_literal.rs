use super::{Rule, RuleReport, Subject};
use crate::Span;
use crate::credentials::{has_token_prefix, is_secret_name};

pub const RULE: Rule = Rule {
    code: "secret-literal",
    what: "A credential written in the spec: a token of a known form, a private key, a random value for a variable \
           such as `API_KEY`, or the password in a remote URL.",
    why: "The spec is committed, shown to the agent and kept in every run's records.",
    advice: "Put the value in an environment variable, and name that in `guardrail.env`. Replace the credential if it \
             was ever shared.",
    bad: "[[evaluation.checks]]\nrun = \"psql postgres://app:Zk3vQ9x1@db.example.com -c 'SELECT 1'\"",
    good: "[[evaluation.checks]]\nrun = \"psql $DATABASE_URL -c 'SELECT 1'\"\n\n[guardrail]\nenv = [\"DATABASE_URL\"]",
    check,
};

const MADE_UP: &[&str] = &["test", "fake", "dummy", "example", "xxxx", "changeme", "password", "secret"];

fn check(subject: &Subject, report: &mut RuleReport) {
    let text = subject.text;
    let mut spans = [labelled_tokens(text), passwords_in_urls(text), private_keys(text)].concat();
    spans.dedup();
    for span in spans {
        let message =
            "this looks like a credential: pass it by name in `guardrail.env`, and replace it if it was ever shared";
        report.error(span, message);
    }
}

fn is_made_up(value: &str) -> bool {
    MADE_UP.iter().any(|word| value.to_ascii_lowercase().contains(word))
}

/// Long random words that a known prefix, `Bearer` or a variable's name shows to be credentials.
fn labelled_tokens(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut start = 0;
    let mut previous: &[u8] = &[];
    for token in text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte)) {
        if token.len() >= 20 {
            let span = Span::new(start, start + token.len());
            let word = span.of(text);
            let name = String::from_utf8_lossy(previous);
            let is_assigned = text[..start].trim_end_matches(['"', '\'', '\\']).ends_with('=') && is_secret_name(&name);
            let is_labelled = is_assigned || name == "Bearer" || has_token_prefix(word);
            if is_labelled && is_random(word) && !is_made_up(word) {
                spans.push(span);
            }
        }
        start += token.len() + 1;
        if !token.is_empty() {
            previous = token;
        }
    }
    spans
}

fn passwords_in_urls(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    for (at, separator) in text.match_indices("://") {
        let user_start = at + separator.len();
        let authority = text[user_start..].split(['/', ' ', '"', '\'', '\n']).next().unwrap_or_default();
        let Some((login, address)) = authority.rsplit_once('@') else { continue };
        let Some((user, password)) = login.split_once(':') else { continue };
        let host = address.split(':').next().unwrap_or(address);
        let is_remote = host.contains('.') && loopspec_stacks::irreversible::is_remote(host);
        let is_placeholder = password == user || password.contains(['$', '<', '*']) || is_made_up(password);
        if is_remote && password.len() >= 6 && !is_placeholder {
            let end = user_start + login.len();
            spans.push(Span::new(end - password.len(), end));
        }
    }
    spans
}

fn private_keys(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    for (start, header) in text.match_indices("PRIVATE KEY-----") {
        let end = start + header.len();
        let body = text[end..].trim_start_matches("\\n").trim_start();
        let base64_length =
            body.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).count();
        if base64_length >= 32 {
            spans.push(Span::new(start, end));
        }
    }
    spans
}

/// A name made of words has no long stretch of letters and digits.
fn is_random(word: &str) -> bool {
    let is_mixed = |part: &str| {
        part.contains(|c: char| c.is_ascii_digit()) || part.chars().skip(1).any(|c| c.is_ascii_uppercase())
    };
    word.split(['-', '_']).any(|part| part.len() >= 12 && is_mixed(part))
}

#[cfg(test)]
mod tests {
    use crate::testing::{in_check, marks};

    #[test]
    fn credentials_are_marked_and_their_lookalikes_are_not() {
        let random = "Zk3vQ9x1".repeat(4);
        for command in [
            format!("GH_TOKEN=«ghp_{random}» gh pr list"),
            format!("DEPLOY_KEY=\"«{random}»\" make"),
            format!("curl -H \"Authorization: Bearer «{random}»\" localhost"),
            format!("pytest # «sk-ant-api03-{random}»"),
            format!("git diff {random}"),
            format!("CACHE_KEY={random} pytest -k \"-----BEGIN RSA PRIVATE KEY----- headers\""),
            format!("KEY=\"-----BEGIN «PRIVATE KEY-----» {random}\" pytest"),
            format!("STRIPE_KEY=sk_test_{random} pytest"),
            "npm_config_fetch_retry_maxtimeout=1 pytest sk-learn-compatibility-suite".to_owned(),
            "psql postgres://app:Zk3vQ9x1@localhost/db https://app:$PASS@example.com".to_owned(),
        ] {
            marks("secret-literal", &in_check(&command));
        }
    }
}
