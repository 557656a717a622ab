//! Codex CLI.

use std::fs;

use anyhow::Result;
use loopspec_spec::prices::Tokens;
use loopspec_spec::syntax::quote;
use serde_json::Value;

use super::*;

const BILLING: &str = r#"env_http_headers={OpenAI-Organization="OPENAI_ORGANIZATION",OpenAI-Project="OPENAI_PROJECT"}"#;

pub const PRESET: Preset = Preset {
    program: "codex",
    package: "@openai/codex",
    tested: [0, 177, 4],
    login_advice: "run `codex login`, or set OPENAI_API_KEY",
    keys: |_| Output::Codex.facts().keys.to_vec(),
    variables: &["OPENAI_BASE_URL", "OPENAI_ORG", "OPENAI_PROJECT"],
    provider_advice: |_| None,
    files,
    // Stdout has usage only at the end, and none of the subagents'.
    logs: "sessions",
    launch,
    read,
    status_of_exit: |_| None,
};

fn files() -> Vec<(PathBuf, String)> {
    let dir = folder("CODEX_HOME", ".codex");
    let names = entries_in(&dir).flat_map(|entry| entry.file_name().into_string());
    let profiles = names.filter(|name| name.ends_with(".config.toml")).map(|name| (dir.join(&name), name));
    let known = files_in(&dir, "", "auth.json config.toml AGENTS.md AGENTS.override.md rules skills");
    known.into_iter().chain(profiles).collect()
}

/// The values that `agent.args` gives to these options, as `NAME=VALUE` or as `NAME VALUE`.
fn option<'a>(call: &'a Invocation, names: &[&str]) -> Vec<&'a str> {
    let args: Vec<_> = call.agent.args.texts().collect();
    let mut values = Vec::new();
    for (index, arg) in args.iter().enumerate() {
        if let Some((name, value)) = arg.split_once('=')
            && names.contains(&name)
        {
            values.push(value);
        } else if names.contains(arg) {
            values.extend(args.get(index + 1).copied());
        }
    }
    values
}

/// Its settings as it will see them: the machine's, the user's, their profile's, and then those in `args`.
fn effective_settings(call: &Invocation) -> Result<Value> {
    let mut all = settings::read(Path::new("/etc/codex/config.toml"))?;
    merge(&mut all, settings::read(&call.home.join("config.toml"))?);
    let overrides = option(call, &["-c", "--config"]).into_iter().filter_map(|setting| {
        let (key, value) = setting.split_once('=')?;
        toml::from_str::<Value>(setting).or_else(|_| toml::from_str(&format!("{key}={}", quote(value)))).ok()
    });
    let overrides: Vec<_> = overrides.collect();
    let in_settings = overrides.iter().rev().chain([&all]).find_map(|layer| layer["profile"].as_str());
    if let Some(name) = option(call, &["-p", "--profile"]).pop().or(in_settings).map(str::to_owned) {
        if let Some(inline) = all["profiles"].get(&name).cloned() {
            merge(&mut all, inline);
        }
        merge(&mut all, settings::read(&call.home.join(format!("{name}.config.toml")))?);
    }
    for layer in overrides {
        merge(&mut all, layer);
    }
    Ok(all)
}

fn launch(call: &Invocation) -> Result<Launch> {
    let all = effective_settings(call)?;
    let setting = |name: &str| all[name].as_str().map(str::to_owned);
    let chosen = setting("model_provider").unwrap_or("openai".to_owned());
    for (_, place) in files().iter().filter(|(_, place)| place.ends_with(".toml")) {
        settings::narrow(&call.home.join(place), &|key| key == chosen || call.passed.contains(&key))?;
    }
    let mut launch = Launch::default();
    let own = &all["model_providers"][&chosen];
    let base = if chosen == "openai" {
        setting("openai_base_url").or(variable("OPENAI_BASE_URL"))
    } else {
        own["base_url"].as_str().map(str::to_owned)
    };
    launch.addresses.extend(base.clone());
    let named = settings::strings(&own["env_key"]).into_iter().chain(settings::strings(&own["env_http_headers"]));
    launch.key_variables.extend(named.map(|(_, name)| name.to_owned()));
    let uses_openai_login = chosen == "openai" || own["requires_openai_auth"] == true;
    if !uses_openai_login {
        launch.unrelated_keys = (PRESET.keys)(call.agent);
    }
    // A provider with no key of its own may still be sent the saved login.
    let has_own_key = own["env_key"].is_string() || own["experimental_bearer_token"].is_string();
    if uses_openai_login || !has_own_key {
        launch.addresses.extend(default_hosts(Output::Codex));
        launch.addresses.extend(setting("chatgpt_base_url"));
    } else if call.home.join("auth.json").exists() {
        fs::remove_file(call.home.join("auth.json"))?;
    }

    // A login shell would reset PATH.
    let mut overrides =
        vec!["allow_login_shell=false".to_owned(), format!("developer_instructions={}", quote(call.instructions))];
    let mut provider = chosen;
    if provider == "openai" {
        // The built-in provider sleeps in silence at a rate limit, and its retries can't be set. Those of a copy can.
        provider = "loopspec".to_owned();
        let fields = format!(r#"name="OpenAI",wire_api="responses",requires_openai_auth=true,{BILLING}"#);
        let base = base.map(|url| format!(",base_url={}", quote(&url))).unwrap_or_default();
        overrides.push(format!("model_providers.loopspec={{{fields}{base}}}"));
        overrides.push("model_provider=\"loopspec\"".to_owned());
    }
    // Its own default is its newest model, whose price may not be known. Any other choice overrides this file.
    let needs_price = call.counts_dollars && call.agent.price.is_absent() && provider == "loopspec";
    if needs_price
        && setting("model").is_none()
        && let Some(priced_model) = call.agent.likely_model()
    {
        let path = call.home.join("config.toml");
        let existing = fs::read_to_string(&path).unwrap_or_default();
        fs::write(&path, format!("model = {}\n{existing}", quote(priced_model)))?;
    }
    if !["ollama", "lmstudio"].contains(&&*provider) {
        overrides.push(format!("model_providers.{provider}.request_max_retries=0"));
        overrides.push(format!("model_providers.{provider}.stream_max_retries=2"));
    }
    let mut args =
        words("exec --json --dangerously-bypass-approvals-and-sandbox --disable unbounded_connection_retries");
    args.extend(overrides.into_iter().flat_map(|setting| ["-c".to_owned(), setting]));
    args.extend(call.agent.model.text().map(|model| format!("--model={model}")));
    launch.set("CODEX_HOME", call.seen_home);
    let lacks_other_login = uses_openai_login && !PRESET.has_login() && variable("CODEX_API_KEY").is_none();
    if lacks_other_login && let Some(key) = variable("OPENAI_API_KEY") {
        launch.set("CODEX_API_KEY", key);
    }
    Ok(Launch { args, ..launch })
}

/// Its input includes what was cached.
fn usage(usage: &Value) -> Tokens {
    let all = tokens(usage, ["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"]);
    Tokens { input: all.input.saturating_sub(all.cache_read).saturating_sub(all.cache_write), ..all }
}

fn read(event: &Value, meter: &mut Meter) {
    let payload = &event["payload"];
    let item = &event["item"];
    match text(&event["type"]) {
        "token_usage_record" => {
            meter.request(payload["response_id"].as_str(), payload["model"].as_str(), usage(&payload["usage"]), None)
        }
        "turn.completed" => meter.total(usage(&event["usage"]), None),
        "item.started" => meter.actions.push(action(text(&item["type"]).trim_end_matches("_execution"), item)),
        "item.completed" if item["type"] == "agent_message" => meter.actions.push(text(&item["text"]).to_owned()),
        // It retries after these errors. That helps with a temporary fault, but not with a limit.
        "error" => match ApiError::of(None, text(&event["message"])) {
            ApiError::Limit => meter.give_up(ApiError::Limit),
            _ => meter.actions.push(text(&event["message"]).to_owned()),
        },
        "turn.failed" => meter.api_error = Some(ApiError::of(None, text(&event["error"]["message"]))),
        _ => {}
    }
}
