//! What a traced script does about each slot.

use std::collections::HashSet;

use super::agent::Call;
use super::trace::{Step, Trace};
use super::values::FILE_MARK;
use super::{Import, code};
use loopspec_shell::Words;
use loopspec_spec::syntax::quote;
use loopspec_stacks::{Files, join, tools};

const TASK_LISTS: &[&str] = &["prd", "plan", "todo", "task", "tasks", "backlog", "stories", "features"];
const NOTES: &[&str] = &["progress", "notes", "context", "learnings", "memory"];
/// Commands that only work on text or steer the script.
const GLUE: &str = "test|break|continue|exit|return|shift|local|read|grep|sed|awk|tr|cut|jq|seq|basename|dirname|mktemp|cd|false|command|bc|expr|tput|clear|ls|unset|eval|printf|uniq|find|stat|timeout";

pub struct Reading<'a> {
    pub trace: &'a Trace,
    pub call: &'a Call<'a>,
    /// The live steps of the loop around the call, in order.
    pub round: Vec<&'a Step>,
    pub files: &'a dyn Files,
    /// The commands that have been accounted for, by their place in the script.
    pub used: HashSet<usize>,
}

pub fn read(trace: &Trace, files: &dyn Files, import: &mut Import) -> Result<(), String> {
    let calls: Vec<_> = trace.steps.iter().filter_map(Call::of).collect();
    let looped = calls.iter().filter(|call| !call.step.place.loops.is_empty());
    let call =
        looped.min_by_key(|call| (call.step.place.is_dead, call.step.place.loops.len())).ok_or_else(|| match calls
            .first()
        {
            Some(call) => format!("its agent is called at line {}, but in no loop; for a list of items, run `loopspec init` and add a `[queue]`", call.step.line),
            None => {
                "no call of a known agent was found in it; `loopspec init` starts from the project instead".to_owned()
            }
        })?;
    let is_live = |step: &&Step| !step.place.is_dead || call.step.place.is_dead;
    let round = trace
        .steps
        .iter()
        .filter(is_live)
        .filter(|step| step.place.loops.first() == call.step.place.loops.first())
        .collect();
    let mut reading = Reading { trace, call, round, files, used: calls.iter().map(|call| call.step.start).collect() };
    let others: std::collections::BTreeMap<_, _> =
        calls.iter().map(|other| (other.step.line, other.words.program())).collect();
    for (line, program) in others.into_iter().filter(|(line, _)| *line != call.step.line) {
        import.leave(Some(line), format!("another call, of {}: a loop has one maker and one prompt", code(program)));
    }
    call.carry_agent(import);
    call.carry_prompt(files, import);
    let check = reading.checks(import);
    reading.stop(import, check);
    reading.backstop(import);
    reading.lists(import);
    reading.gate(import);
    reading.pace(import);
    reading.safeguards(import);
    reading.leftovers(import);
    Ok(())
}

pub fn add_data(import: &mut Import, path: &str) {
    if !import
        .draft
        .tables
        .iter()
        .flat_map(|(_, lines)| lines)
        .any(|line| line.pair.ends_with(&format!("file = {}", quote(path))))
    {
        import.draft.put("channels.data", "name", quote(path));
        import.draft.put("channels.data", "file", quote(path));
    }
}

pub fn number(word: &str) -> Option<u64> {
    word.trim_matches(|c: char| "\"');}]".contains(c)).parse().ok()
}

impl<'a> Reading<'a> {
    pub fn find(&self, is_meant: impl Fn(&Step) -> bool) -> Option<&'a Step> {
        self.round.iter().copied().find(|step| is_meant(step))
    }

    pub fn loop_line(&self) -> Option<usize> {
        Some(self.trace.loops[self.call.step.place.loops[0]].line)
    }

    /// A list that the script steps through becomes a queue, and one that the agent works from becomes data.
    fn lists(&mut self, import: &mut Import) {
        let own = &self.trace.loops[self.call.step.place.loops[0]];
        let read = own
            .input
            .as_ref()
            .filter(|_| own.head.contains("read"))
            .and_then(|input| join("", input.trim_matches(FILE_MARK)));
        match read.filter(|path| !path.contains(['$', ' '])) {
            Some(path) => {
                import.draft.put("queue", "file", quote(&path));
                import.draft.assume("queue", "max_items", 50, "no more than this are on the list");
            }
            None if own.head.contains("read")
                || (own.head.starts_with("for")
                    && !["seq", "..", "((", " in 1 "].iter().any(|mark| own.head.contains(mark))) =>
            {
                import.leave(
                    Some(own.line),
                    "the list that the loop steps through: give it to `[queue]` as a `file` or a `run`",
                );
            }
            None => {}
        }
        let (prompt, mut mentions) = (self.call.prompt(), Vec::new());
        let texts = self
            .trace
            .values
            .iter()
            .map(|(value, line)| (value, *line))
            .chain(self.round.iter().flat_map(|step| step.words.args().iter().map(|word| (word, step.line))));
        for (text, line) in texts.chain([(&prompt, self.call.step.line)]) {
            let words = text
                .split(|c: char| c.is_whitespace() || "`'\"@(),:\u{1}".contains(c))
                .map(|word| word.trim_end_matches('.'));
            let paths = words.filter(|word| {
                [".md", ".json", ".txt"].iter().any(|ending| word.ends_with(ending)) && !word.contains('$')
            });
            mentions.extend(paths.filter_map(|path| Some((join("", path)?, line))));
        }
        let is_called = |path: &str, names: &[&str]| {
            let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
            !name.contains("prompt") && name.split(|c: char| !c.is_alphabetic()).any(|word| names.contains(&word))
        };
        let mut seen = HashSet::new();
        for (path, line) in mentions
            .iter()
            .filter(|(path, _)| (is_called(path, TASK_LISTS) || is_called(path, NOTES)) && seen.insert(path))
        {
            match self.files.exists(path) {
                true => add_data(import, path),
                false if is_called(path, TASK_LISTS) => {
                    import.leave(Some(*line), format!("the task list {}, which is not in the repository", code(path)))
                }
                false => {}
            }
        }
        match mentions.iter().find(|(path, _)| is_called(path, NOTES)) {
            Some((path, line)) => import.judge(
                "state",
                false,
                Some(*line),
                format!("notes in {}, which grow without a bound", code(path)),
            ),
            None if prompt.contains('$') || prompt.matches(FILE_MARK).count() > 2 => import.judge(
                "state",
                false,
                Some(self.call.step.line),
                "only what it splices into the prompt is passed on, with no bound",
            ),
            None => import.judge("state", false, None, "the script passes nothing on, not even what failed"),
        }
    }

    fn pace(&mut self, import: &mut Import) {
        let pause =
            self.find(|step| step.words.is("sleep") && !step.place.is_conditional && step.place.loops.len() == 1);
        if let Some(seconds) = pause.and_then(|step| number(step.words.args().first()?)) {
            import.draft.put("budget", "cadence", quote(&format!("{seconds}s")));
        }
        let is_counted = |step: &Step| step.source.to_lowercase().contains("cost") || step.source.contains("budget");
        match self.find(|step| is_counted(step) && (step.words.is("test|bc|awk") || Call::of(step).is_some())) {
            Some(step) => {
                import.judge("budget", true, Some(step.line), "it looks at the spend");
                import.leave(Some(step.line), "its limit on spend: set `max_cost_usd`");
            }
            None => import.judge("budget", false, None, "the spend is neither planned nor counted"),
        }
    }

    fn safeguards(&self, import: &mut Import) {
        let is_contained = self.call.step.words.is("docker|podman");
        let text = if is_contained {
            "the agent runs in a container, but may rewrite the tests"
        } else {
            "the agent can rewrite the tests, and reach all that you can"
        };
        import.judge("guardrail", false, Some(self.call.step.line), text);
        let is_watchful = |step: &Step| {
            ["STALL", "STUCK", "NO_PROGRESS", "NO_CHANGE", "CONSECUTIVE", "RETR"]
                .iter()
                .any(|word| step.source.to_uppercase().contains(word))
        };
        match self.find(|step| step.words.is("test") && is_watchful(step)) {
            Some(step) => import.judge("failure", true, Some(step.line), "it watches for stalls or repeated failures"),
            None => import.judge("failure", false, None, "nothing notices a stall, or work that goes back and forth"),
        }
    }

    fn leftovers(&self, import: &mut Import) {
        let is_glue = |words: &Words| {
            tools::is_plumbing(words)
                || words.is(GLUE)
                || words.is("git rev-parse|status|diff|log|add|commit|branch|show|rev-list|ls-files")
        };
        for (name, line) in &self.trace.exports {
            import.leave(
                Some(*line),
                format!("the variable {}: export it yourself, and name it in `guardrail.env`", code(name)),
            );
        }
        if !self.call.step.dir.is_empty() {
            import.leave(
                Some(self.call.step.line),
                format!("the agent's folder {}: it starts at the root", code(&self.call.step.dir)),
            );
        }
        let is_condition = |step: &Step| step.place.ends_loop && step.words.is("test|grep|rg|jq|diff|cmp");
        for step in self.round.iter().filter(|step| is_condition(step) && !self.used.contains(&step.start)) {
            import.leave(
                Some(step.line),
                format!("{}, a condition on which the loop ends: add it as a check", code(&step.source)),
            );
        }
        let mut seen = HashSet::new();
        for step in self
            .round
            .iter()
            .filter(|step| !self.used.contains(&step.start) && !step.words.0.is_empty() && !is_glue(&step.words))
        {
            if seen.insert(step.words.0.iter().take(if step.words.is("git") { 2 } else { 1 }).collect::<Vec<_>>()) {
                import.leave(Some(step.line), code(&step.source));
            }
        }
    }
}
