//! The agent's call in a script: who is called, with which model, and with which prompt.

use super::trace::Step;
use super::values::FILE_MARK;
use super::{Import, code};
use loopspec_shell::{self as shell, Words};
use loopspec_spec::format::Preset;
use loopspec_spec::syntax::quote;
use loopspec_spec::{Files, join};

const OTHERS: &str = "amp|aider|copilot|cursor-agent|goose|droid|qwen|kiro-cli|crush|agy|auggie|cline|pi|kimi|vibe|llm";
const NO_WORK: &[&str] = &["--version", "--help", "settings", "config", "login", "auth", "mcp", "doctor", "models"];
/// Options whose value is not the prompt.
const VALUED: &[&str] = &[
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

pub struct Call<'a> {
    pub step: &'a Step,
    /// From the agent's own name on.
    pub words: Words,
}

impl<'a> Call<'a> {
    pub fn of(step: &'a Step) -> Option<Self> {
        let is_runner = step.words.is("eval")
            || step
                .words
                .0
                .windows(2)
                .any(|pair| ["bash", "sh"].contains(&&*pair[0]) && ["-c", "-lc"].contains(&&*pair[1]));
        let inner = step
            .words
            .0
            .last()
            .filter(|_| is_runner)
            .and_then(|text| Some(shell::parse(text).commands.first()?.words.clone()));
        let words = inner.unwrap_or_else(|| step.words.clone());
        let is_wrapper = words.is(
            "timeout|gtimeout|env|npx|bunx|sudo|docker|podman|nice|nohup|time|exec|stdbuf|setsid|caffeinate|uvx|script|xargs|parallel",
        );
        let is_agent = |at: &usize| {
            let rest = words.from(*at);
            let is_own_script = *at == 0
                && rest.program().ends_with(".sh")
                && Preset::NAMES.iter().any(|name| rest.program().contains(name));
            Preset::NAMES.contains(&rest.program())
                || rest.is(OTHERS)
                || rest.is("claude-code|gemini-cli")
                || is_own_script
        };
        let words = words.from((0..if is_wrapper { words.0.len() } else { 1 }).find(is_agent)?);
        words.args().first().is_none_or(|first| !NO_WORK.contains(&&**first)).then_some(Self { step, words })
    }

    fn preset(&self) -> Option<&str> {
        self.words
            .program()
            .split('-')
            .next()
            .filter(|name| Preset::NAMES.contains(name) && !self.words.program().ends_with(".sh"))
    }

    /// The argument that is the prompt: a file's text, or else the longest that is a sentence or unknown.
    fn prompt_index(&self) -> Option<usize> {
        let words = &self.words.0;
        let is_model = |at: usize| words[at - 1] == "-m" && !self.words.is("aider");
        let candidates = (1..words.len())
            .filter(|&at| !VALUED.contains(&&*words[at - 1]) && !is_model(at) && !words[at].starts_with("--"));
        let prompts =
            candidates.filter(|&at| words[at].contains([' ', '\n', FILE_MARK, '$']) || words[at].starts_with('@'));
        prompts
            .filter(|&at| !["$(cat -)", "$(cat)"].contains(&&*words[at]))
            .max_by_key(|&at| (words[at].contains(FILE_MARK), words[at].len()))
    }

    pub fn prompt(&self) -> String {
        let given = self.prompt_index().map(|at| self.words.0[at].clone());
        given.into_iter().chain(self.step.place.input.clone()).collect::<Vec<_>>().join("\n\n")
    }

    pub fn carry_agent(&self, import: &mut Import) {
        let (line, prompt) = (Some(self.step.line), self.prompt_index());
        let Some(preset) = self.preset() else {
            let word = |(at, word): (usize, &String)| {
                if Some(at) == prompt { "\"$(cat)\"".to_owned() } else { shell::quote(word) }
            };
            import.draft.set_agent(&self.words.0.iter().enumerate().map(word).collect::<Vec<_>>().join(" "), None);
            return import.leave(
                line,
                format!(
                    "{}'s host and key: name them in `guardrail.network` and `guardrail.env`",
                    code(self.words.program())
                ),
            );
        };
        import.draft.set_agent(preset, None);
        match self.words.value_of(&["--model", "-m"]).filter(|model| !model.is_empty()) {
            Some(model) if model.contains('$') => {
                import.leave(line, format!("the model {}, which is known only when the script runs", code(model)))
            }
            Some(model) => {
                import.draft.put("agent", "model", quote(model));
                import.draft.model = Some(model.to_owned());
            }
            None => {}
        }
        let is_the_presets = |option: &str| {
            [
                "--model",
                "--print",
                "--prompt",
                "--verbose",
                "--output-format",
                "--json",
                "--yolo",
                "--full-auto",
                "--permission-mode",
            ]
            .contains(&option)
                || option.starts_with("--dangerously")
        };
        let options = self
            .words
            .args()
            .iter()
            .filter_map(|word| word.split(['=', ' ']).next())
            .filter(|word| word.starts_with("--"));
        let others: Vec<_> = options.filter(|option| !is_the_presets(option)).map(code).collect();
        if !others.is_empty() {
            import.leave(line, format!("the options {}: put those that you need in `agent.args`", others.join(", ")));
        }
    }

    /// The first file of the prompt becomes the instructions' file, and its own words the instructions.
    pub fn carry_prompt(&self, files: &dyn Files, import: &mut Import) {
        let (prompt, line) = (self.prompt(), Some(self.step.line));
        let mut pieces: Vec<_> = prompt.split(FILE_MARK).map(str::to_owned).collect();
        // In the middle of a sentence, a file's place must still be told.
        for at in (1..pieces.len().saturating_sub(1)).step_by(2) {
            if !pieces[at - 1].is_empty() && !pieces[at - 1].ends_with('\n') {
                pieces[at - 1] = format!("{}(see {})", pieces[at - 1], pieces[at]);
            }
        }
        let (words, named): (String, Vec<_>) =
            (pieces.iter().step_by(2).cloned().collect(), pieces.iter().skip(1).step_by(2).collect());
        let unknown = |text: &str| {
            text.split('$')
                .nth(1)
                .filter(|rest| rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "({".contains(c)))
                .is_some()
        };
        let is_only_unknown =
            words.trim().starts_with('$') && (words.trim().starts_with("$(") || !words.trim().contains(' '));
        let mut is_carried = !words.trim().is_empty() && !is_only_unknown;
        if is_carried {
            import.draft.put("channels", "instructions", quote(words.trim()));
        }
        if unknown(&words) {
            import.leave(
                line,
                "what the script splices into the prompt at a `$`: nothing is interpolated, so use `[[channels.data]]`",
            );
        }
        for file in &named {
            let beside = join(&self.step.dir, file).filter(|path| !file.starts_with("./") || files.exists(path));
            match beside.or(join("", file)).filter(|path| !path.contains('$')) {
                Some(path) if !import.draft.has("channels", "instructions_file") => {
                    import.draft.put("channels", "instructions_file", quote(&path));
                    is_carried = true;
                }
                Some(path) if files.exists(&path) => super::reading::add_data(import, &path),
                _ => import.leave(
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
        import.judge("goal", is_sound, line, text);
        let is_mixed = named.len() > 1 || unknown(&words);
        import.judge(
            "channels",
            !is_mixed,
            line,
            if is_mixed {
                "the prompt is put together as the script runs, and all of it counts as your own orders"
            } else {
                "one fixed prompt, with nothing spliced in"
            },
        );
    }
}
