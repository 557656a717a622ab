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
    keys: |_| vec!["CODEX_API_KEY", "OPENAI_API_KEY"],
    variables: &["OPENAI_BASE_URL", "OPENAI_ORG", "OPENAI_PROJECT"],
    hosts: |_| words("api.openai.com chatgpt.com auth.openai.com"),
    files,
    // Stdout has usage only at the end, and none of the subagents'.
    logs: "sessions",
    launch,
    read,
    status_of_exit: |_| None,
};

fn files() -> Vec<(PathBuf, String)> {
    let dir = folder("CODEX_HOME", ".codex");
    let names = fs::read_dir(&dir).into_iter().flatten().flatten().flat_map(|entry| entry.file_name().into_string());
    let profiles = names.filter(|name| name.ends_with(".config.toml")).map(|name| (dir.join(&name), name));
    let known = files_in(&dir, "", "auth.json config.toml AGENTS.md AGENTS.override.md rules skills");
    known.into_iter().chain(profiles).collect()
}

fn launch(call: &Call) -> Result<Launch> {
    let own = |name: &str| fs::read_to_string(call.home.join(name)).unwrap_or_default();
    let args = call.agent.args.texts().flat_map(|arg| arg.split('='));
    let profile = args.skip_while(|arg| !["-p", "--profile"].contains(arg)).nth(1);
    let layers = [own("config.toml"), profile.map(|name| own(&format!("{name}.config.toml"))).unwrap_or_default()];
    let top_level = layers.iter().flat_map(|text| text.lines().take_while(|line| !line.trim_start().starts_with('[')));
    let settings: Vec<_> = top_level.chain(call.agent.args.texts()).filter_map(|line| line.split_once('=')).collect();
    let setting = |name: &str| {
        let value = settings.iter().rfind(|(key, _)| key.trim() == name)?.1;
        value.trim().trim_start_matches(['"', '\'']).split(['"', '\'']).next().map(str::to_owned)
    };
    // A login shell would reset PATH.
    let mut overrides =
        vec!["allow_login_shell=false".to_owned(), format!("developer_instructions={}", quote(call.instructions))];
    // The built-in provider sleeps in silence at a rate limit, and its retries can't be set. A twin's can.
    let provider = setting("model_provider").filter(|name| name != "openai").unwrap_or_else(|| {
        let base = setting("openai_base_url").or(std::env::var("OPENAI_BASE_URL").ok());
        let base = base.map(|url| format!(",base_url={}", quote(&url))).unwrap_or_default();
        overrides.push(format!(
            "model_providers.loopspec={{name=\"OpenAI\",wire_api=\"responses\",requires_openai_auth=true,{BILLING}{base}}}"
        ));
        overrides.push("model_provider=\"loopspec\"".to_owned());
        "loopspec".to_owned()
    });
    // Its own default is its newest model, whose price may not be known. Any other choice overrides this file.
    let needs_price = call.counts_dollars && call.agent.price.is_absent() && provider == "loopspec";
    if let Some(priced) = call.agent.likely_model().filter(|_| needs_price && setting("model").is_none()) {
        fs::write(call.home.join("config.toml"), format!("model = {}\n{}", quote(priced), layers[0]))?;
    }
    if !["ollama", "lmstudio"].contains(&&*provider) {
        overrides.extend(
            ["request_max_retries=0", "stream_max_retries=2"]
                .map(|limit| format!("model_providers.{provider}.{limit}")),
        );
    }
    let mut args =
        words("exec --json --dangerously-bypass-approvals-and-sandbox --disable unbounded_connection_retries");
    args.extend(overrides.into_iter().flat_map(|setting| ["-c".to_owned(), setting]));
    args.extend(call.agent.model.text().map(|model| format!("--model={model}")));
    let key = std::env::var("OPENAI_API_KEY")
        .ok()
        .filter(|_| !PRESET.has_login() && std::env::var_os("CODEX_API_KEY").is_none());
    Ok(Launch {
        args,
        env: [("CODEX_HOME", call.seen_home.to_owned())]
            .into_iter()
            .chain(key.map(|key| ("CODEX_API_KEY", key)))
            .collect(),
    })
}

/// Its input includes what was cached.
fn usage(usage: &Value) -> Tokens {
    let all = tokens(usage, ["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"]);
    Tokens { input: all.input.saturating_sub(all.cache_read).saturating_sub(all.cache_write), ..all }
}

fn read(event: &Value, meter: &mut Meter) {
    let (payload, item) = (&event["payload"], &event["item"]);
    match text(&event["type"]) {
        "token_usage_record" => {
            meter.request(payload["response_id"].as_str(), payload["model"].as_str(), usage(&payload["usage"]), None)
        }
        "turn.completed" => meter.total(usage(&event["usage"]), None),
        "item.started" => meter.action = Some(action(text(&item["type"]).trim_end_matches("_execution"), item)),
        // It tries again after these, which is of use only for a passing fault.
        "error" => match Trouble::of(None, text(&event["message"])) {
            Trouble::Limit => meter.give_up(Trouble::Limit),
            _ => meter.action = Some(text(&event["message"]).to_owned()),
        },
        "turn.failed" => meter.trouble = Some(Trouble::of(None, text(&event["error"]["message"]))),
        _ => {}
    }
}
