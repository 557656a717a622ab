//! Gemini CLI.

use std::fs;

use anyhow::{Context, Result};
use loopspec_spec::prices::Tokens;
use serde_json::{Value, json};

use super::*;

pub const PRESET: Preset = Preset {
    program: "gemini",
    package: "@google/gemini-cli",
    tested: [0, 72, 0],
    login_advice: "run `gemini` and log in, or set GEMINI_API_KEY",
    keys: |_| vec!["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    variables: &["GEMINI_MODEL", "GOOGLE_GEMINI_", "GOOGLE_GENAI_", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"],
    hosts: |_| {
        let regional = std::env::var("GOOGLE_CLOUD_LOCATION").map(|location| format!("{location}-aiplatform"));
        let services = words("generativelanguage cloudcode-pa oauth2 aiplatform").into_iter().chain(regional);
        services.map(|service| format!("{service}.googleapis.com")).collect()
    },
    files: || {
        let names = "oauth_creds.json google_accounts.json settings.json .env GEMINI.md commands skills";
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

fn launch(call: &Call) -> Result<Launch> {
    let dir = call.home.join(".gemini");
    fs::create_dir_all(&dir)?;
    let own = |name: &str| fs::read_to_string(dir.join(name)).unwrap_or_default();
    // Its global context file joins the system prompt, which GEMINI_SYSTEM_MD would replace.
    fs::write(dir.join("GEMINI.md"), format!("{}\n\n{}", own("GEMINI.md"), call.instructions))?;
    let text = Some(own("settings.json")).filter(|text| !text.trim().is_empty()).unwrap_or("{}".to_owned());
    let uncommented = json_comments::StripComments::new(text.trim_start_matches('\u{feff}').as_bytes());
    let mut settings =
        serde_json::from_reader(uncommented).context("your ~/.gemini/settings.json is not valid JSON")?;
    let key = ["GEMINI_API_KEY", "GOOGLE_API_KEY"].into_iter().find_map(|name| std::env::var(name).ok());
    let login = match () {
        _ if uses_vertex() => "vertex-ai",
        _ if PRESET.has_login() && std::env::var_os("GEMINI_API_KEY").is_none() => "oauth-personal",
        _ => "gemini-api-key",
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
    // Outside Vertex it reads its key only under this name.
    let key = key.filter(|_| login == "gemini-api-key").map(|key| ("GEMINI_API_KEY", key));
    // `--skip-trust` comes too late for the project's settings.
    let fixed = [("GEMINI_CLI_HOME", call.seen_home.to_owned()), ("GEMINI_CLI_TRUST_WORKSPACE", "true".to_owned())];
    Ok(Launch { args, env: key.into_iter().chain(fixed).collect() })
}

fn uses_vertex() -> bool {
    std::env::var_os("GOOGLE_GENAI_USE_VERTEXAI").is_some_and(|value| value == "true")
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
            meter.trouble = (event["status"] == "error").then(|| Trouble::of(None, message));
        }
        _ => {}
    }
}
