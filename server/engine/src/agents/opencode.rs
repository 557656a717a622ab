//! opencode.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use super::*;

/// The preset's `Facts` list the keys and hosts of all providers together. This says which belong to which.
struct Provider {
    name: &'static str,
    keys: &'static [&'static str],
    hosts: &'static [&'static str],
}

const PROVIDERS: &[Provider] = &[
    Provider { name: "anthropic", keys: &["ANTHROPIC_API_KEY"], hosts: &["api.anthropic.com"] },
    Provider {
        name: "openai",
        keys: &["OPENAI_API_KEY"],
        hosts: &["api.openai.com", "chatgpt.com", "auth.openai.com"],
    },
    Provider {
        name: "google",
        keys: &["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"],
        hosts: &["generativelanguage.googleapis.com"],
    },
    Provider { name: "openrouter", keys: &["OPENROUTER_API_KEY"], hosts: &["openrouter.ai"] },
    Provider { name: "opencode", keys: &["OPENCODE_API_KEY"], hosts: &["opencode.ai"] },
];

/// The place in the private home of the file that `OPENCODE_CONFIG` names.
const CUSTOM_SETTINGS: &str = "custom.json";
const SETTINGS: &[&str] = &[
    "config/opencode/config.json",
    "config/opencode/opencode.json",
    "config/opencode/opencode.jsonc",
    CUSTOM_SETTINGS,
];

/// The one that `model` names, or else all.
fn providers(agent: &Agent) -> impl Iterator<Item = &'static Provider> {
    let named = agent.model.text().and_then(|model| model.split('/').next());
    PROVIDERS.iter().filter(move |provider| named.is_none_or(|named| named == provider.name))
}

pub const PRESET: Preset = Preset {
    program: "opencode",
    package: "opencode-ai",
    tested: [1, 19, 5],
    login_advice: "run `opencode auth login`, or set your provider's key",
    keys: |agent| providers(agent).flat_map(|provider| provider.keys).copied().collect(),
    variables: &["OPENCODE_CONFIG_CONTENT"],
    provider_advice: |spec| dropped_switch_advice("opencode", "OPENCODE_CONFIG_DIR", spec),
    files: || {
        let login = files_in(&folder("XDG_DATA_HOME", ".local/share").join("opencode"), "data/opencode/", "auth.json");
        let names = "config.json opencode.json opencode.jsonc AGENTS.md agent agents command commands skills";
        let settings = files_in(&folder("XDG_CONFIG_HOME", ".config").join("opencode"), "config/opencode/", names);
        let chosen =
            files_in(&folder("XDG_STATE_HOME", ".local/state").join("opencode"), "state/opencode/", "model.json");
        let custom = variable("OPENCODE_CONFIG").map(|path| (path.into(), CUSTOM_SETTINGS.to_owned()));
        [login, settings, chosen, Vec::from_iter(custom)].concat()
    },
    logs: "events",
    launch,
    read,
    status_of_exit: |_| None,
};

/// Stdout does not report subagents, retries, or a tool that is still running. A plugin gets events for all three.
const PLUGIN: &str = r#"import { appendFileSync } from "node:fs";
export const Loopspec = async () => ({
  event: async ({ event: { type, properties: { part, info, status } = {} } }) => {
    const isNeeded =
      part?.type === "step-finish" || part?.state?.status === "running" || info?.modelID || status?.type === "retry";
    const log = new URL("events/all.jsonl", import.meta.url);
    if (isNeeded) appendFileSync(log, JSON.stringify({ type, part, info, status }) + "\n");
  },
});
"#;

fn launch(call: &Invocation) -> Result<Launch> {
    let home = call.seen_home;
    fs::create_dir_all(call.home.join("events"))?;
    fs::write(call.home.join("plugin.js"), PLUGIN)?;
    fs::write(call.home.join("instructions.md"), call.instructions)?;
    let mut config = overriding_settings()?;
    let mut launch = keep_to_chosen_providers(call, &mut config)?;
    let own = json!({
        "instructions": [format!("{home}/instructions.md")],
        "plugin": [format!("file://{home}/plugin.js")],
        "snapshot": false,
        "autoupdate": false,
    });
    if !has_chosen_its_own_service(call, &config) {
        merge(&mut config, json!({"disabled_providers": ["opencode"]}));
    }
    merge(&mut config, own);
    let mut args = words("run --format json --title loopspec --auto");
    args.extend(call.agent.model.text().map(|model| format!("--model={model}")));
    launch.args.splice(0..0, args);
    launch.set("OPENCODE_CONFIG_CONTENT", config.to_string());
    launch.set("OPENCODE_DISABLE_MODELS_FETCH", "1");
    launch.set("XDG_DATA_HOME", format!("{home}/data"));
    launch.set("XDG_CONFIG_HOME", format!("{home}/config"));
    launch.set("XDG_STATE_HOME", format!("{home}/state"));
    if call.home.join(CUSTOM_SETTINGS).exists() {
        launch.set("OPENCODE_CONFIG", format!("{home}/{CUSTOM_SETTINGS}"));
    }
    Ok(launch)
}

fn settings_in(dirs: impl IntoIterator<Item = PathBuf>) -> Result<Value> {
    let mut all = json!({});
    for file in dirs.into_iter().flat_map(|dir| [dir.join("opencode.json"), dir.join("opencode.jsonc")]) {
        merge(&mut all, settings::read(&file)?);
    }
    Ok(all)
}

/// The user's settings that override a project's. The agent gets them all in one variable.
fn overriding_settings() -> Result<Value> {
    let named = variable("OPENCODE_CONFIG_DIR").map(PathBuf::from);
    let mut all = settings_in([crate::machine::home().join(".opencode")].into_iter().chain(named))?;
    if let Some(inline) = variable("OPENCODE_CONFIG_CONTENT").and_then(|text| settings::parse_json(&text).ok()) {
        merge(&mut all, inline);
    }
    Ok(all)
}

/// Allows the hosts of the providers whose models are named, and removes all other credentials from the settings.
fn keep_to_chosen_providers(call: &Invocation, inline: &mut Value) -> Result<Launch> {
    let mut users = json!({});
    for place in SETTINGS {
        merge(&mut users, settings::read(&call.home.join(place))?);
    }
    let mut with_projects = users.clone();
    merge(&mut with_projects, settings_in([call.checkout.to_owned(), call.checkout.join(".opencode")])?);
    merge(&mut with_projects, inline.clone());
    merge(&mut users, inline.clone());
    let mut launch = Launch::default();
    let chosen = chosen_providers(call, &with_projects, &mut launch)?;
    let is_disabled =
        |name: &str| users["disabled_providers"].as_array().is_some_and(|names| names.contains(&json!(name)));
    let is_chosen = |name: &str| match &chosen {
        Some(chosen) => chosen.iter().any(|own| own == name),
        None => !is_disabled(name),
    };

    for &Provider { name, keys, hosts } in PROVIDERS {
        if is_chosen(name) {
            launch.addresses.extend(hosts.iter().map(|host| host.to_string()));
            // Its libraries read these by themselves.
            let address_variable = format!("{}_BASE_URL", name.to_uppercase());
            if let Some(address) = variable(&address_variable) {
                launch.set(&address_variable, &address);
                launch.addresses.push(address);
            }
        } else {
            launch.unrelated_keys.extend(keys);
        }
    }
    let providers: Vec<_> =
        users["provider"].as_object().into_iter().flatten().filter(|(name, _)| is_chosen(name)).collect();
    for (key, text) in providers.iter().flat_map(|(_, provider)| settings::strings(provider)) {
        let named: Vec<_> = text.split("{env:").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).collect();
        if ["baseURL", "api"].contains(&key) {
            let mut address = text.to_owned();
            for name in &named {
                address = address.replace(&format!("{{env:{name}}}"), &variable(name).unwrap_or_default());
            }
            launch.addresses.push(address);
        }
        launch.key_variables.extend(named.into_iter().map(str::to_owned));
        if key == "env" {
            launch.key_variables.push(text.to_owned());
        }
    }

    let is_needed = |key: &str| providers.iter().any(|(name, _)| *name == key) || call.passed.contains(&key);
    settings::remove_credentials(inline, "", &is_needed);
    for place in SETTINGS {
        settings::narrow(&call.home.join(place), &is_needed)?;
    }
    let logins_path = call.home.join("data/opencode/auth.json");
    if let Value::Object(mut logins) = settings::read(&logins_path)?
        && !logins.keys().all(|name| is_chosen(name))
    {
        logins.retain(|name, _| is_chosen(name));
        settings::write(&logins_path, &Value::Object(logins))?;
    }
    Ok(launch)
}

/// `None` if nothing names the main model, so that any provider may be the one.
fn chosen_providers(call: &Invocation, all: &Value, launch: &mut Launch) -> Result<Option<Vec<String>>> {
    let args = call.agent.args.texts().flat_map(|arg| arg.split('='));
    let in_args = args.skip_while(|arg| !["-m", "--model"].contains(arg)).nth(1);
    let mut main = in_args.or(call.agent.model.text()).or(all["model"].as_str()).map(str::to_owned);
    let recent = &settings::read(&call.home.join("state/opencode/model.json"))?["recent"][0];
    if main.is_none() && recent.is_object() {
        // Left to itself, it would take another provider if this one's key were not in the sandbox.
        let model = format!("{}/{}", text(&recent["providerID"]), text(&recent["modelID"]));
        launch.args.push(format!("--model={model}"));
        main = Some(model);
    }
    let Some(main) = main else { return Ok(None) };
    let mut models = vec![main];
    let helpers =
        [&all["agent"], &all["command"]].into_iter().flat_map(settings::strings).filter(|(key, _)| *key == "model");
    models.extend(helpers.map(|(_, model)| model).chain(all["small_model"].as_str()).map(str::to_owned));
    for name in ["agent", "agents"] {
        models.extend(models_of_agent_files(&call.home.join("config/opencode").join(name)));
        models.extend(models_of_agent_files(&call.checkout.join(".opencode").join(name)));
    }
    let providers = models.iter().filter_map(|model| model.split_once('/'));
    Ok(Some(providers.map(|(provider, _)| provider.to_owned()).collect()))
}

/// Each file in `dir` describes one of opencode's agents, and may have a line `model: NAME`.
fn models_of_agent_files(dir: &Path) -> Vec<String> {
    let mut models = Vec::new();
    for entry in entries_in(dir) {
        let page = fs::read_to_string(entry.path()).unwrap_or_default();
        if let Some(model) = page.lines().find_map(|line| line.strip_prefix("model:")) {
            models.push(model.trim_matches([' ', '"', '\'']).to_owned());
        }
    }
    models
}

/// Whether the user has chosen opencode's free service. It needs no login, so unless it is disabled it gets the
/// project's code whenever the user's provider cannot be reached.
fn has_chosen_its_own_service(call: &Invocation, config: &Value) -> bool {
    let mut files = (PRESET.files)().into_iter().filter(|(_, place)| place.contains(".json"));
    let is_named_in = |text: &str| text.contains("\"opencode\"") || text.contains("\"opencode/");
    std::env::var_os("OPENCODE_API_KEY").is_some()
        || call.agent.model.text().into_iter().chain(call.agent.args.texts()).any(|word| word.contains("opencode/"))
        || is_named_in(&config.to_string())
        || files.any(|(users, _)| fs::read_to_string(users).is_ok_and(|text| is_named_in(&text)))
}

fn read(event: &Value, meter: &mut Meter) {
    let part = &event["part"];
    let info = &event["info"];
    let status = &event["status"];
    if part["type"] == "step-finish" {
        let mut used = tokens(&part["tokens"]["cache"], ["", "", "read", "write"]);
        used.input = count(&part["tokens"]["input"]);
        used.output = count(&part["tokens"]["output"]).saturating_add(count(&part["tokens"]["reasoning"]));
        // It gives 0 for a model whose price it does not know.
        meter.request(part["id"].as_str(), None, used, part["cost"].as_f64().filter(|cost| *cost > 0.0));
    } else if part["type"] == "tool" {
        meter.actions.push(action(text(&part["tool"]), &part["state"]["input"]));
    } else if let Some(model) = info["modelID"].as_str() {
        meter.model = Some(format!("{}/{model}", text(&info["providerID"])));
    } else if status["type"] == "retry" {
        let api_error = ApiError::of(None, text(&status["message"]));
        let next = status["next"].as_f64().map(|milliseconds| milliseconds / 1e3);
        let is_long = next.is_some_and(|next| next > jiff::Timestamp::now().as_second() as f64 + 30.0);
        if api_error == ApiError::Limit || is_long {
            meter.resumes_at = next;
            meter.give_up(ApiError::Limit);
        } else if count(&status["attempt"]) > 1 {
            meter.give_up(api_error);
        }
    } else if event["type"] == "error" {
        let data = &event["error"]["data"];
        let message = format!("{} {}", text(&event["error"]["name"]), text(&data["message"]));
        meter.api_error = Some(ApiError::of(data["statusCode"].as_u64(), &message));
    }
}
