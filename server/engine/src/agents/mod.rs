//! The agent CLIs: how each is started, and what its events mean. A preset is one file, and a line in [`preset`].

mod api_error;
mod claude;
mod codex;
mod gemini;
mod home;
mod jsonl;
mod meter;
mod opencode;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::Result;
use loopspec_spec::Spec;
use loopspec_spec::format::{Agent, Output};
use loopspec_spec::prices::Tokens;
use serde_json::Value;

use crate::record::Spend;
use crate::secrets::Secrets;

pub use api_error::ApiError;
pub use home::Home;
pub use meter::Meter;

pub struct Preset {
    pub program: &'static str,
    pub package: &'static str,
    /// The version that the tests run. An older one may lack the flags or the logs that are relied on.
    pub tested: [u32; 3],
    /// How to log in.
    pub login_advice: &'static str,
    /// The variables that can hold its API key. Any one of them is enough to log in.
    pub keys: fn(&Agent) -> Vec<&'static str>,
    /// The prefixes of the other variables that it reads, which are passed on to it.
    variables: &'static [&'static str],
    /// What the user must do, if they have set it up for a provider that the spec gives it no access to.
    provider_advice: fn(&Spec) -> Option<String>,
    /// The user's files that it loads, each with its place in the private home. The first is the login.
    files: fn() -> Vec<(PathBuf, String)>,
    /// The folder of the private home in which it logs each model request as it happens, in `.jsonl` files.
    logs: &'static str,
    /// Prepares the private home for one call, and gives the arguments, variables and hosts.
    launch: fn(&Invocation) -> Result<Launch>,
    /// Takes one event from stdout or from those logs.
    read: fn(&Value, &mut Meter),
    /// The HTTP status that an exit code stands for.
    status_of_exit: fn(u8) -> Option<u64>,
}

/// One call, as a preset sees it.
pub struct Invocation<'a> {
    pub agent: &'a Agent,
    /// The private home's path outside the sandbox.
    pub home: &'a Path,
    /// The private home's path as the agent sees it.
    pub seen_home: &'a str,
    /// The user's checkout, where their own CLI would be started.
    pub checkout: &'a Path,
    /// The variables of `guardrail.env`.
    pub passed: &'a [&'a str],
    pub instructions: &'a str,
    pub dollars_left: Option<f64>,
    /// A cap or a budget is in dollars.
    pub counts_dollars: bool,
}

#[derive(Default)]
pub struct Launch {
    args: Vec<String>,
    env: Vec<(String, String)>,
    /// Where the model's provider is, as hosts or URLs.
    addresses: Vec<String>,
    /// Further variables of the user's that hold the provider's key.
    key_variables: Vec<String>,
    /// Those of [`Preset::keys`] that are for another provider.
    unrelated_keys: Vec<&'static str>,
}

impl Launch {
    fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.push((name.to_owned(), value.into()));
    }
}

/// The secrets in the environment, of which the spec's agents are given some.
pub fn secrets_for(spec: &Spec) -> Secrets {
    let mut passed: Vec<_> = spec.guardrail.env.texts().collect();
    for agent in spec.agents() {
        if let Some(preset) = Preset::of(agent) {
            passed.extend((preset.keys)(agent));
        }
    }
    Secrets::from_environment(&passed)
}

/// How to log in to the preset of this name.
pub fn login_advice(name: &str) -> Option<&'static str> {
    Some(preset(serde_json::from_value(name.into()).ok()?)?.login_advice)
}

/// What an agent's stdout says that it has spent.
pub fn spend_in_stream(agent: &Agent, stdout: &[u8]) -> Spend {
    let mut meter = Meter::new(agent);
    meter.read_stdout(stdout);
    meter.spend()
}

pub fn preset(dialect: Output) -> Option<&'static Preset> {
    match dialect {
        Output::Claude => Some(&claude::PRESET),
        Output::Codex => Some(&codex::PRESET),
        Output::Gemini => Some(&gemini::PRESET),
        Output::Opencode => Some(&opencode::PRESET),
        Output::Text | Output::Jsonl => None,
    }
}

impl Preset {
    /// The preset that starts `agent`, unless a command does.
    pub fn of(agent: &Agent) -> Option<&'static Self> {
        agent.preset.and_then(|_| preset(agent.dialect()))
    }

    pub fn install_advice(&self) -> String {
        format!("`{}` is not on PATH: install it with `{}`", self.program, self.install_command())
    }

    pub fn install_command(&self) -> String {
        format!("npm install -g {}", self.package)
    }

    /// Why it cannot be started as the user would start it, and what to do.
    pub fn obstacle(&self, spec: &Spec) -> Option<String> {
        if loopspec_sandbox::find_program(self.program).is_none() {
            return Some(self.install_advice());
        }
        self.provider_advice(spec)
    }

    pub fn provider_advice(&self, spec: &Spec) -> Option<String> {
        (self.provider_advice)(spec)
    }

    fn is_own_variable(&self, agent: &Agent, name: &str) -> bool {
        (self.keys)(agent).contains(&name) || self.variables.iter().any(|start| name.starts_with(start))
    }

    pub fn has_login(&self) -> bool {
        (self.files)().first().is_some_and(|(login, _)| login.is_file())
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_on(value: &str) -> bool {
    !["", "0", "false", "no", "off"].contains(&&*value.to_lowercase())
}

/// Advice if the variable `name` chooses the user's provider, and the sandbox would not pass it on.
fn dropped_switch_advice(program: &str, name: &str, spec: &Spec) -> Option<String> {
    let is_set = variable(name).is_some_and(|value| is_on(&value));
    let is_passed = spec.guardrail.env.texts().any(|passed| passed == name);
    if !is_set || is_passed {
        return None;
    }
    Some(format!(
        "{name} is set, but the agent would not get it, so `{program}` might send your code to the wrong provider. \
         Either list it and your provider's variables in `guardrail.env`, and the provider's host in \
         `guardrail.network`, or unset it."
    ))
}

/// The hosts that a CLI must reach to log in and to call its model.
fn default_hosts(dialect: Output) -> Vec<String> {
    dialect.facts().hosts.iter().map(|host| host.to_string()).collect()
}

/// The entries of a folder, or none if it cannot be read.
fn entries_in(dir: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    std::fs::read_dir(dir).into_iter().flatten().flatten()
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}

/// The folder that a variable names, or else one in the user's home.
fn folder(variable: &str, default: &str) -> PathBuf {
    std::env::var_os(variable).map_or_else(|| crate::machine::home().join(default), PathBuf::from)
}

fn files_in(dir: &Path, place: &str, names: &str) -> Vec<(PathBuf, String)> {
    names.split(' ').map(|name| (dir.join(name), format!("{place}{name}"))).collect()
}

/// A figure that is not negative. Shell scripts often put quotes around theirs.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

fn count(value: &Value) -> u64 {
    number(value).map_or(0, |number| number as u64)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// From fields in the order input, output, cache read, cache write.
fn tokens(usage: &Value, [input, output, cache_read, cache_write]: [&str; 4]) -> Tokens {
    Tokens {
        input: count(&usage[input]),
        output: count(&usage[output]),
        cache_read: count(&usage[cache_read]),
        cache_write: count(&usage[cache_write]),
        ..Tokens::default()
    }
}

/// A tool's name, and the argument that best shows what it is doing.
fn action(tool: &str, arguments: &Value) -> String {
    let preferred = ["command", "file_path", "filePath", "path", "pattern", "description", "prompt"];
    let argument = preferred.iter().find_map(|name| arguments[name].as_str());
    format!("{tool} {}", argument.unwrap_or_default())
}

/// Merges `over` into `base`. Objects are merged key by key, lists are joined, and any other value is replaced.
fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(over)) => base.extend(over),
        (base, over) => *base = over,
    }
}
