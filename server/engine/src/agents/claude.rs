//! Claude Code.

use anyhow::Result;
use loopspec_spec::prices::Tokens;
use serde_json::Value;

use super::*;

pub const PRESET: Preset = Preset {
    program: "claude",
    package: "@anthropic-ai/claude-code",
    tested: [2, 1, 358],
    login_advice: "set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`; on Linux, run `claude` and log in",
    keys: |_| vec!["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    variables: &[
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_MODEL",
        "ANTHROPIC_SMALL_FAST_MODEL",
        "ANTHROPIC_DEFAULT_",
        "ANTHROPIC_CUSTOM_HEADERS",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    ],
    other_providers: &[
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_VERTEX",
        "CLAUDE_CODE_USE_FOUNDRY",
        "CLAUDE_CODE_USE_MANTLE",
        "CLAUDE_CODE_USE_ANTHROPIC_AWS",
        "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
        "CLAUDE_CODE_USE_GATEWAY",
        "ANTHROPIC_UNIX_SOCKET",
    ],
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

fn launch(call: &Call) -> Result<Launch> {
    std::fs::write(call.home.join("instructions.md"), call.instructions)?;
    let mut args =
        words("-p --output-format stream-json --verbose --include-partial-messages --dangerously-skip-permissions");
    args.extend(["--append-system-prompt-file".to_owned(), format!("{}/instructions.md", call.seen_home)]);
    args.extend(call.agent.model.text().map(|model| format!("--model={model}")));
    // It knows the prices of its newest models. Its own count is a second line of defence.
    args.extend(
        call.dollars_left.filter(|_| call.agent.price.is_absent()).map(|left| format!("--max-budget-usd={left}")),
    );
    let mut launch = Launch { args, addresses: addresses(call)?, ..Launch::default() };
    launch.set("IS_SANDBOX", "1");
    launch.set("CLAUDE_CODE_MAX_RETRIES", "2");
    launch.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    launch.set("CLAUDE_CONFIG_DIR", call.seen_home);
    Ok(launch)
}

/// Also takes other services' credentials out of its settings, whose `env` every shell command gets.
fn addresses(call: &Call) -> Result<Vec<String>> {
    let path = call.home.join("settings.json");
    let whole = settings::read(&path)?;
    let is_on = |name: &str| !whole["env"][name].is_null() || variable(name).is_some();
    let is_on_aws = ["BEDROCK", "MANTLE", "ANTHROPIC_AWS"].iter().any(|name| is_on(&format!("CLAUDE_CODE_USE_{name}")));
    let is_needed = |key: &str| {
        let is_providers = key.starts_with("ANTHROPIC_") || (is_on_aws && key.starts_with("AWS_"));
        is_providers || key == "apiKeyHelper" || PRESET.is_own_variable(call.agent, key) || call.passed.contains(&key)
    };
    let own = settings::narrow(&path, &is_needed)?;
    settings::narrow(&call.home.join(".credentials.json"), &|key| key == "claudeAiOauth")?;

    let mut addresses = words("api.anthropic.com claude.ai platform.claude.com");
    addresses.extend(variable("ANTHROPIC_BASE_URL"));
    let inline =
        call.agent.args.texts().filter_map(|arg| settings::parse_json(arg.trim_start_matches("--settings=")).ok());
    for layer in inline.chain([own]) {
        let is_address = |name: &str| name.starts_with("ANTHROPIC_") && name.ends_with("BASE_URL");
        let named = settings::strings(&layer["env"]).into_iter().filter(|(name, _)| is_address(name));
        addresses.extend(named.map(|(_, url)| url.to_owned()));
    }
    Ok(addresses)
}

fn usage(usage: &Value) -> Tokens {
    let names = ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    Tokens { kept_an_hour: count(&usage["cache_creation"]["ephemeral_1h_input_tokens"]), ..tokens(usage, names) }
}

fn read(event: &Value, meter: &mut Meter) {
    let inner = &event["event"];
    let message = if event["type"] == "assistant" { &event["message"] } else { &inner["message"] };
    // The same request is told of many times, at first with a placeholder for its output.
    if message["usage"].is_object() && message["model"] != "<synthetic>" {
        meter.request(message["id"].as_str(), message["model"].as_str(), usage(&message["usage"]), None);
        meter.current = text(&message["id"]).to_owned();
    }
    for block in message["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "tool_use") {
        meter.action = Some(action(text(&block["name"]), &block["input"]));
    }
    match text(&event["type"]) {
        "stream_event" if inner["type"] == "message_delta" => {
            let id = event["api_message_id"].as_str().unwrap_or(&meter.current).to_owned();
            meter.request(Some(&id), None, usage(&inner["usage"]), None);
        }
        "rate_limit_event" if event["rate_limit_info"]["status"] == "rejected" => {
            meter.resumes_at = event["rate_limit_info"]["resetsAt"].as_f64();
        }
        "system"
            if event["subtype"] == "api_retry"
                && event["error_status"] == 429
                && count(&event["retry_delay_ms"]) > 10_000 =>
        {
            meter.resumes_at =
                Some((jiff::Timestamp::now().as_millisecond() as f64 + count(&event["retry_delay_ms"]) as f64) / 1e3);
            meter.give_up(Trouble::Limit);
        }
        "result" => {
            let models = event["modelUsage"].as_object().into_iter().flat_map(|models| models.values());
            let each = models.map(|model| {
                tokens(model, ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"])
            });
            meter.total(
                each.fold(Tokens::default(), |sum, model| sum.combine(model, u64::saturating_add)),
                event["total_cost_usd"].as_f64(),
            );
            meter.has_stopped_itself |= event["subtype"] == "error_max_budget_usd";
            let is_api_error = event["is_error"] == true && event["subtype"] == "success";
            meter.trouble =
                is_api_error.then(|| Trouble::of(event["api_error_status"].as_u64(), text(&event["result"])));
        }
        _ => {}
    }
}
