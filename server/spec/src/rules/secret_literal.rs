use super::{Report, Rule, Subject};
use crate::Span;
use crate::credentials::{has_token_prefix, is_secret_name};

pub const RULE: Rule = Rule {
    code: "secret-literal",
    what: "A credential typed into the spec: a token of a known form, a private key, a random value for a variable such as \
           `API_KEY`, or the password in another host's URL.",
    why: "The spec is committed, shown to the agent and kept in every run's records. Name a variable in `guardrail.env` instead.",
    bad: "[[evaluation.checks]]\nrun = \"psql postgres://app:Zk3vQ9x1@db.example.com -c 'SELECT 1'\"",
    good: "[[evaluation.checks]]\nrun = \"psql $DATABASE_URL -c 'SELECT 1'\"\n\n[guardrail]\nenv = [\"DATABASE_URL\"]",
    check,
};

const MADE_UP: &[&str] = &["test", "fake", "dummy", "example", "xxxx", "changeme", "password", "secret"];

fn check(subject: &Subject, report: &mut Report) {
    let text = subject.text;
    let mut found = |start: usize, length: usize| {
        let message =
            "this looks like a credential: pass it by name in `guardrail.env`, and replace it if it was ever shared";
        report.error(Span::new(start, start + length), message);
    };
    let is_made_up = |value: &str| MADE_UP.iter().any(|word| value.to_ascii_lowercase().contains(word));
    let (mut start, mut previous) = (0, &[][..]);
    for token in text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte)) {
        if token.len() >= 20 {
            let (word, name) = (&text[start..start + token.len()], String::from_utf8_lossy(previous));
            let is_assigned = text[..start].trim_end_matches(['"', '\'', '\\']).ends_with('=') && is_secret_name(&name);
            let is_labelled = is_assigned || name == "Bearer" || has_token_prefix(word);
            if is_labelled && is_random(word) && !is_made_up(word) {
                found(start, word.len());
            }
        }
        start += token.len() + 1;
        previous = if token.is_empty() { previous } else { token };
    }
    for (at, _) in text.match_indices("://") {
        let authority = text[at + 3..].split(['/', ' ', '"', '\'', '\n']).next().unwrap_or_default();
        let Some((user, password, host)) = authority.rsplit_once('@').and_then(|(login, host)| {
            login.split_once(':').map(|(user, password)| (user, password, host.split(':').next().unwrap_or(host)))
        }) else {
            continue;
        };
        let is_remote = host.contains('.') && loopspec_stacks::irreversible::is_remote(host);
        if is_remote
            && password.len() >= 6
            && password != user
            && !password.contains(['$', '<', '*'])
            && !is_made_up(password)
        {
            found(at + 4 + user.len(), password.len());
        }
    }
    for (start, mark) in text.match_indices("PRIVATE KEY-----") {
        let body = text[start + mark.len()..].trim_start_matches("\\n").trim_start();
        if body.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).count() >= 32 {
            found(start, mark.len());
        }
    }
    report.findings.dedup_by(|a, b| a.code == RULE.code && (a.code, a.span) == (b.code, b.span));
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
