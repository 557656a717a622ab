//! What a spec needs to know about each known agent CLI. The engine knows how to start it.

pub struct Facts {
    /// Pairs of a value of `model` (`""` if it is not set) and the full name of a model with the same price.
    pub aliases: &'static [(&'static str, &'static str)],
    /// The values that completion offers for `model`.
    pub models: &'static [&'static str],
    /// It reports its usage only when it exits.
    pub reports_late: bool,
    /// The environment variables from which it reads its model provider's key.
    pub keys: &'static [&'static str],
    /// The hosts that it must reach to log in and to call its model.
    pub hosts: &'static [&'static str],
}

/// For an agent that is given by `command`.
const UNKNOWN_AGENT: Facts = Facts {
    aliases: &[],
    models: &["claude-opus-5-5", "claude-sonnet-5-5", "gpt-5.5", "gemini-3.1-pro-preview"],
    reports_late: false,
    keys: &[],
    hosts: &[],
};

macro_rules! presets {
    ($(#[doc = $doc:literal] $preset:ident = $name:literal, $facts:expr;)+) => {
        choice!(Preset { $(#[doc = $doc] $preset = $name,)+ });

        choice!(Output {
            /// The command reports no usage.
            Text = "text",
            /// The command prints JSON lines, and each one with a `usage` object adds to the spend.
            Jsonl = "jsonl",
            $(#[doc = $doc] $preset = $name,)+
        });

        impl Preset {
            pub const NAMES: &[&str] = &[$($name),+];
            pub(crate) const ALL: &[Self] = &[$(Self::$preset),+];

            pub fn dialect(self) -> Output {
                match self { $(Self::$preset => Output::$preset,)+ }
            }
        }

        impl Output {
            pub fn facts(self) -> Facts {
                match self { $(Self::$preset => $facts,)+ Self::Text | Self::Jsonl => UNKNOWN_AGENT }
            }
        }
    };
}

presets! {
    /// Claude Code.
    Claude = "claude", Facts {
        aliases: &[("", "claude-opus-5-5"), ("opus", "claude-opus-5-5"), ("sonnet", "claude-sonnet-5-5"), ("haiku", "claude-haiku-4-5")],
        models: &["opus", "sonnet", "haiku"],
        reports_late: false,
        keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        hosts: &["api.anthropic.com", "claude.ai", "platform.claude.com"],
    };
    /// Codex CLI.
    Codex = "codex", Facts {
        aliases: &[("", "gpt-6.1-sol")],
        models: &["gpt-6.1-sol", "gpt-6.1-terra", "gpt-6-astra", "gpt-5.5"],
        reports_late: true,
        keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
        hosts: &["api.openai.com", "chatgpt.com", "auth.openai.com"],
    };
    /// Gemini CLI.
    Gemini = "gemini", Facts {
        aliases: &[
            ("", "gemini-3.1-pro-preview"), ("auto", "gemini-3.1-pro-preview"), ("pro", "gemini-3.1-pro-preview"),
            ("flash", "gemini-3.5-flash"), ("flash-lite", "gemini-3.1-flash-lite"),
        ],
        models: &["pro", "flash", "flash-lite", "gemini-3.1-pro-preview", "gemini-2.5-pro"],
        reports_late: true,
        keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        hosts: &[
            "generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com",
            "aiplatform.googleapis.com",
        ],
    };
    /// opencode.
    Opencode = "opencode", Facts {
        models: &["anthropic/claude-sonnet-5-5", "openai/gpt-5.5", "google/gemini-3.1-pro-preview"],
        aliases: &[],
        reports_late: false,
        keys: &[
            "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY",
            "OPENROUTER_API_KEY", "OPENCODE_API_KEY",
        ],
        hosts: &[
            "api.anthropic.com", "api.openai.com", "chatgpt.com", "auth.openai.com",
            "generativelanguage.googleapis.com", "openrouter.ai", "opencode.ai",
        ],
    };
}
