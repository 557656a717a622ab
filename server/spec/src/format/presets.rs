//! What a spec needs to know of each known agent CLI. How it is started is the engine's business.

pub struct Facts {
    /// A value of `model`, or `""` for none, and a model of that price.
    pub aliases: &'static [(&'static str, &'static str)],
    /// Those to offer for `model`.
    pub models: &'static [&'static str],
    /// Its stdout tells of usage only at its end.
    pub reports_late: bool,
}

const ANY: Facts = Facts {
    aliases: &[],
    models: &["claude-opus-5-5", "claude-sonnet-5-5", "gpt-5.5", "gemini-3.1-pro-preview"],
    reports_late: false,
};

macro_rules! presets {
    ($(#[doc = $doc:literal] $preset:ident = $name:literal, $facts:expr;)+) => {
        choice!(Preset { $(#[doc = $doc] $preset = $name,)+ });

        choice!(Output {
            /// It reports no usage.
            Text = "text",
            /// Each stdout line with a `usage` object adds to the spend.
            Jsonl = "jsonl",
            $(#[doc = $doc] $preset = $name,)+
        });

        impl Preset {
            pub const NAMES: &[&str] = &[$($name),+];

            pub fn dialect(self) -> Output {
                match self { $(Self::$preset => Output::$preset,)+ }
            }
        }

        impl Output {
            pub fn facts(self) -> Facts {
                match self { $(Self::$preset => $facts,)+ Self::Text | Self::Jsonl => ANY }
            }
        }
    };
}

presets! {
    /// Claude Code.
    Claude = "claude", Facts {
        aliases: &[("", "claude-opus-5-5"), ("opus", "claude-opus-5-5"), ("sonnet", "claude-sonnet-5-5")],
        models: &["opus", "sonnet", "claude-haiku-4-5"],
        ..ANY
    };
    /// Codex CLI.
    Codex = "codex", Facts {
        aliases: &[("", "gpt-6.1-sol")],
        models: &["gpt-6.1-sol", "gpt-6.1-terra", "gpt-6-astra", "gpt-5.5"],
        reports_late: true,
    };
    /// Gemini CLI.
    Gemini = "gemini", Facts {
        aliases: &[
            ("", "gemini-3.1-pro-preview"), ("auto", "gemini-3.1-pro-preview"), ("pro", "gemini-3.1-pro-preview"),
            ("flash", "gemini-3.5-flash"), ("flash-lite", "gemini-3.1-flash-lite"),
        ],
        models: &["pro", "flash", "flash-lite", "gemini-3.1-pro-preview", "gemini-2.5-pro"],
        reports_late: true,
    };
    /// opencode.
    Opencode = "opencode", Facts {
        models: &["anthropic/claude-sonnet-5-5", "openai/gpt-5.5", "google/gemini-3.1-pro-preview"],
        ..ANY
    };
}
