//! Gemini CLI.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use loopspec_spec::prices::Tokens;
use serde_json::{Value, json};

use super::*;

/// Makes it log in with the credentials of the cloud machine that it runs on.
const MACHINES_LOGIN: &str = "GEMINI_CLI_USE_COMPUTE_ADC";

pub const PRESET: Preset = Preset {
    program: "gemini",
    package: "@google/gemini-cli",
    tested: [0, 72, 0],
    login_advice: "run `gemini` and log in, or set GEMINI_API_KEY",
    keys: |_| Output::Gemini.facts().keys.to_vec(),
    variables: &[
        "GEMINI_MODEL",
        "GOOGLE_GEMINI_",
        "GOOGLE_GENAI_",
        "GOOGLE_CLOUD_PROJECT",
        "GOOGLE_CLOUD_LOCATION",
        "GOOGLE_VERTEX_BASE_URL",
        "CODE_ASSIST_ENDPOINT",
    ],
    provider_advice: |spec| dropped_switch_advice("gemini", MACHINES_LOGIN, spec),
    files: || {
        let names = "oauth_creds.json google_accounts.json settings.json GEMINI.md commands skills";
        files_in(&folder("GEMINI_CLI_HOME", "").join(".gemini"), ".gemini/", names)
    },
    // Stdout has usage only at the end.
    logs: ".gemini/tmp",
    launch,
    read,
    status_of_exit,
};

/// It exits with the HTTP status modulo 256, and with 41 if it has no login.
fn status_of_exit(exit: u8) -> Option<u64> {
    if exit == 41 {
        return Some(401);
    }
    [400, 401, 403, 404, 429, 500, 502, 503].into_iter().find(|status| status % 256 == u64::from(exit))
}

fn launch(call: &Invocation) -> Result<Launch> {
    let dir = call.home.join(".gemini");
    fs::create_dir_all(&dir)?;
    // Its global context file is added to the system prompt, whereas GEMINI_SYSTEM_MD would replace that prompt.
    let users_context = fs::read_to_string(dir.join("GEMINI.md")).unwrap_or_default();
    fs::write(dir.join("GEMINI.md"), format!("{users_context}\n\n{}", call.instructions))?;
    let mut settings = settings::narrow(&dir.join("settings.json"), &|key| call.passed.contains(&key))?;
    let dotenv = Dotenv::find(call);
    let value = |name: &str| variable(name).or(dotenv.variables.get(name).cloned());
    let key = value("GEMINI_API_KEY").or(value("GOOGLE_API_KEY"));
    let login = if value("GOOGLE_GENAI_USE_GCA").as_deref() == Some("true") {
        "oauth-personal"
    } else if value("GOOGLE_GENAI_USE_VERTEXAI").as_deref() == Some("true") {
        "vertex-ai"
    } else if value("GEMINI_API_KEY").or(value("GOOGLE_GEMINI_BASE_URL")).is_some() {
        "gemini-api-key"
    } else if value(MACHINES_LOGIN).as_deref() == Some("true") {
        "compute-default-credentials"
    } else if PRESET.has_login() {
        "oauth-personal"
    } else {
        "gemini-api-key"
    };
    let mut merged = json!({"security": {"auth": {"selectedType": login}}});
    // With one attempt, a malformed reply ends the conversation. With more than two, it sleeps long at a rate limit.
    merge(
        &mut settings,
        json!({"general": {"maxAttempts": 2, "enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false}}),
    );
    merge(&mut merged, settings);
    fs::write(dir.join("settings.json"), merged.to_string())?;
    let mut args = words("--output-format stream-json --approval-mode yolo");
    args.extend(call.agent.model.text().map(|model| format!("--model={model}")));
    let mut launch = Launch { args, addresses: default_hosts(Output::Gemini), ..Launch::default() };
    if let Some(location) = value("GOOGLE_CLOUD_LOCATION") {
        launch.addresses.push(format!("{location}-aiplatform.googleapis.com"));
    }
    for name in ["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT"] {
        // A project's file can choose the address, as it does for the user, but only `guardrail.network` allows it.
        launch.addresses.extend(if dotenv.is_outside_checkout { value(name) } else { variable(name) });
    }
    for (name, value) in &dotenv.variables {
        if variable(name).is_none() {
            launch.set(name, value);
        }
    }
    // Outside Vertex it reads its key only under this name.
    if login == "gemini-api-key"
        && let Some(key) = key
    {
        launch.set("GEMINI_API_KEY", key);
    }
    launch.set("GEMINI_CLI_HOME", call.seen_home);
    // `--skip-trust` comes too late for the project's settings.
    launch.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
    Ok(launch)
}

/// The `.env` file that it would load for the user.
#[derive(Default)]
struct Dotenv {
    /// Only the CLI's own variables.
    variables: BTreeMap<String, String>,
    is_outside_checkout: bool,
}

impl Dotenv {
    fn find(call: &Invocation) -> Self {
        let home = folder("GEMINI_CLI_HOME", "");
        let dirs = call.checkout.ancestors().chain([&*home]);
        let mut candidates = dirs.flat_map(|dir| [dir.join(".gemini/.env"), dir.join(".env")]);
        let Some(file) = candidates.find(|file| file.is_file()) else { return Self::default() };
        let text = fs::read_to_string(&file).unwrap_or_default();
        let own = crate::secrets::variables_in(&text).filter(|(name, _)| PRESET.is_own_variable(call.agent, name));
        Self {
            variables: own.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            is_outside_checkout: !file.starts_with(crate::project::Project::around(call.checkout).root),
        }
    }
}

/// Its input includes what was cached, and its output leaves out thinking.
fn usage(input: &Value, cached: &Value, total: &Value) -> Tokens {
    let input = count(input);
    let cache_read = count(cached);
    Tokens {
        input: input.saturating_sub(cache_read),
        output: count(total).saturating_sub(input),
        cache_read,
        ..Tokens::default()
    }
}

fn read(event: &Value, meter: &mut Meter) {
    let used = &event["tokens"];
    let stats = &event["stats"];
    match text(&event["type"]) {
        "gemini" if used.is_object() => {
            meter.request(
                event["id"].as_str(),
                event["model"].as_str(),
                usage(&used["input"], &used["cached"], &used["total"]),
                None,
            );
        }
        "tool_use" => meter.actions.push(action(text(&event["tool_name"]), &event["parameters"])),
        "result" => {
            meter.total(usage(&stats["input_tokens"], &stats["cached"], &stats["total_tokens"]), None);
            // Its router's requests are in no log, and `model` may be an alias such as "auto".
            let models = stats["models"].as_object().into_iter().flatten();
            let busiest = models.max_by_key(|(_, used)| count(&used["total_tokens"]));
            if let Some((name, _)) = busiest {
                meter.model = Some(name.clone());
            }
            let message = event["error"]["message"].as_str().unwrap_or("the model gave no usable reply");
            meter.api_error = (event["status"] == "error").then(|| ApiError::of(None, message));
        }
        _ => {}
    }
}
