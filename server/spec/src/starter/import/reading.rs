//! What a traced script does about each slot.

use std::collections::HashSet;

use super::agent::Call;
use super::trace::{Step, Trace};
use super::values::FILE_MARK;
use super::{Import, code};
use crate::shell::{self, Expander, Words};
use crate::syntax::quote;
use crate::{Files, join, tools};

const TASK_LISTS: &[&str] = &["prd", "plan", "todo", "task", "tasks", "backlog", "stories", "features"];
const NOTES: &[&str] = &["progress", "notes", "context", "learnings", "memory"];
/// Commands that only work on text or steer the script.
const GLUE: &str = "test|break|continue|exit|return|shift|local|read|grep|sed|awk|tr|cut|jq|seq|basename|dirname|mktemp|cd|false|command|bc|expr|tput|clear|ls|unset|eval|printf|uniq|find|stat|timeout";

struct Reading<'a> {
    trace: &'a Trace,
    call: &'a Call<'a>,
    /// The live steps of the loop around the call, in order.
    round: Vec<&'a Step>,
    files: &'a dyn Files,
    /// The commands that have been accounted for, by their place in the script.
    used: HashSet<usize>,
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

fn number(word: &str) -> Option<u64> {
    word.trim_matches(|c: char| "\"');}]".contains(c)).parse().ok()
}

impl<'a> Reading<'a> {
    fn find(&self, is_meant: impl Fn(&Step) -> bool) -> Option<&'a Step> {
        self.round.iter().copied().find(|step| is_meant(step))
    }

    fn loop_line(&self) -> Option<usize> {
        Some(self.trace.loops[self.call.step.place.loops[0]].line)
    }

    /// Gives the line of the first.
    fn checks(&mut self, import: &mut Import) -> Option<usize> {
        let (mut expander, mut seen, mut first) = (Expander::new(self.files), HashSet::new(), None);
        for step in self
            .round
            .iter()
            .filter(|step| Call::of(step).is_none() && !step.words.0.concat().contains(['$', FILE_MARK]))
        {
            let command = step.words.quoted();
            let calls = expander.expand(&command, &step.dir);
            let is_named_so =
                |word: &str| ["test", "lint", "check", "verify"].iter().any(|name| word.to_lowercase().contains(name));
            let is_task = step.words.is("npm|pnpm|yarn|bun|make|just|bash|sh")
                || step.words.0.first().is_some_and(|program| program.contains('/'));
            let is_check = calls.iter().any(tools::is_test_runner)
                || tools::only_inspects(&calls)
                || (is_task && is_named_so(&format!("{command} {}", step.source)));
            let enter = (!step.dir.is_empty()).then(|| format!("cd {} &&", shell::quote(&step.dir)));
            let command = Vec::from_iter(enter.into_iter().chain(step.variables.clone()).chain([command])).join(" ");
            if is_check && step.place.is_negated && step.place.ends_loop {
                import.leave(Some(step.line), format!("{}, on whose failure the loop is left", code(&step.source)));
            } else if is_check && seen.insert(command.clone()) {
                import.draft.put("evaluation.checks", "name", quote(&command));
                import.draft.put("evaluation.checks", "run", quote(&command));
                first = first.or(Some(step.line));
            }
            self.used.extend(is_check.then_some(step.start));
        }
        let text = if first.is_some() {
            "the script runs a check itself"
        } else {
            "the script runs no check, so only the agent judges its work"
        };
        import.judge("evaluation", first.is_some(), first, text);
        first
    }

    fn stop(&mut self, import: &mut Import, check: Option<usize>) {
        let is_phrase = |word: &String| {
            ["COMPLETE", "DONE", "FINISHED", "APPROVED", "<promise>", "EXIT_SIGNAL"]
                .iter()
                .any(|phrase| word.contains(phrase))
        };
        let phrase = self.find(|step| step.words.is("grep|rg|test") && step.words.args().iter().any(is_phrase));
        if phrase.is_some() || check.is_none() {
            import.draft.put("stop", "when", quote("signal"));
        }
        match (phrase, check) {
            (Some(step), _) => {
                self.used.insert(step.start);
                import.judge("stop", false, Some(step.line), "it stops on a phrase that the agent writes");
                import.leave(
                    Some(step.line),
                    "the phrase for done: the agent is told to report `done` instead, and the checks must pass too",
                );
            }
            (None, Some(line)) => import.judge("stop", true, Some(line), "a check can end it"),
            (None, None) => import.judge("stop", false, self.loop_line(), "nothing tells it that the work is done"),
        }
    }

    fn backstop(&mut self, import: &mut Import) {
        let own = &self.trace.loops[self.call.step.place.loops[0]];
        let head =
            own.head.replace("..", " .. ").replace("<=", " -le ").replace('<', " -lt ").replace("$(seq", " seq ");
        let words: Vec<_> = head.split([' ', ';', '\n']).filter(|word| !word.is_empty()).collect();
        let after = |marks: &[&str]| words.iter().position(|word| marks.contains(word)).map(|at| &words[at + 1..]);
        let in_head = after(&["seq"]).and_then(|rest| number(rest.iter().find(|word| word.contains(')'))?));
        let listed =
            after(&["in"]).filter(|rest| rest.iter().all(|word| number(word).is_some())).map(|rest| rest.len() as u64);
        let from_zero = u64::from(head.contains("{0 ..") || head.contains(" seq  0 "));
        let in_head =
            in_head.or_else(|| number(after(&["..", "-lt", "-le"])?.first()?)).filter(|_| !head.contains("$#"));
        let in_head = in_head.map(|cap| cap.saturating_add(from_zero)).or(listed);
        let is_timed = head.contains("SECONDS") || head.contains("date +");
        let names_cap = |step: &Step| {
            let name = step.source.to_uppercase();
            let counts =
                step.words.0.get(1).is_some_and(|word| self.trace.counters.contains(&word.replace(['{', '}'], "")));
            step.words.is("test")
                && (counts || ["ITER", "LOOP", "ROUND", "RUNS"].iter().any(|word| name.contains(word)))
        };
        let in_body = self.round.iter().filter(|step| names_cap(step)).find_map(|step| {
            let limits = step.words.0.windows(2).filter(|pair| ["-ge", "-gt", ">=", "-eq"].contains(&&*pair[0]));
            limits.filter_map(|pair| number(&pair[1])).find(|cap| *cap > 1).map(|cap| (cap, step.line))
        });
        self.used.extend(self.round.iter().filter(|step| names_cap(step)).map(|step| step.start).collect::<Vec<_>>());
        let is_given = head.contains('$') && after(&["seq", "-lt", "-le"]).is_some();
        match in_head.filter(|cap| *cap > 0 && !is_timed).map(|cap| (cap, own.line)).or(in_body) {
            None if is_timed => {
                import.judge("backstop", true, Some(own.line), "it has a limit on time");
                import.leave(Some(own.line), "its limit on time: set `max_time`");
            }
            Some((cap, line)) => {
                import.draft.put("backstop", "max_iterations", cap);
                import.judge(
                    "backstop",
                    true,
                    Some(line),
                    format!("at most {cap} iterations, though with no cap on time or spend"),
                );
            }
            None if is_given => {
                import.judge("backstop", true, Some(own.line), "the cap is given when the script is started");
                import.leave(Some(own.line), "the cap, which is known only when the script runs");
            }
            None if own.input.is_some() || (head.starts_with("for") && !head.contains("((")) => {
                import.judge("backstop", true, Some(own.line), "one pass over a list")
            }
            None if self.trace.has_arithmetic => {
                import.judge("backstop", false, Some(own.line), "no cap was found, though `((...))` may hold one");
                import.leave(Some(own.line), "any cap in `((...))`: set `max_iterations`");
            }
            None => import.judge("backstop", false, Some(own.line), "by default it has no cap"),
        }
        let timeout = self.call.step.words.strip("timeout|gtimeout *").map(|after| &self.call.step.words.0[after - 1]);
        if let Some(timeout) =
            timeout.filter(|length| number(length.trim_end_matches(['s', 'm', 'h'])).is_some_and(|count| count > 0))
        {
            import.draft.put(
                "backstop",
                "iteration_timeout",
                quote(&if number(timeout).is_some() { format!("{timeout}s") } else { timeout.clone() }),
            );
        }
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

    fn gate(&mut self, import: &mut Import) {
        let (mut first, mut seen) = (None, HashSet::new());
        for step in self.trace.steps.iter().filter(|step| !step.place.is_dead) {
            let may_act =
                (step.words.is("curl") && step.words.has(&["-d", "--data", "--json"]) && step.source.contains('$'))
                    || (step.words.0.first().is_some_and(|program| program.contains('/'))
                        && ["deploy", "release", "publish"].iter().any(|word| step.words.program().contains(word)));
            let Some(verb) = tools::irreversible_act(&step.words).or(may_act.then_some("act")) else { continue };
            first = first.or(Some(step.line));
            let (is_known, is_push) = (!step.words.0.concat().contains(['$', FILE_MARK]), step.words.is("git push"));
            let remote = step
                .words
                .operands()
                .nth(1)
                .map(|(_, remote)| remote)
                .filter(|remote| !remote.contains('$'))
                .unwrap_or("origin");
            let command = if is_push { format!("git push {} HEAD", shell::quote(remote)) } else { step.words.quoted() };
            let is_doubtful = step.place.gives_up || (step.place.is_guarded && !is_push);
            let command = if step.dir.is_empty() || is_push {
                command
            } else {
                format!("cd {} && {command}", shell::quote(&step.dir))
            };
            if is_doubtful && self.used.insert(step.start) {
                import.leave(
                    Some(step.line),
                    format!(
                        "{}, which runs only on some condition: a gated action runs after every success",
                        code(&step.source)
                    ),
                );
                continue;
            } else if !self.used.insert(step.start) || !seen.insert(command.clone()) {
                continue;
            } else if !is_known && !is_push {
                import.leave(
                    Some(step.line),
                    format!(
                        "{}, whose words are known only when the script runs: make it a gated action",
                        code(&step.source)
                    ),
                );
                continue;
            } else if is_push {
                import.leave(
                    Some(step.line),
                    format!(
                        "the branch and any condition of {}: the gated action pushes the run's own branch",
                        code(&step.source)
                    ),
                );
            }
            import.draft.put(
                "gate.actions",
                "name",
                quote(&if seen.len() > 1 { format!("{verb}-{}", seen.len()) } else { verb.to_owned() }),
            );
            import.draft.put("gate.actions", "run", quote(&command));
        }
        if let Some(step) = self.find(|step| {
            step.words.is("read")
                && step.words.args().iter().any(|word| word.starts_with('-') && word.contains('p'))
                && !step.place.is_conditional
        }) {
            import.draft.put("gate", "review_every", 1);
            self.used.insert(step.start);
        }
        let text = if first.is_some() {
            "it does what cannot be undone, with no approval"
        } else {
            "no irreversible act was recognised in the script itself"
        };
        import.judge("gate", first.is_none(), first, text);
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
