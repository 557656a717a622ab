//! opencode.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use super::*;

/// Each provider's name, its keys and its hosts.
type Provider = (&'static str, &'static str, &'static str);

const PROVIDERS: &[Provider] = &[
    ("anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com"),
    ("openai", "OPENAI_API_KEY", "api.openai.com chatgpt.com auth.openai.com"),
    ("google", "GOOGLE_GENERATIVE_AI_API_KEY GEMINI_API_KEY GOOGLE_API_KEY", "generativelanguage.googleapis.com"),
    ("openrouter", "OPENROUTER_API_KEY", "openrouter.ai"),
    ("opencode", "OPENCODE_API_KEY", "opencode.ai"),
];

/// The one that `model` names, or else all.
fn providers(agent: &Agent) -> impl Iterator<Item = &'static Provider> {
    let named = agent.model.text().and_then(|model| model.split('/').next());
    PROVIDERS.iter().filter(move |provider| named.is_none_or(|named| named == provider.0))
}

pub const PRESET: Preset = Preset {
    program: "opencode",
    package: "opencode-ai",
    tested: [1, 19, 5],
    login_advice: "run `opencode auth login`, or set your provider's key",
    keys: |agent| providers(agent).flat_map(|provider| provider.1.split(' ')).collect(),
    variables: &["OPENCODE_CONFIG_CONTENT"],
    hosts: |agent| providers(agent).flat_map(|provider| words(provider.2)).collect(),
    files: || {
        let login = files_in(&folder("XDG_DATA_HOME", ".local/share").join("opencode"), "data/opencode/", "auth.json");
        let names = "opencode.json opencode.jsonc AGENTS.md agent agents command commands skills";
        let settings = files_in(&folder("XDG_CONFIG_HOME", ".config").join("opencode"), "config/opencode/", names);
        let chosen =
            files_in(&folder("XDG_STATE_HOME", ".local/state").join("opencode"), "state/opencode/", "model.json");
        [login, settings, chosen].concat()
    },
    logs: "events",
    launch,
    read,
    status_of_exit: |_| None,
};

/// Stdout tells nothing of subagents, of retries, or of a tool until it is done. Its plugins hear all three.
const PLUGIN: &str = r#"import { appendFileSync } from "node:fs";
export const Loopspec = async () => ({
  event: async ({ event: { type, properties: { part, info, status } = {} } }) => {
    const told = part?.type === "step-finish" || part?.state?.status === "running" || info?.modelID || status?.type === "retry";
    if (told) appendFileSync(new URL("events/all.jsonl", import.meta.url), JSON.stringify({ type, part, info, status }) + "\n");
  },
});
"#;

fn launch(call: &Call) -> Result<Launch> {
    let home = call.seen_home;
    fs::create_dir_all(call.home.join("events"))?;
    fs::write(call.home.join("plugin.js"), PLUGIN)?;
    fs::write(call.home.join("instructions.md"), call.instructions)?;
    let mut config =
        serde_json::from_str(&std::env::var("OPENCODE_CONFIG_CONTENT").unwrap_or_default()).unwrap_or_default();
    let own = json!({"instructions": [format!("{home}/instructions.md")], "plugin": [format!("file://{home}/plugin.js")], "snapshot": false, "autoupdate": false});
    if !has_chosen_its_own_service(call, &config) {
        merge(&mut config, json!({"disabled_providers": ["opencode"]}));
    }
    merge(&mut config, own);
    let mut args = words("run --format json --title loopspec --auto");
    args.extend(call.agent.model.text().map(|model| format!("--model={model}")));
    let env = vec![
        ("OPENCODE_CONFIG_CONTENT", config.to_string()),
        ("OPENCODE_DISABLE_MODELS_FETCH", "1".to_owned()),
        ("XDG_DATA_HOME", format!("{home}/data")),
        ("XDG_CONFIG_HOME", format!("{home}/config")),
        ("XDG_STATE_HOME", format!("{home}/state")),
    ];
    Ok(Launch { args, env })
}

/// That service needs no login, so it would get the project's code whenever the user's provider is out of reach.
fn has_chosen_its_own_service(call: &Call, config: &Value) -> bool {
    let mut files = (PRESET.files)().into_iter().filter(|(_, place)| place.contains(".json"));
    let is_named_in = |text: &str| text.contains("\"opencode\"") || text.contains("\"opencode/");
    std::env::var_os("OPENCODE_API_KEY").is_some()
        || call.agent.model.text().into_iter().chain(call.agent.args.texts()).any(|word| word.contains("opencode/"))
        || is_named_in(&config.to_string())
        || files.any(|(users, _)| fs::read_to_string(users).is_ok_and(|text| is_named_in(&text)))
}

fn read(event: &Value, meter: &mut Meter) {
    let (part, info, status) = (&event["part"], &event["info"], &event["status"]);
    if part["type"] == "step-finish" {
        let mut used = tokens(&part["tokens"]["cache"], ["", "", "read", "write"]);
        used.input = count(&part["tokens"]["input"]);
        used.output = count(&part["tokens"]["output"]).saturating_add(count(&part["tokens"]["reasoning"]));
        // It gives 0 for a model whose price it does not know.
        meter.request(part["id"].as_str(), None, used, part["cost"].as_f64().filter(|cost| *cost > 0.0));
    } else if part["type"] == "tool" {
        meter.action = Some(action(text(&part["tool"]), &part["state"]["input"]));
    } else if let Some(model) = info["modelID"].as_str() {
        meter.model = Some(format!("{}/{model}", text(&info["providerID"])));
    } else if status["type"] == "retry" {
        let (trouble, next) =
            (Trouble::of(None, text(&status["message"])), status["next"].as_f64().map(|next| next / 1e3));
        let is_long = next.is_some_and(|next| next > jiff::Timestamp::now().as_second() as f64 + 30.0);
        if trouble == Trouble::Limit || is_long {
            meter.resumes_at = next;
            meter.give_up(Trouble::Limit);
        } else if count(&status["attempt"]) > 1 {
            meter.give_up(trouble);
        }
    } else if event["type"] == "error" {
        let data = &event["error"]["data"];
        meter.trouble = Some(Trouble::of(
            data["statusCode"].as_u64(),
            &format!("{} {}", text(&event["error"]["name"]), text(&data["message"])),
        ));
    }
}
