//! Gemini CLI.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use loopspec_spec::prices::Tokens;
use serde_json::{Value, json};

use super::*;

/// Has it log in as the cloud machine that it runs on.
const MACHINES_LOGIN: &str = "GEMINI_CLI_USE_COMPUTE_ADC";

pub const PRESET: Preset = Preset {
    program: "gemini",
    package: "@google/gemini-cli",
    tested: [0, 72, 0],
    login_advice: "run `gemini` and log in, or set GEMINI_API_KEY",
    keys: |_| vec!["GEMINI_API_KEY", "GOOGLE_API_KEY"],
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
    // It exits with the status modulo 256, and with 41 if it has no login.
    status_of_exit: |exit| {
        [400, 401, 403, 404, 429, 500, 502, 503]
            .into_iter()
            .find(|status| status % 256 == u64::from(exit))
            .or((exit == 41).then_some(401))
    },
};

fn launch(call: &Invocation) -> Result<Launch> {
    let dir = call.home.join(".gemini");
    fs::create_dir_all(&dir)?;
    let own = |name: &str| fs::read_to_string(dir.join(name)).unwrap_or_default();
    // Its global context file joins the system prompt, which GEMINI_SYSTEM_MD would replace.
    fs::write(dir.join("GEMINI.md"), format!("{}\n\n{}", own("GEMINI.md"), call.instructions))?;
    let mut settings = settings::narrow(&dir.join("settings.json"), &|key| call.passed.contains(&key))?;
    let (variables, is_file_the_users) = own_variables(call);
    let value = |name: &str| variable(name).or(variables.get(name).cloned());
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
    // With one attempt a malformed reply ends the conversation. With more it sleeps long, in silence, at a rate limit.
    merge(
        &mut settings,
        json!({"general": {"maxAttempts": 2, "enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false}}),
    );
    merge(&mut merged, settings);
    fs::write(dir.join("settings.json"), merged.to_string())?;
    let mut args = words("--output-format stream-json --approval-mode yolo");
    args.extend(call.agent.model.text().map(|model| format!("--model={model}")));
    let regional = value("GOOGLE_CLOUD_LOCATION").map(|location| format!("{location}-aiplatform"));
    let services = words("generativelanguage cloudcode-pa oauth2 aiplatform").into_iter().chain(regional);
    let mut launch = Launch {
        args,
        addresses: services.map(|service| format!("{service}.googleapis.com")).collect(),
        ..Launch::default()
    };
    for name in ["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT"] {
        // A project's file can choose the address, as it does for the user, but only `guardrail.network` opens it.
        launch.addresses.extend(if is_file_the_users { value(name) } else { variable(name) });
    }
    launch.env.extend(
        variables
            .iter()
            .filter(|(name, _)| variable(name).is_none())
            .map(|(name, value)| (name.clone(), value.clone())),
    );
    // Outside Vertex it reads its key only under this name.
    if let Some(key) = key.filter(|_| login == "gemini-api-key") {
        launch.set("GEMINI_API_KEY", key);
    }
    launch.set("GEMINI_CLI_HOME", call.seen_home);
    // `--skip-trust` comes too late for the project's settings.
    launch.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
    Ok(launch)
}

/// Its own variables in the `.env` file that it would load for the user, and whether that is outside the checkout.
fn own_variables(call: &Invocation) -> (BTreeMap<String, String>, bool) {
    let home = folder("GEMINI_CLI_HOME", "");
    let mut candidates =
        call.checkout.ancestors().chain([&*home]).flat_map(|dir| [dir.join(".gemini/.env"), dir.join(".env")]);
    let Some(file) = candidates.find(|file| file.is_file()) else { return Default::default() };
    let text = fs::read_to_string(&file).unwrap_or_default();
    let own = crate::secrets::variables_in(&text).filter(|(name, _)| PRESET.is_own_variable(call.agent, name));
    let is_in_checkout = file.starts_with(crate::project::Project::around(call.checkout).root);
    (own.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(), !is_in_checkout)
}

/// Its input includes what was cached, and its output leaves out thinking.
fn usage(input: &Value, cached: &Value, total: &Value) -> Tokens {
    let (input, cache_read) = (count(input), count(cached));
    Tokens {
        input: input.saturating_sub(cache_read),
        output: count(total).saturating_sub(input),
        cache_read,
        ..Tokens::default()
    }
}

fn read(event: &Value, meter: &mut Meter) {
    let (used, stats) = (&event["tokens"], &event["stats"]);
    match text(&event["type"]) {
        "gemini" if used.is_object() => {
            meter.request(
                event["id"].as_str(),
                event["model"].as_str(),
                usage(&used["input"], &used["cached"], &used["total"]),
                None,
            );
        }
        "tool_use" => meter.action = Some(action(text(&event["tool_name"]), &event["parameters"])),
        "result" => {
            meter.total(usage(&stats["input_tokens"], &stats["cached"], &stats["total_tokens"]), None);
            // Its router's requests are in no log, and `model` may be an alias such as "auto".
            let models = stats["models"].as_object().into_iter().flatten();
            let busiest = models.max_by_key(|(_, used)| count(&used["total_tokens"]));
            meter.model = busiest.map(|(name, _)| name.clone()).or(meter.model.take());
            let message = event["error"]["message"].as_str().unwrap_or("the model gave no usable reply");
            meter.api_error = (event["status"] == "error").then(|| ApiError::of(None, message));
        }
        _ => {}
    }
}
