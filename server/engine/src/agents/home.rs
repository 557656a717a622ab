//! A preset's private home: copies of the user's settings and login, made anew for each call.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use loopspec_sandbox::Destination;
use regex::Regex;
use serde_json::Value;

use super::{Call, Preset};
use crate::os;
use crate::secrets::Secrets;
use crate::workspace::untrusted;

const MAX_FILE_BYTES: u64 = 4 * 1024 * 1024;

/// In settings, variables and arguments: the address of the model's API, and the variables that hold its key.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let address = r#"(?i:base_?url)["']? *[=:] *["']?https?://(\[::1\]|[A-Za-z0-9.-]+)(?::([0-9]+))?"#;
    Regex::new(&format!(r#"{address}|(?:env_key *= *["']?|\{{env:)([A-Za-z0-9_]+)"#)).expect("a valid pattern")
});

pub struct Home {
    pub dir: PathBuf,
    pub command: String,
    pub env: BTreeMap<String, String>,
    pub allowed: Vec<Destination>,
    login: Option<Login>,
}

struct Login {
    users: PathBuf,
    place: String,
    /// What both files held when they were last alike.
    agreed: Vec<u8>,
}

impl Home {
    pub fn new(preset: &Preset, call: &Call, secrets: &Secrets) -> Result<Self> {
        let keys = (preset.keys)(call.agent);
        let is_own = |name: &str| keys.contains(&name) || preset.variables.iter().any(|start| name.starts_with(start));
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut env: BTreeMap<_, _> = variables.filter(|(name, _)| is_own(name)).collect();
        let mut settings: Vec<_> = env.iter().map(|(name, value)| format!("{name}={value}")).collect();
        settings.extend(call.agent.args.texts().map(str::to_owned));
        fs::create_dir_all(call.home)?;
        let files = (preset.files)();
        for (users, place) in &files {
            copy(users, &call.home.join(place))?;
            settings.extend(fs::read_to_string(users).ok().filter(|_| !place.ends_with(".md")));
        }
        let login = files
            .into_iter()
            .next()
            .and_then(|(users, place)| Some(Login { agreed: fs::read(&users).ok()?, users, place }));

        let known = (preset.hosts)(call.agent).into_iter();
        let mut allowed: Vec<_> = known.map(|host| Destination { host, port: None }).collect();
        for found in settings.iter().flat_map(|text| MENTION.captures_iter(text)) {
            let port = found.get(2).and_then(|port| port.as_str().parse().ok());
            allowed.extend(found.get(1).map(|host| Destination { host: host.as_str().to_owned(), port }));
            env.extend(
                found.get(3).and_then(|name| Some((name.as_str().to_owned(), std::env::var(name.as_str()).ok()?))),
            );
        }
        settings.iter().for_each(|text| secrets.add_settings(text));
        env.iter()
            .filter(|(name, _)| !is_own(name) || keys.contains(&name.as_str()))
            .for_each(|(name, value)| secrets.add_key(name, value));

        let launch = (preset.launch)(call)?;
        env.extend(launch.env.into_iter().map(|(name, value)| (name.to_owned(), value)));
        let words =
            [preset.program].into_iter().chain(launch.args.iter().map(String::as_str)).chain(call.agent.args.texts());
        let command = words.map(loopspec_spec::shell::quote).collect::<Vec<_>>().join(" ");
        Ok(Self { dir: call.home.to_owned(), command, env, allowed, login })
    }

    /// A refresh can void the old token, so the user's file must get the new one, and at once. Only a login of the very
    /// same shape is taken, and only over the one that was copied.
    pub fn return_login(&mut self, secrets: &Secrets) -> Option<()> {
        let login = self.login.as_mut()?;
        let now = untrusted::read_beneath(&self.dir, Path::new(&login.place), 64 * 1024)
            .ok()
            .filter(|now| *now != login.agreed)?;
        secrets.add_settings(&String::from_utf8_lossy(&now));
        let [old, new] = [&login.agreed, &now].map(|bytes| serde_json::from_slice::<Value>(bytes).ok());
        if !is_refresh_of(&old?, &new?, "") || fs::read(&login.users).ok()? != login.agreed {
            return None;
        }
        let target = login.users.canonicalize().ok()?;
        let mut draft = tempfile::NamedTempFile::new_in(target.parent()?).ok()?;
        draft.write_all(&now).ok()?;
        draft.persist(target).ok()?;
        login.agreed = now;
        Some(())
    }
}

/// Whether nothing is gone, and nothing differs but tokens, their times and what they grant.
fn is_refresh_of(old: &Value, new: &Value, key: &str) -> bool {
    let is_renewable = ["token", "access", "refresh", "expir", "scope", "tier", "subscription"]
        .iter()
        .any(|word| key.to_lowercase().contains(word));
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            old.iter().all(|(key, value)| is_refresh_of(value, new.get(key).unwrap_or(&Value::Null), key))
                && new.iter().all(|(key, value)| old.contains_key(key) || is_refresh_of(&Value::Null, value, key))
        }
        (Value::String(old), Value::String(new)) if is_renewable => new.len() * 2 >= old.len(),
        _ => {
            old == new
                || (is_renewable
                    && !new.is_null()
                    && (old.is_null() || std::mem::discriminant(old) == std::mem::discriminant(new)))
        }
    }
}

/// Follows the user's own links, as to a folder of dotfiles.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let entries =
        ignore::WalkBuilder::new(from).standard_filters(false).follow_links(true).max_depth(Some(5)).build().flatten();
    for entry in
        entries.filter(|entry| entry.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES))
    {
        let target = if entry.depth() == 0 { to.to_owned() } else { to.join(entry.path().strip_prefix(from)?) };
        fs::create_dir_all(target.parent().unwrap_or(to))?;
        fs::write(&target, fs::read(entry.path())?)?;
        os::set_mode(&target, os::mode(&entry.metadata()?) | 0o600)?;
    }
    Ok(())
}
