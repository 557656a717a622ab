//! A preset's private home: copies of the user's settings and login, made anew for each call.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use loopspec_sandbox::Destination;

use serde_json::Value;

use super::{Invocation, Preset};
use crate::os;
use crate::secrets::Secrets;
use crate::untrusted;

const MAX_FILE_BYTES: u64 = 4 * 1024 * 1024;

const MAX_LOGIN_BYTES: usize = 64 * 1024;

pub struct Home {
    pub dir: PathBuf,
    pub command: String,
    pub env: BTreeMap<String, String>,
    pub allowed: Vec<Destination>,
    login: Option<Login>,
}

struct Login {
    /// The user's own file.
    users: PathBuf,
    /// The path of the agent's copy, from the private home.
    place: String,
    /// What the user's file and the agent's copy held when they last agreed. The copy lacks other services' logins.
    users_bytes: Vec<u8>,
    copy_bytes: Vec<u8>,
}

impl Home {
    pub fn new(preset: &Preset, call: &Invocation, secrets: &Secrets) -> Result<Self> {
        fs::create_dir_all(call.home)?;
        let files = (preset.files)();
        for (users, place) in &files {
            copy(users, &call.home.join(place))?;
        }
        for (users, place) in &files {
            if !place.ends_with(".md")
                && let Ok(text) = fs::read_to_string(users)
            {
                secrets.add_settings(&text);
            }
        }
        for arg in call.agent.args.texts() {
            secrets.add_settings(arg);
        }
        let login = files.into_iter().next().and_then(|(users, place)| Some((fs::read(&users).ok()?, users, place)));

        let launch = (preset.launch)(call)?;
        let is_given = |name: &str| {
            launch.key_variables.iter().any(|own| own == name)
                || (preset.is_own_variable(call.agent, name) && !launch.unrelated_keys.contains(&name))
        };
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut env: BTreeMap<_, _> = variables.filter(|(name, _)| is_given(name)).collect();
        env.extend(launch.env.iter().cloned());
        for (name, value) in &env {
            secrets.add_settings(value);
            let is_presets_key = (preset.keys)(call.agent).contains(&name.as_str());
            let is_providers_key = launch.key_variables.contains(name) && !value.contains("://");
            if is_presets_key || is_providers_key {
                secrets.add_key(name, value);
            }
        }

        let words =
            [preset.program].into_iter().chain(launch.args.iter().map(String::as_str)).chain(call.agent.args.texts());
        let command = words.map(loopspec_shell::quote).collect::<Vec<_>>().join(" ");
        let allowed = launch.addresses.iter().filter_map(|address| destination(address)).collect();
        let login = login.and_then(|(users_bytes, users, place)| {
            Some(Login { copy_bytes: fs::read(call.home.join(&place)).ok()?, users, place, users_bytes })
        });
        Ok(Self { dir: call.home.to_owned(), command, env, allowed, login })
    }

    /// Writes a login that the agent has refreshed back to the user's file, as the old token may no longer work. It
    /// does so only if nothing but the tokens has changed, and the user's file is still the one that was copied.
    pub fn return_login(&mut self, secrets: &Secrets) -> Result<()> {
        let Some(login) = &mut self.login else { return Ok(()) };
        let now = untrusted::read_beneath(&self.dir, Path::new(&login.place), MAX_LOGIN_BYTES).unwrap_or_default();
        if now == login.copy_bytes {
            return Ok(());
        }
        secrets.add_settings(&String::from_utf8_lossy(&now));
        let parsed = [&login.users_bytes, &login.copy_bytes, &now].map(|bytes| serde_json::from_slice::<Value>(bytes));
        let [Ok(Value::Object(mut whole)), Ok(old), Ok(new)] = parsed else { return Ok(()) };
        if !is_refresh_of(&old, &new, "") {
            return Ok(());
        }
        let was_narrowed = login.copy_bytes != login.users_bytes;
        login.copy_bytes = now.clone();
        whole.extend(new.as_object().cloned().unwrap_or_default());
        let bytes = if was_narrowed { serde_json::to_vec_pretty(&whole)? } else { now };
        let write = || {
            // If the user has logged in again since, their login is kept.
            if fs::read(&login.users)? == login.users_bytes {
                os::write_whole(&login.users.canonicalize()?, &bytes)?;
            }
            std::io::Result::Ok(())
        };
        write().with_context(|| {
            format!(
                "The agent renewed your login, but it could not be saved to {}, so you may need to log in again",
                login.users.display()
            )
        })?;
        login.users_bytes = bytes;
        Ok(())
    }
}

/// The host and the port of a URL, or a bare host.
fn destination(address: &str) -> Option<Destination> {
    let without_scheme = address.split_once("://").map_or(address, |(_, rest)| rest);
    let without_path = without_scheme.split(['/', '?']).next()?;
    let authority = without_path.rsplit('@').next()?;
    let (host, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((host, port)) => (host, Some(port.parse().ok()?)),
        None => (authority, None),
    };
    (!host.is_empty()).then(|| Destination { host: host.to_owned(), port })
}

/// Whether `new` has every field of `old`, and differs from it only in tokens, their expiry and their scopes.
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
            let keeps_type = old.is_null() || std::mem::discriminant(old) == std::mem::discriminant(new);
            old == new || (is_renewable && !new.is_null() && keeps_type)
        }
    }
}

/// Follows the user's own links, as to a folder of dotfiles.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let entries =
        ignore::WalkBuilder::new(from).standard_filters(false).follow_links(true).max_depth(Some(5)).build().flatten();
    for entry in entries {
        if !entry.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES) {
            continue;
        }
        let target = if entry.depth() == 0 { to.to_owned() } else { to.join(entry.path().strip_prefix(from)?) };
        fs::create_dir_all(target.parent().unwrap_or(to))?;
        fs::write(&target, fs::read(entry.path())?)?;
        os::set_mode(&target, os::mode(&entry.metadata()?) | 0o600)?;
    }
    Ok(())
}
