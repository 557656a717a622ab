//! Tells credentials from other settings, by their names and by their values.

const TOKEN_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "AKIA",
    "AIza",
    "npm_",
    "pypi-",
    "hf_",
];
const SECRET_WORDS: &[&str] =
    &["TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "AUTHORIZATION"];
/// A name that ends in one of these says something about a credential, and holds none.
const DESCRIBING_WORDS: &[&str] = &[
    "URL",
    "URI",
    "ENDPOINT",
    "HOST",
    "PATH",
    "FILE",
    "DIR",
    "NAME",
    "HEADER",
    "PREFIX",
    "TYPE",
    "TTL",
    "EXPIRY",
    "ALGORITHM",
    "LENGTH",
    "ISSUER",
    "AUDIENCE",
    "VAR",
    "HELPER",
];
/// A `KEY` of one of these kinds is surely a credential. Another may be the key of a table or a cache.
const KEY_KINDS: &[&str] =
    &["API", "ACCESS", "PRIVATE", "AUTH", "SIGNING", "ENCRYPTION", "MASTER", "LICENSE", "APP", "SSH"];

fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).map(str::to_uppercase).collect()
}

fn is_secret_word(word: &str) -> bool {
    SECRET_WORDS.iter().any(|secret| word.ends_with(secret))
}

/// Whether a variable of this name is likely to hold a credential.
pub fn is_secret_name(name: &str) -> bool {
    let words = words(name);
    let is_key =
        |word: &str| word.trim_end_matches('S').ends_with("KEY") && !["MONKEY", "TURKEY", "HOTKEY"].contains(&word);
    let is_harmless = ["CACHE_KEY", "PUBLIC_KEY"].iter().any(|kind| name.to_uppercase().contains(kind));
    words.iter().any(|word| is_secret_word(word) || is_key(word))
        && !words.last().is_some_and(|last| DESCRIBING_WORDS.contains(&&**last))
        && !is_harmless
}

/// Whether a variable of this name may hold a credential, so that its value must decide: `API_TOKENS` does and
/// `MAX_TOKENS` does not.
pub fn hints_at_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    SECRET_WORDS.iter().chain(&["PRIVATE", "WEBHOOK"]).any(|word| name.contains(word))
}

/// Whether this is a credential so surely that it must not stand in the project's files.
pub fn is_surely_secret(name: &str, value: &str) -> bool {
    let is_hexadecimal = value.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    if !is_secret_name(name) {
        // A commit's id or a UUID is random too.
        return is_random(value) && !is_hexadecimal && !value.contains(['/', ':']) || has_known_token(value);
    }
    let is_telling = |word: &String| is_secret_word(word) || KEY_KINDS.iter().any(|kind| word.starts_with(kind));
    words(name).iter().any(is_telling) || is_random(value) || (is_hexadecimal && value.len() >= 16)
}

/// Whether it has a long stretch of letters and digits, as a name made of words does not.
pub fn is_random(value: &str) -> bool {
    let has_both =
        |part: &str| part.contains(|c: char| c.is_ascii_digit()) && part.contains(|c: char| c.is_ascii_alphabetic());
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(|part| part.len() >= 12 && has_both(part))
}

pub fn has_token_prefix(word: &str) -> bool {
    TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

/// Whether the text holds a token in a form that some service gives out.
pub fn has_known_token(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
    words.any(|word| has_token_prefix(word) && is_random(word))
}

pub fn password_in_url(value: &str) -> Option<&str> {
    let (_, rest) = value.split_once("://")?;
    Some(rest.rsplit_once('@')?.0.split_once(':')?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_told_from_settings_that_sound_alike() {
        for (name, value) in [
            ("PGPASSWORD", "Summer2024!"),
            ("apiKey", "made-up-value"),
            ("SECRET_KEY_BASE", "made-up-value"),
            ("STRIPE_KEY", "rk_Zx81kQp0Lm3Vb7Tn"),
            ("PAT", "ghp_1234567890ab"),
        ] {
            assert!(is_surely_secret(name, value), "{name}");
        }
        for (name, value) in [
            ("GOPRIVATE", "example.org/acme"),
            ("KEYCLOAK_REALM", "customers-2024"),
            ("TOKEN_URL", "https://example.org/oauth2/token"),
            ("API_KEY_HEADER", "X-Acme-Api-Key"),
            ("PARTITION_KEY", "customer_id_v2"),
            ("MODEL", "claude-sonnet-4-5-20250929"),
            ("AWS_REGION", "ap-southeast-2"),
            ("GIT_COMMIT", "9fceb02d0ae598e95dc970b74767f19372d61af8"),
        ] {
            assert!(!is_surely_secret(name, value), "{name}");
        }
    }
}
