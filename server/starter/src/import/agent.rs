//! The agent's call in a script: who is called, with which model, and with which prompt.

use super::trace::Step;
use super::values::FILE_MARK;
use super::{Import, code};
use loopspec_shell::{self as shell, Words};
use loopspec_spec::format::Preset;
use loopspec_spec::syntax::quote;
use loopspec_spec::{Files, join};

/// The agent CLIs that have no preset.
const OTHER_AGENTS: &str =
    "amp|aider|copilot|cursor-agent|goose|droid|qwen|kiro-cli|crush|agy|auggie|cline|pi|kimi|vibe|llm";
/// Programs that run another, which is named among their arguments.
const WRAPPERS: &str = "timeout|gtimeout|env|npx|bunx|sudo|docker|podman|nice|nohup|time|exec|stdbuf|setsid|\
                        caffeinate|uvx|script|xargs|parallel";
/// Options that a preset sets by itself, so that they need not be carried over.
const PRESET_OPTIONS: &[&str] = &[
    "--model",
    "--print",
    "--prompt",
    "--verbose",
    "--output-format",
    "--json",
    "--yolo",
    "--full-auto",
    "--permission-mode",
];
/// With one of these as its first argument, an agent CLI does no work on the project.
const NO_WORK: &[&str] = &["--version", "--help", "settings", "config", "login", "auth", "mcp", "doctor", "models"];
/// Options whose value is not the prompt.
const VALUED_OPTIONS: &[&str] = &[
    "--model",
    "--agent",
    "--output-format",
    "--permission-mode",
    "--allowedTools",
    "--disallowedTools",
    "--allowed-tools",
    "--add-dir",
    "--append-system-prompt",
    "--system-prompt",
    "--max-turns",
    "--mcp-config",
    "--settings",
    "--sandbox",
    "--mode",
    "--resume",
    "-c",
    "-C",
    "-o",
];

pub struct AgentCall<'a> {
    pub step: &'a Step,
    /// From the agent's own name on.
    pub words: Words,
}

impl<'a> AgentCall<'a> {
    pub fn of(step: &'a Step) -> Option<Self> {
        let words = inner_command(&step.words).unwrap_or_else(|| step.words.clone());
        let is_agent = |at: &usize| {
            let rest = words.from(*at);
            let program = rest.program();
            let is_own_script =
                *at == 0 && program.ends_with(".sh") && Preset::NAMES.iter().any(|name| program.contains(name));
            Preset::NAMES.contains(&program)
                || rest.is(OTHER_AGENTS)
                || rest.is("claude-code|gemini-cli")
                || is_own_script
        };
        let words_to_search = if words.is(WRAPPERS) { words.0.len() } else { 1 };
        let words = words.from((0..words_to_search).find(is_agent)?);
        if words.args().first().is_some_and(|first| NO_WORK.contains(&first.as_str())) {
            return None;
        }
        Some(Self { step, words })
    }

    fn preset(&self) -> Option<&str> {
        let program = self.words.program();
        let name = program.split('-').next()?;
        (Preset::NAMES.contains(&name) && !program.ends_with(".sh")).then_some(name)
    }

    /// The argument that is the prompt: a file's text, or else the longest that is a sentence or unknown.
    fn prompt_index(&self) -> Option<usize> {
        let words = &self.words.0;
        let is_model = |at: usize| words[at - 1] == "-m" && !self.words.is("aider");
        let candidates = (1..words.len())
            .filter(|&at| !VALUED_OPTIONS.contains(&&*words[at - 1]) && !is_model(at) && !words[at].starts_with("--"));
        let prompts =
            candidates.filter(|&at| words[at].contains([' ', '\n', FILE_MARK, '$']) || words[at].starts_with('@'));
        prompts
            .filter(|&at| !["$(cat -)", "$(cat)"].contains(&&*words[at]))
            .max_by_key(|&at| (words[at].contains(FILE_MARK), words[at].len()))
    }

    pub fn prompt(&self) -> String {
        let given = self.prompt_index().map(|at| self.words.0[at].clone());
        given.into_iter().chain(self.step.context.input.clone()).collect::<Vec<_>>().join("\n\n")
    }

    pub fn carry_agent(&self, import: &mut Import) {
        let line = Some(self.step.line);
        let prompt = self.prompt_index();
        let Some(preset) = self.preset() else {
            let word = |(at, word): (usize, &String)| {
                if Some(at) == prompt { "\"$(cat)\"".to_owned() } else { shell::quote(word) }
            };
            import.draft.set_agent(&self.words.0.iter().enumerate().map(word).collect::<Vec<_>>().join(" "), None);
            return import.note_not_carried(
                line,
                format!(
                    "{}'s host and key: name them in `guardrail.network` and `guardrail.env`",
                    code(self.words.program())
                ),
            );
        };
        import.draft.set_agent(preset, None);
        match self.words.value_of(&["--model", "-m"]).filter(|model| !model.is_empty()) {
            Some(model) if model.contains('$') => import
                .note_not_carried(line, format!("the model {}, which is known only when the script runs", code(model))),
            Some(model) => {
                import.draft.put("agent", "model", quote(model));
                import.draft.model = Some(model.to_owned());
            }
            None => {}
        }
        let mut others = Vec::new();
        for word in self.words.args() {
            let option = word.split(['=', ' ']).next().unwrap_or(word);
            if option.starts_with("--") && !option.starts_with("--dangerously") && !PRESET_OPTIONS.contains(&option) {
                others.push(code(option));
            }
        }
        if !others.is_empty() {
            import.note_not_carried(
                line,
                format!("the options {}: put those that you need in `agent.args`", others.join(", ")),
            );
        }
    }

    /// The first file of the prompt becomes the instructions' file, and its own words the instructions.
    pub fn carry_prompt(&self, files: &dyn Files, import: &mut Import) {
        let prompt = self.prompt();
        let line = Some(self.step.line);
        let mut pieces: Vec<_> = prompt.split(FILE_MARK).map(str::to_owned).collect();
        // Text and file names alternate. A file in the middle of a sentence leaves a mention of its name there.
        for at in (1..pieces.len().saturating_sub(1)).step_by(2) {
            if !pieces[at - 1].is_empty() && !pieces[at - 1].ends_with('\n') {
                pieces[at - 1] = format!("{}(see {})", pieces[at - 1], pieces[at]);
            }
        }
        let words: String = pieces.iter().step_by(2).cloned().collect();
        let named: Vec<_> = pieces.iter().skip(1).step_by(2).collect();
        let after_dollar = words.split('$').nth(1).unwrap_or_default();
        let has_unknown_part = after_dollar.starts_with(|c: char| c.is_ascii_alphanumeric() || "({".contains(c));
        let is_only_unknown =
            words.trim().starts_with('$') && (words.trim().starts_with("$(") || !words.trim().contains(' '));
        let mut is_carried = !words.trim().is_empty() && !is_only_unknown;
        if is_carried {
            import.draft.put("channels", "instructions", quote(words.trim()));
        }
        if has_unknown_part {
            import.note_not_carried(
                line,
                "what the script splices into the prompt at a `$`: pass it with `[[channels.data]]`",
            );
        }
        for file in &named {
            let beside = join(&self.step.dir, file).filter(|path| !file.starts_with("./") || files.exists(path));
            match beside.or(join("", file)).filter(|path| !path.contains('$')) {
                Some(path) if !import.draft.has("channels", "instructions_file") => {
                    import.draft.put("channels", "instructions_file", quote(&path));
                    is_carried = true;
                }
                Some(path) if files.exists(&path) => super::agent_loop::add_data(import, &path),
                _ => import.note_not_carried(
                    line,
                    format!("the prompt's file {}, which is not known to be in the repository", code(file)),
                ),
            }
        }
        if is_carried && !import.draft.has("goal", "objective") {
            import.draft.assume(
                "goal",
                "objective",
                quote("Carry out the instructions."),
                "the script's prompt holds the goal; one sentence of your own is better",
            );
        }
        let (is_sound, text) = match (named.first(), is_carried) {
            (Some(file), _) => (true, format!("the prompt is in {}", code(file))),
            (None, true) => (true, "the prompt is in the script".to_owned()),
            (None, false) => (false, "the prompt is known only when the script runs".to_owned()),
        };
        import.rate_slot("goal", is_sound, line, text);
        let is_mixed = named.len() > 1 || has_unknown_part;
        let text = if is_mixed {
            "the prompt is put together as the script runs, and the agent takes all of it for your instructions"
        } else {
            "one fixed prompt, with nothing spliced in"
        };
        import.rate_slot("channels", !is_mixed, line, text);
    }
}

/// The first command in the text that `eval` or `bash -c` is given.
fn inner_command(words: &Words) -> Option<Words> {
    let is_shell_with_text =
        |pair: &[String]| ["bash", "sh"].contains(&&*pair[0]) && ["-c", "-lc"].contains(&&*pair[1]);
    if !words.is("eval") && !words.0.windows(2).any(is_shell_with_text) {
        return None;
    }
    Some(shell::parse(words.0.last()?).commands.first()?.words.clone())
}
