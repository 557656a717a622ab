//! What a traced script does about each slot.

use std::collections::HashSet;

use super::agent::AgentCall;
use super::trace::{Step, Trace};
use super::values::FILE_MARK;
use super::{Import, code};
use loopspec_shell::Words;
use loopspec_spec::syntax::quote;
use loopspec_stacks::{Files, join, tools};

const TASK_LISTS: &[&str] = &["prd", "plan", "todo", "task", "tasks", "backlog", "stories", "features"];
const NOTES: &[&str] = &["progress", "notes", "context", "learnings", "memory"];
/// Commands that only work on text or steer the script.
const GLUE: &str = "test|break|continue|exit|return|shift|local|read|grep|sed|awk|tr|cut|jq|seq|basename|dirname|\
                    mktemp|cd|false|command|bc|expr|tput|clear|ls|unset|eval|printf|uniq|find|stat|timeout";

/// The loop in which a script calls its agent.
pub struct AgentLoop<'a> {
    pub trace: &'a Trace,
    pub call: &'a AgentCall<'a>,
    /// The steps of one round of the loop, in order, without those that are never reached.
    pub round: Vec<&'a Step>,
    pub files: &'a dyn Files,
    /// The commands that have been accounted for, by their place in the script.
    pub handled: HashSet<usize>,
}

pub fn read(trace: &Trace, files: &dyn Files, import: &mut Import) -> Result<(), String> {
    let calls: Vec<_> = trace.steps.iter().filter_map(AgentCall::of).collect();
    let looped = calls.iter().filter(|call| !call.step.context.loops.is_empty());
    let Some(call) = looped.min_by_key(|call| (call.step.context.is_unreachable, call.step.context.loops.len())) else {
        return Err(why_there_is_no_loop(calls.first()));
    };
    let is_reached = |step: &Step| !step.context.is_unreachable || call.step.context.is_unreachable;
    let is_in_loop = |step: &Step| step.context.loops.first() == call.step.context.loops.first();
    let round = trace.steps.iter().filter(|step| is_reached(step) && is_in_loop(step)).collect();
    let mut agent_loop =
        AgentLoop { trace, call, round, files, handled: calls.iter().map(|call| call.step.start).collect() };
    let others: std::collections::BTreeMap<_, _> =
        calls.iter().map(|other| (other.step.line, other.words.program())).collect();
    for (line, program) in others.into_iter().filter(|(line, _)| *line != call.step.line) {
        import.note_not_carried(
            Some(line),
            format!("another call, of {}: a loop has one agent and one prompt", code(program)),
        );
    }
    call.carry_agent(import);
    call.carry_prompt(files, import);
    let check = agent_loop.checks(import);
    agent_loop.stop(import, check);
    agent_loop.backstop(import);
    agent_loop.queue(import);
    agent_loop.data_and_state(import);
    agent_loop.gate(import);
    agent_loop.pace(import);
    agent_loop.safeguards(import);
    agent_loop.leftovers(import);
    Ok(())
}

pub fn add_data(import: &mut Import, path: &str) {
    let pair = format!("file = {}", quote(path));
    let mut lines = import.draft.tables.iter().flat_map(|(_, lines)| lines);
    if !lines.any(|line| line.pair.ends_with(&pair)) {
        import.draft.put("channels.data", "name", quote(path));
        import.draft.put("channels.data", "file", quote(path));
    }
}

fn why_there_is_no_loop(first_call: Option<&AgentCall>) -> String {
    let Some(call) = first_call else {
        return "no call of a known agent was found in it; `loopspec init` starts from the project instead".to_owned();
    };
    let line = call.step.line;
    format!(
        "its agent is called at line {line}, but in no loop; for a list of items, run `loopspec init` and add a \
         `[queue]`"
    )
}

/// Whether one of the words in the file's name is among `names`.
fn is_called(path: &str, names: &[&str]) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    !name.contains("prompt") && name.split(|c: char| !c.is_alphabetic()).any(|word| names.contains(&word))
}

pub fn number(word: &str) -> Option<u64> {
    word.trim_matches(|c: char| "\"');}]".contains(c)).parse().ok()
}

impl<'a> AgentLoop<'a> {
    pub fn find(&self, is_meant: impl Fn(&Step) -> bool) -> Option<&'a Step> {
        self.round.iter().copied().find(|step| is_meant(step))
    }

    pub fn loop_line(&self) -> Option<usize> {
        Some(self.trace.loops[self.call.step.context.loops[0]].line)
    }

    /// A list that the script steps through becomes a queue.
    fn queue(&self, import: &mut Import) {
        let shell_loop = &self.trace.loops[self.call.step.context.loops[0]];
        let reads_lines = shell_loop.head.contains("read");
        let counts = ["seq", "..", "((", " in 1 "].iter().any(|mark| shell_loop.head.contains(mark));
        let input_file = shell_loop.input.as_ref().and_then(|input| join("", input.trim_matches(FILE_MARK)));
        if reads_lines
            && let Some(path) = input_file
            && !path.contains(['$', ' '])
        {
            import.draft.put("queue", "file", quote(&path));
            import.draft.assume("queue", "max_items", 50, "the list has no more items than this");
        } else if reads_lines || (shell_loop.head.starts_with("for") && !counts) {
            let text = "the list that the loop steps through: give it to `[queue]` as a `file` or a `run`";
            import.note_not_carried(Some(shell_loop.line), text);
        }
    }

    /// The text files that the script's variables, its loop and its prompt name, each with its line.
    fn mentioned_files(&self, prompt: &str) -> Vec<(String, usize)> {
        let mut texts: Vec<_> = self.trace.values.iter().map(|(value, line)| (value.as_str(), *line)).collect();
        for step in &self.round {
            texts.extend(step.words.args().iter().map(|word| (word.as_str(), step.line)));
        }
        texts.push((prompt, self.call.step.line));
        let mut files = Vec::new();
        for (text, line) in texts {
            for word in text.split(|c: char| c.is_whitespace() || c == FILE_MARK || "`'\"@(),:".contains(c)) {
                let word = word.trim_end_matches('.');
                let is_text_file = [".md", ".json", ".txt"].iter().any(|ending| word.ends_with(ending));
                if is_text_file
                    && !word.contains('$')
                    && let Some(path) = join("", word)
                {
                    files.push((path, line));
                }
            }
        }
        files
    }

    /// Task lists and notes that the agent works from become data.
    fn data_and_state(&self, import: &mut Import) {
        let prompt = self.call.prompt();
        let mentions = self.mentioned_files(&prompt);
        let mut seen = HashSet::new();
        for (path, line) in &mentions {
            let is_task_list = is_called(path, TASK_LISTS);
            if !(is_task_list || is_called(path, NOTES)) || !seen.insert(path) {
                continue;
            }
            if self.files.exists(path) {
                add_data(import, path);
            } else if is_task_list {
                import.note_not_carried(
                    Some(*line),
                    format!("the task list {}, which is not in the repository", code(path)),
                );
            }
        }
        if let Some((path, line)) = mentions.iter().find(|(path, _)| is_called(path, NOTES)) {
            import.rate_slot(
                "state",
                false,
                Some(*line),
                format!("notes in {}, which grow without a limit", code(path)),
            );
        } else if prompt.contains('$') || prompt.matches(FILE_MARK).count() > 2 {
            let text = "the next round gets only what is spliced into the prompt, with no limit on its size";
            import.rate_slot("state", false, Some(self.call.step.line), text);
        } else {
            import.rate_slot("state", false, None, "the script tells the next round nothing, not even what failed");
        }
    }

    fn pace(&mut self, import: &mut Import) {
        let pause =
            self.find(|step| step.words.is("sleep") && !step.context.is_conditional && step.context.loops.len() == 1);
        if let Some(seconds) = pause.and_then(|step| number(step.words.args().first()?)) {
            import.draft.put("budget", "cadence", quote(&format!("{seconds}s")));
        }
        let is_counted = |step: &Step| step.source.to_lowercase().contains("cost") || step.source.contains("budget");
        match self.find(|step| is_counted(step) && (step.words.is("test|bc|awk") || AgentCall::of(step).is_some())) {
            Some(step) => {
                import.rate_slot("budget", true, Some(step.line), "it looks at the spend");
                import.note_not_carried(Some(step.line), "its limit on spend: set `max_cost_usd`");
            }
            None => import.rate_slot("budget", false, None, "the spend is neither planned nor counted"),
        }
    }

    fn safeguards(&self, import: &mut Import) {
        let is_contained = self.call.step.words.is("docker|podman");
        let text = if is_contained {
            "the agent runs in a container, but may rewrite the tests"
        } else {
            "the agent can rewrite the tests, and reach all that you can"
        };
        import.rate_slot("guardrail", false, Some(self.call.step.line), text);
        let is_watchful = |step: &Step| {
            ["STALL", "STUCK", "NO_PROGRESS", "NO_CHANGE", "CONSECUTIVE", "RETR"]
                .iter()
                .any(|word| step.source.to_uppercase().contains(word))
        };
        match self.find(|step| step.words.is("test") && is_watchful(step)) {
            Some(step) => {
                import.rate_slot("failure", true, Some(step.line), "it watches for stalls or repeated failures")
            }
            None => {
                import.rate_slot("failure", false, None, "nothing notices a stall, or work that goes back and forth")
            }
        }
    }

    fn leftovers(&self, import: &mut Import) {
        let is_glue = |words: &Words| {
            tools::is_plumbing(words)
                || words.is(GLUE)
                || words.is("git rev-parse|status|diff|log|add|commit|branch|show|rev-list|ls-files")
        };
        for (name, line) in &self.trace.exports {
            import.note_not_carried(
                Some(*line),
                format!("the variable {}: export it yourself, and name it in `guardrail.env`", code(name)),
            );
        }
        if !self.call.step.dir.is_empty() {
            import.note_not_carried(
                Some(self.call.step.line),
                format!("the agent's folder {}: it starts at the root", code(&self.call.step.dir)),
            );
        }
        let is_condition = |step: &Step| step.context.ends_loop && step.words.is("test|grep|rg|jq|diff|cmp");
        for step in self.round.iter().filter(|step| is_condition(step) && !self.handled.contains(&step.start)) {
            import.note_not_carried(
                Some(step.line),
                format!("{}, a condition on which the loop ends: add it as a check", code(&step.source)),
            );
        }
        let mut seen = HashSet::new();
        for step in &self.round {
            if self.handled.contains(&step.start) || step.words.0.is_empty() || is_glue(&step.words) {
                continue;
            }
            // Each program is listed once, and git once for each subcommand.
            let name_length = if step.words.is("git") { 2 } else { 1 };
            let name: Vec<_> = step.words.0.iter().take(name_length).collect();
            if seen.insert(name) {
                import.note_not_carried(Some(step.line), code(&step.source));
            }
        }
    }
}
