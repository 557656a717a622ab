//! Claude Code.

use std::collections::BTreeMap;

use anyhow::Result;
use loopspec_spec::prices::Tokens;
use serde_json::Value;

use super::*;

/// Variables that send it to another provider.
const SWITCHES: &[&str] = &[
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_GATEWAY",
    "ANTHROPIC_UNIX_SOCKET",
];

pub const PRESET: Preset = Preset {
    program: "claude",
    package: "@anthropic-ai/claude-code",
    tested: [2, 1, 358],
    login_advice: "set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`; \
                   on Linux, run `claude` and log in",
    keys: |_| Output::Claude.facts().keys.to_vec(),
    variables: &[
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_MODEL",
        "ANTHROPIC_SMALL_FAST_MODEL",
        "ANTHROPIC_DEFAULT_",
        "ANTHROPIC_CUSTOM_HEADERS",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    ],
    provider_advice,
    files: || {
        let names = ".credentials.json settings.json CLAUDE.md agents commands rules skills";
        files_in(&folder("CLAUDE_CONFIG_DIR", ".claude"), "", names)
    },
    // A subagent's requests are not on stdout.
    logs: "projects",
    launch,
    read,
    status_of_exit: |_| None,
};

fn launch(call: &Invocation) -> Result<Launch> {
    std::fs::write(call.home.join("instructions.md"), call.instructions)?;
    let mut args =
        words("-p --output-format stream-json --verbose --include-partial-messages --dangerously-skip-permissions");
    args.extend(["--append-system-prompt-file".to_owned(), format!("{}/instructions.md", call.seen_home)]);
    args.extend(call.agent.model.text().map(|model| format!("--model={model}")));
    // It knows the prices of its newest models, so its own cap backs up the runner's.
    if let Some(left) = call.dollars_left
        && call.agent.price.is_absent()
    {
        args.push(format!("--max-budget-usd={left}"));
    }
    let mut launch = Launch { args, ..keep_to_provider(call)? };
    launch.set("IS_SANDBOX", "1");
    launch.set("CLAUDE_CODE_MAX_RETRIES", "2");
    launch.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    launch.set("CLAUDE_CONFIG_DIR", call.seen_home);
    Ok(launch)
}

/// The `env` of the file in which it keeps its own state. The agent gets no copy of that file.
fn state_variables() -> Value {
    settings::read(&folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")).unwrap_or_default()["env"].clone()
}

/// What the user's files set, which overrides their environment.
fn configured_variables() -> BTreeMap<String, String> {
    let own = settings::read(&folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json")).unwrap_or_default();
    [&state_variables(), &own["env"]].into_iter().flat_map(variables_in).collect()
}

fn variables_in(env: &Value) -> impl Iterator<Item = (String, String)> {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    env.as_object().into_iter().flatten().map(move |(name, value)| (name.clone(), as_text(value)))
}

fn is_address(name: &str) -> bool {
    name.starts_with("ANTHROPIC_") && name.ends_with("BASE_URL")
}

fn provider_advice(spec: &Spec) -> Option<String> {
    let configured = configured_variables();
    let names_host = configured.keys().any(|name| is_address(name) && name != "ANTHROPIC_BASE_URL");
    let may_reach_provider = names_host || !spec.guardrail.network.is_empty() || !spec.guardrail.sandbox.get();
    SWITCHES.iter().find_map(|&name| match configured.get(name) {
        None => dropped_switch_advice("claude", name, spec),
        Some(value) if is_on(value) && !may_reach_provider => Some(format!(
            "{name} is set in your settings for `claude`, but the sandbox blocks that provider. List its host in \
             `guardrail.network`, and its variables in `guardrail.env`."
        )),
        Some(_) => None,
    })
}

/// Allows the hosts of the user's provider. Also removes other services' credentials from the copied settings, as
/// every shell command of the agent gets their `env`.
fn keep_to_provider(call: &Invocation) -> Result<Launch> {
    let configured = configured_variables();
    let is_chosen = |name: &str| configured.get(name).cloned().or(variable(name)).is_some_and(|value| is_on(&value));
    let is_on_aws =
        ["BEDROCK", "MANTLE", "ANTHROPIC_AWS"].iter().any(|name| is_chosen(&format!("CLAUDE_CODE_USE_{name}")));
    let is_needed = |key: &str| {
        let is_providers = key.starts_with("ANTHROPIC_") || (is_on_aws && key.starts_with("AWS_"));
        is_providers || key == "apiKeyHelper" || PRESET.is_own_variable(call.agent, key) || call.passed.contains(&key)
    };
    settings::narrow(&call.home.join("settings.json"), &is_needed)?;
    settings::narrow(&call.home.join(".credentials.json"), &|key| key == "claudeAiOauth")?;

    let mut launch = Launch { addresses: default_hosts(Output::Claude), ..Launch::default() };
    let mut in_state = state_variables();
    settings::remove_credentials(&mut in_state, "", &is_needed);
    launch.env.extend(variables_in(&in_state));
    launch.addresses.extend(variable("ANTHROPIC_BASE_URL"));
    let mut variables = Vec::new();
    for arg in call.agent.args.texts() {
        if let Ok(inline_settings) = settings::parse_json(arg.trim_start_matches("--settings=")) {
            variables.extend(variables_in(&inline_settings["env"]));
        }
    }
    variables.extend(configured);
    launch.addresses.extend(variables.into_iter().filter(|(name, _)| is_address(name)).map(|(_, url)| url));
    Ok(launch)
}

fn usage(usage: &Value) -> Tokens {
    let names = ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    Tokens { kept_an_hour: count(&usage["cache_creation"]["ephemeral_1h_input_tokens"]), ..tokens(usage, names) }
}

fn read(event: &Value, meter: &mut Meter) {
    let inner = &event["event"];
    let message = if event["type"] == "assistant" { &event["message"] } else { &inner["message"] };
    // The same request is reported many times, at first with a placeholder for its output.
    if message["usage"].is_object() && message["model"] != "<synthetic>" {
        meter.request(message["id"].as_str(), message["model"].as_str(), usage(&message["usage"]), None);
        meter.streaming_request = text(&message["id"]).to_owned();
    }
    for block in message["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "tool_use") {
        meter.actions.push(action(text(&block["name"]), &block["input"]));
    }
    if event["type"] == "assistant" {
        let blocks = message["content"].as_array().into_iter().flatten();
        meter.actions.extend(blocks.filter_map(|block| block["text"].as_str()).map(str::to_owned));
    }
    match text(&event["type"]) {
        "stream_event" if inner["type"] == "message_delta" => {
            let id = event["api_message_id"].as_str().unwrap_or(&meter.streaming_request).to_owned();
            meter.request(Some(&id), None, usage(&inner["usage"]), None);
        }
        "rate_limit_event" if event["rate_limit_info"]["status"] == "rejected" => {
            meter.resumes_at = event["rate_limit_info"]["resetsAt"].as_f64();
        }
        "system" if event["subtype"] == "api_retry" => read_retry(event, meter),
        "result" => read_result(event, meter),
        _ => {}
    }
}

/// If it would sleep for long at a rate limit, the runner stops it and does the waiting.
fn read_retry(event: &Value, meter: &mut Meter) {
    let delay_ms = count(&event["retry_delay_ms"]);
    if event["error_status"] == 429 && delay_ms > 10_000 {
        let now_ms = jiff::Timestamp::now().as_millisecond();
        meter.resumes_at = Some((now_ms as f64 + delay_ms as f64) / 1e3);
        meter.give_up(ApiError::Limit);
    }
}

fn read_result(event: &Value, meter: &mut Meter) {
    let names = ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
    let mut total = Tokens::default();
    for (_, used) in event["modelUsage"].as_object().into_iter().flatten() {
        total = total.combine(tokens(used, names), u64::saturating_add);
    }
    meter.total(total, event["total_cost_usd"].as_f64());
    meter.has_stopped_itself |= event["subtype"] == "error_max_budget_usd";
    let is_api_error = event["is_error"] == true && event["subtype"] == "success";
    meter.api_error = is_api_error.then(|| ApiError::of(event["api_error_status"].as_u64(), text(&event["result"])));
}
